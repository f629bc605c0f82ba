// Package cluster runs an engine's jobs on the executors of an Apache Spark cluster, through Spark Connect.
//
// Use it when a job outgrows one machine; a job that fits one is faster there. A program changes two lines:
//
//	cluster.Serve(options...) // first in main
//	engine, err := frame.NewEngine(append(options, frame.WithCluster(cluster.Spark("sc://host:15002")))...)
//
// Spark schedules tasks, moves blocks and retries. Keel cuts each plan into stages, ships the program's own binary, and
// does all work on rows in that: a task is a plan for the ordinary local planner, over its share of the input.
package cluster

import (
	"cmp"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/host"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// Spark returns the cluster behind a Spark Connect server, for [frame.WithCluster]. The address is as for Spark's own
// clients: sc://HOST:PORT/;use_ssl=true;token=TOKEN. The first job connects.
func Spark(address string) frame.Cluster {
	return host.NewCluster(func(engine host.Engine) (host.Runner, func() error, error) {
		if !serving.Load() {
			return nil, nil, fault.New("CLUSTER_NOT_SERVED", "a program that uses a cluster must start its main with cluster.Serve, "+
				"or each executor would run all of it")
		}
		client, err := connect.Open(address)
		if err != nil {
			return nil, nil, err
		}
		r := &runner{server: server{client: client}, local: engine.Local}
		return r, r.server.close, nil
	})
}

// runner implements [host.Runner].
type runner struct {
	server server
	local  physical.Runner
}

func (r *runner) plan(job *exec.Job, root plan.Node, dry bool) (*planner, spread, error) {
	p, err := r.newPlanner(job, dry)
	if err != nil {
		return nil, spread{}, err
	}
	s, err := p.plan(root)
	return p, s, err
}

// Run brings the result's rows to the client, where they wait within its budget until the sink takes them.
func (r *runner) Run(job *exec.Job, root plan.Node, sink exec.Sink) error {
	p, s, err := r.plan(job, root, false)
	if err != nil {
		return err
	}
	result := newInbox(job)
	defer result.close()
	if _, err := p.run("result", s, outlet{Route: &routing{Partitions: max(s.partitions, 1)}}, result); err != nil {
		return err
	}
	if err := result.seal(); err != nil {
		return err
	}
	return r.local.Run(job, result.scan(feed{Columns: s.columns, Partitions: max(s.partitions, 1)}), sink)
}

func (r *runner) Explain(job *exec.Job, root plan.Node) (string, error) {
	return r.explain(job, root, true)
}

func (r *runner) ExplainAnalyze(job *exec.Job, root plan.Node) (string, error) {
	return r.explain(job, root, false)
}

func (r *runner) explain(job *exec.Job, root plan.Node, dry bool) (string, error) {
	p, s, err := r.plan(job, root, dry)
	if err != nil {
		return "", err
	}
	_, err = p.run("result", s, outlet{}, nil)
	return p.drawn.String(), err
}

func (r *runner) Partitions(job *exec.Job, root plan.Node) (int, error) {
	_, s, err := r.plan(job, root, false)
	return s.partitions, err
}

func (r *runner) PartitionSizes(job *exec.Job, root plan.Node) ([]int64, error) {
	p, s, err := r.plan(job, root, false)
	if err != nil {
		return nil, err
	}
	reports, err := p.run("count rows", s, outlet{}, nil)
	sizes := make([]int64, s.partitions)
	for _, report := range reports {
		for partition, rows := range report.Counts {
			sizes[partition] += rows
		}
	}
	return sizes, err
}

func (r *runner) Bounds(job *exec.Job, n plan.Repartition) (partitioner.Bounds, error) {
	p, err := r.newPlanner(job, false)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	n.By.Count = cmp.Or(n.By.Count, job.Settings.ShufflePartitions)
	_, by, err := p.withBounds(n.Input, n.By)
	if err != nil {
		return partitioner.Bounds{}, err
	}
	return *by.Bounds, nil
}

// Stage implements [output.Remote].
func (r *runner) Stage(job *exec.Job, root plan.Node, task output.Task) (files []output.Staged, _ error) {
	// Sorting all rows as one partition would take one task. Ranges keep the order, and each starts a file.
	if sorted, ok := root.(plan.Sort); ok && sorted.WithinPartitions {
		if whole, ok := sorted.Input.(plan.Coalesce); ok && whole.Count == 1 {
			root = plan.Sort{Input: whole.Input, Keys: sorted.Keys}
		}
	}
	p, s, err := r.plan(job, root, false)
	if err == nil && len(task.Keys) > 0 && !task.Sorted {
		// Each output's rows meet in one task, unless they are too many for one.
		s, err = p.spreadBy("gather the outputs", s, algebra.Refs(list.Pick(s.columns, task.Keys)))
	} else if err == nil {
		s, err = p.tidy(s)
	}
	if err != nil {
		return nil, err
	}
	reports, err := p.run("write", s, outlet{Write: &task}, nil)
	for _, report := range reports {
		files = append(files, report.Files...)
	}
	return files, err
}
