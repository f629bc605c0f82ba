package dataset

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// listings is how often a folder is listed before the writes that keep changing it fail the read.
const listings = 20

// List returns the files that a dataset would have, and opens none.
func (l Library) List(job *exec.Job, spec Spec) ([]storage.Entry, error) {
	files, _, err := l.list(job, spec)
	return (&Dataset{files: files}).Files(), err
}

// list finds the files of each path or partition in turn, each one's in the order of their names. It also returns the
// types that writes have recorded for the columns in the names of folders.
func (l Library) list(job *exec.Job, spec Spec) (files []*file, recorded types.Schema, err error) {
	files, seen, err := l.listWholeWrites(job, spec)
	if err != nil {
		return nil, nil, err
	}
	for _, table := range seen.tables {
		if files, err = table.live(job.Context(), files); err != nil {
			return nil, nil, err
		}
	}
	if files, err = choose(job, files, spec.Options); err != nil {
		return nil, nil, err
	}
	for _, entry := range spec.Files {
		f := &file{Entry: entry}
		if f.store, f.Name, err = l.Stores.Find(entry.Name); err != nil {
			return nil, nil, err
		}
		files = append(files, f)
	}
	if base, ok := spec.Options["basepath"]; ok && len(spec.Partitions) == 0 {
		err = l.setBase(job, files, base, seen)
	}
	hasPartitions := func(f *file) bool {
		return f.base != "" && strings.Contains(strings.TrimPrefix(path.Dir(f.Name), f.base), "=")
	}
	if err == nil && spec.Schema == nil && slices.ContainsFunc(files, hasPartitions) {
		err = seen.addColumnsAbove(job)
	}
	return files, seen.columns, err
}

// listWholeWrites lists until it has all or nothing of each write.
func (l Library) listWholeWrites(job *exec.Job, spec Spec) ([]*file, *sightings, error) {
	var before []*file
	versions := map[string]int64{}
	for range listings {
		seen := &sightings{above: map[string]storage.Store{}}
		files, failure := l.listOnce(job, spec, seen)
		holds, err := seen.snapshot.Holds()
		if err != nil {
			return nil, nil, err
		}
		stays, err := l.versionsStay(job, seen.tables, versions)
		switch {
		case err != nil:
			return nil, nil, err
		case holds && stays:
			return files, seen, failure
		case failure != nil: // a commit may have removed a folder that was about to be listed
			files = nil
		case stays && before != nil:
			if whole, ok := wholeWrites(before, files); ok {
				return whole, seen, nil
			}
		}
		before = files
	}
	return nil, nil, fault.New("CONCURRENT_WRITE", "files of %s were replaced each of the %d times that it was listed",
		cmp.Or(strings.Join(spec.Paths, ", "), "the table"), listings)
}

// versionsStay reports whether the organized tables, of which a part was listed, have the versions that were last
// noted.
func (l Library) versionsStay(job *exec.Job, tables []tableFolder, versions map[string]int64) (bool, error) {
	stay := true
	for _, table := range tables {
		if table.kind == marks.Organized {
			version, err := l.OrganizedVersion(job, table.name)
			if err != nil {
				return false, err
			}
			before, isKnown := versions[table.name]
			stay = stay && isKnown && version == before
			versions[table.name] = version
		}
	}
	return stay, nil
}

func (l Library) listOnce(job *exec.Job, spec Spec, seen *sightings) (files []*file, err error) {
	for _, location := range spec.Paths {
		store, name, err := l.Stores.Find(location)
		if err != nil {
			return nil, err
		}
		found, err := lister{job, store, seen}.find(name)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	// Partitions that follow each other in one store are listed together.
	for rest := spec.Partitions; len(rest) > 0; {
		scheme := mounts.Scheme(rest[0].Folder)
		var store storage.Store
		var run []Partition
		for ; len(rest) > 0 && mounts.Scheme(rest[0].Folder) == scheme; rest = rest[1:] {
			var name string
			if store, name, err = l.Stores.Find(rest[0].Folder); err != nil {
				return nil, err
			}
			run = append(run, Partition{name, rest[0].Values})
		}
		found, err := lister{job, store, seen}.findPartitions(run)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func (l Library) setBase(job *exec.Job, files []*file, base string, seen *sightings) error {
	store, base, err := l.Stores.Find(base)
	if err != nil {
		return err
	}
	entries, _ := store.List(job.Context(), base) // one who may read only a part of the folder gets inferred types
	seen.addColumns(entries)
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
