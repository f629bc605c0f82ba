package hashtable

import (
	"slices"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func TestRowsShareAGroupExactlyIfTheirKeysAreEqual(t *testing.T) {
	for seed := range 200 {
		r := testkit.NewRandom(seed)
		keyTypes := []types.Type{r.KeyType(1), r.KeyType(0), r.KeyType(0)}[:1+r.IntN(3)]
		whole := types.Struct(list.Map(keyTypes, func(t types.Type) types.Field { return types.Field{Type: t} })...)
		groups := NewGroups(nil, keyTypes, seed%2 == 0)
		var keys []types.Value
		numbers := map[int]int32{}
		for range 5 {
			batch := r.Batch(keyTypes, 1+r.IntN(60))
			got, err := groups.Assign(list.Map(batch.Columns, (*vector.Vector).Flat), batch.Len)
			if err != nil {
				t.Fatal(err)
			}
			for row, number := range got {
				key := types.NestedValue(list.Map(batch.Columns, func(v *vector.Vector) types.Value { return v.Value(row) })...)
				known := slices.IndexFunc(keys, func(other types.Value) bool { return testkit.Compare(whole, key, other) == 0 })
				if known < 0 {
					known, keys = len(keys), append(keys, key)
					numbers[known] = number
				}
				keyPart := func(v *vector.Vector) types.Value { return v.Value(int(number)) }
				kept := types.NestedValue(list.Map(groups.Keys().Columns, keyPart)...)
				if numbers[known] != number || testkit.Compare(whole, key, kept) != 0 {
					t.Fatalf("seed %d: %s is in the group of %s",
						seed, testkit.Spell(testkit.GoValue(whole, key)), testkit.Spell(testkit.GoValue(whole, kept)))
				}
			}
		}
		if groups.Len() != len(keys) {
			t.Fatalf("seed %d: %d groups for %d keys", seed, groups.Len(), len(keys))
		}
	}
}

func TestIndexFindsAllRowsOfAHashInOrder(t *testing.T) {
	for seed := range 100 {
		r := testkit.NewRandom(seed)
		regions := make([][]uint64, 1<<r.IntN(4))
		asked := []uint64{0, 1, 1 << 63}
		for range r.IntN(400) {
			// Small hashes all want the first slot.
			asked = append(asked, r.Uint64()>>(60*r.IntN(2)))
			for range r.IntN(4) {
				hash := asked[len(asked)-1]
				regions[hash%uint64(len(regions))] = append(regions[hash%uint64(len(regions))], hash)
			}
		}
		var index Index
		if err := index.Reset(nil, list.Map(regions, func(hashes []uint64) int { return len(hashes) })...); err != nil {
			t.Fatal(err)
		}
		for number, hashes := range regions {
			index.Fill(number, hashes, nil)
		}
		want := map[uint64][]int32{}
		for row, hash := range slices.Concat(regions...) {
			want[hash] = append(want[hash], int32(row))
		}
		matches := make([]Match, len(asked))
		new(Finder).Find(&index, asked, matches)
		for i, match := range matches {
			got := []int32{match.Start}[:min(match.Count, 1)]
			if match.Count > 1 {
				got = index.Repeats[match.Start:][:match.Count]
			}
			if !slices.Equal(got, want[asked[i]]) {
				t.Fatalf("seed %d: hash %x has the rows %v, want %v", seed, asked[i], got, want[asked[i]])
			}
		}
	}
}

func TestDirectGivesTheGroupsThatTheTableHas(t *testing.T) {
	for seed := range 300 {
		r := testkit.NewRandom(seed)
		firstType := testkit.OneOf(r, types.Long, types.Int, types.String)
		keyTypes := []types.Type{firstType, r.KeyType(1), types.Byte}[:1+r.IntN(3)]
		direct := NewDirect(memory.NewPool(1<<30).NewScope("a test"), keyTypes, 8<<20)
		table, bases := NewGroups(nil, keyTypes, false), make([]*vector.Vector, len(keyTypes))
		for round := range 20 {
			if r.IntN(8) == 0 {
				table = NewGroups(nil, keyTypes, false)
			}
			n := 1 + r.IntN(80)
			keys := r.Batch(keyTypes, n).Columns
			for c, keyType := range keyTypes {
				if keyType.IsIntegral() && r.IntN(30) > 0 {
					values := make([]types.Value, n)
					for i := range values {
						values[i] = types.IntValue(int64(r.IntN(5*round+1) - 2*round))
						values[i].Valid = r.IntN(9) > 0
					}
					keys[c] = vector.FromValues(keyType, values...)
				} else if r.IntN(4) > 0 {
					if bases[c] == nil || r.IntN(4) == 0 {
						bases[c] = r.Vector(keyType, 12)
						bases[c].Seal()
					}
					keys[c] = vector.New(keyType)
					keys[c].Select(bases[c], list.Map(r.Perm(n), func(i int) int32 { return int32(i % 12) }))
				}
			}
			got, err := direct.Assign(table, keys, n)
			got, count := slices.Clone(got), table.Len()
			want, wantErr := table.Assign(list.Map(keys, (*vector.Vector).Flat), n)
			if err != nil || wantErr != nil || !slices.Equal(got, want) || table.Len() != count {
				t.Fatalf("seed %d, round %d: got %v, want %v (%v, %v)", seed, round, got, want, err, wantErr)
			}
		}
	}
}
