package analyzer

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// withoutIn spells each IN of a subquery with EXISTS. As in Spark, both IN and NOT IN are false where the standard
// has null.
func (a *analyzer) withoutIn(e expr.Expr) expr.Expr {
	return algebra.Replace(e, func(e expr.Expr) (expr.Expr, bool) {
		if isSubquery(e, "in") {
			return a.exists(e, queryOf(e).matches), true
		}
		e = asNegation(e)
		if !algebra.IsCall(e, "not") || !algebra.Holds(e, expr.KindSubquery) {
			return e, false
		}
		switch negated := asNegation(e.Args[0]); {
		case isSubquery(negated, "in"):
			return a.notIn(negated), true
		case algebra.IsCall(negated, "not"):
			return a.withoutIn(negated.Args[0]), true
		case algebra.IsCall(negated, "and", "or"):
			opposite := map[string]string{"and": "or", "or": "and"}[negated.Name]
			return a.withoutIn(algebra.Test(opposite, list.Map(negated.Args, not)...)), true
		}
		return e, false
	})
}

// inMatch compares a value with a column of the subquery. Where one is a string, they meet in their common type, which
// with ANSI off is not the one in which = would compare them.
func (a *analyzer) inMatch(value, column expr.Expr) expr.Expr {
	if t, ok := a.env.Rules().Common(value.Type, column.Type); ok && t.Kind == types.KindString {
		value, column = a.cast(value, t), a.cast(column, t)
	}
	return a.call("=", value, column)
}

// asNegation spells x = false and x != true as NOT x, and x = true as NOT NOT x, where x holds a subquery.
func asNegation(e expr.Expr) expr.Expr {
	if !algebra.IsCall(e, "=", "==", "!=", "<>") {
		return e
	}
	for side, literal := range e.Args {
		other := e.Args[1-side]
		if literal.Kind != expr.KindLiteral || literal.Type.Kind != types.KindBoolean || !literal.Value.Valid ||
			!algebra.Holds(other, expr.KindSubquery) {
			continue
		}
		if literal.Value.Bool() == algebra.IsCall(e, "=", "==") {
			return not(not(other))
		}
		return not(other)
	}
	return e
}

// inExactly spells an IN with the standard's null.
func (a *analyzer) inExactly(in expr.Expr) expr.Expr {
	return a.call("case", a.exists(in, queryOf(in).matches), expr.Lit(true), a.notIn(in), expr.Lit(false))
}

// nullIn is the IN of a constant null. In ANSI mode it is false if there are no rows, and is like any other IN if the
// subquery is correlated.
func (a *analyzer) nullIn(in expr.Expr) expr.Expr {
	switch {
	case a.env.ANSIOff || a.err != nil:
		return algebra.Null(types.Boolean)
	case len(in.Args) > 1:
		return in
	}
	return a.call("case", not(a.exists(in, nil)), expr.Lit(false))
}

// withConstantInsExact is for the condition of an outer join. There Spark keeps the null of an IN that reads neither
// side, once constant columns are put in their places.
func (a *analyzer) withConstantInsExact(join plan.Join, condition expr.Expr) expr.Expr {
	varies := func(e expr.Expr) bool {
		return e.Kind == expr.KindColumn && !isConstantColumn(join.Left, e.ID) && !isConstantColumn(join.Right, e.ID)
	}
	return condition.Rewrite(func(e expr.Expr) expr.Expr {
		if isSubquery(e, "in") && !algebra.Any(e, varies) {
			return a.inExactly(e)
		}
		return e
	})
}

func isConstantColumn(node plan.Node, id expr.ID) bool {
	switch n := node.(type) {
	case plan.Project:
		value, ok := algebra.Definitions(n.Exprs)[id]
		return ok && (scalar.IsConstant(value) || value.Kind == expr.KindColumn && isConstantColumn(n.Input, value.ID))
	case plan.Filter, plan.Sort, plan.Limit:
		return isConstantColumn(n.Inputs()[0], id)
	}
	return false
}

func not(e expr.Expr) expr.Expr { return algebra.Test("not", e) }

// exists tests whether any row of the subquery of an IN passes the conditions.
func (a *analyzer) exists(in expr.Expr, conditions []expr.Expr) expr.Expr {
	q := queryOf(in)
	in.Name, in.Args = "exists", list.Map(in.Args, a.withoutIn)
	return a.use(in, query{Node: algebra.Where(q.Node, conditions...), parameters: q.parameters, hint: q.hint})
}

// notIn is true if each row of the subquery is known to differ from the one looked for.
func (a *analyzer) notIn(in expr.Expr) expr.Expr {
	q := queryOf(in)
	if len(q.parameters) > 1 {
		mayMatch := func(match expr.Expr) expr.Expr { return a.call("coalesce", match, expr.Lit(true)) }
		return not(a.exists(in, list.Map(q.matches, mayMatch)))
	}
	// To stay a hash join, the usual case looks for nulls apart. The greatest is null if there are no rows.
	hasNull := a.define("has_null", a.call("max", a.call("isnull", q.Output()[0].Ref())))
	hasNull = a.use(expr.Expr{Kind: expr.KindSubquery, Name: "scalar", Type: types.Boolean},
		query{Node: plan.Aggregate{Input: q.Node, Aggregates: []expr.Expr{hasNull}}})
	neitherIsNull := a.call("and", not(hasNull), a.call("isnotnull", a.withoutIn(in.Args[0])))
	known := a.call("or", a.call("isnull", hasNull), neitherIsNull)
	return algebra.Test("and", not(a.exists(in, q.matches)), known)
}
