package plan

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/partitioner"
)

// Repartition moves each row to the partition that a partitioner gives it.
type Repartition struct {
	Input Node
	By    partitioner.Partitioner
	// Rebalance lets adaptive execution split large partitions, as well as merge small ones.
	Rebalance bool
}

// Inputs implements [Node].
func (r Repartition) Inputs() []Node { return []Node{r.Input} }

// WithInputs implements [Node].
func (r Repartition) WithInputs(inputs ...Node) Node {
	r.Input = inputs[0]
	return r
}

// Output implements [Node].
func (r Repartition) Output() []expr.Column { return r.Input.Output() }

func (r Repartition) String() string {
	if r.Rebalance {
		return "Rebalance " + r.By.String()
	}
	return "Repartition " + r.By.String()
}

// Coalesce joins neighbouring partitions until at most Count are left, and moves no row.
type Coalesce struct {
	Input Node
	Count int
}

// Inputs implements [Node].
func (c Coalesce) Inputs() []Node { return []Node{c.Input} }

// WithInputs implements [Node].
func (c Coalesce) WithInputs(inputs ...Node) Node {
	c.Input = inputs[0]
	return c
}

// Output implements [Node].
func (c Coalesce) Output() []expr.Column { return c.Input.Output() }

func (c Coalesce) String() string { return fmt.Sprintf("Coalesce %d", c.Count) }

// Retain keeps the named partitions, numbered from 0 in the order given. No rule moves anything across it that
// would change which rows a partition beneath it holds.
type Retain struct {
	Input      Node
	Partitions []int
}

// Inputs implements [Node].
func (r Retain) Inputs() []Node { return []Node{r.Input} }

// WithInputs implements [Node].
func (r Retain) WithInputs(inputs ...Node) Node {
	r.Input = inputs[0]
	return r
}

// Output implements [Node].
func (r Retain) Output() []expr.Column { return r.Input.Output() }

func (r Retain) String() string { return "Retain [" + list.Join(r.Partitions) + "]" }
