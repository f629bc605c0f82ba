// Package decode turns the pages of a Parquet row group into batches.
//
// Each column holds one decompressed page at a time, and decodes it a batch at a time, so memory does not grow with
// the size of a row group. Strings view their page. Dictionary pages give dictionary vectors, and so do plain pages
// with nulls, whose values are then moved only if something reads them.
//
// What a reading holds is bounded whatever the writer chose. A page that is too large is spilled, columns that are too
// many are read in bands, and a batch ends early where its rows are wide.
package decode

import (
	"io"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/packed"
	"github.com/keel/keel/internal/io/internal/scratch"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
)

// Source is a row group, and the means to read it.
type Source struct {
	Job      *exec.Job
	File     io.ReaderAt
	Footer   *meta.File
	RowGroup *meta.RowGroup
	// Scope gives the buffers, which are not freed until it is closed. Room is about how much they may take.
	Scope *memory.Scope
	Room  int64
	// Stopped returns an error once the reading should stop.
	Stopped func() error
	// ReadAhead is how many bytes of each chunk are read at once.
	ReadAhead       int
	IgnoreChecksums bool
}

// Group is one reading of a row group, from its first row towards its last.
type Group struct {
	Source
	batchRows, batchBytes int
	row                   int64

	columns []column
	// leaves counts those of all columns, and windowBytes is how much each holds of a spilled page.
	leaves, windowBytes int
	// compressed holds a page that is larger than ReadAhead, until it is decompressed.
	compressed []byte
	spilled    *scratch.File

	// bandNodes has the columns of each band, if there are several. Bands has their rows up to bandsEnd.
	bandNodes [][]*meta.Node
	bands     *packed.Bands
	bandsEnd  int64

	// batch is the rows that were last decoded, of which so many were given. IsWide is set if they may be too many bytes.
	batch  vector.Batch
	given  int
	isWide bool
	cutter vector.Cutter
}

type column interface {
	// limit returns how many of the next rows can be read at once.
	limit(rows int) (int, error)
	// read returns the next rows, which are valid until the next call, and a bound on their strings and elements.
	read(rows int) (_ *vector.Vector, bytes int, _ error)
	// seek moves on from one row to a later one.
	seek(from, row int64) error
}

// Open starts to read some columns, in batches of at most so many rows. The reading must be closed.
func (s Source) Open(nodes []*meta.Node, batchRows int) *Group {
	g := &Group{Source: s, batchBytes: int(min(vector.BatchBytes, s.Room))}
	rowBytes := float64(Size(s.RowGroup, nodes)) / float64(s.RowGroup.Rows)
	g.batchRows = int(max(1, min(float64(batchRows), float64(g.batchBytes)/max(rowBytes, 1))))
	g.divide(nodes)
	if !g.IsBanded() {
		g.openColumns(nodes)
	}
	return g
}

func (g *Group) openColumns(nodes []*meta.Node) {
	const leastWindow = 4<<10 - padding
	for _, node := range nodes {
		for range node.Leaves {
			g.leaves++
		}
	}
	g.windowBytes = int(max(min(g.Room/4, vector.BatchBytes)/int64(max(g.leaves, 1))-padding, min(leastWindow, g.Room)))
	g.batch.Columns = make([]*vector.Vector, len(nodes))
	for _, node := range nodes {
		if node.IsLeaf() {
			g.columns = append(g.columns, &flatColumn{leaf: g.newLeaf(node)})
		} else {
			g.columns = append(g.columns, g.newNested(node))
		}
	}
}

// shareOf returns the bytes of a batch that one of so many parts may take, given its size in the whole row group. It
// is enough that rows of about the average width do not end a batch early.
func (g *Group) shareOf(size float64, parts int) int {
	usual := min(size/float64(g.RowGroup.Rows)*float64(g.batchRows), vector.BatchBytes)
	return max(int(1.5*usual), g.batchBytes/parts, 1)
}

// Close frees what the reading has spilled. The last batch stays valid.
func (g *Group) Close() {
	if g.spilled != nil {
		g.spilled.Close()
	}
	if g.bands != nil {
		g.bands.Close()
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
func (g *Group) Next(end int64) (*vector.Batch, error) {
	if g.given == g.batch.Len {
		decode := g.decode
		if g.IsBanded() {
			decode = g.joinBands
		}
		if err := decode(end); err != nil {
			return nil, err
		}
		g.given = 0
	}
	n := g.batch.Len - g.given
	if g.isWide {
		n = vector.RowsWithin(g.batch.Columns, g.given, g.batch.Len, g.batchBytes)
	}
	g.given += n
	g.row += int64(n)
	return g.cutter.Piece(&g.batch, g.given-n, g.given), nil
}

func (g *Group) decode(end int64) (err error) {
	rows := int(min(end-g.row, int64(g.batchRows)))
	for _, c := range g.columns {
		if rows, err = c.limit(rows); err != nil {
			return err
		}
	}
	total := 0
	for i, c := range g.columns {
		v, bytes, err := c.read(rows)
		if err != nil {
			return err
		}
		g.batch.Columns[i] = v
		total += bytes + rows*v.Layout().Width()
	}
	g.batch.Len, g.isWide = rows, total > g.batchBytes
	return nil
}
