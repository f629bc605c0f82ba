package arrowconv

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// Wrapper makes vectors over the memory of Arrow's arrays, for one worker. Values that lie as a vector's do and the
// bytes of strings are not copied, and a dictionary stays one. A vector is valid until the next call, and as long as
// its array is.
type Wrapper struct {
	Importer
	t       types.Type
	out     *vector.Vector
	nulls   []bool
	strings []string
	codes   []int32
	// base is a copy of the last dictionary. That is held, so that no other can come to have its address.
	dictionary arrow.ArrayData
	base       *vector.Vector
}

// NewWrapper returns a wrapper of arrays whose type [ImportSchema] gives as t.
func NewWrapper(t types.Type) *Wrapper { return &Wrapper{t: t, out: vector.New(t)} }

// Wrap returns the first n rows of an array.
func (w *Wrapper) Wrap(from arrow.Array, n int) (*vector.Vector, error) {
	if n > vector.MaxRows {
		return nil, tooMany()
	}
	if data := from.Data(); n > 0 && liesAsVector(data.DataType()) {
		width := w.out.Layout().Width()
		w.out.WrapBytes(data.Buffers()[1].Bytes()[data.Offset()*width:], n, w.nullsOf(from, n))
		return w.out, nil
	}
	switch from := from.(type) {
	case *array.String:
		wrapStrings(w, from, from.ValueOffsets, from.ValueBytes, n)
	case *array.Binary:
		wrapStrings(w, from, from.ValueOffsets, from.ValueBytes, n)
	case *array.LargeString:
		wrapStrings(w, from, from.ValueOffsets, from.ValueBytes, n)
	case *array.LargeBinary:
		wrapStrings(w, from, from.ValueOffsets, from.ValueBytes, n)
	case *array.Dictionary:
		return w.wrapDictionary(from, n)
	default:
		return w.importFirst(w.t, from, n)
	}
	return w.out, nil
}

func liesAsVector(t arrow.DataType) bool {
	switch t.ID() {
	case arrow.INT8, arrow.INT16, arrow.INT32, arrow.INT64, arrow.FLOAT32, arrow.FLOAT64, arrow.DATE32,
		arrow.INTERVAL_MONTHS:
		return true
	case arrow.TIMESTAMP, arrow.DURATION, arrow.TIME64:
		return t.(arrow.TemporalWithUnit).TimeUnit() == arrow.Microsecond
	}
	return false
}

func (w *Wrapper) nullsOf(from arrow.Array, n int) []bool {
	if from.NullN() == 0 || len(from.NullBitmapBytes()) == 0 {
		return nil
	}
	w.nulls = vector.Sized(w.nulls, n)
	valid, first := from.NullBitmapBytes(), from.Data().Offset()
	for row := range w.nulls {
		w.nulls[row] = bitutil.BitIsNotSet(valid, first+row)
	}
	return w.nulls
}

// wrapStrings takes functions, since an empty array may have no buffers to ask for.
func wrapStrings[T int32 | int64](w *Wrapper, from arrow.Array, offsetsOf func() []T, bytesOf func() []byte, n int) {
	w.strings = vector.Sized(w.strings, n)
	if n > 0 {
		offsets, text := offsetsOf()[:n+1], memory.View(bytesOf())
		for row := range w.strings {
			w.strings[row] = text[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]]
		}
	}
	vector.Wrap(w.out, w.strings, w.nullsOf(from, n))
}

func (w *Wrapper) wrapDictionary(from *array.Dictionary, n int) (*vector.Vector, error) {
	if values := from.Data().Dictionary(); values != w.dictionary {
		// Copying a dictionary pays only if it comes again, or is no larger than its rows.
		w.dictionary, w.base = values, nil
		if values.Len() > n {
			return w.importFirst(w.t, from, n)
		}
	}
	if w.base == nil {
		base, err := w.Column(w.t, from.Dictionary())
		if err != nil || base.Len == 0 {
			// The value that failed may be one that no row has.
			w.dictionary = nil
			return w.importFirst(w.t, from, n)
		}
		w.base = base
		w.base.Seal()
	}
	nulls := w.nullsOf(from, n)
	w.codes = vector.Sized(w.codes, n)
	for row := range w.codes {
		code := from.GetValueIndex(row)
		if nulls != nil && nulls[row] {
			code = 0
		} else if code < 0 || code >= w.base.Len {
			return nil, fmt.Errorf("the index %d is outside its dictionary", code)
		}
		w.codes[row] = int32(code)
	}
	w.out.SetDictionary(w.base, w.codes, nulls)
	return w.out, nil
}

// RecordWrapper is a [Wrapper] for each column of a record.
type RecordWrapper struct {
	schema  types.Schema
	columns []*Wrapper
	batch   vector.Batch
}

// NewRecordWrapper returns a wrapper of records whose schema [ImportSchema] gives as this one.
func NewRecordWrapper(schema types.Schema) *RecordWrapper {
	return &RecordWrapper{schema, list.Map(schema.Types(), NewWrapper), *vector.BatchOf(schema)}
}

// Wrap returns the rows of a record.
func (w *RecordWrapper) Wrap(record arrow.Record) (_ *vector.Batch, err error) {
	if record.NumRows() > vector.MaxRows {
		return nil, tooMany()
	}
	w.batch.Len = int(record.NumRows())
	for i, column := range w.columns {
		if w.batch.Columns[i], err = column.Wrap(record.Column(i), w.batch.Len); err != nil {
			return nil, fmt.Errorf("column %s: %w", w.schema[i].Name, err)
		}
	}
	return &w.batch, nil
}

// WrapForGood is Wrap for a batch that later calls leave alone. Records that share a dictionary still share its copy.
func (w *RecordWrapper) WrapForGood(record arrow.Record) (*vector.Batch, error) {
	w.batch.Columns = make([]*vector.Vector, len(w.columns))
	for _, column := range w.columns {
		column.out, column.nulls, column.strings, column.codes = vector.New(column.t), nil, nil, nil
	}
	batch, err := w.Wrap(record)
	if err != nil {
		return nil, err
	}
	return new(*batch), nil
}
