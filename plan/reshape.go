package plan

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// The nodes of this file change which columns a frame has. Analysis replaces them all.

// Drop removes columns. A name that matches none is ignored.
type Drop struct {
	Input   Node
	Columns []expr.Expr
}

// Inputs implements [Node].
func (d Drop) Inputs() []Node { return []Node{d.Input} }

// WithInputs implements [Node].
func (d Drop) WithInputs(inputs ...Node) Node {
	d.Input = inputs[0]
	return d
}

// Output implements [Node].
func (Drop) Output() []expr.Column { return nil }

func (d Drop) String() string { return "Drop [" + list.Join(d.Columns) + "]" }

// Rename gives the columns called From, if there are any, the name To.
type Rename struct {
	Input    Node
	From, To string
}

// Inputs implements [Node].
func (r Rename) Inputs() []Node { return []Node{r.Input} }

// WithInputs implements [Node].
func (r Rename) WithInputs(inputs ...Node) Node {
	r.Input = inputs[0]
	return r
}

// Output implements [Node].
func (Rename) Output() []expr.Column { return nil }

func (r Rename) String() string { return "Rename " + r.From + " to " + r.To }

// Pivot gives a column for each of Values and each of Aggregates, over the rows in which For has that value.
type Pivot struct {
	Input   Node
	GroupBy []expr.Expr
	// GroupByRest groups by all columns that For and Aggregates do not read, as in SQL.
	GroupByRest bool
	For         []expr.Expr
	// Values are constants, or structs of them if For has several. They and Aggregates may have aliases.
	Values, Aggregates []expr.Expr
}

// Inputs implements [Node].
func (p Pivot) Inputs() []Node { return []Node{p.Input} }

// WithInputs implements [Node].
func (p Pivot) WithInputs(inputs ...Node) Node {
	p.Input = inputs[0]
	return p
}

// Output implements [Node].
func (Pivot) Output() []expr.Column { return nil }

func (p Pivot) String() string {
	return "Pivot [" + list.Join(p.Aggregates) + "]" + list.Labelled("for", p.For) + list.Labelled("in", p.Values)
}

// Unpivot turns each row into one for each of Groups, with the group's label in the column NameColumn and its values
// in ValueColumns.
type Unpivot struct {
	Input Node
	// Keep are the columns that every row repeats. With KeepRest, they are all that no group reads.
	Keep     []expr.Expr
	KeepRest bool
	// Groups, if empty, are the columns that Keep does not read.
	Groups       []UnpivotGroup
	NameColumn   string
	ValueColumns []string
	// IncludeNulls keeps the rows whose values are all null.
	IncludeNulls bool
}

// UnpivotGroup has one expression for each value column. An empty Label stands for their names.
type UnpivotGroup struct {
	Label  string
	Values []expr.Expr
}

// Inputs implements [Node].
func (u Unpivot) Inputs() []Node { return []Node{u.Input} }

// WithInputs implements [Node].
func (u Unpivot) WithInputs(inputs ...Node) Node {
	u.Input = inputs[0]
	return u
}

// Output implements [Node].
func (Unpivot) Output() []expr.Column { return nil }

func (u Unpivot) String() string {
	return "Unpivot [" + list.Join(u.ValueColumns) + "] for " + u.NameColumn
}
