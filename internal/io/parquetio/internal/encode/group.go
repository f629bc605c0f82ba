package encode

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

// usualDistinct is the most distinct values that a dictionary is expected to pay for in a large chunk.
const usualDistinct = 64 << 10

// workspace is what the columns of one encoder share.
type workspace struct {
	scope *memory.Scope
	codec format.CompressionCodec
	// mostDistinct is usualDistinct, or less where row groups have been small.
	mostDistinct int

	page, compressed, header []byte
	converted, missed        []int32
	texts                    []string
}

// RowGroup encodes one row group after another. It is for one goroutine.
type RowGroup struct {
	workspace
	fields  []*field
	columns []*column
	rows    int
}

// NewRowGroup returns an encoder of the schema, whose leaves are given in depth-first order.
func NewRowGroup(scope *memory.Scope, schema types.Schema, leaves []Leaf, codec format.CompressionCodec) *RowGroup {
	g := &RowGroup{workspace: workspace{scope: scope, codec: codec, mostDistinct: usualDistinct}}
	for _, f := range schema {
		g.fields = append(g.fields, newField(f.Type, func() *column {
			g.columns = append(g.columns, g.newColumn(leaves[len(g.columns)], newBuffers(scope)))
			return g.columns[len(g.columns)-1]
		}))
	}
	return g
}

func (w *workspace) newColumn(leaf Leaf, own buffers) *column {
	c := &column{Leaf: leaf, workspace: w, buffers: own}
	c.bounds.unsigned = leaf.Annotation == annotation.UUID
	c.start(longTrial)
	return c
}

// Append adds rows.
func (g *RowGroup) Append(batch *vector.Batch) error {
	g.rows += batch.Len
	for i, f := range g.fields {
		added, err := f.column.addEncoded(batch.Columns[i])
		if err == nil && !added {
			err = f.addRows(batch.Columns[i].Flat())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Rows returns the number of rows so far.
func (g *RowGroup) Rows() int { return g.rows }

// Size returns about how many bytes the rows so far take.
func (g *RowGroup) Size() (size int) {
	for _, c := range g.columns {
		size += c.size()
	}
	return size
}

// Finish returns the column chunks, one after another in memory of the scope, and starts the next row group.
func (g *RowGroup) Finish(scope *memory.Scope) (data []byte, chunks []Chunk, err error) {
	var size int64
	for _, c := range g.columns {
		if err := c.endChunk(); err != nil {
			return nil, nil, err
		}
		size += c.chunk.Size
	}
	if data, err = memory.Alloc[byte](scope, int(size)); err != nil {
		return nil, nil, err
	}
	data = data[:0]
	chunks = make([]Chunk, len(g.columns))
	for i, c := range g.columns {
		data = append(append(data, c.dictionaryPage...), c.pages...)
		chunks[i] = c.chunk
		if c.hasIndexed || g.rows < longTrial {
			c.start(longTrial)
		} else {
			c.start(shortTrial)
		}
	}
	g.restart(g.rows)
	g.rows = 0
	return data, chunks, nil
}

// restart follows a row group of so many rows.
func (w *workspace) restart(rows int) { w.mostDistinct = min(usualDistinct, max(rows/2, longTrial)) }
