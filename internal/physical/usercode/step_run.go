package usercode

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/custom"
	"github.com/keel/keel/plan"
)

// StartOperator returns the operator of a step of that kind, for one run.
func (s Step) StartOperator(run custom.Run) (exec.Operator, error) {
	operator, in, err := start(s, func(p custom.Plan) (exec.Operator, error) { return p.Operator(run) })
	return exec.OpenFunc(func(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
		out := newOutput(w, plan.SchemaOf(s.Columns), next)
		return in.open(w, out, func() (exec.Consumer, error) { return operator.Open(w, out) })
	}), err
}

// StartSource returns the source of a step of that kind, for one run.
func (s Step) StartSource(run custom.Run) (exec.Source, error) {
	source, _, err := start(s, func(p custom.Plan) (exec.Source, error) { return p.Source(run) })
	if err != nil {
		return nil, err
	}
	return guardSource(s.Name(), source, plan.SchemaOf(s.Columns), len(run.Inputs[0].Sizes()))
}

// RunSink has feed give rows to the sink of a step of that kind.
func (s Step) RunSink(run custom.Run, feed func(exec.Sink) error) error {
	sink, in, err := start(s, func(p custom.Plan) (exec.Sink, error) { return p.Sink(run) })
	if err != nil {
		return err
	}
	if err := feed(guardedSink{in, sink}); err != nil {
		return err
	}
	if finisher, ok := sink.(exec.Finisher); ok {
		return Guard(s.Name(), finisher.Finish)
	}
	return nil
}

// start plans a step again, and returns what begin makes of the plan.
func start[T any](s Step, begin func(custom.Plan) (T, error)) (started T, in input, err error) {
	in.name = s.Name()
	err = Guard(in.name, func() error {
		declared, err := s.plan()
		if err != nil {
			return err
		}
		in.isEncoded = len(declared.Needs) > 0 && declared.Needs[0].Encoded
		started, err = begin(declared)
		return err
	})
	return started, in, err
}

type guardedSink struct {
	input
	sink exec.Sink
}

func (g guardedSink) Open(w *exec.Worker) (exec.Consumer, error) {
	return g.open(w, &output{}, func() (exec.Consumer, error) { return g.sink.Open(w) })
}
