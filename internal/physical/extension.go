package physical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// execute plans a node that brings its own operator.
func (p *planner) execute(n logical.Executable) (stream, error) {
	first, asked := n.Inputs()[0], n.Needs()
	others, err := list.TryMap(n.Inputs()[1:], func(other plan.Node) (heldRows, error) { return p.holding(other, "") })
	if err != nil {
		return stream{}, err
	}
	s, err := p.plan(first)
	if err == nil {
		s, err = p.provide(s, needs{grouped: len(asked.Together) > 0, groups: asked.Together, order: asked.Order,
			inSequence: asked.WholePartitions, label: plan.Sort{Keys: asked.Order, WithinPartitions: true}.String()})
	}
	if err != nil {
		return s, err
	}
	// The operator needs only the columns of its inputs, so their plans do not travel with it.
	alone := algebra.MapInputs(n, func(input plan.Node) plan.Node { return algebra.Empty(input.Output()) })
	s = s.keeping(first.Output()).through(n.String(), executableStep{alone.(logical.Executable)})
	for _, other := range others {
		s.root.Reads = append(s.root.Reads, other.asInput())
		s.root.earlier = append(s.root.earlier, other.filled.root)
	}
	s.traits |= stateful
	return s.giving(n.Output()), nil
}

// executableStep passes rows through a node's own operator, which gets all rows of the node's other inputs.
type executableStep struct{ Node logical.Executable }

func (e executableStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	pipelines, err := r.open(n.Inputs[0])
	if err != nil {
		return nil, err
	}
	scope := r.scopeOf(n, "the rows that "+e.Node.String()+" needs whole")
	others, err := list.TryMap(n.Reads, func(other *input) (*vector.Batch, error) {
		store, rows := other.store(), vector.NewBatchBuilder(scope, other.Types)
		all := list.Map(numbersFrom(0, other.Partitions), store.Whole)
		return rows.Batch(), store.NewReader(scope).Read(exec.PushFunc(rows.Append), all...)
	})
	if err != nil {
		return nil, err
	}
	operator, err := e.Node.Operator(r.job, scope, others)
	return appendOperators(pipelines, operator), err
}

func (executableStep) shares(n *node, c Capacity) []share {
	return alsoReading(n.Inputs[0].shares(c), n.Reads...)
}
