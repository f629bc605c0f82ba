package plans

import (
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Engine is what a table needs of the engine that it is used from.
type Engine struct {
	Runner logical.Runner
	Caches *cache.Set
	// Analyze checks a plan and resolves its names.
	Analyze func(job *exec.Job, root plan.Node) (plan.Node, error)
	// ParseExpr reads an expression that a table stores as SQL.
	ParseExpr func(text string) (expr.Expr, error)
	// Connect opens a read that a connector serves, and returns no rows for any other. A stream is read from the given
	// offsets on, and also gives those at which it ends.
	Connect func(job *exec.Job, read plan.Read, from map[string]string) (exec.Dataset, map[string]string, error)
	// Intercept, if set, is given the plan that finds a change's rows, and no plan runs. Its error ends the change.
	Intercept func(plan.Node) error
}

// Runner runs plans for one job. Those that its methods take are not yet analyzed.
type Runner struct {
	Job    *exec.Job
	Engine Engine
}

// SchemaOf returns the columns of a plan.
func (r Runner) SchemaOf(node plan.Node) (types.Schema, error) {
	analyzed, err := r.Engine.Analyze(r.Job, node)
	if err != nil {
		return nil, err
	}
	return plan.SchemaOf(analyzed.Output()), nil
}

// Collect returns the rows of a plan that has few, in any order.
func (r Runner) Collect(node plan.Node) ([]Tuple, error) {
	root, err := r.Engine.Analyze(r.Job, node)
	if err == nil {
		root, err = physical.NewOptimizer(r.Job).Optimize(r.Job.Context(), root)
	}
	if err != nil {
		return nil, err
	}
	sink := &collector{}
	err = r.Engine.Runner.Run(r.Job, root, sink)
	return sink.rows, err
}

type collector struct {
	mu   sync.Mutex
	rows []Tuple
}

func (c *collector) Open(*exec.Worker) (exec.Consumer, error) { return c, nil }

func (c *collector) Push(batch *vector.Batch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for row := range batch.Len {
		c.rows = append(c.rows, TupleAt(batch.Columns, row))
	}
	return nil
}

// Hold runs a plan, and returns one that gives the same rows as often as it is read, until the job ends.
func (r Runner) Hold(node plan.Node) (held plan.Node, rows int64, err error) {
	if r.IsExplained() {
		return node, 0, nil
	}
	held = r.Kept(node)
	counted, err := r.Aggregate(held, expr.Count("*"))
	if err != nil {
		return nil, 0, err
	}
	return held, counted[0].Low, nil
}

// Kept is hold for a plan that runs when it is first read.
func (r Runner) Kept(node plan.Node) plan.Node {
	kept := r.Engine.Caches.New(node)
	r.Job.Defer(kept.Drop)
	return kept
}

// Aggregate returns the one row of some aggregates over all rows.
func (r Runner) Aggregate(rows plan.Node, aggregates ...expr.Expr) (Tuple, error) {
	found, err := r.Collect(Group(rows, nil, aggregates...))
	if err != nil {
		return nil, err
	}
	return found[0], nil
}

// Intercept hands on the plan of a change that is only explained.
func (r Runner) Intercept(verb, location, then string, rows plan.Node) error {
	label := verb + " " + fault.HidePasswords(location)
	return r.Engine.Intercept(physical.Described{Label: label, Details: []string{then}, Input: rows})
}

// IsExplained reports whether a change only makes its plan, and so must run none.
func (r Runner) IsExplained() bool { return r.Engine.Intercept != nil }
