package dataset

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/io/storage"
)

// list finds the files of each path in turn, each path's in the order of their names.
func (l Library) list(job *exec.Job, spec Spec) (files []*file, err error) {
	for _, location := range spec.Paths {
		store, name, err := l.Stores.Find(location)
		if err != nil {
			return nil, err
		}
		found, err := lister{job, store}.find(name)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	if pattern, ok := spec.Options["pathglobfilter"]; ok {
		if files, err = keepMatches(files, pattern); err != nil {
			return nil, err
		}
	}
	for _, entry := range spec.Files {
		f := &file{Entry: entry}
		if f.store, f.Name, err = l.Stores.Find(entry.Name); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	if base, ok := spec.Options["basepath"]; ok {
		err = l.setBase(files, base)
	}
	return files, err
}

func (l Library) setBase(files []*file, base string) error {
	_, base, err := l.Stores.Find(base)
	if err != nil {
		return err
	}
	for _, f := range files {
		if _, ok := f.below(base); !ok {
			return fault.New("INVALID_OPTIONS", "the option basePath is %s, and %s is not below it", base, f.Name)
		}
		f.base = base
	}
	return nil
}

// below returns the part of the file's name that follows a folder.
func (f *file) below(folder string) (rest string, ok bool) {
	if _, isLocal := f.store.(storage.Local); !isLocal {
		return strings.CutPrefix(f.Name, storage.Join(folder, ""))
	}
	name := f.Name
	if filepath.IsAbs(folder) != filepath.IsAbs(name) {
		// An error leaves a name empty, and Rel then fails too.
		folder, _ = filepath.Abs(folder)
		name, _ = filepath.Abs(name)
	}
	rest, err := filepath.Rel(folder, name)
	return filepath.ToSlash(rest), err == nil && filepath.IsLocal(rest)
}

type lister struct {
	job   *exec.Job
	store storage.Store
}

// find returns the files of a file, a folder or a glob. A name that exists is never taken for a glob.
func (l lister) find(name string) ([]*file, error) {
	root, exists, err := l.stat(name)
	roots, base := []storage.Entry{root}, ""
	switch {
	case err != nil:
		return nil, err
	case root.IsFolder:
		base = name
	case !exists && isGlob(name):
		if roots, base, err = l.glob(name); err != nil {
			return nil, err
		}
		if len(roots) == 0 {
			return nil, fault.New("PATH_NOT_FOUND", "nothing matches %s", name)
		}
	case !exists:
		return nil, fault.New("PATH_NOT_FOUND", "%s: %w", name, fs.ErrNotExist)
	}
	entries, err := l.walk(roots, isFile)
	files := make([]*file, len(entries))
	for i, entry := range entries {
		files[i] = &file{Entry: entry, store: l.store, base: base}
	}
	return files, err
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
		if found, err = l.children(folders[rest:], isData); err != nil {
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
	err := l.job.IO(len(folders), func(ctx context.Context, i int) error {
		if !folders[i].IsFolder {
			return nil
		}
		entries, err := l.store.List(ctx, folders[i].Name)
		for _, entry := range entries {
			name := path.Base(entry.Name)
			if wanted(name) {
				found[i] = append(found[i], entry)
			} else if table, ok := tableLogs[name]; ok {
				l.job.Warn(folders[i].Name + " is a " + table +
					" table. Keel ignores its log and reads every file, rows that were deleted or replaced included")
			}
		}
		return listingError(folders[i].Name, err)
	})
	return slices.Concat(found...), err
}

var tableLogs = map[string]string{"_delta_log": "Delta Lake", ".hoodie": "Hudi"}

// isData leaves out what Spark does, and the marks that Hadoop leaves for folders in object stores.
func isData(name string) bool {
	isHidden := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
	return !isHidden && !strings.HasSuffix(name, "._COPYING_") && !strings.HasSuffix(name, "_$folder$")
}
