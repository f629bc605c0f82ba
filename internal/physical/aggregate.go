package physical

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/aggregate"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/shuffle/placement"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// aggregate folds each worker's rows into partial states, exchanges those by their keys, and merges them.
func (p *planner) aggregate(n plan.Aggregate) (stream, error) {
	reads := slices.Concat(n.Keys, n.Aggregates)
	s, err := p.planFor(n.Input, reads...)
	if err == nil {
		s, err = p.readyFor(s, reads...)
	}
	if err != nil {
		return s, err
	}
	spec := aggregate.Spec{Input: s.columns, Keys: n.Keys, Calls: n.Aggregates}
	keys := n.Output()[:len(n.Keys)]
	to := exchangeSink{Partitions: p.hashPartitions(), Purpose: "an aggregate's states", Aggregate: &spec}
	if to.States, err = spec.StateTypes(p.job); err != nil {
		return s, err
	}
	by, rule := p.groupRule(s, n.Keys)
	switch {
	case by != nil:
		to.Partitions, to.Rule = by.Count, newRoutingRule(*by, keys)
	case len(keys) > 0:
		to.Hashed = numbersFrom(0, len(keys))
	default:
		to.Partitions, to.Gathered = 1, true
	}
	if err := checkCount(to.Partitions); err != nil {
		return s, err
	}
	states, err := p.fill("aggregate", s, to)
	if err != nil {
		return s, err
	}
	s.columns = n.Output()
	if to.Hashed != nil {
		numbers, count := p.merged(states.rows.Sizes())
		return p.countedBySize(reading(n.String(), finalStep{spec, numbers}, states, s), count, byMerging), nil
	}
	out := reading(n.String(), finalStep{spec, numbersFrom(0, to.Partitions)}, states, s).counted(to.Partitions, rule)
	out.by, out.adaptive = by, by != nil && s.by != nil && s.adaptive
	return out, nil
}

// groupRule returns the rule that users see an aggregate's partitions follow, over its keys, or nil if they see none.
func (p *planner) groupRule(input stream, keys []expr.Expr) (*partitioner.Partitioner, string) {
	if len(keys) == 0 {
		return nil, "an aggregate without keys has one"
	}
	if by := carry(input.by, keys); by != nil {
		return by, "the input is partitioned by the keys"
	}
	by := partitioner.Hash(p.job.Settings.ShufflePartitions, algebra.Refs(list.Map(keys, expr.Expr.Column))...)
	if p.merging() || placement.Check(by, keyTypes(by)) != nil {
		return nil, ""
	}
	return &by, byShuffleSetting
}

// finalStep merges the states of an aggregate. Users see partition p of the exchange as Numbers[p].
type finalStep struct {
	Spec    aggregate.Spec
	Numbers []int
}

func (f finalStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	source := f.Spec.Final(r.consume(n.Reads[0]), f.Numbers)
	if len(f.Spec.Keys) == 0 {
		// It gives a row even of no states, which only one task may do.
		return r.onlyUnits(n, source, 1), nil
	}
	return []exec.Pipeline{{Source: source}}, nil
}

func (f finalStep) shares(n *node, c Capacity) []share {
	if len(f.Spec.Keys) > 0 {
		return readStep{Numbers: f.Numbers}.shares(n, c)
	}
	only := shareOf(0, n.Reads[0], shuffle.AllOf(0))
	only.units = []unit{{n, 0}}
	return []share{only}
}
