package physical

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// salted finds the hot keys, and gives each a partition of its own, which is then split.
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
		if err := j.exchangeSide(side, exchangeSink{Partitions: partitions}, hashes); err != nil {
			return stream{}, err
		}
	}
	return j.shuffled(plan.Salted, j.asker)
}

func (j *joining) findHotKeys() ([]uint64, error) {
	var heavy [2]join.HeavyKeys
	for side := range heavy {
		watched, err := j.peek("find hot keys", j.sides[side].stream, watchSink{joinRouting{Spec: j.spec, Side: side}})
		if err != nil {
			return nil, err
		}
		heavy[side] = watched.Heavy
	}
	return j.spec.ToSalt(heavy), nil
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
