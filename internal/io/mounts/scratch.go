package mounts

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keel/keel/io/storage"
)

// scratchKey is no URL's scheme. Its entry is a [scratch] that lies over no store.
const scratchKey = ":scratch"

// WithScratch returns stores that read the same files, but keep every change in memory. They suit small files only.
func (s Stores) WithScratch() Stores {
	all := maps.Clone(s)
	all[scratchKey] = scratch{changes: &changes{files: map[string]*scratchFile{}}}
	return all
}

// scratch shows a store with some changes. As in an object store, a folder that it makes is there while it has files.
type scratch struct {
	base storage.Store
	*changes
}

// changes has files by their places. A nil one is a file or a folder that was deleted.
type changes struct {
	mu    sync.Mutex
	files map[string]*scratchFile
}

// scratchFile has content of its own, unless it is a copy of an original in the store beneath.
type scratchFile struct {
	content  []byte
	original string
	size     int64
	modified time.Time
}

func (f *scratchFile) entry(name string) storage.Entry {
	return storage.Entry{Name: name, Size: f.size, Modified: f.modified}
}

// beneath returns the store that has the real files.
func beneath(store storage.Store) storage.Store {
	if s, ok := store.(scratch); ok {
		return s.base
	}
	return store
}

// placeOf gives all the spellings of a name one key.
func placeOf(name string) string {
	if name = Plain(name); Scheme(name) != "" {
		return strings.TrimSuffix(name, "/")
	}
	return filepath.ToSlash(Resolved(name))
}

func (c *changes) get(name string) (file *scratchFile, isChanged bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	file, isChanged = c.files[placeOf(name)]
	return file, isChanged
}

func (c *changes) put(name string, file *scratchFile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.files[placeOf(name)] = file
}

// madeIn returns the new files that are directly in a folder, and the folders there that hold new files.
func (c *changes) madeIn(folder string) map[string]storage.Entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	made, prefix := map[string]storage.Entry{}, storage.Join(placeOf(folder), "")
	for place, file := range c.files {
		if rest, isBelow := strings.CutPrefix(place, prefix); isBelow && file != nil {
			first, _, isDeeper := strings.Cut(rest, "/")
			made[first] = file.entry(storage.Join(folder, first))
			if isDeeper {
				made[first] = storage.Entry{Name: storage.Join(folder, first), IsFolder: true}
			}
		}
	}
	return made
}

func notThere(name string) error { return &fs.PathError{Op: "find", Path: name, Err: fs.ErrNotExist} }

func (s scratch) Stat(ctx context.Context, name string) (storage.Entry, error) {
	switch file, isChanged := s.get(name); {
	case file != nil:
		return file.entry(name), nil
	case len(s.madeIn(name)) > 0:
		return storage.Entry{Name: name, IsFolder: true}, nil
	case isChanged:
		return storage.Entry{}, notThere(name)
	}
	return s.base.Stat(ctx, name)
}

func (s scratch) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	found := s.madeIn(folder)
	entries, err := s.base.List(ctx, folder)
	if err != nil && len(found) == 0 {
		return nil, err
	}
	place := placeOf(folder)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		name := path.Base(entry.Name)
		if _, isChanged := s.files[storage.Join(place, name)]; !isChanged {
			found[name] = entry
		}
	}
	byName := func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) }
	return slices.SortedFunc(maps.Values(found), byName), nil
}

func (s scratch) Open(ctx context.Context, name string) (storage.Reader, error) {
	switch file, isChanged := s.get(name); {
	case !isChanged:
		return s.base.Open(ctx, name)
	case file == nil:
		return nil, notThere(name)
	case file.original != "":
		return s.base.Open(ctx, file.original)
	default:
		return scratchReader{bytes.NewReader(file.content)}, nil
	}
}

type scratchReader struct{ *bytes.Reader }

func (scratchReader) Close() error { return nil }

func (s scratch) Create(_ context.Context, name string) (storage.Writer, error) {
	return &scratchWriter{changes: s.changes, name: name}, nil
}

type scratchWriter struct {
	bytes.Buffer
	changes *changes
	name    string
}

func (w *scratchWriter) Close() error {
	w.changes.put(w.name, fileOf(w.Bytes()))
	return nil
}

func (*scratchWriter) Abort() {}

func fileOf(content []byte) *scratchFile {
	return &scratchFile{content: slices.Clone(content), size: int64(len(content)), modified: time.Now()}
}

// CreateIfAbsent need not be one step, since the statements that use a scratch run one at a time.
func (s scratch) CreateIfAbsent(ctx context.Context, name string, content []byte) error {
	if _, err := s.Stat(ctx, name); err == nil {
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	}
	s.put(name, fileOf(content))
	return nil
}

func (s scratch) Delete(_ context.Context, name string) error {
	s.put(name, nil)
	return nil
}

// Copy implements [storage.Copier], so that moving a real file reads none of it.
func (s scratch) Copy(_ context.Context, from storage.Entry, to string) error {
	file, isChanged := s.get(from.Name)
	switch {
	case !isChanged:
		file = &scratchFile{original: from.Name, size: from.Size, modified: from.Modified}
	case file == nil:
		return notThere(from.Name)
	}
	s.put(to, file)
	return nil
}
