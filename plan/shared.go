package plan

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// Shared is a part that a plan has more than once, and that runs only once. The optimizer makes it.
type Shared struct {
	// Input gives the same rows in all steps that have this Number, under columns that match by position.
	Input  Node
	Number int
}

// Inputs implements [Node].
func (s Shared) Inputs() []Node { return []Node{s.Input} }

// WithInputs implements [Node].
func (s Shared) WithInputs(inputs ...Node) Node {
	s.Input = inputs[0]
	return s
}

// Output implements [Node].
func (s Shared) Output() []expr.Column { return s.Input.Output() }

func (s Shared) String() string { return fmt.Sprintf("Shared %d", s.Number) }

// Sharing is Input, with parts that are analyzed, optimized and run once however often they are used. Analysis makes it
// where a copy for each use would make the plan grow exponentially, as when each of many steps uses the last twice.
type Sharing struct {
	Input Node
	// Parts are read by the [Reuse] steps of Input and of the parts before them. Numbers has the number of each.
	Parts   []Node
	Numbers []int
}

// Inputs implements [Node].
func (s Sharing) Inputs() []Node { return append([]Node{s.Input}, s.Parts...) }

// WithInputs implements [Node].
func (s Sharing) WithInputs(inputs ...Node) Node {
	s.Input, s.Parts = inputs[0], inputs[1:]
	return s
}

// Output implements [Node].
func (s Sharing) Output() []expr.Column { return s.Input.Output() }

func (s Sharing) String() string { return fmt.Sprintf("Sharing parts %v", s.Numbers) }

// Reuse gives the rows of a part of the [Sharing] above it.
type Reuse struct {
	Number int
	// Exprs are aliases of the part's columns.
	Exprs []expr.Expr
}

// Inputs implements [Node].
func (Reuse) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (r Reuse) WithInputs(...Node) Node { return r }

// Output implements [Node].
func (r Reuse) Output() []expr.Column { return columnsOf(r.Exprs) }

func (r Reuse) String() string {
	return fmt.Sprintf("Reuse part %d [%s]", r.Number, list.Join(r.Output()))
}
