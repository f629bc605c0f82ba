package window

import (
	"github.com/keel/keel/exec/sort/mergesort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// An aggregate that keeps its rows, such as a median, cannot fold a frame that is larger than memory. Its rows are then
// read as the entries of its state, a batch at a time, and it finishes them as it would one large group.

// isLarge reports whether a state of so many rows may be too large to fold.
func (a *aggregate) isLarge(rows int64) bool {
	const entryBytes, shareOfBudget = 16, 2
	buffer := a.entries.buffer
	if buffer.store == nil || a.Bag == nil || a.Bag.FinishLarge == nil {
		return false
	}
	job := buffer.worker.Job
	bytes := rows * (entryBytes + int64(a.widestValue()))
	return job.Settings.ForceSpill || bytes > job.Budget()/int64(shareOfBudget*job.Threads())/a.Bag.Swelling
}

// foldLarge appends the result of one frame.
func (a *aggregate) foldLarge(frame span) error {
	scope := a.scope.Child("a window's aggregate")
	defer scope.Close()
	entries := func(visit func(*vector.Batch) error) error { return a.readEntries(frame, false, visit) }
	a.emitted.Reset(1)
	sorter := mergesort.New(a.entries.buffer.worker, a.Bag.Columns, a.Bag.FirstKey, a.Bag.Orders)
	defer sorter.Close()
	if err := a.Bag.FinishLarge(scope, a.emitted, entries, sorter.Sorting(entries)); err != nil {
		return err
	}
	return a.results.Append(a.emitted)
}

// readEntries gives the entries that some rows add to a state. If they are numbered, each row has entries of its own,
// and a last column has its position.
func (a *aggregate) readEntries(rows span, numbered bool, visit func(*vector.Batch) error) error {
	if rows.from == rows.to {
		return nil
	}
	scope := a.scope.Child("a window's aggregate")
	defer scope.Close()
	positions := vector.New(types.Long)
	return a.gather(a.entries, []span{rows}, func(rows, _ []int32) error {
		defer scope.Reset()
		n, groups := 1, []int32(nil)
		if numbered {
			n, groups = len(rows), a.firstGroups(len(rows))
		}
		partial := a.NewPartial(scope)
		if err := partial.Grow(n); err != nil {
			return err
		}
		if err := partial.Update(groups, a.arguments(a.entries, rows), len(rows)); err != nil {
			return err
		}
		if err := partial.Emit(a.states, 0, n); err != nil || a.states.Children[0].Len == 0 {
			return err
		}
		entries := &vector.Batch{Columns: a.states.Children[0].Children, Len: a.states.Children[0].Len}
		if numbered {
			positions.Reset(entries.Len)
			for i, list := range vector.Values[vector.Span](a.states) {
				vector.Fill(vector.Values[int64](positions)[list.Start:][:list.Len], a.entries.first+int64(rows[i]))
			}
			entries.Columns = []*vector.Vector{entries.Columns[valueColumn], entries.Columns[weightColumn], positions}
		}
		return visit(entries)
	})
}
