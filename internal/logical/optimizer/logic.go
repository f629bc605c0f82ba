package optimizer

import (
	"cmp"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
)

// mostCompared bounds the lists in which each expression is compared with every other.
const mostCompared = 256

// connect joins simple conditions with "and" or "or", in order.
func connect(operator string, conditions []expr.Expr) expr.Expr {
	decisive := operator == "or"
	var args []expr.Expr
	for _, condition := range conditions {
		switch {
		case algebra.IsCall(condition, operator):
			args = append(args, condition.Args...)
		case !isLiteral(condition) || isNull(condition):
			args = append(args, condition)
		case condition.Value.Bool() == decisive:
			return condition
		}
	}
	switch args = withoutRepeats(args); {
	case len(args) == 0:
		return expr.Lit(!decisive)
	case len(args) == 1:
		return args[0]
	case decisive:
		return factor(args)
	}
	return algebra.Test(operator, args...)
}

func withoutRepeats(conditions []expr.Expr) (kept []expr.Expr) {
	if len(conditions) > mostCompared {
		return conditions
	}
	for _, condition := range conditions {
		if condition.Has(expr.Positional) || !slices.ContainsFunc(kept, condition.SameAs) {
			kept = append(kept, condition)
		}
	}
	return kept
}

// factor returns the OR of the alternatives, with the conjuncts that they all have taken out, where a join or a scan
// can use them: (a AND b) OR (a AND c) becomes a AND (b OR c).
func factor(alternatives []expr.Expr) expr.Expr {
	conjuncts := list.Map(alternatives, scalar.Conjuncts)
	common := list.Filter(conjuncts[0], func(c expr.Expr) bool {
		return isSafe(c) && all(conjuncts[1:], func(other []expr.Expr) bool { return slices.ContainsFunc(other, c.SameAs) })
	})
	if len(common) == 0 || slices.ContainsFunc(alternatives, func(e expr.Expr) bool { return e.Has(expr.Positional) }) {
		return algebra.Test("or", alternatives...)
	}
	rest := list.Map(conjuncts, func(all []expr.Expr) expr.Expr {
		return connect("and", list.Filter(all, func(c expr.Expr) bool { return !slices.ContainsFunc(common, c.SameAs) }))
	})
	return connect("and", append(common, connect("or", rest)))
}

// isSafe reports whether e may be computed for any row, at any place.
func isSafe(e expr.Expr) bool { return !e.Has(expr.Fallible | expr.Positional) }

// negate returns NOT of a simple condition, moved inward as far as it goes.
func negate(e expr.Expr) expr.Expr {
	return algebra.Fold(e, func(e expr.Expr, negate func(expr.Expr) expr.Expr) expr.Expr {
		switch {
		case isNull(e):
			return e
		case isLiteral(e):
			return expr.Lit(!e.Value.Bool())
		case algebra.IsCall(e, "not"):
			return e.Args[0]
		case algebra.IsCall(e, "and"):
			return connect("or", list.Map(e.Args, negate))
		case algebra.IsCall(e, "or"):
			return connect("and", list.Map(e.Args, negate))
		case e.Kind == expr.KindCall && opposite[e.Name] != "":
			e.Name = opposite[e.Name]
			return e
		}
		return algebra.Test("not", e)
	})
}

// implied returns a safe condition over only the given columns that is true wherever e is, if there is one.
func implied(e expr.Expr, columns algebra.Set) (expr.Expr, bool) {
	weaker := algebra.Fold(e, func(e expr.Expr, implied func(expr.Expr) *expr.Expr) *expr.Expr {
		if columns.Covers(e) && isSafe(e) {
			return new(e)
		}
		if !algebra.IsCall(e, "and", "or") {
			return nil
		}
		var parts []expr.Expr
		for _, arg := range e.Args {
			if part := implied(arg); part != nil {
				parts = append(parts, *part)
			} else if e.Name == "or" {
				return nil
			}
		}
		if len(parts) == 0 {
			return nil
		}
		return new(connect(e.Name, parts))
	})
	return *cmp.Or(weaker, &e), weaker != nil
}

// rejectsNulls reports whether a condition cannot be true for a row in which all the columns are null.
func rejectsNulls(e expr.Expr, columns algebra.Set) bool {
	return algebra.Fold(e, func(e expr.Expr, rejects func(expr.Expr) bool) bool {
		switch {
		case algebra.IsCall(e, "and"):
			return slices.ContainsFunc(e.Args, rejects)
		case algebra.IsCall(e, "or"):
			return all(e.Args, rejects)
		case algebra.IsCall(e, "isnotnull"):
			return becomesNull(e.Args[0], columns)
		}
		return becomesNull(e, columns)
	})
}

// strictCalls are common functions that give null if any argument is.
var strictCalls = []string{
	"=", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "div", "negative", "abs", "not", "cast", "try_cast",
	"like", "ilike", "rlike", "startswith", "endswith", "contains", "substring", "substr", "upper", "lower", "length",
	"year", "month", "getfield", "getitem",
}

// becomesNull reports whether e is null for a row in which all the columns are.
func becomesNull(e expr.Expr, columns algebra.Set) bool {
	return algebra.Fold(e, func(e expr.Expr, becomesNull func(expr.Expr) bool) bool {
		switch {
		case isColumn(e):
			return columns[e.ID]
		case algebra.IsCall(e, "in"):
			return len(e.Args) > 1 && becomesNull(e.Args[0])
		}
		return algebra.IsCall(e, strictCalls...) && slices.ContainsFunc(e.Args, becomesNull)
	})
}

func all[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}
