// Package window computes window functions over sorted rows, within the memory budget.
//
// Rows wait in a buffer until their partition is complete, and a buffer that grows long moves to a store that can
// spill. Both ends of a frame only ever move forward, so every function reads the buffer through a few cursors, and a
// partition may be far larger than memory.
//
// In this package a partition is the rows that are equal in PARTITION BY, and peers are those of them that are
// equal in ORDER BY too.
//
// This package is the engine's own, and its names may change in any release.
package window

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// Window is an operator that adds a column for each call. Each morsel must hold whole partitions, sorted by OrderBy.
type Window struct {
	Input []expr.Column
	// PartitionBy and OrderBy read plain columns.
	PartitionBy []expr.Expr
	OrderBy     []expr.SortKey
	Calls       []Call
}

// Call is one function of a window. Its fields are as in plan.WindowCall.
type Call struct {
	Call        expr.Expr
	IgnoreNulls bool
	Frame       expr.Frame
}

// evaluator computes one call. It is given the steps of a buffer in order, and starts afresh at a step that is first.
type evaluator func(s *step) (*vector.Vector, error)

// Open implements [exec.Operator].
func (w *Window) Open(worker *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	inputTypes := list.Map(w.Input, func(c expr.Column) types.Type { return c.Type })
	c := &consumer{
		Window: w, worker: worker, next: next,
		keys:     list.Map(slices.Concat(w.PartitionBy, list.Map(w.OrderBy, keyExpr)), w.argument),
		previous: vector.NewBatchBuilder(nil, inputTypes), breaks: vector.New(types.Boolean),
		buffer: newRowBuffer(worker, append(inputTypes, types.Boolean)),
	}
	c.part = vector.NewBatch(c.buffer.columnTypes)
	return c, c.prepare(w.Calls)
}

// callBytes is about what a call takes for each row of a step.
const callBytes = 128

// prepare makes the steps and the evaluators of some calls.
func (c *consumer) prepare(calls []Call) (err error) {
	c.steps = newStepper(c.buffer)
	c.steps.rowBytes = callBytes * len(calls)
	for _, call := range calls {
		for _, arg := range call.Call.Args {
			if !vector.LayoutOf(arg.Type).IsFixed() && call.Call.Name != "count" {
				c.steps.varying = append(c.steps.varying, c.argument(arg))
			}
		}
	}
	c.evaluators, err = list.TryMap(calls, c.newEvaluator)
	return err
}

// newBuffer returns a buffer for what a call derives from the rows.
func (c *consumer) newBuffer(columnTypes []types.Type) *rowBuffer {
	c.derived = append(c.derived, newRowBuffer(c.worker, columnTypes))
	return c.derived[len(c.derived)-1]
}

func keyExpr(key expr.SortKey) expr.Expr { return key.Expr }

// argument is a column of the buffer, or a literal.
type argument struct {
	column   int
	constant *vector.Vector
}

func (w *Window) argument(e expr.Expr) argument {
	if e.Kind == expr.KindLiteral {
		return argument{constant: vector.NewConstant(e.Type, e.Value)}
	}
	return argument{column: slices.IndexFunc(w.Input, func(c expr.Column) bool { return c.ID == e.ID })}
}

// of returns the argument for the rows of a batch, in any encoding.
func (a argument) of(batch *vector.Batch) *vector.Vector {
	if a.constant != nil {
		return a.constant.Repeat(batch.Len)
	}
	return batch.Columns[a.column]
}

// consumer cuts one worker's rows into buffers of whole partitions, and evaluates the calls over each.
type consumer struct {
	*Window
	worker     *exec.Worker
	next       exec.Consumer
	keys       []argument
	evaluators []evaluator

	// The buffer has the input's columns, and then breaks, which marks each row that is no peer of the one before it.
	buffer  *rowBuffer
	steps   *stepper
	derived []*rowBuffer
	// starts holds the first row of each partition in the buffer.
	starts []int64

	previous       *vector.BatchBuilder
	breaks         *vector.Vector
	rows, newRows  []int32
	whole, results vector.Batch
	part           *vector.Batch
	cutter         vector.Cutter
}

func (c *consumer) newEvaluator(call Call) (evaluator, error) {
	if call.Call.Kind == expr.KindAggregate {
		if pick, ok := c.firstOrLast(call); ok {
			return pick, nil
		}
		return c.newAggregate(call)
	}
	switch call.Call.Name {
	case "row_number", "rank", "dense_rank", "ntile":
		return c.newRanking(call.Call), nil
	case "percent_rank", "cume_dist":
		return c.newFraction(call.Call), nil
	case "lag", "lead":
		return c.newShift(call), nil
	case "nth_value":
		value, n := call.Call.Args[0], call.Call.Args[1].Value.Low
		return c.newPicker(value, c.newFrame(call.Frame), n, call.IgnoreNulls).evaluate, nil
	}
	return nil, fault.Internal("%s is not a window function", call.Call.Name)
}

func (c *consumer) Push(batch *vector.Batch) error {
	if err := c.findBreaks(batch); err != nil {
		return err
	}
	c.whole = vector.Batch{Columns: append(append(c.whole.Columns[:0], batch.Columns...), c.breaks), Len: batch.Len}
	open := 0
	if len(c.newRows) > 0 {
		open = int(c.newRows[len(c.newRows)-1])
		for _, row := range c.newRows[:len(c.newRows)-1] {
			c.starts = append(c.starts, c.buffer.len+int64(row))
		}
		if err := c.record(0, open); err != nil {
			return err
		}
		if err := c.evaluate(); err != nil {
			return err
		}
		c.starts = append(c.starts, 0)
	}
	return c.record(open, batch.Len)
}

func (c *consumer) record(from, to int) error {
	if from == to {
		return nil
	}
	c.part.View(&c.whole, from, to)
	c.steps.measure(c.part)
	return c.buffer.append(c.part)
}

// findBreaks sets newRows to the rows that start a partition, and marks those that start a run of peers.
func (c *consumer) findBreaks(batch *vector.Batch) error {
	c.breaks.Reset(batch.Len)
	breaks := vector.Values[bool](c.breaks)
	clear(breaks)
	breaks[0] = c.previous.Len() == 0
	if len(c.rows) < batch.Len {
		c.rows = vector.Sequence(c.rows, 0, batch.Len)
	}
	mark := func(keys []argument) {
		for _, key := range keys {
			if key.constant == nil {
				values := key.of(batch).Flat()
				kernel.MarkDifferent(breaks[1:], values, c.rows[1:batch.Len], values, c.rows[:batch.Len-1])
				breaks[0] = breaks[0] || kernel.Compare(values, 0, key.of(c.previous.Batch()), 0) != 0
			}
		}
	}
	mark(c.keys[:len(c.PartitionBy)])
	c.newRows = vector.Where(c.newRows, breaks, true)
	if c.steps.findsPeers {
		mark(c.keys[len(c.PartitionBy):])
	}
	c.previous.Reset()
	return c.previous.AppendRows(batch, c.rows[batch.Len-1:batch.Len])
}

func (c *consumer) Flush() error {
	c.previous.Reset()
	return c.evaluate()
}

// evaluate pushes the rows of the buffer with their results, and empties it.
func (c *consumer) evaluate() error {
	defer func() {
		c.buffer.reset()
		c.starts = c.starts[:0]
		clear(c.steps.widest)
	}()
	if err := c.buffer.seal(); err != nil {
		return err
	}
	bounds := append(c.starts, c.buffer.len) //nolint:gocritic // starts is emptied anyway
	if c.buffer.store != nil && len(c.Calls) > roundCalls {
		return c.evaluateInRounds(bounds)
	}
	return c.steps.run(bounds, func(s *step) error { return c.push(s, s.rows.Columns[:len(c.Input)], c.next.Push) })
}

// push gives some columns of a step, and then the results of the calls.
func (c *consumer) push(s *step, columns []*vector.Vector, to func(*vector.Batch) error) error {
	c.results = vector.Batch{Columns: append(c.results.Columns[:0], columns...), Len: s.rows.Len}
	for _, evaluate := range c.evaluators {
		result, err := evaluate(s)
		if err != nil {
			return err
		}
		c.results.Columns = append(c.results.Columns, result)
	}
	// One result may stand for many rows, as the array of a whole partition does.
	return c.cutter.Cut(&c.results, c.results.Columns[len(columns):], to)
}
