// Package storage is the interface through which Keel reaches files, and its implementation for the local file system.
//
// Implement [Store] to have Keel read and write somewhere else.
package storage

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"
)

// Store holds files. A name is a whole path or URL, with slashes. A store is used by many goroutines at once.
// A missing file is reported as [io/fs.ErrNotExist].
type Store interface {
	// Stat describes a file or folder.
	Stat(ctx context.Context, name string) (Entry, error)
	// List returns what is directly in a folder, ordered by name.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Open opens a file for ranged reads.
	Open(ctx context.Context, name string) (Reader, error)
	// Create starts a file, and the folders above it. It replaces any file of that name.
	Create(ctx context.Context, name string) (Writer, error)
	// CreateIfAbsent stores a small file whole and durably, or fails with [io/fs.ErrExist]. Of several callers, in
	// any processes, exactly one succeeds.
	CreateIfAbsent(ctx context.Context, name string, content []byte) error
	// Delete removes a file or an empty folder.
	Delete(ctx context.Context, name string) error
}

// Renamer is a store that can move a file or a folder in one step.
type Renamer interface {
	// Rename makes the folders above the new name, and replaces a file of that name.
	Rename(ctx context.Context, from, to string) error
	// Sync makes the names in a folder durable.
	Sync(ctx context.Context, folder string) error
}

// Copier is a store that can copy a file without sending its content here and back. A store that wraps another
// should have it too, or every move and restore passes through this process.
type Copier interface {
	// Copy replaces any file of the new name, or fails with [errors.ErrUnsupported] where it cannot copy this file.
	Copy(ctx context.Context, from Entry, to string) error
}

// FolderMaker is a store in which a folder exists even when it is empty.
type FolderMaker interface {
	// MakeFolder makes one folder in an existing one, or fails with [io/fs.ErrExist]. Deleting a folder that is not
	// empty fails with the same error.
	MakeFolder(ctx context.Context, name string) error
}

// Locker is a store with advisory locks that end when their process does.
type Locker interface {
	// TryLock locks a folder, or fails with [ErrLocked], or with [errors.ErrUnsupported] where that folder cannot be.
	TryLock(ctx context.Context, folder string) (unlock func(), err error)
}

// Namer is a store in which one place has several spellings, as hdfs:/data and hdfs://nameservice/data do.
type Namer interface {
	// Canonical returns the one spelling, with a host, that Keel uses from then on. The place need not exist.
	Canonical(ctx context.Context, name string) (string, error)
	// Home returns the folder in which relative paths lie, when the file system at root is the default one.
	Home(ctx context.Context, root string) (string, error)
}

// ErrLocked reports that someone else holds a lock.
var ErrLocked = errors.New("the folder is locked")

// Entry is a file or folder.
type Entry struct {
	// Name is the whole path or URL.
	Name     string
	IsFolder bool
	Size     int64
	Modified time.Time
	// Version changes whenever a file's content does. It is empty in a store that has none.
	Version string
}

// Reader is an open file.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// Versioned is a [Reader] that knows which [Entry.Version] it reads, so that a file is never read in part from another.
type Versioned interface {
	Version() string
}

// Writer is a file being written. Its content is durable once Close has succeeded.
type Writer interface {
	io.WriteCloser
	// Abort ends the writing in place of Close, and leaves no file.
	Abort()
}

// Pauser is a [Writer] that can wait for its next write at no cost, so that thousands can be unfinished at once.
type Pauser interface {
	// Pause lets go of what the open file holds. The next call takes it again.
	Pause() error
}

// Join returns the name of what lies below a folder. Unlike [path.Join], it leaves a URL's double slash alone.
func Join(folder string, below ...string) string {
	for _, name := range below {
		folder = strings.TrimSuffix(folder, "/") + "/" + name
	}
	return folder
}
