package placement_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sparkhash"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

func typesOf(keys []*vector.Vector) []types.Type {
	return list.Map(keys, func(v *vector.Vector) types.Type { return v.Type })
}

func partitionsOf(t testing.TB, by partitioner.Partitioner, keys ...*vector.Vector) []int32 {
	t.Helper()
	if err := placement.Check(by, typesOf(keys)); err != nil {
		t.Fatal(err)
	}
	number, err := placement.New(by, typesOf(keys), nil)
	if err != nil {
		t.Fatal(err)
	}
	numbers, err := number(keys, keys[0].Len)
	if err != nil {
		t.Fatal(err)
	}
	return numbers
}

func TestHashIsThePositiveRemainder(t *testing.T) {
	keys := testkit.NewRandom(1).Vector(types.Long, 2000)
	hashes := make([]int32, keys.Len)
	sparkhash.NewMurmur3().Hash(hashes, []*vector.Vector{keys})
	for _, count := range []int64{1, 2, 3, 200, 496, 1<<20 - 1, 1 << 20, math.MaxInt32} {
		for row, got := range partitionsOf(t, partitioner.Hash(int(count), expr.Col("k")), keys) {
			if want := (int64(hashes[row])%count + count) % count; int64(got) != want {
				t.Fatalf("the hash %d goes to partition %d of %d, not %d", hashes[row], got, count, want)
			}
		}
	}
}

// sampled feeds the keys in batches, which it takes in a random order.
func sampled(t testing.TB, r *testkit.Random, by partitioner.Partitioner, keys ...*vector.Vector) partitioner.Bounds {
	t.Helper()
	pool := memory.NewPool(64 << 20)
	defer pool.Trim()
	scope := pool.NewScope("the test")
	defer scope.Close()
	sampler := placement.NewSampler(scope, by, typesOf(keys))
	feeds := []*placement.Feed{sampler.NewFeed(scope), sampler.NewFeed(scope)}
	all, batch, size := testkit.Batch(keys...), vector.NewBatch(typesOf(keys)), 50+r.IntN(900)
	for _, i := range r.Perm((all.Len + size - 1) / size) {
		batch.View(all, i*size, min((i+1)*size, all.Len))
		if err := feeds[i%2].Add(batch.Columns, batch.Len, uint64(i*size)); err != nil {
			t.Fatal(err)
		}
	}
	for _, feed := range feeds {
		if err := feed.Finish(); err != nil {
			t.Fatal(err)
		}
	}
	bounds, err := sampler.Bounds()
	if err != nil {
		t.Fatal(err)
	}
	return bounds
}

// plainPartition walks through the bounds' partitions until one holds the row.
func plainPartition(b partitioner.Bounds, row []types.Value) (partition int) {
	compare := func(columns []partitioner.Column, x, y []types.Value) int {
		for i, c := range columns {
			if order := testkit.CompareDirected(c.Type, x[i], y[i], c.Descending, c.NullsFirst); order != 0 {
				return order
			}
		}
		return 0
	}
	for _, group := range b.Groups {
		if compare(b.GroupBy, row, group.Values) != 0 {
			partition += len(group.Cuts) + 1
			continue
		}
		for _, cut := range group.Cuts {
			partition += vector.Bit(compare(b.OrderBy, row[len(b.GroupBy):], cut) > 0)
		}
		break
	}
	return partition
}

func TestSavedBoundsOfAnyTypePlaceRowsAsAPlainSearchDoes(t *testing.T) {
	for seed := range 300 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := testkit.NewRandom(seed)
			var order []expr.SortKey
			var keys, others []*vector.Vector
			rows := 1 + r.IntN(300)
			for i := range 1 + r.IntN(3) {
				order = append(order, expr.SortKey{
					Expr: expr.Col(fmt.Sprint("k", i)), Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0,
				})
				keyType := r.KeyType(r.IntN(3))
				keys, others = append(keys, r.Vector(keyType, rows)), append(others, r.Vector(keyType, 100))
			}
			by := partitioner.Range(1+r.IntN(20), order...)
			if seed%2 == 1 {
				by = partitioner.Organized(1+r.Int64N(30), order[len(order)-1], by.Exprs()[:len(order)-1]...)
			}
			found := sampled(t, r, by, keys...)
			var bounds partitioner.Bounds
			saved, err := json.Marshal(found)
			if err == nil {
				err = json.Unmarshal(saved, &bounds)
			}
			if err != nil || !bounds.Equal(found) || !bounds.Equal(sampled(t, r, by, keys...)) {
				t.Fatalf("these bounds changed in saving or in a second sample: %s: %v", saved, err)
			}
			for i, keys := range [][]*vector.Vector{keys, others} {
				bounds.Rest = i == 1 && len(bounds.GroupBy) > 0
				for row, got := range partitionsOf(t, partitioner.ByBounds(bounds), keys...) {
					values := list.Map(keys, func(v *vector.Vector) types.Value { return v.Value(row) })
					if want := plainPartition(bounds, values); int(got) != want {
						t.Fatalf("row %d goes to partition %d, not %d, of\n%s", row, got, want, bounds)
					}
				}
			}
		})
	}
}

func TestSampleOfWideKeysIsBoundedAndEven(t *testing.T) {
	const rows = 100_000
	r, values := testkit.NewRandom(1), make([]types.Value, rows)
	for i := range values {
		values[i] = types.TextValue(fmt.Sprintf("%-1000d", i))
	}
	keys, by := vector.FromValues(types.String, values...), partitioner.Range(8, expr.Col("k").Asc())
	bounds, sizes := sampled(t, r, by, keys), make([]int, 8)
	for _, partition := range partitionsOf(t, partitioner.ByBounds(bounds), keys) {
		sizes[partition]++
	}
	if slices.Min(sizes) < rows/9 || slices.Max(sizes) > rows/7 || !bounds.Equal(sampled(t, r, by, keys)) {
		t.Fatalf("the sizes are uneven, or the bounds vary: %v", sizes)
	}
}
