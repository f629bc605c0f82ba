package operator

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/types"
)

// Generate gives a row for each item of an array or map: the columns Keep, the item's position, and the element or
// the key and the value. It copies no values.
type Generate struct {
	Input, Keep []expr.Column
	Collection  expr.Expr
	// Outer gives a row that has no items once, with nulls.
	Outer bool
}

// Open implements [exec.Operator].
func (g *Generate) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	collection, err := w.Env().CompileAll([]expr.Expr{g.Collection}, g.Input, &w.Position)
	itemTypes := list.Map(g.Collection.Type.Fields, func(f types.Field) types.Type { return f.Type })
	return &generator{
		Generate: g, next: next, collection: collection, batchRows: w.Job.Settings.BatchRows,
		kept:   list.Map(g.Keep, func(c expr.Column) int { return scalar.IndexOf(g.Input, c.ID) }),
		out:    vector.NewBatch(append(append(scalar.TypesOf(g.Keep), types.Int), itemTypes...)),
		noItem: list.Map(itemTypes, func(t types.Type) *vector.Vector { return vector.FromValues(t, types.Value{}) }),
	}, err
}

type generator struct {
	*Generate
	next       exec.Consumer
	collection *scalar.Projection
	kept       []int
	batchRows  int
	out        *vector.Batch
	// noItem stands for the items of a batch that has none, since a code must pick some row.
	noItem []*vector.Vector

	// These describe each row that is yet to be pushed.
	rows, items, positions []int32
	missing                []bool
	// repeated are the kept columns, and bytes what the repeats of their values take in those rows.
	repeated []*vector.Vector
	bytes    int
}

func (g *generator) Push(batch *vector.Batch) error { return g.collection.Each(batch, g.explode) }

func (g *generator) explode(batch, computed *vector.Batch) error {
	collections := computed.Columns[0].Flat()
	g.repeated = g.repeated[:0]
	for _, column := range g.kept {
		g.repeated = append(g.repeated, batch.Columns[column])
	}
	for row, span := range vector.Values[vector.Span](collections) {
		missing := span.Len == 0 || collections.IsNull(row)
		if missing {
			span = vector.Span{Len: int32(vector.Bit(g.Outer))}
		}
		rowBytes := 0
		if span.Len > 1 {
			rowBytes = vector.RowSize(g.repeated, row)
		}
		for position := range span.Len {
			g.rows = append(g.rows, int32(row))
			g.items = append(g.items, span.Start+position)
			g.positions = append(g.positions, position)
			g.missing = append(g.missing, missing)
			g.bytes += rowBytes
			if len(g.rows) == g.batchRows || g.bytes > vector.BatchBytes {
				if err := g.flush(batch, collections); err != nil {
					return err
				}
			}
		}
	}
	return g.flush(batch, collections)
}

func (g *generator) flush(batch *vector.Batch, collections *vector.Vector) error {
	if len(g.rows) == 0 {
		return nil
	}
	var nulls []bool
	if g.Outer {
		nulls = g.missing
	}
	for i, column := range g.kept {
		g.out.Columns[i].Select(batch.Columns[column], g.rows)
	}
	vector.Wrap(g.out.Columns[len(g.kept)], g.positions, nulls)
	for i, items := range collections.Children {
		if items.Len == 0 {
			items = g.noItem[i]
		}
		g.out.Columns[len(g.kept)+1+i].SetDictionary(items, g.items, nulls)
	}
	g.out.Len, g.bytes = len(g.rows), 0
	g.rows, g.items, g.positions, g.missing = g.rows[:0], g.items[:0], g.positions[:0], g.missing[:0]
	return g.next.Push(g.out)
}
