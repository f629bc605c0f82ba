package parquetio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio/internal/encode"
)

// CanCopy reports whether the file with this footer stores the columns exactly as w does.
func (w *Writer) CanCopy(footer *format.FileMetaData) bool {
	if len(footer.Schema) != len(w.tree.elements) {
		return false
	}
	// The first element is the root, whose name means nothing.
	encoded, err := encodeElements(append(w.tree.elements[:1:1], footer.Schema[1:]...))
	return err == nil && bytes.Equal(encoded, w.tree.encoded)
}

// CopyRowGroup returns a row group of another file as a block for w's files, without decoding it. The block's Data is
// taken from the scope. Page indexes and bloom filters are left behind.
func (w *Writer) CopyRowGroup(
	scope *memory.Scope, file io.ReaderAt, footer *format.FileMetaData, number int,
) (output.Block, error) {
	group := &footer.RowGroups[number]
	if !w.CanCopy(footer) || len(group.Columns) != len(w.tree.leaves) {
		return output.Block{}, errors.New("a row group cannot be copied into a file with other columns")
	}
	return assemble(scope, group.NumRows, chunksOf(file, footer, group.Columns))
}

// placedChunk is a column chunk, and where its bytes are.
type placedChunk struct {
	encode.Chunk
	file  io.ReaderAt
	start int64
}

func chunksOf(file io.ReaderAt, footer *format.FileMetaData, columns []format.ColumnChunk) (chunks []placedChunk) {
	for i := range columns {
		start, chunk := copiedChunk(&columns[i].MetaData, footer.CreatedBy == createdBy)
		chunks = append(chunks, placedChunk{chunk, file, start})
	}
	return chunks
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
	return output.Block{Data: data, Rows: rows, Index: index}, nil
}

func copiedChunk(meta *format.ColumnMetaData, ours bool) (start int64, chunk encode.Chunk) {
	start = meta.DataPageOffset
	if 0 < meta.DictionaryPageOffset && meta.DictionaryPageOffset < start {
		start = meta.DictionaryPageOffset
	}
	stats := meta.Statistics
	chunk = encode.Chunk{
		Codec: meta.Codec, Encodings: slices.Clone(meta.Encoding), Values: meta.NumValues, Nulls: stats.NullCount,
		Size: meta.TotalCompressedSize, UncompressedSize: meta.TotalUncompressedSize,
		DictionarySize: meta.DataPageOffset - start,
		Min:            encode.Bound{Value: string(stats.MinValue), Known: stats.MinValue != nil},
		Max:            encode.Bound{Value: string(stats.MaxValue), Known: stats.MaxValue != nil},
	}
	if !ours && chunk.Nulls == 0 {
		chunk.Nulls = -1 // a decoded footer shows an absent count as 0
	}
	if !ours && (meta.Type == format.Float || meta.Type == format.Double) {
		chunk.Max.Known = false // Keel's files promise that a chunk with bounds holds no NaN
	}
	return start, chunk
}
