package physical

import (
	"math"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func (p *planner) limit(n plan.Limit) (stream, error) {
	s, err := p.planFirst(n.Input, n)
	if err != nil {
		return s, err
	}
	limit := limitStep{Types: s.types(), Offset: n.Offset, Count: n.Count}
	if n.Count == plan.NoLimit {
		limit.Count = math.MaxInt64
	}
	order := s.order
	if p.isDistributed() {
		if s, err = p.firstOfEachTask(s, limit); err != nil {
			return s, err
		}
	}
	s = s.through("", limit).asOne()
	s.root.Inputs[0].Label = n.String()
	s.root.Inputs[0].Details = []string{"1 partition (a limit has one)"}
	s.traits |= stateful
	if order.Reach == overall {
		s.order = ordering{Keys: order.Keys, Reach: overall}
	}
	return s, nil
}

// firstOfEachTask has each task keep the rows that may be among the first, and brings those together.
func (p *planner) firstOfEachTask(s stream, limit limitStep) (stream, error) {
	s, err := p.without(s, lateRows)
	if err != nil || p.capacity.tasksFor(costOf(s.root.shares(p.capacity))) == 1 {
		return s, err
	}
	count := min(limit.Count, math.MaxInt64-limit.Offset) + limit.Offset
	return p.stored(s.through("", limitStep{Types: limit.Types, Count: count, EachTask: true}))
}

type limitStep struct {
	Types         []types.Type
	Offset, Count int64
	// EachTask limits the rows of each task of a cluster. Otherwise one task takes all rows.
	EachTask bool
}

func (l limitStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	pipelines, err := r.open(n.Inputs[0])
	return appendOperators(pipelines, operator.NewLimit(l.Types, l.Offset, l.Count)), err
}

func (l limitStep) shares(n *node, c Capacity) []share {
	shares := n.Inputs[0].shares(c)
	if l.EachTask || len(shares) == 0 {
		return shares
	}
	all := share{partition: shares[0].partition}
	for _, s := range shares {
		all.absorb(s)
	}
	return []share{all}
}

// planFirst is plan for the input of a limit. The stream may lack the rows that the limit drops at its end.
func (p *planner) planFirst(node plan.Node, limit plan.Limit) (s stream, err error) {
	if limit.Count == plan.NoLimit || limit.Count > math.MaxInt32/2-limit.Offset || !endsInOrder(node) {
		return p.plan(node)
	}
	switch n := node.(type) {
	case plan.Sort:
		s, err = p.top(n, int(max(limit.Offset+limit.Count, 1)))
	case plan.Project:
		if s, err = p.planFirst(n.Input, limit); err == nil {
			s, err = p.projected(s, n)
		}
	}
	if err != nil {
		return s, err
	}
	return p.planned(limit.WithInputs(node), s), nil
}

// endsInOrder reports whether the node is a sort of all rows, with at most projections above it.
func endsInOrder(node plan.Node) bool {
	if project, ok := node.(plan.Project); ok {
		return endsInOrder(project.Input)
	}
	n, ok := node.(plan.Sort)
	return ok && !n.WithinPartitions && len(n.Keys) > 0
}

// top sorts only rows that may be among the first count.
func (p *planner) top(n plan.Sort, count int) (stream, error) {
	s, err := p.plan(n.Input)
	if err != nil || s.order.isSortedBy(n.Keys, overall) {
		return s, err
	}
	s, order, err := p.withSortKeys(s, n.Keys)
	if err != nil {
		return s, err
	}
	s = s.then("Keep the best "+list.Count(count, "row"), &sort.Top{Types: s.types(), Keys: order.Keys, Count: count})
	if s, err = p.sortEach(n.String(), s.asOne(), order); err != nil {
		return s, err
	}
	return s.counted(1, "a limit follows").keeping(n.Output()), nil
}
