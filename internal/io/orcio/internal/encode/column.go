package encode

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
)

// column is one node that is being written. Its streams are written in the order of their kinds.
type column struct {
	*encoder
	*meta.Node
	values *vector.Vector
	// groups has, for each group of the stripe's rows, the rows of values that belong to it and are not null.
	groups    [][]int32
	positions [][]int64
	summaries []meta.Statistics
}

// column writes a node and all below it, given the rows of a flat vector that each group has. For the field of
// a struct, it is also given that struct's statistics.
func (e *encoder) column(node *meta.Node, values *vector.Vector, groups [][]int32, outer []meta.Statistics) {
	c := &column{
		encoder: e, Node: node, values: values, groups: groups, positions: make([][]int64, len(groups)),
		summaries: make([]meta.Statistics, len(groups)),
	}
	present := c.dropNulls()
	defer memory.Free(e.scope, present)
	// The field of a null struct is null too, and Spark would skip those rows if it were said to have no nulls.
	for group, summary := range outer {
		c.summaries[group].HasNull = c.summaries[group].HasNull || summary.HasNull
	}
	switch {
	case e.err != nil:
	case node.ID == 0:
		for i := 0; i < len(node.Children) && e.err == nil; i++ {
			if values, e.err = e.rows.Column(i); e.err == nil {
				e.column(node.Children[i], values, c.groups, c.summaries)
			}
		}
	case node.Kind == meta.Struct:
		for i, child := range node.Children {
			e.column(child, values.Children[i], c.groups, c.summaries)
		}
	case node.Kind == meta.List || node.Kind == meta.Map:
		c.lists()
	default:
		c.scalars()
	}
	for _, summary := range c.summaries {
		e.statistics[node.ID].Merge(node, summary)
	}
	e.indexes[node.ID] = e.file.AppendCompressed(nil, meta.EncodeIndex(node, c.positions, c.summaries))
	layout := &e.footer.Columns[node.ID]
	layout.Streams[meta.RowIndex].Size, layout.IsListed[meta.RowIndex] = int64(len(e.indexes[node.ID])), true
}

func countRows(groups [][]int32) (total int) {
	for _, rows := range groups {
		total += len(rows)
	}
	return total
}

// dropNulls writes which rows are present, if any is not, and returns the buffer in which it then lists the others.
func (c *column) dropNulls() (present []int32) {
	nulls := c.values.Nulls
	if slices.Contains(nulls, true) && reserve(c.encoder, &present, countRows(c.groups)) {
		kept := make([][]int32, len(c.groups))
		for group, rows := range c.groups {
			first := len(present)
			for _, row := range rows {
				if !nulls[row] {
					present = append(present, row)
				}
			}
			kept[group], c.summaries[group].HasNull = present[first:], len(present)-first < len(rows)
		}
		if len(present) < countRows(c.groups) {
			c.bits(meta.Present, nulls, false)
		}
		c.groups = kept
	}
	for group, rows := range c.groups {
		c.summaries[group].Values = int64(len(rows))
	}
	return present
}

// indexed writes a stream, and notes where each group starts, with zeros for what its decoder has to skip there.
func (c *column) indexed(kind meta.StreamKind, zeros int, write func(group int)) {
	for group, start := range c.stream(c.Node, kind, len(c.groups), write) {
		c.positions[group] = slices.Concat(c.positions[group], start, make([]int64, zeros))
	}
}

// bits writes whether each row's mark is as wanted. A group may start within a byte, which then starts its run.
func (c *column) bits(kind meta.StreamKind, marks []bool, want bool) {
	total := countRows(c.groups)
	packed, err := memory.AllocZeroed[byte](c.scope, (total+7)/8)
	if err != nil {
		c.err = err
		return
	}
	defer memory.Free(c.scope, packed)
	starts, at := make([]int, 0, len(c.groups)+1), 0
	for _, rows := range c.groups {
		starts = append(starts, at)
		for _, row := range rows {
			packed[at/8] |= byte(vector.Bit(marks[row] == want)) << (7 - at%8)
			at++
		}
	}
	starts = append(starts, total+7)
	c.indexed(kind, 1, func(group int) {
		if bytes := packed[starts[group]/8 : starts[group+1]/8]; reserve(c.encoder, &c.raw, 2*len(bytes)+2) {
			c.raw = appendBytes(c.raw, bytes)
		}
	})
	for group := range c.groups {
		c.positions[group] = append(c.positions[group], int64(starts[group]%8))
	}
}

// integers writes a stream of the numbers that a function gives for the rows of each group.
func (c *column) integers(kind meta.StreamKind, isSigned bool, fill func(group int, numbers []int64)) {
	c.footer.Columns[c.ID].IsV2 = true
	c.indexed(kind, 1, func(group int) {
		n := len(c.groups[group])
		if c.numbers = c.numbers[:0]; reserve(c.encoder, &c.numbers, n) && reserve(c.encoder, &c.raw, intBytes(n)) {
			fill(group, c.numbers[:n])
			c.raw = appendInts(c.raw, c.numbers[:n], isSigned)
		}
	})
}

func (c *column) lists() {
	spans, total := vector.Values[vector.Span](c.values), 0
	c.integers(meta.Length, false, func(group int, lengths []int64) {
		for i, row := range c.groups[group] {
			lengths[i] = int64(spans[row].Len)
			total += int(spans[row].Len)
		}
	})
	var items []int32
	if !reserve(c.encoder, &items, total) {
		return
	}
	defer memory.Free(c.scope, items)
	groups := make([][]int32, len(c.groups))
	for group, rows := range c.groups {
		first := len(items)
		for _, row := range rows {
			for item := range spans[row].Len {
				items = append(items, spans[row].Start+item)
			}
		}
		groups[group] = items[first:]
	}
	for i, child := range c.Children {
		c.column(child, c.values.Children[i], groups, nil)
	}
}
