package hdfsstore

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
)

// CreateIfAbsent implements [storage.Store]. It writes a hidden draft, and renames that without overwriting, as Spark
// does for Delta's log. So no program sees a part of the file, and a writer that dies holds nothing but its draft.
func (s *Store) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	p, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	draft := p
	draft.path = path.Join(path.Dir(p.path), ".draft-"+rand.Text())
	w, err := draft.newWriter(ctx)
	if err != nil {
		return p.explain("create", err)
	}
	_, _ = w.Write(content) // Close reports a failure
	if err := w.Close(); err != nil {
		return err
	}
	// A rename that was cancelled on its way might still happen, after the caller has cleaned up.
	ctx = context.WithoutCancel(ctx)
	failure := p.namenode.Rename(ctx, draft.path, p.path, false)
	if failure == nil {
		return nil
	}
	// Once the draft is gone, no late rename can succeed.
	if err := p.namenode.Delete(ctx, draft.path); err == nil {
		return p.explain("create", failure)
	}
	// A namenode that has forgotten its answer fails a repeated rename, although the first has won.
	status, err := p.namenode.Stat(ctx, p.path)
	switch {
	case err == nil && status.ID == w.file.ID:
		return nil
	case err == nil:
		return p.explain("create", fs.ErrExist)
	case errors.Is(err, fs.ErrNotExist):
		return p.explain("create", failure)
	}
	return p.explain("create", errors.New("it is not known whether the file was made: "+err.Error()))
}
