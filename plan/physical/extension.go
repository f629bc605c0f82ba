package physical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/plan"
)

// execute plans a node that brings its own operator.
func (p *planner) execute(n plan.Executable) (stream, error) {
	input, needs := n.Inputs()[0], n.Needs()
	s, err := p.arranged(input, needs)
	if err == nil && needs.WholePartitions {
		s, err = p.inSequence(s)
	}
	if err != nil {
		return s, err
	}
	s = s.keeping(input.Output()).through(n.String(), executableStep{hold(p, n)})
	s.traits |= compound
	return s.giving(n.Output()), nil
}

func (p *planner) arranged(input plan.Node, needs plan.Needs) (stream, error) {
	if len(needs.Together) == 0 && len(needs.Order) > 0 {
		return p.sortPartitions(plan.Sort{Input: input, Keys: needs.Order, WithinPartitions: true})
	}
	s, err := p.plan(input)
	if err != nil || len(needs.Together) == 0 {
		return s, err
	}
	return p.grouped(s, needs.Together, needs.Order)
}

type executableStep struct{ Node handle[plan.Executable] }

func (e executableStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	pipelines, err := s.open(inputs[0])
	if err != nil {
		return nil, err
	}
	operator, err := e.Node.in(s).Operator(s.job)
	return appendOperators(pipelines, operator), err
}
