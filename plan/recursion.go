package plan

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
)

// Recursion gives the rows of First, and then those of Next, again and again until a round gives none.
// Analysis makes it of WITH RECURSIVE.
type Recursion struct {
	// First and Next match Columns by position. Next reads the [PreviousRound] that has the same ID.
	First, Next Node
	ID          expr.ID
	// Enough is the number of rows after which no round is started, or [NoLimit].
	Enough  int64
	Columns []expr.Column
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

// Rounds has run keep the rows of each round in turn, and returns a leaf for each. Run returns their number, and a
// function that makes a leaf of them under any columns. If dry is set, two rounds stand for all.
func (r Recursion) Rounds(job *exec.Job, dry bool, run func(Node) (int64, func([]expr.Column) Node, error)) (rounds []Node, _ error) {
	var total int64
	for node := r.First; ; {
		rows, leaf, err := run(node)
		if err != nil {
			return nil, err
		}
		rounds, total = append(rounds, leaf(node.Output())), total+rows
		if dry && len(rounds) == 2 || !dry && (rows == 0 || r.Enough != NoLimit && total >= r.Enough) {
			return rounds, nil
		}
		if most := job.Settings.RecursionRounds; most >= 0 && len(rounds) > most {
			return nil, fault.New("RECURSION_LEVEL_LIMIT_EXCEEDED",
				"a recursive query has not ended after %d rounds; if it will, raise spark.sql.cteRecursionLevelLimit", most)
		}
		node = Rewrite(r.Next, func(node Node) Node {
			if previous, ok := node.(PreviousRound); ok && previous.ID == r.ID {
				return leaf(previous.Columns)
			}
			return node
		})
	}
}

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
