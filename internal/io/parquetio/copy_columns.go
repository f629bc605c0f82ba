package parquetio

import (
	"bytes"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/output"
)

// storedColumn is a column at the top of a schema: its elements, and the range of a row group's chunks that hold it.
type storedColumn struct {
	elements   []format.SchemaElement
	first, end int
}

// storedColumns takes the elements of a schema, which start with its root.
func storedColumns(elements []format.SchemaElement) (columns []storedColumn) {
	leaves := 0
	for at := 1; at < len(elements); {
		start, first := at, leaves
		for open := 1; open > 0 && at < len(elements); at++ {
			children := int(elements[at].NumChildren.V)
			open += children - 1
			if children == 0 {
				leaves++
			}
		}
		columns = append(columns, storedColumn{elements[start:at], first, leaves})
	}
	return columns
}

func columnsByName(elements []format.SchemaElement) map[string]storedColumn {
	byName := map[string]storedColumn{}
	for _, column := range storedColumns(elements) {
		byName[column.elements[0].Name] = column
	}
	return byName
}

// isStoredLike reports whether two columns differ in nothing but their names.
func (c storedColumn) isStoredLike(other storedColumn) bool {
	renamed := slices.Clone(c.elements)
	renamed[0].Name = other.elements[0].Name
	own, ownErr := encodeElements(renamed)
	theirs, err := encodeElements(other.elements)
	return ownErr == nil && err == nil && bytes.Equal(own, theirs)
}

// Copyable takes the name of one of the file's columns for each of w's. It returns them with "" in the place of those
// that the file lacks, or stores otherwise than w would.
func (g *RowGroups) Copyable(w *Writer, names []string) ([]string, error) {
	if err := g.readElements(); err != nil {
		return nil, err
	}
	held, copyable := columnsByName(g.elements), make([]string, len(names))
	for i, column := range storedColumns(w.tree.elements) {
		if old, ok := held[names[i]]; ok && old.isStoredLike(column) {
			copyable[i] = names[i]
		}
	}
	return copyable, nil
}

// CopyColumns returns a row group as a block for w's files. It copies, undecoded, the columns that [RowGroups.Copyable]
// has named. The others are those of encoded, a block of the same rows. The block's Data is taken from the scope.
func (g *RowGroups) CopyColumns(
	w *Writer, scope *memory.Scope, number int, names []string, encoded output.Block,
) (output.Block, error) {
	var others []placedChunk
	if index, ok := encoded.Index.(groupIndex); ok {
		content, start := bytes.NewReader(encoded.Data), int64(0)
		for _, chunk := range index.chunks {
			others = append(others, placedChunk{chunk, content, start})
			start += chunk.Size
		}
	}
	group, own, err := g.chunks(number)
	if err != nil {
		return output.Block{}, err
	}
	held := columnsByName(g.elements)
	var chunks []placedChunk
	for i, column := range storedColumns(w.tree.elements) {
		switch old := held[names[i]]; {
		case names[i] == "":
			leaves := column.end - column.first
			chunks, others = append(chunks, others[:leaves]...), others[leaves:]
		case old.end > len(own):
			return output.Block{}, errors.New("a row group has fewer columns than its file")
		default:
			chunks = append(chunks, own[old.first:old.end]...)
		}
	}
	return assemble(scope, group.Rows, chunks)
}
