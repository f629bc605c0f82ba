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
	s := &sharing{uses: map[*shape]int{}, numbers: map[*shape]int{}, readers: map[int]int{}}
	algebra.Walk(root, func(node plan.Node) {
		if shared, ok := node.(plan.Shared); ok {
			s.lastNumber = max(s.lastNumber, shared.Number)
		}
	})
	whole := classify(root)
	s.count(whole)
	return s.share(whole)
}

type sharing struct {
	uses, numbers map[*shape]int
	lastNumber    int
	// readers counts the uses of each part that is shared already, by its number.
	readers map[int]int
}

func (p part) isWorthHolding() bool {
	switch p.node.(type) {
	case plan.Aggregate, plan.Limit:
		return true
	}
	return false
}

// count leaves out what lies within a part that will not run, and what a Retain sees.
func (s *sharing) count(p part) {
	if _, pins := p.node.(plan.Retain); pins {
		return
	}
	s.uses[p.shape]++
	shared, isShared := p.node.(plan.Shared)
	if isShared {
		s.readers[shared.Number]++
	}
	if s.uses[p.shape] > 1 && (isShared || p.isWorthHolding()) {
		return
	}
	for _, input := range p.inputs {
		s.count(input)
	}
}

func (s *sharing) share(p part) plan.Node {
	if _, pins := p.node.(plan.Retain); pins || len(p.inputs) == 0 {
		return p.node
	}
	node := p.node.WithInputs(list.Map(p.inputs, s.share)...)
	if shared, ok := node.(plan.Shared); ok && s.readers[shared.Number] == 1 {
		return shared.Input // its other uses were in copies of a part that now runs once
	}
	if s.uses[p.shape] < 2 || !p.isWorthHolding() {
		return node
	}
	if s.numbers[p.shape] == 0 {
		s.lastNumber++
		s.numbers[p.shape] = s.lastNumber
	}
	return plan.Shared{Input: node, Number: s.numbers[p.shape]}
}
