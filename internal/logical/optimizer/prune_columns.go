package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// pruneColumns reads, computes and carries only the columns that something uses.
func (o *optimizer) pruneColumns(root plan.Node) plan.Node { return exactly(root, root.Output()) }

// exactly returns a plan for just these columns of the node, in this order.
func exactly(node plan.Node, columns []expr.Column) plan.Node {
	return algebra.Only(prune(node, algebra.SetOf(columns)), columns)
}

// narrowed returns a plan for just the needed columns, for a step that holds or moves rows.
func narrowed(node plan.Node, needed algebra.Set) plan.Node {
	node = prune(node, needed)
	return algebra.Only(node, list.Filter(node.Output(), needed.Has))
}

// prune returns a plan for at least the needed columns of the node.
func prune(node plan.Node, needed algebra.Set) plan.Node {
	isNeeded := func(definition expr.Expr) bool { return needed[definition.ID] }
	switch n := node.(type) {
	case plan.Scan:
		kept := positions(n.Columns, needed.With(n.Filters...))
		n.Columns, n.Fields = list.Pick(n.Columns, kept), list.Pick(n.Fields, kept)
		return n
	case plan.Values:
		kept := positions(n.Columns, needed)
		n.Columns, n.Rows = list.Pick(n.Columns, kept), pickEach(n.Rows, kept)
		return n
	case plan.Project:
		n.Exprs = list.Filter(n.Exprs, isNeeded)
		n.Input = prune(n.Input, algebra.Reads(n.Exprs...))
		return n
	case plan.Compute:
		needed = needed.With()
		for _, definition := range slices.Backward(n.Exprs) {
			if isNeeded(definition) {
				needed.Add(definition)
			}
		}
		n.Exprs, n.Input = list.Filter(n.Exprs, isNeeded), prune(n.Input, needed)
		return n
	case plan.Aggregate:
		n.Aggregates = list.Filter(n.Aggregates, isNeeded)
		if len(n.Keys)+len(n.Aggregates) == 0 && !hasFallibleFilter(n.Input) {
			return plan.Values{Rows: [][]expr.Expr{{}}}
		}
		n.Input = prune(n.Input, algebra.Reads(slices.Concat(n.Keys, n.Aggregates)...))
		return n
	case plan.Expand:
		kept := positions(n.Columns, needed)
		n.Columns, n.Projections = list.Pick(n.Columns, kept), pickEach(n.Projections, kept)
		n.Input = prune(n.Input, algebra.Reads(slices.Concat(n.Projections...)...))
		return n
	case plan.Generate:
		n.Keep = list.Filter(n.Keep, needed.Has)
		n.Input = prune(n.Input, algebra.SetOf(n.Keep).With(n.Collection))
		return n
	case plan.Union:
		kept := positions(n.Columns, needed)
		n.Columns = list.Pick(n.Columns, kept)
		return algebra.MapInputs(n, func(part plan.Node) plan.Node { return exactly(part, list.Pick(part.Output(), kept)) })
	case plan.Window:
		n.Calls = list.Filter(n.Calls, func(c plan.WindowCall) bool { return needed[c.Column.ID] })
		if len(n.Calls) == 0 {
			return prune(n.Input, needed)
		}
		if isOnManyWindows(n) {
			return pruneInputs(n, needed, prune)
		}
		return pruneInputs(n, needed, narrowed)
	case plan.Join, plan.Sort, plan.Repartition:
		return pruneInputs(n, needed, narrowed)
	case plan.Filter, plan.Limit, plan.Coalesce, plan.Retain:
		return pruneInputs(n, needed, prune)
	case plan.Sharing:
		return pruneSharing(n, needed)
	case plan.Reuse:
		return pruneReuse(n, needed)
	case logical.Prunable:
		return n.Prune(list.Filter(node.Output(), needed.Has))
	}
	return algebra.MapInputs(node, func(input plan.Node) plan.Node { return exactly(input, input.Output()) })
}

// isOnManyWindows reports whether a window is in so long a run that the planner rearranges it, and then drops each
// column after its last use. A projection between each two would only list all columns again.
func isOnManyWindows(n plan.Window) bool {
	const many = 16
	for range many {
		var ok bool
		if n, ok = n.Input.(plan.Window); !ok {
			return false
		}
	}
	return true
}

// pruneInputs is for a step that passes the columns of its inputs on.
func pruneInputs(node plan.Node, needed algebra.Set, how func(plan.Node, algebra.Set) plan.Node) plan.Node {
	needed = needed.With(algebra.Exprs(node)...)
	return algebra.MapInputs(node, func(input plan.Node) plan.Node { return how(input, needed) })
}

func positions(columns []expr.Column, needed algebra.Set) (kept []int) {
	for i, column := range columns {
		if needed[column.ID] {
			kept = append(kept, i)
		}
	}
	return kept
}

func pickEach(rows [][]expr.Expr, kept []int) [][]expr.Expr {
	return list.Map(rows, func(row []expr.Expr) []expr.Expr { return list.Pick(row, kept) })
}

// hasFallibleFilter reports whether a plan can fail even if none of its columns is read.
func hasFallibleFilter(root plan.Node) (found bool) {
	algebra.Walk(root, func(node plan.Node) {
		filter, ok := node.(plan.Filter)
		found = found || ok && filter.Condition.Has(expr.Fallible)
	})
	return found
}
