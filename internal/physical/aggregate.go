package physical

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/aggregate"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// statePartitions makes each partition of up to some millions of groups fit the cache.
const statePartitions = 256

// planFolded plans the input of an aggregate.
func (p *planner) planFolded(n plan.Aggregate) (stream, error) {
	reads := slices.Concat(n.Keys, n.Aggregates)
	s, err := p.planFor(n.Input, reads...)
	if err != nil {
		return s, err
	}
	return p.readyFor(s, reads...)
}

// byOwnHash routes rows by their leading columns.
func byOwnHash(keys, partitions int) newRouter {
	return func(w *exec.Worker) (shuffle.Router, error) { return shuffle.ByHash(w.Job, keys, partitions, 0), nil }
}

func (p *planner) aggregate(n plan.Aggregate) (stream, error) {
	s, err := p.planFolded(n)
	if err != nil {
		return s, err
	}
	spec := aggregate.Spec{Input: s.columns, Keys: n.Keys, Calls: n.Aggregates}
	stateTypes, err := spec.StateTypes(p.job)
	if err != nil {
		return s, err
	}
	keys := n.Output()[:len(n.Keys)]
	by, rule := p.groupRule(s, n.Keys)
	partitions := statePartitions
	if len(keys) == 0 {
		partitions = 1
	}
	route := byOwnHash(len(keys), partitions)
	if by != nil {
		partitions, route = by.Count, routeBy(*by, keys)
	}
	if err := checkCount(partitions); err != nil {
		return s, err
	}
	store := shuffle.New(p.job, stateTypes, partitions, shuffle.Options{Purpose: "an aggregate's states", Gathered: len(keys) == 0})
	if err := p.run("aggregate", s, spec.Partial(store, route)); err != nil {
		return s, err
	}
	store.Seal()

	final := func(numbers []int) stream {
		return leaf(n.String(), finalStep{spec, hold(p, store), numbers}, n.Output(), s).consuming(store)
	}
	if by == nil && len(keys) > 0 {
		numbers, count := p.merged(store.Sizes())
		return p.countedBySize(final(numbers), count, byMerging), nil
	}
	out := final(numbersFrom(0, partitions)).counted(partitions, rule)
	out.by, out.measured = by, by != nil && s.by != nil && s.measured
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
	by := partitioner.Hash(p.job.Settings.ShufflePartitions, list.Map(keys, func(key expr.Expr) expr.Expr { return key.Column().Ref() })...)
	if p.merging() || assign.Check(by, keyTypes(by)) != nil {
		return nil, ""
	}
	return &by, byShuffleSetting
}

// finalStep merges the states of an aggregate.
type finalStep struct {
	Spec    aggregate.Spec
	States  handle[*shuffle.Store]
	Numbers []int
}

func (f finalStep) pipelines(s *stage, _ []*node) ([]exec.Pipeline, error) {
	return []exec.Pipeline{{Source: f.Spec.Final(f.States.in(s), f.Numbers)}}, nil
}
