package plan

import (
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// Project computes columns. After analysis, each expression is a column or an alias.
type Project struct {
	Input Node
	Exprs []expr.Expr
}

// Inputs implements [Node].
func (p Project) Inputs() []Node { return []Node{p.Input} }

// WithInputs implements [Node].
func (p Project) WithInputs(inputs ...Node) Node {
	p.Input = inputs[0]
	return p
}

// Output implements [Node].
func (p Project) Output() []expr.Column { return columnsOf(p.Exprs) }

func (p Project) String() string { return "Project [" + list.Join(p.Exprs) + "]" }

// Filter keeps the rows for which the condition is true.
type Filter struct {
	Input     Node
	Condition expr.Expr
}

// Inputs implements [Node].
func (f Filter) Inputs() []Node { return []Node{f.Input} }

// WithInputs implements [Node].
func (f Filter) WithInputs(inputs ...Node) Node {
	f.Input = inputs[0]
	return f
}

// Output implements [Node].
func (f Filter) Output() []expr.Column { return f.Input.Output() }

func (f Filter) String() string { return "Filter " + f.Condition.String() }

// Aggregate gives one row for each value of the keys, or one row in all if there are no keys.
// Its expressions are analyzed ones: the keys are columns or aliases, and each of Aggregates is an alias of one
// aggregate call. Before analysis, a [Select] stands in its place.
type Aggregate struct {
	Input            Node
	Keys, Aggregates []expr.Expr
}

// Inputs implements [Node].
func (a Aggregate) Inputs() []Node { return []Node{a.Input} }

// WithInputs implements [Node].
func (a Aggregate) WithInputs(inputs ...Node) Node {
	a.Input = inputs[0]
	return a
}

// Output implements [Node].
func (a Aggregate) Output() []expr.Column { return columnsOf(slices.Concat(a.Keys, a.Aggregates)) }

func (a Aggregate) String() string {
	return "Aggregate [" + list.Join(a.Aggregates) + "]" + list.Labelled("by", a.Keys)
}

// NoLimit as a limit's count keeps all rows after the offset.
const NoLimit = -1

// Limit skips Offset rows and keeps the next Count, in the order of the input's partitions.
type Limit struct {
	Input         Node
	Count, Offset int64
}

// Inputs implements [Node].
func (l Limit) Inputs() []Node { return []Node{l.Input} }

// WithInputs implements [Node].
func (l Limit) WithInputs(inputs ...Node) Node {
	l.Input = inputs[0]
	return l
}

// Output implements [Node].
func (l Limit) Output() []expr.Column { return l.Input.Output() }

func (l Limit) String() string {
	if l.Count == NoLimit {
		return fmt.Sprintf("Offset %d", l.Offset)
	}
	if l.Offset > 0 {
		return fmt.Sprintf("Limit %d, offset %d", l.Count, l.Offset)
	}
	return fmt.Sprintf("Limit %d", l.Count)
}

// Sort orders all rows, or the rows within each partition.
type Sort struct {
	Input            Node
	Keys             []expr.SortKey
	WithinPartitions bool
}

// Inputs implements [Node].
func (s Sort) Inputs() []Node { return []Node{s.Input} }

// WithInputs implements [Node].
func (s Sort) WithInputs(inputs ...Node) Node {
	s.Input = inputs[0]
	return s
}

// Output implements [Node].
func (s Sort) Output() []expr.Column { return s.Input.Output() }

func (s Sort) String() string {
	if s.WithinPartitions {
		return "SortWithinPartitions [" + list.Join(s.Keys) + "]"
	}
	return "Sort [" + list.Join(s.Keys) + "]"
}

// Union gives the rows of all its parts, whose columns are matched by position.
type Union struct {
	Parts []Node
	// ByName matches columns by name, and AllowMissing then fills those that a part lacks with nulls. Analysis puts
	// the columns in order and clears both.
	ByName, AllowMissing bool
	// Columns are set by analysis.
	Columns []expr.Column
}

// Inputs implements [Node].
func (u Union) Inputs() []Node { return u.Parts }

// WithInputs implements [Node].
func (u Union) WithInputs(inputs ...Node) Node {
	u.Parts = inputs
	return u
}

// Output implements [Node].
func (u Union) Output() []expr.Column { return u.Columns }

func (u Union) String() string { return "Union [" + list.Join(u.Columns) + "]" }
