// Package custom puts your own operators in a plan, over the interfaces that the built-in ones use.
//
// A [Step] says what it gives, what it needs of its inputs and what it keeps of them. The planner adds the exchanges
// and sorts that are missing, and leaves out those that the step makes needless. The step shows in Explain and in the
// report. An error or a panic in it fails the query with its name.
//
// Its batches are borrowed, as package vector explains, so test it with keeltest.Query. Package extend is the easier
// way, where rows are copies. docs/engine-operators.md is the guide, and examples/asof is a whole operator.
package custom

import (
	"fmt"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// Step is your own step of a plan, for a frame's Apply. It may also be a [fmt.Stringer], which names it. To run on a
// cluster its fields must be exported, and its type listed in extend.Portable.
type Step interface {
	// Plan is given the columns of the step's inputs, which it may refuse. It is called when the query is analyzed, and
	// again wherever it runs, and must say the same each time.
	Plan(inputs []types.Schema) (Plan, error)
}

// Plan is what a step does. It has one of Operator, Source and Sink, which is called once for each run in each process.
type Plan struct {
	// Output is the columns that the step gives. A sink has none.
	Output types.Schema
	// Needs has an entry for each input, or for the first few.
	Needs []Needs

	// Keeps names columns in which each row of the output has the values of a row of the first input, in that row's
	// partition. What is known of how those columns are distributed then still holds.
	Keeps []string
	// KeepsOrder adds that an Operator gives its rows in the order of those, and by the end of their morsel.
	KeepsOrder bool
	// RowByRow adds that what the step makes of a row of the first input depends on no other row of it. Filters on
	// Keeps are then applied before the step, and a cluster shares a large partition of a Source among its tasks.
	RowByRow bool

	// Operator has the first input stream through it, and gets each further one whole.
	Operator func(Run) (exec.Operator, error)
	// Source starts when all inputs are stored, and may run stages of its own with [exec.Job.Run]. The first input and
	// those with GroupBy have the same partitions, and each morsel is in the one that its rows come from. A cluster deals
	// the partitions out: a task finds those of other tasks empty, and its morsels in them are not read.
	Source func(Run) (exec.Source, error)
	// Sink takes all rows of its one input, and gives none. If it is also an [exec.Finisher], Finish is called once they
	// have all been taken. On a cluster each task has a sink of its own, and a task may run twice.
	Sink func(Run) (exec.Sink, error)
}

// Run is one run of a step, in one process.
type Run struct {
	Job *exec.Job
	// Memory lasts as long as the run.
	Memory *exec.Scope
	// Inputs are sealed stores, which must not be closed, and nil for an input that streams. One that is whole has one
	// partition.
	Inputs []*shuffle.Store
}

// Needs says how a step gets the rows of one input.
type Needs struct {
	// Columns, unless nil, names the only columns that it gets, in order. No others are read.
	Columns []string
	// GroupBy brings together the rows that are equal in the named columns. If they stream, they follow each other
	// within one morsel. If they are stored, they are in one partition, with the rows of that key of the other inputs.
	GroupBy []string
	// OrderBy sorts each group or, with no groups, each partition. Its keys are plain columns. In a store, the groups
	// are then in ascending order too.
	OrderBy []expr.SortKey
	// WholePartitions streams all rows of a partition to one worker, in order. See [exec.Worker.LastOfPartition].
	WholePartitions bool
	// Encoded lets columns stream as dictionaries and constants, where they are. Otherwise all are flat.
	Encoded bool
}

// Positions returns where each named column is, ignoring case, or an error unless there is exactly one.
func Positions(schema types.Schema, names ...string) ([]int, error) {
	positions := make([]int, len(names))
	for i, name := range names {
		count := 0
		for position, field := range schema {
			if strings.EqualFold(field.Name, name) {
				positions[i] = position
				count++
			}
		}
		if count != 1 {
			return nil, fmt.Errorf("it needs one column `%s`, and there are %d among (%s)", name, count, schema)
		}
	}
	return positions, nil
}
