package physical

import (
	"fmt"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/plan"
)

// gather readies a join for a broadcast: the small side in an exchange, and the large side as a stream.
func (j *joining) gather() error {
	if err := j.open(j.small); err != nil {
		return err
	}
	if e := j.sides[j.small].exchange; e == nil || e.bySpark {
		expected := j.asked != plan.AutoStrategy || len(j.node.Keys) == 0 || j.isSmall(j.small)
		if err := j.exchangeSide(j.small, exchangeSink{Partitions: j.ownPartitions(), Gathered: expected}, nil); err != nil {
			return err
		}
	}
	if err := j.openLarge(); err != nil {
		return err
	}
	return j.limitLatePipelines()
}

// limitLatePipelines ends the stage of the large side if it has many joins that keep rows of their build sides. Each
// gives those rows in a pipeline of its own, which has its own copy of all later operators.
func (j *joining) limitLatePipelines() (err error) {
	const most = 8
	large := &j.sides[j.large]
	if large.exchange != nil || large.traits&lateRows == 0 {
		return nil
	}
	late := 0
	for n := large.root; len(n.Inputs) == 1; n = n.Inputs[0] {
		if b, ok := n.Step.(broadcastStep); ok && b.Spec.Sides[b.Side].Keep != join.KeepNone {
			late++
		}
	}
	if late >= most {
		large.stream, err = j.stored(large.stream)
	}
	return err
}

func (j *joining) broadcastAsAsked() (_ stream, err error) {
	if err := j.gather(); err != nil {
		return stream{}, err
	}
	if !j.fits(j.small, askedTableShare) {
		reason := fmt.Sprintf("%s, too much to broadcast within the memory budget of %s", j.describeSize(j.small),
			memory.FormatBytes(j.capacity.Process.Budget))
		if !j.isDry() {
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
	reason := "the condition has no equality"
	if len(j.spec.Alternatives) > 0 {
		reason += " to shuffle by"
	}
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
	report := eventlog.JoinReport{Strategy: string(strategy), Reason: reason}
	return j.finish(j.probed(j.reopened(j.large), 0), report)
}

// A broadcast threshold can ask for up to mostAskedPasses. The budget can call for more.
const mostAskedPasses = 64

func (j *joining) iterate(strategy plan.JoinStrategy, reason string) (stream, error) {
	if err := j.gather(); err != nil {
		return stream{}, err
	}
	s, err := j.without(j.reopened(j.large), stateful)
	if err != nil {
		return s, err
	}
	size := j.size(j.small)
	room := max(j.capacity.Process.Budget/100*tableShare, 1)
	passes := 1 + max(j.tableBytes(j.small)/room, size.Rows/(hashtable.MaxIndexRows/2))
	if threshold := j.job.Settings.BroadcastThreshold; threshold > 0 && strategy != nestedLoop {
		passes = max(passes, min(1+(size.Bytes-1)/threshold, mostAskedPasses))
	}
	if j.job.Settings.ForceSpill {
		passes = max(passes, 3)
	}
	if passes > 1 {
		s.traits |= interleaved | lateRows
	}
	report := eventlog.JoinReport{Strategy: string(strategy), Reason: reason, Passes: int(passes)}
	return j.finish(j.probed(s, int(passes)), report), nil
}

// probed passes the rows of the large side through a table of the small one.
func (j *joining) probed(s stream, passes int) stream {
	small := j.sides[j.small]
	s = s.through("", broadcastStep{j.spec, j.small, s.partitions, passes})
	build := &node{Label: "Build from the " + sideName(j.small) + " side", earlier: []*node{small.root}}
	build.measured, small.exchange.filling = small.exchange.filling, measure{}
	build.measured.Rows = small.exchange.rows.Total().Rows
	s.root.Reads, s.root.earlier = []*input{small.exchange.input}, []*node{build}
	s.tableBytes += j.tableBytes(j.small) / int64(max(passes, 1))
	s.traits |= stateful
	if j.spec.Sides[j.small].Keep != join.KeepNone {
		s.traits |= lateRows
		s = s.counted(s.partitions+1, "one more for rows of the "+sideName(j.small)+" side alone")
	}
	return s
}

// broadcastStep probes a table that all workers share. With passes, it holds one chunk of the table at a time.
type broadcastStep struct {
	Spec join.Spec
	// Side is the build side, and Partition is where the rows go that the join keeps of it alone.
	Side, Partition int
	Passes          int
}

func (b broadcastStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	build := join.BuildSide{Side: b.Side, Store: r.consume(n.Reads[0]), Partition: b.Partition, Task: r.joinTask(n)}
	scope := r.scopeOf(n, "the join's hash table")
	if b.Passes > 0 {
		probing, err := r.openAsSource(n.Inputs[0])
		if err != nil {
			return nil, err
		}
		return b.Spec.Iterate(r.job, scope, build, b.Passes, probing), nil
	}
	probing, err := r.open(n.Inputs[0])
	if err != nil {
		return nil, err
	}
	return b.Spec.Broadcast(r.job, scope, build, probing), nil
}

func (b broadcastStep) shares(n *node, c Capacity) []share {
	shares := n.Inputs[0].shares(c)
	if built := n.Reads[0].rows.Total(); b.Spec.Sides[b.Side].Keep != join.KeepNone && built.Rows > 0 {
		late := share{partition: b.Partition, cost: built.Bytes, units: []unit{{n, 0}}}
		for _, probing := range shares {
			late.wave = max(late.wave, probing.wave+1)
		}
		shares = append(shares, late)
	}
	return alsoReading(shares, n.Reads[0])
}
