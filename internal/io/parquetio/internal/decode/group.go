// Package decode turns the pages of a Parquet row group into batches.
//
// Each column holds one decompressed page at a time, and decodes it a batch at a time, so memory does not grow with
// the size of a row group. Strings view their page. Dictionary pages give dictionary vectors, and so do plain pages
// with nulls, whose values are then moved only if something reads them.
package decode

import (
	"io"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// batchBytes is about the most that a batch takes, unless one row is larger.
const batchBytes = 4 << 20

// Group is one reading of a row group, from its first row towards its last.
type Group struct {
	File     io.ReaderAt
	Footer   *meta.File
	RowGroup *meta.RowGroup
	// Scope gives the buffers, which are not freed until it is closed.
	Scope *memory.Scope
	// Stopped returns an error once the reading should stop.
	Stopped func() error
	// ReadAhead is how many bytes of each chunk are read at once.
	ReadAhead       int
	IgnoreChecksums bool

	columns   []column
	batch     vector.Batch
	batchRows int
	row       int64
	// compressed holds a page that is larger than ReadAhead, until it is decompressed.
	compressed []byte
}

type column interface {
	// limit returns how many of the next rows are best read at once.
	limit(rows int) (int, error)
	// read returns the next rows, which are valid until the next call.
	read(rows int) (*vector.Vector, error)
	// seek moves on from one row to a later one.
	seek(from, row int64) error
}

// Select says which columns are read, and the most rows in a batch. It is called once, before Read.
func (g *Group) Select(nodes []*meta.Node, batchRows int) {
	rowBytes := float64(Size(g.RowGroup, nodes)) / float64(g.RowGroup.Rows)
	g.batchRows = int(max(1, min(float64(batchRows), batchBytes/max(rowBytes, 1))))
	g.batch.Columns = make([]*vector.Vector, len(nodes))
	for _, node := range nodes {
		if node.IsLeaf() {
			g.columns = append(g.columns, &flatColumn{leaf: g.newLeaf(node)})
		} else {
			nested := g.newNested(node)
			nested.step = g.batchRows
			g.columns = append(g.columns, nested)
		}
	}
}

// Read pushes the rows from first up to end, none of which is before a row that was already read.
func (g *Group) Read(first, end int64, push func(*vector.Batch) error) error {
	if first > g.row {
		for _, c := range g.columns {
			if err := c.seek(g.row, first); err != nil {
				return err
			}
		}
	}
	for g.row = first; g.row < end; {
		batch, err := g.Next(end)
		if err == nil {
			err = push(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Row returns the number of the next row.
func (g *Group) Row() int64 { return g.row }

// Next returns some of the rows before end, of which there must be one. They are valid until the next call.
func (g *Group) Next(end int64) (_ *vector.Batch, err error) {
	g.batch.Len = int(min(end-g.row, int64(g.batchRows)))
	for _, c := range g.columns {
		if g.batch.Len, err = c.limit(g.batch.Len); err != nil {
			return nil, err
		}
	}
	for i, c := range g.columns {
		if g.batch.Columns[i], err = c.read(g.batch.Len); err != nil {
			return nil, err
		}
	}
	g.row += int64(g.batch.Len)
	return &g.batch, nil
}

// Size estimates the bytes that columns of a row group take in memory.
func Size(group *meta.RowGroup, nodes []*meta.Node) int64 {
	size := 0.0
	for _, node := range nodes {
		size += float64(group.Rows) * float64(vector.Bit(!node.IsLeaf())*vector.LayoutOf(node.Type).Width())
		for leaf := range node.Leaves {
			chunk, layout := &group.Chunks[leaf.Index], vector.LayoutOf(leaf.Type)
			size += float64(chunk.Values) * float64(layout.Width())
			switch present := float64(chunk.Values - max(chunk.Nulls, 0)); {
			case layout != vector.String:
			case chunk.TextBytes > 0:
				size += float64(chunk.TextBytes)
			default:
				// A dictionary hides how much text there is, so the bounds serve as samples.
				typical := max(float64(leaf.Width), float64(len(chunk.Min)+len(chunk.Max))/2)
				size += max(float64(chunk.Uncompressed)-4*present, typical*present, 0)
			}
		}
	}
	return int64(min(size, 1<<50))
}
