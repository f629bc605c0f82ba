package testkit

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/keel/keel/io/storage"
)

// Hooked is the local file system, with a call before each operation that can make it fail. It saves the
// time of most syncs, since no test cuts the power.
type Hooked struct {
	storage.Local
	Before func(operation, name string) error
}

func call[T any](h Hooked, operation, name string, do func() (T, error)) (result T, err error) {
	if err := h.Before(operation, name); err != nil {
		return result, err
	}
	return do()
}

func (h Hooked) do(operation, name string, do func() error) error {
	_, err := call(h, operation, name, func() (any, error) { return nil, do() })
	return err
}

// Stat implements [storage.Store].
func (h Hooked) Stat(ctx context.Context, name string) (storage.Entry, error) {
	return call(h, "stat", name, func() (storage.Entry, error) { return h.Local.Stat(ctx, name) })
}

// List implements [storage.Store].
func (h Hooked) List(ctx context.Context, name string) ([]storage.Entry, error) {
	return call(h, "list", name, func() ([]storage.Entry, error) { return h.Local.List(ctx, name) })
}

// Open implements [storage.Store].
func (h Hooked) Open(ctx context.Context, name string) (storage.Reader, error) {
	return call(h, "open", name, func() (storage.Reader, error) { return h.Local.Open(ctx, name) })
}

// Create implements [storage.Store].
func (h Hooked) Create(ctx context.Context, name string) (storage.Writer, error) {
	writer, err := call(h, "create", name, func() (storage.Writer, error) { return h.Local.Create(ctx, name) })
	return hookedWriter{writer, h, name}, err
}

// CreateIfAbsent implements [storage.Store].
func (h Hooked) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	if err := h.do("propose", name, func() error { return h.Local.CreateIfAbsent(ctx, name, content) }); err != nil {
		return err
	}
	return h.Before("answer", name) // a request may take effect, and its answer be lost
}

// Delete implements [storage.Store].
func (h Hooked) Delete(ctx context.Context, name string) error {
	return h.do("delete", name, func() error { return h.Local.Delete(ctx, name) })
}

// Rename implements [storage.Renamer].
func (h Hooked) Rename(ctx context.Context, from, to string) error {
	return h.do("rename", from, func() error { return h.Local.Rename(ctx, from, to) })
}

// Sync implements [storage.Renamer].
func (h Hooked) Sync(_ context.Context, name string) error { return h.Before("sync", name) }

type hookedWriter struct {
	storage.Writer
	Hooked
	name string
}

func (w hookedWriter) Write(p []byte) (int, error) {
	return call(w.Hooked, "write", w.name, func() (int, error) { return w.Writer.Write(p) })
}

func (w hookedWriter) Close() error {
	return errors.Join(w.Before("close", w.name), w.Writer.(storage.Pauser).Pause())
}

// ErrBroken is the failure of a [Breaking] store.
var ErrBroken = errors.New("the disk is broken")

// Breaking returns a store that counts its operations down, and fails the one that reaches 0. One that is killed also
// fails all that follow.
func Breaking(untilFailure *atomic.Int64, isKilled bool) Hooked {
	return Hooked{Before: func(string, string) error {
		if left := untilFailure.Add(-1); left == 0 || isKilled && left < 0 {
			return ErrBroken
		}
		return nil
	}}
}
