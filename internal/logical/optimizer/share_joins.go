package optimizer

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// shareJoins runs once a join that a plan repeats, even if its uses want different rows and columns of it. In
//
//	WITH j AS (SELECT * FROM t JOIN u ON a = x)
//	SELECT b FROM j WHERE b > 1 UNION ALL SELECT y FROM j WHERE y > 2
//
// the join gives b and y of the rows with b > 1 OR y > 2. Those are held, and each use filters them again.
//
// That can lose: apart, each use may filter an input of the join down to a few rows, or be reordered with the joins
// above it. So the rule optimizes the plan both ways, and compares the estimated costs.
func (o *optimizer) shareJoins(root plan.Node) plan.Node {
	if steps, joins := countSteps(root); joins < 2 || steps > mostStepsTried || reusesParts(root) {
		return root
	}
	whole := algebra.Classify(root)
	candidates := repeatedJoins(whole)
	if len(candidates) == 0 {
		return root
	}
	o.Statistics = &remembered{Statistics: o.Statistics}
	best := o.trialOf(root)
	var chosen []*algebra.Shape
	trials := 0
	for _, candidate := range candidates {
		with := append(slices.Clip(chosen), candidate)
		marked, ok := markUses(whole, with)
		if !ok || trials == mostTrials {
			continue
		}
		trials++
		marked = o.toFixedPoint(marked)
		demands := demandsOf(marked)
		if !all(slices.Collect(maps.Values(demands)), o.canShare) {
			continue
		}
		shared, own := o.trialOf(o.shareUses(marked, demands)), demands[len(with)]
		margin := worthwhile
		if isFilteredAndJoined(shared.root, len(with), false) {
			margin = worthLosingKeyFilters
		}
		if len(own) > 0 && (wantSameGroups(own) || shared.cost() < margin*best.cost()) {
			best, chosen = shared, with
		}
	}
	return best.root
}

// trial is a plan with the cost that it would have once optimized, which is worked out only if it is asked for.
type trial struct {
	root plan.Node
	cost func() float64
}

func (o *optimizer) trialOf(root plan.Node) trial {
	return trial{root, sync.OnceValue(func() float64 {
		// One round comes near enough to the fixed point.
		return o.cost(o.apply(root, slices.Concat(o.rules.repeated, o.rules.last)...))
	})}
}

// wantSameGroups reports whether all demands are on an aggregate, and filter it alike. Sharing it then needs no costs.
func wantSameGroups(demands []demand) bool {
	_, isAggregate := demands[0].part.(plan.Aggregate)
	first := demands[0].filter()
	return isAggregate && all(demands[1:], func(d demand) bool { return d.filter().SameAs(first) })
}

// Each trial optimizes the whole plan, so these bound the time that the rule takes.
const (
	mostTrials     = 3
	mostStepsTried = 1000
)

// worthLosingKeyFilters takes the place of worthwhile where the uses want different rows, and go on to be joined. As it
// runs, a join filters the scans on its probe side by the keys of its build side. It cannot do so within a shared
// part, and the estimates do not tell how much that loses.
const worthLosingKeyFilters = 0.5

// isFilteredAndJoined reports whether a use of a shared part has a filter of its own, and an equi-join above it.
func isFilteredAndJoined(node plan.Node, number int, joined bool) bool {
	switch n := node.(type) {
	case plan.Join:
		joined = joined || slices.ContainsFunc(algebra.Conditions(n.Condition), isEquality)
	case plan.Filter:
		input := n.Input
		if narrowing, ok := input.(plan.Project); ok {
			input = narrowing.Input
		}
		if shared, ok := input.(plan.Shared); ok && shared.Number == number && joined {
			return true
		}
	}
	return slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool {
		return isFilteredAndJoined(input, number, joined)
	})
}

// reusesParts reports whether a plan has a [plan.Sharing], whose parts must see all of their uses.
func reusesParts(root plan.Node) (found bool) {
	algebra.Walk(root, func(node plan.Node) {
		_, isSharing := node.(plan.Sharing)
		found = found || isSharing
	})
	return found
}

func countSteps(root plan.Node) (steps, joins int) {
	algebra.Walk(root, func(node plan.Node) {
		steps++
		if _, ok := node.(plan.Join); ok {
			joins++
		}
	})
	return steps, joins
}

// mayStopEarly reports whether a limit may stop a step before it has read all of its input, given whether it may stop
// the step above. Holding the rows of such a step would compute them all.
func mayStopEarly(node plan.Node, above bool) bool {
	switch node.(type) {
	case plan.Limit:
		return true
	case plan.Aggregate, plan.Sort, plan.Window:
		return false
	}
	return above
}

// visitShareable visits, parents first, the parts that may be held: not those beneath a Retain, or that may stop early.
func visitShareable(p algebra.Part, limited bool, visit func(algebra.Part)) {
	if _, pins := p.Node.(plan.Retain); pins {
		return
	}
	if limited = mayStopEarly(p.Node, limited); !limited {
		visit(p)
	}
	for _, input := range p.Inputs {
		visitShareable(input, limited, visit)
	}
}

// repeatedJoins returns the repeated parts that hold a join and are worth a trial, those around others first. None
// ends in a projection, which is better left to each use, to compute for only its own rows.
func repeatedJoins(whole algebra.Part) (found []*algebra.Shape) {
	uses := map[*algebra.Shape]int{}
	visitShareable(whole, false, func(p algebra.Part) { uses[p.Shape]++ })
	settled := map[*algebra.Shape]bool{}
	visitShareable(whole, false, func(p algebra.Part) {
		switch p.Node.(type) {
		case plan.Join, plan.Filter:
			// What is only ever an input of this step is tried as a piece of it.
			for _, input := range p.Inputs {
				settled[input.Shape] = settled[input.Shape] || uses[input.Shape] == uses[p.Shape]
			}
		case plan.Aggregate:
		default:
			return
		}
		if uses[p.Shape] > 1 && !settled[p.Shape] {
			settled[p.Shape] = true
			if _, joins := countSteps(p.Node); joins > 0 {
				found = append(found, p.Shape)
			}
		}
	})
	slices.SortFunc(found, func(a, b *algebra.Shape) int { return cmp.Compare(b.ID, a.ID) })
	return found
}
