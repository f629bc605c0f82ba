package plan

import (
	"fmt"

	"github.com/keel/keel/expr"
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
