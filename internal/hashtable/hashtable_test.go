package hashtable

import (
	"slices"
	"testing"

	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/testkit"
	"github.com/keel/keel/internal/vector"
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
				kept := types.NestedValue(list.Map(groups.Keys().Columns, func(v *vector.Vector) types.Value { return v.Value(int(number)) })...)
				if numbers[known] != number || testkit.Compare(whole, key, kept) != 0 {
					t.Fatalf("seed %d: %s is in the group of %s", seed, testkit.Spell(testkit.GoValue(whole, key)), testkit.Spell(testkit.GoValue(whole, kept)))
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
