package arrowconv

import (
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// Export copies a batch into a record. The schema is what [ExportSchema] gave for the batch's columns.
func Export(schema *arrow.Schema, batch *vector.Batch) (arrow.Record, error) {
	columns, err := new(buffers).exportAll(schema.Fields(), batch.Columns)
	if err != nil {
		return nil, err
	}
	return array.NewRecord(schema, list.Map(columns, array.MakeFromData), int64(batch.Len)), nil
}

// ExportColumn is [Export] for one column.
func ExportColumn(t arrow.DataType, v *vector.Vector) (arrow.Array, error) {
	data, err := new(buffers).export(t, v.Flat())
	if err != nil {
		return nil, err
	}
	return array.MakeFromData(data), nil
}

// Validity returns the bitmap of a flat vector's rows that are not null, or nil if all are not.
func Validity(v *vector.Vector) (valid *arrowmemory.Buffer, nulls int) {
	for _, null := range v.Nulls {
		nulls += vector.Bit(null)
	}
	if nulls == 0 {
		return nil, 0
	}
	return bitmap(v.Nulls, false), nulls
}

func (b *buffers) exportAll(fields []arrow.Field, columns []*vector.Vector) (all []arrow.ArrayData, err error) {
	all = make([]arrow.ArrayData, len(columns))
	for i := 0; i < len(columns) && err == nil; i++ {
		all[i], err = b.export(fields[i].Type, columns[i].Flat())
	}
	return all, err
}

func (b *buffers) export(t arrow.DataType, v *vector.Vector) (data arrow.ArrayData, err error) {
	if v.Type.Kind == types.KindVoid {
		return array.NewNull(v.Len).Data(), nil
	}
	if v.Type.Kind == types.KindVariant {
		parts := vector.New(variant.Stored)
		variant.Disassemble(parts, v)
		v = parts
	}
	if err := checkMaps(v.Type); err != nil {
		return nil, err
	}
	valid, nulls := Validity(v)
	parts := []*arrowmemory.Buffer{valid}
	var children []arrow.ArrayData
	switch v.Layout() {
	case vector.Bool:
		parts = append(parts, bitmap(vector.Values[bool](v), true))
	case vector.String:
		if fixed, ok := t.(*arrow.FixedSizeBinaryType); ok {
			var bytes *arrowmemory.Buffer
			bytes, err = exportFixedBinary(v, fixed.ByteWidth)
			parts = append(parts, bytes)
			break
		}
		var offsets, text *arrowmemory.Buffer
		offsets, text, err = b.exportStrings(v)
		parts = append(parts, offsets, text)
	case vector.List:
		var offsets *arrowmemory.Buffer
		offsets, children, err = b.exportLists(t, v)
		parts = append(parts, offsets)
	case vector.Struct:
		children, err = b.exportAll(t.(*arrow.StructType).Fields(), v.Children)
	default:
		if v.Type.Kind == types.KindCalendarInterval {
			var spans *arrowmemory.Buffer
			spans, err = exportSpans(v)
			parts = append(parts, spans)
			break
		}
		parts = append(parts, b.exportFixed(v))
	}
	if err != nil {
		return nil, err
	}
	return array.NewData(t, v.Len, parts, children, nulls, 0), nil
}

func bufferOf[T any](values []T) *arrowmemory.Buffer {
	return arrowmemory.NewBufferBytes(memory.Reinterpret[byte](values))
}

// bitmap sets the bit of each mark that equals want.
func bitmap(marks []bool, want bool) *arrowmemory.Buffer {
	bits := make([]byte, (len(marks)+7)/8)
	for i, mark := range marks {
		bits[i/8] |= byte(vector.Bit(mark == want)) << (i % 8)
	}
	return bufferOf(bits)
}

// exportFixed zeroes what lies under the nulls of a copy, which could otherwise be another query's data.
func (b *buffers) exportFixed(v *vector.Vector) *arrowmemory.Buffer {
	var bytes []byte
	switch {
	case v.Type.Kind == types.KindDecimal && v.Layout() == vector.Int64:
		bytes = memory.Reinterpret[byte](list.Map(vector.Values[int64](v), decimal.FromInt64))
	case b.lends:
		return bufferOf(v.Bytes())
	default:
		bytes = b.copyOf(v.Bytes())
	}
	for row, null := range v.Nulls {
		if null {
			width := len(bytes) / v.Len
			clear(bytes[row*width:][:width])
		}
	}
	return bufferOf(bytes)
}

func exportSpans(v *vector.Vector) (*arrowmemory.Buffer, error) {
	spans := make([]arrow.MonthDayNanoInterval, v.Len)
	for row, held := range vector.Values[decimal.Int128](v) {
		if v.IsNull(row) {
			continue
		}
		s := calendar.SpanOf(held)
		if s.Micros*1000/1000 != s.Micros {
			return nil, fault.New("CAST_OVERFLOW", "the time of the interval %s is beyond Arrow's nanoseconds", s.Append(nil))
		}
		spans[row] = arrow.MonthDayNanoInterval{Months: s.Months, Days: s.Days, Nanoseconds: s.Micros * 1000}
	}
	return bufferOf(spans), nil
}

// offsetsOf returns where each row's content starts, and then where the last one's ends. A null has none.
func offsetsOf[T any](v *vector.Vector, length func(T) int) ([]int32, error) {
	offsets, total := make([]int32, v.Len+1), 0
	for row, value := range vector.Values[T](v) {
		if !v.IsNull(row) {
			total += length(value)
		}
		offsets[row+1] = int32(total)
	}
	if total > math.MaxInt32 {
		return nil, fault.New("COLLECTION_SIZE_LIMIT_EXCEEDED",
			"%d rows of one column hold more than the 2 GiB that fit an Arrow array", v.Len)
	}
	return offsets, nil
}

func (b *buffers) exportStrings(v *vector.Vector) (offsetBuffer, textBuffer *arrowmemory.Buffer, err error) {
	offsets, err := offsetsOf(v, func(s string) int { return len(s) })
	if err != nil {
		return nil, nil, err
	}
	text := b.text(int(offsets[v.Len]))
	if v.Nulls == nil {
		simd.Concat(text, vector.Values[string](v))
		return bufferOf(offsets), bufferOf(text), nil
	}
	for row, s := range vector.Values[string](v) {
		copy(text[offsets[row]:offsets[row+1]], s)
	}
	return bufferOf(offsets), bufferOf(text), nil
}

func exportFixedBinary(v *vector.Vector, width int) (*arrowmemory.Buffer, error) {
	bytes := make([]byte, v.Len*width)
	for row, value := range vector.Values[string](v) {
		if v.IsNull(row) {
			continue
		}
		if len(value) != width {
			return nil, fault.New("INCOMPATIBLE_DATA_FOR_TABLE", "a binary of %d bytes cannot be stored among those of %d",
				len(value), width)
		}
		copy(bytes[row*width:], value)
	}
	return bufferOf(bytes), nil
}

func (b *buffers) exportLists(t arrow.DataType, v *vector.Vector) (*arrowmemory.Buffer, []arrow.ArrayData, error) {
	offsets, err := offsetsOf(v, func(span vector.Span) int { return int(span.Len) })
	if err != nil {
		return nil, nil, err
	}
	elements := make([]int32, offsets[v.Len])
	for row, span := range vector.Values[vector.Span](v) {
		vector.Sequence(elements[offsets[row]:offsets[row+1]], int(span.Start), int(offsets[row+1]-offsets[row]))
	}
	// Arrow's map is a list of structs, and a map's children here are the fields of that struct.
	source := v.Children[0]
	if v.Type.Kind == types.KindMap {
		source = &vector.Vector{Type: types.Struct(v.Type.Fields...), Children: v.Children}
	}
	gathered := vector.New(source.Type)
	gathered.Gather(source, elements)
	child, err := b.export(t.(arrow.ListLikeType).Elem(), gathered)
	return bufferOf(offsets), []arrow.ArrayData{child}, err
}
