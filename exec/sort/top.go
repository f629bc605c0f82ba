package sort

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// Top is an operator that drops rows that cannot be among the first Count in sorted order. It lets others through too,
// at most Count a morsel while they fit in memory, so a sort and a limit must follow. Equal rows keep their order.
type Top struct {
	Types []types.Type
	Keys  []Key
	// Count is at least 1.
	Count int
}

// Open implements [exec.Operator].
func (t *Top) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	scope := w.Memory.Child("the top rows")
	orders := ordersOf(t.Keys)
	c := &topRows{
		Top: t, worker: w, next: next, scope: scope, orders: orders,
		best: vector.NewBatchBuilder(scope, t.Types), spare: vector.NewBatchBuilder(scope, t.Types),
		sorter: sortkey.NewSorter(scope, orders), summarizer: sortkey.NewSummarizer(orders[0]),
		out: gatherer{out: vector.NewBatch(t.Types)}, candidates: vector.NewBatch(t.Types),
		last: vector.NewBatchBuilder(nil, t.Types),
	}
	return c, nil
}

// topRows holds the best rows that one worker has seen. Its morsels come in order, so a row that only equals the last
// of them comes too late.
type topRows struct {
	*Top
	worker *exec.Worker
	next   exec.Consumer
	scope  *memory.Scope
	orders []sortkey.Order

	// best is nil once the rows have proved too large to hold. Fresh marks those that were not pushed yet.
	best, spare *vector.BatchBuilder
	fresh       []bool
	sorter      *sortkey.Sorter

	// last is the row to beat, once there are Count, and lastWord the summary of its first key.
	last       *vector.BatchBuilder
	lastWord   uint64
	summarizer *sortkey.Summarizer
	locator    *sortkey.Locator

	rows       []int32
	keys       []*vector.Vector
	candidates *vector.Batch
	out        gatherer
}

func (t *topRows) Push(batch *vector.Batch) error {
	if t.best == nil {
		return t.next.Push(batch)
	}
	if err := t.choose(batch); err != nil || len(t.rows) == 0 {
		return err
	}
	if err := t.best.AppendRows(batch, t.rows); err != nil {
		return err
	}
	for range t.rows {
		t.fresh = append(t.fresh, true)
	}
	share := int(t.worker.Job.Budget()) / (16 * t.worker.Job.Threads())
	if t.best.Len() < 2*t.Count && t.size() <= share {
		return nil
	}
	if err := t.trim(); err != nil || t.size() <= share/2 {
		return err
	}
	err := t.Flush()
	t.scope.Close()
	t.best, t.fresh = nil, nil
	return err
}

func (t *topRows) size() int { return t.best.Size() + sortkey.BytesPerRow*t.best.Len() }

// choose sets rows to those that sort before the last of the best.
func (t *topRows) choose(batch *vector.Batch) error {
	if t.locator == nil {
		t.rows = vector.Sequence(t.rows, 0, batch.Len)
		return nil
	}
	words, err := t.summarizer.Words(batch.Columns[t.Keys[0].Column].Flat())
	rows := t.rows[:0]
	for row, word := range words {
		if word <= t.lastWord {
			rows = append(rows, int32(row))
		}
	}
	t.rows = rows
	if err != nil || len(rows) == 0 {
		return err
	}
	t.candidates.Select(batch, rows)
	t.keys = flatKeys(t.keys, t.candidates, t.Keys)
	err = t.locator.Locate(t.keys, len(rows))
	t.rows = rows[:0]
	for i, notAfter := range t.locator.High {
		if notAfter == 0 {
			t.rows = append(t.rows, rows[i])
		}
	}
	return err
}

// trim sorts the best rows, and keeps the first Count.
func (t *topRows) trim() error {
	t.keys = flatKeys(t.keys, t.best.Batch(), t.Keys)
	order, err := t.sorter.Sort(t.keys, t.best.Len())
	if err != nil {
		return err
	}
	order = order[:min(len(order), t.Count)]
	t.spare.Reset()
	for rows := range slices.Chunk(order, vector.BatchRows) {
		if err := t.spare.AppendRows(t.best.Batch(), rows); err != nil {
			return err
		}
	}
	fresh := make([]bool, len(order))
	for i, row := range order {
		fresh[i] = t.fresh[row]
	}
	t.best, t.spare = t.spare, t.best
	t.fresh = fresh
	if len(order) < t.Count {
		return nil
	}
	return t.raiseBar()
}

func (t *topRows) raiseBar() error {
	t.last.Reset()
	if err := t.last.AppendRows(t.best.Batch(), []int32{int32(t.Count - 1)}); err != nil {
		return err
	}
	keys := flatKeys(nil, t.last.Batch(), t.Keys)
	words, err := t.summarizer.Words(keys[0])
	if err != nil {
		return err
	}
	t.lastWord = words[0]
	t.locator, err = sortkey.NewLocator(t.orders, keys, 1)
	return err
}

func (t *topRows) Flush() error {
	if !slices.Contains(t.fresh, true) {
		return nil
	}
	// Until there are Count rows, none can be dropped.
	if t.best.Len() >= t.Count {
		if err := t.trim(); err != nil {
			return err
		}
	}
	t.rows = vector.Where(t.rows, t.fresh, true)
	clear(t.fresh)
	return t.out.push(t.next, t.best, t.rows, t.worker.Job.Settings.BatchRows)
}
