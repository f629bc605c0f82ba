package extend

import (
	"context"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// Operator turns rows into other rows. It may also be a [fmt.Stringer], which names it in plans and errors, and any of
// [Arranged], [Narrow] and [Transparent].
type Operator interface {
	// Schema returns the columns that the operator gives for those of its input, or refuses them.
	Schema(input types.Schema) (types.Schema, error)
	// Run reads some of the input, which can be ranged over once, and emits any number of records. Unless the operator
	// is [Arranged], those are any run of one partition's rows. It is never called for no rows.
	Run(task *Task, input iter.Seq[arrow.Record]) error
}

// Arranged is an operator that needs its rows in a certain way. The planner adds the exchanges and sorts that are
// missing.
type Arranged interface{ Needs() Needs }

// Needs says which rows each call of an operator's Run gets.
type Needs struct {
	// WholePartitions gives it all rows of one partition.
	WholePartitions bool
	// GroupBy gives it all rows that are equal in the named columns.
	GroupBy []string
	// OrderBy sorts the rows of each group or, with no groups, each partition. Its keys are plain columns.
	OrderBy []expr.SortKey
}

// Narrow is an operator that needs only some columns. Its input has those, in that order, and no others are read.
type Narrow interface{ Reads() []string }

// Transparent is an operator whose rows each keep some columns of one input row, and depend on no other row. Filters on
// those columns are then applied before it.
type Transparent interface{ Keeps() []string }

// Task is one call of a user's code on a worker.
type Task struct {
	// Partition is the number of the partition that the rows are in.
	Partition int
	// Index is set for an operator that was given one.
	Index *Index

	worker *exec.Worker
	scope  *memory.Scope
	schema types.Schema
	next   exec.Consumer
	piece  *vector.Batch
	// byName lets a record have more columns, in any order.
	byName bool
	// stopped is why no more rows are taken, which the task's own error cannot hide. Blamed is set if that is its fault.
	stopped error
	blamed  bool
}

// Context is cancelled when the query is, or has failed.
func (t *Task) Context() context.Context { return t.worker.Context() }

// Reserve counts bytes that the task holds against the engine's memory budget, until it returns. The engine spills to
// make room, and fails if it cannot. A negative number gives bytes back.
func (t *Task) Reserve(bytes int64) error {
	if bytes < 0 {
		t.scope.Unreserve(min(-bytes, t.scope.Held()))
		return nil
	}
	return t.scope.Reserve(bytes)
}

// Emit passes a copy of a record on. Its columns must have the declared types, in order. After an error, which may only
// mean that the query has enough rows, return that error.
func (t *Task) Emit(record arrow.Record) error {
	if t.stopped != nil {
		return t.stopped
	}
	if t.byName {
		record, t.stopped = pickByName(t.schema, record)
	}
	var batch *vector.Batch
	if t.stopped == nil {
		batch, t.stopped = importAs(t.schema, record)
	}
	t.blamed = t.stopped != nil
	for from := 0; t.stopped == nil && from < batch.Len; from += t.piece.Len {
		t.piece.View(batch, from, min(from+t.worker.Job.Settings.BatchRows, batch.Len))
		t.stopped = t.next.Push(t.piece)
	}
	return t.stopped
}

func newTask(w *exec.Worker, name string, schema types.Schema, next exec.Consumer) *Task {
	columnTypes := list.Map(schema, func(f types.Field) types.Type { return f.Type })
	return &Task{worker: w, scope: w.Memory.Child(name), schema: schema, next: next, piece: vector.NewBatch(columnTypes)}
}

// perform runs a user's code, and tells its failures from those of the steps that it feeds.
func (t *Task) perform(name string, run func() error) error {
	defer t.scope.Reset()
	t.Partition = t.worker.Partition
	t.stopped, t.blamed = nil, false
	err := usercode.Guard(name, func() error {
		err := run()
		if !t.blamed {
			return err
		}
		return t.stopped
	})
	if t.stopped != nil && !t.blamed {
		return t.stopped
	}
	return err
}
