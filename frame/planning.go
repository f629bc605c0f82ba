package frame

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/analyzer"
	"github.com/keel/keel/internal/inmemory"
	"github.com/keel/keel/io/dataset"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/plan/optimize"
	"github.com/keel/keel/plan/physical"
)

func (e *Engine) newRunner() physical.Runner {
	return physical.Runner{Receivers: map[string]exec.Receiver{
		dataset.ReceiverName:  e.files().Receive,
		inmemory.ReceiverName: inmemory.Receive,
	}}
}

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
	rewritten, err := e.extensions.Rewrite(analyzed)
	if err != nil {
		return nil, err
	}
	return optimize.Optimize(job, rewritten)
}
