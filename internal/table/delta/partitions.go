package delta

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// partitionKey is the same for all files of one partition, however the log spells its values.
func (d *draft) partitionKey(file *deltalog.File) (string, error) {
	values, err := d.definition.Schema.ParsePartition(file, d.Job.Settings.Zone)
	if err != nil {
		return "", err
	}
	key, err := plans.Tuple(values).MarshalJSON()
	return string(key), err
}

// exactly returns what tells the values of a partition column apart. Zeros of two signs are equal, but the log must
// give each row its own.
func (d *draft) exactly(at int, value expr.Expr) expr.Expr {
	if d.definition.Schema.Columns[at].Type.IsFloating() {
		return value.Cast(types.String)
	}
	return value
}

// partitionsOf returns a plan with a row for each file: its values of the partition columns, and its position.
func (d *draft) partitionsOf(files []*deltalog.File) (plan.Node, error) {
	schema := d.definition.Schema
	rows := make([]plans.Tuple, len(files))
	for i, file := range files {
		values, err := schema.ParsePartition(file, d.Job.Settings.Zone)
		if err != nil {
			return nil, err
		}
		rows[i] = append(values, types.IntValue(int64(i)))
	}
	columns := append(list.Pick(schema.Logical(), schema.Partitions), types.Field{Name: plans.FileField, Type: types.Int})
	return withChars(plans.Constants(columns, rows), list.Pick(schema.Columns, schema.Partitions)), nil
}

// inPartitions returns the files for which a condition is true. It fails if that reads other than partition columns.
func (d *draft) inPartitions(files []*deltalog.File, condition expr.Expr) ([]*deltalog.File, error) {
	partitions, err := d.partitionsOf(files)
	if err != nil {
		return nil, err
	}
	found, err := d.Collect(plans.Select(plans.Where(partitions, condition), plans.Named(plans.FileField)))
	positions := list.Map(found, func(row plans.Tuple) int { return int(row[0].Low) })
	slices.Sort(positions)
	return list.Pick(files, positions), err
}

// besides returns a test of whether a file is in the partition of one of some others. In doubt it says so.
func (d *draft) besides(others []*deltalog.File) (func(*deltalog.File) bool, error) {
	keys := map[string]bool{}
	for _, file := range others {
		key, err := d.partitionKey(file)
		if err != nil {
			return nil, err
		}
		keys[key] = true
	}
	return func(file *deltalog.File) bool {
		key, err := d.partitionKey(file)
		return err != nil || keys[key]
	}, nil
}
