package optimizer

import (
	"math/bits"
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// A hint survives the ordering of joins in one of two ways.
//
// One that names an input moves with it. In
//
//	SELECT /*+ BROADCAST(items) */ * FROM sales JOIN items USING (item) JOIN shops USING (shop)
//
// shops may be joined first, but the first join that reads items must have sales on its other side, and gets the hint.
// An order that has no place for some hint is never chosen, and the written order has a place for all.
//
// One that describes a join, and not one input, keeps that join as it is written. See [isFixedByHint].

// inputHint is a hint on an input of a graph.
type inputHint struct {
	// join is the written join that had the hint. Both of its inputs point to it if the hint names neither.
	join *plan.Join
	// partners are the inputs that the written join had keys with, if any.
	partners inputSet
}

// isFixedByHint reports whether a join has keys, and a hint that would lose its meaning with other inputs or keys: one
// that names neither side, or whose hot keys have a value for each equality.
func isFixedByHint(n plan.Join) bool {
	keys := len(list.Filter(algebra.Conditions(n.Condition), isEquality))
	if n.Hint.Strategy == "" || keys == 0 {
		return false
	}
	if n.Hint.Side == plan.EitherSide {
		return true
	}
	// Fewer values than equalities may be meant for a join that only the new order makes, as in FROM a, b, c.
	return len(n.Hint.HotKeys) > 0 && (len(n.Hint.HotKeys[0]) >= keys || !lacksEquality(n))
}

// findPartners fills in the partners of each hinted input, once the keys are known.
func (g *graph) findPartners() {
	for i := range g.inputs {
		hint, own := &g.inputs[i].hint, inputSet(1)<<i
		if hint.join == nil {
			continue
		}
		for _, equality := range list.Filter(algebra.Conditions(hint.join.Condition), isEquality) {
			read := g.inputsOf(equality)
			if others := read &^ own; read.has(own) && g.hasKey(own, others) {
				hint.partners |= others
			}
		}
	}
}

// hintOn returns the hint of a set that is one input.
func (g *graph) hintOn(set inputSet) inputHint {
	if !set.isSingle() {
		return inputHint{}
	}
	return g.inputs[bits.TrailingZeros64(uint64(set))].hint
}

// keepsHints reports whether a join of two sets of inputs can follow the hints on both.
func (g *graph) keepsHints(left, right inputSet) bool {
	l, r := g.hintOn(left), g.hintOn(right)
	if l.partners != 0 && l.partners&right == 0 || r.partners != 0 && r.partners&left == 0 {
		return false
	}
	return l.join == nil || r.join == nil || l.join.Hint.Strategy == r.join.Hint.Strategy
}

// hintFor returns the hint of a join of two sets of inputs that keeps their hints. As in a written join, a strategy
// that both sides ask for leaves the choice of side to the planner.
func (g *graph) hintFor(left, right inputSet) (hint plan.JoinHint) {
	switch l, r := g.hintOn(left).join, g.hintOn(right).join; {
	case l != nil && r != nil:
		hint = l.Hint
		hint.Side = plan.EitherSide
		if l != r {
			hint.HotKeys = slices.Concat(l.Hint.HotKeys, r.Hint.HotKeys)
		}
	case l != nil:
		hint = l.Hint
		hint.Side = plan.LeftSide
	case r != nil:
		hint = r.Hint
		hint.Side = plan.RightSide
	}
	return hint
}
