package storage

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Local is the machine's own file system. It follows symbolic links.
type Local struct{}

// Stat implements [Store].
func (Local) Stat(_ context.Context, name string) (Entry, error) {
	info, err := os.Stat(name)
	if err != nil {
		return Entry{}, err
	}
	return Entry{Name: name, IsFolder: info.IsDir(), Size: info.Size(), Modified: info.ModTime()}, nil
}

// List implements [Store].
func (l Local) List(ctx context.Context, folder string) ([]Entry, error) {
	found, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(found))
	for _, item := range found {
		entry, err := l.Stat(ctx, Join(folder, item.Name()))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			// It was deleted meanwhile, or is a broken link. Whoever wants it finds out on opening it.
			entry = Entry{Name: Join(folder, item.Name()), IsFolder: item.IsDir()}
		case err != nil:
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Open implements [Store].
func (Local) Open(_ context.Context, name string) (Reader, error) { return os.Open(name) }

// Create implements [Store].
func (Local) Create(_ context.Context, name string) (Writer, error) {
	if err := makeParent(name); err != nil {
		return nil, err
	}
	file, err := os.Create(name)
	return &localWriter{name: name, file: file}, err
}

// CreateIfAbsent implements [Store]. It links a finished file into place, so that no reader sees part of one.
func (l Local) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	draft := filepath.Join(filepath.Dir(name), ".draft-"+rand.Text())
	file, err := l.Create(ctx, draft)
	if err != nil {
		return err
	}
	defer file.Abort()
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	// File systems without hard links say so in many ways.
	if err = os.Link(draft, name); err != nil && !errors.Is(err, fs.ErrExist) {
		err = renameIfAbsent(ctx, draft, name)
	}
	if err != nil {
		return err
	}
	return l.Sync(ctx, filepath.Dir(name))
}

// renameIfAbsent renames a file while it holds a guard, a file that only one caller at a time can create.
func renameIfAbsent(ctx context.Context, from, to string) error {
	const retry, longestHeld = 10 * time.Millisecond, time.Minute
	guard := filepath.Join(filepath.Dir(to), ".guard-"+filepath.Base(to))
	for started := time.Now(); ; time.Sleep(retry) {
		file, err := os.OpenFile(guard, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o666)
		if err == nil {
			_ = file.Close() // it is empty
			break
		}
		if !errors.Is(err, fs.ErrExist) || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if time.Since(started) > longestHeld {
			return fmt.Errorf("a killed job has left %s: delete it, once no other job writes there", guard)
		}
	}
	defer os.Remove(guard)
	if _, err := os.Lstat(to); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or[error](err, &fs.PathError{Op: "create", Path: to, Err: fs.ErrExist})
	}
	return os.Rename(from, to)
}

// Delete implements [Store].
func (Local) Delete(_ context.Context, name string) error { return os.Remove(name) }

// Rename implements [Renamer].
func (Local) Rename(_ context.Context, from, to string) error {
	if err := makeParent(to); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// Sync implements [Renamer].
func (Local) Sync(_ context.Context, folder string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil // nor can some network file systems, whose servers make each change durable themselves
	}
	return errors.Join(err, dir.Close())
}

// MakeFolder implements [FolderMaker].
func (Local) MakeFolder(_ context.Context, name string) error { return os.Mkdir(name, 0o777) }

func makeParent(name string) error { return os.MkdirAll(filepath.Dir(name), 0o777) }

type localWriter struct {
	name string
	file *os.File // nil while paused
}

func (w *localWriter) resume() (err error) {
	if w.file == nil {
		w.file, err = os.OpenFile(w.name, os.O_WRONLY|os.O_APPEND, 0)
	}
	return err
}

func (w *localWriter) Write(p []byte) (int, error) {
	if err := w.resume(); err != nil {
		return 0, err
	}
	return w.file.Write(p)
}

func (w *localWriter) Pause() error {
	file := w.file
	if file == nil {
		return nil
	}
	w.file = nil
	startWriteback(file)
	return file.Close()
}

func (w *localWriter) Close() error {
	if err := w.resume(); err != nil {
		return err
	}
	return errors.Join(w.file.Sync(), w.file.Close())
}

func (w *localWriter) Abort() {
	_ = w.file.Close()
	_ = os.Remove(w.name)
}
