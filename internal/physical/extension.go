package physical

import (
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/plan"
)

// execute plans a node that brings its own operator.
func (p *planner) execute(n planning.Executable) (stream, error) {
	input, needs := n.Inputs()[0], n.Needs()
	step := executableStep{Node: hold(p, n)}
	others, err := list.TryMap(n.Inputs()[1:], func(other plan.Node) (heldRows, error) { return p.holding(other, "") })
	if err != nil {
		return stream{}, err
	}
	s, err := p.arranged(input, needs)
	if err == nil && needs.WholePartitions {
		s, err = p.inSequence(s)
	}
	if err != nil {
		return s, err
	}
	s = s.keeping(input.Output()).through(n.String(), nil)
	for _, other := range others {
		step.Others, s.root.earlier = append(step.Others, hold(p, other.store)), append(s.root.earlier, other.filled.root)
	}
	s.root.Step = step
	s.traits |= compound
	return s.giving(n.Output()), nil
}

func (p *planner) arranged(input plan.Node, needs planning.Needs) (stream, error) {
	if len(needs.Together) == 0 && len(needs.Order) > 0 {
		return p.sortPartitions(plan.Sort{Input: input, Keys: needs.Order, WithinPartitions: true})
	}
	s, err := p.plan(input)
	if err != nil || len(needs.Together) == 0 {
		return s, err
	}
	return p.grouped(s, needs.Together, needs.Order)
}

type executableStep struct {
	Node   handle[planning.Executable]
	Others []handle[*shuffle.Store]
}

func (e executableStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	pipelines, err := s.open(inputs[0])
	if err != nil {
		return nil, err
	}
	scope := s.memory.Child("the rows that " + e.Node.in(s).String() + " needs whole")
	others, err := list.TryMap(e.Others, func(other handle[*shuffle.Store]) (*vector.Batch, error) {
		store := other.in(s)
		rows := vector.NewBatchBuilder(scope, store.Types())
		return rows.Batch(), store.NewReader(scope).Read(exec.PushFunc(rows.Append), list.Map(numbersFrom(0, len(store.Sizes())), store.Whole)...)
	})
	if err != nil {
		return nil, err
	}
	operator, err := e.Node.in(s).Operator(s.job, scope, others)
	return appendOperators(pipelines, operator), err
}
