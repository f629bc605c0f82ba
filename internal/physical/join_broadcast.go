package physical

import (
	"fmt"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/join"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/hashtable"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/plan"
)

// gather readies a join for a broadcast: the small side in a store, and the large side as a stream.
func (j *joining) gather() error {
	if err := j.open(j.small); err != nil {
		return err
	}
	if e := j.sides[j.small].exchange; e == nil || e.Route != nil {
		expected := j.asked != plan.AutoStrategy || len(j.node.Keys) == 0 || j.isSmall(j.small)
		if err := j.exchangeSide(j.small, &join.Exchange{Partitions: j.ownPartitions()}, expected); err != nil {
			return err
		}
	}
	return j.openLarge()
}

func (j *joining) broadcastAsAsked() (_ stream, err error) {
	if err := j.gather(); err != nil {
		return stream{}, err
	}
	if !j.fits(j.small, askedTableShare) {
		reason := fmt.Sprintf("%s, too much to broadcast within the memory budget of %s", j.describeSize(j.small),
			memory.FormatBytes(j.job.Budget()))
		if !j.dry {
			j.job.Warn(fmt.Sprintf("the join runs as %s rather than %s: %s", plan.ShuffleHash, j.asked, reason))
		}
		return j.shuffled(plan.ShuffleHash, reason)
	}
	if j.asked == plan.BroadcastMapPartitions {
		large := &j.sides[j.large]
		if large.stream, err = j.inSequence(large.stream); err != nil {
			return stream{}, err
		}
	}
	return j.broadcast(j.asked, j.asker), nil
}

// loop plans a join that has no keys.
func (j *joining) loop() (stream, error) {
	const reason = "the condition has no equality"
	switch asked := j.node.Hint.Strategy; asked {
	case plan.ShuffleHash, plan.SortMerge, plan.Salted:
		j.job.Warn(fmt.Sprintf("the %s hint is ignored: %s", asked, reason))
	}
	if err := j.gather(); err != nil {
		return stream{}, err
	}
	if !j.fits(j.small, tableShare) || j.job.Settings.ForceSpill {
		return j.iterate(nestedLoop, reason)
	}
	return j.broadcast(nestedLoop, reason), nil
}

// broadcast finishes a join that was gathered.
func (j *joining) broadcast(strategy plan.JoinStrategy, reason string) stream {
	return j.finish(j.probed(j.reopened(j.large), 0), eventlog.JoinReport{Strategy: string(strategy), Reason: reason})
}

// A broadcast threshold can ask for up to mostAskedPasses. The budget can call for more.
const mostAskedPasses = 64

func (j *joining) iterate(strategy plan.JoinStrategy, reason string) (stream, error) {
	if err := j.gather(); err != nil {
		return stream{}, err
	}
	s, err := j.without(j.reopened(j.large), compound)
	if err != nil {
		return s, err
	}
	size := j.size(j.small)
	passes := 1 + max(j.tableBytes(j.small)/max(j.job.Budget()/100*tableShare, 1), size.Rows/(hashtable.MaxIndexRows/2))
	if threshold := j.job.Settings.BroadcastThreshold; threshold > 0 && strategy != nestedLoop {
		passes = max(passes, min(1+(size.Bytes-1)/threshold, mostAskedPasses))
	}
	if j.job.Settings.ForceSpill {
		passes = max(passes, 3)
	}
	if passes > 1 {
		s = s.readAgain()
		s.traits |= scattered | entangled
	}
	return j.finish(j.probed(s, int(passes)), eventlog.JoinReport{Strategy: string(strategy), Reason: reason, Passes: int(passes)}), nil
}

// probed passes the rows of the large side through a table of the small one.
func (j *joining) probed(s stream, passes int) stream {
	small := j.sides[j.small]
	s = s.through("", broadcastStep{j.spec, j.small, hold(j.planner, small.exchange.Store), s.partitions, passes}).
		consuming(small.exchange.Store)
	s.root.earlier = []*node{{label: "Index the " + sideName(j.small) + " side", earlier: []*node{small.root}}}
	s.tableBytes += j.tableBytes(j.small) / int64(max(passes, 1))
	s.traits |= compound
	if j.spec.Sides[j.small].Keep != join.KeepNone {
		s.traits |= entangled
		s = s.counted(s.partitions+1, "one more for rows of the "+sideName(j.small)+" side alone")
	}
	return s
}

// broadcastStep probes a table that all workers share. With passes, it holds one chunk of the table at a time.
type broadcastStep struct {
	Spec      join.Spec
	Side      int
	Store     handle[*shuffle.Store]
	Partition int
	Passes    int
}

func (b broadcastStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	probing, err := s.open(inputs[0])
	if err != nil {
		return nil, err
	}
	indexed := join.Indexed{Side: b.Side, Store: b.Store.in(s), Partition: b.Partition}
	if b.Passes == 0 {
		return b.Spec.Broadcast(s.job, s.memory, indexed, probing), nil
	}
	return b.Spec.Iterate(s.job, s.memory, indexed, b.Passes, exec.Flatten(probing[0])), nil
}
