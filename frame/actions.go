package frame

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// ErrNoRows is the error of [First] for a frame that has none.
var ErrNoRows = errors.New("the frame has no rows")

// Collect returns all rows of the frame, in order. They lie in Go's heap, outside the memory budget.
//
// T is a struct, whose fields are filled from the columns of their names (ignoring case and underscores, or as the tag
// `keel:"name"` says); or []any or map[string]any, for all columns; or the type of the frame's only column.
// A null needs a pointer, a slice, a map, an any or a [database/sql.Null]. A value that does not fit is an error.
//
// A decimal is exact as a [types.BigDecimal], and a string in an any. A type that implements [database/sql.Scanner] or
// [encoding.TextUnmarshaler] reads itself. The strings, pointers and slices of nearby rows share their allocations, so
// clone the few that outlive the rest. The manual's docs/go-values.md lists all conversions.
func Collect[T any](ctx context.Context, df DataFrame) ([]T, error) {
	return collect[T](ctx, df, "Collect")
}

func collect[T any](ctx context.Context, df DataFrame, name string) (rows []T, err error) {
	err = df.act(ctx, name, func(job *exec.Job, root plan.Node) (err error) {
		rows, err = collectPlan[T](job, df.engine.runner, root)
		return err
	})
	return rows, err
}

// collectPlan is Collect for an optimized plan, within a job.
func collectPlan[T any](job *exec.Job, runner logical.Runner, root plan.Node) ([]T, error) {
	decode, err := toGo[T](job, plan.SchemaOf(root.Output()))
	if err != nil {
		return nil, err
	}
	parts, err := gather(job, runner, root, decode)
	return slices.Concat(parts...), err
}

func toGo[T any](job *exec.Job, schema types.Schema) (converter[[]T], error) {
	decoder, err := goconv.NewDecoder[T](schema, job.Settings.Zone)
	return decoder.Rows, err
}

// First returns the frame's first row, as [Collect] would, or [ErrNoRows].
func First[T any](ctx context.Context, df DataFrame) (row T, err error) {
	rows, err := collect[T](ctx, df.Limit(1), "First")
	if err != nil {
		return row, err
	}
	if len(rows) == 0 {
		return row, ErrNoRows
	}
	return rows[0], nil
}

// Rows yields the rows that [Collect] would return, as they are computed, in bounded memory. An error comes last.
// Leaving the loop stops the query.
func Rows[T any](ctx context.Context, df DataFrame) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for rows, err := range stream(ctx, df, "Rows", toGo[T]) {
			if err != nil {
				rows = make([]T, 1)
			}
			for _, row := range rows {
				if !yield(row, err) {
					return
				}
			}
		}
	}
}

// Batches yields the rows in order as Arrow records, as they are computed, in bounded memory. An error comes last.
// Leaving the loop stops the query. A record lies in Go's heap: it needs no Release, and stays valid while it is held.
func (df DataFrame) Batches(ctx context.Context) iter.Seq2[arrow.Record, error] {
	return stream(ctx, df, "Batches", toArrow)
}

func toArrow(job *exec.Job, schema types.Schema) (converter[arrow.Record], error) {
	exported := arrowconv.ExportSchema(schema, job.Settings.Zone)
	return func(batch *vector.Batch) (arrow.Record, error) { return arrowconv.Export(exported, batch) }, nil
}

// Count returns the number of rows.
func (df DataFrame) Count(ctx context.Context) (int64, error) {
	counts, err := collect[int64](ctx, df.Select(expr.Count("*")), "Count")
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// Run computes all columns of all rows, and keeps none. It is for a frame that ends in a sink, and for timing one.
func (df DataFrame) Run(ctx context.Context) error { return df.discard(ctx, "Run") }

func (df DataFrame) discard(ctx context.Context, name string) error {
	return df.act(ctx, name, func(job *exec.Job, root plan.Node) error {
		_, err := df.engine.runner.PartitionSizes(job, root)
		return err
	})
}

// IsEmpty reports whether the frame has no rows. It stops at the first that it finds.
func (df DataFrame) IsEmpty(ctx context.Context) (bool, error) {
	rows, err := collect[bool](ctx, df.Limit(1).Select(expr.Lit(true)), "IsEmpty")
	return err == nil && len(rows) == 0, err
}

// Schema returns the names and types of the columns, or the first mistake in the chain. It reads the metadata of
// files, and no rows.
func (df DataFrame) Schema(ctx context.Context) (schema types.Schema, err error) {
	err = df.inspect(ctx, "Schema", func(_ *exec.Job, analyzed plan.Node) error {
		schema = plan.SchemaOf(analyzed.Output())
		return nil
	})
	return schema, err
}

// ArrowSchema returns the schema of the records of [DataFrame.Batches].
func (df DataFrame) ArrowSchema(ctx context.Context) (schema *arrow.Schema, err error) {
	err = df.inspect(ctx, "Schema", func(job *exec.Job, analyzed plan.Node) error {
		schema = arrowconv.ExportSchema(plan.SchemaOf(analyzed.Output()), job.Settings.Zone)
		return nil
	})
	return schema, err
}
