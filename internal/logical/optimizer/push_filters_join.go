package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// side is an input of a join, with the conditions that are on their way into it.
type side struct {
	node       plan.Node
	columns    algebra.Set
	conditions []expr.Expr
	// optional is set if a row that matches nothing plays no part in the result.
	optional bool
}

func sidesOf(n plan.Join) (left, right *side) {
	is := func(types ...plan.JoinType) bool { return slices.Contains(types, n.Type) }
	left = &side{node: n.Left, columns: algebra.SetOf(n.Left.Output())}
	right = &side{node: n.Right, columns: algebra.SetOf(n.Right.Output())}
	left.optional = is(plan.InnerJoin, plan.RightJoin, plan.SemiJoin)
	right.optional = !is(plan.RightJoin, plan.FullJoin)
	return left, right
}

// join moves the conditions above a join, and its own, into the sides that they read.
func (p pusher) join(n plan.Join, above []expr.Expr) plan.Node {
	on := algebra.Conditions(n.Condition)
	if p.pinned || isPositional(n) {
		return where(algebra.MapInputs(n, func(input plan.Node) plan.Node { return p.push(input, nil) }), above)
	}
	n.Type = narrowedType(n, above)
	left, right := sidesOf(n)
	if n.Type == plan.InnerJoin {
		var moved []expr.Expr
		moved, above = divide(above, always)
		on = slices.Concat(on, moved)
	} else if kept := preserved(n.Type, left, right); kept != nil {
		keepsAll := n.Type == plan.LeftJoin || n.Type == plan.RightJoin
		canMove := func(e expr.Expr) bool { return kept.columns.Covers(e) && (keepsAll || isSafe(e)) }
		kept.conditions, above = divide(above, canMove)
		kept.imply(above[:firstPositional(above)])
	}
	moved, on := divide(on, func(e expr.Expr) bool { return left.takes(e) || right.takes(e) })
	for _, e := range moved {
		to := right
		if left.takes(e) {
			to = left
		}
		to.conditions = append(to.conditions, e)
	}
	for _, s := range []*side{left, right} {
		if s.optional {
			s.imply(on)
		}
	}

	left.node = p.push(left.node, left.conditions)
	right.node = p.push(right.node, slices.Concat(inferred(on, left, right), right.conditions))
	if more := inferred(on, right, left); len(more) > 0 {
		left.node = p.push(left.node, more)
	}
	n.Left, n.Right = left.node, right.node
	n.Condition = scalar.Conjunction(withoutRepeats(withoutTrue(on)))
	return where(n, above)
}

func (s *side) takes(e expr.Expr) bool { return s.optional && s.columns.Covers(e) }

// imply adds what conditions over both sides require of this one: (l = 1 AND r = 2) OR (l = 3 AND r = 4) requires
// l = 1 OR l = 3 of the left.
func (s *side) imply(conditions []expr.Expr) {
	for _, e := range conditions {
		if weaker, ok := implied(e, s.columns); ok {
			s.conditions = append(s.conditions, scalar.Conjuncts(weaker)...)
		}
	}
}

func firstPositional(conditions []expr.Expr) int {
	if i := slices.IndexFunc(conditions, func(e expr.Expr) bool { return e.Has(expr.Positional) }); i >= 0 {
		return i
	}
	return len(conditions)
}

// preserved returns the side whose rows an outer, semi or anti join gives as they are, if there is one.
func preserved(t plan.JoinType, left, right *side) *side {
	switch t {
	case plan.FullJoin:
		return nil
	case plan.RightJoin:
		return right
	}
	return left
}

// narrowedType leaves out of an outer join the unmatched rows that the conditions above would drop.
func narrowedType(n plan.Join, above []expr.Expr) plan.JoinType {
	if n.Type != plan.LeftJoin && n.Type != plan.RightJoin && n.Type != plan.FullJoin {
		return n.Type
	}
	mayBeNull := func(input plan.Node) bool {
		columns := algebra.SetOf(input.Output())
		rejects := func(e expr.Expr) bool { return rejectsNulls(e, columns) }
		return !slices.ContainsFunc(above[:firstPositional(above)], rejects)
	}
	keepsLeft := n.Type != plan.RightJoin && mayBeNull(n.Right)
	keepsRight := n.Type != plan.LeftJoin && mayBeNull(n.Left)
	switch {
	case keepsLeft && keepsRight:
		return plan.FullJoin
	case keepsLeft:
		return plan.LeftJoin
	case keepsRight:
		return plan.RightJoin
	}
	return plan.InnerJoin
}

// inferred returns the new conditions that a row of one side must pass to match, given what is known of the other:
// with ON l = r, a filter l > 5 on the left gives r > 5.
func inferred(on []expr.Expr, from, to *side) (conditions []expr.Expr) {
	equalities := list.Filter(on, func(e expr.Expr) bool { return isEquality(e) && all(e.Args, isColumn) })
	if !to.optional || len(equalities) == 0 {
		return nil
	}
	known := factsOf(from.node)
	if len(known) == 0 {
		return nil
	}
	old := factsOf(to.node)
	for _, equality := range equalities {
		source, target := equality.Args[0], equality.Args[1]
		if to.columns[source.ID] {
			source, target = target, source
		}
		for _, fact := range known {
			if fact.Args[0].ID != source.ID || !to.columns[target.ID] {
				continue
			}
			if fact = about(target, fact); !slices.ContainsFunc(old, fact.SameAs) {
				conditions = append(conditions, fact)
			}
		}
	}
	return conditions
}

// isFact reports whether a condition compares a column with literals, and so holds for any value equal to the column's.
func isFact(e expr.Expr) bool {
	return (isComparison(e) || algebra.IsCall(e, "in")) && isColumn(e.Args[0]) && all(e.Args[1:], isLiteral)
}

func about(column, fact expr.Expr) expr.Expr {
	fact.Args = slices.Concat([]expr.Expr{column}, fact.Args[1:])
	return fact
}

// factsOf returns facts that are true for every row of a plan.
func factsOf(node plan.Node) []expr.Expr {
	switch n := node.(type) {
	case plan.Filter:
		return append(list.Filter(scalar.Conjuncts(n.Condition), isFact), factsOf(n.Input)...)
	case plan.Project:
		return renamedFacts(factsOf(n.Input), n.Exprs)
	case plan.Aggregate:
		return renamedFacts(factsOf(n.Input), n.Keys)
	case plan.Sort, plan.Limit, plan.Repartition, plan.Coalesce, plan.Window, plan.Shared:
		return factsOf(n.Inputs()[0])
	case plan.Join:
		var facts []expr.Expr
		if n.Type != plan.RightJoin && n.Type != plan.FullJoin {
			facts = factsOf(n.Left)
		}
		if n.Type == plan.InnerJoin || n.Type == plan.RightJoin {
			facts = append(facts, factsOf(n.Right)...)
		}
		return facts
	}
	return nil
}

func renamedFacts(facts, definitions []expr.Expr) (renamed []expr.Expr) {
	for _, fact := range facts {
		for _, definition := range definitions {
			if definition.Unaliased().SameAs(fact.Args[0]) {
				renamed = append(renamed, about(definition.Column().Ref(), fact))
			}
		}
	}
	return renamed
}
