package arrowconv

import (
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// ExportOptions say what a user's code has opted in to.
type ExportOptions struct {
	// Lend lets a record share the memory of its batch. It is then valid only as long as that is, and until
	// [Exporter.Reclaim].
	Lend bool
	// Poison has [Exporter.Reclaim] overwrite the strings that were lent, for tests.
	Poison bool
	// Dictionaries are the positions of the columns that are given as dictionaries, with int32 indices.
	Dictionaries []int
}

// Exporter makes records of one worker's batches.
type Exporter struct {
	schema *arrow.Schema
	fields []arrow.Field
	buffers
	// dictionaries has the last one that was made for each column.
	dictionaries []exportedDictionary
}

type exportedDictionary struct {
	seal   uint64
	values arrow.ArrayData
}

// NewExporter returns an exporter of batches with the schema's columns.
func NewExporter(schema types.Schema, zone *time.Location, options ExportOptions) *Exporter {
	fields := ExportSchema(schema, zone).Fields()
	for i := range fields {
		if slices.Contains(options.Dictionaries, i) {
			fields[i].Type = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: fields[i].Type}
		}
	}
	return &Exporter{schema: arrow.NewSchema(fields, nil), fields: fields,
		buffers:      buffers{lends: options.Lend, poisons: options.Poison, mostSlabBytes: 256 << 10},
		dictionaries: make([]exportedDictionary, len(fields))}
}

// Record returns the rows of a batch.
func (e *Exporter) Record(batch *vector.Batch) (arrow.Record, error) {
	columns, err := e.Arrays(batch.Columns)
	if err != nil {
		return nil, err
	}
	return &record{e.schema, columns, int64(batch.Len)}, nil
}

// Arrays returns the columns of a batch.
func (e *Exporter) Arrays(columns []*vector.Vector) ([]arrow.Array, error) {
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		data, err := e.column(i, column)
		if err != nil {
			return nil, err
		}
		arrays[i] = array.MakeFromData(data)
	}
	return arrays, nil
}

// Reclaim takes back what was lent.
func (e *Exporter) Reclaim() {
	for _, text := range e.toPoison {
		vector.Fill(text, '[')
	}
	e.toPoison = nil
	e.lentText.Reset()
}

func (e *Exporter) column(position int, v *vector.Vector) (_ arrow.ArrayData, err error) {
	t, isDictionary := e.fields[position].Type.(*arrow.DictionaryType)
	if !isDictionary {
		return e.export(e.fields[position].Type, v.Flat())
	}
	// A large base that is not sealed would be copied for each batch, so its rows are their own dictionary.
	const mostValues = 1 << 17
	if v.Encoding != vector.Dictionary || v.Base.Len > v.Len && (v.Base.Sealed() == 0 || v.Base.Len > mostValues) {
		flat := v.Flat()
		v = vector.New(v.Type)
		v.SetDictionary(flat, vector.Sequence(nil, 0, flat.Len), nil)
	}
	last := &e.dictionaries[position]
	if last.seal == 0 || last.seal != v.Base.Sealed() {
		// It is a copy, which outlives the batch.
		if last.values, err = new(buffers).export(t.ValueType, v.Base); err != nil {
			return nil, err
		}
		last.seal = v.Base.Sealed()
	}
	codes := vector.New(types.Int)
	vector.Wrap(codes, v.Codes, v.Nulls)
	if v.Base.Nulls != nil {
		nulls := codes.OwnNulls()
		for row, code := range v.Codes {
			nulls[row] = nulls[row] || v.Base.Nulls[code]
		}
	}
	valid, nulls := Validity(codes)
	parts := []*arrowmemory.Buffer{valid, e.exportFixed(codes)}
	return array.NewDataWithDictionary(t, v.Len, parts, nulls, 0, last.values.(*array.Data)), nil
}

// buffers is where the memory of exported arrays comes from.
type buffers struct {
	lends, poisons bool
	lentText       memory.Arena
	toPoison       [][]byte
	slab           strings.Builder
	mostSlabBytes  int
}

// text returns room for the bytes of strings, which do not lie side by side in a vector.
func (b *buffers) text(n int) []byte {
	if b.lends && !b.poisons {
		bytes, _ := b.lentText.Take(n) // Go's heap does not refuse
		return bytes
	}
	bytes := make([]byte, n)
	if b.lends {
		b.toPoison = append(b.toPoison, bytes)
	}
	return bytes
}

// copyOf returns an aligned copy. An allocation for each column would cost more than the copying, so they share slabs.
// A slab is a strings.Builder, which alone does not zero the memory that it is about to fill.
func (b *buffers) copyOf(values []byte) []byte {
	const alignment = 8
	var padding [alignment]byte
	padded := (len(values) + alignment - 1) / alignment * alignment
	if last := b.slab.Cap(); padded > last-b.slab.Len() {
		b.slab.Reset()
		b.slab.Grow(max(padded, min(2*last, b.mostSlabBytes)))
	}
	start := b.slab.Len()
	b.slab.Write(values)
	b.slab.Write(padding[:padded-len(values)])
	return unsafe.Slice(unsafe.StringData(b.slab.String()[start:]), len(values))
}
