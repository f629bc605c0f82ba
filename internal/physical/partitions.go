package physical

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/operator"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// repartition moves rows. If wanted is not nil, only those partitions will be read.
func (p *planner) repartition(n plan.Repartition, wanted []int) (stream, error) {
	by, rule := n.By, "as asked"
	if by.Count == 0 {
		by.Count, rule = p.job.Settings.ShufflePartitions, byShuffleSetting
	}
	if by.Method == partitioner.MethodRange || by.Method == partitioner.MethodOrganized {
		return p.repartitionByRange(n, by, rule, wanted)
	}
	byPosition := by.Method == partitioner.MethodRoundRobin || anyHas(by.Exprs(), expr.Positional)
	s, err := p.planExact(n.Input, p.exact && byPosition)
	if err != nil {
		return s, err
	}
	store, err := p.exchange(s, by, wanted)
	if err != nil {
		return s, err
	}
	return p.exchanged(n, by, rule, store, s), nil
}

// exchanged starts the stage after a repartition, which the partitioner by carried out.
func (p *planner) exchanged(n plan.Repartition, by partitioner.Partitioner, rule string, store *shuffle.Store, earlier stream) stream {
	label := "Exchange " + n.By.String()
	switch {
	case n.Rebalance && p.adaptive():
		morsels, count := p.rebalanced(store)
		return p.countedBySize(p.fromStore(label, store, morsels, earlier), count, "adaptive execution evens them out")
	case n.By.Count == 0 && n.By.Method != partitioner.MethodOrganized && p.merging():
		numbers, count := p.merged(store.Sizes())
		return p.countedBySize(p.fromStore(label, store, store.Morsels(numbers), earlier), count, byMerging)
	}
	s := p.fromStore(label, store, store.Morsels(nil), earlier).counted(by.Count, rule)
	if by.Method != partitioner.MethodRoundRobin {
		s.by = carry(&by, list.Map(s.columns, expr.Column.Ref))
	}
	return s
}

// rebalanced merges a store's small partitions and cuts its large ones.
func (p *planner) rebalanced(store *shuffle.Store) (morsels []shuffle.Morsel, count int) {
	target, filled := p.partitionBytes(store.Sizes()), int64(0)
	for partition, size := range store.Sizes() {
		pieces := store.Whole(partition).Cut((size.Bytes + target - 1) / target)
		for _, piece := range pieces {
			bytes := size.Bytes / int64(len(pieces))
			if count == 0 || filled+bytes > target {
				morsels, count, filled = append(morsels, shuffle.Morsel{Partition: count}), count+1, 0
			}
			morsels[count-1].Slices, filled = append(morsels[count-1].Slices, piece), filled+bytes
		}
	}
	return morsels, max(count, 1)
}

func (s stream) renumbered(label string, numbers []int) stream {
	if s.traits&compound != 0 {
		s.traits |= scattered // a new partition may hold old ones of several pipelines
	}
	return s.then(label, &operator.Renumber{Numbers: numbers})
}

func (p *planner) coalesce(n plan.Coalesce) (stream, error) {
	if n.Count < 1 {
		return stream{}, checkCount(n.Count)
	}
	s, err := p.plan(n.Input)
	if err != nil || s.partitions <= n.Count {
		return s, err
	}
	return s.renumbered(n.String(), n.Numbers(s.partitions)).counted(n.Count, "as asked"), nil
}

func (p *planner) retain(n plan.Retain) (s stream, err error) {
	defer func(before bool) { p.exact = before }(p.exact)
	p.exact = true
	if exchange, ok := n.Input.(plan.Repartition); ok && n.Groups == nil {
		s, err = p.repartition(exchange, append([]int{}, n.Partitions...))
	} else {
		s, err = p.plan(n.Input)
	}
	if err == nil {
		s, err = p.without(s, entangled)
	}
	if err != nil {
		return s, err
	}
	// Without a run, the number of partitions that measured sizes give is not known.
	numbers, count, err := n.Numbers(s.partitions)
	if err != nil && (!p.dry || !s.measured) {
		return s, err
	}
	s.measured = s.measured && n.Groups != nil
	return s.renumbered(n.String(), numbers).counted(count, "those retained"), nil
}
