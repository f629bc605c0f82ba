package cluster

import (
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/algebra"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// matching settles the rows that a join gives alone, where several tasks have a copy of them. No task can tell that such
// a row is unmatched, and it must be given once. So each task sends on only the row's ID, as its vote, and a later stage
// gives the rows that all of their copies voted for or, in a semi join, any.
type matching struct {
	*joining
	// The rest is set for the sides that need it.
	copies [2][]int
	ids    [2]*expr.Column
	votes  [2]*exchange
}

func (j *joining) newMatching(copies [2][]int) *matching {
	m := &matching{joining: j}
	for side := range copies {
		if j.keeps(side) && slices.ContainsFunc(copies[side], func(n int) bool { return n > 1 }) {
			m.copies[side], m.ids[side] = copies[side], new(j.newColumn("id", types.Long))
			m.votes[side] = newExchange(routing{Partitions: len(copies[side])})
		}
	}
	return m
}

func (m *matching) feed(side int, label string) feed {
	return feed{Label: label, Columns: m.node.Inputs()[side].Output(), ID: m.ids[side]}
}

func (m *matching) pairs() bool { return m.node.Type != plan.SemiJoin && m.node.Type != plan.AntiJoin }

// joined ends a part with the join of two inputs.
func (m *matching) joined(p part, inputs [2]plan.Node, report eventlog.JoinReport) part {
	var ballots []ballot
	for side, id := range m.ids {
		if id == nil {
			continue
		}
		p.diverted = append(slices.Clip(p.diverted), m.votes[side])
		b := ballot{Port: len(p.diverted), ID: *id, Copies: m.copies[side]}
		if m.pairs() {
			b.Partner = new(m.newColumn("present", types.Boolean))
			inputs[1-side] = algebra.Extend(inputs[1-side], b.Partner.Define(expr.Expr{Type: types.Boolean, Value: types.BoolValue(true)}))
		}
		ballots = append(ballots, b)
	}
	p.node, p.joins = m.node.WithInputs(inputs[:]...), append(slices.Clip(p.joins), report)
	if len(ballots) > 0 {
		p.node = algebra.Only(divert{Input: p.node, Ballots: ballots}, m.node.Output())
	}
	return p
}

// finish adds the parts that count the votes.
func (m *matching) finish(parts []part) (spread, error) {
	for side, id := range m.ids {
		if id != nil {
			late, err := m.count(side)
			if err != nil {
				return spread{}, err
			}
			parts = append(parts, late)
		}
	}
	return spread{parts: parts, columns: m.node.Output()}.perTask(), nil
}

func (m *matching) count(side int) (p part, err error) {
	weights, bytes := m.exchanges[side].weights(), int64(0)
	for bucket, copies := range m.copies[side] {
		weights[bucket] *= int64(vector.Bit(copies > 1))
		bytes += weights[bucket]
	}
	routes, tasks := pack(weights, m.tasksFor(bytes))
	id, copies, count := m.newColumn("id", types.Long), m.newColumn("copies", types.Long), m.newColumn("votes", types.Long)
	p, rows := part{tasks: max(tasks, 1)}.feeding(route{m.exchanges[side], routes}, m.feed(side, "Rows that were copied"))
	p, elected := p.feeding(route{m.votes[side], routes}, feed{Label: "Their votes", Columns: []expr.Column{id, copies}})
	if m.node.Type != plan.SemiJoin {
		counted := count.Define(expr.Expr{Kind: expr.KindAggregate, Name: "count", Args: []expr.Expr{id.Ref()}, Type: types.Long})
		unanimous, err := m.job.Env().Call("=", count.Ref(), copies.Ref())
		if err != nil {
			return p, err
		}
		elected = plan.Filter{Input: plan.Aggregate{Input: elected, Keys: algebra.Refs(elected.Output()), Aggregates: []expr.Expr{counted}}, Condition: unanimous}
	}
	rows = plan.Join{Left: rows, Right: elected, Type: plan.SemiJoin, Keys: []plan.JoinKey{{Left: m.ids[side].Ref(), Right: id.Ref()}},
		Hint: plan.JoinHint{Strategy: plan.AutoStrategy}}
	own := algebra.SetOf(rows.Output())
	p.node = plan.Project{Input: rows, Exprs: list.Map(m.node.Output(), func(c expr.Column) expr.Expr {
		if own.Has(c) {
			return c.Ref()
		}
		return c.Define(algebra.Null(c.Type))
	})}
	return p, nil
}

// divert turns the rows of a join that may be given only by a vote into votes.
type divert struct {
	Input   plan.Node
	Ballots []ballot

	task *task
}

// ballot is one side's part of a [divert].
type ballot struct {
	Port   int
	ID     expr.Column
	Copies []int
	// Partner is null in the rows that the side gives alone. Without it, all are.
	Partner *expr.Column
}

func (d divert) Inputs() []plan.Node   { return []plan.Node{d.Input} }
func (d divert) Output() []expr.Column { return d.Input.Output() }
func (divert) Needs() planning.Needs   { return planning.Needs{} }
func (divert) String() string          { return "Vote on the rows that other tasks have too" }

func (d divert) WithInputs(inputs ...plan.Node) plan.Node {
	d.Input = inputs[0]
	return d
}

// Operator forgets the votes of an earlier run of the step.
func (d divert) Operator(_ *exec.Job, _ *memory.Scope, _ []*vector.Batch) (exec.Operator, error) {
	for _, b := range d.Ballots {
		d.task.newOutbox(b.Port, routing{Partitions: len(b.Copies)}, []expr.Column{b.ID, b.ID})
	}
	return &d, nil
}

func (d *divert) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	columns := d.Output()
	writers := list.Map(d.Ballots, func(b ballot) *shuffle.Writer { return d.task.outboxes[b.Port].store.NewWriter(nil) })
	for _, writer := range writers {
		w.AtExit(writer.Finish)
	}
	kept, votes := vector.NewBatch(scalar.TypesOf(columns)), vector.NewBatch([]types.Type{types.Long, types.Long})
	var diverted []bool
	var rows, buckets []int32
	var voters, copies []int64
	return exec.PushFunc(func(batch *vector.Batch) error {
		diverted = vector.Sized(diverted, batch.Len)
		clear(diverted)
		for i, b := range d.Ballots {
			alone := slices.Repeat([]bool{true}, batch.Len*vector.Bit(b.Partner == nil))
			if b.Partner != nil {
				alone = batch.Columns[scalar.IndexOf(columns, b.Partner.ID)].Flat().Nulls
			}
			if !slices.Contains(alone, true) {
				continue
			}
			voters, copies, buckets = voters[:0], copies[:0], buckets[:0]
			ids := batch.Columns[scalar.IndexOf(columns, b.ID.ID)].Flat()
			for row, id := range vector.Values[int64](ids) {
				if alone[row] && b.Copies[id>>bucketShift] > 1 {
					voters, copies = append(voters, id), append(copies, int64(b.Copies[id>>bucketShift]))
					buckets, diverted[row] = append(buckets, int32(id>>bucketShift)), true
				}
			}
			vector.Wrap(votes.Columns[0], voters, nil)
			vector.Wrap(votes.Columns[1], copies, nil)
			if votes.Len = len(voters); votes.Len > 0 {
				if err := writers[i].Write(votes, buckets); err != nil {
					return err
				}
			}
		}
		if rows = vector.Where(rows, diverted, false); len(rows) == batch.Len {
			return next.Push(batch)
		}
		kept.Select(batch, rows)
		return next.Push(kept)
	}), nil
}
