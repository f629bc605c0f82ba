// Package hdfsstore lets Keel read and write HDFS, with no JVM.
//
//	eng, err := frame.NewEngine(frame.WithStore("hdfs", hdfsstore.New()))
//
// It serves hdfs://host:port/path, hdfs://nameservice/path and hdfs:/path. The configuration is that of
// HADOOP_CONF_DIR, under the spark.hadoop.* and spark.kerberos.* settings of the job that calls. Erasure-coded files,
// encryption zones and delegation tokens are refused.
package hdfsstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"
	"syscall"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/io/hdfsstore/internal/namenode"
	"github.com/keel/keel/io/storage"
)

// Store is HDFS. It reads its configuration and connects when it is first used, and needs no closing.
type Store struct {
	mu    sync.Mutex
	sites map[string]*site // by the settings that they were made under
}

var _ interface {
	storage.Store
	storage.Renamer
	storage.FolderMaker
	storage.Namer
} = (*Store)(nil)

// New returns a store.
func New() *Store { return &Store{sites: map[string]*site{}} }

// place is a path of a name service.
type place struct {
	*service
	path, url string
}

// explain names the file in an error.
func (p place) explain(action string, err error) error {
	if remote, ok := errors.AsType[*namenode.Error](err); ok && remote.IsAboutLink() {
		err = errLink
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return fault.New(known.Class, "%s: %s", p.url, known.Message)
	} else if err != nil {
		return &fs.PathError{Op: action, Path: p.url, Err: err}
	}
	return nil
}

func entryOf(name string, status namenode.Status) storage.Entry {
	entry := storage.Entry{Name: name, IsFolder: status.IsFolder, Size: status.Size, Modified: status.Modified}
	if !status.IsFolder {
		entry.Version = versionOf(status)
	}
	return entry
}

// versionOf tells a file from one that replaced it, and from itself before an append or a truncation.
func versionOf(status namenode.Status) string {
	return fmt.Sprint(status.ID, "-", status.Size, "-", status.Modified.UnixMilli())
}

// Stat implements [storage.Store].
func (s *Store) Stat(ctx context.Context, name string) (storage.Entry, error) {
	p, err := s.find(ctx, name)
	if err != nil {
		return storage.Entry{}, err
	}
	status, err := p.namenode.Stat(ctx, p.path)
	if err != nil {
		return storage.Entry{}, p.explain("stat", err)
	}
	return entryOf(name, status), nil
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	p, err := s.find(ctx, folder)
	if err != nil {
		return nil, err
	}
	found, err := p.namenode.List(ctx, p.path)
	entries := make([]storage.Entry, len(found))
	for i, status := range found {
		if status.Name == "" {
			return nil, p.explain("list", syscall.ENOTDIR)
		}
		entries[i] = entryOf(storage.Join(folder, status.Name), status)
		if status.IsLink { // it would pass for an empty file, whose rows nobody misses
			return nil, place{url: entries[i].Name}.explain("list", errLink)
		}
	}
	return entries, p.explain("list", err)
}

// Delete implements [storage.Store]. Nothing goes to the trash.
func (s *Store) Delete(ctx context.Context, name string) error {
	p, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	return p.explain("delete", p.namenode.Delete(ctx, p.path))
}

// MakeFolder implements [storage.FolderMaker]. Of two callers at the same moment, both may succeed.
func (s *Store) MakeFolder(ctx context.Context, name string) error {
	p, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	if _, err = p.namenode.Stat(ctx, p.path); err == nil {
		err = fs.ErrExist
	} else if errors.Is(err, fs.ErrNotExist) {
		err = p.namenode.MakeFolder(ctx, p.path, p.umask, false)
	}
	return p.explain("make", err)
}

// Rename implements [storage.Renamer].
func (s *Store) Rename(ctx context.Context, from, to string) error {
	source, err := s.find(ctx, from)
	if err != nil {
		return err
	}
	target, err := s.find(ctx, to)
	if err != nil {
		return err
	}
	if source.service != target.service {
		return fault.Unsupported("moving %s to another name service, that of %s", from, to)
	}
	return source.explain("rename", source.moveTo(ctx, target.path))
}

func (p place) moveTo(ctx context.Context, target string) error {
	if target == p.path {
		_, err := p.namenode.Stat(ctx, p.path)
		return err
	}
	if err := p.namenode.Rename(ctx, p.path, target, true); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// It is the source that is missing, or else the target's folder.
	if _, err := p.namenode.Stat(ctx, p.path); err != nil {
		return err
	}
	if err := p.namenode.MakeFolder(ctx, path.Dir(target), p.umask, true); err != nil {
		return err
	}
	return p.namenode.Rename(ctx, p.path, target, true)
}

// Sync implements [storage.Renamer]. A namenode has made a change durable before it answers.
func (*Store) Sync(context.Context, string) error { return nil }
