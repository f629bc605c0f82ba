package delta

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// filesAtOnce is how many files have their statistics parsed at one time, by one goroutine.
const filesAtOnce = 256

var parsedStats = sync.Pool{New: func() any { return new([filesAtOnce]deltalog.Stats) }}

// mayMatch returns the places of the files whose partition values and statistics do not rule a request's filters out.
// The request's fields are those of the schema, and any further ones tell nothing.
func mayMatch(job *exec.Job, schema *deltalog.Schema, request plan.ScanRequest, files []*deltalog.File) ([]int, error) {
	places := make([]int, len(files))
	for i := range places {
		places[i] = i
	}
	if len(request.Filters) == 0 {
		return places, nil
	}
	condition := skip.Compile(request.Filters, request.Columns)
	pruning := dataset.NewPruning(request, schema.Logical(), schema.Partitions)
	chunks := slices.Collect(slices.Chunk(places, filesAtOnce))
	values := make([][]types.Value, len(files))
	if slices.ContainsFunc(request.Fields, func(field int) bool { return slices.Contains(schema.Partitions, field) }) {
		err := job.IO(len(chunks), func(_ context.Context, i int) (err error) {
			for _, place := range chunks[i] {
				if values[place], err = schema.ParsePartition(files[place], job.Settings.Zone); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			places, err = dataset.Prune(job, pruning, places, func(place int) []types.Value { return values[place] })
		}
		if err != nil || len(pruning.Filters) == len(request.Filters) {
			return places, err
		}
		chunks = slices.Collect(slices.Chunk(places, filesAtOnce))
	}
	passed := make([][]int, len(chunks))
	err := job.IO(len(chunks), func(_ context.Context, i int) error {
		stats := parsedStats.Get().(*[filesAtOnce]deltalog.Stats)
		defer parsedStats.Put(stats)
		summary := &zones{
			schema: schema, wanted: request.Fields, files: files, values: values, places: chunks[i], stats: stats,
		}
		for _, kept := range condition.Rows(skip.Span{End: int64(len(chunks[i]))}, summary) {
			passed[i] = append(passed[i], chunks[i][kept.First:kept.End]...)
		}
		return nil
	})
	return slices.Concat(passed...), err
}

// zones shows the files at some places to package skip, each as one row.
type zones struct {
	schema *deltalog.Schema
	wanted []int
	files  []*deltalog.File
	values [][]types.Value
	places []int

	stats    *[filesAtOnce]deltalog.Stats
	isParsed bool
}

func (z *zones) MayHold(skip.Column, []types.Value) bool { return true }

func (z *zones) Zones(column skip.Column) ([]skip.Zone, types.Type) {
	field, unknown := z.wanted[column.Position], []skip.Zone{{Span: skip.Span{End: int64(len(z.places))}}}
	if field >= len(z.schema.Columns) {
		return unknown, types.Void
	}
	leaf, ok := z.schema.Leaf(field, column.Fields)
	if !ok {
		return unknown, types.Void
	}
	all, partition := make([]skip.Zone, len(z.places)), slices.Index(z.schema.Partitions, field)
	for i, place := range z.places {
		var b deltalog.Bounds
		if partition >= 0 {
			value := z.values[place][partition]
			b.NoNulls, b.OnlyNulls = value.Valid, !value.Valid
			if !leaf.Type.IsFloating() || !math.IsNaN(value.Float()) {
				b.Min, b.Max = value, value
			}
		} else {
			if !z.isParsed {
				z.stats[i].Parse(z.files[place])
			}
			b = z.stats[i].Bounds(leaf)
		}
		row := skip.Span{First: int64(i), End: int64(i + 1)}
		all[i] = skip.Zone{Span: row, Min: b.Min, Max: b.Max, NoNulls: b.NoNulls, OnlyNulls: b.OnlyNulls}
	}
	z.isParsed = z.isParsed || partition < 0
	return all, leaf.Type
}
