package window

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Over a buffer that has moved to a store, each call has cursors that hold blocks in memory, and hundreds of calls
// would hold more than the budget. They are then evaluated in rounds of a few. Each round writes its results to a
// buffer, and those are read side by side.

const roundCalls = 16

func (c *consumer) evaluateInRounds(bounds []int64) error {
	cursors := []*cursor{c.steps.current}
	for calls := range slices.Chunk(c.Calls, roundCalls) {
		results := newRowBuffer(c.worker, list.Map(calls, func(call Call) types.Type { return call.Call.Type }))
		defer results.close()
		if err := c.evaluateRound(calls, bounds, results); err != nil {
			return err
		}
		cursors = append(cursors, results.newCursor())
	}
	parts := list.Map(cursors, func(c *cursor) *vector.Batch { return vector.NewBatch(c.buffer.columnTypes) })
	for row, end := int64(0), int64(0); row < c.buffer.len; row = end {
		end = row + int64(c.worker.Job.Settings.BatchRows)
		for _, cursor := range cursors {
			if err := cursor.seek(row); err != nil {
				return err
			}
			end = min(end, cursor.end())
		}
		for i, cursor := range cursors {
			parts[i].View(cursor.batch, int(row-cursor.first), int(end-cursor.first))
		}
		c.results.Columns, c.results.Len = append(c.results.Columns[:0], parts[0].Columns[:len(c.Input)]...), parts[0].Len
		for _, part := range parts[1:] {
			c.results.Columns = append(c.results.Columns, part.Columns...)
		}
		if err := c.cutter.Cut(&c.results, c.results.Columns, c.next.Push); err != nil {
			return err
		}
	}
	return nil
}

// evaluateRound writes the results of some calls, and frees all else that they take.
func (c *consumer) evaluateRound(calls []Call, bounds []int64, results *rowBuffer) error {
	worker := *c.worker
	worker.Memory = c.worker.Memory.Child("a window")
	defer worker.Memory.Close()
	round := &consumer{Window: c.Window, worker: &worker, buffer: c.buffer.borrow(&worker)}
	defer func() {
		round.buffer.release()
		for _, buffer := range round.derived {
			buffer.reset()
		}
	}()
	if err := round.prepare(calls); err != nil {
		return err
	}
	copy(round.steps.widest, c.steps.widest)
	err := round.steps.run(bounds, func(s *step) error {
		return round.push(s, nil, results.append)
	})
	if err != nil {
		return err
	}
	return results.seal()
}
