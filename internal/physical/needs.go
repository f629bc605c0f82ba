package physical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// needs is what an operator asks of its input.
type needs struct {
	// grouped asks that rows which are equal in groups follow each other in one morsel. With no groups, that is all rows.
	grouped bool
	groups  []expr.Expr
	// order sorts the rows of each group or, without groups, of each partition. If overall is set, it sorts them all.
	order   []expr.SortKey
	overall bool
	// inSequence gives all rows of a partition to one worker, in order.
	inSequence bool

	// label names the sort, if one is added.
	label string
	// origin, if set, is the node that the stream gives the rows of. It may be cheaper to sample than the stream.
	origin plan.Node
}

// provide is where exchanges and sorts are added: it returns a stream that meets the needs, with no more work than is
// missing. The stream may have further columns, for keys that are computed.
func (p *planner) provide(s stream, n needs) (_ stream, err error) {
	switch {
	case p.meets(s, n):
	case n.grouped:
		s, err = p.group(s, n)
	case n.overall && p.merging() && !p.isDistributed():
		s, err = p.sortAsOne(s, n)
	case n.overall:
		s, err = p.sortByRanges(s, n)
	default:
		s, err = p.sortPartitions(s, n)
	}
	if err == nil && n.inSequence {
		return p.inSequence(s)
	}
	return s, err
}

// meets reports whether a stream's rows already lie and are sorted as needed.
func (p *planner) meets(s stream, n needs) bool {
	switch {
	case n.grouped:
		return s.order.isGroupedBy(n.groups, n.order)
	case n.overall:
		// Unless small partitions are merged, users can see the ranges that Spark's sort would make.
		return p.merging() && s.order.isSortedBy(n.order, overall)
	}
	return len(n.order) == 0 || s.order.isSortedBy(n.order, withinPartitions)
}

// group brings each group's rows together, unless they are, and sorts them.
func (p *planner) group(s stream, n needs) (stream, error) {
	const label = "Sort into groups"
	isTogether := s.order.keepsTogether(n.groups) || s.hashed.keepsTogether(n.groups)
	s, order, err := p.withSortKeys(s, slices.Concat(list.Map(n.groups, expr.Expr.Asc), n.order))
	if err != nil {
		return s, err
	}
	order.Grouped, order.GroupKeys = true, len(n.groups)
	rule := "the input is partitioned by the keys"
	by := partitioner.Hash(p.job.Settings.ShufflePartitions, n.groups...)
	switch {
	case len(n.groups) == 0:
		s, rule = s.asOne(), "a window without PARTITION BY has one"
	case isTogether:
		return s.sortedInPlace(label, order, withinMorsels), nil
	case s.keepsTogether(n.groups):
	case p.merging() || placement.Check(by, keyTypes(by)) != nil:
		return p.groupByOwnHash(label+", after an exchange by "+list.Join(n.groups), s, order)
	default:
		rows, err := p.exchange(s, by, nil)
		if err != nil {
			return s, err
		}
		s, rule = p.exchanged(plan.Repartition{By: by}, by, byShuffleSetting, rows, s), byShuffleSetting
	}
	sorted, err := p.sortEach(label, s, order)
	if err != nil || p.isDry() && s.adaptive {
		return sorted, err
	}
	return sorted.counted(s.partitions, rule).partitionedLike(s), nil
}

// groupByOwnHash is group for partitions that no user can tell from Spark's.
func (p *planner) groupByOwnHash(label string, s stream, order sort.Sort) (stream, error) {
	groups := list.Map(order.Keys[:order.GroupKeys], func(key sort.Key) int { return key.Column })
	to := exchangeSink{Partitions: p.hashPartitions(), Purpose: forSort, Hashed: groups}
	rows, err := p.fill("shuffle for a window", s, to)
	if err != nil {
		return s, err
	}
	numbers, count := p.merged(rows.rows.Sizes())
	// Small partitions are sorted together, so a small result comes in the order of its keys, as Spark's does.
	var runs []sortRun
	var filled int64
	for partition, size := range rows.rows.Sizes() {
		filled += size.Bytes
		if partition == 0 || numbers[partition] != numbers[partition-1] || filled > smallestBytes {
			runs, filled = append(runs, sortRun{Partition: numbers[partition]}), size.Bytes
		}
		runs[len(runs)-1].From = append(runs[len(runs)-1].From, partition)
	}
	sorted := reading(label, sortStep{order, runs}, rows, s).claiming(order, withinMorsels)
	return p.countedBySize(sorted, count, byMerging), nil
}

// inSequence returns the stream in a form in which one worker sees each partition whole and in order.
func (p *planner) inSequence(s stream) (stream, error) {
	s, err := p.without(s, interleaved)
	s = p.inWholePartitions(s)
	s.traits |= sequential | stateful
	return s, err
}

// inWholePartitions keeps a cluster from sharing a partition among tasks.
func (p *planner) inWholePartitions(s stream) stream {
	if p.isDistributed() {
		s.root = &node{Step: wholeStep{}, Inputs: []*node{s.root}}
	}
	return s
}

type wholeStep struct{}

func (wholeStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) { return r.open(n.Inputs[0]) }
func (wholeStep) shares(n *node, c Capacity) []share                 { return wholePartitions(n.Inputs[0].shares(c)) }

// readyFor returns the stream in a form over which the expressions can be evaluated.
func (p *planner) readyFor(s stream, exprs ...expr.Expr) (stream, error) {
	if anyHas(exprs, expr.Sequential) {
		return p.inSequence(s)
	}
	if anyHas(exprs, expr.Positional) {
		s.traits |= stateful
	}
	return s, nil
}
