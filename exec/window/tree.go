package window

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

const (
	// A node holds the state of 1<<fanOutBits nodes of the level below.
	fanOutBits = 3
	// A stretch of up to fewNodes is read as it is. Any longer one covers a whole node of the level above.
	fewNodes = 2 << fanOutBits
	// builtRows is about how many rows are folded into nodes at a time.
	builtRows = 8 << 10
)

// tree folds any frames in time that grows with the logarithm of their size. It is a segment tree whose levels are
// row buffers, built when a frame first needs them. A frame is read from left to right, as order matters to some
// aggregates: the nodes before its first whole parent on each level going up, and those after its last one coming down.
// Nothing is ever subtracted, so a large value or a NaN leaves no trace once it is out of the frame.
type tree struct {
	*aggregate
	// Level 0 is the window's rows. Built counts the levels that are ready.
	levels    []*level
	built     int
	nodes     []span
	builder   *cursor
	newBuffer func([]types.Type) *rowBuffer
}

type level struct {
	buffer        *rowBuffer
	left, right   *cursor
	lefts, rights []span
}

func newLevel(t *rowBuffer) *level {
	return &level{buffer: t, left: t.newCursor(), right: t.newCursor()}
}

func (c *consumer) newTree(a *aggregate) *tree {
	return &tree{aggregate: a, levels: []*level{newLevel(c.buffer)}, builder: c.buffer.newCursor(), newBuffer: c.newBuffer}
}

func (t *tree) restart() {
	for _, l := range t.levels[1:] {
		l.buffer.reset()
	}
	t.built = 1
}

func (t *tree) fold(final function.Accumulator, frames []span) error {
	return t.foldLevel(final, frames, len(frames), 0)
}

// foldLevel folds spans of a level's nodes into the n groups of final.
func (t *tree) foldLevel(final function.Accumulator, spans []span, n, height int) error {
	if height == t.built {
		if err := t.build(); err != nil {
			return err
		}
	}
	l, parents := t.levels[height], spans[:0]
	l.lefts, l.rights = l.lefts[:0], l.rights[:0]
	for _, s := range spans {
		// Frames that never overlap are read row by row, which reads each row once.
		if t.overlapping && s.to-s.from > fewNodes {
			parent := span{from: (s.from + 1<<fanOutBits - 1) >> fanOutBits, to: s.to >> fanOutBits, group: s.group}
			if from := parent.to << fanOutBits; from < s.to {
				l.rights = append(l.rights, span{from: from, to: s.to, group: s.group})
			}
			parents = append(parents, parent)
			s.to = parent.from << fanOutBits
		}
		if s.from < s.to {
			l.lefts = append(l.lefts, s)
		}
	}
	if err := t.foldSide(final, l.left, l.lefts, n, height); err != nil || len(parents) == 0 {
		return err
	}
	if err := t.foldLevel(final, parents, n, height+1); err != nil {
		return err
	}
	return t.foldSide(final, l.right, l.rights, n, height)
}

func (t *tree) foldSide(final function.Accumulator, c *cursor, spans []span, n, height int) error {
	if height > 0 {
		return t.gather(c, spans, func(rows, groups []int32) error {
			t.states.Gather(c.batch.Columns[0], rows)
			return final.Update(groups, []*vector.Vector{t.states}, len(rows))
		})
	}
	partial := t.NewPartial(t.scope)
	if err := partial.Grow(n); err != nil {
		return err
	}
	if err := t.update(partial, c, spans); err != nil {
		return err
	}
	return t.forward(final, partial, 0, n)
}

// build makes the next level, from the rows. Rows after its last whole node are never asked of it.
func (t *tree) build() error {
	rows := t.builder.buffer
	if t.built == len(t.levels) {
		t.levels = append(t.levels, newLevel(t.newBuffer([]types.Type{t.State})))
	}
	nodes := t.levels[t.built].buffer
	size := int64(1) << (fanOutBits * t.built)
	most := int64(min(builtRows, vector.BatchBytes/max(t.widestValue()+t.GroupBytes>>fanOutBits, 1)+1))
	scope := t.scope.Child("a window's aggregate")
	defer scope.Close()
	for from := int64(0); from+size <= rows.len; scope.Reset() {
		t.nodes = t.nodes[:0]
		for limit := from + most; from < limit && from+size <= rows.len; from += size {
			t.nodes = append(t.nodes, span{from: from, to: from + size, group: int32(len(t.nodes))})
		}
		partial := t.NewPartial(scope)
		if err := partial.Grow(len(t.nodes)); err != nil {
			return err
		}
		if err := t.update(partial, t.builder, t.nodes); err != nil {
			return err
		}
		if err := partial.Emit(t.states, 0, len(t.nodes)); err != nil {
			return err
		}
		if err := nodes.append(&vector.Batch{Columns: []*vector.Vector{t.states}, Len: len(t.nodes)}); err != nil {
			return err
		}
	}
	t.built++
	return nodes.seal()
}
