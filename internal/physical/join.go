package physical

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/plan"
)

// The strategies that no user asks for.
const (
	partitionWise plan.JoinStrategy = "partition-wise"
	nestedLoop    plan.JoinStrategy = "nested-loop"
)

// joining is one join on its way to a strategy.
type joining struct {
	*planner
	node plan.Join
	spec join.Spec
	// asked is the user's strategy, or Auto, and asker is how they asked.
	asked plan.JoinStrategy
	asker string
	// small is the build side, and large the probe side.
	small, large int
	sides        [2]joinSide
}

type joinSide struct {
	input    plan.Node
	keys     []expr.Expr
	estimate shuffle.Size
	// stream has no root until the side is planned.
	stream
	// exchange is set once the stream has run into one.
	exchange *sideExchange
}

// sideExchange is the rows of a side, by the hash of their keys.
type sideExchange struct {
	*input
	join.Exchanged
	// bySpark is set if the hash is Spark's, and not Keel's own.
	bySpark bool
}

// join plans a join, of whose columns only output are wanted.
func (p *planner) join(n plan.Join, output []expr.Column) (stream, error) {
	j := p.newJoining(n, output)
	switch {
	case len(n.Keys) == 0:
		return j.loop()
	case j.asked == plan.Salted:
		return j.salted()
	case j.asked == plan.IterativeBroadcast:
		return j.iterate(j.asked, j.asker)
	case j.asked == plan.Broadcast || j.asked == plan.BroadcastMapPartitions:
		return j.broadcastAsAsked()
	}
	if by, ok := j.useSharedLayout(); ok {
		return j.partitionWise(nil, "the files of both sides are laid out by "+by)
	}
	by, err := j.sharedRule()
	switch {
	case err != nil:
		return stream{}, err
	case by != nil:
		return j.partitionWise(by, "both sides are partitioned by "+by.String())
	case j.asked != plan.AutoStrategy:
		return j.shuffled(j.asked, j.asker)
	}
	s, err := j.choose()
	s.adaptive = s.adaptive || p.adaptive()
	return s, err
}

func (p *planner) newJoining(n plan.Join, output []expr.Column) *joining {
	j := &joining{planner: p, node: n, asked: n.Hint.Strategy, asker: "a hint asks for it"}
	if j.asked == "" {
		j.asked, j.asker = plan.JoinStrategy(p.job.Settings.JoinStrategy), "keel.join.strategy asks for it"
	}
	j.spec = join.Spec{Pairs: n.Type != plan.SemiJoin && n.Type != plan.AntiJoin, Condition: n.Condition, Output: output}
	j.spec.Alternatives = alternativesOf(n)
	switch n.Type {
	case plan.LeftJoin, plan.FullJoin, plan.AntiJoin:
		j.spec.Sides[0].Keep = join.KeepUnmatched
	case plan.SemiJoin:
		j.spec.Sides[0].Keep = join.KeepMatched
	}
	if n.Type == plan.RightJoin || n.Type == plan.FullJoin {
		j.spec.Sides[1].Keep = join.KeepUnmatched
	}
	for _, key := range n.Keys {
		j.spec.NullSafe = append(j.spec.NullSafe, key.NullSafe)
		j.sides[0].keys = append(j.sides[0].keys, key.Left)
		j.sides[1].keys = append(j.sides[1].keys, key.Right)
	}
	for side, input := range n.Inputs() {
		rows, bytes := p.optimizer.Estimate(input)
		j.sides[side].input, j.sides[side].estimate = input, shuffle.Size{Rows: rows, Bytes: bytes}
	}
	j.buildFrom(vector.Bit(j.tableBytes(1) <= j.tableBytes(0)))
	if n.Hint.Side != plan.EitherSide && j.asked != plan.Salted {
		j.buildFrom(vector.Bit(n.Hint.Side == plan.RightSide))
	}
	return j
}

func (j *joining) buildFrom(side int) { j.small, j.large = side, 1-side }

// open plans the sides that are not planned yet, with a column for each key and none that the join does not read.
func (j *joining) open(sides ...int) error {
	reads := list.Map(j.spec.Output, expr.Column.Ref)
	if j.spec.Condition != nil {
		reads = append(reads, *j.spec.Condition)
	}
	for _, number := range sides {
		side := &j.sides[number]
		if side.root != nil {
			continue
		}
		s, err := j.planFor(side.input, slices.Concat(reads, side.keys)...)
		if err != nil {
			return err
		}
		s, positions, err := j.extend(s, side.keys)
		if err != nil {
			return err
		}
		keys := list.Map(list.Pick(s.columns, positions), expr.Column.Ref)
		s = s.keeping(columnsRead(s.columns, slices.Concat(reads, keys)))
		if side.stream, positions, err = j.extend(s, keys); err != nil {
			return err
		}
		j.spec.Sides[number].Columns, j.spec.Sides[number].Keys = side.columns, positions
	}
	return nil
}

// keyColumns returns the keys of a side that is planned.
func (j *joining) keyColumns(side int) []expr.Column {
	return list.Pick(j.spec.Sides[side].Columns, j.spec.Sides[side].Keys)
}

// size returns how much a side holds: as measured if it has run, and otherwise as estimated.
func (j *joining) size(side int) shuffle.Size {
	if exchange := j.sides[side].exchange; exchange != nil && !j.isDry() {
		return exchange.rows.Total()
	}
	return j.sides[side].estimate
}

func (j *joining) tableBytes(side int) int64 { return j.spec.TableBytes(side, j.size(side)) }

func (j *joining) describeSize(side int) string {
	verb := "is estimated at"
	if j.sides[side].exchange != nil && !j.isDry() {
		verb = "holds"
	}
	return fmt.Sprintf("the %s side %s %s", sideName(side), verb, memory.FormatBytes(j.size(side).Bytes))
}

func sideName(side int) string { return [...]string{"left", "right"}[side] }

// The tables of a stage may take tableShare percent of the budget, and askedTableShare if the user insists.
const (
	tableShare      = 40
	askedTableShare = 60
)

// room returns the memory left for a table, beside those that the rows of the probing side pass through.
func (j *joining) room(share int64, probing int) int64 {
	room := j.capacity.Process.Budget / 100 * share
	if side := j.sides[probing]; side.exchange == nil {
		room -= side.tableBytes
	}
	return room
}

// fits reports whether a table of the side fits in so many percent of the budget.
func (j *joining) fits(side int, share int64) bool {
	return j.tableBytes(side) <= j.room(share, 1-side) && j.size(side).Rows <= hashtable.MaxIndexRows
}

// isSmall reports whether a side is to be broadcast unasked.
func (j *joining) isSmall(side int) bool {
	if threshold := j.job.Settings.BroadcastThreshold; threshold != settings.Unset {
		return j.size(side).Bytes <= threshold && j.fits(side, askedTableShare)
	}
	return j.fits(side, tableShare) && j.isWorthCopying(side)
}

// isWorthCopying weighs a table in each task of a cluster against a shuffle of the other side.
func (j *joining) isWorthCopying(side int) bool {
	if !j.isDistributed() {
		return true
	}
	probing := j.size(1 - side).Bytes
	tasks := max(j.capacity.tasksFor(probing), j.capacity.Cores)
	return j.size(side).Bytes <= max(probing, j.capacity.LeastTaskBytes)/int64(tasks)
}

// choose broadcasts a side that is small, and otherwise shuffles both.
func (j *joining) choose() (stream, error) {
	if threshold := j.job.Settings.BroadcastThreshold; threshold < 0 && threshold != settings.Unset {
		return j.shuffled(plan.ShuffleHash, "spark.sql.autoBroadcastJoinThreshold turns broadcasts off")
	}
	tooLarge := func() string { return j.describeSize(j.small) + ", too much to broadcast" }
	if !j.adaptive() && !j.isSmall(j.small) {
		return j.shuffled(plan.ShuffleHash, tooLarge())
	}
	if err := j.gather(); err != nil {
		return stream{}, err
	}
	if j.isSmall(j.small) || !j.adaptive() && j.fits(j.small, askedTableShare) {
		return j.broadcast(plan.Broadcast, j.describeSize(j.small)), nil
	}
	if j.canChain() {
		return j.shuffled(plan.ShuffleHash, tooLarge())
	}
	if err := j.exchangeBoth(); err != nil {
		return stream{}, err
	}
	if j.adaptive() && j.isSmall(j.large) {
		j.buildFrom(j.large)
		if err := j.gather(); err != nil {
			return stream{}, err
		}
		return j.broadcast(plan.Broadcast, j.describeSize(j.small)), nil
	}
	return j.shuffled(plan.ShuffleHash, tooLarge())
}
