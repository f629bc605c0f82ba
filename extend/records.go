package extend

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/types"
)

func recordOf(name string, columns ...arrow.Array) arrow.Record {
	fields := list.Map(columns, func(a arrow.Array) arrow.Field {
		return arrow.Field{Name: name, Type: a.DataType(), Nullable: true}
	})
	return array.NewRecord(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

// importAs copies a record that was declared to have the schema's types.
func importAs(schema types.Schema, record arrow.Record) (*vector.Batch, error) {
	if record == nil {
		return nil, errors.New("it gave a nil record")
	}
	given, err := arrowconv.ImportSchema(record.Schema())
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(given, schema, func(a, b types.Field) bool { return a.Type.Equal(b.Type) }) {
		return nil, fmt.Errorf("it gave the columns (%s), and declared (%s)", given, schema)
	}
	return arrowconv.Import(schema, record)
}

func pickByName(schema types.Schema, record arrow.Record) (arrow.Record, error) {
	if record == nil {
		return nil, nil
	}
	var fields []arrow.Field
	var columns []arrow.Array
	for _, field := range schema {
		hasName := func(f arrow.Field) bool { return strings.EqualFold(f.Name, field.Name) }
		at := slices.IndexFunc(record.Schema().Fields(), hasName)
		if at < 0 {
			return nil, fmt.Errorf("it gave no column `%s`", field.Name)
		}
		fields, columns = append(fields, record.Schema().Field(at)), append(columns, record.Column(at))
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), columns, record.NumRows()), nil
}

// Rows copies a record's rows into Go values, as a frame's Collect does. Timestamps are in UTC.
func Rows[T any](record arrow.Record) ([]T, error) {
	schema, err := arrowconv.ImportSchema(record.Schema())
	if err != nil {
		return nil, err
	}
	decode, err := goconv.NewDecoder[T](schema, time.UTC)
	if err != nil {
		return nil, err
	}
	batch, err := arrowconv.Import(schema, record)
	if err != nil {
		return nil, err
	}
	return decode(batch)
}

// Emit is [Task.Emit] for Go values, whose columns are those of [SchemaOf].
func Emit[T any](task *Task, rows ...T) error {
	schema, batches, err := goconv.Encode(rows)
	for i := 0; err == nil && i < len(batches); i++ {
		var record arrow.Record
		if record, err = arrowconv.Export(arrowconv.ExportSchema(schema, time.UTC), batches[i]); err == nil {
			err = task.Emit(record)
		}
	}
	return err
}

// SchemaOf returns the columns of a Go type: a struct's exported fields, or else one called "value". It returns nothing
// for a type that has no SQL type.
func SchemaOf[T any]() types.Schema {
	schema, _, _ := goconv.Encode[T](nil)
	return schema
}
