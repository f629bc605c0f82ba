package optimizer

import (
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// shareAggregates runs once an aggregate or a limit that a plan repeats exactly, as where it uses a WITH query twice.
// Their rows are few enough to hold without asking the cost. Both uses then also see the same sums of floats, which
// would otherwise depend on the order of adding.
func (o *optimizer) shareAggregates(root plan.Node) plan.Node {
	s := &sharing{uses: map[*algebra.Shape]int{}, numbers: map[*algebra.Shape]int{}, readers: map[int]int{}}
	algebra.Walk(root, func(node plan.Node) {
		if shared, ok := node.(plan.Shared); ok {
			s.lastNumber = max(s.lastNumber, shared.Number)
		}
	})
	whole := algebra.Classify(root)
	s.count(whole)
	return s.share(whole)
}

type sharing struct {
	uses, numbers map[*algebra.Shape]int
	lastNumber    int
	// readers counts the uses of each part that is shared already, by its number.
	readers map[int]int
}

func isWorthHolding(p algebra.Part) bool {
	switch p.Node.(type) {
	case plan.Aggregate, plan.Limit:
		return true
	}
	return false
}

// count leaves out what lies within a part that will not run, and what a Retain sees.
func (s *sharing) count(p algebra.Part) {
	if _, pins := p.Node.(plan.Retain); pins {
		return
	}
	s.uses[p.Shape]++
	shared, isShared := p.Node.(plan.Shared)
	if isShared {
		s.readers[shared.Number]++
	}
	if s.uses[p.Shape] > 1 && (isShared || isWorthHolding(p)) {
		return
	}
	for _, input := range p.Inputs {
		s.count(input)
	}
}

func (s *sharing) share(p algebra.Part) plan.Node {
	if _, pins := p.Node.(plan.Retain); pins || len(p.Inputs) == 0 {
		return p.Node
	}
	node := p.Node.WithInputs(list.Map(p.Inputs, s.share)...)
	if shared, ok := node.(plan.Shared); ok && s.readers[shared.Number] == 1 {
		return shared.Input // its other uses were in copies of a part that now runs once
	}
	if s.uses[p.Shape] < 2 || !isWorthHolding(p) {
		return node
	}
	if s.numbers[p.Shape] == 0 {
		s.lastNumber++
		s.numbers[p.Shape] = s.lastNumber
	}
	return plan.Shared{Input: node, Number: s.numbers[p.Shape]}
}
