package physical

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/assign"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/join"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// ownPartitions returns into how many partitions Keel's own hash cuts the sides: enough for each table to fit the
// cache, and few enough that a writer's blocks stay large.
func (j *joining) ownPartitions() int {
	const fewest, most, tableBytes, blockBytes = 256, 4096, 1 << 20, 8 << 10
	if len(j.node.Keys) == 0 {
		return 1
	}
	wanted := min(j.tableBytes(j.small)/tableBytes, j.job.Budget()/int64(16*j.job.Threads())/blockBytes, most)
	return 1 << (bits.Len64(uint64(max(wanted, fewest))) - 1)
}

// reopened returns a side as a stream, which reads its store if it has run.
func (j *joining) reopened(number int) stream {
	side := j.sides[number]
	if side.exchange == nil {
		return side.stream
	}
	store := side.exchange.Store
	numbers, count := j.merged(store.Sizes())
	return j.countedBySize(j.fromStore("Exchange", store, store.Morsels(numbers), side.stream), count, byMerging)
}

// exchangeSide runs a side through an exchange that has its partitions.
func (j *joining) exchangeSide(number int, e *join.Exchange, gathered bool) (err error) {
	side := &j.sides[number]
	e.Spec, e.Side, side.stream = j.spec, number, j.reopened(number)
	e.Store, err = j.fill("the "+sideName(number)+" side of a join", side.stream, e.Partitions+len(e.Salted),
		shuffle.Options{Purpose: "a side of a join", Gathered: gathered}, e.NewRouter)
	side.exchange = e
	return err
}

// sparkRule returns the rule by which Spark would shuffle a side, or nil if no user can tell whether Keel does too.
func (j *joining) sparkRule(side int) *partitioner.Partitioner {
	by := partitioner.Hash(j.job.Settings.ShufflePartitions, list.Map(j.keyColumns(side), expr.Column.Ref)...)
	if j.merging() || j.asked == plan.Salted || assign.Check(by, keyTypes(by)) != nil {
		return nil
	}
	return &by
}

// exchangeBoth leaves both sides in stores that are partitioned alike.
func (j *joining) exchangeBoth() error {
	for _, side := range []int{j.small, j.large} {
		open := j.openLarge
		if side == j.small {
			open = func() error { return j.open(side) }
		}
		if err := open(); err != nil {
			return err
		}
		e := &join.Exchange{Partitions: j.ownPartitions()}
		if by := j.sparkRule(side); by != nil {
			e.Partitions, e.Route = by.Count, routeBy(*by, j.sides[side].columns)
		} else if side == j.large {
			e.Partitions = j.sides[j.small].exchange.Partitions
		}
		if done := j.sides[side].exchange; done != nil && (done.Route == nil) == (e.Route == nil) {
			continue
		}
		if err := checkCount(e.Partitions); err != nil {
			return err
		}
		if err := j.exchangeSide(side, e, false); err != nil {
			return err
		}
	}
	return nil
}

func (j *joining) splitting() bool { return j.adaptive() && j.job.Settings.SkewJoin }

// shuffled joins the sides cell by cell.
func (j *joining) shuffled(strategy plan.JoinStrategy, reason string) (stream, error) {
	if err := j.exchangeBoth(); err != nil {
		return stream{}, err
	}
	exchanges := [2]*join.Exchange{j.sides[0].exchange, j.sides[1].exchange}
	sizes := slices.Clone(exchanges[0].Store.Sizes())
	for p, size := range exchanges[1].Store.Sizes() {
		sizes[p] = sizes[p].Plus(size)
	}
	by := j.sparkRule(0)
	numbers, count := numbersFrom(0, len(sizes)), len(sizes)
	if by == nil {
		numbers, count = j.merged(sizes)
	}
	division := j.spec.Divide(j.job, exchanges, numbers, j.splitting())
	division.Merge = strategy != plan.ShuffleHash
	report, err := j.spec.Report(j.job, exchanges, division)
	if err != nil {
		return stream{}, err
	}
	report.Strategy, report.Reason = string(strategy), reason

	var inputs [2]stream
	for side, e := range exchanges {
		inputs[side] = j.fromStore("Exchange by "+list.Join(j.sides[side].keys), e.Store, division.Morsels[side], j.sides[side].stream)
	}
	s := paired(gridStep{j.spec, division.Grid}, inputs)
	if j.spec.SettlesLate(division.Grid) {
		s.traits |= scattered | entangled | compound
	}
	if by == nil {
		return j.finish(j.countedBySize(s, count, byMerging), report), nil
	}
	s = s.counted(count, byShuffleSetting)
	s.by = j.outputRule(by)
	return j.finish(s, report), nil
}

// paired starts a stream with a step that reads the morsels of two others as it likes.
func paired(first step, inputs [2]stream) stream {
	return stream{root: &node{Step: first, Inputs: []*node{inputs[0].root, inputs[1].root}}}.
		absorb(inputs[0]).absorb(inputs[1]).readAgain()
}

// outputRule restates a rule over the left keys as one over the join's output, or returns nil.
func (j *joining) outputRule(by *partitioner.Partitioner) *partitioner.Partitioner {
	for side := range j.sides {
		if j.spec.Sides[1-side].Keep == join.KeepUnmatched {
			continue // this side's keys are null in rows of any partition
		}
		own := carryTo(by, j.keyColumns(side), list.Map(j.keyColumns(0), expr.Column.Ref))
		if own = carry(own, list.Map(j.spec.Output, expr.Column.Ref)); own != nil {
			return own
		}
	}
	return nil
}

// salted gives each hot key a partition of its own, which is then split.
func (j *joining) salted() (stream, error) {
	if err := j.open(j.small, j.large); err != nil {
		return stream{}, err
	}
	find := j.findHotKeys
	if len(j.node.Hint.HotKeys) > 0 {
		find = j.namedHotKeys
	}
	hashes, err := find()
	if err != nil {
		return stream{}, err
	}
	partitions := j.ownPartitions()
	for side := range j.sides {
		if err := j.exchangeSide(side, &join.Exchange{Partitions: partitions, Salted: hashes}, false); err != nil {
			return stream{}, err
		}
	}
	return j.shuffled(plan.Salted, j.asker)
}

func (j *joining) findHotKeys() ([]uint64, error) {
	var watches [2]*join.Exchange
	for side := range watches {
		watches[side] = &join.Exchange{Spec: j.spec, Side: side, Partitions: 1}
		if err := j.peek("find hot keys", j.sides[side].stream, watches[side].Watch()); err != nil {
			return nil, err
		}
	}
	return j.spec.ToSalt(watches), nil
}

func (j *joining) namedHotKeys() ([]uint64, error) {
	named, env := j.node.Hint.HotKeys, j.job.Env()
	// SQL reads ((1, 2)) as (1, 2), so the only key of several columns looks like several keys.
	if only := slices.Concat(named...); len(only) == len(j.node.Keys) {
		named = [][]expr.Expr{only}
	}
	ignore := func(why string) ([]uint64, error) {
		j.job.Warn("the named hot keys are ignored: " + why)
		return j.findHotKeys()
	}
	if slices.ContainsFunc(named, func(key []expr.Expr) bool { return len(key) != len(j.node.Keys) }) {
		return ignore("each needs " + list.Count(len(j.node.Keys), "value") + ", one for each key of the join")
	}
	var columns []*vector.Vector
	for i, column := range j.keyColumns(0) {
		values, err := list.TryMap(named, func(key []expr.Expr) (value types.Value, err error) {
			cast, err := env.Cast(key[i], column.Type)
			if err == nil {
				value, err = env.Value(cast)
			}
			if err != nil {
				err = fmt.Errorf("%s is no value of %s, which is %s", key[i], column.Name, column.Type)
			}
			return value, err
		})
		if err != nil {
			return ignore(err.Error())
		}
		columns = append(columns, vector.FromValues(column.Type, values...))
	}
	return join.HashKeys(j.job, columns, len(named)), nil
}

// gridStep joins its two inputs by cells that were planned from their sizes.
type gridStep struct {
	Spec join.Spec
	Grid join.Grid
}

func (g gridStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	sources, err := s.flattenBoth(inputs)
	if err != nil {
		return nil, err
	}
	return g.Spec.Pair(s.memory, sources, g.Grid)
}

func (s *stage) flattenBoth(inputs []*node) (sources [2]exec.Source, err error) {
	for side, input := range inputs {
		pipelines, err := s.open(input)
		if err != nil {
			return sources, err
		}
		sources[side] = exec.Flatten(pipelines[0])
	}
	return sources, nil
}
