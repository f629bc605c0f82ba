// Package exectest runs single pipelines for the tests of operators.
package exectest

import (
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

// Row is the values of one row.
type Row = []types.Value

// Start begins a job that ends with the test, which then fails if any memory is still held.
func Start(t testing.TB, config settings.Settings) *exec.Job {
	config.SpillFolder = t.TempDir()
	scheduler := exec.NewScheduler(config.Threads, config.MemoryLimit)
	job := scheduler.Start(t.Context(), t.Name(), config)
	t.Cleanup(func() {
		job.End(nil)
		if scheduler.Memory.Used() != 0 {
			t.Errorf("%d bytes are held after the job", scheduler.Memory.Used())
		}
		scheduler.Memory.Trim()
	})
	return job
}

// Varied returns settings that change how a job runs, and never its result.
func Varied(r *testkit.Random) settings.Settings {
	config := settings.Default()
	config.Threads, config.MemoryLimit = 1+r.IntN(3), 256<<20
	config.BatchRows, config.ForceSpill = testkit.OneOf(r, 1, 3, 50, vector.BatchRows), r.IntN(2) == 0
	return config
}

// Generated is a source of Count morsels in partition 0.
type Generated struct {
	Count int
	Read  exec.ReadFunc
}

// Morsels implements [exec.Source].
func (g Generated) Morsels() []int { return make([]int, g.Count) }

// Open implements [exec.Source].
func (g Generated) Open(*exec.Worker) (exec.Reader, error) { return g.Read, nil }

// Source gives each list of rows as a morsel, in batches of random sizes and encodings.
func Source(r *testkit.Random, job *exec.Job, columnTypes []types.Type, morsels ...[]Row) exec.Source {
	batches := list.Map(morsels, func(rows []Row) (batches []*vector.Batch) {
		for len(rows) > 0 {
			batch := &vector.Batch{Len: min(len(rows), 1+r.IntN(job.Settings.BatchRows))}
			for c, t := range columnTypes {
				values := list.Map(rows[:batch.Len], func(row Row) types.Value { return row[c] })
				batch.Columns = append(batch.Columns, r.Encode(vector.FromValues(t, values...)))
			}
			batches, rows = append(batches, batch), rows[batch.Len:]
		}
		return batches
	})
	return Generated{Count: len(morsels), Read: func(morsel int, out exec.Consumer) error {
		for _, batch := range batches[morsel] {
			if err := out.Push(batch); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Sink calls a function with each batch, from all workers at once.
type Sink func(w *exec.Worker, batch *vector.Batch) error

// Open implements [exec.Sink].
func (s Sink) Open(w *exec.Worker) (exec.Consumer, error) {
	return exec.PushFunc(func(batch *vector.Batch) error { return s(w, batch) }), nil
}

// Run runs one pipeline, which must not fail.
func Run(t testing.TB, job *exec.Job, sink exec.Sink, source exec.Source, operators ...exec.Operator) {
	t.Helper()
	stage := exec.Stage{Pipelines: []exec.Pipeline{{Source: source, Operators: operators}}, Sink: sink}
	if err := job.Run(stage); err != nil {
		t.Fatal(err)
	}
}

// Collect returns the rows of each morsel of a pipeline that gives any, in order.
func Collect(t testing.TB, job *exec.Job, source exec.Source, operators ...exec.Operator) [][]Row {
	t.Helper()
	var mu sync.Mutex
	morsels := map[int][]Row{}
	Run(t, job, Sink(func(w *exec.Worker, batch *vector.Batch) error {
		if batch.Len > job.Settings.BatchRows {
			t.Errorf("a batch has %d rows, and the most allowed is %d", batch.Len, job.Settings.BatchRows)
		}
		mu.Lock()
		defer mu.Unlock()
		for row := range batch.Len {
			values := list.Map(batch.Columns, func(v *vector.Vector) types.Value { return v.Value(row) })
			morsels[w.Morsel] = append(morsels[w.Morsel], values)
		}
		return nil
	}), source, operators...)
	return list.Map(slices.Sorted(maps.Keys(morsels)), func(morsel int) []Row { return morsels[morsel] })
}

// RequireRows ends the test at the first row that differs.
func RequireRows(t testing.TB, columnTypes []types.Type, got, want []Row) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		for c, columnType := range columnTypes {
			if g, w := got[i][c], want[i][c]; !g.Equal(w) {
				t.Fatalf("row %d of %d, column %d (%s): got %s, want %s", i, len(want), c, columnType,
					testkit.Spell(testkit.GoValue(columnType, g)), testkit.Spell(testkit.GoValue(columnType, w)))
			}
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}
