package cluster

import (
	"cmp"
	"errors"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/cache"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/internal/portable"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// pack gives neighbouring buckets to about so many tasks of equal weight. A bucket of no weight goes to none.
func pack(weights []int64, tasks int) (routes [][][]int, count int) {
	var total, before int64
	for _, weight := range weights {
		total += weight
	}
	last := -1
	for _, weight := range weights {
		to := []int{}
		if weight > 0 {
			if share := int(float64(before+weight/2) / float64(total) * float64(tasks)); share != last {
				last, count = share, count+1
			}
			to, before = []int{count - 1}, before+weight
		}
		routes = append(routes, [][]int{to})
	}
	return routes, count
}

func everywhere(e *exchange, tasks int) route { return route{e, [][][]int{{upTo(tasks)}}} }

// weights are what each bucket costs a task, in bytes.
func (e *exchange) weights() []int64 {
	return list.Map(e.sizes, func(size bucketSize) int64 { return size.Bytes + size.Rows })
}

// reading starts a stage whose only feed is an exchange.
func reading(r route, tasks int, f feed) spread {
	first, node := part{tasks: max(tasks, 1)}.feeding(r, f)
	first.node = node
	return spread{parts: []part{first}, columns: f.Output(), partitions: f.Partitions}
}

func (p *planner) ownPartitions() int {
	return min(max(p.job.Settings.ShufflePartitions, 8*p.cores), mostBuckets)
}

// together brings rows with equal keys to one task, or with no keys all rows, in their order.
func (p *planner) together(name string, s spread, keys []expr.Expr) (spread, error) {
	if s.tasks() == 1 {
		return s, nil
	}
	r := routing{Partitions: max(s.partitions, 1)}
	if len(keys) > 0 {
		r = routing{Partitions: p.ownPartitions(), Keys: keys}
	}
	e, err := p.exchange(name, s, r)
	if err != nil {
		return s, err
	}
	routes, tasks := pack(e.weights(), p.tasksFor(e.total().Bytes))
	if len(keys) == 0 {
		routes, tasks = [][][]int{{{0}}}, 1
	}
	return reading(route{e, routes}, tasks, feed{Columns: s.columns}).perTask(), nil
}

// spreadBy is together, but that it shares a key among tasks if its rows are too many for one.
func (p *planner) spreadBy(name string, s spread, keys []expr.Expr) (spread, error) {
	e, err := p.exchange(name, s, routing{Partitions: p.ownPartitions(), Keys: keys})
	if err != nil {
		return s, err
	}
	cells := divide([2]*exchange{e, newExchange(e.routing)}, e.weights(), p.tasksFor(e.total().Bytes), true)
	return reading(route{e, cells.routes[0]}, cells.tasks, feed{Columns: s.columns}).perTask(), nil
}

// held is a leaf for rows that lie with the executors in their partitions, and that any number of stages may read.
type held struct {
	leaf
	*exchange
	columns    []expr.Column
	partitions int
	placed     bool
}

func (h held) WithInputs(...plan.Node) plan.Node { return h }
func (h held) Output() []expr.Column             { return h.columns }
func (held) String() string                      { return "Held rows" }

// Size implements [planning.Sized].
func (h held) Size() (rows, bytes int64) { return h.total().Rows, h.total().Bytes }

// read starts a stage over some of the partitions, or over all if wanted is nil.
func (p *planner) read(h held, wanted []int) spread {
	weights := h.weights()
	if wanted != nil {
		all := weights
		weights = make([]int64, len(all))
		for _, partition := range wanted {
			if 0 <= partition && partition < h.Partitions {
				weights[h.bucketOf(partition)] = all[h.bucketOf(partition)]
			}
		}
	}
	tasks := p.tasksFor(h.total().Bytes)
	if h.By != nil {
		tasks = max(tasks, p.cores) // few rows may stand for much work
	}
	routes, tasks := pack(weights, tasks)
	s := reading(route{h.exchange, routes}, tasks, feed{Columns: h.columns, Partitions: h.Partitions})
	s.partitions, s.placed = h.partitions, h.placed
	return s
}

func (p *planner) hold(name string, node plan.Node) (held, error) {
	if n, ok := node.(plan.Repartition); ok && !n.Rebalance {
		return p.move(n, nil)
	}
	s, err := p.plan(node)
	if err != nil {
		return held{}, err
	}
	return p.holding(name, s)
}

func (p *planner) holding(name string, s spread) (held, error) {
	e, err := p.exchange(name, s, routing{Partitions: max(s.partitions, 1)})
	return held{exchange: e, columns: s.columns, partitions: s.partitions, placed: s.placed}, err
}

// tidy gives all rows of each partition to one task, and the tasks the order of their partitions.
func (p *planner) tidy(s spread) (spread, error) {
	if !s.scattered || s.tasks() == 1 {
		return s, nil
	}
	h, err := p.holding("gather partitions", s)
	if err != nil {
		return s, err
	}
	return p.read(h, nil), nil
}

func (p *planner) repartition(n plan.Repartition, wanted []int) (spread, error) {
	if n.Rebalance && n.By.Method == partitioner.MethodHash && p.job.Settings.Adaptive && wanted == nil {
		s, err := p.plan(n.Input)
		if err != nil {
			return s, err
		}
		return p.spreadBy("rebalance", s, n.By.Exprs())
	}
	h, err := p.move(n, wanted)
	if err != nil {
		return spread{}, err
	}
	return p.read(h, wanted), nil
}

// move runs a repartition. If wanted is not nil, only those partitions are sent.
func (p *planner) move(n plan.Repartition, wanted []int) (held, error) {
	if n.By.Method != partitioner.MethodOrganized {
		n.By.Count = cmp.Or(n.By.Count, p.job.Settings.ShufflePartitions)
	}
	s, by, err := p.withBounds(n.Input, n.By)
	if err == nil && (assign.IsSequential(by) || isPositional(by.Exprs())) {
		s, err = p.tidy(s)
	}
	if err != nil {
		return held{}, err
	}
	r := routing{Partitions: by.Count, By: &by, Wanted: slices.Sorted(slices.Values(wanted))}
	if by.Assigner != nil {
		r.Assigner, by.Assigner = &portable.Box{Value: by.Assigner}, nil
	}
	e, err := p.exchange("shuffle by "+n.By.String(), s, r)
	return held{exchange: e, columns: s.columns, partitions: by.Count, placed: true}, err
}

func (p *planner) coalesce(n plan.Coalesce) (spread, error) {
	s, err := p.plan(n.Input)
	if err != nil || s.partitions <= n.Count {
		return s, err
	}
	return s.renumbered(n.Numbers(s.partitions), n.Count), nil
}

func (s spread) renumbered(numbers []int, count int) spread {
	s = s.then(renumbered{Numbers: append(numbers, -1), Count: count}) // a plan of no partitions is read as one
	s.partitions, s.scattered = count, true
	return s
}

func (p *planner) retain(n plan.Retain) (s spread, err error) {
	wanted := n.Partitions
	switch below := n.Input.(type) {
	case plan.Repartition:
		s, err = p.repartition(below, wanted)
	case cache.Scan:
		s, err = p.cached(below, wanted)
	default:
		s, err = p.plan(below)
	}
	if err != nil {
		return s, err
	}
	if !s.placed {
		return s, errNotShipped(n, errors.New("there, the partitions of a join, an aggregate, a window, a sort or a union of hashed "+
			"parts are not Spark's. Repartition first"))
	}
	numbers, count, err := n.Numbers(s.partitions)
	if err != nil && !p.dry {
		return s, err
	}
	return s.renumbered(numbers, count), nil
}

func (p *planner) share(n plan.Shared) (_ spread, err error) {
	h, ok := p.shared[n.Number]
	if !ok {
		if h, err = p.hold("hold rows", n.Input); err != nil {
			return spread{}, err
		}
		p.shared[n.Number] = h
	}
	h.columns = n.Output()
	return p.read(h, nil), nil
}

func (p *planner) recursion(n plan.Recursion) (spread, error) {
	rounds, err := planning.Rounds(p.job, n, p.dry, func(node plan.Node) (int64, func([]expr.Column) plan.Node, error) {
		h, err := p.hold("a round of a recursion", node)
		if err != nil {
			return 0, nil, err
		}
		return h.total().Rows, func(columns []expr.Column) plan.Node {
			h.columns = columns
			return h
		}, nil
	})
	if err != nil {
		return spread{}, err
	}
	return p.union(plan.Union{Parts: rounds, Columns: n.Columns})
}
