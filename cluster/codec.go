package cluster

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/klauspost/compress/s2"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/types"
)

// A block's data is the number of its rows in 4 bytes, their unpacked size in 8, and then a compressed Arrow stream.
const dataHeader = 4 + 8

// sizeOfRows returns how much a block's data holds.
func sizeOfRows(data []byte) shuffle.Size {
	return shuffle.Size{Rows: int64(binary.LittleEndian.Uint32(data)), Bytes: int64(binary.LittleEndian.Uint64(data[4:]))}
}

// mostDepth is the levels of a type that an Arrow stream takes.
const mostDepth = 64

func depthOf(t types.Type) (depth int) {
	for _, field := range t.Fields {
		depth = max(depth, depthOf(field.Type))
	}
	return depth + 1 + vector.Bit(t.Kind == types.KindMap) // Arrow's map is a list of structs
}

func checkDepth(columnTypes []types.Type) error {
	if slices.ContainsFunc(columnTypes, func(t types.Type) bool { return depthOf(t) > mostDepth }) {
		return fault.New("CANNOT_RUN_ON_CLUSTER",
			"a column is nested more than %d deep, which is the limit on a cluster", mostDepth)
	}
	return nil
}

// unnamed returns the schema of columns that have no names.
func unnamed(columnTypes []types.Type) types.Schema {
	return list.Map(columnTypes, func(t types.Type) types.Field { return types.Field{Type: t} })
}

// encoder turns rows into the data of blocks.
type encoder struct {
	fields []arrow.Field
	planes []planes
	stream bytes.Buffer
	data   []byte
}

func newEncoder(schema types.Schema) *encoder {
	return &encoder{fields: arrowconv.ExportSchema(schema, time.UTC).Fields(), planes: make([]planes, len(schema))}
}

// encode takes at least one row of flat columns. The data is valid until the next call.
func (e *encoder) encode(rows *vector.Batch) (_ []byte, err error) {
	columns, saved := make([]arrow.Array, len(e.fields)), 0
	for i, v := range rows.Columns {
		switch v.Layout() {
		case vector.Int32:
			e.fields[i], columns[i], err = toPlanes[int32](&e.planes[i], v)
		case vector.Int64:
			e.fields[i], columns[i], err = toPlanes[int64](&e.planes[i], v)
		default:
			columns[i], err = arrowconv.ExportColumn(e.fields[i].Type, v)
		}
		if err != nil {
			return nil, err
		}
		if packed := e.planes[i].bytes; packed != nil {
			saved += len(v.Bytes()) - len(packed)
		}
	}
	e.stream.Reset()
	schema := arrow.NewSchema(e.fields, nil)
	stream := ipc.NewWriter(&e.stream, ipc.WithSchema(schema))
	if err := errors.Join(stream.Write(array.NewRecord(schema, columns, int64(rows.Len))), stream.Close()); err != nil {
		return nil, err
	}
	e.data = vector.Sized(e.data, dataHeader+s2.MaxEncodedLen(e.stream.Len()))
	binary.LittleEndian.PutUint32(e.data, uint32(rows.Len))
	binary.LittleEndian.PutUint64(e.data[4:], uint64(e.stream.Len()+saved))
	return e.data[:dataHeader+len(s2.Encode(e.data[dataHeader:], e.stream.Bytes()))], nil
}

// decoder undoes an [encoder].
type decoder struct {
	columns []*vector.Vector
	planes  planes
	stream  []byte
}

func newDecoder(schema types.Schema) *decoder {
	return &decoder{columns: list.Map(schema, func(f types.Field) *vector.Vector { return vector.New(f.Type) })}
}

// decode returns rows that are valid until the next call.
func (d *decoder) decode(data []byte) (_ *vector.Batch, err error) {
	if d.stream, err = s2.Decode(d.stream[:cap(d.stream)], data[dataHeader:]); err != nil {
		return nil, err
	}
	err = connect.ReadRecords(bytes.NewReader(d.stream), func(record arrow.Record) (err error) {
		for i := 0; i < len(d.columns) && err == nil; i++ {
			switch v := d.columns[i]; v.Layout() {
			case vector.Int32:
				err = fromPlanes[int32](&d.planes, v, record.Schema().Field(i), record.Column(i))
			case vector.Int64:
				err = fromPlanes[int64](&d.planes, v, record.Schema().Field(i), record.Column(i))
			default:
				d.columns[i], err = arrowconv.ImportColumn(v.Type, record.Column(i))
			}
		}
		return err
	})
	return &vector.Batch{Columns: slices.Clip(d.columns), Len: int(sizeOfRows(data).Rows)}, err
}
