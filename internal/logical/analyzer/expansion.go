package analyzer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
)

// A call of a SQL function is replaced by its body, which shares the arguments and does not copy them. Calls with the
// same arguments share one body too. Functions that each call the last twice with other arguments still double the
// work at each level, and these limits end that early.
const (
	maxExpandedCalls = 50_000
	maxExpandedDepth = 2_500
)

// expansion is the analyzer's state for the bodies of SQL functions.
type expansion struct {
	// bodies counts those that are being resolved, and expandedCalls the calls within all so far.
	bodies, expandedCalls int
	// argumentLists numbers the lists of arguments, and expanded has the body that a function had for each.
	argumentLists  algebra.Index
	expanded       map[expandedCall]expr.Expr
	withSubqueries map[expandedCall]expr.Expr
	tableCalls     map[expandedCall]*part
	traits         map[expr.Identity]bodyTraits
}

type expandedCall struct {
	function  tableKey
	arguments int
}

func (a *analyzer) callOf(name string, parameters *scope) expandedCall {
	arguments, _ := a.argumentLists.Add(algebra.Test("arguments", list.Map(parameters.names, parameters.value)...))
	return expandedCall{tableKey{a.catalogKey(), name}, arguments}
}

// expandOnce returns the body that resolve gives for the parameters, or that it gave for the same values before.
func (a *analyzer) expandOnce(name string, parameters *scope, resolve func() expr.Expr) expr.Expr {
	call := a.callOf(name, parameters)
	if body, ok := a.expanded[call]; ok {
		return body
	}
	// A subquery is joined in once for one expression, so only the calls within one outermost call may share it.
	isBeside := a.bodies > 0 && a.outer == nil
	if body, ok := a.withSubqueries[call]; ok && isBeside {
		return body
	}
	a.bodies++
	body := resolve()
	a.bodies--
	traits := a.traitsOf(&body)
	if traits.depth > maxExpandedDepth {
		a.fail("PLAN_TOO_LARGE", "with the functions that it calls, %s nests over %d levels deep", quote(name),
			maxExpandedDepth)
	}
	if a.bodies == 0 {
		clear(a.withSubqueries)
	}
	switch {
	case a.err != nil, traits.isRandom:
	case !traits.hasSubquery:
		a.expanded[call] = body
	case isBeside:
		a.withSubqueries[call] = body
	}
	return body
}

func (a *analyzer) countExpanded() {
	if a.bodies == 0 {
		return
	}
	a.expandedCalls++
	if a.expandedCalls > maxExpandedCalls {
		a.fail("PLAN_TOO_LARGE", "the query's SQL functions expand to more than %d calls", maxExpandedCalls)
	}
}

// bodyTraits is what is asked of each body, and so of the bodies within it again and again.
type bodyTraits struct {
	depth                 int
	isRandom, hasSubquery bool
	// readsManyRows is set for an aggregate or a window.
	readsManyRows bool
}

func (x *expansion) traitsOf(e *expr.Expr) bodyTraits {
	traits := bodyTraits{
		isRandom: e.Traits&expr.Positional != 0, hasSubquery: e.Kind == expr.KindSubquery,
		readsManyRows: e.Kind == expr.KindAggregate || e.Kind == expr.KindWindow,
	}
	if len(e.Args) == 0 {
		return traits
	}
	if known, ok := x.traits[e.Identity()]; ok {
		return known
	}
	for i := range e.Args {
		arg := x.traitsOf(&e.Args[i])
		traits = bodyTraits{max(traits.depth, arg.depth+1), traits.isRandom || arg.isRandom,
			traits.hasSubquery || arg.hasSubquery, traits.readsManyRows || arg.readsManyRows}
	}
	x.traits[e.Identity()] = traits
	return traits
}
