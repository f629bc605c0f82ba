package window

import (
	"bytes"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// picker gives the value in one row of each frame. That is all that first, last, nth_value, lag and lead do.
type picker struct {
	frame
	// nth counts from 1 at the start of the frame, or from -1 at its end.
	nth    int64
	value  argument
	values *cursor
	// fallback, if set, is the result where the frame is too short.
	fallback *argument
	// present is set if nulls are ignored. Values then reads its buffer.
	present *presentValues

	gatherer
	spans          []span
	codes, missing []int32
	picked         *vector.Builder
	null, out      *vector.Vector
}

func (c *consumer) newPicker(value expr.Expr, f frame, nth int64, ignoreNulls bool) *picker {
	p := &picker{
		frame: f, nth: nth, value: c.argument(value), values: c.buffer.newCursor(),
		picked: vector.NewBuilder(c.worker.Memory.Child("a window"), value.Type),
		null:   vector.FromValues(value.Type, types.Value{}), out: vector.New(value.Type),
	}
	if ignoreNulls {
		p.present = &presentValues{
			buffer: c.newBuffer([]types.Type{value.Type}), part: vector.NewBatch([]types.Type{value.Type}),
			starts: counter{cursor: p.values, value: p.value}, ends: counter{cursor: c.buffer.newCursor(), value: p.value},
		}
		p.value, p.values = argument{column: 0}, p.present.buffer.newCursor()
	}
	return p
}

// firstOrLast evaluates those aggregates without folding their frames.
func (c *consumer) firstOrLast(call Call) (_ evaluator, ok bool) {
	nth := map[string]int64{"first": 1, "first_value": 1, "any_value": 1, "last": -1, "last_value": -1}[call.Call.Name]
	args := call.Call.Args
	if nth == 0 || len(args) > 2 || len(args) == 2 && args[1].Kind != expr.KindLiteral {
		return nil, false
	}
	return c.newPicker(args[0], c.newFrame(call.Frame), nth, len(args) == 2 && args[1].Value.Bool()).evaluate, true
}

// newShift evaluates lag or lead.
func (c *consumer) newShift(call Call) evaluator {
	args := call.Call.Args
	offset := args[1].Value.Low
	if call.Call.Name == "lag" {
		offset = -offset
	}
	if offset == 0 {
		value := c.argument(args[0])
		return func(s *step) (*vector.Vector, error) { return value.of(s.rows), nil }
	}
	f := frame{start: partitionStart, end: rowEdge(0)}
	if offset > 0 {
		f = frame{start: rowEdge(1), end: partitionEnd}
	}
	p := c.newPicker(args[0], f, offset, call.IgnoreNulls)
	if args[2].Kind != expr.KindLiteral || args[2].Value.Valid {
		p.fallback = new(c.argument(args[2]))
	}
	return p.evaluate
}

func (p *picker) evaluate(s *step) (*vector.Vector, error) {
	starts, ends, err := p.locate(s)
	if err == nil && p.present != nil {
		starts, ends, err = p.present.translate(s, starts, ends)
	}
	if err != nil {
		return nil, err
	}
	p.choose(starts, ends)
	p.picked.Reset()
	err = p.gather(p.values, p.spans, func(rows, _ []int32) error {
		return p.picked.AppendRows(p.value.of(p.values.batch), rows)
	})
	if err == nil && len(p.missing) > 0 {
		err = p.fillMissing(s)
	}
	p.out.SetDictionary(p.picked.Vector(), p.codes, nil)
	return p.out, err
}

// choose lists the distinct rows to pick in spans, and sets each frame's code to its place among them.
func (p *picker) choose(starts, ends []int64) {
	p.codes = vector.Sized(p.codes, len(starts))
	p.spans = p.spans[:0]
	p.missing = p.missing[:0]
	code, next := int32(-1), int64(-1)
	for i, start := range starts {
		row := start + p.nth - 1
		if p.nth < 0 {
			row = ends[i] + p.nth
		}
		switch {
		case row < start || row >= ends[i]:
			p.missing = append(p.missing, int32(i))
		case row == next:
			p.spans[len(p.spans)-1].to++
			code, next = code+1, row+1
		case row > next:
			p.spans = append(p.spans, span{from: row, to: row + 1})
			code, next = code+1, row+1
		}
		p.codes[i] = code
	}
}

func (p *picker) fillMissing(s *step) error {
	for i, row := range p.missing {
		p.codes[row] = int32(p.picked.Len() + i*vector.Bit(p.fallback != nil))
	}
	if p.fallback == nil {
		return p.picked.Append(p.null)
	}
	return p.picked.AppendRows(p.fallback.of(s.rows), p.missing)
}

// presentValues is a buffer of the values that are not null, so that no search has to pass over a long run of nulls.
type presentValues struct {
	buffer       *rowBuffer
	starts, ends counter
	rows         []int32
	part         *vector.Batch
}

// translate turns frames of the window's buffer into frames of this one.
func (p *presentValues) translate(s *step, starts, ends []int64) (_, _ []int64, err error) {
	if s.first == 0 {
		if err := p.fill(); err != nil {
			return nil, nil, err
		}
	}
	if starts, err = p.starts.countBefore(starts); err == nil {
		ends, err = p.ends.countBefore(ends)
	}
	return starts, ends, err
}

func (p *presentValues) fill() error {
	p.buffer.reset()
	p.starts.row, p.starts.count, p.ends.row, p.ends.count = 0, 0, 0, 0
	for c, row := p.starts.cursor, int64(0); row < c.buffer.len; row = c.end() {
		if err := c.seek(row); err != nil {
			return err
		}
		values := p.starts.value.of(c.batch).Flat()
		p.rows = vector.Sequence(p.rows, 0, values.Len)
		if values.Nulls != nil {
			p.rows = vector.Where(p.rows, values.Nulls, false)
		}
		p.part.Columns[0].Select(values, p.rows)
		p.part.Len = len(p.rows)
		if err := p.buffer.append(p.part); err != nil {
			return err
		}
	}
	return p.buffer.seal()
}

// counter counts the values that are not null before a row.
type counter struct {
	*cursor
	value      argument
	row, count int64
	counts     []int64
}

func (c *counter) countBefore(positions []int64) ([]int64, error) {
	c.counts = vector.Sized(c.counts, len(positions))
	for i, position := range positions {
		for c.row < position {
			if err := c.seek(c.row); err != nil {
				return nil, err
			}
			to := min(position, c.end())
			if nulls := c.value.of(c.batch).Flat().Nulls; nulls != nil {
				c.count -= int64(bytes.Count(memory.Reinterpret[byte](nulls[c.row-c.first:to-c.first]), []byte{1}))
			}
			c.count += to - c.row
			c.row = to
		}
		c.counts[i] = c.count
	}
	return c.counts, nil
}
