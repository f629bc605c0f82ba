package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/cache"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// planner plans and runs one plan.
type planner struct {
	Runner
	job *exec.Job
	// dry runs no stage, and so leaves every store empty. It is for explaining.
	dry bool
	// metered counts the rows of each step.
	metered bool
	// exact is set beneath a Retain, where partition numbers must mean what they do in Spark without adaptive execution.
	exact bool
	// keyConditions are set beneath a keyFiltered, for its scan to skip by.
	keyConditions []expr.Expr

	held       []any
	sharedRows map[int]heldRows
	lastID     expr.ID
}

func (r Runner) planner(job *exec.Job) *planner {
	return &planner{Runner: r, job: job, sharedRows: map[int]heldRows{}}
}

// plan runs the stages that a node depends on, and returns the stage that gives its rows, still open at its end.
func (p *planner) plan(node plan.Node) (stream, error) {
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
	case heldRows:
		return p.readHeld(n), nil
	case plan.Limit:
		return p.limit(n)
	case plan.Union:
		return p.union(n)
	case plan.Join:
		return p.join(n, n.Output())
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
	case Partial:
		return p.partial(n)
	case Final:
		return p.final(n)
	case Arranged:
		return p.arrange(n, algebra.Refs(n.Output()))
	case planning.Executable:
		return p.execute(n)
	}
	return stream{}, fault.Internal("the step %q cannot be run", node)
}

// planFor is plan for a parent that reads only what the expressions do. The stream may lack the other columns.
func (p *planner) planFor(node plan.Node, reads ...expr.Expr) (stream, error) {
	switch n := node.(type) {
	case plan.Join:
		return p.join(n, columnsRead(n.Output(), reads))
	case Arranged:
		return p.arrange(n, reads)
	case plan.Filter:
		if _, ok := n.Input.(plan.Join); ok {
			s, err := p.planFor(n.Input, append(slices.Clip(reads), n.Condition)...)
			if err != nil {
				return s, err
			}
			return p.filtered(s, n)
		}
	}
	return p.plan(node)
}

// planExact is plan with the field exact set as given.
func (p *planner) planExact(node plan.Node, exact bool) (stream, error) {
	defer func(before bool) { p.exact = before }(p.exact)
	p.exact = exact
	return p.plan(node)
}

// adaptive reports whether measured sizes may change the plan.
func (p *planner) adaptive() bool { return p.job.Settings.Adaptive && !p.exact }

// merging reports whether small partitions are merged, in which case no user can tell which hash made them.
func (p *planner) merging() bool { return p.adaptive() && p.job.Settings.CoalescePartitions }

// newColumn returns a column for the planner's own use. Its ID is negative, and so is no analyzed column's.
func (p *planner) newColumn(name string, t types.Type) expr.Column {
	p.lastID--
	return expr.Column{ID: p.lastID, Name: name, Type: t}
}
