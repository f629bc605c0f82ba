package optimizer

import (
	"maps"
	"slices"
	"sync"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// stopAtFirstMatch makes a semi join of an inner join whose pairs are only counted to see whether there are any. That
// is how EXISTS, IN and NOT IN are decorrelated where they stand for a value, and with an inequality or a null the
// pairs can be quadratic in number. The groups stay the same, and each count stays above 0.
func (o *optimizer) stopAtFirstMatch(root plan.Node) plan.Node {
	exact := sync.OnceValue(func() algebra.Set { return exactlyRead(root) })
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		n, ok := node.(plan.Aggregate)
		if !ok || len(n.Aggregates) != 1 || !countsRows(n.Aggregates[0].Unaliased()) || isPositional(n) {
			return node
		}
		input := n.Input
		if project, ok := input.(plan.Project); ok && all(project.Exprs, isColumn) {
			input = project.Input
		}
		join, ok := input.(plan.Join)
		if !ok || join.Type != plan.InnerJoin || join.Hint.Strategy != "" || isPositional(join) ||
			all(algebra.Conditions(join.Condition), isEquality) || exact()[n.Aggregates[0].ID] {
			return node
		}
		for range join.Inputs() {
			if all(n.Keys, algebra.SetOf(join.Left.Output()).Covers) {
				join.Type = plan.SemiJoin
				return n.WithInputs(join)
			}
			join.Left, join.Right = join.Right, join.Left
		}
		return node
	})
}

func countsRows(call expr.Expr) bool { return call.Name == "count" && all(call.Args, isLiteral) }

// exactlyRead returns the columns of which more matters than whether they are above 0.
func exactlyRead(root plan.Node) algebra.Set {
	exact := algebra.Set{}
	// sources has, for a column that stands for others, those others.
	sources := map[expr.ID][]expr.ID{}
	read := func(e expr.Expr) { exact.Add(algebra.Replace(e, dropSignTest)) }
	readAll := func(node plan.Node) {
		for _, column := range node.Output() {
			exact[column.ID] = true
		}
	}
	readAll(root)
	algebra.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case plan.Project:
			for _, e := range n.Exprs {
				if value := withoutZeroDefault(e.Unaliased()); isColumn(value) {
					sources[e.ID] = append(sources[e.ID], value.ID)
				} else {
					read(value)
				}
			}
		case plan.Filter, plan.Join, plan.Aggregate, plan.Sort, plan.Limit, plan.Window:
			for _, e := range algebra.Exprs(node) {
				read(e)
			}
		default:
			for _, input := range node.Inputs() {
				readAll(input)
			}
		}
	})
	for open := slices.Collect(maps.Keys(exact)); len(open) > 0; open = open[1:] {
		for _, source := range sources[open[0]] {
			if !exact[source] {
				exact[source], open = true, append(open, source)
			}
		}
	}
	return exact
}

// dropSignTest puts a literal in the place of a test of whether a column is above 0.
func dropSignTest(e expr.Expr) (expr.Expr, bool) {
	return expr.Lit(true), algebra.IsCall(e, ">", "<=") && isZero(e.Args[1]) && isColumn(withoutZeroDefault(e.Args[0]))
}

func isZero(e expr.Expr) bool {
	return isLiteral(e) && e.Type.IsIntegral() && e.Value.Valid && e.Value.Low == 0
}

// withoutZeroDefault returns x for coalesce(x, 0), and otherwise e.
func withoutZeroDefault(e expr.Expr) expr.Expr {
	if algebra.IsCall(e, "coalesce") && len(e.Args) == 2 && isZero(e.Args[1]) {
		return e.Args[0]
	}
	return e
}
