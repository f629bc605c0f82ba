package frame

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/analyzer"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/plan/optimize"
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

func (e *Engine) analyze(job *exec.Job, root plan.Node) (plan.Node, error) {
	return analyzer.Analyze(job, e.library, root)
}

func (e *Engine) optimize(job *exec.Job, analyzed plan.Node) (plan.Node, error) {
	return optimize.Optimize(job, analyzed)
}
