package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/internal/settings"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/plan"
)

// joining decides which rows of a join's sides meet in each task. There the local planner joins them, by the strategy
// that was asked for or by its own choice.
type joining struct {
	*planner
	node  plan.Join
	asked plan.JoinStrategy
	// small is the side that seems so.
	small     int
	keys      [2][]expr.Expr
	estimates [2]int64
	exchanges [2]*exchange
}

func (p *planner) join(n plan.Join) (spread, error) {
	j := &joining{planner: p, node: n, asked: cmp.Or(n.Hint.Strategy, plan.JoinStrategy(p.job.Settings.JoinStrategy))}
	for side, input := range n.Inputs() {
		_, j.estimates[side] = physical.NewOptimizer(p.job).Estimate(input)
		j.keys[side] = list.Map(n.Keys, func(key plan.JoinKey) expr.Expr { return [2]expr.Expr{key.Left, key.Right}[side] })
	}
	if j.small = vector.Bit(j.estimates[1] <= j.estimates[0]); n.Hint.Side != plan.EitherSide && j.asked != plan.Salted {
		j.small = vector.Bit(n.Hint.Side == plan.RightSide)
	}
	small, err := p.plan(n.Inputs()[j.small])
	if err == nil {
		err = j.send(j.small, small)
	}
	if err != nil {
		return spread{}, err
	}
	large, err := p.plan(n.Inputs()[1-j.small])
	if err != nil {
		return large, err
	}
	report, broadcasts := j.choose(large.tasks())
	if broadcasts {
		return j.broadcast(large, report)
	}
	if err := j.send(1-j.small, large); err != nil {
		return large, err
	}
	return j.shuffled(report)
}

// keeps reports whether the join gives rows of a side alone.
func (j *joining) keeps(side int) bool {
	t := j.node.Type
	return t == plan.FullJoin || side == 1 && t == plan.RightJoin || side == 0 && t != plan.InnerJoin && t != plan.RightJoin
}

func (j *joining) send(side int, s spread) (err error) {
	r := routing{Partitions: j.ownPartitions(), Keys: j.keys[side], KeepsUnmatched: j.keeps(side) && j.node.Type != plan.SemiJoin,
		Strict: list.Map(j.node.Keys, func(key plan.JoinKey) bool { return !key.NullSafe })}
	if len(r.Keys) == 0 {
		r = routing{Partitions: max(s.partitions, 1)}
	}
	j.exchanges[side], err = j.exchange("the "+[...]string{"left", "right"}[side]+" side of a join", s, r)
	return err
}

// choose weighs a copy of the small side for each task against a shuffle of the large one.
func (j *joining) choose(tasks int) (_ eventlog.JoinReport, broadcasts bool) {
	bytes, config := j.exchanges[j.small].total().Bytes, &j.job.Settings
	size := memory.FormatBytes(bytes)
	if j.dry {
		bytes = j.estimates[j.small]
		size = "an estimated " + memory.FormatBytes(bytes)
	}
	cost := fmt.Sprintf("%s for each of %s", size, list.Count(tasks, "task"))
	switch {
	case len(j.node.Keys) == 0:
		return eventlog.JoinReport{Strategy: "nested-loop", Reason: "the condition has no equality"}, true
	case j.asked != plan.AutoStrategy:
		return eventlog.JoinReport{Strategy: string(j.asked), Reason: "it was asked for"},
			j.asked == plan.Broadcast || j.asked == plan.IterativeBroadcast || j.asked == plan.BroadcastMapPartitions
	case isPositional(j.keys[1-j.small]):
	case config.BroadcastThreshold != settings.Unset:
		broadcasts = bytes <= config.BroadcastThreshold
	default:
		broadcasts = bytes <= config.ClusterTaskMemory/8 && bytes*int64(tasks) <= max(j.estimates[1-j.small], leastTaskSize)
	}
	if broadcasts {
		return eventlog.JoinReport{Strategy: string(plan.Broadcast), Reason: "it copies only " + cost}, true
	}
	return eventlog.JoinReport{Strategy: string(plan.ShuffleHash), Reason: "a broadcast would copy " + cost}, false
}

func (j *joining) broadcast(large spread, report eventlog.JoinReport) (spread, error) {
	var copies [2][]int
	copies[j.small] = slices.Repeat([]int{large.tasks()}, len(j.exchanges[j.small].sizes))
	m := j.newMatching(copies)
	large.parts = list.Map(large.parts, func(p part) part {
		var inputs [2]plan.Node
		inputs[1-j.small] = p.node
		p, inputs[j.small] = p.feeding(everywhere(j.exchanges[j.small], p.tasks), m.feed(j.small, "Broadcast"))
		return m.joined(p, inputs, report)
	})
	return m.finish(large.parts)
}

func (j *joining) shuffled(report eventlog.JoinReport) (spread, error) {
	work := j.work()
	var total int64
	for _, amount := range work {
		total += amount
	}
	config := &j.job.Settings
	c := divide(j.exchanges, work, j.tasksFor(total), j.asked == plan.Salted || config.Adaptive && config.SkewJoin)
	report.SplitPartitions, report.Splits, report.HotKeys = c.splitBuckets, c.splits, j.hotKeys(total, c)
	m, p := j.newMatching(c.copies), part{tasks: max(c.tasks, 1)}
	var inputs [2]plan.Node
	for side := range inputs {
		p, inputs[side] = p.feeding(route{j.exchanges[side], c.routes[side]}, m.feed(side, "Exchange by "+list.Join(j.keys[side])))
	}
	return m.finish([]part{m.joined(p, inputs, report)})
}

// pairBytes weighs a pair that a join gives against a byte that it reads.
const pairBytes = 4

// work returns what each bucket costs, or 0 for one that can give nothing.
func (j *joining) work() []int64 {
	work, right := j.exchanges[0].weights(), j.exchanges[1].weights()
	for bucket, left := range work {
		if work[bucket] += right[bucket]; left == 0 && !j.keeps(1) || right[bucket] == 0 && !j.keeps(0) {
			work[bucket] = 0
		}
	}
	for hash, key := range j.exchanges[0].heavy {
		pairs := float64(key.Rows) * float64(j.exchanges[1].heavy[hash].Rows)
		work[key.Bucket] += int64(min(pairs*pairBytes, math.MaxInt64/mostBuckets/128))
	}
	return work
}

func (j *joining) hotKeys(work int64, c cells) (hot []eventlog.HotKey) {
	keys := maps.Clone(j.exchanges[0].heavy)
	maps.Copy(keys, j.exchanges[1].heavy)
	rows := j.exchanges[0].total().Rows + j.exchanges[1].total().Rows
	for hash, key := range keys {
		left, right := j.exchanges[0].heavy[hash].Rows, j.exchanges[1].heavy[hash].Rows
		if 64*(left+right) > rows || 64*pairBytes*float64(left)*float64(right) > float64(work) {
			hot = append(hot, eventlog.HotKey{Key: key.Text, LeftRows: left, RightRows: right, Partition: key.Bucket})
			if j.asked == plan.Salted {
				hot[len(hot)-1].Salts = c.copies[0][key.Bucket] * c.copies[1][key.Bucket]
			}
		}
	}
	slices.SortFunc(hot, func(a, b eventlog.HotKey) int {
		return cmp.Or(cmp.Compare(b.LeftRows+b.RightRows, a.LeftRows+a.RightRows), cmp.Compare(a.Key, b.Key))
	})
	return hot[:min(len(hot), 10)]
}

// cells says which tasks get each side's blocks.
type cells struct {
	routes [2][][][]int
	// copies is how many tasks get each row of a bucket.
	copies               [2][]int
	tasks                int
	splitBuckets, splits int
}

// divide packs buckets into about so many tasks. If split is set, one that is too much work for a task becomes a grid of
// them: each side is dealt out in pieces, and each piece meets every piece of the other.
func divide(sides [2]*exchange, work []int64, tasks int, split bool) (c cells) {
	var total, rest int64
	for _, amount := range work {
		total += amount
	}
	whole, pieces, fair := slices.Clone(work), map[int][2]int{}, total/int64(tasks)+1
	for bucket, amount := range work {
		sizes := [2]bucketSize{sides[0].sizes[bucket], sides[1].sizes[bucket]}
		large := vector.Bit(sizes[1].Bytes > sizes[0].Bytes)
		wanted := int((amount + fair/2) / fair)
		var cuts [2]int
		cuts[large] = max(min(wanted, sizes[large].Blocks), 1)
		cuts[1-large] = max(min(wanted/cuts[large], sizes[1-large].Blocks), 1)
		// Copying the other side must cost less than cutting this one saves.
		if copied := sizes[1-large].Bytes * int64(cuts[large]-1); split && cuts[0]*cuts[1] > 1 && 2*copied < amount {
			pieces[bucket], whole[bucket] = cuts, 0
		}
		rest += whole[bucket]
	}
	routes, count := pack(whole, int(rest/fair)+1)
	c.tasks = count
	for side := range sides {
		c.routes[side], c.copies[side] = slices.Clone(routes), slices.Repeat([]int{1}, len(work))
	}
	for _, bucket := range slices.Sorted(maps.Keys(pieces)) {
		cuts := pieces[bucket]
		for side := range sides {
			c.routes[side][bucket], c.copies[side][bucket] = make([][]int, cuts[side]), cuts[1-side]
		}
		for cell := range cuts[0] * cuts[1] {
			for side, piece := range [2]int{cell / cuts[1], cell % cuts[1]} {
				c.routes[side][bucket][piece] = append(c.routes[side][bucket][piece], c.tasks+cell)
			}
		}
		c.tasks, c.splitBuckets, c.splits = c.tasks+cuts[0]*cuts[1], c.splitBuckets+1, c.splits+cuts[0]*cuts[1]
	}
	return c
}
