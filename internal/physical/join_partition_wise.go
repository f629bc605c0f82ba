package physical

import (
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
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

// partitionWise joins each partition of one side with the same one of the other. The rule may be unknown.
func (j *joining) partitionWise(by *partitioner.Partitioner, reason string) (_ stream, err error) {
	if err := j.open(j.small, j.large); err != nil {
		return stream{}, err
	}
	var inputs [2]stream
	for side := range inputs {
		if inputs[side], err = j.without(j.sides[side].stream, stateful); err != nil {
			return stream{}, err
		}
	}
	aligned := alignedStep{Spec: j.spec, Sizes: [2]shuffle.Size{j.size(0), j.size(1)}, Partitions: inputs[0].partitions,
		Merge: j.asked == plan.SortMerge, Split: j.splitting()}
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

func (a alignedStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	pairing, err := r.newPairing(n)
	if err != nil {
		return nil, err
	}
	if r.task != nil {
		own, all := int64(len(r.task.Units[r.numbers[n]])), int64(max(a.Partitions, 1))
		for side, size := range a.Sizes {
			a.Sizes[side] = shuffle.Size{Rows: size.Rows / all * own, Bytes: size.Bytes / all * own}
		}
	}
	pairing.Grid = a.Spec.Align(r.job, pairing.Sources, a.Sizes, a.Partitions, a.Split)
	pairing.Merge = a.Merge
	return a.Spec.Pair(r.scopeOf(n, "a join"), pairing)
}

func (alignedStep) shares(n *node, c Capacity) []share {
	shares := wholePartitions(slices.Concat(n.Inputs[0].shares(c), n.Inputs[1].shares(c)))
	for i, s := range shares {
		shares[i].units = append(shares[i].units, unit{n, s.partition})
	}
	return shares
}
