package dataset

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// Format reads one kind of file. Its methods are called from many goroutines, and its errors need not name the file.
// To be read without a schema, it is also a [Describer] or a [Surveyor].
type Format interface {
	// Split cuts a file into pieces, in the order of its rows. It may leave out rows that fail a filter.
	Split(file File, request *Request) ([]Piece, error)
	// NewReader returns the function with which one worker reads pieces.
	NewReader(w *exec.Worker, request *Request) (PieceReader, error)
}

// OptionChecker is a [Describer] that refuses options before any file is read.
type OptionChecker interface {
	CheckOptions(options map[string]string) error
}

// OptionCompleter is a [Format] with options that settings or other files supply. They are found once, as a read or a
// write is planned, so that all of its tasks have the same.
type OptionCompleter interface {
	// CompleteOptions changes the options in place.
	CompleteOptions(job *exec.Job, options map[string]string) error
}

// RowTeller is a [Format] whose pieces are ranges of rows, and whose readers call [File.MoveTo] wherever they skip
// some. It keeps its filters in a scan that must know the number of each row.
type RowTeller interface{ TellsRows() }

// PieceReader pushes the rows of a piece, and returns the first error that out does.
type PieceReader func(file File, piece Piece, out exec.Consumer) error

// Request says what is wanted of each file.
type Request struct {
	// Columns are those of each batch. A file may have them in another order, case or type, or not at all.
	Columns []expr.Column
	// Mapping has a part for each of Columns. Only a [Listing] sets it.
	Mapping evolve.Mapping
	// Filters read only Columns. Rows for which one is not true may be left out.
	Filters []expr.Expr
	// Exact has the positions among Columns of those whose times must not be rounded to microseconds.
	Exact   []int
	Options map[string]string
	// Findings are those of a [Surveyor].
	Findings []byte
	// PieceBytes is about the most of a file that a piece should cover, to keep all workers busy.
	PieceBytes int64
}

// Piece is a part of a file that can be read on its own.
type Piece struct {
	// Offset is the byte of the file that decides the piece's partition.
	Offset int64
	// First and End bound the piece, in the format's own unit.
	First, End int64
	// Rows and Bytes estimate what the piece gives. Bytes are those of the wanted columns in memory.
	Rows, Bytes int64
	// Holds estimates the memory that reading it takes, where the file decides that. See [File.Holding].
	Holds int64
}

// File is a file of a dataset. It can be read until the call that was given it returns, from one goroutine.
type File struct {
	storage.Entry
	handle *handle
}

// ReadAt implements [io.ReaderAt].
func (f File) ReadAt(p []byte, offset int64) (n int, err error) {
	h := f.handle
	if h.reader == nil {
		reader, err := h.file.open(h.ctx)
		if err != nil {
			return 0, err
		}
		h.reader = reader
		h.changed = h.file.checkUnchanged(reader)
	}
	if h.changed != nil {
		return 0, h.changed
	}
	return h.reader.ReadAt(p, offset)
}

// IsLocal reports whether small reads are cheap.
func (f File) IsLocal() bool {
	_, isLocal := mounts.LocalPath(f.handle.file.store, f.Name)
	return isLocal || f.handle.file.isPipe()
}

// HasDeletions reports whether some of the file's rows are left out by their numbers.
func (f File) HasDeletions() bool { return f.handle.file.deleted != nil }

// MoveTo gives the number in the file of the next row that a reader pushes.
func (f File) MoveTo(row int64) { f.handle.row = row }

// Keep asks that a value of about the given bytes, such as a parsed footer, be kept for later calls on the file.
func (f File) Keep(value any, bytes int) {
	if file := f.handle.file; file.kept.Load() == nil && file.room.left.Add(-int64(bytes)) >= 0 {
		file.kept.Store(&value)
	}
}

// Kept returns what was given to Keep, or nil if there was no room for it.
func (f File) Kept() any {
	if value := f.handle.file.kept.Load(); value != nil {
		return *value
	}
	return nil
}

// handle opens a file when it is first read.
type handle struct {
	ctx    context.Context
	file   *file
	reader storage.Reader
	// changed is set if the file that was opened is not the one that was listed.
	changed error
	// row is the number of the next row.
	row int64
}

// file is what a dataset knows of one of its files.
type file struct {
	storage.Entry
	store storage.Store
	// base is the folder below which the name's folders give partition values, or is empty.
	base string
	// walkedFrom is where in the name the folders begin that a listing came upon unasked, or is 0.
	walkedFrom int
	// values are those of the dataset's partition columns.
	values []types.Value
	// places are the names to try, in order, for a file that may move.
	places []string
	// deleted is nil if all rows of the file count.
	deleted Deletions
	loaded  loadedDeletions

	kept atomic.Pointer[any]
	room *room
}

// use lends the file to a format.
func (f *file) use(ctx context.Context, work func(File) error) (err error) {
	h := &handle{ctx: ctx, file: f}
	defer func() {
		if h.reader != nil {
			err = cmp.Or(f.checkUnchanged(h.reader), err)
			_ = h.reader.Close() // it was only read
		}
	}()
	return work(File{Entry: f.Entry, handle: h})
}

// checkUnchanged keeps the pieces of one file from being read out of two.
func (f *file) checkUnchanged(reader storage.Reader) error {
	changed := false
	switch open := reader.(type) {
	case storage.Versioned:
		changed = f.Version != "" && open.Version() != f.Version
	case *os.File:
		info, err := open.Stat()
		if err != nil {
			return err
		}
		changed = !f.Modified.IsZero() && !f.isPipe() && (info.Size() != f.Size || !info.ModTime().Equal(f.Modified))
	}
	if changed {
		return fault.New("FAILED_READ_FILE.FILE_CHANGED",
			"it was changed or replaced after it was listed. Run the query again")
	}
	return nil
}

// explain names the file in an error of its format.
func (f *file) explain(err error) error {
	known, isKnown := errors.AsType[*fault.Error](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case isKnown:
		return fault.New(known.Class, "cannot read %s: %s", f.Name, known.Message)
	case errors.Is(err, fs.ErrNotExist):
		return fault.New("FAILED_READ_FILE.FILE_NOT_EXIST",
			"cannot read %s: it is a broken link, or was removed after it was listed (%w)", f.Name, fs.ErrNotExist)
	}
	return fault.New("FAILED_READ_FILE", "cannot read %s: %w", f.Name, err)
}
