package sort_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/testing/exectest"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// table is random rows: their keys, a column of any type, and their number, which shows whether ties keep their order.
type table struct {
	types   []types.Type
	keys    []sort.Key
	morsels [][]exectest.Row
}

func randomTable(r *testkit.Random) (tab table) {
	for column := range 1 + r.IntN(3) {
		tab.types = append(tab.types, r.KeyType(r.IntN(3)))
		tab.keys = append(tab.keys, sort.Key{Column: column, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0})
	}
	tab.types = append(tab.types, r.Type(1), types.Long)
	r.NullShare = testkit.OneOf(r, 0, 0.2, 0.9)
	number := int64(0)
	for range 1 + r.IntN(4) {
		rows := make([]exectest.Row, testkit.OneOf(r, 0, 1, r.IntN(30), r.IntN(600)))
		for i := range rows {
			rows[i] = list.Map(tab.types, r.Value)
			rows[i][len(tab.types)-1], number = types.IntValue(number), number+1
		}
		tab.morsels = append(tab.morsels, rows)
	}
	return tab
}

func (tab table) compare(keys []sort.Key, a, b exectest.Row) int {
	for _, key := range keys {
		column := key.Column
		order := testkit.CompareDirected(tab.types[column], a[column], b[column], key.Descending, key.NullsFirst)
		if order != 0 {
			return order
		}
	}
	return 0
}

func (tab table) sorted(morsels [][]exectest.Row) []exectest.Row {
	rows := slices.Concat(morsels...)
	slices.SortStableFunc(rows, func(a, b exectest.Row) int { return tab.compare(tab.keys, a, b) })
	return rows
}

func sortAll(t testing.TB, job *exec.Job, s sort.Sort, columnTypes []types.Type, source exec.Source) exec.Source {
	store := shuffle.New(job, columnTypes, 1, shuffle.Options{})
	exectest.Run(t, job, store.Sink(nil), source)
	store.Seal()
	sorted, err := s.Partitions(job, store)
	if err != nil {
		t.Fatal(err)
	}
	for _, store := range sorted.Stores() {
		store.ReadOnce()
	}
	return sorted
}

func TestSortIsStableAndKeepsGroupsWhole(t *testing.T) {
	for seed := range 200 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := testkit.NewRandom(seed)
			job, tab := exectest.Start(t, exectest.Varied(r)), randomTable(r)
			s := sort.Sort{Keys: tab.keys, Grouped: r.IntN(2) == 0, GroupKeys: r.IntN(len(tab.keys) + 1), Owns: r.IntN(2) == 0}
			got := exectest.Collect(t, job, sortAll(t, job, s, tab.types, exectest.Source(r, job, tab.types, tab.morsels...)))
			exectest.RequireRows(t, tab.types, slices.Concat(got...), tab.sorted(tab.morsels))
			for i := 1; s.Grouped && i < len(got); i++ {
				if tab.compare(tab.keys[:s.GroupKeys], got[i-1][len(got[i-1])-1], got[i][0]) == 0 {
					t.Fatalf("a group spans morsels %d and %d", i-1, i)
				}
			}
		})
	}
}

func TestTopKeepsTheFirstRows(t *testing.T) {
	for seed := range 200 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := testkit.NewRandom(seed)
			job, tab := exectest.Start(t, exectest.Varied(r)), randomTable(r)
			top := &sort.Top{Types: tab.types, Keys: tab.keys, Count: testkit.OneOf(r, 1, 2, 10, 100, 5000)}
			morsels := exectest.Collect(t, job, exectest.Source(r, job, tab.types, tab.morsels...), top)
			for _, rows := range morsels {
				if len(rows) > top.Count {
					t.Fatalf("a morsel gave %d rows for the top %d", len(rows), top.Count)
				}
			}
			got, want := tab.sorted(morsels), tab.sorted(tab.morsels)
			exectest.RequireRows(t, tab.types, got[:min(len(got), top.Count)], want[:min(len(want), top.Count)])
		})
	}
}

const morselRows = 64 << 10

// generate gives rows of a key, made from the row's number, and that number.
func generate(rows int, key func(row uint64) int64) exec.Source {
	return exectest.Generated{Count: rows / morselRows, Read: func(morsel int, out exec.Consumer) error {
		batch := vector.NewBatch([]types.Type{types.Long, types.Long})
		batch.Len = vector.BatchRows
		for first := morsel * morselRows; first < (morsel+1)*morselRows; first += batch.Len {
			batch.Columns[0].Reset(batch.Len)
			batch.Columns[1].Reset(batch.Len)
			keys, numbers := vector.Values[int64](batch.Columns[0]), vector.Values[int64](batch.Columns[1])
			for i := range keys {
				keys[i], numbers[i] = key(uint64(first+i)), int64(first+i)
			}
			if err := out.Push(batch); err != nil {
				return err
			}
		}
		return nil
	}}
}

var distributions = map[string]func(row uint64) int64{
	"random":     func(row uint64) int64 { return int64(simd.Mix(row)) },
	"descending": func(row uint64) int64 { return -int64(row) },
	"hot key":    func(row uint64) int64 { return int64(simd.Mix(row)) * int64(vector.Bit(row%10 == 0)) },
}

var byFirstColumn = sort.Sort{Keys: []sort.Key{{Column: 0}}, Owns: true}

func TestSortOfManyTimesTheBudget(t *testing.T) {
	const rows = 40 * morselRows
	for name, key := range distributions {
		t.Run(name, func(t *testing.T) {
			config := settings.Default()
			config.Threads, config.MemoryLimit = 2, 8<<20
			job := exectest.Start(t, config)
			sorted := sortAll(t, job, byFirstColumn, []types.Type{types.Long, types.Long}, generate(rows, key))
			var mu sync.Mutex
			morsels := make([][]int64, len(sorted.Morsels()))
			exectest.Run(t, job, exectest.Sink(func(w *exec.Worker, batch *vector.Batch) error {
				mu.Lock()
				defer mu.Unlock()
				morsels[w.Morsel] = append(morsels[w.Morsel], vector.Values[int64](batch.Columns[1].Flat())...)
				return nil
			}), sorted)
			numbers := slices.Concat(morsels...)
			if len(numbers) != rows || job.Spilled() == 0 {
				t.Fatalf("got %d rows of %d, and spilled %d bytes", len(numbers), rows, job.Spilled())
			}
			for i := 1; i < rows; i++ {
				if a, b := key(uint64(numbers[i-1])), key(uint64(numbers[i])); a > b || a == b && numbers[i-1] >= numbers[i] {
					t.Fatalf("row %d is out of order", i)
				}
			}
		})
	}
}

func BenchmarkSort(b *testing.B) {
	const rows = 128 * morselRows
	for name, key := range distributions {
		b.Run(name, func(b *testing.B) {
			job := exectest.Start(b, settings.Default())
			for b.Loop() {
				sorted := sortAll(b, job, byFirstColumn, []types.Type{types.Long, types.Long}, generate(rows, key))
				exectest.Run(b, job, exectest.Sink(func(*exec.Worker, *vector.Batch) error { return nil }), sorted)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
