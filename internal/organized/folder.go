package organized

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"

	"github.com/keel/keel/internal/exec"
	commits "github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/io/storage"
)

// What a table keeps beside its data. No name in here ends in ".parquet", so that no glob takes it for data.
const (
	ownFolder      = "_keel"
	versionsFolder = ownFolder + "/versions"
	mapFolder      = ownFolder + "/map"
	batchesFolder  = ownFolder + "/batches"
	stagedFolder   = ownFolder + "/staged"
	retainedFolder = ownFolder + "/retained"
)

// folder is a table's folder in its store. Its methods take names relative to that.
type folder struct {
	job   *exec.Job
	ctx   context.Context
	store storage.Store
	root  string
}

// uncancelled returns the folder for work that must run to its end once it has begun.
func (f folder) uncancelled() folder {
	f.ctx = context.WithoutCancel(f.ctx)
	return f
}

func (f folder) path(name string) string {
	if name == "." {
		return f.root
	}
	return storage.Join(f.root, name)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f folder) exists(name string) (bool, error) {
	_, err := f.store.Stat(f.ctx, f.path(name))
	return err == nil, unlessMissing(err)
}

// list returns a folder's entries under their relative names, and nothing for a missing folder.
func (f folder) list(name string) ([]storage.Entry, error) {
	entries, err := f.store.List(f.ctx, f.path(name))
	for i := range entries {
		entries[i].Name = path.Join(name, path.Base(entries[i].Name))
	}
	return entries, unlessMissing(err)
}

// open opens a file that may move from each of the names to the next.
func (f folder) open(names ...string) (storage.Reader, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = f.path(name)
	}
	return dataset.OpenMoving(f.ctx, f.store, paths)
}

func (f folder) read(names ...string) ([]byte, error) {
	file, err := f.open(names...)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A read is a round trip to an object store, so the first one asks for more than most records hold.
	content := make([]byte, 256<<10)
	n, err := file.ReadAt(content, 0)
	if errors.Is(err, io.EOF) {
		return content[:n], nil
	} else if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(io.NewSectionReader(file, int64(n), math.MaxInt64-int64(n)))
	return append(content, rest...), err
}

// write stores a file durably, but for its name.
func (f folder) write(name string, fill func(io.Writer) error) error {
	file, err := f.store.Create(f.ctx, f.path(name))
	if err != nil {
		return err
	}
	if err := fill(file); err != nil {
		file.Abort()
		return err
	}
	return file.Close()
}

func (f folder) copy(to string, size int64, from ...string) error {
	source, err := f.open(from...)
	if err != nil {
		return err
	}
	defer source.Close()
	return f.write(to, func(file io.Writer) error {
		n, err := io.CopyBuffer(file, io.NewSectionReader(source, 0, size), make([]byte, min(size+1, 1<<20)))
		if err == nil && n < size {
			return io.ErrUnexpectedEOF
		}
		return err
	})
}

// move gives a file another name, and does nothing if there is no such file.
func (f folder) move(from, to string) (err error) {
	// Another job that finishes an earlier commit may delete the new name's folder as it is made.
	for range 3 {
		var entry storage.Entry
		if entry, err = f.store.Stat(f.ctx, f.path(from)); err != nil {
			return unlessMissing(err)
		}
		if renamer, ok := f.store.(storage.Renamer); ok {
			err = renamer.Rename(f.ctx, f.path(from), f.path(to))
		} else if err = f.copy(to, entry.Size, from); err == nil {
			err = f.store.Delete(f.ctx, f.path(from))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	// A copy fails, in whatever way the store has, if another job finishes the same move under it.
	if err != nil {
		if _, gone := f.store.Stat(f.ctx, f.path(from)); errors.Is(gone, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

func (f folder) delete(name string) error { return unlessMissing(f.store.Delete(f.ctx, f.path(name))) }

// deleteIfEmpty deletes a folder and those above it, up to the first that holds anything.
func (f folder) deleteIfEmpty(name string) {
	if _, hasFolders := f.store.(storage.FolderMaker); hasFolders {
		for name != "." && f.delete(name) == nil {
			name = path.Dir(name)
		}
	}
}

// clear deletes a folder that holds only files.
func (f folder) clear(name string) error {
	entries, err := f.list(name)
	if err == nil {
		err = commits.Each(f.job, entries, func(entry storage.Entry) error { return f.delete(entry.Name) })
	}
	if _, hasFolders := f.store.(storage.FolderMaker); err == nil && hasFolders {
		return f.delete(name)
	}
	return err
}

// sync makes the names in the folders, and in all above them, durable.
func (f folder) sync(names ...string) error {
	renamer, ok := f.store.(storage.Renamer)
	if !ok {
		return nil
	}
	var all []string
	seen := map[string]bool{}
	for _, name := range names {
		for ; !seen[name]; name = path.Dir(name) {
			seen[name], all = true, append(all, name)
		}
	}
	return commits.Each(f.job, all, func(name string) error { return unlessMissing(renamer.Sync(f.ctx, f.path(name))) })
}

// waitForAll returns the first error.
func waitForAll(waits []func() error) (first error) {
	for _, wait := range waits {
		if err := wait(); first == nil {
			first = err
		}
	}
	return first
}
