package frame

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/derive"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// mostPivotValues is Spark's default for spark.sql.pivotMaxValues.
const mostPivotValues = 10_000

// Pivot makes Agg give a column for each of the values, over the rows in which the column has it. With several
// aggregates, each value has one for each. A value is anything that [expr.Lit] takes, and may be given a name with As.
//
// With no values, they are all that the column has, in order, up to 10,000. To find them, every action runs the frame
// once more, even Schema and Explain.
func (g Grouped) Pivot(col any, values ...any) Grouped {
	if g.pivot != nil || g.hasSets {
		g.df = g.df.refuse("Pivot", badArgument("it must directly follow GroupBy"))
	}
	g.pivot = &plan.Pivot{
		Input: g.df.node, GroupBy: g.keys, For: []expr.Expr{column(col)}, Values: list.Map(spread(values), expr.Lit),
	}
	return g
}

func (e *Engine) withPivotValues(pivot plan.Pivot) plan.Node {
	if len(pivot.Values) > 0 {
		return pivot
	}
	return derive.Plan(func(analysis plan.Analysis) (plan.Node, error) {
		distinct := plan.Select{Input: pivot.Input, Exprs: []expr.Expr{pivot.For[0].As("value")}, Distinct: true}
		sorted := plan.Sort{Input: plan.Limit{Input: distinct, Count: mostPivotValues + 1}, Keys: sortKeys([]any{"value"})}
		schema, rows, err := e.library.Collect(logical.JobOf(analysis), sorted)
		if err != nil {
			return nil, err
		}
		if len(rows) > mostPivotValues {
			return nil, fault.New("PIVOT_VALUES_LIMIT_EXCEEDED", "%s has more than %d values, each of which would be a column. "+
				"If that is meant, give them to Pivot", pivot.For[0], mostPivotValues)
		}
		found := pivot
		found.Values = list.Map(rows, func(row []types.Value) expr.Expr {
			return expr.Expr{Type: schema[0].Type, Value: row[0]}
		})
		return found, nil
	})
}

// Unpivot turns columns into rows. Each row becomes one for each of the values, with the columns ids, then the value's
// name in nameColumn, and the value, even if it is null, in valueColumn. With no values, it takes all other columns.
func (df DataFrame) Unpivot(ids []string, nameColumn, valueColumn string, values ...any) DataFrame {
	return df.then("Unpivot", plan.Unpivot{
		Input: df.node, Keep: list.Map(ids, expr.Col),
		NameColumn: nameColumn, ValueColumns: []string{valueColumn}, IncludeNulls: true,
		Groups: list.Map(columns(values), func(value expr.Expr) plan.UnpivotGroup {
			return plan.UnpivotGroup{Values: []expr.Expr{value}}
		}),
	})
}
