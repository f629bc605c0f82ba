package physical

import (
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/join"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// sharedRule returns a rule over the keys that both sides follow, stated over the left ones, or nil.
func (j *joining) sharedRule() (*partitioner.Partitioner, error) {
	if err := j.open(j.small); err != nil || j.keyRule(j.small, j.small) == nil {
		return nil, err
	}
	if err := j.open(j.large); err != nil {
		return nil, err
	}
	if by := j.keyRule(0, 0); alike(by, j.keyRule(1, 0)) {
		return by, nil
	}
	return nil, nil
}

// keyRule restates the rule of a side over the keys of a side, or returns nil if its keys do not decide it.
func (j *joining) keyRule(side, over int) *partitioner.Partitioner {
	return carryTo(j.sides[side].by, j.keyColumns(over), list.Map(j.keyColumns(side), expr.Column.Ref))
}

// pairwise joins each partition of one side with the same one of the other. The rule may be unknown.
func (j *joining) pairwise(by *partitioner.Partitioner, reason string) (_ stream, err error) {
	if err := j.open(j.small, j.large); err != nil {
		return stream{}, err
	}
	var inputs [2]stream
	for side := range inputs {
		if inputs[side], err = j.without(j.sides[side].stream, compound); err != nil {
			return stream{}, err
		}
	}
	aligned := alignedStep{j.spec, [2]shuffle.Size{j.size(0), j.size(1)}, inputs[0].partitions, j.asked == plan.SortMerge, j.splitting()}
	s := paired(aligned, inputs).counted(aligned.Partitions, "those of its inputs")
	s.by = j.outputRule(by)
	return j.finish(s, eventlog.JoinReport{Strategy: string(partitionWise), Reason: reason}), nil
}

// alignedStep joins two inputs that are partitioned alike.
type alignedStep struct {
	Spec         join.Spec
	Sizes        [2]shuffle.Size
	Partitions   int
	Merge, Split bool
}

func (a alignedStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	sources, err := s.flattenBoth(inputs)
	if err != nil {
		return nil, err
	}
	grid := a.Spec.Align(s.job, sources, a.Sizes, a.Partitions, a.Split)
	grid.Merge = a.Merge
	return a.Spec.Pair(s.memory, sources, grid)
}
