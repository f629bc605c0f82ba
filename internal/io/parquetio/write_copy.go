package parquetio

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio/internal/encode"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// storesAs reports whether a file's pages mean the same under one of w's footers. Writers spell one type in many ways.
func (w *Writer) storesAs(footer *meta.File, elements []format.SchemaElement) bool {
	if len(elements) != len(w.tree.elements) {
		return false
	}
	if footer.CreatedBy == createdBy {
		// The first element is the root, whose name means nothing.
		encoded, err := encodeElements(append(w.tree.elements[:1:1], elements[1:]...))
		if err == nil && bytes.Equal(encoded, w.tree.encoded) {
			return true
		}
	}
	empty := append(w.Header(), w.Footer(nil)...)
	own, err := meta.Read(bytes.NewReader(empty), int64(len(empty)))
	return err == nil && isStoredAlike(footer.Root, own.Root)
}

func isStoredAlike(a, b *meta.Node) bool {
	return a.Type.Equal(b.Type) && a.Stored.Equal(b.Stored) &&
		a.Repetition == b.Repetition && a.Present == b.Present && a.Defined == b.Defined &&
		(!a.HasFieldID || !b.HasFieldID || a.FieldID == b.FieldID) && a.Unsupported == "" &&
		a.Index == b.Index && a.Physical == b.Physical && a.Width == b.Width && a.Unsigned == b.Unsigned &&
		a.IsDecimal == b.IsDecimal && a.Scale == b.Scale && a.Unit == b.Unit && a.Annotation == b.Annotation &&
		!a.Julian && a.Ambiguous == nil && slices.EqualFunc(a.Children, b.Children, isStoredAlike)
}

// placedChunk is a column chunk, and where its bytes are.
type placedChunk struct {
	encode.Chunk
	file  io.ReaderAt
	start int64
}

// assemble reads chunks into one block.
func assemble(scope *memory.Scope, rows int64, chunks []placedChunk) (output.Block, error) {
	index := groupIndex{rows: rows}
	var size int64
	for i, chunk := range chunks {
		// Reading the last byte proves the size before memory is taken for it.
		n, _ := chunk.file.ReadAt(make([]byte, 1), chunk.start+chunk.Size-1)
		if n == 0 || chunk.Size <= chunk.DictionarySize {
			return output.Block{}, fmt.Errorf("column %d of a row group lies outside the file", i)
		}
		index.chunks = append(index.chunks, chunk.Chunk)
		size += chunk.Size
	}
	data, err := memory.Alloc[byte](scope, int(size))
	if err != nil {
		return output.Block{}, err
	}
	rest := data
	for _, chunk := range chunks {
		if n, err := chunk.file.ReadAt(rest[:chunk.Size], chunk.start); int64(n) < chunk.Size {
			memory.Free(scope, data)
			return output.Block{}, err
		}
		rest = rest[chunk.Size:]
	}
	return index.block(data), nil
}

func copiedChunk(column *format.ColumnMetaData, ours bool) (start int64, chunk encode.Chunk) {
	start = column.DataPageOffset
	if 0 < column.DictionaryPageOffset && column.DictionaryPageOffset < start {
		start = column.DictionaryPageOffset
	}
	stats := column.Statistics
	chunk = encode.Chunk{
		Codec: column.Codec, Encodings: slices.Clone(column.Encoding), Values: column.NumValues, Nulls: stats.NullCount,
		Size: column.TotalCompressedSize, UncompressedSize: column.TotalUncompressedSize,
		DictionarySize: column.DataPageOffset - start,
		Min:            encode.Bound{Value: string(stats.MinValue), Known: stats.MinValue != nil},
		Max:            encode.Bound{Value: string(stats.MaxValue), Known: stats.MaxValue != nil},
	}
	if !ours && chunk.Nulls == 0 {
		chunk.Nulls = -1 // a decoded footer shows an absent count as 0
	}
	if !ours && (column.Type == format.Float || column.Type == format.Double) {
		chunk.Max.Known = false // Keel's files promise that a chunk with bounds holds no NaN
	}
	return start, chunk
}
