package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
)

// A call of a SQL function is replaced by its body, which shares the arguments and does not copy them. Calls with the
// same arguments share one body too. Functions that each call the last twice with other arguments still double the
// work at each level, and these limits end that early.
const (
	maxExpandedCalls = 100_000
	maxExpandedDepth = 2_500
)

// expansion is the analyzer's state for the bodies of SQL functions.
type expansion struct {
	// bodies counts those that are being resolved, and expandedCalls the calls within all so far.
	bodies, expandedCalls int
	latest                map[tableKey][]expandedCall
}

type expandedCall struct {
	arguments []expr.Expr
	body      expr.Expr
}

// expandOnce returns the body that resolve gives for the parameters, or that it has lately given for the same values.
func (a *analyzer) expandOnce(name string, parameters *scope, resolve func() expr.Expr) expr.Expr {
	const remembered = 8
	key := tableKey{a.catalogKey(), name}
	arguments := list.Map(parameters.names, parameters.value)
	for _, earlier := range a.latest[key] {
		if slices.EqualFunc(earlier.arguments, arguments, expr.Expr.SameAs) {
			return earlier.body
		}
	}
	a.bodies++
	body := resolve()
	a.bodies--
	if a.err != nil {
		return expr.Expr{}
	}
	if depthOf(body) > maxExpandedDepth {
		a.fail("PLAN_TOO_LARGE", "with the functions that it calls, %s nests over %d levels deep", quote(name),
			maxExpandedDepth)
	}
	// Each call draws random numbers of its own, and each subquery has columns of its own.
	if !body.Has(expr.Positional) && !algebra.Holds(body, expr.KindSubquery) {
		if a.latest == nil {
			a.latest = map[tableKey][]expandedCall{}
		}
		calls := a.latest[key]
		a.latest[key] = append(calls[max(len(calls)-remembered, 0):], expandedCall{arguments, body})
	}
	return body
}

func (a *analyzer) countExpanded() {
	if a.bodies == 0 {
		return
	}
	if a.expandedCalls++; a.expandedCalls > maxExpandedCalls {
		a.fail("PLAN_TOO_LARGE", "the query's SQL functions expand to more than %d calls", maxExpandedCalls)
	}
}

func depthOf(e expr.Expr) int {
	return algebra.Fold(e, func(node expr.Expr, depthOf func(expr.Expr) int) (depth int) {
		for _, arg := range node.Args {
			depth = max(depth, 1+depthOf(arg))
		}
		return depth
	})
}
