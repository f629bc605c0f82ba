package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/settings"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/plan"
)

// spread is a plan that is cut into tasks, and has not run. It is a value: methods return changed copies.
type spread struct {
	// parts run one after another, each as a stage.
	parts      []part
	columns    []expr.Column
	partitions int
	// placed is set if the partitions are those that Spark would give.
	placed bool
	// scattered is set if several tasks may have rows of one partition.
	scattered bool
}

type part struct {
	node  plan.Node
	tasks int
	feeds []route
	// diverted are the exchanges that the ports from 1 on fill.
	diverted []*exchange
	joins    []eventlog.JoinReport
}

// route says which tasks get the blocks of an exchange. It has an entry for each bucket, or one for all. A bucket's blocks
// are dealt out to its pieces, and each piece lists the tasks that get a copy.
type route struct {
	*exchange
	tasks [][][]int
}

// exchange is rows that lie with the executors.
type exchange struct {
	routing
	sources []source
	stages  []int
	sizes   []bucketSize
	heavy   map[uint64]heavyKey
}

// source is the blocks that one stage sent to a port.
type source struct {
	view string
	port int
	// isTiny is set if one task can fetch all of the stage's blocks in no time.
	isTiny bool
}

func newExchange(r routing) *exchange {
	return &exchange{routing: r, sizes: make([]bucketSize, r.buckets()), heavy: map[uint64]heavyKey{}}
}

func (e *exchange) total() (total shuffle.Size) {
	for _, size := range e.sizes {
		total = total.Plus(size.Size)
	}
	return total
}

// count takes in what one task sent to the port that fills the exchange.
func (e *exchange) count(r *report, port int) {
	for bucket, size := range r.Sizes[port] {
		e.sizes[bucket] = bucketSize{e.sizes[bucket].Plus(size.Size), e.sizes[bucket].Blocks + size.Blocks}
	}
	for _, key := range r.Heavy[:len(r.Heavy)*vector.Bit(port == 0)] {
		key.Rows += e.heavy[key.Hash].Rows
		e.heavy[key.Hash] = key
	}
}

func (s spread) tasks() (n int) {
	for _, p := range s.parts {
		n += p.tasks
	}
	return n
}

// then puts a step with one input on top of each part.
func (s spread) then(step plan.Node) spread {
	s.parts = list.Map(s.parts, func(p part) part {
		p.node = step.WithInputs(append([]plan.Node{p.node}, step.Inputs()[1:]...)...)
		return p
	})
	s.columns = s.parts[0].node.Output()
	return s
}

// perTask makes each task's rows a partition.
func (s spread) perTask() spread {
	s.partitions, s.placed, s.scattered = s.tasks(), false, false
	first := 0
	s.parts = list.Map(s.parts, func(p part) part {
		p.node, first = renumbered{Input: p.node, Count: s.partitions, PerTask: true, Offset: first}, first+p.tasks
		return p
	})
	return s
}

// feeding returns the part with another feed, and the node of that.
func (p part) feeding(r route, f feed) (part, plan.Node) {
	f.Port, f.Label = len(p.feeds), cmp.Or(f.Label, "Exchange")
	if len(r.stages) > 0 {
		f.Label += ", from stage " + list.Join(r.stages)
	}
	p.feeds = append(slices.Clip(p.feeds), r)
	return p, f
}

// exchange runs a spread, and leaves its rows with the executors.
func (p *planner) exchange(name string, s spread, r routing) (*exchange, error) {
	if r.Partitions < 1 || r.Partitions > shuffle.MaxPartitions {
		return nil, fault.New("INVALID_PARTITION_COUNT", "the number of partitions must be from 1 to %d, not %d", shuffle.MaxPartitions, r.Partitions)
	}
	e := newExchange(r)
	_, err := p.runInto(name, s, outlet{Route: &r}, e, nil)
	return e, err
}

// run runs a spread for its reports. If there is an inbox, that gets its rows.
func (p *planner) run(name string, s spread, o outlet, result *inbox) ([]report, error) {
	return p.runInto(name, s, o, nil, result)
}

func (p *planner) runInto(name string, s spread, o outlet, into *exchange, result *inbox) (all []report, _ error) {
	if s.tasks() > mostTasks {
		return nil, fault.Unsupported("a stage of more than %d tasks", mostTasks)
	}
	if err := checkDepth(s.columns); err != nil && o.Route != nil {
		return nil, err
	}
	producers := 0
	for _, part := range s.parts {
		encoded, err := p.ship(stage{Plan: part.node, Outlet: o, FirstProducer: producers, Settings: p.taskSettings(), Folder: p.folder})
		if err != nil {
			return nil, err
		}
		p.stages++
		filled := append([]*exchange{into}, part.diverted...)
		var view string
		var reports []report
		if !p.dry {
			described := exec.RemoteStage{Name: name, Tasks: part.tasks, Joins: part.joins, Steps: stepsOf(name, part.node),
				Grant: eventlog.Grant{Threads: p.cores, MemoryLimitBytes: int64(p.cores) * p.job.Settings.ClusterTaskMemory}}
			err = p.job.RunRemote(described, func() (_ []eventlog.Event, err error) {
				view, reports, err = p.runPart(part, encoded, filled, result)
				return p.eventsOf(reports), taskFailure(err)
			})
		}
		if err != nil {
			return nil, err
		}
		for port, e := range filled {
			if e != nil {
				e.sources, e.stages = append(e.sources, source{view, port, areTiny(reports)}), append(e.stages, p.stages)
			}
		}
		p.describe(name, part, reports)
		all, producers = append(all, reports...), producers+part.tasks
	}
	return all, nil
}

func areTiny(reports []report) bool {
	const fewTasks = 64
	var bytes int64
	for _, r := range reports {
		bytes += r.ShuffledBytes
	}
	return len(reports) <= fewTasks && bytes <= leastTaskSize
}

// ship encodes a stage, and names the step that keeps it from being encoded.
func (p *planner) ship(s stage) ([]byte, error) {
	encoded, err := encode(s)
	if err == nil {
		return encoded, nil
	}
	var culprit fmt.Stringer = s.Plan
	for found := true; found; {
		inputs := culprit.(plan.Node).Inputs()
		at := slices.IndexFunc(inputs, func(input plan.Node) bool { _, err := encode(stage{Plan: input}); return err != nil })
		if found = at >= 0; found {
			culprit = inputs[at]
		}
	}
	if _, planErr := encode(stage{Plan: s.Plan}); planErr == nil && s.Outlet.Route != nil {
		culprit = s.Outlet.Route.By
	}
	return nil, errNotShipped(culprit, err)
}

// runPart has Spark run the tasks of a stage. If any port has an exchange to fill, it returns a view of their blocks.
func (p *planner) runPart(part part, stage []byte, filled []*exchange, result *inbox) (view string, reports []report, err error) {
	ctx, rows := p.job.Context(), p.mapped(part.input(), p.program, stage)
	if filled[0] != nil || len(filled) > 1 {
		view, err = p.keep(ctx, rows)
		if p.views = append(p.views, view); err != nil {
			return "", nil, err
		}
		rows = connect.SQL("SELECT * FROM %s WHERE port <= %d", view, controlPort+vector.Bit(result != nil))
	}
	err = p.blocks(ctx, rows, func(b block) error {
		if b.port != controlPort {
			return result.add(b)
		}
		var r report
		if err := decode(b.data, &r); err != nil {
			return err
		}
		for port, e := range filled {
			if e != nil {
				e.count(&r, port)
			}
		}
		r.Sizes, r.Heavy = nil, nil // they would take memory for tasks times buckets
		reports = append(reports, r)
		return nil
	})
	if err == nil && len(reports) != part.tasks {
		err = fault.New("CLUSTER_FAILED", "%d of a stage's %d tasks reported", len(reports), part.tasks)
	}
	return view, reports, err
}

// taskSettings are the job's, but for the resources. A task's joins are local ones, which the budget alone decides.
func (p *planner) taskSettings() map[string]string {
	all := p.job.Settings.All()
	maps.DeleteFunc(all, func(key, _ string) bool { return key == "keel.spill.folder" || strings.HasPrefix(key, "keel.cluster.") })
	all[settings.ThreadsKey], all[settings.MemoryKey] = "1", strconv.FormatInt(p.job.Settings.ClusterTaskMemory, 10)
	all["spark.sql.autoBroadcastJoinThreshold"], all["spark.sql.adaptive.enabled"] = "auto", "true"
	return all
}
