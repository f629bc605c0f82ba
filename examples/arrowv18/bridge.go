// Package arrowv18 passes records between Keel, which uses Arrow v15, and a program that uses arrow-go v18.
//
// The two versions are different Go types over one memory layout, so a record crosses by having its buffers wrapped
// again, and no value is copied. The result shares the memory of its source, which must not be released before it.
// Copy this file into your program: it is a module of its own so that Keel does not require v18.
package arrowv18

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrow15 "github.com/apache/arrow/go/v15/arrow"
	array15 "github.com/apache/arrow/go/v15/arrow/array"
	ipc15 "github.com/apache/arrow/go/v15/arrow/ipc"
	memory15 "github.com/apache/arrow/go/v15/arrow/memory"
)

// SchemaToKeel converts a schema, by way of its serialized form.
func SchemaToKeel(schema *arrow.Schema) (*arrow15.Schema, error) {
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	reader, err := ipc15.NewReader(&stream)
	if err != nil {
		return nil, err
	}
	return reader.Schema(), nil
}

// SchemaFromKeel is the inverse of [SchemaToKeel].
func SchemaFromKeel(schema *arrow15.Schema) (*arrow.Schema, error) {
	var stream bytes.Buffer
	if err := ipc15.NewWriter(&stream, ipc15.WithSchema(schema)).Close(); err != nil {
		return nil, err
	}
	reader, err := ipc.NewReader(&stream)
	if err != nil {
		return nil, err
	}
	return reader.Schema(), nil
}

// ToKeel returns a record for FromRecords. The schema is what [SchemaToKeel] gave for the record's.
func ToKeel(schema *arrow15.Schema, record arrow.RecordBatch) arrow15.Record {
	columns := make([]arrow15.Array, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = array15.MakeFromData(dataToKeel(schema.Field(i).Type, column.Data()))
	}
	return array15.NewRecord(schema, columns, record.NumRows())
}

func dataToKeel(t arrow15.DataType, from arrow.ArrayData) *array15.Data {
	buffers := make([]*memory15.Buffer, len(from.Buffers()))
	for i, buffer := range from.Buffers() {
		if buffer != nil {
			buffers[i] = memory15.NewBufferBytes(buffer.Bytes())
		}
	}
	if dictionary, ok := t.(*arrow15.DictionaryType); ok {
		entries := dataToKeel(dictionary.ValueType, from.Dictionary())
		return array15.NewDataWithDictionary(t, from.Len(), buffers, from.NullN(), from.Offset(), entries)
	}
	var children []arrow15.ArrayData
	for i, child := range from.Children() {
		children = append(children, dataToKeel(t.(arrow15.NestedType).Fields()[i].Type, child))
	}
	return array15.NewData(t, from.Len(), buffers, children, from.NullN(), from.Offset())
}

// FromKeel returns a record of Batches, which never has a dictionary. The schema is what [SchemaFromKeel] gave for it.
func FromKeel(schema *arrow.Schema, record arrow15.Record) arrow.RecordBatch {
	columns := make([]arrow.Array, record.NumCols())
	for i, column := range record.Columns() {
		columns[i] = array.MakeFromData(dataFromKeel(schema.Field(i).Type, column.Data()))
	}
	return array.NewRecordBatch(schema, columns, record.NumRows())
}

func dataFromKeel(t arrow.DataType, from arrow15.ArrayData) *array.Data {
	buffers := make([]*memory.Buffer, len(from.Buffers()))
	for i, buffer := range from.Buffers() {
		if buffer != nil {
			buffers[i] = memory.NewBufferBytes(buffer.Bytes())
		}
	}
	var children []arrow.ArrayData
	for i, child := range from.Children() {
		children = append(children, dataFromKeel(t.(arrow.NestedType).Fields()[i].Type, child))
	}
	return array.NewData(t, from.Len(), buffers, children, from.NullN(), from.Offset())
}
