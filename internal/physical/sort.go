package physical

import (
	"math"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/exec/sort"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

var forSort = shuffle.Options{Purpose: "the sort"}

func (p *planner) sort(n plan.Sort) (stream, error) {
	switch {
	case (n.WithinPartitions || p.merging()) && isStoredInOrder(n):
		return p.plan(n.Input)
	case n.WithinPartitions:
		return p.sortPartitions(n)
	case p.merging():
		return p.sortAll(n)
	}
	// Users can see Spark's ranges. Keys that depend on a row's position are computed once, before it moves.
	columns := n.Output()
	exprs := list.Map(columns, expr.Column.Ref)
	keys := list.Map(n.Keys, func(key expr.SortKey) expr.SortKey {
		if key.Expr.Has(expr.Positional) {
			column := p.newColumn(key.Expr.DefaultName(), key.Expr.Type)
			exprs, key.Expr = append(exprs, column.Define(key.Expr)), column.Ref()
		}
		return key
	})
	if len(exprs) > len(columns) {
		n.Input = plan.Project{Input: n.Input, Exprs: exprs}
	}
	ranges := plan.Repartition{Input: n.Input, By: partitioner.Range(0, keys...)}
	s, err := p.sortPartitions(plan.Sort{Input: ranges, Keys: keys, WithinPartitions: true})
	if err != nil {
		return s, err
	}
	return s.keeping(columns), nil
}

// keyed plans the input of a sort, with a column for each key.
func (p *planner) keyed(n plan.Sort) (stream, []sort.Key, error) {
	s, err := p.plan(n.Input)
	if err != nil {
		return s, nil, err
	}
	return p.withSortKeys(s, n.Keys)
}

func (p *planner) withSortKeys(s stream, order []expr.SortKey) (_ stream, keys []sort.Key, err error) {
	s, positions, err := p.extend(s, list.Map(order, func(key expr.SortKey) expr.Expr { return key.Expr }))
	for i, position := range positions {
		keys = append(keys, sort.Key{Column: position, Descending: order[i].Descending, NullsFirst: order[i].NullsFirst})
	}
	return s, keys, err
}

// fromSorted starts a stage that reads what an earlier stream gave, in order.
func (p *planner) fromSorted(label string, sorted *sort.Sorted, earlier stream) stream {
	s := p.fromSource(label, sorted, earlier.columns, earlier)
	for _, store := range sorted.Stores() {
		s = s.consuming(store)
	}
	return s
}

// sortEach ends a stream's stage, and sorts each of its partitions.
func (p *planner) sortEach(s stream, order sort.Sort) (*sort.Sorted, error) {
	order.Owns = true
	// Rows that were only just exchanged are sorted where they lie.
	if read, ok := s.ownStore(); ok {
		return order.Runs(p.job, s.stores[0].Store, runsOf(read.Morsels))
	}
	store, err := p.fill("gather rows to sort", s, s.partitions, forSort, nil)
	if err != nil {
		return nil, err
	}
	return order.Partitions(p.job, store)
}

// runsOf joins the morsels of each partition.
func runsOf(morsels []shuffle.Morsel) (runs []shuffle.Morsel) {
	byPartition := func(a, b shuffle.Morsel) int { return a.Partition - b.Partition }
	for _, morsel := range slices.SortedStableFunc(slices.Values(morsels), byPartition) {
		if len(runs) == 0 || runs[len(runs)-1].Partition != morsel.Partition {
			runs = append(runs, shuffle.Morsel{Partition: morsel.Partition})
		}
		runs[len(runs)-1].Slices = append(runs[len(runs)-1].Slices, morsel.Slices...)
	}
	return runs
}

func (p *planner) sortPartitions(n plan.Sort) (stream, error) {
	s, keys, err := p.keyed(n)
	if err != nil {
		return s, err
	}
	sorted, err := p.sortEach(s, sort.Sort{Keys: keys})
	if err != nil {
		return s, err
	}
	return p.fromSorted(n.String(), sorted, s).partitionedLike(s).keeping(n.Output()), nil
}

// asOne returns the stream as one partition.
func (s stream) asOne() stream {
	s = s.renumbered("", make([]int, s.partitions))
	s.partitions, s.measured, s.by = 1, false, nil
	return s
}

// sortAll sorts the rows as one, and then cuts them into partitions by size.
func (p *planner) sortAll(n plan.Sort) (stream, error) {
	s, keys, err := p.keyed(n)
	if err != nil {
		return s, err
	}
	sorted, err := p.sortEach(s.asOne(), sort.Sort{Keys: keys})
	if err != nil {
		return s, err
	}
	numbers, _ := p.merged(sorted.Sizes())
	count := max(sorted.Renumber(numbers), 1)
	return p.countedBySize(p.fromSorted(n.String(), sorted, s), count, byMerging).keeping(n.Output()), nil
}

// planFirst is plan for the input of a limit. The stream may lack the rows that the limit drops at its end.
func (p *planner) planFirst(node plan.Node, limit plan.Limit) (stream, error) {
	if limit.Count == plan.NoLimit || limit.Count > math.MaxInt32/2-limit.Offset || !endsInOrder(node) {
		return p.plan(node)
	}
	n, ok := node.(plan.Project)
	if !ok && isStoredInOrder(node.(plan.Sort)) {
		return p.plan(node.Inputs()[0])
	} else if !ok {
		return p.top(node.(plan.Sort), int(max(limit.Offset+limit.Count, 1)))
	}
	s, err := p.planFirst(n.Input, limit)
	if err == nil {
		s, err = p.readyFor(s, n.Exprs...)
	}
	if err != nil {
		return s, err
	}
	return s.computing(n.String(), n.Exprs), nil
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
	s, keys, err := p.keyed(n)
	if err != nil {
		return s, err
	}
	s = s.through("Keep the best "+list.Count(count, "row"), applyStep{&sort.Top{Types: s.types(), Keys: keys, Count: count}})
	sorted, err := p.sortEach(s.asOne(), sort.Sort{Keys: keys})
	if err != nil {
		return s, err
	}
	return p.fromSorted(n.String(), sorted, s).counted(1, "a limit follows").keeping(n.Output()), nil
}
