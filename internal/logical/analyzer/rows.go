package analyzer

import (
	"math"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// The steps of this file keep, order or move rows, and leave their names alone.

func (a *analyzer) filter(n plan.Filter) relation {
	r := a.relation(n.Input)
	condition := a.resolve(n.Condition, r.scope())
	a.requireRowValue(condition, "INVALID_WHERE_CONDITION", "WHERE")
	condition = a.condition(condition, "DATATYPE_MISMATCH.FILTER_NOT_BOOLEAN", "a filter")
	if r.beneath != nil {
		r.node = reach(r.node, condition)
	}
	r.node = a.where(r.node, condition)
	return r
}

func (a *analyzer) sort(n plan.Sort) relation {
	r := a.relation(n.Input)
	keys := algebra.MapKeys(n.Keys, func(e expr.Expr) expr.Expr {
		key := a.resolve(e, r.scope())
		if !algebra.Holds(key, expr.KindWindow) {
			a.requireRowValue(key, "UNSUPPORTED_EXPR_FOR_OPERATOR", "a sort")
		}
		return key
	})
	r.node = a.sorted(reach(r.node, algebra.KeyExprs(keys)...), keys, n.WithinPartitions)
	return r
}

// sorted sorts by resolved keys, which it computes beforehand.
func (a *analyzer) sorted(node plan.Node, keys []expr.SortKey, withinPartitions bool) plan.Node {
	if len(keys) == 0 {
		return node
	}
	values := algebra.KeyExprs(keys)
	for _, value := range values {
		a.requireOrder(value, "a sort")
	}
	node, values = a.lower(node, values)
	node, values = a.materialize(node, values, false)
	return plan.Sort{Input: node, Keys: withExprs(keys, values), WithinPartitions: withinPartitions}
}

func withExprs(keys []expr.SortKey, exprs []expr.Expr) []expr.SortKey {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Expr = exprs[i]
	}
	return keys
}

func (a *analyzer) slice(n plan.Slice) relation {
	r, limit := a.relation(n.Input), plan.Limit{Count: plan.NoLimit}
	if n.Count != nil {
		limit.Count = a.rowCount(*n.Count, "LIMIT")
	}
	if n.Offset != nil {
		limit.Offset = a.rowCount(*n.Offset, "OFFSET")
	}
	return a.limit(r, limit)
}

func (a *analyzer) rowCount(e expr.Expr, clause string) int64 {
	const class = "INVALID_LIMIT_LIKE_EXPRESSION."
	defer a.leave(a.at(e.Origin))
	switch count := a.constant(e, class+"IS_UNFOLDABLE", clause); {
	case !count.Type.IsIntegral():
		a.fail(class+"DATA_TYPE", "%s takes a whole number, and %s is %s", clause, count, count.Type)
	case !count.Value.Valid:
		a.fail(class+"IS_NULL", "%s cannot be null", clause)
	case count.Value.Low < 0:
		a.fail(class+"IS_NEGATIVE", "%s cannot be negative, and is %s", clause, count)
	default:
		return count.Value.Low
	}
	return 0
}

func (a *analyzer) limit(r relation, n plan.Limit) relation {
	if n.Count < plan.NoLimit || n.Offset < 0 {
		a.fail("INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE", "a limit or an offset cannot be negative")
	}
	if n.Count > math.MaxInt64-n.Offset {
		n.Count = plan.NoLimit
	}
	n.Input = r.node
	if n.Count != plan.NoLimit {
		n.Input = stoppingAfter(r.node, n.Offset+n.Count)
	}
	r.node, r.beneath = n, nil
	return r
}

func (a *analyzer) sample(n plan.Sample) relation {
	r := a.relation(n.Input)
	if !(0 <= n.Fraction && n.Fraction <= 1) {
		a.fail("INVALID_FRACTION_VALUE", "a sample is a fraction from 0 to 1 of the rows, not %g", n.Fraction)
	}
	r.node = algebra.Where(r.node, a.call("<", a.call("rand", expr.Lit(n.Seed)), expr.Lit(n.Fraction)))
	return r
}

func (a *analyzer) requirePartitions(count int, what string) {
	if count < 1 || count > settings.MaxPartitions {
		a.fail("INVALID_PARTITION_COUNT", "%s takes from 1 to %d partitions, not %d", what, settings.MaxPartitions, count)
	}
}

func (a *analyzer) repartition(r relation, n plan.Repartition) relation {
	resolve := func(e expr.Expr) expr.Expr { return a.rowValue(e, r.scope(), "a partitioner") }
	n.By.Keys = algebra.MapKeys(n.By.Keys, resolve)
	r.node, r.beneath = a.repartitioned(reach(r.node, n.By.Exprs()...), n), nil
	return r
}

// repartitioned applies a partitioner whose keys are resolved.
func (a *analyzer) repartitioned(node plan.Node, n plan.Repartition) plan.Node {
	if n.By.Count != 0 {
		a.requirePartitions(n.By.Count, "a partitioner")
	}
	keys := n.By.Exprs()
	for i, key := range keys {
		switch n.By.Method {
		case partitioner.MethodHash:
			a.call("hash", key)
		case partitioner.MethodRange, partitioner.MethodOrganized, partitioner.MethodBounds:
			a.requireOrder(key, "a partitioner")
		case partitioner.MethodDirect:
			if key.Type.Kind == types.KindVoid {
				keys[i] = a.cast(key, types.Int)
			}
		}
	}
	n.Input, keys = a.lower(node, keys)
	n.By.Keys = withExprs(n.By.Keys, keys)
	return n
}

func (a *analyzer) coalesce(r relation, count int) relation {
	a.requirePartitions(count, "coalesce")
	r.node, r.beneath = plan.Coalesce{Input: r.node, Count: count}, nil
	return r
}

func (a *analyzer) retain(n plan.Retain) relation {
	defer func(before bool) { a.pinned = before }(a.pinned)
	a.pinned = true
	r := a.relation(n.Input)
	n.Input = r.node
	r.node, r.beneath = n, nil
	return r
}

// distinct keeps one row for each value of the named columns, or of all.
func (a *analyzer) distinct(r relation, on []string) relation {
	r.names, r.beneath = r.names.visible(), nil
	keys := r.columns()
	if len(on) > 0 {
		keys = nil
	}
	for _, name := range on {
		found, _ := a.match(r.names, []string{name})
		if len(found) == 0 {
			a.unresolved([]string{name}, r.names)
		}
		keys = append(keys, list.Filter(found.columns(), func(c expr.Column) bool { return !algebra.SetOf(keys).Has(c) })...)
	}
	a.requireSetTypes(keys)
	if len(keys) == 0 {
		return a.limit(r, plan.Limit{Count: 1})
	}
	aggregate, isKey := plan.Aggregate{Input: r.node, Keys: algebra.Refs(keys)}, algebra.SetOf(keys)
	for i, attr := range r.names {
		if !isKey[attr.ID] {
			first := a.define(attr.Name, a.call("first", attr.Ref()))
			aggregate.Aggregates = append(aggregate.Aggregates, first)
			r.names[i].Column = first.Column()
		}
	}
	r.node = aggregate
	return r
}

func (a *analyzer) requireSetTypes(columns []expr.Column) {
	for _, column := range columns {
		if column.Type.Contains(types.KindVariant) {
			a.fail("UNSUPPORTED_FEATURE.SET_OPERATION_ON_VARIANT_TYPE",
				"DISTINCT, UNION, INTERSECT and EXCEPT cannot compare %s, which is %s", quote(column.Name), column.Type)
		}
		if column.Type.Contains(types.KindMap) {
			a.fail("UNSUPPORTED_FEATURE.SET_OPERATION_ON_MAP_TYPE",
				"DISTINCT, UNION, INTERSECT and EXCEPT cannot compare %s, which is %s", quote(column.Name), column.Type)
		}
	}
}
