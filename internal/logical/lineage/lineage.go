// Package lineage follows the columns of an analyzed plan back to the scans that they come from. Whatever stores rows
// uses it, so that a copy loses nothing that a query has no use for: annotations, and digits below a microsecond.
package lineage

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// definitions returns, for each column that a step makes, the expressions over its inputs that may give its value. It
// is false for a step of which that is not known.
func definitions(node plan.Node) (_ map[expr.ID][]expr.Expr, known bool) {
	defined := map[expr.ID][]expr.Expr{}
	define := func(columns []expr.Column, values []expr.Expr) {
		for i, column := range columns {
			defined[column.ID] = append(defined[column.ID], values[i])
		}
	}
	switch n := node.(type) {
	case plan.Project:
		define(n.Output(), n.Exprs)
	case plan.Reuse:
		define(n.Output(), n.Exprs)
	case plan.Aggregate:
		define(n.Output(), slices.Concat(n.Keys, n.Aggregates))
	case plan.Union:
		for _, part := range n.Parts {
			define(n.Columns, algebra.Refs(part.Output()))
		}
	case plan.Expand:
		for _, projection := range n.Projections {
			define(n.Columns, projection)
		}
	case plan.Window:
		for _, call := range n.Calls {
			defined[call.Column.ID] = []expr.Expr{call.Call}
		}
	case plan.Generate:
		for i, item := range n.Items {
			args := []expr.Expr{n.Collection, expr.Lit(i)}
			defined[item.ID] = []expr.Expr{{Kind: expr.KindCall, Name: partOf, Type: item.Type, Args: args}}
		}
	case plan.Filter, plan.Sort, plan.Limit, plan.Sample, plan.Join,
		plan.Repartition, plan.Coalesce, plan.Retain, plan.Shared, plan.Sharing:
	default:
		return nil, false
	}
	return defined, true
}

// partOf names a call that stands for any element, key or value of a collection, by its position in the type's Fields.
const partOf = "part of"
