// Package physical runs logical plans: it chooses operators, puts exchanges between them, and cuts them into stages.
//
// Planning and running take turns. The planner walks the plan from its
// leaves, and runs each stage as soon as an exchange ends it, so what lies above is planned from measured sizes.
package physical

import (
	"sync/atomic"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/plan"
)

// Runner runs plans that were analyzed, and perhaps optimized.
type Runner struct {
	// Receivers make sources again from what they shipped.
	Receivers map[string]exec.Receiver
}

// Run implements [planning.Runner].
func (r Runner) Run(job *exec.Job, root plan.Node, sink exec.Sink) error {
	p := r.planner(job)
	s, err := p.plan(root)
	if err != nil {
		return err
	}
	return p.run("result", s, sink)
}

// Explain draws the steps that would run, and reads no rows.
func (r Runner) Explain(job *exec.Job, root plan.Node) (string, error) {
	p := r.planner(job)
	p.dry = true
	s, err := p.plan(root)
	if err != nil {
		return "", err
	}
	return s.root.draw(), nil
}

// ExplainAnalyze runs the plan, and draws the steps that ran with the rows that each gave.
func (r Runner) ExplainAnalyze(job *exec.Job, root plan.Node) (string, error) {
	p := r.planner(job)
	p.metered = true
	s, err := p.plan(root)
	if err == nil {
		err = p.run("result", s, make(counter, s.partitions))
	}
	if err != nil {
		return "", err
	}
	return s.root.draw() + describeSpill(job.Spilled()), nil
}

// Partitions returns the number of partitions of the result. It runs stages only if their sizes decide it.
func (r Runner) Partitions(job *exec.Job, root plan.Node) (int, error) {
	p := r.planner(job)
	p.dry = true
	s, err := p.plan(root)
	if err == nil && s.measured {
		s, err = r.planner(job).plan(root)
	}
	return s.partitions, err
}

// PartitionSizes returns the rows in each partition of the result.
func (r Runner) PartitionSizes(job *exec.Job, root plan.Node) ([]int64, error) {
	p := r.planner(job)
	s, err := p.plan(root)
	if err != nil {
		return nil, err
	}
	sizes := make(counter, s.partitions)
	return sizes, p.run("count rows", s, sizes)
}

// counter is a sink that counts the rows of each partition.
type counter []int64

func (c counter) Open(w *exec.Worker) (exec.Consumer, error) {
	return exec.PushFunc(func(batch *vector.Batch) error {
		atomic.AddInt64(&c[w.Partition], int64(batch.Len))
		return nil
	}), nil
}
