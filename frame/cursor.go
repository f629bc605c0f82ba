package frame

import (
	"context"
	"io"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/types"
)

// Cursor gives the rows that [Rows] would, to code that cannot be the body of a loop. One goroutine uses it at a time.
type Cursor[T any] struct {
	schema types.Schema
	cancel context.CancelFunc
	// batches is closed when the job has ended, by which time outcome is set.
	batches chan []T
	outcome error
	pending []T
}

// OpenCursor starts the query, and returns once it has a row or has ended. The caller must close the cursor.
func OpenCursor[T any](ctx context.Context, df DataFrame) (*Cursor[T], error) {
	ctx, cancel := context.WithCancel(ctx)
	c := &Cursor[T]{cancel: cancel, batches: make(chan []T)}
	go func() {
		defer close(c.batches)
		c.outcome = c.produce(ctx, df)
	}()
	if !c.fill() && c.outcome != nil {
		cancel()
		return nil, c.outcome
	}
	return c, nil
}

func (c *Cursor[T]) produce(ctx context.Context, df DataFrame) error {
	start := func(job *exec.Job, schema types.Schema) (converter[[]T], error) {
		c.schema = schema
		return toGo[T](job, schema)
	}
	for rows, err := range stream(ctx, df, "Rows", start) {
		if err != nil {
			return err
		}
		select {
		case c.batches <- rows:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// fill waits for a row, and reports whether there is one.
func (c *Cursor[T]) fill() bool {
	for more := true; len(c.pending) == 0 && more; {
		c.pending, more = <-c.batches
	}
	return len(c.pending) > 0
}

// Schema returns the columns that the running query has. Those of [DataFrame.Schema] come from an analysis of their
// own, after which a table may have changed.
func (c *Cursor[T]) Schema() types.Schema { return c.schema }

// Next returns the next row. After the last, it returns [io.EOF] or the error that ended the query.
func (c *Cursor[T]) Next() (row T, err error) {
	switch {
	case c.fill():
		row, c.pending = c.pending[0], c.pending[1:]
		return row, nil
	case c.outcome != nil:
		return row, c.outcome
	}
	return row, io.EOF
}

// Close stops the query, and waits for it to end. Closing twice is harmless.
func (c *Cursor[T]) Close() {
	c.cancel()
	c.pending = nil
	for c.fill() {
		c.pending = nil
	}
}
