package optimizer

import (
	"context"
	"slices"

	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/plan"
)

// Cached optimizes a cache's source as if for a Retain, since any later job may put one above it.
func (o Optimizer) Cached(ctx context.Context, snapshot *cache.Snapshot) (plan.Node, error) {
	// Rows that the user never placed are not worth giving up the skipping of files for.
	if !placesRows(snapshot.Plan) {
		return o.Optimize(ctx, snapshot.Plan)
	}
	root, err := o.Optimize(ctx, plan.Retain{Input: snapshot.Plan, Partitions: []int{0}})
	if err != nil {
		return nil, err
	}
	return root.(plan.Retain).Input, nil
}

func placesRows(node plan.Node) bool {
	_, places := node.(plan.Repartition)
	return places || slices.ContainsFunc(node.Inputs(), placesRows)
}
