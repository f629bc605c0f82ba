package window

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// A row buffer of more bytes than this moves to a store.
const (
	heldBytes       = 512 << 10
	forcedHeldBytes = 1 << 10
)

// rowBuffer is rows that are appended, sealed, and then read by cursors. It spills if it grows large.
type rowBuffer struct {
	worker      *exec.Worker
	columnTypes []types.Type
	len         int64
	cursors     []*cursor

	// Rows are in held, until there is a store.
	scope     *memory.Scope
	held      *vector.BatchBuilder
	store     *shuffle.Store
	writer    *shuffle.Writer
	readScope *memory.Scope
}

func newRowBuffer(w *exec.Worker, columnTypes []types.Type) *rowBuffer {
	scope := w.Memory.Child("a window")
	return &rowBuffer{
		worker: w, columnTypes: columnTypes, scope: scope,
		held: vector.NewBatchBuilder(scope, columnTypes), readScope: scope.Child("a window"),
	}
}

func (b *rowBuffer) append(batch *vector.Batch) error {
	b.len += int64(batch.Len)
	if b.store != nil {
		return b.writer.WriteTo(batch, 0)
	}
	limit := heldBytes
	if b.worker.Job.Settings.ForceSpill {
		limit = forcedHeldBytes
	}
	before := b.held.Len()
	// One batch alone is kept whatever its size: it was in memory already.
	if err := b.held.Append(batch); err != nil || before == 0 || b.held.Size() <= limit {
		return err
	}
	b.store = shuffle.New(b.worker.Job, b.columnTypes, 1, shuffle.Options{Purpose: "a window", Unordered: true})
	b.writer = b.store.NewWriter(b.worker)
	defer b.held.Reset()
	return b.writer.WriteTo(b.held.Batch(), 0)
}

func (b *rowBuffer) seal() error {
	if b.store == nil {
		return nil
	}
	err := b.writer.Finish()
	b.store.Seal()
	return err
}

// reset empties the buffer, which can then be written again.
func (b *rowBuffer) reset() {
	for _, c := range b.cursors {
		c.batch, c.reader = nil, nil
	}
	if b.store != nil {
		b.store.Close()
		b.readScope.Reset()
	}
	b.held.Reset()
	b.len, b.store, b.writer = 0, nil, nil
}

// close frees all of the buffer's memory, for good.
func (b *rowBuffer) close() {
	b.reset()
	b.scope.Close()
}

// borrow returns a buffer that reads the rows of this sealed one, with memory of the worker. It must be released.
func (b *rowBuffer) borrow(w *exec.Worker) *rowBuffer {
	return &rowBuffer{worker: w, columnTypes: b.columnTypes, len: b.len, held: b.held, store: b.store, readScope: w.Memory}
}

// release lets the blocks that the cursors are at spill again.
func (b *rowBuffer) release() {
	for _, c := range b.cursors {
		if c.reader != nil {
			c.reader.Release()
		}
	}
}

// cursor reads a sealed buffer anywhere, and cheaply if it moves forward.
type cursor struct {
	buffer *rowBuffer
	reader *shuffle.Reader
	// batch holds the rows of the buffer from first on.
	batch *vector.Batch
	first int64
}

func (b *rowBuffer) newCursor() *cursor {
	c := &cursor{buffer: b}
	b.cursors = append(b.cursors, c)
	return c
}

func (c *cursor) end() int64 { return c.first + int64(c.batch.Len) }

// seek makes the cursor's batch one that holds the row. Its columns are flat.
func (c *cursor) seek(row int64) (err error) {
	b := c.buffer
	switch {
	case b.store == nil:
		c.batch, c.first = b.held.Batch(), 0
		return nil
	case c.batch != nil && c.first <= row && row < c.end():
		return nil
	case c.reader == nil:
		c.reader = b.store.NewReader(b.readScope)
		fallthrough
	case row != c.end():
		c.reader.Start(shuffle.Slice{From: row, To: b.len})
	}
	if c.batch, err = c.reader.Next(); err != nil {
		return err
	}
	c.first = row
	return b.worker.Err()
}

// span is the rows of a buffer from from up to to, which go to a group.
type span struct {
	from, to int64
	group    int32
}

// gatherer lists the rows of spans, a batch at a time.
type gatherer struct{ rows, groups [vector.BatchRows]int32 }

// gather calls visit with rows of the cursor's batch and their groups, until it has given all rows of the spans, each
// span's in order. The spans are not empty, and are sorted by their starts. They are used up.
func (g *gatherer) gather(c *cursor, spans []span, visit func(rows, groups []int32) error) error {
	for len(spans) > 0 {
		if err := c.seek(spans[0].from); err != nil {
			return err
		}
		n, end := 0, c.end()
		for i := 0; i < len(spans) && spans[i].from < end; i++ {
			s := &spans[i]
			for row, to := int32(s.from-c.first), int32(min(s.to, end)-c.first); row < to; row++ {
				if n == len(g.rows) {
					if err := visit(g.rows[:], g.groups[:]); err != nil {
						return err
					}
					n = 0
				}
				g.rows[n], g.groups[n] = row, s.group
				n++
			}
			s.from = end
		}
		if err := visit(g.rows[:n], g.groups[:n]); err != nil {
			return err
		}
		for len(spans) > 0 && spans[0].from >= spans[0].to {
			spans = spans[1:]
		}
	}
	return nil
}
