package frame

import (
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/kernel/goconv"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// Manifest lists what a write made.
type Manifest struct {
	// Outputs are in order of their folders. A write with no keys has one.
	Outputs     []Output
	Rows, Bytes int64

	engine  *Engine
	written output.Manifest
}

// Output is the rows of a write that share their values of its keys.
type Output struct {
	// Values holds each key's value by its name, as [Collect] gives it in an any.
	Values      map[string]any
	Folder      string
	Files       []File
	Rows, Bytes int64
}

// File is one file that a write made.
type File struct {
	Path        string
	Rows, Bytes int64
}

func newManifest(e *Engine, written output.Manifest, zone *time.Location) Manifest {
	m := Manifest{Rows: written.Rows, Bytes: written.Bytes, engine: e, written: written}
	keys := batchOf(written.Keys, list.Map(written.Outputs, func(o output.Output) []types.Value { return o.Values }))
	values := keyValues(written.Keys, keys, zone)
	for i, o := range written.Outputs {
		files := list.Map(o.Files, func(file output.File) File { return File(file) })
		m.Outputs = append(m.Outputs, Output{Values: values[i], Folder: o.Folder, Files: files, Rows: o.Rows, Bytes: o.Bytes})
	}
	return m
}

// keyValues returns each row of keys by name. It cannot fail, since a write has committed by now: if Go cannot hold a
// value, such as an interval of centuries, its column is given as text.
func keyValues(schema types.Schema, keys *vector.Batch, zone *time.Location) []map[string]any {
	rows := make([]map[string]any, keys.Len)
	for row := range rows {
		rows[row] = map[string]any{}
	}
	for i, column := range keys.Columns {
		var values [][]any
		decoder, err := goconv.NewDecoder[[]any](schema[i:i+1], zone)
		if err == nil {
			values, err = decoder.Rows(&vector.Batch{Columns: keys.Columns[i : i+1], Len: keys.Len})
		}
		for row := range rows {
			if err == nil {
				rows[row][schema[i].Name] = values[row][0]
			} else {
				rows[row][schema[i].Name] = string(textconv.Append(nil, column, row, zone))
			}
		}
	}
	return rows
}

func batchOf(schema types.Schema, rows [][]types.Value) *vector.Batch {
	batch := &vector.Batch{Len: len(rows)}
	for i, field := range schema {
		values := list.Map(rows, func(row []types.Value) types.Value { return row[i] })
		batch.Columns = append(batch.Columns, vector.FromValues(field.Type, values...))
	}
	return batch
}

// Frame returns a row for each output, to print or query. Its columns are values (a struct, if the write had keys),
// folder, files (an array of paths), rows and bytes.
func (m Manifest) Frame() DataFrame {
	if m.engine == nil {
		return DataFrame{}
	}
	schema := types.Schema{{Name: "values", Type: types.Struct(m.written.Keys...)}, {Name: "folder", Type: types.String},
		{Name: "files", Type: types.Array(types.String)}, {Name: "rows", Type: types.Long}, {Name: "bytes", Type: types.Long}}
	first := vector.Bit(len(m.written.Keys) == 0)
	rows := list.Map(m.written.Outputs, func(o output.Output) []types.Value {
		files := list.Map(o.Files, func(file output.File) types.Value { return types.TextValue(file.Path) })
		return []types.Value{types.NestedValue(o.Values...), types.TextValue(o.Folder), types.NestedValue(files...),
			types.IntValue(o.Rows), types.IntValue(o.Bytes)}[first:]
	})
	return m.engine.inMemory("Manifest", schema[first:], []*vector.Batch{batchOf(schema[first:], rows)}, nil)
}
