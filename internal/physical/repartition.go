package physical

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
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
	rows, err := p.exchange(s, by, wanted)
	if err != nil {
		return s, err
	}
	return p.exchanged(n, by, rule, rows, s), nil
}

// exchanged starts the stage after a repartition, which the partitioner by carried out.
func (p *planner) exchanged(
	n plan.Repartition, by partitioner.Partitioner, rule string, rows *input, earlier stream,
) stream {
	label, sizes := "Exchange "+n.By.String(), rows.rows.Sizes()
	switch {
	case n.Rebalance && p.adaptive():
		groups := evenGroups(sizes, p.partitionBytes(sizes))
		s := reading(label, piecesStep{groups}, rows, earlier)
		return p.countedBySize(s, max(len(groups), 1), "adaptive execution evens them out")
	case n.By.Count == 0 && n.By.Method != partitioner.MethodOrganized && p.merging():
		numbers, count := p.merged(sizes)
		s := p.countedBySize(reading(label, readStep{Numbers: numbers}, rows, earlier), count, byMerging)
		if by.Method == partitioner.MethodHash {
			s.together = restateAll(by.Exprs(), algebra.Refs(s.columns))
		}
		return s
	}
	s := reading(label, readStep{Spread: true}, rows, earlier).counted(by.Count, rule)
	if by.Method != partitioner.MethodRoundRobin {
		s.by = carry(&by, algebra.Refs(s.columns))
	}
	return s
}
