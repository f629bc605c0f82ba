package delta

import (
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// mostNarrowings bounds the passes over a change's rows that go into ruling files out.
const mostNarrowings = 4

// near returns the positions of the files that may hold a row that equals one of the rows in the known columns.
func (t *Table) near(schema *deltalog.Schema, files []*deltalog.File, rows plan.Node, known []int) ([]int, error) {
	positions := make([]int, len(files))
	for i := range positions {
		positions[i] = i
	}
	isPartition := func(at int) bool { return slices.Contains(schema.Partitions, at) }
	columns := slices.Concat(list.Filter(known, isPartition),
		list.Filter(known, func(at int) bool { return !isPartition(at) }))
	for _, at := range columns[:min(len(columns), mostNarrowings)] {
		// NaN is above all bounds, and statistics do not tell whether a file has one. A CHAR may be stored unpadded.
		if column := schema.Columns[at]; column.Type.IsNested() || column.Type.IsFloating() || charLength(column) > 0 {
			continue
		}
		spans := make([]plans.Span, len(files))
		var stats deltalog.Stats
		for _, i := range positions {
			var err error
			if spans[i], err = t.spanOf(schema, files[i], at, &stats); err != nil {
				return nil, err
			}
		}
		by := plans.ColumnSet{At: []int{at}, Fields: schema.Logical()[at : at+1]}
		var err error
		if positions, err = plans.Reached(t.runner(), rows, by, positions,
			func(i int) plans.Span { return spans[i] }); err != nil {
			return nil, err
		}
	}
	return positions, nil
}

// spanOf bounds a file's values of a column. Null is the least value.
func (t *Table) spanOf(
	schema *deltalog.Schema, file *deltalog.File, at int, stats *deltalog.Stats,
) (s plans.Span, _ error) {
	if i := slices.Index(schema.Partitions, at); i >= 0 {
		values, err := schema.ParsePartition(file, t.job.Settings.Zone)
		if err != nil {
			return s, err
		}
		return plans.Span{Low: values[i : i+1], High: values[i : i+1]}, nil
	}
	leaf, _ := schema.Leaf(at, nil)
	stats.Parse(file)
	bounds := stats.Bounds(leaf)
	if bounds.Min.Valid && bounds.NoNulls {
		s.Low = plans.Tuple{bounds.Min}
	}
	if bounds.Max.Valid {
		s.High = plans.Tuple{bounds.Max}
	}
	return s, nil
}
