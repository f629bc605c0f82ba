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
	index := groupIndex{rows: group.NumRows}
	var starts []int64
	var size int64
	for i := range group.Columns {
		start, chunk := copiedChunk(&group.Columns[i].MetaData, footer.CreatedBy == createdBy)
		// Reading the last byte proves the size before memory is taken for it.
		if n, _ := file.ReadAt(make([]byte, 1), start+chunk.Size-1); n == 0 || chunk.Size <= chunk.DictionarySize {
			return output.Block{}, fmt.Errorf("column %d of row group %d lies outside the file", i, number)
		}
		starts = append(starts, start)
		index.chunks = append(index.chunks, chunk)
		size += chunk.Size
	}
	data, err := memory.Alloc[byte](scope, int(size))
	if err != nil {
		return output.Block{}, err
	}
	rest := data
	for i, chunk := range index.chunks {
		if n, err := file.ReadAt(rest[:chunk.Size], starts[i]); int64(n) < chunk.Size {
			memory.Free(scope, data)
			return output.Block{}, err
		}
		rest = rest[chunk.Size:]
	}
	return output.Block{Data: data, Rows: group.NumRows, Index: index}, nil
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
