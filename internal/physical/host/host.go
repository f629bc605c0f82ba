// Package host joins an engine to a cluster, without either importing the other.
package host

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/physical"
)

// Engine is what a cluster's task needs of an engine.
type Engine struct {
	Runner physical.Runner
	Job    func(ctx context.Context, name string, work func(*exec.Job) error) error
}

// Connect returns a cluster as one job uses it.
type Connect = func(*exec.Job) (physical.Cluster, error)

// Cluster gives an engine its way to a cluster, and what to call when it closes.
// It is opaque to users, so it has no methods.
type Cluster struct{ attach attacher }

type attacher = func(Engine) (connect Connect, stop func() error, err error)

// NewCluster returns the cluster that a function attaches engines to.
func NewCluster(attach attacher) Cluster { return Cluster{attach} }

// Attach returns nothing for the zero Cluster, with which stages run on this machine.
func Attach(c Cluster, engine Engine) (connect Connect, stop func() error, err error) {
	if c.attach == nil {
		return nil, nil, nil
	}
	return c.attach(engine)
}
