package extend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/types"
)

// Task is one call of a user's code on a worker.
type Task struct {
	// Partition is the number of the partition that the rows are in.
	Partition int
	// Index is set for an operator that was given one.
	Index *Index

	name   string
	worker *exec.Worker
	scope  *exec.Scope
	schema types.Schema
	out    gatherer
	// byName lets what is emitted have more columns, in any order.
	byName bool
	// stopped is why no more rows are taken, which the task's own error cannot hide.
	stopped error

	// These serve the last kind of record, and the last Go type, that were emitted.
	recordSchema *arrow.Schema
	records      emitted
	wrappers     []*arrowconv.Wrapper
	encoder      any
	values       emitted
}

// emitted is where the declared columns are among those that a task gives, and a batch to hold them.
type emitted struct {
	positions []int
	batch     vector.Batch
}

func newTask(w *exec.Worker, name string, schema types.Schema, next exec.Consumer) *Task {
	w.Job.ExpectGarbage()
	return &Task{name: name, worker: w, scope: w.Memory.Child(name), schema: schema,
		out: gatherer{next: next, held: vector.NewBatchBuilder(nil, schema.Types())}}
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

// Emit passes a record's rows on, and is done with it when it returns. Its columns must have the declared types, in
// order, and may be dictionaries. After an error, which may only mean that the query has enough rows, return that
// error.
func (t *Task) Emit(record arrow.Record) error {
	if t.stopped == nil {
		t.stopped = t.emitRecord(record)
	}
	return t.stopped
}

func (t *Task) emitRecord(record arrow.Record) (err error) {
	if record == nil {
		return errors.New("it gave a nil record")
	}
	if schema := record.Schema(); schema != t.recordSchema {
		if t.records, err = t.locateFields(schema.Fields()); err != nil {
			return err
		}
		t.recordSchema = schema
	}
	if t.wrappers == nil {
		t.wrappers = list.Map(t.schema.Types(), arrowconv.NewWrapper)
	}
	batch := &t.records.batch
	batch.Len = int(record.NumRows())
	for i, position := range t.records.positions {
		if batch.Columns[i], err = t.wrappers[i].Wrap(record.Column(position), batch.Len); err != nil {
			return fmt.Errorf("column %s: %w", t.schema[i].Name, err)
		}
	}
	return t.out.add(batch)
}

// Emit is [Task.Emit] for Go values, whose columns are those of [SchemaOf].
func Emit[T any](task *Task, rows ...T) error {
	if task.stopped == nil {
		task.stopped = emitValues(task, rows)
	}
	return task.stopped
}

func emitValues[T any](t *Task, rows []T) (err error) {
	encoder, isKnown := t.encoder.(*goconv.Encoder[T])
	if !isKnown {
		if encoder, err = goconv.NewEncoder[T](); err != nil || len(rows) == 0 {
			return err
		}
		if t.values, err = t.locateColumns(encoder.Schema()); err != nil {
			return err
		}
		t.encoder = encoder
	}
	for rows := range slices.Chunk(rows, vector.BatchRows) {
		encoded, err := encoder.Encode(rows)
		if err != nil {
			return err
		}
		t.values.batch.Len = len(rows)
		for i, position := range t.values.positions {
			t.values.batch.Columns[i] = encoded.Columns[position]
		}
		if err := t.out.add(&t.values.batch); err != nil {
			return err
		}
	}
	return nil
}

// locateFields looks only at the types of the fields that are wanted.
func (t *Task) locateFields(fields []arrow.Field) (emitted, error) {
	found, err := t.locate(list.Map(fields, func(f arrow.Field) string { return f.Name }))
	if err != nil {
		return found, err
	}
	return found, checkFields(list.Pick(fields, found.positions), t.schema)
}

func (t *Task) locateColumns(given types.Schema) (emitted, error) {
	found, err := t.locate(given.Names())
	if err != nil {
		return found, err
	}
	return found, checkTypes(list.Pick(given, found.positions), t.schema)
}

func (t *Task) locate(names []string) (found emitted, _ error) {
	found.batch.Columns = make([]*vector.Vector, len(t.schema))
	if !t.byName {
		for position := range names {
			found.positions = append(found.positions, position)
		}
		return found, nil
	}
	for _, field := range t.schema {
		position := spelling.IndexOfBest(names, field.Name)
		if position < 0 {
			return found, fmt.Errorf("it gave no column `%s`", field.Name)
		}
		found.positions = append(found.positions, position)
	}
	return found, nil
}

// perform runs a user's code, whose last rows may still be held when it returns.
func (t *Task) perform(run func() error) error {
	t.Partition = t.worker.Partition
	err := usercode.Guard(t.name, run)
	if t.scope.Held() > 0 { // a reset goes to the pool that all workers share, and there may be one for each small group
		t.scope.Reset()
	}
	return cmp.Or(t.stopped, err)
}

// gatherer makes batches of rows that are emitted a few at a time. It holds no more than it has passed on, so a query
// with a limit is not kept waiting.
type gatherer struct {
	next   exec.Consumer
	held   *vector.BatchBuilder
	passed int
}

func (g *gatherer) add(batch *vector.Batch) error {
	const fewRows, mostBytes = 128, 1 << 20
	if batch.Len >= fewRows {
		if err := g.flush(); err != nil {
			return err
		}
		return g.next.Push(batch)
	}
	if err := g.held.Append(batch); err != nil {
		return err
	}
	if g.held.Len() <= min(g.passed, vector.BatchRows-fewRows) && g.held.Size() < mostBytes {
		return nil
	}
	return g.flush()
}

func (g *gatherer) flush() error {
	if g.held.Len() == 0 {
		return nil
	}
	defer g.held.Reset()
	g.passed += g.held.Len()
	return g.next.Push(g.held.Batch())
}
