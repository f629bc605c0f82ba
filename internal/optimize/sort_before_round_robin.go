package optimize

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// sortBeforeRoundRobin sorts the rows that a round-robin beneath a Retain deals out, if they may come in another order in each
// run. Otherwise jobs that retain different partitions would see some rows twice and miss others.
func (*optimizer) sortBeforeRoundRobin(root plan.Node) plan.Node { return sortForRoundRobin(root, false) }

func sortForRoundRobin(node plan.Node, retained bool) plan.Node {
	_, retains := node.(plan.Retain)
	n, moves := node.(plan.Repartition)
	below := retains || retained && !(moves && placesByValue(n))
	node = algebra.MapInputs(node, func(input plan.Node) plan.Node { return sortForRoundRobin(input, below) })
	if !retained || !moves || n.By.Method != partitioner.MethodRoundRobin || n.By.Count == 1 || hasFixedOrder(n.Input) {
		return node
	}
	keys := list.Map(n.Output(), func(column expr.Column) expr.SortKey { return column.Ref().Asc() })
	return node.WithInputs(plan.Sort{Input: node.Inputs()[0], Keys: keys, WithinPartitions: true})
}

// hasFixedOrder reports whether the rows of each partition come in the same order in every run.
func hasFixedOrder(node plan.Node) bool {
	switch node.(type) {
	case plan.Project, plan.Filter, plan.Limit, plan.Sort, plan.Union, plan.Repartition, plan.Coalesce, plan.Retain:
		return !slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool { return !hasFixedOrder(input) })
	}
	return len(node.Inputs()) == 0
}
