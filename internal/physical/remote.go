package physical

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/aggregate"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/operator"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// The nodes of this file are for a runner that cuts a plan into tasks, and has each planned here.

// Receive makes a source again from what it shipped.
func (r Runner) Receive(job *exec.Job, receiver string, data []byte) (exec.Source, error) {
	receive, ok := r.Receivers[receiver]
	if !ok {
		return nil, fault.Internal("the engine has no receiver called %q", receiver)
	}
	return receive(job, data)
}

// Partial gives an aggregate's keys and states, and [Final] makes the result of any number of those.
type Partial struct {
	plan.Aggregate
	States []expr.Column
}

// Final is the second half of an aggregate.
type Final struct{ plan.Aggregate }

// SplitAggregate returns the halves of an aggregate. The second is not yet over the first.
func SplitAggregate(job *exec.Job, n plan.Aggregate, newColumn func(string, types.Type) expr.Column) (Partial, Final, error) {
	stateTypes, err := aggregate.Spec{Keys: n.Keys, Calls: n.Aggregates}.StateTypes(job)
	if err != nil {
		return Partial{}, Final{}, err
	}
	return Partial{n, list.Map(stateTypes[len(n.Keys):], func(t types.Type) expr.Column { return newColumn("state", t) })}, Final{n}, nil
}

// WithInputs implements [plan.Node].
func (n Partial) WithInputs(inputs ...plan.Node) plan.Node {
	n.Input = inputs[0]
	return n
}

// Output implements [plan.Node].
func (n Partial) Output() []expr.Column {
	return append(n.Aggregate.Output()[:len(n.Keys)], n.States...)
}

func (n Partial) String() string { return "Partial " + n.Aggregate.String() }

// WithInputs implements [plan.Node].
func (n Final) WithInputs(inputs ...plan.Node) plan.Node {
	n.Input = inputs[0]
	return n
}

func (p *planner) partial(n Partial) (stream, error) {
	s, err := p.planFolded(n.Aggregate)
	if err != nil {
		return s, err
	}
	store := shuffle.New(p.job, scalar.TypesOf(n.Output()), 1, shuffle.Options{Purpose: "an aggregate's states"})
	spec := aggregate.Spec{Input: s.columns, Keys: n.Keys, Calls: n.Aggregates}
	if err := p.run("aggregate", s, spec.Partial(store, byOwnHash(0, 1))); err != nil {
		return s, err
	}
	store.Seal()
	return p.fromStore(n.String(), store, store.Morsels(nil), stream{root: s.root, columns: n.Output()}).counted(1, "states"), nil
}

func (p *planner) final(n Final) (stream, error) {
	s, err := p.plan(n.Input)
	if err != nil {
		return s, err
	}
	partitions := max(statePartitions*min(len(n.Keys), 1), 1)
	store, err := p.fill("merge states", s, partitions, shuffle.Options{Purpose: "an aggregate's states"}, byOwnHash(len(n.Keys), partitions))
	if err != nil {
		return s, err
	}
	final := finalStep{aggregate.Spec{Keys: n.Keys, Calls: n.Aggregates}, hold(p, store), make([]int, partitions)}
	return leaf(n.String(), final, n.Output(), s).consuming(store).counted(1, "a task has one"), nil
}

// Arranged gives the rows of its input as they are, in partitions of other numbers.
type Arranged struct {
	Input plan.Node
	// Number, if set, gives each partition one of Count numbers, or drops it for -1.
	Number func(partition int) int
	Count  int
	// InSequence gives each partition to one worker, in order.
	InSequence bool
	// Meter, if set, counts the rows.
	Meter *operator.Meter
}

// Inputs implements [plan.Node].
func (n Arranged) Inputs() []plan.Node { return []plan.Node{n.Input} }

// WithInputs implements [plan.Node].
func (n Arranged) WithInputs(inputs ...plan.Node) plan.Node {
	n.Input = inputs[0]
	return n
}

// Output implements [plan.Node].
func (n Arranged) Output() []expr.Column { return n.Input.Output() }

func (Arranged) String() string { return "Arrange" }

func (p *planner) arrange(n Arranged, reads []expr.Expr) (stream, error) {
	s, err := p.planFor(n.Input, reads...)
	if err == nil && n.InSequence {
		s, err = p.inSequence(s)
	}
	if err != nil {
		return s, err
	}
	if n.Meter != nil {
		s = s.then("", n.Meter)
	}
	if n.Number != nil {
		s = s.renumbered("", list.Map(numbersFrom(0, s.partitions), n.Number))
		s.partitions, s.by = n.Count, nil
	}
	return s, nil
}
