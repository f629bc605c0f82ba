package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

func (a *analyzer) join(n plan.Join) relation {
	left := a.relation(n.Left)
	_, isFunction := unaliased(n.Right).(plan.TableFunction)
	if n.Lateral || isFunction && n.Type == plan.InnerJoin && n.Using == nil && !n.Natural {
		return a.lateralJoin(left, n)
	}
	return a.joinRelations(left, a.relation(n.Right), n)
}

func unaliased(node plan.Node) plan.Node {
	if alias, ok := node.(plan.Alias); ok {
		return alias.Input
	}
	return node
}

func (a *analyzer) joinRelations(left, right relation, n plan.Join) relation {
	join := plan.Join{Left: left.node, Right: right.node, Type: n.Type, Hint: a.joinHint(n.Hint, left.hint, right.hint)}
	r := relation{names: slices.Concat(left.names, right.names)}
	const optionalSide = "on the side of a join whose rows may be left out"
	if n.Type != plan.InnerJoin && n.Type != plan.RightJoin {
		a.refuseRecursion(right.node, optionalSide)
	}
	if n.Type == plan.RightJoin || n.Type == plan.FullJoin {
		a.refuseRecursion(left.node, optionalSide)
	}
	var conditions, merged []expr.Expr
	if n.Natural {
		n.Using = a.commonNames(left.names.visible(), right.names.visible())
	}
	for _, key := range n.Keys {
		operator := map[bool]string{false: "=", true: "<=>"}[key.NullSafe]
		leftKey := a.rowValue(key.Left, over(left.names), "a join")
		rightKey := a.rowValue(key.Right, over(right.names), "a join")
		conditions = append(conditions, a.call(operator, leftKey, rightKey))
	}
	if n.Condition != nil {
		conditions = append(conditions, scalar.Conjuncts(a.joinCondition(*n.Condition, r.names))...)
	}
	if len(n.Using) > 0 {
		var equalities []expr.Expr
		r.names, equalities, merged = a.using(n, left.names, right.names)
		conditions = append(equalities, conditions...)
	}
	r.node = algebra.Extend(a.joinOn(join, conditions), merged...)
	if n.Type == plan.SemiJoin || n.Type == plan.AntiJoin {
		gone := algebra.SetOf(right.names.columns())
		r.names = list.Filter(r.names, func(attr attribute) bool { return !gone[attr.ID] })
	}
	return r
}

func (a *analyzer) joinCondition(e expr.Expr, visible names) expr.Expr {
	return a.condition(a.rowValue(e, over(visible), "a join's condition"), "JOIN_CONDITION_IS_NOT_BOOLEAN_TYPE", "a join")
}

// joinOn computes each subquery of the conditions on the side that it reads.
func (a *analyzer) joinOn(join plan.Join, conditions []expr.Expr) plan.Node {
	var on, after []expr.Expr
	for _, condition := range conditions {
		if !algebra.Holds(condition, expr.KindSubquery) {
			on = append(on, condition)
			continue
		}
		if join.Type == plan.InnerJoin {
			after = append(after, condition)
			continue
		}
		on = append(on, a.withConstantInsExact(join, condition).Rewrite(func(e expr.Expr) expr.Expr {
			if e.Kind != expr.KindSubquery {
				return e
			}
			side := &join.Left
			if algebra.SetOf(join.Right.Output()).Touches(e) {
				side = &join.Right
				if algebra.SetOf(join.Left.Output()).Touches(e) {
					a.failAt(e.Origin, "UNSUPPORTED_SUBQUERY_EXPRESSION_CATEGORY.UNSUPPORTED_CORRELATED_EXPRESSION_IN_JOIN_CONDITION",
						"a subquery in the condition of a %s join can read only one of its sides", join.Type)
				}
			}
			var values []expr.Expr
			*side, values = a.lowerSubqueries(*side, []expr.Expr{e})
			return values[0]
		}))
	}
	join.Condition = scalar.Conjunction(on)
	if len(after) == 0 {
		return join
	}
	return a.where(join, *scalar.Conjunction(after))
}

func (a *analyzer) commonNames(left, right names) (common []string) {
	for _, attr := range left {
		if found, _ := a.match(right, []string{attr.Name}); len(found) > 0 {
			common = append(common, attr.Name)
		}
	}
	return common
}

// using returns the names that a join with USING gives, its equalities, and the columns that a full join merges.
func (a *analyzer) using(n plan.Join, left, right names) (all names, equalities, merged []expr.Expr) {
	var hidden names
	used := algebra.Set{}
	for i, name := range n.Using {
		if slices.ContainsFunc(n.Using[:i], func(earlier string) bool { return a.env.SameName(earlier, name) }) {
			continue
		}
		l, r := a.usingColumn(name, left, "left"), a.usingColumn(name, right, "right")
		equalities = append(equalities, a.call("=", l.Ref(), r.Ref()))
		used[l.ID], used[r.ID] = true, true
		switch n.Type {
		case plan.RightJoin:
			all, hidden = append(all, r), append(hidden, l)
		case plan.FullJoin:
			either := a.define(l.Name, a.call("coalesce", l.Ref(), r.Ref()))
			all, hidden = append(all, attribute{Column: either.Column()}), append(hidden, l, r)
			merged = append(merged, either)
		default:
			all, hidden = append(all, l), append(hidden, r)
		}
	}
	for i := range hidden {
		hidden[i].hidden = true
	}
	others := list.Filter(slices.Concat(left, right), func(attr attribute) bool { return !used[attr.ID] })
	// A qualified star lists a side's key first, wherever its table has it.
	return slices.Concat(all, hidden, others), equalities, merged
}

func (a *analyzer) usingColumn(name string, side names, which string) attribute {
	found, _ := a.match(side, []string{name})
	switch len(found) {
	case 1:
		return found[0]
	case 0:
		a.fail("UNRESOLVED_USING_COLUMN_FOR_JOIN", "the %s side of the join has no column called %s. The nearest are %s",
			which, quote(name), side.visible().nearest([]string{name}))
	default:
		a.fail("AMBIGUOUS_REFERENCE", "on the %s side of the join, %s could mean any of %s",
			which, quote(name), list.Join(found))
	}
	return attribute{}
}

func (a *analyzer) lateralJoin(left relation, n plan.Join) relation {
	right, c := a.correlated(n.Right, over(left.names))
	if alias, ok := n.Right.(plan.Alias); ok {
		right = a.applyRelationHints(right, []string{alias.Name})
	}
	if len(c.parameters) == 0 {
		return a.joinRelations(left, right, n)
	}
	if n.Type != plan.InnerJoin && n.Type != plan.LeftJoin {
		a.fail("INVALID_LATERAL_JOIN_TYPE", "a lateral join is an inner, left or cross join, not a %s join", n.Type)
	}
	if n.Natural || n.Using != nil {
		a.report(fault.Unsupported("USING or NATURAL in a lateral join"))
	}
	r := relation{names: slices.Concat(left.names, right.names)}
	var conditions []expr.Expr
	if n.Condition != nil {
		conditions = scalar.Conjuncts(a.joinCondition(*n.Condition, r.names))
	}
	if a.err != nil {
		return r
	}
	app := a.newApplication(left.node, right.exact(), c.parameters, c.arguments)
	r.node = a.applyLateral(left.node, app, n.Type, conditions)
	return r
}
