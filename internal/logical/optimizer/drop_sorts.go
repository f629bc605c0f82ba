package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// dropSorts removes a sort whose order the step above it loses or ignores: a join, another sort, or an aggregate such
// as count.
func (o *optimizer) dropSorts(node plan.Node) plan.Node {
	if retain, ok := node.(plan.Retain); ok {
		return whereRowsMayMove(retain, o.dropSorts)
	}
	node = algebra.MapInputs(node, o.dropSorts)
	if ignoresOrder(node) && !isPositional(node) {
		return algebra.MapInputs(node, unsorted)
	}
	return node
}

func ignoresOrder(node plan.Node) bool {
	switch n := node.(type) {
	case plan.Join:
		return true
	case plan.Sort:
		return !n.WithinPartitions
	case plan.Aggregate:
		return all(n.Aggregates, func(e expr.Expr) bool {
			call := e.Unaliased()
			isExactSum := call.Name == "sum" && !call.Type.IsFloating()
			return isExactSum || slices.Contains([]string{"count", "min", "max"}, call.Name)
		})
	}
	return false
}

func unsorted(node plan.Node) plan.Node {
	switch n := node.(type) {
	case plan.Sort:
		return unsorted(n.Input)
	case plan.Project, plan.Filter:
		if !isPositional(n) {
			return algebra.MapInputs(n, unsorted)
		}
	}
	return node
}

// isPositional reports whether anything that a step computes depends on where a row is.
func isPositional(node plan.Node) bool {
	return slices.ContainsFunc(exprsOf(node), func(e expr.Expr) bool { return e.Has(expr.Positional) })
}
