package plan

import (
	"fmt"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// The nodes of this file are parts of a query that analysis expresses in simpler steps.

// With names queries, which Input and later ones among them can use as tables.
type With struct {
	Input  Node
	Tables []CommonTable
	// Recursive lets a query use itself, in the later parts of a union.
	Recursive bool
}

// CommonTable is one named query of a [With]. Columns optionally renames its results.
type CommonTable struct {
	Name    string
	Columns []string
	Query   Node
	Origin  expr.Origin
	// MaxRounds, if set, limits a recursion in place of the setting.
	MaxRounds *int64
}

func (t CommonTable) String() string { return t.Name }

// Inputs implements [Node].
func (w With) Inputs() []Node { return []Node{w.Input} }

// WithInputs implements [Node].
func (w With) WithInputs(inputs ...Node) Node {
	w.Input = inputs[0]
	return w
}

// Output implements [Node].
func (With) Output() []expr.Column { return nil }

func (w With) String() string { return "With " + list.Join(w.Tables) }

// SetOperation gives the rows of Left that Right has too or, with Except, those that it lacks.
type SetOperation struct {
	Left, Right Node
	Except      bool
	// All counts duplicates, where otherwise each row appears once.
	All bool
}

// Inputs implements [Node].
func (s SetOperation) Inputs() []Node { return []Node{s.Left, s.Right} }

// WithInputs implements [Node].
func (s SetOperation) WithInputs(inputs ...Node) Node {
	s.Left, s.Right = inputs[0], inputs[1]
	return s
}

// Output implements [Node].
func (SetOperation) Output() []expr.Column { return nil }

func (s SetOperation) String() string {
	text := "Intersect"
	if s.Except {
		text = "Except"
	}
	if s.All {
		text += " all"
	}
	return text
}

// Distinct keeps one row for each value of the columns On, or of all columns if it names none.
type Distinct struct {
	Input Node
	On    []string
}

// Inputs implements [Node].
func (d Distinct) Inputs() []Node { return []Node{d.Input} }

// WithInputs implements [Node].
func (d Distinct) WithInputs(inputs ...Node) Node {
	d.Input = inputs[0]
	return d
}

// Output implements [Node].
func (Distinct) Output() []expr.Column { return nil }

func (d Distinct) String() string { return "Distinct" + list.Labelled("on", d.On) }

// Slice is a [Limit] whose numbers are constant expressions. Either may be nil.
type Slice struct {
	Input         Node
	Count, Offset *expr.Expr
}

// Inputs implements [Node].
func (s Slice) Inputs() []Node { return []Node{s.Input} }

// WithInputs implements [Node].
func (s Slice) WithInputs(inputs ...Node) Node {
	s.Input = inputs[0]
	return s
}

// Output implements [Node].
func (Slice) Output() []expr.Column { return nil }

func (s Slice) String() string {
	text := "Slice"
	if s.Count != nil {
		text += " " + s.Count.String()
	}
	if s.Offset != nil {
		text += " from " + s.Offset.String()
	}
	return text
}

// Sample keeps each row with the probability Fraction. The same Seed over the same partitions keeps the same rows.
type Sample struct {
	Input    Node
	Fraction float64
	Seed     int64
}

// Inputs implements [Node].
func (s Sample) Inputs() []Node { return []Node{s.Input} }

// WithInputs implements [Node].
func (s Sample) WithInputs(inputs ...Node) Node {
	s.Input = inputs[0]
	return s
}

// Output implements [Node].
func (Sample) Output() []expr.Column { return nil }

func (s Sample) String() string { return fmt.Sprintf("Sample %g, seed %d", s.Fraction, s.Seed) }

// Hinted applies hints to its input: a join hint to the next join above, and a partitioning hint at once.
type Hinted struct {
	Input Node
	Hints []Hint
}

// Inputs implements [Node].
func (h Hinted) Inputs() []Node { return []Node{h.Input} }

// WithInputs implements [Node].
func (h Hinted) WithInputs(inputs ...Node) Node {
	h.Input = inputs[0]
	return h
}

// Output implements [Node].
func (Hinted) Output() []expr.Column { return nil }

func (h Hinted) String() string { return "Hint " + list.Join(h.Hints) }

// TableFunction is the rows of a call: of range, of a generator such as explode, or of a function of the catalog.
type TableFunction struct{ Call expr.Expr }

// Inputs implements [Node].
func (TableFunction) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (t TableFunction) WithInputs(...Node) Node { return t }

// Output implements [Node].
func (TableFunction) Output() []expr.Column { return nil }

func (t TableFunction) String() string { return "TableFunction " + t.Call.String() }

// LateralView joins each row with those that a generator, such as explode, makes of it.
type LateralView struct {
	Input Node
	Call  expr.Expr
	// Outer keeps a row that generates nothing, with nulls.
	Outer bool
	// Name qualifies the new columns, and Columns renames them. Both may be empty.
	Name    string
	Columns []string
}

// Inputs implements [Node].
func (l LateralView) Inputs() []Node { return []Node{l.Input} }

// WithInputs implements [Node].
func (l LateralView) WithInputs(inputs ...Node) Node {
	l.Input = inputs[0]
	return l
}

// Output implements [Node].
func (LateralView) Output() []expr.Column { return nil }

func (l LateralView) String() string {
	return strings.TrimSpace("LateralView "+l.Call.String()+" "+l.Name) + list.Labelled("columns", l.Columns)
}
