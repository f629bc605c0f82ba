package plan

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
)

// Recursion gives the rows of First, and then those of Next, again and again until a round gives none.
// Analysis makes it of WITH RECURSIVE.
type Recursion struct {
	// First and Next match Columns by position. Next reads the [PreviousRound] that has the same ID.
	First, Next Node
	ID          expr.ID
	// Enough is the number of rows after which no round is started, or [NoLimit].
	Enough int64
	// MaxRounds, if set, is the number of rounds after which it fails, in place of the setting.
	MaxRounds *int64
	Columns   []expr.Column
}

// Inputs implements [Node].
func (r Recursion) Inputs() []Node { return []Node{r.First, r.Next} }

// WithInputs implements [Node].
func (r Recursion) WithInputs(inputs ...Node) Node {
	r.First, r.Next = inputs[0], inputs[1]
	return r
}

// Output implements [Node].
func (r Recursion) Output() []expr.Column { return r.Columns }

func (r Recursion) String() string { return "Recursion [" + list.Join(r.Columns) + "]" }

// PreviousRound is the rows that the last round of a [Recursion] gave.
type PreviousRound struct {
	ID      expr.ID
	Columns []expr.Column
}

// Inputs implements [Node].
func (PreviousRound) Inputs() []Node { return nil }

// WithInputs implements [Node].
func (p PreviousRound) WithInputs(...Node) Node { return p }

// Output implements [Node].
func (p PreviousRound) Output() []expr.Column { return p.Columns }

func (p PreviousRound) String() string { return "PreviousRound [" + list.Join(p.Columns) + "]" }
