package iceberg

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/io/avroio"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/types"
)

// Manifests, their lists and files of deleted positions are read as data files are: by the IDs of their fields.

func optional(id int32, name string, t types.Type) *field { return &field{id: id, name: name, own: t} }

func required(f *field) *field {
	f.ifMissing = "which Iceberg's specification requires"
	return f
}

func listOf(id int32, name string, element *field) *field {
	element.name = "element"
	return &field{id: id, name: name, own: types.Type{Kind: types.KindArray}, parts: []*field{element}}
}

// requestFor asks for all columns of a schema.
func requestFor(schema *field) *dataset.Request {
	request := &dataset.Request{Mapping: schema.mapping(nil)}
	for i, column := range schema.parts {
		request.Columns = append(request.Columns, expr.Column{ID: expr.ID(i + 1), Name: column.name, Type: column.dataType()})
	}
	return request
}

// record is a row of a struct that was read with a schema. It is valid until the next is read.
type record struct {
	schema  *field
	columns []*vector.Vector
	row     int
}

// metadataReader is shared, since it keeps the last schema that it parsed and most manifests have the same.
var metadataReader avroio.Reader

// readRecords calls a function with each row of an Avro file.
func readRecords(job *exec.Job, file dataset.File, schema *field, each func(record) error) error {
	return metadataReader.ReadAll(job, file, requestFor(schema), exec.PushFunc(func(batch *vector.Batch) error {
		r := record{schema: schema}
		for _, column := range batch.Columns {
			r.columns = append(r.columns, column.Flat())
		}
		for ; r.row < batch.Len; r.row++ {
			if err := each(r); err != nil {
				return err
			}
		}
		return nil
	}))
}

// find takes the name of one of the schema's fields.
func (r record) find(name string) (*field, *vector.Vector) {
	at := 0
	for r.schema.parts[at].name != name {
		at++
	}
	return r.schema.parts[at], r.columns[at]
}

// value returns one that is not nested, and that stays valid.
func (r record) value(name string) types.Value {
	_, column := r.find(name)
	return column.Value(r.row)
}

// inner returns a struct, and reports false if it is null.
func (r record) inner(name string) (record, bool) {
	f, column := r.find(name)
	return record{f, column.Children, r.row}, !column.IsNull(r.row)
}

// items returns the elements of an array, and their rows among them.
func (r record) items(name string) (elements *vector.Vector, first, end int) {
	_, column := r.find(name)
	if column.IsNull(r.row) {
		return nil, 0, 0
	}
	span := vector.Values[vector.Span](column)[r.row]
	return column.Children[0], int(span.Start), int(span.Start + span.Len)
}

// each calls a function with the structs of an array, which are all taken to be there.
func (r record) each(name string, use func(record)) {
	f, _ := r.find(name)
	for elements, row, end := r.items(name); row < end; row++ {
		use(record{f.parts[0], elements.Children, row})
	}
}
