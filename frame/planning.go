package frame

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
)

type runner struct{}

func newRunner() runner { return runner{} }

func (runner) Run(*exec.Job, plan.Node, exec.Sink) error { return fault.Unsupported("running plans") }

// prepare analyzes and optimizes a plan, for the runner.
func (e *Engine) prepare(job *exec.Job, root plan.Node) (plan.Node, error) {
	analyzed, err := e.analyze(job, root)
	if err != nil {
		return nil, err
	}
	return e.optimize(job, analyzed)
}

func (e *Engine) analyze(_ *exec.Job, _ plan.Node) (plan.Node, error) {
	return nil, fault.Unsupported("analyzing plans")
}

func (e *Engine) optimize(_ *exec.Job, analyzed plan.Node) (plan.Node, error) {
	return analyzed, nil
}
