package physical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// A join indexes its build rows by what its condition compares: ranges, equalities under OR, and those that a null
// waives. This file finds those comparisons. It puts the condition in disjunctive normal form, and takes whatever it
// cannot use as true. So each pair that passes the condition passes one of the alternatives, though not the reverse.

// mostAlternatives bounds the normal form, which can grow exponentially. Each alternative costs an index.
const mostAlternatives = 32

// conditionSides has the columns of a join's two inputs.
type conditionSides [2]algebra.Set

// alternativesOf returns those of a join's condition, or none if an index would not help.
func alternativesOf(n plan.Join) []join.Alternative {
	if n.Condition == nil || n.Condition.Has(expr.Positional) || n.Condition.IsTangled() {
		return nil
	}
	sides := conditionSides{algebra.SetOf(n.Left.Output()), algebra.SetOf(n.Right.Output())}
	alternatives := sides.alternatives(*n.Condition)
	if !slices.ContainsFunc(alternatives, compares) {
		return nil
	}
	for i := range alternatives {
		chooseAxes(&alternatives[i])
	}
	return alternatives
}

func compares(a join.Alternative) bool { return len(a.Equalities)+len(a.Inequalities) > 0 }

// sideOf returns the side that has all columns of e, if one does.
func (s conditionSides) sideOf(e expr.Expr) (side int, ok bool) {
	if s[0].Covers(e) {
		return 0, true
	}
	return 1, s[1].Covers(e)
}

// alternatives returns nil for a condition that it takes as true.
func (s conditionSides) alternatives(e expr.Expr) []join.Alternative {
	if side, ok := s.sideOf(e); ok {
		var a join.Alternative
		a.Filters[side] = []expr.Expr{e}
		return []join.Alternative{a}
	}
	switch {
	case algebra.IsCall(e, "and"):
		return s.allOf(scalar.Conjuncts(e))
	case algebra.IsCall(e, "or"):
		return s.anyOf(disjuncts(nil, e))
	case algebra.IsCall(e, "in"):
		equal := func(item expr.Expr) expr.Expr { return algebra.Test("=", e.Args[0], item) }
		return s.anyOf(list.Map(e.Args[1:], equal))
	case isNotFalse(e):
		// This is how NOT IN compares. A comparison is null only if one of its values is.
		return s.anyOf([]expr.Expr{isNull(e.Args[0].Args[0]), isNull(e.Args[0].Args[1]), e.Args[0]})
	case algebra.IsCall(e, "=", "<=>", "<", "<=", ">", ">="):
		return s.comparing(e.Name, e.Args[0], e.Args[1])
	}
	return nil
}

func disjuncts(found []expr.Expr, e expr.Expr) []expr.Expr {
	if !algebra.IsCall(e, "or") {
		return append(found, e)
	}
	for _, arg := range e.Args {
		found = disjuncts(found, arg)
	}
	return found
}

func isNull(e expr.Expr) expr.Expr { return algebra.Test("isnull", e) }

// isNotFalse reports whether e is coalesce(a comparison, true).
func isNotFalse(e expr.Expr) bool {
	return algebra.IsCall(e, "coalesce") && len(e.Args) == 2 && algebra.IsCall(e.Args[0], "=", "<", "<=", ">", ">=") &&
		e.Args[1].Kind == expr.KindLiteral
}

// allOf multiplies the alternatives of the conditions out. It skips those that would make too many, or more for
// nothing.
func (s conditionSides) allOf(conditions []expr.Expr) (product []join.Alternative) {
	for _, condition := range conditions {
		factor := s.alternatives(condition)
		switch {
		case len(factor) == 0, len(factor) > 1 && !slices.ContainsFunc(factor, compares):
		case product == nil:
			product = factor
		case len(product)*len(factor) <= mostAlternatives:
			var next []join.Alternative
			for _, a := range product {
				next = append(next, list.Map(factor, func(b join.Alternative) join.Alternative { return both(a, b) })...)
			}
			product = next
		}
	}
	return product
}

func both(a, b join.Alternative) join.Alternative {
	for side := range a.Filters {
		a.Filters[side] = slices.Concat(a.Filters[side], b.Filters[side])
	}
	a.Equalities = slices.Concat(a.Equalities, b.Equalities)
	a.Inequalities = slices.Concat(a.Inequalities, b.Inequalities)
	return a
}

// anyOf adds the alternatives of the conditions up. If only one reads both sides, the others become its waivers, which
// keeps a list of such terms from multiplying.
func (s conditionSides) anyOf(conditions []expr.Expr) (sum []join.Alternative) {
	var oneSided [2][]expr.Expr
	for _, condition := range conditions {
		if side, ok := s.sideOf(condition); ok {
			oneSided[side] = append(oneSided[side], condition)
			continue
		}
		term := s.alternatives(condition)
		if sum = append(sum, term...); len(term) == 0 || len(sum) > mostAlternatives {
			return nil
		}
	}
	if len(sum) == 1 && len(sum[0].Filters[0])+len(sum[0].Filters[1]) == 0 {
		for _, comparisons := range [][]join.Comparison{sum[0].Equalities, sum[0].Inequalities} {
			for i := range comparisons {
				for side, waivers := range oneSided {
					comparisons[i].Waivers[side] = slices.Concat(waivers, comparisons[i].Waivers[side])
				}
			}
		}
		return sum
	}
	for _, conditions := range oneSided {
		if either := join.Disjunction(conditions); either != nil {
			sum = append(sum, s.alternatives(*either)...)
		}
	}
	return sum
}

var mirrored = map[string]string{"=": "=", "<=>": "<=>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

// comparing returns the alternatives of a comparison that reads both sides.
func (s conditionSides) comparing(operator string, a, b expr.Expr) []join.Alternative {
	aSide, aIsOneSided := s.sideOf(a)
	bSide, bIsOneSided := s.sideOf(b)
	switch {
	case !a.Type.Equal(b.Type):
		return nil
	case !aIsOneSided:
		return s.allOf(impliedBy(operator, a, b))
	case !bIsOneSided:
		return s.allOf(impliedBy(mirrored[operator], b, a))
	case aSide > bSide:
		operator, a, b = mirrored[operator], b, a
	}
	c := []join.Comparison{{Values: [2]expr.Expr{a, b}, Operator: operator}}
	if operator == "=" || operator == "<=>" {
		return []join.Alternative{{Equalities: c}}
	}
	return []join.Alternative{{Inequalities: c}}
}

// impliedBy returns conditions that follow from a comparison in which a reads both sides, and that take a apart.
func impliedBy(operator string, a, b expr.Expr) []expr.Expr {
	isLess, isGreater := operator == "<" || operator == "<=", operator == ">" || operator == ">="
	unlessNull := func(arg expr.Expr) expr.Expr { return algebra.Test("or", isNull(arg), algebra.Test(operator, arg, b)) }
	holdsForAll := isLess && algebra.IsCall(a, "greatest") || isGreater && algebra.IsCall(a, "least")
	switch {
	case algebra.IsCall(a, "coalesce"):
		return []expr.Expr{unlessNull(a.Args[0])}
	case holdsForAll && len(a.Args) <= mostExtremes:
		return list.Map(a.Args, unlessNull)
	}
	return solveDifference(operator, a, b)
}

// mostExtremes bounds the arguments of a greatest and a least, of which each pair becomes an inequality.
const mostExtremes = 4

// chooseAxes puts first the inequalities by which the build rows are best arranged: one end of each range.
func chooseAxes(a *join.Alternative) {
	var axes, ends, single []join.Comparison
	isLess := func(c join.Comparison) bool { return c.Operator[0] == '<' }
	for _, c := range a.Inequalities {
		closes := func(open join.Comparison) bool {
			return isLess(open) != isLess(c) &&
				(algebra.Reads(open.Values[0]).Touches(c.Values[0]) || algebra.Reads(open.Values[1]).Touches(c.Values[1]))
		}
		if i := slices.IndexFunc(single, closes); i >= 0 {
			axes, ends = append(axes, single[i]), append(ends, c)
			single = slices.Delete(single, i, i+1)
		} else {
			single = append(single, c)
		}
	}
	// The two of an overlap share no column, and among more it is unknown which they are.
	a.Inequalities, a.Axes = slices.Concat(axes, single, ends), len(axes)
	switch {
	case len(single) > 2:
		a.Axes += len(single)
	case len(single) == 2, len(single) == 1 && len(axes) == 0:
		a.Axes++
	}
}

// describeAlternatives says what a join indexes, such as "indexed by hash [x#1 = y#2] or range [a#3 < b#4]".
func describeAlternatives(alternatives []join.Alternative) string {
	describe := func(c join.Comparison) string { return fmt.Sprint(c.Values[0], " ", c.Operator, " ", c.Values[1]) }
	return "indexed by " + strings.Join(list.Map(alternatives, func(a join.Alternative) string {
		var parts []string
		if len(a.Equalities) > 0 {
			parts = append(parts, "hash ["+list.Join(list.Map(a.Equalities, describe))+"]")
		}
		if len(a.Inequalities) > 0 {
			parts = append(parts, "range ["+list.Join(list.Map(a.Inequalities, describe))+"]")
		}
		if len(parts) == 0 {
			return "filter"
		}
		return strings.Join(parts, " and ")
	}), " or ")
}
