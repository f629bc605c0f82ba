package physical

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/invariants"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/internal/logical/optimizer"
	"github.com/keel/keel/internal/physical/usercode"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// mode is what a plan is planned for.
type mode uint8

const (
	running mode = iota
	// measuring also records the rows, time, memory and spill of each step.
	measuring
	// explaining runs no stage, and so finds every exchange empty.
	explaining
)

// planner plans and runs one plan.
type planner struct {
	job       *exec.Job
	optimizer optimizer.Estimator
	mode      mode
	// stages runs the plan's stages, with the capacity. Client runs one in this process, even on a cluster.
	stages   stageRunner
	client   localRunner
	capacity Capacity

	// exact is set beneath a Retain, where partition numbers must be Spark's without adaptive execution.
	exact bool
	// keyConditions are set beneath a keyFiltered, for its scan to skip by.
	keyConditions []expr.Expr

	sharedRows map[int]heldRows
	lastID     expr.ID
	// written is what the plan's write made.
	written output.Manifest
}

// stageRunner is all that differs between one machine and a cluster.
type stageRunner interface {
	run(s *stage) (*outcome, error)
	// fetch returns rows that a stage left, in a store of this process.
	fetch(rows shuffle.Rows) (*shuffle.Store, error)
	// hasLost reports whether rows that an earlier job left are gone.
	hasLost(rows shuffle.Rows) bool
}

func (r Runner) newPlanner(job *exec.Job, m mode) (*planner, error) {
	here := localRunner{r, job}
	p := &planner{job: job, optimizer: NewOptimizer(job).NewEstimator(), mode: m, stages: here, client: here,
		capacity: Capacity{Process: job.Resources()}, sharedRows: map[int]heldRows{}}
	if r.Connect == nil {
		return p, nil
	}
	cluster, err := r.Connect(job)
	if err != nil {
		return nil, err
	}
	p.stages, p.capacity = clusterRunner{cluster, job}, cluster.Capacity()
	job.Settings.DefaultParallelism = cmp.Or(job.Settings.DefaultParallelism, p.capacity.Cores)
	return p, nil
}

// plan runs the stages that a node depends on, and returns the stage that gives its rows, still open at its end.
func (p *planner) plan(node plan.Node) (stream, error) {
	s, err := p.planNode(node)
	if err != nil {
		return s, err
	}
	return p.planned(node, s), nil
}

// planned notes on a node's last step what is expected of it.
func (p *planner) planned(node plan.Node, s stream) stream {
	if step := s.root.shown(); p.mode == measuring && step.estimate == nil {
		rows, _ := p.optimizer.Estimate(node)
		step.estimate = &rows
	}
	if invariants.Enabled {
		s.root.Claims = s.claims()
	}
	return s
}

func (p *planner) planNode(node plan.Node) (stream, error) {
	switch n := node.(type) {
	case plan.Scan:
		return p.scan(n)
	case cache.Scan:
		return p.cached(n)
	case plan.Range:
		return p.count(n)
	case plan.Values:
		return p.values(n)
	case plan.Project:
		return p.project(n)
	case plan.Compute:
		return p.compute(n)
	case plan.Filter:
		return p.filter(n)
	case keyFiltered:
		return p.keyFiltered(n)
	case plan.Expand:
		return p.expand(n)
	case plan.Generate:
		return p.generate(n)
	case plan.Recursion:
		return p.recursion(n)
	case plan.Shared:
		return p.shared(n)
	case plan.Sharing:
		return p.sharing(n)
	case heldRows:
		return n.read(), nil
	case plan.Limit:
		return p.limit(n)
	case plan.Union:
		return p.union(n)
	case plan.Join:
		return p.shallow(p.join(n, n.Output()))
	case plan.Aggregate:
		return p.aggregate(n)
	case plan.Sort:
		return p.sort(n)
	case plan.Window:
		return p.window(n, nil)
	case plan.Repartition:
		return p.repartition(n, nil)
	case plan.Coalesce:
		return p.coalesce(n)
	case plan.Retain:
		return p.retain(n)
	case write.Resolved:
		return p.write(n)
	case Described:
		return p.described(n)
	case logical.Executable:
		return p.execute(n)
	case usercode.Step:
		return p.custom(n)
	}
	return stream{}, fault.Internal("the step %q cannot be run", node)
}

// planFor is plan for a parent that reads only what the expressions do. The stream may lack the other columns.
func (p *planner) planFor(node plan.Node, reads ...expr.Expr) (s stream, err error) {
	filter, isFilter := node.(plan.Filter)
	if n, isJoin := node.(plan.Join); isJoin {
		s, err = p.shallow(p.join(n, columnsRead(n.Output(), reads)))
	} else if _, overJoin := filter.Input.(plan.Join); !isFilter || !overJoin {
		return p.plan(node)
	} else if s, err = p.planFor(filter.Input, append(slices.Clip(reads), filter.Condition)...); err == nil {
		s, err = p.filtered(s, filter)
	}
	if err != nil {
		return s, err
	}
	return p.planned(node, s), nil
}

// planExact is plan with the field exact set as given.
func (p *planner) planExact(node plan.Node, exact bool) (stream, error) {
	defer func(before bool) { p.exact = before }(p.exact)
	p.exact = exact
	return p.plan(node)
}

func (p *planner) isDry() bool { return p.mode == explaining }

// isDistributed reports whether the tasks of a stage run in several processes, and so share no memory.
func (p *planner) isDistributed() bool { return p.capacity.Cores > 0 }

// adaptive reports whether measured sizes may change the plan.
func (p *planner) adaptive() bool { return p.job.Settings.Adaptive && !p.exact }

// merging reports whether small partitions are merged, in which case no user can tell which hash made them.
func (p *planner) merging() bool { return p.adaptive() && p.job.Settings.CoalescePartitions }

// newColumn returns a column for the planner's own use. Its ID is negative, and so is no analyzed column's.
func (p *planner) newColumn(name string, t types.Type) expr.Column {
	p.lastID--
	return expr.Column{ID: p.lastID, Name: name, Type: t}
}

// run ends a stream with a sink and runs it. The exchanges that only this stream reads are freed.
func (p *planner) run(name string, s stream, to sink) (*outcome, error) {
	return p.runOn(p.stages, p.newStage(name, s, to))
}

// peek is like run, and leaves the stream fit to run again.
func (p *planner) peek(name string, s stream, to sink) (*outcome, error) {
	again := p.newStage(name, s, to)
	again.RunsAgain = true
	return p.runOn(p.stages, again)
}

func (p *planner) newStage(name string, s stream, to sink) *stage {
	return &stage{Name: name, Root: s.root, Columns: s.columns, Sink: to,
		WholePartitions: s.traits&sequential != 0, Measures: p.mode == measuring}
}

func (p *planner) runOn(runner stageRunner, s *stage) (*outcome, error) {
	if p.isDry() {
		return s.emptyOutcome(p.job), nil
	}
	result, err := runner.run(s)
	if err != nil {
		return nil, err
	}
	for number, n := range s.Root.all() {
		n.measured = result.Measured[number]
		for _, in := range n.Reads {
			if in.Owned && !s.RunsAgain {
				in.rows.Close()
			}
		}
	}
	return result, nil
}

// deliver gives a stream's rows to a sink of this process. From a cluster, they wait here within the budget.
func (p *planner) deliver(s stream, to exec.Sink) error {
	if p.isDistributed() {
		fetched, err := p.fill("result", s, exchangeSink{Partitions: max(s.partitions, 1), ForClient: true})
		if err != nil {
			return err
		}
		if fetched.rows, err = p.stages.fetch(fetched.rows); err != nil {
			return err
		}
		s = reading("Rows from the cluster", readStep{}, fetched, s)
	}
	_, err := p.runOn(p.client, p.newStage("result", s, callerSink{to}))
	return err
}
