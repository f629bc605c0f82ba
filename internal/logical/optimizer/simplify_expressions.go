package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// simplifyExpressions computes what is constant, and puts conditions in the forms that other rules look for:
// NOT (1 + 2 >= a) becomes a > 3.
func (o *optimizer) simplifyExpressions(root plan.Node) plan.Node {
	return plan.Rewrite(root, func(node plan.Node) plan.Node { return algebra.MapExprs(node, o.simplify) })
}

func (o *optimizer) simplify(e expr.Expr) expr.Expr { return e.Rewrite(o.simplifyCall) }

// simplifyCall takes a node whose arguments are already simplified.
func (o *optimizer) simplifyCall(e expr.Expr) expr.Expr {
	if e.Kind != expr.KindCall {
		return e
	}
	if all(e.Args, func(arg expr.Expr) bool { return isLiteral(arg) || arg.Kind == expr.KindLambda }) {
		return o.Env.Fold(e)
	}
	switch {
	case e.Name == "and" || e.Name == "or":
		return connect(e.Name, e.Args)
	case e.Name == "not":
		return negate(e.Args[0])
	case e.Name == "case":
		return simplifyCase(e)
	case e.Name == "coalesce":
		return simplifyCoalesce(e)
	case isComparison(e):
		return o.simplifyComparison(e)
	case e.Name == "in":
		return o.unwrapCast(e)
	case isSafeDivision(e):
		e.Traits &^= expr.Fallible
	}
	return e
}

// isSafeDivision reports whether e divides by a constant, in a type in which only a zero could make that fail.
func isSafeDivision(e expr.Expr) bool {
	if !algebra.IsCall(e, "%", "pmod", "/", "div") || !e.Args[0].Type.IsIntegral() && !e.Args[0].Type.IsFloating() {
		return false
	}
	divisor, ok := numberOf(e.Args[1])
	return ok && divisor > 0
}

func isEquality(e expr.Expr) bool { return algebra.IsCall(e, "=", "<=>") }

func isLiteral(e expr.Expr) bool { return e.Kind == expr.KindLiteral }
func isColumn(e expr.Expr) bool  { return e.Kind == expr.KindColumn }
func isNull(e expr.Expr) bool    { return isLiteral(e) && !e.Value.Valid }
func isTrue(e expr.Expr) bool    { return isLiteral(e) && e.Value.Bool() }

// isNeverTrue reports whether a condition is the literal false or null.
func isNeverTrue(e expr.Expr) bool { return isLiteral(e) && !e.Value.Bool() }

// mirrored gives the comparison that holds with the sides exchanged, and opposite the one that holds when it is false.
// NaN is ordered like any other number, so both are exact.
var (
	mirrored = map[string]string{"=": "=", "!=": "!=", "<=>": "<=>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
	opposite = map[string]string{
		"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<", "isnull": "isnotnull", "isnotnull": "isnull",
	}
)

func isComparison(e expr.Expr) bool { return e.Kind == expr.KindCall && mirrored[e.Name] != "" }

func (o *optimizer) simplifyComparison(e expr.Expr) expr.Expr {
	if isLiteral(e.Args[0]) {
		e.Name, e.Args = mirrored[e.Name], []expr.Expr{e.Args[1], e.Args[0]}
	}
	switch {
	case !isNull(e.Args[1]):
		return o.unwrapCast(e)
	case e.Name == "<=>":
		return algebra.Test("isnull", e.Args[0])
	}
	return algebra.Null(types.Boolean)
}

// unwrapCast compares a value in its own type, where it was widened to meet literals that fit that type. A scan can
// skip by such a comparison.
func (o *optimizer) unwrapCast(e expr.Expr) expr.Expr {
	if !algebra.IsCall(e.Args[0], "cast") || !isWidening(e.Args[0].Args[0].Type, e.Args[0].Type) {
		return e
	}
	args := []expr.Expr{e.Args[0].Args[0]}
	for _, literal := range e.Args[1:] {
		narrow, ok := o.convert(literal, args[0].Type)
		if !ok {
			return e
		}
		if back, ok := o.convert(narrow, literal.Type); !ok || !back.SameAs(literal) {
			return e
		}
		args = append(args, narrow)
	}
	e.Args = args
	return e
}

func (o *optimizer) convert(literal expr.Expr, to types.Type) (expr.Expr, bool) {
	converted, err := o.Env.Cast(literal, to)
	return converted, err == nil && isLiteral(literal) && isLiteral(converted)
}

// isWidening reports whether a cast keeps every value exactly.
func isWidening(from, to types.Type) bool {
	switch {
	case from.IsIntegral() && to.IsIntegral():
		return from.Kind <= to.Kind
	case from.Kind == types.KindDecimal && to.Kind == types.KindDecimal:
		return from.Scale <= to.Scale && from.Precision-from.Scale <= to.Precision-to.Scale
	}
	return false
}

func simplifyCase(e expr.Expr) expr.Expr {
	var args []expr.Expr
	rest := e.Args
	for len(rest) >= 2 {
		if isTrue(rest[0]) {
			rest = rest[1:2]
			break
		}
		if !isNeverTrue(rest[0]) {
			args = append(args, rest[:2]...)
		}
		rest = rest[2:]
	}
	switch {
	case len(args) > 0:
		e.Args = slices.Concat(args, rest)
		return e
	case len(rest) > 0:
		return rest[0]
	}
	return algebra.Null(e.Type)
}

func simplifyCoalesce(e expr.Expr) expr.Expr {
	e.Args = list.Filter(e.Args, func(arg expr.Expr) bool { return !isNull(arg) })
	if i := slices.IndexFunc(e.Args, isLiteral); i >= 0 {
		e.Args = e.Args[:i+1]
	}
	if len(e.Args) == 1 {
		return e.Args[0]
	}
	return e
}
