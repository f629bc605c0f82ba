package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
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

// Numbers returns the new number of each of so many partitions, which are more than Count.
func (c Coalesce) Numbers(partitions int) []int {
	numbers := make([]int, partitions)
	for group := range c.Count {
		for partition := group * partitions / c.Count; partition < (group+1)*partitions/c.Count; partition++ {
			numbers[partition] = group
		}
	}
	return numbers
}

// Retain keeps the named partitions, numbered from 0 in the order given. No rule moves anything across it that
// would change which rows a partition beneath it holds.
type Retain struct {
	Input      Node
	Partitions []int
	// Groups, if set, takes the place of Partitions. It lists the old partitions of each new one, given their number.
	Groups func(partitions int) ([][]int, error)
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

func (r Retain) String() string {
	if r.Groups != nil {
		return "Coalesce by a function"
	}
	return "Retain [" + list.Join(r.Partitions) + "]"
}

// Numbers returns the new number of each of so many partitions, or -1 for one that is dropped, and how many are left.
func (r Retain) Numbers(partitions int) (numbers []int, count int, err error) {
	groups := list.Map(r.Partitions, func(partition int) []int { return []int{partition} })
	if r.Groups != nil {
		if groups, err = r.Groups(partitions); err != nil {
			return nil, 0, err
		}
	}
	numbers = slices.Repeat([]int{-1}, partitions)
	for number, group := range groups {
		for _, partition := range group {
			switch {
			case partition < 0 || partition >= partitions:
				err = cmp.Or(err, fault.New("PARTITION_NUMBER_OUT_OF_RANGE",
					"cannot retain partition %d: there are %s, numbered from 0",
					partition, list.Count(partitions, "partition")))
			case numbers[partition] >= 0:
				err = cmp.Or(err, fault.New("DUPLICATE_PARTITION_NUMBER", "partition %d is retained twice", partition))
			default:
				numbers[partition] = number
			}
		}
	}
	return numbers, len(groups), err
}
