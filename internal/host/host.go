// Package host joins an engine to what runs its plans, without either importing the other.
package host

import (
	"context"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Runner runs optimized plans, on this machine or on a cluster.
type Runner interface {
	planning.Runner
	Explain(job *exec.Job, root plan.Node) (string, error)
	ExplainAnalyze(job *exec.Job, root plan.Node) (string, error)
	Partitions(job *exec.Job, root plan.Node) (int, error)
	PartitionSizes(job *exec.Job, root plan.Node) ([]int64, error)
	Bounds(job *exec.Job, n plan.Repartition) (partitioner.Bounds, error)
}

// Engine is what a cluster needs of an engine.
type Engine struct {
	Local physical.Runner
	Job   func(ctx context.Context, name string, work func(*exec.Job) error) error
	// NewFormat makes the format of a write again, from what [output.Request] says of it.
	NewFormat func(job *exec.Job, name string, options map[string]string, schema types.Schema) (output.Format, error)
}

// Cluster gives an engine the runner of its plans, and what to call when it closes.
// It is opaque to users, so it has no methods.
type Cluster struct{ attach attacher }

type attacher = func(Engine) (runner Runner, stop func() error, err error)

// NewCluster returns the cluster that a function attaches engines to.
func NewCluster(attach attacher) Cluster { return Cluster{attach} }

// Attach returns an engine's runner, which for the zero Cluster is the local one, with nothing to stop.
func Attach(c Cluster, engine Engine) (runner Runner, stop func() error, err error) {
	if c.attach == nil {
		return engine.Local, nil, nil
	}
	return c.attach(engine)
}
