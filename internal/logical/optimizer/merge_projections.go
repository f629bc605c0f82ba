package optimizer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// mergeProjections folds a projection into the projection or aggregate above it, where no work is then done twice,
// and removes those that change nothing.
func (o *optimizer) mergeProjections(root plan.Node) plan.Node {
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		switch node.(type) {
		case plan.Project, plan.Aggregate:
			node = o.mergeWithInput(node)
		}
		n, ok := node.(plan.Project)
		if ok && all(n.Exprs, isColumn) && algebra.SameColumns(n.Output(), n.Input.Output()) {
			return n.Input
		}
		return node
	})
}

func (o *optimizer) mergeWithInput(node plan.Node) plan.Node {
	below, ok := node.Inputs()[0].(plan.Project)
	if !ok {
		return node
	}
	uses := map[expr.ID]int{}
	for _, e := range algebra.Exprs(node) {
		countUses(e, uses)
	}
	for _, definition := range below.Exprs {
		value := definition.Unaliased()
		if value.Kind != expr.KindCall {
			continue
		}
		if uses[definition.ID] > 1 || value.Has(expr.Positional) || size(value) > largestInlined {
			return node
		}
	}
	values := algebra.Aliases(below.Exprs)
	return algebra.MapExprs(node.WithInputs(below.Input), values.Apply)
}

// countUses counts the reads of each column. One within a lambda counts as two, since it runs for each element.
func countUses(e expr.Expr, uses map[expr.ID]int) {
	for node := range e.Nodes() {
		if isColumn(node) {
			uses[node.ID]++
		} else if node.Kind == expr.KindLambda {
			for id := range algebra.Reads(node) {
				uses[id]++
			}
		}
	}
}
