package optimizer

import (
	"math"
	"math/bits"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

const (
	// mostSearched is the number of inputs for which every order is tried. Beyond it, the smallest joins are made first.
	mostSearched = 10
)

// orderJoins puts each tree of inner joins in the order of least estimated cost, among those that keep its hints.
func (o *optimizer) orderJoins(node plan.Node) plan.Node {
	if retain, ok := node.(plan.Retain); ok {
		return whereRowsMayMove(retain, o.orderJoins)
	}
	// Semi and anti joins only filter, so they may go ahead of the joins beneath them.
	var filters []plan.Join
	core := node
	for n, ok := asJoin(core); ok && isMovableFilter(n); n, ok = asJoin(core) {
		filters = append(filters, n)
		core = n.Left
	}
	g := &graph{}
	written := g.add(core)
	if len(g.inputs) < 2 || len(g.inputs) > 64 {
		return algebra.MapInputs(node, o.orderJoins)
	}
	for i := range g.inputs {
		g.inputs[i].node = o.orderJoins(g.inputs[i].node)
	}
	g.connect(o.estimator)
	var above []plan.Join
	for _, filter := range slices.Backward(filters) {
		filter.Right = o.orderJoins(filter.Right)
		if !g.filterInput(filter, o.estimator) {
			above = append(above, filter)
		}
	}
	var joined plan.Node
	if best := g.best(); g.canReorder(written) && g.isBetter(best, written) && !g.strandsLate(best, written) {
		joined = g.build(best)
	} else {
		joined = g.asWritten(written)
	}
	for _, filter := range above {
		filter.Left = joined
		joined = filter
	}
	return algebra.Only(joined, node.Output())
}

// isMovableFilter reports whether a join is a semi or anti join with no hint about its left input, which would change.
func isMovableFilter(n plan.Join) bool {
	isFilter := n.Type == plan.SemiJoin || n.Type == plan.AntiJoin
	return isFilter && (n.Hint.Strategy == "" || n.Hint.Side == plan.RightSide)
}

// whereRowsMayMove applies a rule to those parts of a plan beneath a Retain that do not decide which partition a row
// is in: those beneath an exchange that places rows by their values.
func whereRowsMayMove(node plan.Node, apply func(plan.Node) plan.Node) plan.Node {
	if n, ok := node.(plan.Repartition); ok && placesByValue(n) {
		return apply(n)
	}
	return algebra.MapInputs(node, func(input plan.Node) plan.Node { return whereRowsMayMove(input, apply) })
}

// asJoin returns the join that a node is, beneath any steps that only leave out columns, if its condition may be moved.
func asJoin(node plan.Node) (plan.Join, bool) {
	if n, ok := node.(plan.Project); ok && all(n.Exprs, isColumn) {
		return asJoin(n.Input)
	}
	n, ok := node.(plan.Join)
	return n, ok && (n.Condition == nil || !n.Condition.Has(expr.Positional))
}

// lacksEquality reports whether any of the inner joins at the top of a plan has none.
func lacksEquality(node plan.Node) bool {
	n, ok := asJoin(node)
	if !ok || n.Type != plan.InnerJoin {
		return false
	}
	hasEquality := slices.ContainsFunc(algebra.Conditions(n.Condition), isEquality)
	return !hasEquality || lacksEquality(n.Left) || lacksEquality(n.Right)
}

// tree is a way to join a set of a graph's inputs.
type tree struct {
	inputs      inputSet
	left, right *tree
	rows, cost  float64
	// written is the join, in the tree that the query spells.
	written plan.Join
}

func (t *tree) input() int { return bits.TrailingZeros64(uint64(t.inputs)) }

func (g *graph) leaf(i int) *tree { return &tree{inputs: 1 << i, rows: g.inputs[i].rows} }

func (g *graph) pair(left, right *tree, rows float64) *tree {
	cost := g.costOfPair(left, right, rows)
	if left.rows < right.rows {
		left, right = right, left
	}
	return &tree{inputs: left.inputs | right.inputs, left: left, right: right, rows: rows, cost: cost}
}

// costOfPair is the cost of two trees and of their join, whose build side is the smaller.
func (g *graph) costOfPair(left, right *tree, rows float64) float64 {
	if !g.keepsHints(left.inputs, right.inputs) {
		return math.Inf(1)
	}
	cost := max(left.rows, right.rows) + indexCost*min(left.rows, right.rows) + rows
	if !g.hasKey(left.inputs, right.inputs) {
		cost += left.rows * right.rows
	}
	return left.cost + right.cost + cost
}

func (g *graph) costed(t *tree) *tree {
	if t.left == nil {
		return g.leaf(t.input())
	}
	return g.pair(g.costed(t.left), g.costed(t.right), g.rows(t.inputs))
}

func (g *graph) best() *tree {
	trees := make([]*tree, len(g.inputs))
	for i := range trees {
		trees[i] = g.leaf(i)
	}
	for len(trees) > mostSearched {
		trees = g.joinCheapest(trees)
	}
	// Each subset of the trees is best joined from the best ways to join two of its parts.
	best := make([]*tree, 1<<len(trees))
	for set := 1; set < len(best); set++ {
		lowest := set & -set
		if set == lowest {
			best[set] = trees[bits.TrailingZeros(uint(set))]
			continue
		}
		rows := g.rows(best[lowest].inputs | best[set^lowest].inputs)
		for part := (set - 1) & set; part > set^part; part = (part - 1) & set {
			if best[set] != nil && best[part].cost+best[set^part].cost >= best[set].cost {
				continue
			}
			if best[set] == nil || g.costOfPair(best[part], best[set^part], rows) < best[set].cost {
				best[set] = g.pair(best[part], best[set^part], rows)
			}
		}
	}
	return best[len(best)-1]
}

// joinCheapest joins the two trees that have a key and give the fewest rows.
func (g *graph) joinCheapest(trees []*tree) []*tree {
	first, second, least := 0, 1, math.Inf(1)
	for i, left := range trees {
		for j, right := range trees[:i] {
			rows := min(left.rows*right.rows, largestGuess) * largestGuess
			if g.hasKey(left.inputs, right.inputs) {
				rows = g.rows(left.inputs | right.inputs)
			}
			if rows < least && g.keepsHints(left.inputs, right.inputs) {
				first, second, least = j, i, rows
			}
		}
	}
	trees[first] = g.pair(trees[first], trees[second], g.rows(trees[first].inputs|trees[second].inputs))
	return slices.Delete(trees, second, second+1)
}

func (g *graph) build(t *tree) plan.Node {
	if t.left == nil {
		return g.inputs[t.input()].node
	}
	on := g.equalities(t.left.inputs, t.right.inputs)
	for _, p := range g.predicates {
		testedIn := func(side *tree) bool { return side.left != nil && side.inputs.has(p.inputs) }
		if t.inputs.has(p.inputs) && !testedIn(t.left) && !testedIn(t.right) {
			on = append(on, p.condition)
		}
	}
	hint := g.hintFor(t.left.inputs, t.right.inputs)
	var late []expr.Expr
	for _, c := range g.late {
		if t.inputs.has(c.within) && !t.left.inputs.has(c.within) && !t.right.inputs.has(c.within) {
			late = append(late, c.condition)
		}
	}
	join := plan.Join{Left: g.build(t.left), Right: g.build(t.right), Condition: scalar.Conjunction(on), Hint: hint}
	return algebra.Where(join, late...)
}

func (g *graph) asWritten(t *tree) plan.Node {
	if t.left == nil {
		return g.inputs[t.input()].node
	}
	return t.written.WithInputs(g.asWritten(t.left), g.asWritten(t.right))
}

// isBetter reports whether an order is worth taking in the place of the written one.
func (g *graph) isBetter(t, written *tree) bool {
	if g.missesKey(written) {
		return !math.IsInf(t.cost, 1)
	}
	return t.cost < worthwhile*g.costed(written).cost
}

// strandsLate reports whether an order would pair all rows of two inputs below its top, where the written one has a
// condition at each join. A band such as a.t BETWEEN b.t - 5 AND b.t + 5 can fail, and so would wait for the top.
func (g *graph) strandsLate(t, written *tree) bool {
	var lacksCondition func(t *tree) bool
	lacksCondition = func(t *tree) bool {
		return t.left != nil && (t.written.Condition == nil || lacksCondition(t.left) || lacksCondition(t.right))
	}
	return len(g.late) > 0 && (g.crosses(t.left) || g.crosses(t.right)) && !lacksCondition(written)
}

// crosses reports whether any join of a tree has no key.
func (g *graph) crosses(t *tree) bool {
	return t.left != nil && (!g.hasKey(t.left.inputs, t.right.inputs) || g.crosses(t.left) || g.crosses(t.right))
}

// missesKey reports whether a written join pairs all rows of its sides, though other conditions imply a key for it, as
// for a and b in FROM a, b, c WHERE a.k = c.k AND b.k = c.k.
func (g *graph) missesKey(t *tree) bool {
	if t.left == nil {
		return false
	}
	hasEquality := slices.ContainsFunc(algebra.Conditions(t.written.Condition), isEquality)
	return !hasEquality && g.hasKey(t.left.inputs, t.right.inputs) || g.missesKey(t.left) || g.missesKey(t.right)
}

// canReorder keeps the order of joins with a key that can fail, since an earlier join may guard it, unless that order
// pairs all rows of two inputs.
func (g *graph) canReorder(written *tree) bool {
	values := slices.Concat(list.Map(g.classes, func(c *class) []member { return c.members })...)
	return len(g.inputs) > 2 && (all(values, func(m member) bool { return isSafe(m.value) }) || g.crosses(written))
}

// filterInput moves a semi or anti join onto the one input that it reads, unless the joins leave fewer rows than that
// input has.
func (g *graph) filterInput(filter plan.Join, x estimator) bool {
	if filter.Condition == nil || !isSafe(*filter.Condition) {
		return false
	}
	read := g.inputsOf(*filter.Condition)
	if !read.isSingle() {
		return false
	}
	in := &g.inputs[bits.TrailingZeros64(uint64(read))]
	if worthwhile*in.rows > g.rows(1<<len(g.inputs)-1) {
		return false
	}
	filter.Left = in.node
	in.node, in.estimate = filter, x.estimate(filter)
	return true
}
