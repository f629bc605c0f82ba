package cluster

import (
	"cmp"
	"errors"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/cache"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// planner cuts one plan into stages. Like the local one, it runs each as soon as an exchange ends it, and so plans what
// lies above from measured sizes.
type planner struct {
	*session
	local  physical.Runner
	job    *exec.Job
	folder string
	// dry runs no stage. It is for explaining.
	dry bool

	stages int
	drawn  strings.Builder
	warned []string
	// views are dropped when the job ends.
	views  []string
	shared map[int]held
	lastID expr.ID
}

func (r *runner) newPlanner(job *exec.Job, dry bool) (_ *planner, err error) {
	s, err := r.server.session(job)
	if err != nil {
		return nil, err
	}
	job.Settings.DefaultParallelism = cmp.Or(job.Settings.DefaultParallelism, s.cores)
	// The IDs of a task's own planner count down from -1.
	p := &planner{session: s, local: r.local, job: job, dry: dry, shared: map[int]held{}, lastID: -1 << 24}
	job.Defer(func() { s.drop(p.views) })
	p.folder, err = os.Getwd()
	return p, err
}

func (p *planner) newColumn(name string, t types.Type) expr.Column {
	p.lastID--
	return expr.Column{ID: p.lastID, Name: name, Type: t}
}

func (p *planner) plan(node plan.Node) (spread, error) {
	switch n := node.(type) {
	case plan.Scan, plan.Range, plan.Values:
		return p.scan(n)
	case plan.Project, plan.Filter, plan.Expand, plan.Generate:
		return p.rowByRow(n, isPositional(algebra.Exprs(n)))
	case plan.Union:
		return p.union(n)
	case plan.Join:
		return p.join(n)
	case plan.Aggregate:
		return p.aggregate(n)
	case plan.Window:
		return p.grouped(n, n.PartitionBy)
	case plan.Sort:
		return p.sort(n)
	case plan.Limit:
		return p.limit(n)
	case plan.Repartition:
		return p.repartition(n, nil)
	case plan.Coalesce:
		return p.coalesce(n)
	case plan.Retain:
		return p.retain(n)
	case plan.Shared:
		return p.share(n)
	case plan.Recursion:
		return p.recursion(n)
	case cache.Scan:
		return p.cached(n, nil)
	case held:
		return p.read(n, nil), nil
	case planning.Executable:
		return p.execute(n)
	}
	return spread{}, errNotShipped(node, errors.New("it is no step that the cluster knows"))
}

func isPositional(exprs []expr.Expr) bool {
	return slices.ContainsFunc(exprs, func(e expr.Expr) bool { return e.Has(expr.Positional | expr.Sequential) })
}

// A task costs about a quarter of a second, so there are few for each core unless they would be large.
const (
	tasksPerCore  = 2
	leastTaskSize = 4 << 20
	mostTaskSize  = 1 << 30
)

func (p *planner) tasksFor(bytes int64) int {
	return int(max(min(bytes/leastTaskSize, int64(tasksPerCore*p.cores)), bytes/mostTaskSize, 1))
}

// scan gives each task a range of the partitions.
func (p *planner) scan(node plan.Node) (s spread, err error) {
	_, bytes := physical.NewOptimizer(p.job).Estimate(node)
	s = spread{columns: node.Output(), placed: true}
	if n, ok := node.(plan.Scan); ok {
		if node, s.partitions, err = p.shipScan(n); err != nil {
			return s, err
		}
		bytes = node.(shipped).Bytes
	} else if s.partitions, err = p.local.Partitions(p.job, node); err != nil {
		return s, err
	}
	tasks := max(min(max(p.tasksFor(bytes), p.cores), s.partitions), 1)
	if _, isSpelledOut := node.(plan.Values); isSpelledOut {
		tasks = 1
	}
	if files, ok := node.(shipped); ok {
		files.Rows, files.Bytes = files.Rows/int64(tasks), files.Bytes/int64(tasks)
		node = files
	}
	shares := list.Map(upTo(tasks+1), func(task int) int { return task * s.partitions / tasks })
	s.parts = []part{{node: renumbered{Input: node, Count: s.partitions, Shares: shares}, tasks: tasks}}
	return s, nil
}

func (p *planner) shipScan(n plan.Scan) (_ plan.Node, partitions int, err error) {
	scan, err := exec.ScanOf(p.job, n.Dataset, n.ScanRequest)
	if err != nil {
		return nil, 0, err
	}
	shipper, ok := scan.Source.(exec.Shipper)
	if !ok {
		return nil, 0, errNotShipped(n, errors.New("its rows are only in this process. Write them to shared storage first"))
	}
	s := shipped{Label: n.String(), Columns: n.Columns, Partitions: scan.Partitions, Rows: scan.Rows, Bytes: scan.Bytes}
	if s.Receiver, s.Data, err = shipper.Ship(); err != nil {
		return nil, 0, errNotShipped(n, err)
	}
	return s, scan.Partitions, nil
}

// rowByRow adds a step to the stage of its input.
func (p *planner) rowByRow(n plan.Node, wholePartitions bool) (spread, error) {
	s, err := p.plan(n.Inputs()[0])
	if err == nil && wholePartitions {
		s, err = p.tidy(s)
	}
	if err != nil {
		return s, err
	}
	return s.then(n), nil
}

func (p *planner) union(n plan.Union) (spread, error) {
	inputs, err := list.TryMap(n.Parts, p.plan)
	if err != nil {
		return spread{}, err
	}
	// Spark merges the partitions of parts that are hashed alike, and here they follow each other.
	all := spread{columns: n.Columns}
	for i, s := range inputs {
		all.partitions += s.partitions
		all.placed = all.placed || s.partitions != inputs[0].partitions || !mayBeHashed(n.Parts[i])
	}
	first := 0
	for _, s := range inputs {
		s = s.renamed(n.Columns).then(renumbered{Count: all.partitions, Offset: first})
		all.parts, first = append(all.parts, s.parts...), first+s.partitions
		all.placed, all.scattered = all.placed && s.placed, all.scattered || s.scattered
	}
	return all, nil
}

func mayBeHashed(node plan.Node) (found bool) {
	algebra.Walk(node, func(node plan.Node) {
		switch n := node.(type) {
		case plan.Repartition:
			found = found || n.By.Method == partitioner.MethodHash
		case cache.Scan:
			found = true
		}
	})
	return found
}

// renamed returns the rows under other columns, which match by position.
func (s spread) renamed(columns []expr.Column) spread { return s.picking(columns, upTo(len(columns))) }

func (s spread) picking(columns []expr.Column, positions []int) spread {
	exprs := algebra.Refs(list.Pick(s.columns, positions))
	for i, column := range columns {
		exprs[i] = column.Define(exprs[i])
	}
	return s.then(plan.Project{Exprs: exprs})
}

func (p *planner) aggregate(n plan.Aggregate) (spread, error) {
	s, err := p.plan(n.Input)
	if err == nil && isPositional(algebra.Exprs(n)) {
		s, err = p.tidy(s)
	}
	if err != nil {
		return s, err
	}
	partial, final, err := physical.SplitAggregate(p.job, n, p.newColumn)
	if err != nil {
		return s, err
	}
	s = s.then(partial)
	if s, err = p.together("aggregate", s, algebra.Refs(s.columns[:len(n.Keys)])); err != nil {
		return s, err
	}
	return s.then(final).perTask(), nil
}

// grouped plans a step that needs the rows that are equal in the keys in one task.
func (p *planner) grouped(n plan.Node, keys []expr.Expr) (spread, error) {
	s, err := p.plan(n.Inputs()[0])
	if err == nil {
		s, err = p.together("group the rows", s, keys)
	}
	if err != nil {
		return s, err
	}
	return s.then(n).perTask(), nil
}

func (p *planner) sort(n plan.Sort) (spread, error) {
	if n.WithinPartitions {
		return p.rowByRow(n, true)
	}
	columns := n.Output()
	if keys := algebra.KeyExprs(n.Keys); isPositional(keys) {
		// Keys that depend on a row's position are computed once, before it moves.
		computed := list.Map(keys, func(key expr.Expr) expr.Expr { return p.newColumn("key", key.Type).Define(key) })
		n.Input, n.Keys = algebra.Extend(n.Input, computed...), slices.Clone(n.Keys)
		for i := range n.Keys {
			n.Keys[i].Expr = computed[i].Column().Ref()
		}
	}
	_, bytes := physical.NewOptimizer(p.job).Estimate(n.Input)
	ranges := min(max(p.tasksFor(bytes), p.cores), mostBuckets)
	s, err := p.repartition(plan.Repartition{Input: n.Input, By: partitioner.Range(ranges, n.Keys...)}, nil)
	if err != nil {
		return s, err
	}
	n.WithinPartitions, s.placed = true, false
	return s.then(n).then(plan.Project{Exprs: algebra.Refs(columns)}), nil
}

// limit has each task keep what may be among the first rows, and one task choose among those.
func (p *planner) limit(n plan.Limit) (s spread, err error) {
	switch below := n.Input.(type) {
	case plan.Project:
		if _, isSorted := below.Input.(plan.Sort); isSorted && !isPositional(below.Exprs) {
			n.Input = below.Input
			return p.plan(below.WithInputs(n))
		}
	case plan.Sort:
		if !below.WithinPartitions && n.Count != plan.NoLimit && !isPositional(algebra.KeyExprs(below.Keys)) {
			return p.first(below.Input, n, func(s spread) spread { return s.then(below) })
		}
	}
	return p.first(n.Input, n, func(s spread) spread { return s })
}

func (p *planner) first(input plan.Node, n plan.Limit, ordered func(spread) spread) (spread, error) {
	s, err := p.plan(input)
	if err == nil {
		s, err = p.tidy(s)
	}
	if err != nil {
		return s, err
	}
	if s.tasks() > 1 {
		if n.Count != plan.NoLimit && n.Count <= math.MaxInt64-n.Offset {
			s = ordered(s).then(plan.Limit{Count: n.Offset + n.Count})
		}
		if s, err = p.together("take the first rows", s, nil); err != nil {
			return s, err
		}
	}
	s = ordered(s).then(n).perTask()
	s.placed = true
	return s, nil
}

func (p *planner) execute(n planning.Executable) (spread, error) {
	inputs, needs := n.Inputs(), n.Needs()
	others, err := list.TryMap(inputs[1:], func(other plan.Node) (held, error) { return p.hold("hold rows", other) })
	if err != nil {
		return spread{}, err
	}
	s, err := p.plan(inputs[0])
	if err == nil && len(needs.Together) > 0 {
		s, err = p.together("group the rows", s, needs.Together)
	} else if err == nil && (needs.WholePartitions || len(needs.Order) > 0) {
		s, err = p.tidy(s)
	}
	if err != nil {
		return s, err
	}
	s.parts = list.Map(s.parts, func(part part) part {
		own := []plan.Node{part.node}
		for _, other := range others {
			var copied plan.Node
			part, copied = part.feeding(everywhere(other.exchange, part.tasks), feed{Label: "Broadcast", Columns: other.columns})
			own = append(own, copied)
		}
		part.node = n.WithInputs(own...)
		return part
	})
	if s.columns = n.Output(); len(needs.Together) > 0 {
		return s.perTask(), nil
	}
	return s, nil
}
