// Package physical runs logical plans, on one machine or on a cluster. It chooses operators, puts exchanges and sorts
// between them, and cuts them into stages.
//
// Planning and running take turns. The planner walks the plan from its leaves, and runs each stage as soon as an
// exchange ends it, so what lies above is planned from measured sizes.
//
//	planner.go                       the walk, which hands each kind of node to the file of its name
//	stream.go                        a stage that has no sink yet
//	distribution.go, order.go        what a stream is known to be partitioned and sorted by
//	needs.go                         adds the exchanges and sorts that an operator needs and its input lacks
//	stage.go, stage_run.go           a stage as plain data, and its run in one process
//	tasks.go, cluster.go             how a stage is cut into tasks, and run by a [Cluster]
package physical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/plan"
)

// Runner runs plans that were analyzed, and perhaps optimized.
type Runner struct {
	// Receivers make sources again from what they shipped.
	Receivers map[string]exec.Receiver
	// Connect, if set, returns the cluster that runs a job's stages. Otherwise they run in this process.
	Connect func(*exec.Job) (Cluster, error)
}

// plan returns the last stage of a plan, once all that it depends on have run.
func (r Runner) plan(job *exec.Job, root plan.Node, m mode) (*planner, stream, error) {
	p, err := r.newPlanner(job, m)
	if err != nil {
		return nil, stream{}, err
	}
	s, err := p.plan(p.packed(root))
	return p, s, err
}

// Run gives the rows of a plan to a sink, in one stage of this process.
func (r Runner) Run(job *exec.Job, root plan.Node, sink exec.Sink) error {
	p, s, err := r.plan(job, root, running)
	if err != nil {
		return err
	}
	return p.deliver(s, sink)
}

// Explain draws the steps that would run, and reads no rows.
func (r Runner) Explain(job *exec.Job, root plan.Node) (string, error) {
	_, s, err := r.plan(job, root, explaining)
	if err != nil {
		return "", err
	}
	return s.root.draw(), nil
}

// ExplainAnalyze runs the plan, and draws the steps that ran with what each gave and cost.
func (r Runner) ExplainAnalyze(job *exec.Job, root plan.Node) (string, error) {
	p, s, err := r.plan(job, root, measuring)
	if err != nil {
		return "", err
	}
	if _, err := p.run("result", s, countSink{}); err != nil {
		return "", err
	}
	return s.root.drawMeasured(), nil
}

// Partitions returns the number of partitions of the result. It runs stages only if their sizes decide it.
func (r Runner) Partitions(job *exec.Job, root plan.Node) (int, error) {
	_, s, err := r.plan(job, root, explaining)
	if err == nil && s.adaptive {
		_, s, err = r.plan(job, root, running)
	}
	return s.partitions, err
}

// PartitionSizes returns the rows in each partition of the result.
func (r Runner) PartitionSizes(job *exec.Job, root plan.Node) ([]int64, error) {
	p, s, err := r.plan(job, root, running)
	if err != nil {
		return nil, err
	}
	counted, err := p.run("count rows", s, countSink{})
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, s.partitions)
	for partition, rows := range counted.Counts {
		sizes[partition] = rows
	}
	return sizes, nil
}
