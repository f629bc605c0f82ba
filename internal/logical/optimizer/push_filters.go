package optimizer

import (
	"slices"
	"sync"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// pushFilters moves each condition as near to the scans as it can go, and tells each scan what it may skip by. What it
// does at a join is in push_filters_join.go.
func (o *optimizer) pushFilters(root plan.Node) plan.Node {
	return pusher{optimizer: o}.push(root, nil)
}

// largestInlined bounds the nodes that a condition may gain by passing a projection. Without a bound, a chain of
// steps that each read the last one's result twice would double it at each.
const largestInlined = 200

type pusher struct {
	*optimizer
	// pinned is set where a Retain above depends on which partition each row is in.
	pinned bool
}

// push returns a plan for the rows of the node that pass the conditions, which are tried in order.
func (p pusher) push(node plan.Node, conditions []expr.Expr) plan.Node {
	switch n := node.(type) {
	case plan.Filter:
		return p.push(n.Input, slices.Concat(scalar.Conjuncts(n.Condition), conditions))
	case plan.Scan:
		if !p.pinned {
			skipping, _ := divide(conditions, isSafe)
			n.Filters = withoutRepeats(slices.DeleteFunc(skipping, expr.Expr.IsTangled))
		}
		return where(n, conditions)
	case plan.Join:
		return p.join(n, conditions)
	case plan.Union:
		return p.union(n, conditions)
	case logical.Permeable:
		passed := algebra.SetOf(n.Passes())
		moved, kept := divide(conditions, func(e expr.Expr) bool { return !p.pinned && passed.Covers(e) && isSafe(e) })
		inputs := slices.Clone(node.Inputs())
		for i := range inputs {
			inputs[i] = p.push(inputs[i], moved)
			moved = nil // they go only into the first input
		}
		return where(node.WithInputs(inputs...), kept)
	case plan.Retain:
		p.pinned = true
	case plan.Repartition:
		p.pinned = p.pinned && !placesByValue(n)
	}
	below, canPass := p.passage(node)
	if isPositional(node) {
		canPass = never
	}
	moved, kept := divide(conditions, canPass)
	moved = p.restated(moved, below)
	node = algebra.MapInputs(node, func(input plan.Node) plan.Node { return p.push(input, withoutTrue(moved)) })
	return where(node, kept)
}

// restated returns conditions over the input of a step whose columns are the given values there.
func (p pusher) restated(conditions []expr.Expr, values algebra.Substitution) (restated []expr.Expr) {
	if len(values) == 0 {
		return conditions
	}
	isReplaced := func(node expr.Expr) bool {
		_, ok := values[node.ID]
		return ok && isColumn(node)
	}
	for _, condition := range conditions {
		if algebra.Any(condition, isReplaced) {
			restated = append(restated, scalar.Conjuncts(p.simplify(values.Apply(condition)))...)
		} else {
			restated = append(restated, condition)
		}
	}
	return restated
}

// isOverManyFilters reports whether a projection ends a long chain of filters and projections. If each of those
// conditions took in the values beneath it, each value would be computed again for every one of them.
func isOverManyFilters(n plan.Project) bool {
	const mostFilters, mostSteps = 24, 100
	filters, node := 0, n.Input
	for steps := 0; steps < mostSteps && filters <= mostFilters; steps++ {
		switch n := node.(type) {
		case plan.Filter:
			node, filters = n.Input, filters+len(scalar.Conjuncts(n.Condition))
		case plan.Project:
			node = n.Input
		default:
			return false
		}
	}
	return filters > mostFilters
}

// beneathChain returns the values of those aliases of a chain that are small enough to inline, over its input.
func beneathChain(n plan.Compute) (algebra.Substitution, func(expr.Expr) bool) {
	values, known := algebra.Substitution{}, algebra.SetOf(n.Input.Output())
	canPass := func(e expr.Expr) bool { return known.Covers(e) && growth(e, values) <= largestInlined }
	for _, alias := range n.Exprs {
		if value := alias.Unaliased(); canPass(value) {
			values[alias.ID], known[alias.ID] = values.Apply(value), true
		}
	}
	return values, canPass
}

func never(expr.Expr) bool  { return false }
func always(expr.Expr) bool { return true }

// passage says which conditions can go beneath a step with one input, and what its columns are there.
func (p pusher) passage(node plan.Node) (below algebra.Substitution, canPass func(expr.Expr) bool) {
	switch n := node.(type) {
	case plan.Project:
		below = algebra.Aliases(n.Exprs)
		isLong := sync.OnceValue(func() bool { return isOverManyFilters(n) })
		return below, func(e expr.Expr) bool {
			nodes := growth(e, below)
			return nodes == 0 || nodes <= largestInlined && !isLong()
		}
	case plan.Compute:
		return beneathChain(n)
	case plan.Aggregate:
		if len(n.Keys) > 0 {
			return algebra.Definitions(n.Keys), overGroups(list.Map(n.Keys, expr.Expr.Column))
		}
	case plan.Window:
		return nil, overGroups(list.Map(n.PartitionBy, expr.Expr.Column))
	case plan.Generate:
		kept := algebra.SetOf(n.Keep)
		return nil, func(e expr.Expr) bool { return kept.Covers(e) && (n.Outer || isSafe(e)) }
	case plan.Expand:
		return nil, unchangedBy(n).Covers
	case plan.Sort, plan.Repartition, plan.Coalesce:
		if !p.pinned {
			return nil, always
		}
	}
	return nil, never
}

// overGroups admits the conditions that are the same for all rows with equal keys. Zero equals minus zero, and only a
// plain comparison is sure not to tell them apart.
func overGroups(keys []expr.Column) func(expr.Expr) bool {
	set := algebra.SetOf(keys)
	exact := algebra.SetOf(list.Filter(keys, func(c expr.Column) bool { return !holdsFloats(c.Ref()) }))
	return func(e expr.Expr) bool { return exact.Covers(e) || set.Covers(e) && isFact(e) }
}

func holdsFloats(e expr.Expr) bool {
	return e.Type.Contains(types.KindFloat) || e.Type.Contains(types.KindDouble)
}

// unchangedBy returns the input columns that all projections pass on.
func unchangedBy(n plan.Expand) algebra.Set {
	set := algebra.Set{}
	for i, column := range n.Columns {
		set[column.ID] = all(n.Projections, func(exprs []expr.Expr) bool { return exprs[i].SameAs(column.Ref()) })
	}
	return set
}

// placesByValue reports whether a row's partition depends on nothing but the row.
func placesByValue(n plan.Repartition) bool {
	switch n.By.Method {
	case partitioner.MethodHash, partitioner.MethodDirect, partitioner.MethodBounds:
		return !slices.ContainsFunc(n.By.Exprs(), func(e expr.Expr) bool { return e.Has(expr.Positional) })
	}
	return false
}

// growth counts the nodes of the values, other than plain columns, that a substitution puts into e.
func growth(e expr.Expr, s algebra.Substitution) (nodes int) {
	for node := range e.Nodes() {
		if value, ok := s[node.ID]; ok && isColumn(node) {
			nodes += size(value) - 1
		}
	}
	if nodes > 0 {
		nodes += size(e)
	}
	return nodes
}

func size(e expr.Expr) (nodes int) {
	for range e.Nodes() {
		nodes++
	}
	return nodes
}

// divide splits conditions into those that go ahead and those that stay. One that can fail overtakes none: in
// b <> 0 AND a / b > 1, the division moves only if its guard does. None overtakes one that depends on where a row is.
func divide(conditions []expr.Expr, canMove func(expr.Expr) bool) (moved, kept []expr.Expr) {
	for i, condition := range conditions {
		switch {
		case condition.Has(expr.Positional):
			return moved, append(kept, conditions[i:]...)
		case canMove(condition) && (len(kept) == 0 || isSafe(condition)):
			moved = append(moved, condition)
		default:
			kept = append(kept, condition)
		}
	}
	return moved, kept
}

func withoutTrue(conditions []expr.Expr) []expr.Expr {
	return list.Filter(conditions, func(e expr.Expr) bool { return !isTrue(e) })
}

func where(node plan.Node, conditions []expr.Expr) plan.Node {
	return algebra.Where(node, withoutRepeats(withoutTrue(conditions))...)
}

func (p pusher) union(n plan.Union, conditions []expr.Expr) plan.Node {
	moved, kept := divide(conditions, always)
	return where(algebra.MapInputs(n, func(part plan.Node) plan.Node {
		renamed := algebra.Substitution{}
		for i, column := range part.Output() {
			renamed[n.Columns[i].ID] = column.Ref()
		}
		return p.push(part, list.Map(moved, renamed.Apply))
	}), kept)
}
