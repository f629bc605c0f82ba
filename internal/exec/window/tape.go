package window

import (
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/types"
)

// A tape of more bytes than this moves to a store.
const (
	heldBytes       = 512 << 10
	forcedHeldBytes = 1 << 10
)

// tape is rows that are appended, sealed, and then read by cursors.
type tape struct {
	worker      *exec.Worker
	columnTypes []types.Type
	len         int64
	cursors     []*cursor

	// Rows are in held, until there is a store.
	held    *vector.BatchBuilder
	store   *shuffle.Store
	writer  *shuffle.Writer
	buffers *memory.Scope
}

func newTape(w *exec.Worker, columnTypes []types.Type) *tape {
	scope := w.Memory.Child("a window")
	return &tape{worker: w, columnTypes: columnTypes, held: vector.NewBatchBuilder(scope, columnTypes), buffers: scope.Child("a window")}
}

func (t *tape) append(batch *vector.Batch) error {
	if t.len += int64(batch.Len); t.store != nil {
		return t.writer.WriteTo(batch, 0)
	}
	limit := heldBytes
	if t.worker.Job.Settings.ForceSpill {
		limit = forcedHeldBytes
	}
	before := t.held.Len()
	// One batch alone is kept whatever its size: it was in memory already.
	if err := t.held.Append(batch); err != nil || before == 0 || t.held.Size() <= limit {
		return err
	}
	t.store = shuffle.New(t.worker.Job, t.columnTypes, 1, shuffle.Options{Purpose: "a window", Unordered: true})
	t.writer = t.store.NewWriter(t.worker)
	defer t.held.Reset()
	return t.writer.WriteTo(t.held.Batch(), 0)
}

func (t *tape) seal() error {
	if t.store == nil {
		return nil
	}
	err := t.writer.Finish()
	t.store.Seal()
	return err
}

// reset empties the tape, which can then be written again.
func (t *tape) reset() {
	for _, c := range t.cursors {
		c.batch, c.reader = nil, nil
	}
	if t.store != nil {
		t.store.Close()
		t.buffers.Reset()
	}
	t.held.Reset()
	t.len, t.store, t.writer = 0, nil, nil
}

// cursor reads a sealed tape anywhere, and cheaply if it moves forward.
type cursor struct {
	tape   *tape
	reader *shuffle.Reader
	// batch holds the rows of the tape from first on.
	batch *vector.Batch
	first int64
}

func (t *tape) newCursor() *cursor {
	c := &cursor{tape: t}
	t.cursors = append(t.cursors, c)
	return c
}

func (c *cursor) end() int64 { return c.first + int64(c.batch.Len) }

// seek makes the cursor's batch one that holds the row. Its columns are flat.
func (c *cursor) seek(row int64) (err error) {
	t := c.tape
	switch {
	case t.store == nil:
		c.batch, c.first = t.held.Batch(), 0
		return nil
	case c.batch != nil && c.first <= row && row < c.end():
		return nil
	case c.reader == nil:
		c.reader = t.store.NewReader(t.buffers)
		fallthrough
	case row != c.end():
		c.reader.Start(shuffle.Slice{From: row, To: t.len})
	}
	if c.batch, err = c.reader.Next(); err != nil {
		return err
	}
	c.first = row
	return t.worker.Err()
}

// span is the rows of a tape from from up to to, which go to a group.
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
