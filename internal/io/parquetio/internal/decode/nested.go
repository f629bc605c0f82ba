package decode

import (
	"errors"
	"fmt"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

var errBadLevels = errors.New("its levels do not fit its type or its rows")

// level is the place of an entry in its row.
type level struct{ repetition, definition uint8 }

// nestedLeaf reads whole rows of a leaf below a struct, a list or a map.
type nestedLeaf struct {
	*leaf
	// held and built have the rows that were read ahead, and rows counts those that no batch has taken.
	held  []level
	built backlog
	rows  int
	// levels and taken are those of the last batch, and passed is where its levels end.
	levels []level
	taken  *vector.Vector
	passed int
	// ahead is the page's next levels, which must be decoded to see where a row ends.
	ahead, aheadBuffer []level
	numbers            []int32
	nulls              []bool
}

// readRows reads ahead by so many rows, or by fewer if they take the leaf's share of a batch.
func (l *nestedLeaf) readRows(rows int) error {
	l.held, l.rows, l.passed = l.held[:0], 0, 0
	l.built.reset(l.Scope, l.node.Type)
	for l.rows < rows || l.node.Repetition > 0 {
		if l.exhausted() {
			if l.rows < rows {
				return errBadLevels
			}
			break
		}
		if err := l.lookAhead(); err != nil {
			return err
		}
		most, err := l.fit(len(l.ahead))
		if err != nil {
			return err
		}
		n, started, ahead := 0, l.rows, l.ahead[:most]
		for ; n < len(ahead) && (started < rows || ahead[n].repetition > 0); n++ {
			started += vector.Bit(ahead[n].repetition == 0)
		}
		l.rows = started
		if err := l.consume(n); err != nil || n < most {
			return err
		}
		if l.size() >= l.share {
			rows = max(l.rows, 1)
		}
	}
	return nil
}

// size returns about how many bytes the rows that were read ahead take.
func (l *nestedLeaf) size() int { return len(l.held)*l.dense.Layout().Width() + l.built.text }

// take makes a batch of some of the rows that were read ahead.
func (l *nestedLeaf) take(rows int) {
	l.levels = l.held[l.passed:]
	slots := l.built.left()
	if rows < l.rows {
		n, started := 0, 0
		for slots = 0; started < rows || l.levels[n].repetition > 0; n++ {
			started += vector.Bit(l.levels[n].repetition == 0)
			slots += vector.Bit(l.levels[n].definition >= l.node.Present)
		}
		l.levels = l.levels[:n]
	}
	l.taken = l.built.take(slots)
	l.rows -= rows
	l.passed += len(l.levels)
}

func (l *nestedLeaf) lookAhead() error {
	if len(l.ahead) > 0 {
		return nil
	}
	if err := errors.Join(l.Stopped(), l.ready()); err != nil {
		return err
	}
	n := min(l.left, vector.BatchRows)
	l.aheadBuffer, l.numbers = vector.Sized(l.aheadBuffer, n), vector.Sized(l.numbers, n)
	l.ahead = l.aheadBuffer
	if err := l.readLevels(&l.repetitions, l.node.Repetition); err != nil {
		return err
	}
	for i, number := range l.numbers {
		l.ahead[i].repetition = uint8(number)
	}
	if err := l.readLevels(&l.definition, l.node.Defined); err != nil {
		return err
	}
	for i, number := range l.numbers {
		l.ahead[i].definition = uint8(number)
	}
	return nil
}

func (l *nestedLeaf) readLevels(runs *hybrid, highest uint8) error {
	if highest == 0 {
		clear(l.numbers)
		return nil
	}
	if err := runs.read(l.numbers); err != nil {
		return err
	}
	if !allBelow(l.numbers, int(highest)+1) {
		return errBadLevels
	}
	return nil
}

// consume adds the first n entries of ahead to the rows being read.
func (l *nestedLeaf) consume(n int) (err error) {
	entries, before := l.ahead[:n], len(l.held)
	l.ahead = l.ahead[n:]
	l.left -= n
	if l.held, err = memory.Resize(l.Scope, l.held, before+n); err != nil {
		return err
	}
	copy(l.held[before:], entries)

	l.nulls = vector.Sized(l.nulls, n)
	nulls, slots, present := l.nulls, 0, 0
	for _, entry := range entries {
		nulls[slots] = entry.definition < l.node.Defined
		present += vector.Bit(entry.definition == l.node.Defined)
		slots += vector.Bit(entry.definition >= l.node.Present)
	}
	if slots == 0 {
		return nil
	}
	nulls = nulls[:slots]
	if present == slots {
		nulls = nil
	}
	part, err := l.slots(present, nulls)
	if err != nil {
		return err
	}
	return l.built.add(part)
}

func (l *nestedLeaf) skip(from, row int64) error {
	next, err := l.jump(from, row)
	if next != from {
		l.ahead = nil
	}
	for ; next < row && err == nil; next += int64(l.rows) {
		err = l.readRows(int(min(row-next, vector.BatchRows)))
	}
	l.rows = 0
	return err
}

// nestedColumn assembles a struct, a list, a map or a variant from its leaves, or is such a leaf.
type nestedColumn struct {
	node     *meta.Node
	children []*nestedColumn
	// leaves are all those below. The levels of any one of them tell this node's shape.
	leaves []*nestedLeaf
	vector *vector.Vector
	spans  []vector.Span
	nulls  []bool
	// variants is set if the vector holds the parts of those.
	variants *variant.Assembler
}

func (g *Group) newNested(node *meta.Node) *nestedColumn {
	c := &nestedColumn{node: node, vector: vector.New(node.Type)}
	if node.Type.Kind == types.KindVariant {
		c.vector = vector.New(node.Stored)
		c.variants, _ = node.NewAssembler()
	}
	if node.IsLeaf() {
		c.leaves = []*nestedLeaf{{leaf: g.newLeaf(node)}}
	}
	for _, part := range node.Children {
		child := g.newNested(part)
		c.children = append(c.children, child)
		c.leaves = append(c.leaves, child.leaves...)
	}
	return c
}

func (c *nestedColumn) limit(rows int) (int, error) {
	for _, l := range c.leaves {
		if l.rows == 0 {
			if err := l.readRows(rows); err != nil {
				return 0, l.explain(err)
			}
		}
		rows = min(rows, l.rows)
	}
	return rows, nil
}

func (c *nestedColumn) seek(from, row int64) error {
	for _, l := range c.leaves {
		if err := l.skip(from, row); err != nil {
			return l.explain(err)
		}
	}
	return nil
}

func (c *nestedColumn) read(rows int) (_ *vector.Vector, bytes int, _ error) {
	for _, l := range c.leaves {
		l.take(rows)
		bytes += l.size()
	}
	v, err := c.assemble(rows)
	return v, bytes, err
}

// assemble returns the node's n values in the rows that its leaves last took.
func (c *nestedColumn) assemble(n int) (_ *vector.Vector, err error) {
	first := c.leaves[0]
	if c.node.IsLeaf() {
		if first.taken.Len != n {
			return nil, first.explain(errBadLevels)
		}
		return first.taken, nil
	}
	parts, err := c.shape(first, n)
	if err != nil {
		return nil, fmt.Errorf("column `%s`: %w", c.node.Path, err)
	}
	for i, child := range c.children {
		if c.vector.Children[i], err = child.assemble(parts); err != nil {
			return nil, err
		}
	}
	if c.variants == nil {
		return c.vector, nil
	}
	variants, err := c.variants.Assemble(c.vector)
	if err != nil {
		return nil, fmt.Errorf("column `%s`: %w", c.node.Path, err)
	}
	return variants, nil
}

// shape sets the vector's nulls and spans, and returns how many values its children have.
func (c *nestedColumn) shape(l *nestedLeaf, n int) (parts int, err error) {
	if c.nulls, err = memory.Scratch(l.Scope, c.nulls, n); err != nil {
		return 0, err
	}
	if c.spans, err = memory.Scratch(l.Scope, c.spans, n); err != nil {
		return 0, err
	}
	node, row, nullRows := c.node, -1, 0
	for _, entry := range l.levels {
		if entry.repetition <= node.Repetition && entry.definition >= node.Present {
			row++
			if row == n {
				return 0, errBadLevels
			}
			c.nulls[row] = entry.definition < node.Defined
			c.spans[row] = vector.Span{Start: int32(parts)}
			nullRows += vector.Bit(c.nulls[row])
		}
		if entry.repetition <= node.Repetition+1 && entry.definition > node.Defined {
			if row < 0 || parts == vector.MaxRows {
				return 0, errBadLevels
			}
			c.spans[row].Len++
			parts++
		}
	}
	if row+1 != n {
		return 0, errBadLevels
	}
	nulls := c.nulls
	if nullRows == 0 {
		nulls = nil
	}
	if c.vector.Layout() == vector.Struct {
		c.vector.WrapBytes(nil, n, nulls)
		return n, nil
	}
	vector.Wrap(c.vector, c.spans, nulls)
	return parts, nil
}
