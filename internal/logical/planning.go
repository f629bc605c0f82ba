// Package logical holds what the parts of the engine ask of plans and of each other, beyond what users see in package
// plan.
package logical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// Runner runs plans.
type Runner interface {
	// Run gives the rows of an analyzed plan to the sink, in one stage, after the stages that it depends on.
	Run(job *exec.Job, root plan.Node, sink exec.Sink) error
}

// Executable is an analyzed node of Keel's own that passes the rows of its one input through an operator.
type Executable interface {
	plan.Node
	// Operator returns plain data, of a type that is declared to package portable. With whole partitions, one worker gets
	// all rows of a partition, in order.
	Operator() (_ exec.Operator, needsWholePartitions bool)
}

// Permeable is a node beneath which filters may be moved.
type Permeable interface {
	// Passes returns the columns of its first input that a filter may read to be moved there.
	Passes() []expr.Column
}

// Sized is a node that knows about how much it gives.
type Sized interface {
	Size() (rows, bytes int64)
}

// Padded is a dataset that may have CHAR columns. Analysis pads their values.
type Padded interface {
	// CharLength returns 0 for a column of any other type.
	CharLength(field int) int
}

// CharLengths returns the length of each column of a scan, or nil unless the node is a scan with a CHAR column.
func CharLengths(node plan.Node) []int {
	scan, _ := node.(plan.Scan)
	if padded, ok := scan.Dataset.(Padded); ok {
		if lengths := list.Map(scan.Fields, padded.CharLength); len(lengths) > 0 && slices.Max(lengths) > 0 {
			return lengths
		}
	}
	return nil
}

// Prunable is a leaf that can leave out columns.
type Prunable interface {
	// Prune returns the leaf with at least the given columns, which are some of its own, in order.
	Prune(keep []expr.Column) plan.Node
}

// JobOf returns the job that an analysis is part of.
func JobOf(analysis plan.Analysis) *exec.Job { return analysis.(interface{ Job() *exec.Job }).Job() }
