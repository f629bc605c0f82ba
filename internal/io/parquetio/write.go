package parquetio

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio/internal/encode"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/sparkschema"
	"github.com/keel/keel/types"
)

const (
	fileMark  = "PAR1"
	createdBy = meta.Keel
)

// Writer is the [output.Format] of Parquet files with one schema. Each block is a row group.
type Writer struct {
	schema    types.Schema
	tree      schemaTree
	codec     format.CompressionCodec
	extension string
	metadata  map[string]string
}

// NewWriter returns a writer whose compression is "snappy", "zstd", "gzip" or "none".
func NewWriter(schema types.Schema, annotations annotation.Columns, compression string) (*Writer, error) {
	w := &Writer{schema: schema, metadata: map[string]string{}}
	switch strings.ToLower(compression) {
	case "snappy":
		w.codec, w.extension = format.Snappy, ".snappy"
	case "zstd":
		w.codec, w.extension = format.Zstd, ".zstd"
	case "gzip":
		w.codec, w.extension = format.Gzip, ".gz"
	case "none", "uncompressed":
	default:
		return nil, fault.New("CODEC_NOT_AVAILABLE",
			"Parquet is written with snappy, zstd, gzip or none, and not with %q", compression)
	}
	if err := w.tree.build(schema, annotations); err != nil {
		return nil, err
	}
	row := types.Struct(schema...)
	sparkOnly := []types.Kind{types.KindYearMonthInterval, types.KindDayTimeInterval, types.KindTime, types.KindVariant}
	if slices.ContainsFunc(sparkOnly, row.Contains) || len(annotations) > 0 {
		// Parquet has no type for these intervals and no precision for a time, so Spark looks for them in a schema of its
		// own. Without that, it would also refuse a file with UUIDs, and Spark 4.0 would take a variant for a struct.
		w.metadata["org.apache.spark.sql.parquet.row.metadata"] = sparkschema.Of(row).JSON()
	}
	return w, nil
}

// WithMetadata returns a copy of w whose footers also hold the key and value.
func (w *Writer) WithMetadata(key, value string) *Writer {
	with := *w
	with.metadata = maps.Clone(w.metadata)
	with.metadata[key] = value
	return &with
}

// Extension implements [output.Format].
func (w *Writer) Extension() string { return w.extension + ".parquet" }

// Header implements [output.Format].
func (*Writer) Header() []byte { return []byte(fileMark) }

// NewEncoder implements [output.Format].
func (w *Writer) NewEncoder(scope *memory.Scope) output.Encoder {
	if packed.AreMany(scope, w.schema.Types()) {
		return groupEncoder{encode.NewWideRowGroup(scope, w.schema, w.tree.leaves, w.codec)}
	}
	return groupEncoder{encode.NewRowGroup(scope, w.schema, w.tree.leaves, w.codec)}
}

type rowGroup interface {
	Append(batch *vector.Batch) error
	Rows() int
	Size() int
	Finish(scope *memory.Scope) ([]byte, []encode.Chunk, error)
}

type groupEncoder struct{ rowGroup }

// groupIndex is the Index of a block.
type groupIndex struct {
	rows   int64
	chunks []encode.Chunk
}

func (e groupEncoder) Finish(scope *memory.Scope) (output.Block, error) {
	rows := int64(e.Rows())
	data, chunks, err := e.rowGroup.Finish(scope)
	return groupIndex{rows, chunks}.block(data), err
}

func (g groupIndex) block(data []byte) output.Block {
	size := len(g.chunks) * int(unsafe.Sizeof(encode.Chunk{}))
	for i := range g.chunks {
		size += len(g.chunks[i].Min.Value) + len(g.chunks[i].Max.Value)
	}
	return output.Block{Data: data, Rows: g.rows, Index: g, IndexBytes: int64(size)}
}

// Footer implements [output.Format].
func (w *Writer) Footer(indexes []any) []byte {
	groups, state := w.Describe(nil, indexes)
	before, after := w.Enclose(state, int64(len(groups)))
	return slices.Concat(before, groups, after)
}

// described sums up the row groups that a footer has so far.
type described struct {
	groups      int
	rows, bytes int64
}

// Describe implements [output.LongFooter].
func (w *Writer) Describe(state any, indexes []any) ([]byte, any) {
	sum, _ := state.(described)
	t := &encode.Thrift{Bytes: make([]byte, 0, 96*len(indexes)*len(w.tree.leaves))}
	for _, index := range indexes {
		group, start := index.(groupIndex), int64(len(fileMark))+sum.bytes
		sum = described{sum.groups + 1, sum.rows + group.rows, sum.bytes + w.describeGroup(t, group, start) - start}
	}
	return t.Bytes, sum
}

// Enclose implements [output.LongFooter]. The numbers are those of the fields in parquet.thrift.
func (w *Writer) Enclose(state any, size int64) (before, after []byte) {
	sum, t := state.(described), &encode.Thrift{}
	t.Int32(1, 1)
	t.List(2, encode.ThriftStruct, len(w.tree.elements))
	t.Bytes = append(t.Bytes, w.tree.encoded...)
	t.Int64(3, sum.rows)
	t.List(4, encode.ThriftStruct, sum.groups)
	before, t.Bytes = t.Bytes, nil
	if len(w.metadata) > 0 {
		t.List(5, encode.ThriftStruct, len(w.metadata))
		for _, key := range slices.Sorted(maps.Keys(w.metadata)) {
			t.StructItem()
			t.Binary(1, key)
			t.Binary(2, w.metadata[key])
			t.End()
		}
	}
	t.Binary(6, createdBy)
	t.List(7, encode.ThriftStruct, len(w.tree.leaves))
	for range w.tree.leaves { // each column's statistics follow the order of its type
		t.StructItem()
		t.Struct(1)
		t.End()
		t.End()
	}
	t.End()
	size += int64(len(before) + len(t.Bytes))
	return before, append(binary.LittleEndian.AppendUint32(t.Bytes, uint32(size)), fileMark...)
}

func (w *Writer) describeGroup(t *encode.Thrift, group groupIndex, start int64) (end int64) {
	var uncompressed int64
	end = start
	t.StructItem()
	t.List(1, encode.ThriftStruct, len(group.chunks))
	for i, chunk := range group.chunks {
		t.StructItem()
		t.Int64(2, 0)
		t.Struct(3)
		describeChunk(t, w.tree.leaves[i], chunk, end)
		t.End()
		t.End()
		end += chunk.Size
		uncompressed += chunk.UncompressedSize
	}
	t.Int64(2, uncompressed)
	t.Int64(3, group.rows)
	t.Int64(5, start)
	t.Int64(6, end-start)
	t.End()
	return end
}

func describeChunk(t *encode.Thrift, leaf encode.Leaf, chunk encode.Chunk, offset int64) {
	t.Int32(1, int32(leaf.Type))
	t.List(2, encode.ThriftInt32, len(chunk.Encodings))
	for _, encoding := range chunk.Encodings {
		t.IntItem(int64(encoding))
	}
	t.List(3, encode.ThriftBinary, len(leaf.Path))
	for _, name := range leaf.Path {
		t.BinaryItem(name)
	}
	t.Int32(4, int32(chunk.Codec))
	t.Int64(5, chunk.Values)
	t.Int64(6, chunk.UncompressedSize)
	t.Int64(7, chunk.Size)
	t.Int64(9, offset+chunk.DictionarySize)
	if chunk.DictionarySize > 0 {
		t.Int64(11, offset)
	}
	t.Struct(12)
	if chunk.Nulls >= 0 {
		t.Int64(3, chunk.Nulls)
	}
	if chunk.Min.Known && chunk.Max.Known {
		t.Binary(5, chunk.Max.Value)
		t.Binary(6, chunk.Min.Value)
		t.Bool(7, chunk.Max.Exact)
		t.Bool(8, chunk.Min.Exact)
	}
	t.End()
}
