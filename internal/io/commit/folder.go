// Package commit changes the files of a plain folder as one step. Jobs take turns, each stores a journal of what it will
// do, and whoever comes next finishes the journal of one that was killed.
package commit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"sync/atomic"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/io/storage"
)

// parallelCalls is how many calls to the store a commit has under way.
const parallelCalls = 16

// Folder is where commits are made. Its methods take names relative to its root.
type Folder struct {
	Job   *exec.Job
	Store storage.Store
	Root  string
	// Ctx is not cancelled with the job, since both a commit and a clean-up must run to their end.
	Ctx context.Context
}

// At returns a folder of a store.
func At(job *exec.Job, store storage.Store, root string) *Folder {
	return &Folder{Job: job, Store: store, Root: root, Ctx: context.WithoutCancel(job.Context())}
}

// Path returns the name by which the store knows a file.
func (f *Folder) Path(name string) string {
	if name == "" || name == "." {
		return f.Root
	}
	return storage.Join(f.Root, name)
}

// List returns a folder's entries under their relative names, and nothing for a missing folder.
func (f *Folder) List(folder string) ([]storage.Entry, error) {
	entries, err := f.Store.List(f.Ctx, f.Path(folder))
	for i := range entries {
		entries[i].Name = path.Join(folder, path.Base(entries[i].Name))
	}
	return entries, unlessMissing(err)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Remove deletes a file, or a folder with all that it holds. It does not follow links.
func (f *Folder) Remove(name string, isFolder bool) error {
	if _, hasFolders := f.Store.(storage.FolderMaker); hasFolders || !isFolder {
		if err := f.Store.Delete(f.Ctx, f.Path(name)); !errors.Is(err, fs.ErrExist) {
			return unlessMissing(err)
		}
	}
	entries, err := f.List(name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := f.Remove(entry.Name, entry.IsFolder); err != nil {
			return err
		}
	}
	return unlessMissing(f.Store.Delete(f.Ctx, f.Path(name)))
}

// move gives a file another name, and does nothing if it has it already.
func (f *Folder) move(from, to string) error {
	var err error
	if renamer, ok := f.Store.(storage.Renamer); ok {
		err = renamer.Rename(f.Ctx, f.Path(from), f.Path(to))
	} else if err = f.copy(from, to); err == nil {
		err = f.Store.Delete(f.Ctx, f.Path(from))
	}
	if errors.Is(err, fs.ErrNotExist) {
		_, err = f.Store.Stat(f.Ctx, f.Path(to))
	}
	return err
}

func (f *Folder) copy(from, to string) error {
	entry, err := f.Store.Stat(f.Ctx, f.Path(from))
	if err != nil {
		return err
	}
	if copier, ok := f.Store.(storage.Copier); ok {
		if err := copier.Copy(f.Ctx, entry, f.Path(to)); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	source, err := f.Store.Open(f.Ctx, f.Path(from))
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := f.Store.Create(f.Ctx, f.Path(to))
	if err != nil {
		return err
	}
	buffer := make([]byte, min(entry.Size+1, 1<<20))
	n, err := io.CopyBuffer(file, io.NewSectionReader(source, 0, entry.Size), buffer)
	if err == nil && n < entry.Size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		file.Abort()
		return err
	}
	return file.Close()
}

func (f *Folder) read(name string) ([]byte, error) {
	file, err := f.Store.Open(f.Ctx, f.Path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
}

// touch makes an empty file, or renews its time.
func (f *Folder) touch(name string) error {
	file, err := f.Store.Create(f.Ctx, f.Path(name))
	if err != nil {
		return err
	}
	return file.Close()
}

// Sync makes the names in the folders durable.
func (f *Folder) Sync(folders ...string) error {
	renamer, ok := f.Store.(storage.Renamer)
	if !ok {
		return nil
	}
	return Each(f.Job, folders, func(folder string) error { return renamer.Sync(f.Ctx, f.Path(folder)) })
}

// Each does the work for all items in the pool for blocking calls, even in a cancelled job. It stops at an error.
func Each[T any](job *exec.Job, items []T, work func(T) error) (err error) {
	var next atomic.Int64
	waits := make([]func() error, min(len(items), parallelCalls))
	for i := range waits {
		waits[i] = job.StartIO(func() error {
			for i := int(next.Add(1) - 1); i < len(items); i = int(next.Add(1) - 1) {
				if err := work(items[i]); err != nil {
					next.Store(int64(len(items)))
					return err
				}
			}
			return nil
		})
	}
	for _, wait := range waits {
		if failure := wait(); err == nil {
			err = failure
		}
	}
	return err
}
