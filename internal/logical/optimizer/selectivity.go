package optimizer

import (
	"maps"
	"math"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// The shares of rows that are guessed to pass a test of a column that nothing measured.
const (
	equalShare = 0.1
	rangeShare = 0.4
	otherShare = 0.25
)

// passing describes the rows that pass a condition.
func (e estimate) passing(condition expr.Expr) estimate {
	out := estimate{e.rows, maps.Clone(e.columns), e.size()}
	for _, c := range scalar.Conjuncts(condition) {
		share := out.share(c)
		if isFact(c) {
			out.columns[c.Args[0].ID] = out.of(c.Args[0]).after(c, share)
		}
		out.rows *= share
	}
	out.rows = max(out.rows, min(e.rows, 1))
	return out
}

// after describes the values that pass a fact, so that the second bound of a range is judged within the first.
func (p profile) after(fact expr.Expr, share float64) profile {
	p.distinct *= share
	if bound, ok := numberOf(fact.Args[len(fact.Args)-1]); ok && p.least < p.most {
		switch fact.Name {
		case "<", "<=":
			p.most = min(p.most, bound)
		case ">", ">=":
			p.least = max(p.least, bound)
		}
	}
	return p
}

// share guesses the part of the rows for which a condition is true.
func (e estimate) share(c expr.Expr) float64 {
	if isLiteral(c) {
		return float64(c.Value.Low)
	}
	if c.Kind != expr.KindCall || c.IsTangled() {
		return 0.5
	}
	switch c.Name {
	case "and":
		return e.passing(c).rows / max(e.rows, 1)
	case "or":
		failing := 1.0
		for _, arg := range c.Args {
			failing *= 1 - e.share(arg)
		}
		return 1 - failing
	case "not":
		return 1 - e.share(c.Args[0])
	case "=", "<=>", "in":
		return min(float64(len(c.Args)-1)*e.equalShare(c.Args[0]), 1)
	case "!=":
		return max(1-e.equalShare(c.Args[0]), 0.5)
	case "<", "<=", ">", ">=":
		return e.rangeShare(c)
	case "isnull":
		return equalShare
	case "isnotnull":
		return 1 - equalShare
	case "like", "ilike", "rlike", "contains", "startswith", "endswith":
		return equalShare
	}
	return otherShare
}

func (e estimate) equalShare(value expr.Expr) float64 {
	p := e.of(value)
	if p.measured {
		return 1 / p.distinct
	}
	// In a small table, a value likely names one row.
	if p.domain <= 100 {
		return 1 / p.domain
	}
	return equalShare
}

func (e estimate) rangeShare(c expr.Expr) float64 {
	p := e.of(c.Args[0])
	bound, ok := numberOf(c.Args[1])
	if !ok || p.least >= p.most {
		return rangeShare
	}
	below := min(max((bound-p.least)/(p.most-p.least), 0), 1)
	if c.Name[0] == '>' {
		below = 1 - below
	}
	return max(below, 1/p.distinct)
}

// numberOf returns a literal number or time in the units of a [plan.Profile].
func numberOf(e expr.Expr) (float64, bool) {
	switch t := e.Type; {
	case !isLiteral(e) || isNull(e):
		return 0, false
	case t.IsFloating():
		return e.Value.Float(), !math.IsNaN(e.Value.Float()) && !math.IsInf(e.Value.Float(), 0)
	case t.Kind == types.KindDecimal:
		return float64(e.Value.Low), e.Value.High == e.Value.Low>>63
	default:
		return float64(e.Value.Low), t.IsIntegral() || t.IsDatetime()
	}
}

// joined describes the rows of a join.
func joined(n plan.Join, left, right estimate) estimate {
	keys := n.Keys
	pairs := estimate{left.rows * right.rows, maps.Clone(left.columns), max(left.size(), right.size())}
	maps.Copy(pairs.columns, right.columns)
	var leftColumns, rightColumns algebra.Set
	if n.Condition != nil {
		leftColumns, rightColumns = algebra.SetOf(n.Left.Output()), algebra.SetOf(n.Right.Output())
	}
	rest := 1.0
	for _, condition := range algebra.Conditions(n.Condition) {
		if key, ok := keyOf(condition, leftColumns, rightColumns); ok {
			keys = append(keys[:len(keys):len(keys)], key)
		} else {
			rest *= pairs.share(condition)
		}
	}
	composite, matched := compositeKey{}, rest
	for _, key := range keys {
		l, r := left.of(key.Left), right.of(key.Right)
		composite.add(sharedDomain(l, r))
		matched = min(matched, rest*r.distinct/sharedDomain(l, r))
	}
	pairs.rows = min(pairs.rows*rest/composite.domain(min(left.size(), right.size())), largestGuess)
	switch n.Type {
	case plan.LeftJoin:
		pairs.rows = max(pairs.rows, left.rows)
	case plan.RightJoin:
		pairs.rows = max(pairs.rows, right.rows)
	case plan.FullJoin:
		pairs.rows = max(pairs.rows, left.rows, right.rows)
	case plan.SemiJoin:
		return estimate{left.rows * matched, left.columns, left.size()}
	case plan.AntiJoin:
		return estimate{left.rows * max(1-matched, otherShare), left.columns, left.size()}
	}
	return pairs
}

// sharedDomain guesses how many values equated columns are drawn from. Short of a measure of each, the one from the
// smallest table is taken for its key.
func sharedDomain(columns ...profile) float64 {
	domains := list.Map(columns, func(p profile) float64 { return p.domain })
	if all(columns, func(p profile) bool { return p.measured }) {
		return slices.Max(domains)
	}
	return slices.Min(domains)
}
