package dataset

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// sightings is what a listing comes upon besides data. It is safe for concurrent use.
type sightings struct {
	snapshot commit.Snapshot

	mu      sync.Mutex
	tables  []tableFolder
	columns types.Schema
	// above has the folders above the paths that have been looked at.
	above map[string]storage.Store
}

func (s *sightings) addTable(table tableFolder) {
	if table.kind != marks.None {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !slices.ContainsFunc(s.tables, func(known tableFolder) bool { return known.name == table.name }) {
			s.tables = append(s.tables, table)
		}
	}
}

func (s *sightings) addColumns(entries []storage.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.columns = append(s.columns, marks.Columns(entries)...)
}

type lister struct {
	job   *exec.Job
	store storage.Store
	seen  *sightings
}

// find returns the files of a file, a folder or a glob. A name that exists is never taken for a glob.
func (l lister) find(name string) ([]*file, error) {
	root, exists, err := l.stat(name)
	switch {
	case err != nil:
		return nil, err
	case root.IsFolder:
		if err := l.lookAbove(name); err != nil {
			return nil, err
		}
		return l.files([]storage.Entry{root}, name)
	case exists:
		return []*file{{Entry: root, store: l.store}}, nil
	case !isGlob(name):
		return nil, fault.New("PATH_NOT_FOUND", "%s: %w", name, fs.ErrNotExist)
	}
	roots, base, err := l.glob(name)
	if err == nil && base == "" {
		err = fault.New("PATH_NOT_FOUND", "nothing matches %s, whose folder does not exist", name)
	} else if err == nil && len(roots) == 0 {
		err = fault.New("PATH_NOT_FOUND", "%w %s", ErrNoMatch, name)
	}
	if err != nil {
		return nil, err
	}
	files, err := l.files(roots, base)
	if strings.Contains(name, "**") {
		for _, f := range files {
			f.walkedFrom = 0 // the pattern asks for every folder
		}
	}
	return files, err
}

// findPartitions lists the folders of a table together. One that is missing has no files.
func (l lister) findPartitions(partitions []Partition) (files []*file, _ error) {
	folders := list.Map(partitions, func(p Partition) string { return p.Folder })
	if err := l.lookAbove(folders...); err != nil {
		return nil, err
	}
	found := make([][]storage.Entry, len(folders))
	err := l.job.IO(len(folders), func(ctx context.Context, i int) (err error) {
		found[i], err = l.entries(ctx, folders[i], marks.IsData)
		if errors.Is(err, syscall.ENOTDIR) {
			found[i] = make([]storage.Entry, 1)
			found[i][0], err = l.store.Stat(ctx, folders[i])
		}
		if errors.Is(err, fs.ErrNotExist) {
			found[i], err = nil, nil
		}
		return listingError(folders[i], err)
	})
	for i := 0; i < len(folders) && err == nil; i++ {
		var entries []storage.Entry
		entries, err = l.walk(found[i], isFile)
		for _, entry := range entries {
			files = append(files, &file{Entry: entry, store: l.store, base: folders[i], values: partitions[i].Values,
				walkedFrom: len(storage.Join(folders[i], ""))})
		}
	}
	return files, err
}

func (l lister) files(roots []storage.Entry, base string) ([]*file, error) {
	isRoot := map[string]bool{}
	for _, root := range roots {
		isRoot[storage.Join(root.Name, "")] = root.IsFolder
	}
	entries, err := l.walk(roots, isFile)
	return list.Map(entries, func(entry storage.Entry) *file {
		f := &file{Entry: entry, store: l.store, base: base}
		for i := 0; i < len(f.Name) && f.walkedFrom == 0; i++ {
			if f.Name[i] == '/' && isRoot[f.Name[:i+1]] {
				f.walkedFrom = i + 1
			}
		}
		return f
	}), err
}

// lookAbove looks for the tables and the commits that some folders are a part of.
func (l lister) lookAbove(below ...string) error {
	var folders []string
	for _, folder := range below {
		for _, above := range mounts.Above(l.store, folder) {
			if l.seen.above[above] == nil {
				l.seen.above[above] = l.store
				folders = append(folders, above)
			}
		}
	}
	return l.job.IO(len(folders), func(ctx context.Context, i int) error {
		l.seen.snapshot.Above(commit.At(l.job, l.store, folders[i]))
		if !marks.IsPartition(path.Base(folders[i])) {
			l.seen.addTable(tableFolder{l.store, folders[i], marks.TableAt(ctx, l.store, folders[i])})
		}
		return nil
	})
}

// addColumnsAbove finds the marks of the writes whose targets lie above the paths.
func (s *sightings) addColumnsAbove(job *exec.Job) error {
	folders := slices.Collect(maps.Keys(s.above))
	return job.IO(len(folders), func(ctx context.Context, i int) error {
		store := s.above[folders[i]]
		if _, err := store.Stat(ctx, storage.Join(folders[i], commit.SuccessName)); err == nil {
			entries, _ := store.List(ctx, folders[i]) // one who may read only a part of the folder gets inferred types
			s.addColumns(entries)
		}
		return nil
	})
}

func isFile(entry storage.Entry) bool { return !entry.IsFolder }

func (l lister) stat(name string) (entry storage.Entry, exists bool, err error) {
	entry, err = l.store.Stat(l.job.Context(), name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return entry, false, nil
	}
	return entry, true, listingError(name, err)
}

func listingError(name string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.New("FAILED_READ_FILE", "cannot list %s: %w", name, err)
}

// foldersAtOnce is how many folders are listed together. The deepest go first, so that a loop of links soon fails.
const foldersAtOnce = 64

// walk returns the wanted entries at or below the roots, each once, in the order of their names.
func (l lister) walk(roots []storage.Entry, wanted func(storage.Entry) bool) (all []storage.Entry, err error) {
	var folders []storage.Entry
	for found := roots; ; {
		for _, entry := range found {
			if entry.IsFolder {
				folders = append(folders, entry)
			}
			if wanted(entry) {
				all = append(all, entry)
			}
		}
		if len(folders) == 0 {
			break
		}
		rest := max(0, len(folders)-foldersAtOnce)
		if found, err = l.children(folders[rest:], marks.IsData); err != nil {
			return nil, err
		}
		folders = folders[:rest]
	}
	slices.SortFunc(all, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b storage.Entry) bool { return a.Name == b.Name }), nil
}

// children returns the entries of the folders whose own names are wanted.
func (l lister) children(folders []storage.Entry, wanted func(name string) bool) ([]storage.Entry, error) {
	found := make([][]storage.Entry, len(folders))
	err := l.job.IO(len(folders), func(ctx context.Context, i int) (err error) {
		if folders[i].IsFolder {
			found[i], err = l.entries(ctx, folders[i].Name, wanted)
		}
		return listingError(folders[i].Name, err)
	})
	return slices.Concat(found...), err
}

func (l lister) entries(ctx context.Context, folder string, wanted func(name string) bool) ([]storage.Entry, error) {
	entries, err := l.seen.snapshot.List(ctx, commit.At(l.job, l.store, folder))
	l.seen.addTable(tableFolder{l.store, folder, marks.TableIn(ctx, l.store, folder, entries)})
	l.seen.addColumns(entries)
	return list.Filter(entries, func(entry storage.Entry) bool { return wanted(path.Base(entry.Name)) }), err
}
