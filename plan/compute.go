package plan

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// Compute adds a column for each of Exprs, which are aliases and may read those before them. Analysis makes it for a
// long chain of results that each read the last, where a projection for each would list all columns again.
type Compute struct {
	Input Node
	Exprs []expr.Expr
}

// Inputs implements [Node].
func (c Compute) Inputs() []Node { return []Node{c.Input} }

// WithInputs implements [Node].
func (c Compute) WithInputs(inputs ...Node) Node {
	c.Input = inputs[0]
	return c
}

// Output implements [Node].
func (c Compute) Output() []expr.Column { return slices.Clip(appendOutput(nil, c)) }

func (c Compute) String() string { return "Compute [" + list.Join(c.Exprs) + "]" }
