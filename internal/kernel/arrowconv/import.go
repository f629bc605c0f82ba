package arrowconv

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// Import copies a record into a batch of flat columns, however many rows it has. The schema is what [ImportSchema]
// gave for the record's.
func Import(schema types.Schema, record arrow.Record) (*vector.Batch, error) {
	if record.NumRows() > vector.MaxRows {
		return nil, tooMany()
	}
	batch := &vector.Batch{Len: int(record.NumRows())}
	for i, field := range schema {
		column, err := Importer{}.importColumn(field.Type, record.Column(i), batch.Len)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", field.Name, err)
		}
		batch.Columns = append(batch.Columns, column)
	}
	return batch, nil
}

// ImportAll copies all records of a stream.
func ImportAll(stream array.RecordReader) (schema types.Schema, batches []*vector.Batch, err error) {
	if schema, err = ImportSchema(stream.Schema()); err != nil {
		return nil, nil, err
	}
	for stream.Next() {
		batch, err := Import(schema, stream.Record())
		if err != nil {
			return nil, nil, err
		}
		batches = append(batches, batch)
	}
	return schema, batches, stream.Err()
}

func tooMany() error {
	return fault.New("COLLECTION_SIZE_LIMIT_EXCEEDED", "one column in memory holds at most %d values", vector.MaxRows)
}

// ImportColumn is [Import] for one column, of no more than [vector.MaxRows].
func ImportColumn(t types.Type, from arrow.Array) (*vector.Vector, error) {
	return Importer{}.Column(t, from)
}

// Importer copies arrays. It rounds nanoseconds down, unless Exact makes that an error.
type Importer struct{ Exact bool }

// Column is [ImportColumn].
func (im Importer) Column(t types.Type, from arrow.Array) (*vector.Vector, error) {
	return im.importColumn(t, from, from.Len())
}

// View is Column for a vector that may share the array's memory.
func (im Importer) View(t types.Type, from arrow.Array) (*vector.Vector, error) {
	return im.view(t, from, from.Len())
}

// HasNanoseconds reports whether importing an array would round any of its values.
func HasNanoseconds(t types.Type, from arrow.Array) bool {
	if !countsNanoseconds(from.DataType()) {
		return false
	}
	_, err := Importer{Exact: true}.Column(t, from)
	return errors.Is(err, calendar.ErrNanoseconds)
}

func countsNanoseconds(t arrow.DataType) bool {
	switch t := t.(type) {
	case *arrow.MonthDayNanoIntervalType:
		return true
	case arrow.TemporalWithUnit:
		return t.TimeUnit() == arrow.Nanosecond
	case arrow.ExtensionType:
		return countsNanoseconds(t.StorageType())
	case *arrow.DictionaryType:
		return countsNanoseconds(t.ValueType)
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(field arrow.Field) bool { return countsNanoseconds(field.Type) })
	}
	return false
}

func (im Importer) importColumn(t types.Type, from arrow.Array, n int) (*vector.Vector, error) {
	v, err := im.view(t, from, n)
	if err != nil || !liesAsVector(from.DataType()) && !holdsText(t) {
		return v, err
	}
	copied := vector.NewBuilder(nil, t)
	return copied.Vector(), copied.Append(v)
}

// view returns a flat vector that may share the array's memory.
func (im Importer) view(t types.Type, from arrow.Array, n int) (*vector.Vector, error) {
	if _, isDictionary := from.(*array.Dictionary); isDictionary {
		return im.importFirst(t, from, n)
	}
	w := NewWrapper(t)
	w.Importer = im
	return w.Wrap(from, n)
}

func holdsText(t types.Type) bool {
	return t.Contains(types.KindString) || t.Contains(types.KindBinary)
}

// noRow stands for a row that is null whatever the array holds, such as a field of a null struct.
const noRow = -1

// importFirst is importRows for the first n.
func (im Importer) importFirst(t types.Type, from arrow.Array, n int) (*vector.Vector, error) {
	return im.importRows(t, from, vector.Sequence(nil, 0, n))
}

// importRows converts the given rows of an array, and leaves the bytes of strings where they are. It sets
// those that are null to noRow.
func (im Importer) importRows(t types.Type, from arrow.Array, rows []int32) (*vector.Vector, error) {
	if extension, ok := from.(array.ExtensionArray); ok {
		return im.importRows(t, extension.Storage(), rows)
	}
	if from.Len() > vector.MaxRows {
		return nil, tooMany()
	}
	v := vector.New(t)
	v.Reset(len(rows))
	hasNulls := from.NullN() > 0
	for i, row := range rows {
		if t.Kind == types.KindVoid || row == noRow || hasNulls && from.IsNull(int(row)) {
			rows[i], v.OwnNulls()[i] = noRow, true
		}
	}
	switch from := from.(type) {
	case *array.Dictionary:
		return im.importDictionary(t, from, rows)
	case *array.Struct:
		if t.Kind == types.KindVariant {
			return im.importVariants(from, rows)
		}
		return v, im.importStruct(v, from, rows)
	case array.ListLike:
		return v, im.importLists(v, from, rows)
	}
	return v, im.importScalars(v, from, rows)
}

func (im Importer) importDictionary(t types.Type, from *array.Dictionary, rows []int32) (*vector.Vector, error) {
	for i, row := range rows {
		if row == noRow {
			continue
		}
		code := from.GetValueIndex(int(row))
		if code < 0 || code >= from.Dictionary().Len() {
			return nil, fmt.Errorf("the index %d is outside its dictionary", code)
		}
		rows[i] = int32(code)
	}
	return im.importRows(t, from.Dictionary(), rows)
}

func (im Importer) importStruct(v *vector.Vector, from *array.Struct, rows []int32) (err error) {
	for i := 0; i < len(v.Children) && err == nil; i++ {
		v.Children[i], err = im.importRows(v.Type.Fields[i].Type, from.Field(i), slices.Clone(rows))
	}
	return err
}

func (im Importer) importLists(v *vector.Vector, from array.ListLike, rows []int32) (err error) {
	var elements []int32
	for i, row := range rows {
		if row == noRow {
			continue
		}
		start, end := from.ValueOffsets(int(row))
		if start < 0 || end < start || end > int64(from.ListValues().Len()) {
			return fmt.Errorf("the list at index %d lies outside its values", row)
		}
		if end-start > int64(vector.MaxRows-len(elements)) {
			return tooMany()
		}
		vector.Values[vector.Span](v)[i] = vector.Span{Start: int32(len(elements)), Len: int32(end - start)}
		for element := start; element < end; element++ {
			elements = append(elements, int32(element))
		}
	}
	if v.Type.Kind == types.KindMap {
		return im.importStruct(v, from.ListValues().(*array.Struct), elements)
	}
	v.Children[0], err = im.importRows(v.Type.Fields[0].Type, from.ListValues(), elements)
	return err
}

func (im Importer) importScalars(v *vector.Vector, from arrow.Array, rows []int32) error {
	switch from := from.(type) {
	case *array.Boolean:
		fill(v, rows, from.Value)
	case *array.Int8:
		fill(v, rows, from.Value)
	case *array.Int16:
		fill(v, rows, from.Value)
	case *array.Int32:
		fill(v, rows, from.Value)
	case *array.Int64:
		fill(v, rows, from.Value)
	case *array.Float16:
		fill(v, rows, func(row int) float32 { return kernel.FromFloat16(from.Value(row).Uint16()) })
	case *array.Float32:
		fill(v, rows, from.Value)
	case *array.Float64:
		fill(v, rows, from.Value)
	case *array.Date32:
		fill(v, rows, from.Value)
	case *array.MonthInterval:
		fill(v, rows, from.Value)
	case *array.Uint8:
		fill(v, rows, func(row int) int16 { return int16(from.Value(row)) })
	case *array.Uint16:
		fill(v, rows, func(row int) int32 { return int32(from.Value(row)) })
	case *array.Uint32:
		fill(v, rows, func(row int) int64 { return int64(from.Value(row)) })
	case *array.Uint64:
		fill(v, rows, func(row int) decimal.Int128 { return decimal.Int128{Low: from.Value(row)} })
	case interface{ Value(int) string }:
		fill(v, rows, from.Value)
	case interface{ Value(int) []byte }:
		fill(v, rows, func(row int) string { return memory.View(from.Value(row)) })
	case *array.Decimal128:
		return importDecimals(v, from, rows)
	case *array.Date64:
		return fillChecked(v, rows, func(row int) (int32, bool) {
			days := floorDiv(int64(from.Value(row)), (24 * time.Hour).Milliseconds())
			return int32(days), days == int64(int32(days))
		})
	case *array.Timestamp:
		return importMicros(v, rows, im.Exact, from.Value, from.DataType().(*arrow.TimestampType).Unit)
	case *array.Time32:
		return importMicros(v, rows, im.Exact, from.Value, from.DataType().(*arrow.Time32Type).Unit)
	case *array.Time64:
		return importMicros(v, rows, im.Exact, from.Value, from.DataType().(*arrow.Time64Type).Unit)
	case *array.MonthDayNanoInterval:
		return im.importSpans(v, from, rows)
	case *array.Duration:
		return importMicros(v, rows, im.Exact, from.Value, from.DataType().(*arrow.DurationType).Unit)
	}
	return nil
}

func fill[T any](v *vector.Vector, rows []int32, value func(row int) T) {
	values := vector.Values[T](v)
	for i, row := range rows {
		if row != noRow {
			values[i] = value(int(row))
		}
	}
}

func fillChecked[T any](v *vector.Vector, rows []int32, value func(row int) (T, bool)) (err error) {
	fill(v, rows, func(row int) T {
		converted, fits := value(row)
		if !fits && err == nil {
			err = fault.New("CAST_OVERFLOW", "the value at index %d is outside the range of %s", row, v.Type)
		}
		return converted
	})
	return err
}

func importDecimals(v *vector.Vector, from *array.Decimal128, rows []int32) error {
	wide := func(row int) (decimal.Int128, bool) {
		digits := decimal.Int128{Low: from.Value(row).LowBits(), High: from.Value(row).HighBits()}
		return digits, digits.Fits(v.Type.Precision)
	}
	if v.Layout() == vector.Int128 {
		return fillChecked(v, rows, wide)
	}
	return fillChecked(v, rows, func(row int) (int64, bool) {
		digits, fits := wide(row)
		return digits.Int64(), fits
	})
}

func (im Importer) importSpans(v *vector.Vector, from *array.MonthDayNanoInterval, rows []int32) (err error) {
	fill(v, rows, func(row int) decimal.Int128 {
		s := from.Value(row)
		if im.Exact && s.Nanoseconds%1000 != 0 {
			err = calendar.ErrNanoseconds
		}
		return calendar.Span{Months: s.Months, Days: s.Days, Micros: floorDiv(s.Nanoseconds, 1000)}.Held()
	})
	return err
}

func importMicros[T ~int32 | ~int64](
	v *vector.Vector, rows []int32, exact bool, value func(int) T, unit arrow.TimeUnit,
) error {
	hasNanoseconds := func(row int32) bool { return row != noRow && value(int(row))%1000 != 0 }
	if exact && unit == arrow.Nanosecond && slices.ContainsFunc(rows, hasNanoseconds) {
		return calendar.ErrNanoseconds
	}
	factor := unit.Multiplier().Microseconds()
	return fillChecked(v, rows, func(row int) (int64, bool) {
		n := int64(value(row))
		if unit == arrow.Nanosecond {
			return floorDiv(n, 1000), true
		}
		return n * factor, math.MinInt64/factor <= n && n <= math.MaxInt64/factor
	})
}

func floorDiv(a, b int64) int64 { return a/b - int64(vector.Bit(a%b < 0)) }
