package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// timeWindows repeats each row for each span that a SELECT's call of window puts it in, and makes the call a column.
func (a *analyzer) timeWindows(input relation, n plan.Select) (relation, plan.Select) {
	var calls []expr.Expr
	asColumn := func(e expr.Expr) expr.Expr {
		return algebra.Replace(e, func(node expr.Expr) (expr.Expr, bool) {
			if !algebra.IsCall(node, "window") {
				return node, false
			}
			calls = append(calls, node)
			return expr.Col("window"), true
		})
	}
	holdsWindow := func(e expr.Expr) bool {
		return algebra.Any(e, func(node expr.Expr) bool { return algebra.IsCall(node, "window") })
	}
	if !slices.ContainsFunc(n.Exprs, holdsWindow) && !slices.ContainsFunc(n.GroupBy, holdsWindow) {
		return input, n
	}
	n.Exprs, n.GroupBy = list.Map(n.Exprs, asColumn), list.Map(n.GroupBy, asColumn)
	spans := list.Map(calls, func(call expr.Expr) expr.Expr {
		call.Name = "time windows"
		return a.resolve(call, over(input.names))
	})
	if slices.ContainsFunc(spans, func(other expr.Expr) bool { return !other.SameAs(spans[0]) }) {
		a.failAt(calls[1].Origin, "MULTIPLE_TIME_WINDOWS", "a SELECT can divide time in only one way")
	}
	if a.err != nil {
		return input, n
	}
	window := a.newColumn("window", spans[0].Type.Fields[0].Type)
	g := plan.Generate{Collection: spans[0], Position: a.newColumn("pos", types.Int), Items: []expr.Column{window}}
	input.node = a.generate(input.node, generator{Generate: g})
	input.names = append(slices.Clip(input.names), attribute{Column: window, unlisted: true})
	return input, n
}
