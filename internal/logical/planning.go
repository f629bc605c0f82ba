// Package logical holds what the parts of the engine ask of plans and of each other, beyond what users see in package
// plan.
package logical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/plan"
)

// Runner runs plans.
type Runner interface {
	// Run gives the rows of an analyzed plan to the sink, in one stage, after the stages that it depends on.
	Run(job *exec.Job, root plan.Node, sink exec.Sink) error
}

// Executable is an analyzed node that passes the rows of its first input through an operator. Package extend makes one
// of a user's operator. To run on a cluster it must be plain data that [encoding/gob] can write.
type Executable interface {
	plan.Node
	// Needs says how the rows must reach the operator. The planner adds what exchanges and sorts are missing.
	Needs() Needs
	// Operator is called once for each run, with all rows of the other inputs and with memory that lasts as long. Its
	// batches have the first input's columns, and it gives those of Output.
	Operator(job *exec.Job, scope *memory.Scope, others []*vector.Batch) (exec.Operator, error)
}

// Permeable is a node beneath which filters may be moved.
type Permeable interface {
	// Passes returns the columns of its first input that a filter may read to be moved there.
	Passes() []expr.Column
}

// Needs is what an [Executable] asks of its input. Its expressions are analyzed ones.
type Needs struct {
	// Together brings the rows that are equal in these into one morsel, one after another.
	Together []expr.Expr
	// Order sorts the rows that are together or, if none are, those of each partition.
	Order []expr.SortKey
	// WholePartitions gives all rows of a partition to one worker, in order.
	WholePartitions bool
}

// Sized is a node that knows about how much it gives.
type Sized interface {
	Size() (rows, bytes int64)
}

// Prunable is a leaf that can leave out columns.
type Prunable interface {
	// Prune returns the leaf with at least the given columns, which are some of its own, in order.
	Prune(keep []expr.Column) plan.Node
}

// JobOf returns the job that an analysis is part of.
func JobOf(analysis plan.Analysis) *exec.Job { return analysis.(interface{ Job() *exec.Job }).Job() }
