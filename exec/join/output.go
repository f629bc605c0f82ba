package join

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/types"
)

// pick selects the rows of one side for a batch of output. The zero pick gives nulls.
type pick struct {
	columns []*vector.Vector
	// rows is nil for all rows of the columns as they are.
	rows []int32
	// missing marks rows that are null instead. It is only for flat columns.
	missing []bool
	// wide is set if the rows may take far more than a batch does: they are of a table with long values, or are repeated.
	wide bool
}

// view shows columns of both sides as one batch, and moves no value.
type view struct {
	columns []expr.Column
	parts   []viewPart
	batch   vector.Batch
	// varies says which sides have columns whose values vary in size, and narrowRow is the size of a row if none is long.
	varies    [2]bool
	narrowRow int
	cutter    vector.Cutter
}

// narrowBytes is the size up to which a value is not worth measuring.
const narrowBytes = 256

type viewPart struct {
	side, position int
	// These are made when first needed, which in a plan of many joins most never are.
	picked, null *vector.Vector
}

// mayBeLong reports whether a value may be over narrowBytes.
func mayBeLong(v *vector.Vector) bool {
	if v.Layout() != vector.String {
		return !v.Layout().IsFixed()
	}
	if v.Encoding == vector.Dictionary && v.Len < v.Base.Len {
		texts := vector.Values[string](v.Base)
		return slices.ContainsFunc(v.Codes, func(code int32) bool { return len(texts[code]) > narrowBytes })
	}
	if v.Encoding != vector.Flat {
		v = v.Base
	}
	return slices.ContainsFunc(vector.Values[string](v), func(text string) bool { return len(text) > narrowBytes })
}

func (s *Spec) newView(columns []expr.Column) *view {
	v := &view{columns: columns, parts: make([]viewPart, len(columns))}
	v.batch.Columns = make([]*vector.Vector, len(columns))
	places := make(map[expr.ID]viewPart, len(s.Sides[0].Columns)+len(s.Sides[1].Columns))
	for side := 1; side >= 0; side-- { // of two with one ID the first is read, as in [Spec.locate]
		for position, column := range slices.Backward(s.Sides[side].Columns) {
			places[column.ID] = viewPart{side: side, position: position}
		}
	}
	for i, column := range columns {
		v.parts[i] = places[column.ID]
		side := v.parts[i].side
		if layout := vector.LayoutOf(column.Type); layout.IsFixed() {
			v.narrowRow += layout.Width()
		} else {
			v.varies[side], v.narrowRow = true, v.narrowRow+narrowBytes
		}
	}
	return v
}

// mayBeLarge reports whether n rows must be measured to keep them to about [vector.BatchBytes]. A view costs nothing,
// but whoever receives it may copy it.
func (v *view) mayBeLarge(picks [2]pick, n int) bool {
	return n*v.narrowRow > vector.BatchBytes || picks[0].wide && v.varies[0] || picks[1].wide && v.varies[1]
}

func (v *view) of(picks [2]pick, n int) *vector.Batch {
	for i := range v.parts {
		part := &v.parts[i]
		p := &picks[part.side]
		if p.rows != nil && part.picked == nil {
			part.picked = vector.New(v.columns[i].Type)
		}
		column := part.picked
		switch {
		case p.columns == nil:
			if part.null == nil {
				part.null = vector.NewConstant(v.columns[i].Type, types.Value{})
			}
			column = part.null.Repeat(n)
		case p.rows == nil:
			column = p.columns[part.position]
		case p.missing != nil:
			column.SetDictionary(p.columns[part.position], p.rows, p.missing)
		default:
			column.Select(p.columns[part.position], p.rows)
		}
		v.batch.Columns[i] = column
	}
	v.batch.Len = n
	return &v.batch
}

// output gives the rows of a join, for one worker.
type output struct {
	spec   *Spec
	worker *exec.Worker
	next   exec.Consumer
	view   *view

	matched []bool
	rows    []int32
}

func (s *Spec) newOutput(w *exec.Worker) *output {
	return &output{spec: s, worker: w, view: s.newView(s.Output)}
}

// begin starts a task, which counts as one that joins even if it gives nothing.
func (o *output) begin(next exec.Consumer) {
	o.next = next
	o.worker.CountJoined(0)
}

func (o *output) push(picks [2]pick, n int) error {
	if n == 0 {
		return nil
	}
	o.worker.CountJoined(n)
	batch := o.view.of(picks, n)
	if o.view.mayBeLarge(picks, n) {
		return o.view.cutter.Cut(batch, batch.Columns, o.next.Push)
	}
	return o.next.Push(batch)
}

// unmatched returns scratch marks for n rows, none of them set.
func (o *output) unmatched(n int) []bool {
	o.matched = vector.Sized(o.matched, n)
	clear(o.matched)
	return o.matched
}

// settle gives the rows of a batch that their side's [Keep] asks for, now that it is known which have matched.
func (o *output) settle(side int, batch *vector.Batch, matched []bool) error {
	keep := o.spec.Sides[side].Keep
	if keep == KeepNone {
		return nil
	}
	var picks [2]pick
	picks[side].columns = batch.Columns
	if o.rows = vector.Where(o.rows, matched, keep == KeepMatched); len(o.rows) < batch.Len {
		picks[side].rows = o.rows
	}
	return o.push(picks, len(o.rows))
}

// settleTable is settle for the rows of a table from from up to to.
func (o *output) settleTable(t *table, from, to int) error {
	want := o.spec.Sides[t.side].Keep == KeepMatched
	most := min(o.worker.Job.Settings.BatchRows, to-from)
	o.rows = vector.Sized(o.rows, most)
	for row := from; row < to; {
		n := 0
		for ; row < to && n < most; row++ {
			o.rows[n] = int32(row)
			n += vector.Bit(t.marks.has(int64(row)) == want)
		}
		var picks [2]pick
		picks[t.side] = pick{columns: t.columns, rows: o.rows[:n], wide: t.wide.Load()}
		if err := o.push(picks, n); err != nil {
			return err
		}
	}
	return nil
}
