package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/exec/sort"
	"github.com/keel/keel/internal/exec/window"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// planWhere is plan for the input of a filter. The stream may lack rows that the condition drops.
func (p *planner) planWhere(node plan.Node, condition expr.Expr) (stream, error) {
	if n, ok := node.(plan.Window); ok && !condition.Has(expr.Positional) {
		return p.window(n, scalar.Conjuncts(condition))
	}
	return p.plan(node)
}

// window computes a window's calls. Its rows are going to be filtered by the conditions.
func (p *planner) window(n plan.Window, conditions []expr.Expr) (stream, error) {
	s, err := p.plan(n.Input)
	if err != nil {
		return s, err
	}
	s, keys, err := p.withSortKeys(s, slices.Concat(list.Map(n.PartitionBy, expr.Expr.Asc), n.OrderBy))
	if err != nil {
		return s, err
	}
	operator := &window.Window{Input: s.columns, PartitionBy: n.PartitionBy, OrderBy: n.OrderBy,
		Calls: list.Map(n.Calls, func(c plan.WindowCall) window.Call {
			return window.Call{Call: c.Call, IgnoreNulls: c.IgnoreNulls, Frame: c.Frame}
		})}
	if leaders := leadersOf(n, conditions); leaders != nil {
		leaders.Window = operator
		s = s.through("Keep the rows that may have the first "+list.Count(leaders.Count, "rank"), applyStep{leaders})
	}
	if s, err = p.sortedForWindow(s, n.PartitionBy, sort.Sort{Keys: keys, Grouped: true, GroupKeys: len(n.PartitionBy), Owns: true}); err != nil {
		return s, err
	}
	s = s.through(n.String(), applyStep{operator})
	s.columns = slices.Concat(s.columns, list.Map(n.Calls, func(c plan.WindowCall) expr.Column { return c.Column }))
	s.traits |= compound
	return s.keeping(n.Output()), nil
}

// grouped is sortedForWindow for keys that may not be columns yet.
func (p *planner) grouped(s stream, groups []expr.Expr, order []expr.SortKey) (stream, error) {
	s, keys, err := p.withSortKeys(s, slices.Concat(list.Map(groups, expr.Expr.Asc), order))
	if err != nil {
		return s, err
	}
	return p.sortedForWindow(s, groups, sort.Sort{Keys: keys, Grouped: true, GroupKeys: len(groups), Owns: true})
}

// sortedForWindow returns the rows in order, with those that have the same values of the groups in one morsel.
func (p *planner) sortedForWindow(s stream, groups []expr.Expr, order sort.Sort) (stream, error) {
	const label = "Sort into groups"
	rule := "the input is partitioned by the keys"
	by := partitioner.Hash(p.job.Settings.ShufflePartitions, groups...)
	switch {
	case len(groups) == 0:
		s, rule = s.asOne(), "a window without PARTITION BY has one"
	case carry(s.by, groups) != nil:
	case p.merging() || assign.Check(by, keyTypes(by)) != nil:
		return p.sortByOwnHash(label, s, order)
	default:
		store, err := p.exchange(s, by, nil)
		if err != nil {
			return s, err
		}
		rule = byShuffleSetting
		s = p.exchanged(plan.Repartition{By: by}, by, rule, store, s)
	}
	sorted, err := p.sortEach(s, order)
	if err != nil {
		return s, err
	}
	if p.dry && s.measured {
		return p.fromSorted(label, sorted, s).partitionedLike(s), nil
	}
	return p.fromSorted(label, sorted, s).counted(s.partitions, rule).partitionedLike(s), nil
}

// sortByOwnHash is sortedForWindow for partitions that no user can tell from Spark's.
func (p *planner) sortByOwnHash(label string, s stream, order sort.Sort) (stream, error) {
	store, err := p.fill("shuffle for a window", s, statePartitions, forSort, func(w *exec.Worker) (shuffle.Router, error) {
		route, groups := shuffle.ByHash(w.Job, order.GroupKeys, statePartitions, 0), &vector.Batch{}
		return func(batch *vector.Batch) ([]int32, error) {
			groups.Columns, groups.Len = groups.Columns[:0], batch.Len
			for _, key := range order.Keys[:order.GroupKeys] {
				groups.Columns = append(groups.Columns, batch.Columns[key.Column])
			}
			return route(groups)
		}, nil
	})
	if err != nil {
		return s, err
	}
	numbers, count := p.merged(store.Sizes())
	// Small partitions are sorted together, so a small result comes in the order of its keys, as Spark's does.
	var runs []shuffle.Morsel
	var filled int64
	for partition, size := range store.Sizes() {
		if filled += size.Bytes; partition == 0 || numbers[partition] != numbers[partition-1] || filled > smallestBytes {
			runs, filled = append(runs, shuffle.Morsel{Partition: numbers[partition]}), size.Bytes
		}
		runs[len(runs)-1].Slices = append(runs[len(runs)-1].Slices, store.Whole(partition))
	}
	sorted, err := order.Runs(p.job, store, runs)
	if err != nil {
		return s, err
	}
	return p.countedBySize(p.fromSorted(label, sorted, s), count, byMerging), nil
}

// leadersOf returns the operator that spares the sort most rows, if a condition keeps only the first few ranks.
func leadersOf(n plan.Window, conditions []expr.Expr) (best *window.Leaders) {
	// Any other call could see the rows that are dropped.
	isRanking := func(c plan.WindowCall) bool {
		return c.Call.Kind == expr.KindCall && slices.Contains([]string{"row_number", "rank", "dense_rank"}, c.Call.Name)
	}
	if len(n.OrderBy) == 0 || slices.ContainsFunc(n.Calls, func(c plan.WindowCall) bool { return !isRanking(c) }) {
		return nil
	}
	for _, call := range n.Calls {
		for _, condition := range conditions {
			most, ok := upperBound(condition, call.Column)
			if ok && most <= window.MaxLeaders && (best == nil || int(most) < best.Count) {
				best = &window.Leaders{Count: int(max(most, 1)), Dense: call.Call.Name == "dense_rank"}
			}
		}
	}
	return best
}

// upperBound returns the greatest value of an int column for which a comparison with a literal can be true.
func upperBound(condition expr.Expr, column expr.Column) (most int64, ok bool) {
	if condition.Kind != expr.KindCall || len(condition.Args) != 2 {
		return 0, false
	}
	name, left, right := condition.Name, condition.Args[0], condition.Args[1]
	if left.Kind == expr.KindLiteral {
		name, left, right = map[string]string{">": "<", ">=": "<=", "=": "="}[name], right, left
	}
	if left.Kind == expr.KindCall && left.Name == "cast" && left.Type.IsIntegral() {
		left = left.Args[0]
	}
	if !left.SameAs(column.Ref()) || right.Kind != expr.KindLiteral || !right.Type.IsIntegral() || !right.Value.Valid {
		return 0, false
	}
	return max(right.Value.Low, 0) - int64(vector.Bit(name == "<")), name == "<" || name == "<=" || name == "="
}
