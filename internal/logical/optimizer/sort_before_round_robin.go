package optimizer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// sortBeforeRoundRobin sorts the input of a round-robin exchange beneath a Retain, if its rows may come in another
// order in each run, as a join's do. Otherwise a job that retains partition 0 and one that retains partition 1 could
// both see a row, or both miss it.
func (*optimizer) sortBeforeRoundRobin(root plan.Node) plan.Node {
	return sortForRoundRobin(root, false)
}

func sortForRoundRobin(node plan.Node, retained bool) plan.Node {
	_, retains := node.(plan.Retain)
	n, moves := node.(plan.Repartition)
	below := retains || retained && !(moves && placesByValue(n))
	node = algebra.MapInputs(node, func(input plan.Node) plan.Node { return sortForRoundRobin(input, below) })
	isRoundRobin := moves && n.By.Method == partitioner.MethodRoundRobin && n.By.Count != 1
	if !retained || !isRoundRobin || hasFixedOrder(n.Input) {
		return node
	}
	keys := list.Map(n.Output(), func(column expr.Column) expr.SortKey { return column.Ref().Asc() })
	return node.WithInputs(plan.Sort{Input: node.Inputs()[0], Keys: keys, WithinPartitions: true})
}

// hasFixedOrder reports whether the rows of each partition come in the same order in every run.
func hasFixedOrder(node plan.Node) bool {
	switch node.(type) {
	case plan.Project, plan.Filter, plan.Limit, plan.Sort, plan.Union, plan.Repartition, plan.Coalesce, plan.Retain:
		return all(node.Inputs(), hasFixedOrder)
	}
	return len(node.Inputs()) == 0
}
