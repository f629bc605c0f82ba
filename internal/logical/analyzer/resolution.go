package analyzer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// resolution remembers the parts of one expression that were resolved in one scope.
type resolution struct {
	scope      *scope
	semantics  *settings.Semantics
	parts      expr.Memo[expr.Expr]
	subqueries map[algebra.Address]expr.Expr
}

// resolveOnce keeps a part that an expression has in several places, such as the x of CASE x, one part.
func (a *analyzer) resolveOnce(call expr.Expr, s *scope) expr.Expr {
	if r := a.resolving; r == nil || r.scope != s || r.semantics != a.env.Semantics {
		inner := &resolution{scope: s, semantics: a.env.Semantics}
		a.resolving = inner
		defer func() {
			a.resolving = r
			if r != nil {
				r.parts.AddVisits(inner.parts.AddVisits(0)) // a part is large by its lambdas and subqueries too
			}
		}()
	}
	return a.resolving.parts.Of(&call, func() expr.Expr {
		a.report(a.job.Context().Err())
		a.countExpanded()
		a.refuseTextToAggregate(call)
		return a.resolveCall(call, s)
	})
}

// subqueryOnce is resolveOnce for a subquery that looks for no row, and so has no arguments to be known by.
func (a *analyzer) subqueryOnce(e expr.Expr, s *scope) expr.Expr {
	const large = 32
	r := a.resolving
	root, ok := e.Query.(plan.Node)
	if !ok || len(e.Args) > 0 || e.Name != "scalar" || r == nil || r.scope != s || r.semantics != a.env.Semantics {
		return a.subquery(e, s)
	}
	if value, ok := r.subqueries[algebra.AddressOf(root)]; ok {
		r.parts.AddVisits(large)
		return value
	}
	before := r.parts.AddVisits(0)
	value := a.subquery(e, s)
	if r.parts.AddVisits(0)-before >= large {
		if r.subqueries == nil {
			r.subqueries = map[algebra.Address]expr.Expr{}
		}
		r.subqueries[algebra.AddressOf(root)] = value
	}
	return value
}
