package output

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"sync/atomic"
	"time"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/io/storage"
)

const (
	// parallelCalls is how many calls to the store a commit has under way.
	parallelCalls = 16
	lockRetry     = 20 * time.Millisecond
)

// target is the folder that a write commits to. Its methods take names relative to that.
type target struct {
	job   *exec.Job
	store storage.Store
	root  string
	// ctx is not cancelled with the job, since both a commit and a clean-up must run to their end.
	ctx context.Context
}

func (t *target) path(name string) string {
	if name == "" || name == "." {
		return t.root
	}
	return storage.Join(t.root, name)
}

// list returns a folder's entries under their relative names, and nothing for a missing folder.
func (t *target) list(folder string) ([]storage.Entry, error) {
	entries, err := t.store.List(t.ctx, t.path(folder))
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

// remove deletes a file, or a folder with all that it holds. It does not follow links.
func (t *target) remove(name string, isFolder bool) error {
	if _, hasFolders := t.store.(storage.FolderMaker); hasFolders || !isFolder {
		if err := t.store.Delete(t.ctx, t.path(name)); !errors.Is(err, fs.ErrExist) {
			return unlessMissing(err)
		}
	}
	entries, err := t.list(name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := t.remove(entry.Name, entry.IsFolder); err != nil {
			return err
		}
	}
	return unlessMissing(t.store.Delete(t.ctx, t.path(name)))
}

// move gives a file another name, and does nothing if it has it already.
func (t *target) move(from, to string) error {
	var err error
	if renamer, ok := t.store.(storage.Renamer); ok {
		err = renamer.Rename(t.ctx, t.path(from), t.path(to))
	} else if err = t.copy(from, to); err == nil {
		err = t.store.Delete(t.ctx, t.path(from))
	}
	if errors.Is(err, fs.ErrNotExist) {
		_, err = t.store.Stat(t.ctx, t.path(to))
	}
	return err
}

func (t *target) copy(from, to string) error {
	entry, err := t.store.Stat(t.ctx, t.path(from))
	if err != nil {
		return err
	}
	if copier, ok := t.store.(storage.Copier); ok {
		if err := copier.Copy(t.ctx, entry, t.path(to)); !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	source, err := t.store.Open(t.ctx, t.path(from))
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := t.store.Create(t.ctx, t.path(to))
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

func (t *target) read(name string) ([]byte, error) {
	file, err := t.store.Open(t.ctx, t.path(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, math.MaxInt64))
}

// sync makes the names in the folders durable.
func (t *target) sync(folders ...string) error {
	renamer, ok := t.store.(storage.Renamer)
	if !ok {
		return nil
	}
	return each(t.job, folders, func(folder string) error { return renamer.Sync(t.ctx, t.path(folder)) })
}

// tryLock locks a folder. Held is false, with no error, where the store has no locks.
func (t *target) tryLock(folder string) (unlock func(), held bool, err error) {
	if locker, ok := t.store.(storage.Locker); ok {
		if unlock, err = locker.TryLock(t.ctx, t.path(folder)); !errors.Is(err, errors.ErrUnsupported) {
			return unlock, err == nil, err
		}
	}
	return func() {}, false, nil
}

// lockRoot waits until no other job is committing to the target.
func (t *target) lockRoot() (unlock func(), held bool, err error) {
	for {
		if unlock, held, err = t.tryLock(""); !errors.Is(err, storage.ErrLocked) {
			return unlock, held, err
		}
		select {
		case <-time.After(lockRetry):
		case <-t.job.Context().Done():
			return nil, false, t.job.Context().Err()
		}
	}
}

// each does the work for all items in the pool for blocking calls, even in a cancelled job. It stops at an error.
func each[T any](job *exec.Job, items []T, work func(T) error) (err error) {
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
