package parquetio

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/parquetio/internal/decode"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/io/skip"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

// RowGroups is one file, to be read or copied a row group at a time by one goroutine.
type RowGroups struct {
	file    io.ReaderAt
	footer  *meta.File
	mapping evolve.Mapping
	// elements are those of the schema, with all that a copy must carry over. They are read for the first copy.
	elements []format.SchemaElement
}

// OpenRowGroups reads the footer of a file of the given size.
func OpenRowGroups(file io.ReaderAt, size int64) (*RowGroups, error) {
	const largeFooter = 256 << 10
	footer, err := meta.ReadWithin(file, size, largeFooter, nil)
	return &RowGroups{file: file, footer: footer}, err
}

// Rows returns the number of rows in each row group.
func (g *RowGroups) Rows() []int64 {
	return list.Map(g.footer.Groups, func(group meta.RowGroup) int64 { return group.Rows })
}

// Metadata returns the value that the footer has for a key, or "".
func (g *RowGroups) Metadata(key string) string { return g.footer.Properties[key] }

// Columns returns the file's columns, and all their annotations. It fails if Keel lacks the type of one.
func (g *RowGroups) Columns() (types.Schema, annotation.Tree, error) {
	root := g.footer.Root
	return root.Type.Fields, root.Annotations(), checkSupported(root, root.Type)
}

// Open returns a function that gives the next rows of a row group, or nil after the last. They are valid until the next
// call. A column that the file lacks is null. Buffers are taken from the scope, and read readAhead bytes at a time.
func (g *RowGroups) Open(w *exec.Worker, scope *memory.Scope, number int, columns types.Schema, readAhead int,
) (next func() (*vector.Batch, error), err error) {
	root, err := mappedRoot(g.footer, columns, g.mapping)
	if err != nil {
		return nil, err
	}
	adapter, err := g.mapping.NewAdapter(columns, root.Type.Fields)
	if err != nil {
		return nil, err
	}
	source, err := g.source(w.Job, scope, number, readAhead, w.Err)
	if err != nil {
		return nil, err
	}
	held := list.Filter(adapter.Positions, func(at int) bool { return at >= 0 })
	reading, rows := source.Open(list.Pick(root.Children, held), w.Job.Settings.BatchRows), source.RowGroup.Rows
	return func() (*vector.Batch, error) {
		if err := w.Err(); err != nil || reading.Row() == rows {
			return nil, err
		}
		batch, err := reading.Next(rows)
		if err != nil {
			return nil, err
		}
		if reading.Row() == rows {
			reading.Close()
		}
		return adapter.Adapt(batch)
	}, nil
}

// source shares the readers' room among all workers, since no scan has told the job how much a reading holds.
func (g *RowGroups) source(job *exec.Job, scope *memory.Scope, number, readAhead int, stopped func() error,
) (decode.Source, error) {
	const leastReadAhead = 4 << 10
	group, err := g.footer.Group(g.file, number)
	room := dataset.Piece{}.Room(job)
	return decode.Source{
		Job: job, File: g.file, Footer: g.footer, RowGroup: group, Scope: scope, Room: room, Stopped: stopped,
		ReadAhead: min(readAhead, max(int(room)/(4*len(g.footer.Leaves)+1), leastReadAhead)),
	}, err
}

// Copy returns a row group as a block for w's files, without decoding it. The block's Data is taken from the scope. It
// fails with [errors.ErrUnsupported] unless the file stores its columns as w does.
func (g *RowGroups) Copy(w *Writer, scope *memory.Scope, number int) (output.Block, error) {
	if err := g.readElements(); err != nil {
		return output.Block{}, err
	}
	if !w.storesAs(g.footer, g.elements) {
		return output.Block{}, errors.ErrUnsupported
	}
	group, chunks, err := g.chunks(number)
	if err != nil {
		return output.Block{}, err
	}
	if g.footer.CreatedBy != createdBy {
		// Whatever the new footer says is trusted, so it takes over only what Keel trusts of the old one.
		s := summary{selection: &selection{footer: g.footer}}
		for i, leaf := range g.footer.Leaves {
			statistics := group.Chunks[i].Statistics
			if zone := s.zone(leaf, skip.Span{End: group.Rows}, statistics); !zone.Min.Valid {
				chunks[i].Max.Known = false
			}
			if statistics.Nulls == 0 && statistics.Min != nil {
				chunks[i].Nulls = 0
			}
		}
	}
	return assemble(scope, group.Rows, chunks)
}

// Bytes returns the size of a row group in the file.
func (g *RowGroups) Bytes(number int) int64 { return g.footer.Groups[number].Bytes }

// chunks returns a row group, and all that a copy must carry over of each of its chunks.
func (g *RowGroups) chunks(number int) (*meta.RowGroup, []placedChunk, error) {
	group, err := g.footer.Group(g.file, number)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := g.footer.Encoded(g.file, group.Encoded)
	if err != nil {
		return nil, nil, err
	}
	var whole format.RowGroup
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &whole); err != nil {
		return nil, nil, err
	}
	if len(whole.Columns) != len(group.Chunks) {
		return nil, nil, errors.New("a row group has other columns than its file")
	}
	chunks := make([]placedChunk, len(whole.Columns))
	for i := range chunks {
		start, chunk := copiedChunk(&whole.Columns[i].MetaData, g.footer.CreatedBy == createdBy)
		chunks[i] = placedChunk{chunk, g.file, start}
	}
	return group, chunks, nil
}

func (g *RowGroups) readElements() error {
	if g.elements != nil {
		return nil
	}
	encoded, err := g.footer.Encoded(g.file, g.footer.Schema)
	if err != nil {
		return err
	}
	return thrift.Unmarshal(new(thrift.CompactProtocol), encoded, &g.elements)
}
