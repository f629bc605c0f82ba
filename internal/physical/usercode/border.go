package usercode

import (
	"errors"
	"fmt"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// A user's operator stands between an input and an output. The input gives it batches as it asked for them, and puts
// its name to its failures. The output keeps bad batches from the built-in steps after it, and knows which errors are
// theirs.

// input is how a user's code gets its rows.
type input struct {
	name      string
	isEncoded bool
}

func (in input) open(w *exec.Worker, out *output, open func() (exec.Consumer, error)) (exec.Consumer, error) {
	c := &guardedConsumer{input: in, out: out, poisons: w.Job.Poisons()}
	return c, out.call(in.name, func() (err error) {
		c.inner, err = open()
		return err
	})
}

type guardedConsumer struct {
	input
	inner   exec.Consumer
	out     *output
	poisons bool
	given   vector.Batch
}

func (c *guardedConsumer) Push(batch *vector.Batch) error {
	c.given.Columns, c.given.Len = c.given.Columns[:0], batch.Len
	for _, column := range batch.Columns {
		if !c.isEncoded {
			column = column.Flat()
		} else if c.poisons {
			column = asDictionary(column) // so that a test finds code which takes it to be flat
			defer vector.Poison([]*vector.Vector{column.Flat()})
		}
		c.given.Columns = append(c.given.Columns, column)
	}
	return c.out.call(c.name, func() error { return c.inner.Push(&c.given) })
}

func asDictionary(column *vector.Vector) *vector.Vector {
	encoded := vector.New(column.Type)
	encoded.Select(column, vector.Sequence(nil, 0, column.Len))
	return encoded
}

func (c *guardedConsumer) Flush() error {
	if flusher, ok := c.inner.(exec.Flusher); ok {
		return c.out.call(c.name, flusher.Flush)
	}
	return nil
}

func (c *guardedConsumer) Finish() error {
	if finisher, ok := c.inner.(exec.Finisher); ok {
		return c.out.call(c.name, finisher.Finish)
	}
	return nil
}

// output is the consumer that a user's code pushes to. It takes batches of any length.
type output struct {
	schema    types.Schema
	next      exec.Consumer
	batchRows int
	piece     *vector.Batch
	// refused is the fault of a batch, and stopped an error of next. The user's code can hide neither.
	refused, stopped error
}

func newOutput(w *exec.Worker, schema types.Schema, next exec.Consumer) *output {
	return &output{schema: schema, next: next, batchRows: w.Job.Settings.BatchRows, piece: vector.BatchOf(schema)}
}

// call runs a user's code that may push, and tells its failures from those of the steps that it feeds.
func (o *output) call(name string, run func() error) error {
	o.refused, o.stopped = nil, nil
	err := Guard(name, run)
	switch {
	case o.refused != nil:
		return Guard(name, func() error { return o.refused })
	case o.stopped != nil:
		return o.stopped
	}
	return err
}

func (o *output) Push(batch *vector.Batch) error {
	if o.refused == nil && o.stopped == nil {
		o.refused = o.check(batch)
	}
	switch {
	case o.refused != nil:
		return o.refused
	case o.stopped != nil:
	case batch.Len <= o.batchRows:
		o.stopped = o.next.Push(batch)
	default:
		for from := 0; o.stopped == nil && from < batch.Len; from += o.batchRows {
			o.piece.Slice(batch, from, min(from+o.batchRows, batch.Len))
			o.stopped = o.next.Push(o.piece)
		}
	}
	return o.stopped
}

func (o *output) check(batch *vector.Batch) error {
	if batch == nil {
		return errors.New("it gave a nil batch")
	}
	if len(batch.Columns) != len(o.schema) {
		return fmt.Errorf("it gave %d columns, and declared (%s)", len(batch.Columns), o.schema)
	}
	for i, column := range batch.Columns {
		switch field := o.schema[i]; {
		case column == nil:
			return fmt.Errorf("it gave nil for `%s`", field.Name)
		case !column.Type.Equal(field.Type):
			return fmt.Errorf("it gave `%s` as %s, and declared %s", field.Name, column.Type, field.Type)
		case column.Len != batch.Len || column.Nulls != nil && len(column.Nulls) != batch.Len:
			return fmt.Errorf("it gave a batch of %d rows, whose `%s` has another number", batch.Len, field.Name)
		}
	}
	return nil
}
