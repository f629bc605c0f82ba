package frame

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/logical/analyzer"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/physical/host"
	"github.com/keel/keel/internal/physical/portable"
	"github.com/keel/keel/plan"
)

// Cluster is where an engine runs its jobs, if not on this machine. Package cluster makes one.
type Cluster = host.Cluster

// WithCluster runs all of the engine's jobs on a cluster. The client still lists files, plans, and commits.
func WithCluster(cluster Cluster) Option { return func(s *setup) { s.cluster = cluster } }

// attach gives the engine its runner.
func (e *Engine) attach(cluster Cluster) (err error) {
	e.runner.Receivers = map[string]exec.Receiver{
		dataset.ReceiverName:  e.files().Receive,
		inmemory.ReceiverName: inmemory.Receive,
		portable.ReceiverName: e.connectors.receive,
	}
	e.runner.Connect, e.detach, err = host.Attach(cluster, host.Engine{Runner: e.runner, Job: e.job})
	return err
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
	return physical.NewOptimizer(job).Optimize(job.Context(), rewritten)
}
