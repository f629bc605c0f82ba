package analyzer

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// pivot aggregates by the keys and the pivot columns, and then spreads each group's results over one row.
func (a *analyzer) pivot(n plan.Pivot) relation {
	input := a.relation(n.Input)
	s := over(input.names)
	by := list.Map(n.For, func(e expr.Expr) expr.Expr { return a.rowValue(e, s, "PIVOT") })
	aggregates := a.resolveAll(n.Aggregates, s)
	keys := list.Map(n.GroupBy, func(e expr.Expr) expr.Expr {
		return a.define(resultName(e), a.rowValue(e, s, "GROUP BY"))
	})
	if n.GroupByRest {
		keys = algebra.Refs(unread(input.columns(), slices.Concat(by, aggregates)))
	}
	for i, key := range keys {
		if key.Type.Contains(types.KindMap) {
			keys[i] = a.define(key.Name, a.withSortedMaps(key.Unaliased()))
		}
	}
	if len(by) == 0 || len(aggregates) == 0 {
		a.fail("INVALID_PARAMETER_VALUE", "a pivot needs a column and an aggregate")
	}
	if a.err != nil {
		return relation{}
	}
	column := by[0]
	if len(by) > 1 {
		column = a.row("col", by)
	}
	if !coerce.Orderable(column.Type) {
		a.fail("INCOMPARABLE_PIVOT_COLUMN", "PIVOT cannot compare values of %s", column.Type)
	}
	column = a.define("pivot", column)

	a.refuseRecursion(input.node, "beneath an aggregate")
	var calls []expr.Expr
	for i, e := range aggregates {
		aggregates[i] = a.pivotAggregate(e, &calls)
	}
	node, calls := a.lowerDefinitions(input.node, calls)
	node, innerKeys := a.lowerDefinitions(node, append(slices.Clone(keys), column))
	spread := plan.Aggregate{Input: a.aggregated(node, innerKeys, calls), Keys: refsOf(keys)}
	results := refsOf(keys)
	// Spark leaves a missing group null, even a count, unless some result is of a type of no fixed width.
	fillsMissing := slices.ContainsFunc(aggregates, func(e expr.Expr) bool {
		return !e.Type.IsNumeric() && e.Type.Kind != types.KindBoolean
	})
	for _, e := range n.Values {
		label, value := a.pivotValue(e, column.Type)
		for i, aggregate := range aggregates {
			name := label
			if len(aggregates) > 1 {
				name += "_" + resultName(n.Aggregates[i])
			}
			isWanted := a.call("<=>", column.Column().Ref(), value)
			result := a.share(&spread.Aggregates, a.call("first", a.call("case", isWanted, aggregate), expr.Lit(true)))
			if fillsMissing {
				result = a.orMissing(result, aggregate, calls, a.share(&spread.Aggregates, a.call("max", isWanted)))
			}
			results = append(results, a.define(name, result))
		}
	}
	node, results = a.lowerDefinitions(spread, results)
	return relationOf(plan.Project{Input: node, Exprs: results})
}

func unread(columns []expr.Column, exprs []expr.Expr) []expr.Column {
	read := algebra.Reads(exprs...)
	return list.Filter(columns, func(c expr.Column) bool { return !read[c.ID] })
}

// pivotAggregate moves the aggregates of e to the calls.
func (a *analyzer) pivotAggregate(e expr.Expr, calls *[]expr.Expr) expr.Expr {
	return algebra.Replace(e, func(node expr.Expr) (expr.Expr, bool) {
		switch node.Kind {
		case expr.KindAggregate:
			return a.share(calls, node), true
		case expr.KindColumn, expr.KindWindow, expr.KindSubquery:
			a.failAt(node.Origin, "MISSING_AGGREGATION", "PIVOT computes aggregates, and %s is within none", node.DefaultName())
		}
		return node, false
	})
}

// orMissing gives the result where the group was found, and otherwise what the aggregate makes of no rows.
func (a *analyzer) orMissing(result, aggregate expr.Expr, calls []expr.Expr, found expr.Expr) expr.Expr {
	empty := algebra.Substitution{}
	for _, call := range calls {
		empty[call.ID] = a.emptyValue(call.Unaliased())
	}
	return a.call("case", found, result, empty.Apply(aggregate))
}

func (a *analyzer) pivotValue(e expr.Expr, t types.Type) (label string, value expr.Expr) {
	const class = "NON_LITERAL_PIVOT_VALUES"
	value = a.constant(e, class, "a value of PIVOT")
	if !a.env.Rules().Castable(value.Type, t) {
		a.failAt(e.Origin, "PIVOT_VALUE_DATA_TYPE_MISMATCH", "the value %s is %s, and the column of PIVOT is %s",
			value, value.Type, t)
	}
	switch {
	case e.Kind == expr.KindAlias:
		label = e.Name
	case value.Value.Valid:
		label = a.evaluate(a.cast(value, types.String), class, "a value of PIVOT").Value.Text
		a.job.ConcealComputed(label)
	default:
		label = "null"
	}
	return label, a.cast(value, t)
}

func (a *analyzer) unpivot(n plan.Unpivot) relation {
	input := a.relation(n.Input)
	s := over(input.names)
	kept := a.resolveResults(n.Keep, s).results
	groups := list.Map(n.Groups, func(g plan.UnpivotGroup) unpivotGroup {
		values := list.Map(g.Values, func(e expr.Expr) expr.Expr { return a.rowValue(e, s, "UNPIVOT") })
		if g.Label == "" {
			g.Label = strings.Join(list.Map(g.Values, resultName), "_")
		}
		if len(values) != len(n.ValueColumns) {
			a.fail("UNPIVOT_VALUE_SIZE_MISMATCH", "%s has %s, for %s",
				quote(g.Label), list.Count(len(values), "value"), list.Count(len(n.ValueColumns), "value column"))
		}
		return unpivotGroup{g.Label, values}
	})
	if n.KeepRest {
		unpivoted := list.Map(groups, func(g unpivotGroup) []expr.Expr { return g.values })
		rest := unread(input.columns(), slices.Concat(unpivoted...))
		kept = list.Map(rest, func(c expr.Column) result { return result{attribute{Column: c}, c.Ref()} })
	}
	keptValues := list.Map(kept, func(r result) expr.Expr { return r.value })
	if len(groups) == 0 && len(n.ValueColumns) == 1 {
		for _, c := range unread(input.columns(), keptValues) {
			groups = append(groups, unpivotGroup{c.Name, []expr.Expr{c.Ref()}})
		}
	}
	if len(groups) == 0 {
		a.fail("UNPIVOT_REQUIRES_VALUE_COLUMNS", "there are no columns to unpivot")
	}
	for _, value := range keptValues {
		a.requireRowValue(value, "UNSUPPORTED_EXPR_FOR_OPERATOR", "UNPIVOT")
	}
	if a.err != nil {
		return relation{}
	}
	values := a.unpivotColumns(n.ValueColumns, groups)
	keptColumns := list.Map(kept, func(r result) expr.Column { return r.Column })
	label := a.newColumn(n.NameColumn, types.String)
	expand := plan.Expand{Input: input.node, Columns: slices.Concat(keptColumns, []expr.Column{label}, values)}
	for _, g := range groups {
		projection := append(slices.Clone(keptValues), expr.Lit(g.label))
		for i, value := range g.values {
			projection = append(projection, a.cast(value, values[i].Type))
		}
		expand.Input, projection = a.lowerSubqueries(expand.Input, projection)
		expand.Projections = append(expand.Projections, projection)
	}
	if n.IncludeNulls {
		return relationOf(expand)
	}
	present := list.Map(values, func(c expr.Column) expr.Expr { return a.call("isnotnull", c.Ref()) })
	return relationOf(algebra.Where(expand, algebra.Test("or", append(present, expr.Lit(false))...)))
}

type unpivotGroup struct {
	label  string
	values []expr.Expr
}

// unpivotColumns returns the value columns. As in Spark, no number becomes a string to fit one.
func (a *analyzer) unpivotColumns(names []string, groups []unpivotGroup) (columns []expr.Column) {
	for i, name := range names {
		all := list.Map(groups, func(g unpivotGroup) types.Type { return g.values[i].Type })
		t, ok := a.commonUnmixed(all)
		if !ok {
			a.fail("UNPIVOT_VALUE_DATA_TYPE_MISMATCH", "the values for %s have no common type: they are %s",
				quote(name), list.Join(all))
		}
		columns = append(columns, a.newColumn(name, t))
	}
	return columns
}
