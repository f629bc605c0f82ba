package frame

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// Grouped is a frame whose rows are in groups, waiting for the aggregates to compute over each.
type Grouped struct {
	df DataFrame
	// keys are the first columns of the result, and groupBy is the clause that SQL would have.
	keys, groupBy []expr.Expr
	hasSets       bool
	pivot         *plan.Pivot
}

// GroupBy makes a group of each value of the keys. Nulls make a group too.
func (df DataFrame) GroupBy(keys ...any) Grouped {
	exprs := columns(keys)
	return Grouped{df: df, keys: exprs, groupBy: list.Map(exprs, expr.Expr.Unaliased)}
}

// Rollup groups by all the keys, then by all but the last, and so on down to none. A key that a group does not use
// is null in its row, and [expr.Grouping] tells that from a null in the data.
func (df DataFrame) Rollup(keys ...any) Grouped {
	exprs := columns(keys)
	return df.groupBySets(exprs, "rollup", list.Map(exprs, expr.Expr.Unaliased))
}

// Cube is Rollup, with every subset of the keys.
func (df DataFrame) Cube(keys ...any) Grouped {
	exprs := columns(keys)
	return df.groupBySets(exprs, "cube", list.Map(exprs, expr.Expr.Unaliased))
}

// GroupingSets is Rollup, with the given sets of keys. An empty set is the group of all rows.
func (df DataFrame) GroupingSets(sets ...[]any) Grouped {
	var keys []expr.Expr
	seen := map[string]bool{}
	tuples := list.Map(sets, func(set []any) expr.Expr {
		exprs := columns(set)
		for _, key := range exprs {
			if identity := key.Unaliased().String(); !seen[identity] {
				keys = append(keys, key)
				seen[identity] = true
			}
		}
		return expr.Expr{Kind: expr.KindCall, Name: "tuple", Args: list.Map(exprs, expr.Expr.Unaliased)}
	})
	return df.groupBySets(keys, "grouping sets", tuples)
}

func (df DataFrame) groupBySets(keys []expr.Expr, form string, args []expr.Expr) Grouped {
	if len(args) == 0 {
		return Grouped{df: df}
	}
	return Grouped{df: df, hasSets: true, keys: keys, groupBy: []expr.Expr{{Kind: expr.KindCall, Name: form, Args: args}}}
}

// Agg gives one row of aggregates over the whole frame, even an empty one.
func (df DataFrame) Agg(aggregates ...expr.Expr) DataFrame { return df.GroupBy().Agg(aggregates...) }

// Agg gives a row for each group, of its keys and then the aggregates.
func (g Grouped) Agg(aggregates ...expr.Expr) DataFrame {
	if g.pivot != nil {
		pivot := *g.pivot
		pivot.Aggregates = slices.Clone(aggregates)
		return g.df.then("Agg", g.df.engine.withPivotValues(pivot))
	}
	query := plan.Select{Input: g.df.node, Exprs: slices.Concat(g.keys, aggregates), GroupBy: g.groupBy}
	if len(g.groupBy) == 0 {
		query.Having = new(expr.Lit(true)) // aggregates, whatever the expressions are
	}
	return g.df.then("Agg", query)
}

// Count gives each group's keys, and its number of rows in the column "count".
func (g Grouped) Count() DataFrame { return g.Agg(expr.Count("*").As("count")) }
