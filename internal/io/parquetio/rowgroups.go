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
	size    int64
	footer  *meta.File
	mapping evolve.Mapping
	// whole is the footer with all that a copy must carry over. It is read for the first copy.
	whole *format.FileMetaData
}

// OpenRowGroups reads the footer of a file of the given size.
func OpenRowGroups(file io.ReaderAt, size int64) (*RowGroups, error) {
	footer, err := meta.Read(file, size)
	return &RowGroups{file: file, size: size, footer: footer}, err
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
	config, group := &w.Job.Settings, &g.footer.Groups[number]
	reading := &decode.Group{
		File: g.file, Footer: g.footer, RowGroup: group, Scope: scope, Stopped: w.Err, ReadAhead: readAhead,
	}
	held := list.Filter(adapter.Positions, func(at int) bool { return at >= 0 })
	reading.Select(list.Pick(root.Children, held), config.BatchRows)
	return func() (*vector.Batch, error) {
		if err := w.Err(); err != nil || reading.Row() == group.Rows {
			return nil, err
		}
		batch, err := reading.Next(group.Rows)
		if err != nil {
			return nil, err
		}
		return adapter.Adapt(batch)
	}, nil
}

// Copy returns a row group as a block for w's files, without decoding it. The block's Data is taken from the scope. It
// fails with [errors.ErrUnsupported] unless the file stores its columns as w does.
func (g *RowGroups) Copy(w *Writer, scope *memory.Scope, number int) (output.Block, error) {
	if err := g.readWhole(); err != nil {
		return output.Block{}, err
	}
	if !w.storesAs(g.footer, g.whole) {
		return output.Block{}, errors.ErrUnsupported
	}
	group := &g.footer.Groups[number]
	chunks := chunksOf(g.file, g.whole, g.whole.RowGroups[number].Columns)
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
func (g *RowGroups) Bytes(number int) (bytes int64) {
	for _, chunk := range g.footer.Groups[number].Chunks {
		bytes += chunk.Size
	}
	return bytes
}

func (g *RowGroups) readWhole() error {
	if g.whole != nil {
		return nil
	}
	const trailer = 4 + len(fileMark)
	encoded := make([]byte, int(g.size-g.footer.DataEnd)-trailer)
	if err := meta.ReadAt(g.file, encoded, g.footer.DataEnd); err != nil {
		return err
	}
	footer := new(format.FileMetaData)
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), encoded, footer); err != nil {
		return err
	}
	g.whole = footer
	return nil
}
