package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// computeCallsOnce moves a call that a projection or an aggregate makes more than once for every row into a step
// before it, as a * b in SELECT sum(a * b), max(a * b). This is common subexpression elimination.
func (o *optimizer) computeCallsOnce(root plan.Node) plan.Node {
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		switch node.(type) {
		case plan.Project, plan.Aggregate:
			return o.withoutRepeatedCalls(node)
		}
		return node
	})
}

func (o *optimizer) withoutRepeatedCalls(node plan.Node) plan.Node {
	var seen, repeated algebra.Index
	anyPositional := isPositional(node)
	isWorthAColumn := func(call expr.Expr) bool {
		return algebra.Holds(call, expr.KindColumn) && (!anyPositional || !call.Has(expr.Positional))
	}
	visit := func(e expr.Expr, visitArg func(expr.Expr) bool) bool {
		if e.Kind == expr.KindCall && len(seen.Exprs) < 4*mostCompared && isWorthAColumn(e) {
			if _, isNew := seen.Add(e); !isNew {
				repeated.Add(e)
				return true
			}
		}
		for _, arg := range alwaysComputed(e) {
			visitArg(arg)
		}
		return true
	}
	exprs := algebra.Exprs(node)
	for _, e := range exprs {
		algebra.Fold(e, visit) // it passes over a large shared part, which the evaluator computes once
	}
	if len(repeated.Exprs) == 0 {
		return node
	}
	definitions := make([]expr.Expr, len(repeated.Exprs))
	for i, e := range repeated.Exprs {
		definitions[i] = o.newColumn("common", e.Type).Define(e)
	}
	input := node.Inputs()[0]
	node = algebra.MapExprs(node, func(e expr.Expr) expr.Expr {
		return algebra.Replace(e, func(e expr.Expr) (expr.Expr, bool) {
			if i := repeated.Find(e); i >= 0 {
				return definitions[i].Column().Ref(), true
			}
			return e, false
		})
	})
	read := algebra.Reads(algebra.Exprs(node)...)
	available := append(algebra.Refs(input.Output()), definitions...)
	kept := slices.DeleteFunc(available, func(e expr.Expr) bool { return !read[e.ID] })
	return node.WithInputs(o.withoutRepeatedCalls(plan.Project{Input: input, Exprs: kept}))
}

// alwaysComputed returns the arguments that are computed for all rows for which e is.
func alwaysComputed(e expr.Expr) []expr.Expr {
	switch {
	case e.Kind == expr.KindLambda:
		return nil
	case algebra.IsCall(e, "and", "or", "case", "coalesce"):
		return e.Args[:1]
	case e.Kind == expr.KindCall && e.Has(expr.Fallible):
		// An argument is skipped where one before it is null.
		return e.Args[:min(len(e.Args), firstFallible(e.Args[min(1, len(e.Args)):])+1)]
	}
	return e.Args
}

func firstFallible(exprs []expr.Expr) int {
	if i := slices.IndexFunc(exprs, func(e expr.Expr) bool { return e.Has(expr.Fallible) }); i >= 0 {
		return i
	}
	return len(exprs)
}
