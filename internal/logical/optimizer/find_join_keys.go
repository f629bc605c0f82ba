package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// findJoinKeys makes a key of each equality between the two sides of a join. The planner may index the rest.
func (o *optimizer) findJoinKeys(root plan.Node) plan.Node {
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		if filter, ok := node.(plan.Filter); ok {
			return intoJoin(filter)
		}
		n, ok := node.(plan.Join)
		if !ok {
			return node
		}
		left, right := algebra.SetOf(n.Left.Output()), algebra.SetOf(n.Right.Output())
		var rest []expr.Expr
		for _, condition := range algebra.Conditions(n.Condition) {
			if key, ok := keyOf(condition, left, right); ok {
				key.Left, key.Right = guarded(key.Left, rest, left), guarded(key.Right, rest, right)
				n.Keys = append(slices.Clip(n.Keys), key)
			} else {
				rest = append(rest, condition)
			}
		}
		n.Condition = scalar.Conjunction(rest)
		return n
	})
}

// intoJoin makes a filter the end of the condition of the inner join beneath it, if it compares that join's sides.
// Ordering joins leaves there the conditions that can fail, such as the band a.t BETWEEN b.t - 5 AND b.t + 5.
func intoJoin(filter plan.Filter) plan.Node {
	n, ok := filter.Input.(plan.Join)
	if !ok || n.Type != plan.InnerJoin || isPositional(filter) || isPositional(n) {
		return filter
	}
	left, right := algebra.SetOf(n.Left.Output()), algebra.SetOf(n.Right.Output())
	conditions := scalar.Conjuncts(filter.Condition)
	if !slices.ContainsFunc(conditions, func(e expr.Expr) bool { return left.Touches(e) && right.Touches(e) }) {
		return filter
	}
	n.Condition = scalar.Conjunction(slices.Concat(algebra.Conditions(n.Condition), conditions))
	return n
}

func keyOf(e expr.Expr, left, right algebra.Set) (key plan.JoinKey, ok bool) {
	if !isEquality(e) || e.Has(expr.Positional) {
		return key, false
	}
	key = plan.JoinKey{Left: e.Args[0], Right: e.Args[1], NullSafe: e.Name == "<=>"}
	if right.Touches(key.Left) {
		key.Left, key.Right = key.Right, key.Left
	}
	readsOnly := func(value expr.Expr, side algebra.Set) bool { return side.Touches(value) && side.Covers(value) }
	return key, readsOnly(key.Left, left) && readsOnly(key.Right, right) && key.Left.Type.Equal(key.Right.Type)
}

// guarded keeps a key that can fail from the rows that earlier conditions on its side reject, which match nothing
// anyway. After b <> 0, the key a div b becomes CASE WHEN b <> 0 THEN a div b END.
func guarded(key expr.Expr, earlier []expr.Expr, side algebra.Set) expr.Expr {
	guards := list.Filter(earlier, func(e expr.Expr) bool { return side.Covers(e) && !e.Has(expr.Positional) })
	if isSafe(key) || len(guards) == 0 {
		return key
	}
	args := []expr.Expr{*scalar.Conjunction(guards), key}
	return expr.Expr{Kind: expr.KindCall, Name: "case", Type: key.Type, Args: args}
}
