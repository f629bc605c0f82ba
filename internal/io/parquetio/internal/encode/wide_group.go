package encode

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/types"
)

// WideRowGroup is a [RowGroup] for more columns than can each have buffers. It keeps the rows as they come, and then
// encodes one column after another.
type WideRowGroup struct {
	workspace
	strands []types.Type
	leaves  []Leaf
	rows    *packed.Rows
	// spare has the buffers of the columns that are done.
	spare []buffers
	data  []byte
}

// NewWideRowGroup is like [NewRowGroup].
func NewWideRowGroup(scope *memory.Scope, schema types.Schema, leaves []Leaf, codec format.CompressionCodec,
) *WideRowGroup {
	return &WideRowGroup{
		workspace: workspace{scope: scope, codec: codec, mostDistinct: usualDistinct},
		strands:   vector.TypesOf(strandsOf(vector.BatchOf(schema).Columns)), leaves: leaves, rows: packed.NewRows(scope),
	}
}

// Append adds rows.
func (g *WideRowGroup) Append(batch *vector.Batch) error {
	return g.rows.Append(&vector.Batch{Columns: strandsOf(batch.Columns), Len: batch.Len})
}

// strandsOf takes structs apart, also within arrays, into views that each have one field. A leaf's levels depend only
// on the path to it, so it is encoded from its strand as it would be from the whole.
func strandsOf(columns []*vector.Vector) (strands []*vector.Vector) {
	for _, v := range columns {
		if v = v.Flat(); v.Type.Kind != types.KindStruct && v.Type.Kind != types.KindArray {
			strands = append(strands, v)
			continue
		}
		for _, part := range strandsOf(v.Children) {
			view := vector.New(types.Type{Kind: v.Type.Kind, Fields: []types.Field{{Type: part.Type}}})
			view.WrapBytes(v.Bytes(), v.Len, v.Nulls)
			view.Children[0] = part
			strands = append(strands, view)
		}
	}
	return strands
}

// Rows returns the number of rows so far.
func (g *WideRowGroup) Rows() int { return g.rows.Len() }

// Size returns about how many bytes the rows so far take.
func (g *WideRowGroup) Size() int { return g.rows.Size() }

// Finish is like [RowGroup.Finish].
func (g *WideRowGroup) Finish(scope *memory.Scope) (data []byte, chunks []Chunk, err error) {
	chunks, g.data = make([]Chunk, 0, len(g.leaves)), g.data[:0]
	var columns []*column
	for _, strand := range g.strands {
		columns = columns[:0]
		f := newField(strand, func() *column {
			columns = append(columns, g.newColumn(g.leaves[len(chunks)+len(columns)], g.takeBuffers()))
			return columns[len(columns)-1]
		})
		if err := g.rows.TakeColumn(strand, f.addRows); err != nil {
			return nil, nil, err
		}
		for _, c := range columns {
			if err := g.endColumn(c); err != nil {
				return nil, nil, err
			}
			chunks = append(chunks, c.chunk)
		}
	}
	g.restart(g.rows.Len())
	g.rows.Reset()
	data, err = memory.Alloc[byte](scope, len(g.data))
	copy(data, g.data)
	return data, chunks, err
}

func (g *WideRowGroup) takeBuffers() buffers {
	if len(g.spare) == 0 {
		return newBuffers(g.scope)
	}
	last := g.spare[len(g.spare)-1]
	g.spare = g.spare[:len(g.spare)-1]
	return last
}

func (g *WideRowGroup) endColumn(c *column) error {
	if err := c.endChunk(); err != nil {
		return err
	}
	if err := reserve(g.scope, &g.data, int(c.chunk.Size)); err != nil {
		return err
	}
	g.data = append(append(g.data, c.dictionaryPage...), c.pages...)
	g.spare = append(g.spare, c.buffers)
	return nil
}
