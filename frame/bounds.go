package frame

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// Bounds returns where a [partitioner.Range] or a [partitioner.Organized] would cut the frame's rows. The same input
// gives the same bounds. Apply them, to this frame or another with like columns, with [partitioner.ByBounds].
func (df DataFrame) Bounds(ctx context.Context, by partitioner.Partitioner) (partitioner.Bounds, error) {
	cut := df.partition("Bounds", by)
	if by.Method != partitioner.MethodRange && by.Method != partitioner.MethodOrganized {
		cut = df.refuse("Bounds", badArgument("only a range or an organized partitioner finds bounds, and %s is neither", by))
	}
	return ask(ctx, cut, "Bounds", func(job *exec.Job, root plan.Node) (partitioner.Bounds, error) {
		for node := root; len(node.Inputs()) == 1; node = node.Inputs()[0] {
			if n, ok := node.(plan.Repartition); ok {
				return df.engine.runner.Bounds(job, n)
			}
		}
		return partitioner.Bounds{}, fault.Internal("the plan of Bounds has lost its partitioner")
	})
}
