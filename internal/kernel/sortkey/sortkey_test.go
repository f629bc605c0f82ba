package sortkey_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

func randomKey(r *testkit.Random) (keyTypes []types.Type, orders []sortkey.Order) {
	for range 1 + r.IntN(3) {
		keyTypes = append(keyTypes, r.KeyType(testkit.OneOf(r, 0, 0, 2)))
		orders = append(orders, sortkey.Order{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	return keyTypes, orders
}

func randomRows(r *testkit.Random, keyTypes []types.Type, n int) (keys []*vector.Vector) {
	for _, t := range keyTypes {
		r.NullShare = testkit.OneOf(r, 0, 0.2)
		keys = append(keys, r.Vector(t, n))
	}
	return keys
}

func sortByComparing(orders []sortkey.Order, keys []*vector.Vector) []int32 {
	rows := vector.Sequence(nil, 0, keys[0].Len)
	slices.SortStableFunc(rows, func(a, b int32) int { return sortkey.Compare(orders, keys, int(a), keys, int(b)) })
	return rows
}

func TestSparksOrder(t *testing.T) {
	doubles := testkit.Vector(types.Double, math.NaN(), 0.0, nil, math.Inf(1), math.Copysign(0, -1), -1.5)
	texts := testkit.Vector(types.String, "a\x00", "é", "a", "", "abcdefgh", "abcdefg", "Z")
	lists := testkit.Vector(types.Array(types.Int), []any{1, 2}, []any{}, []any{1}, []any{nil}, nil, []any{1, nil})
	for _, c := range []struct {
		key   *vector.Vector
		order sortkey.Order
		want  []int32
	}{
		{doubles, sortkey.Order{NullsFirst: true}, []int32{2, 5, 1, 4, 3, 0}},
		{doubles, sortkey.Order{}, []int32{5, 1, 4, 3, 0, 2}},
		{doubles, sortkey.Order{Descending: true}, []int32{0, 3, 1, 4, 5, 2}},
		{doubles, sortkey.Order{Descending: true, NullsFirst: true}, []int32{2, 0, 3, 1, 4, 5}},
		{texts, sortkey.Order{}, []int32{3, 6, 2, 0, 5, 4, 1}},
		{lists, sortkey.Order{}, []int32{1, 3, 2, 5, 0, 4}},
	} {
		orders, keys := []sortkey.Order{c.order}, []*vector.Vector{c.key}
		got, err := sortkey.NewSorter(nil, orders).Sort(keys, c.key.Len)
		compared := sortByComparing(orders, keys)
		if err != nil || !slices.Equal(got, c.want) || !slices.Equal(compared, c.want) {
			t.Errorf("%s %+v: sorted %v (%v), compared %v, want %v", c.key.Type, c.order, got, err, compared, c.want)
		}
	}
}

func TestSortIsAStableSortByCompare(t *testing.T) {
	scope := memory.NewPool(64 << 20).NewScope("the test")
	defer scope.Close()
	for seed := range 200 {
		r := testkit.NewRandom(seed)
		keyTypes, orders := randomKey(r)
		sorter := sortkey.NewSorter(scope, orders)
		for _, n := range []int{r.IntN(1500), r.IntN(3), r.IntN(60)} {
			keys := randomRows(r, keyTypes, n)
			if got, err := sorter.Sort(keys, n); err != nil || !slices.Equal(got, sortByComparing(orders, keys)) {
				t.Fatalf("seed %d: %d rows of %v %+v are out of order (%v)", seed, n, keyTypes, orders, err)
			}
		}
		scope.Reset()
	}
}

func TestSortOfManyRows(t *testing.T) {
	r := testkit.NewRandom(1)
	for name, next := range map[string]func() int64{
		"uniform":     func() int64 { return int64(r.Uint64()) },
		"exponential": func() int64 { return int64(r.Uint64() >> r.IntN(64)) },
		"clusters":    func() int64 { return r.Int64N(5)<<60 + r.Int64N(3000) },
	} {
		values := make([]int64, 50_000)
		for i := range values {
			values[i] = next()
		}
		keys, orders := []*vector.Vector{vector.New(types.Long)}, []sortkey.Order{{}}
		vector.Wrap(keys[0], values, nil)
		got, err := sortkey.NewSorter(nil, orders).Sort(keys, len(values))
		if err != nil || !slices.Equal(got, sortByComparing(orders, keys)) {
			t.Errorf("%s keys are out of order (%v)", name, err)
		}
	}
}

func TestLocateCountsTheCutsBeforeARow(t *testing.T) {
	for seed := range 200 {
		r := testkit.NewRandom(seed)
		keyTypes, orders := randomKey(r)
		unsorted := randomRows(r, keyTypes, r.IntN(70))
		cuts := vector.NewBatch(keyTypes).Columns
		for i, cut := range cuts {
			cut.Gather(unsorted[i], sortByComparing(orders, unsorted))
		}
		locator, err := sortkey.NewLocator(orders, cuts, cuts[0].Len)
		if err != nil {
			t.Fatal(err)
		}
		for _, keys := range [][]*vector.Vector{randomRows(r, keyTypes, 60), unsorted} {
			if err := locator.Locate(keys, keys[0].Len); err != nil {
				t.Fatal(err)
			}
			for row := range keys[0].Len {
				var low, high int32
				for cut := range cuts[0].Len {
					sign := sortkey.Compare(orders, cuts, cut, keys, row)
					low, high = low+int32(vector.Bit(sign < 0)), high+int32(vector.Bit(sign <= 0))
				}
				if locator.Low[row] != low || locator.High[row] != high {
					t.Fatalf("seed %d, row %d: got %d to %d, want %d to %d", seed, row, locator.Low[row], locator.High[row], low, high)
				}
			}
		}
	}
}

func TestSummariesNeverContradictTheOrder(t *testing.T) {
	for seed := range 100 {
		r := testkit.NewRandom(seed)
		keyTypes, orders := randomKey(r)
		keys := randomRows(r, keyTypes[:1], 100)
		words, err := sortkey.NewSummarizer(orders[0]).Words(keys[0])
		if err != nil {
			t.Fatal(err)
		}
		rows := sortByComparing(orders[:1], keys)
		for i := 1; i < len(rows); i++ {
			before, after := words[rows[i-1]], words[rows[i]]
			if before > after || before != after && sortkey.Compare(orders[:1], keys, int(rows[i-1]), keys, int(rows[i])) == 0 {
				t.Fatalf("seed %d: rows %d and %d have the words %x and %x", seed, rows[i-1], rows[i], before, after)
			}
		}
	}
}

func benchmarkKeys(n int) map[string][]*vector.Vector {
	r := testkit.NewRandom(1)
	column := func(t types.Type, next func() any) *vector.Vector {
		values := make([]any, n)
		for i := range values {
			values[i] = next()
		}
		return testkit.Vector(t, values...)
	}
	return map[string][]*vector.Vector{
		"bigint": {column(types.Long, func() any { return r.Int64() })},
		"hex":    {column(types.String, func() any { return fmt.Sprintf("%016x", r.Uint64()) })},
		"int,double": {
			column(types.Int, func() any { return r.IntN(n / 100) }), column(types.Double, func() any { return r.Float64() }),
		},
	}
}

func BenchmarkSort(b *testing.B) {
	const n = 100_000
	for name, keys := range benchmarkKeys(n) {
		b.Run(name, func(b *testing.B) {
			sorter := sortkey.NewSorter(nil, make([]sortkey.Order, len(keys)))
			for b.Loop() {
				if _, err := sorter.Sort(keys, n); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/row")
		})
	}
}

func BenchmarkLocate(b *testing.B) {
	for name, keys := range benchmarkKeys(vector.BatchRows) {
		b.Run(name, func(b *testing.B) {
			orders := make([]sortkey.Order, len(keys))
			rows, cuts := sortByComparing(orders, keys), make([]*vector.Vector, len(keys))
			for i := range 200 {
				rows[i] = rows[5*i]
			}
			for i, key := range keys {
				cuts[i] = vector.New(key.Type)
				cuts[i].Gather(key, rows[:200])
			}
			locator, err := sortkey.NewLocator(orders, cuts, 200)
			for err == nil && b.Loop() {
				err = locator.Locate(keys, vector.BatchRows)
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*vector.BatchRows), "ns/row")
		})
	}
}
