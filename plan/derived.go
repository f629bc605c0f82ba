package plan

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// The nodes of this file are made only by analysis and optimization.

// Window adds a column for each of Calls, which all see the same partitions in the same order.
type Window struct {
	Input Node
	// PartitionBy and OrderBy read plain columns.
	PartitionBy []expr.Expr
	OrderBy     []expr.SortKey
	Calls       []WindowCall
}

// WindowCall is one function of a [Window].
type WindowCall struct {
	Column expr.Column
	// Call is an aggregate, or a call of row_number, rank, dense_rank, percent_rank, cume_dist, ntile(n),
	// lag(value, offset, default), lead(value, offset, default) or nth_value(value, n). Its arguments are all present,
	// and are columns or literals. The counts and offsets are int literals.
	Call expr.Expr
	// IgnoreNulls is for lag, lead and nth_value. An aggregate has it as an argument.
	IgnoreNulls bool
	// Frame is always spelled out. An offset of ROWS is a bigint literal. An offset of RANGE is a column of the
	// type of the one sort key, which holds the value that the key has at that end of the row's frame.
	Frame expr.Frame
}

func (c WindowCall) String() string {
	return c.Call.String() + " " + c.Frame.String() + " AS " + c.Column.String()
}

// Inputs implements [Node].
func (w Window) Inputs() []Node { return []Node{w.Input} }

// WithInputs implements [Node].
func (w Window) WithInputs(inputs ...Node) Node {
	w.Input = inputs[0]
	return w
}

// Output implements [Node].
func (w Window) Output() []expr.Column { return slices.Clip(appendOutput(nil, w)) }

func (w Window) String() string {
	return "Window [" + list.Join(w.Calls) + "]" +
		list.Labelled("by", w.PartitionBy) + list.Labelled("ordered by", w.OrderBy)
}

// Expand gives each row once for each of Projections, which have an expression for each of Columns. For ROLLUP(a, b)
// they keep a and b, only a, and neither.
type Expand struct {
	Input       Node
	Projections [][]expr.Expr
	Columns     []expr.Column
}

// Inputs implements [Node].
func (e Expand) Inputs() []Node { return []Node{e.Input} }

// WithInputs implements [Node].
func (e Expand) WithInputs(inputs ...Node) Node {
	e.Input = inputs[0]
	return e
}

// Output implements [Node].
func (e Expand) Output() []expr.Column { return e.Columns }

func (e Expand) String() string {
	return "Expand [" + list.Join(e.Columns) + "], " + list.Count(len(e.Projections), "way")
}

// Generate gives each row once for each item of an array or map.
type Generate struct {
	Input      Node
	Collection expr.Expr
	// Outer gives a row whose collection is null or empty once, with nulls.
	Outer bool
	// Keep are the input columns to repeat. Position counts the items from 0, and Items are the element, or the
	// key and the value.
	Keep     []expr.Column
	Position expr.Column
	Items    []expr.Column
}

// Inputs implements [Node].
func (g Generate) Inputs() []Node { return []Node{g.Input} }

// WithInputs implements [Node].
func (g Generate) WithInputs(inputs ...Node) Node {
	g.Input = inputs[0]
	return g
}

// Output implements [Node].
func (g Generate) Output() []expr.Column {
	return slices.Concat(g.Keep, []expr.Column{g.Position}, g.Items)
}

func (g Generate) String() string {
	text := "Generate [" + list.Join(g.Items) + "] from " + g.Collection.String()
	if g.Outer {
		text += ", outer"
	}
	return text
}
