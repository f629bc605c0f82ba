package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// dropEmptySteps replaces a step that is known to give no rows, such as WHERE false or LIMIT 0, by an empty table, and
// removes a filter that is always true.
func (o *optimizer) dropEmptySteps(node plan.Node) plan.Node {
	if retain, ok := node.(plan.Retain); ok {
		return whereRowsMayMove(retain, o.dropEmptySteps)
	}
	node = algebra.MapInputs(node, o.dropEmptySteps)
	switch n := node.(type) {
	case plan.Filter:
		if n.Condition.SameAs(expr.Lit(true)) {
			return n.Input
		}
	case plan.Union:
		if parts := list.Filter(n.Parts, func(part plan.Node) bool { return !isEmpty(part) }); len(parts) > 0 {
			return n.WithInputs(parts...)
		}
	}
	if givesNothing(node) {
		return algebra.Empty(node.Output())
	}
	return node
}

func isEmpty(node plan.Node) bool {
	values, ok := node.(plan.Values)
	return ok && len(values.Rows) == 0
}

func givesNothing(node plan.Node) bool {
	switch n := node.(type) {
	case plan.Filter:
		return isEmpty(n.Input) || slices.ContainsFunc(algebra.Conditions(&n.Condition), isNeverTrue)
	case plan.Limit:
		return isEmpty(n.Input) || n.Count == 0
	case plan.Aggregate:
		return isEmpty(n.Input) && len(n.Keys) > 0
	case plan.Project, plan.Compute, plan.Sort, plan.Window, plan.Expand, plan.Generate, plan.Union:
		return all(n.Inputs(), isEmpty)
	case plan.Join:
		left, right := isEmpty(n.Left), isEmpty(n.Right)
		switch n.Type {
		case plan.InnerJoin, plan.SemiJoin:
			return left || right
		case plan.LeftJoin, plan.AntiJoin:
			return left
		case plan.RightJoin:
			return right
		}
		return left && right
	}
	return false
}
