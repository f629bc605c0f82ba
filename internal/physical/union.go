package physical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

func (p *planner) union(n plan.Union) (stream, error) {
	parts, err := list.TryMap(n.Parts, p.plan)
	if err != nil {
		return stream{}, err
	}
	by := sharedRule(parts, n.Columns)
	s := leaf(n.String(), unionStep{}, n.Columns)
	s.traits = stateful
	for _, part := range parts {
		if by == nil && s.partitions > 0 {
			part = part.renumbered("", numbersFrom(s.partitions, part.partitions))
		}
		s = s.absorb(part)
		s.root.Inputs = append(s.root.Inputs, part.root)
		s.partitions += part.partitions
	}
	if by == nil {
		return s.counted(s.partitions, "those of each part in turn"), checkCount(max(s.partitions, 1))
	}
	s = s.counted(by.Count, "the parts are partitioned alike")
	s.by = by
	s.traits |= interleaved
	return s, nil
}

type unionStep struct{}

func (unionStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	parts, err := list.TryMap(n.Inputs, r.open)
	return slices.Concat(parts...), err
}

func (unionStep) shares(n *node, c Capacity) []share {
	return slices.Concat(list.Map(n.Inputs, func(part *node) []share { return part.shares(c) })...)
}
