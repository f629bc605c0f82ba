package mounts

import (
	"context"
	"errors"

	"github.com/keel/keel/io/storage"
)

const filePrefix = "file://"

// fileURLs is the local disk while bare paths lie elsewhere. Its names stay file: URLs, since a name that lost its
// scheme would lead to the default file system when it was looked up again.
type fileURLs struct{ disk storage.Local }

// LocalPath returns the path on this machine's disk of a name in a store, if it lies there.
func LocalPath(store storage.Store, name string) (path string, isLocal bool) {
	switch beneath(store).(type) {
	case storage.Local:
		return name, true
	case fileURLs:
		return Plain(name), true
	}
	return name, false
}

func (f fileURLs) Stat(ctx context.Context, name string) (storage.Entry, error) {
	entry, err := f.disk.Stat(ctx, Plain(name))
	entry.Name = name
	return entry, err
}

func (f fileURLs) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	entries, err := f.disk.List(ctx, Plain(folder))
	for i := range entries {
		entries[i].Name = filePrefix + entries[i].Name
	}
	return entries, err
}

func (f fileURLs) Open(ctx context.Context, name string) (storage.Reader, error) {
	return f.disk.Open(ctx, Plain(name))
}

func (f fileURLs) Create(ctx context.Context, name string) (storage.Writer, error) {
	return f.disk.Create(ctx, Plain(name))
}

func (f fileURLs) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	return f.disk.CreateIfAbsent(ctx, Plain(name), content)
}

func (f fileURLs) Delete(ctx context.Context, name string) error {
	return f.disk.Delete(ctx, Plain(name))
}

func (f fileURLs) Rename(ctx context.Context, from, to string) error {
	return f.disk.Rename(ctx, Plain(from), Plain(to))
}

func (f fileURLs) Sync(ctx context.Context, folder string) error {
	return f.disk.Sync(ctx, Plain(folder))
}

func (f fileURLs) MakeFolder(ctx context.Context, name string) error {
	return f.disk.MakeFolder(ctx, Plain(name))
}

func (f fileURLs) TryLock(ctx context.Context, folder string) (unlock func(), err error) {
	locker, ok := storage.Store(f.disk).(storage.Locker) // it is none on Windows
	if !ok {
		return nil, errors.ErrUnsupported
	}
	return locker.TryLock(ctx, Plain(folder))
}
