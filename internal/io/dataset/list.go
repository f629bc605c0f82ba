package dataset

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/types"
)

// listings is how often a folder is listed before the writes that keep changing it fail the read.
const listings = 20

// list finds the files of each path or partition in turn, each one's in the order of their names. It also returns the
// types that writes have recorded for the columns in the names of folders.
func (l Library) list(job *exec.Job, spec Spec) (files []*file, recorded types.Schema, err error) {
	var seen *sightings
	versions := map[string]int64{}
	for tries, holds := 0, false; !holds; tries++ {
		if tries == listings {
			return nil, nil, fault.New("CONCURRENT_WRITE", "commits changed %s each of the %d times that it was listed",
				cmp.Or(strings.Join(spec.Paths, ", "), "the table"), listings)
		}
		seen = &sightings{above: map[string]bool{}}
		var failure error
		files, failure = l.listOnce(job, spec, seen)
		// A commit may also have removed a folder that was about to be listed.
		if holds, err = seen.snapshot.Holds(); err != nil || holds && failure != nil {
			return nil, nil, cmp.Or(err, failure)
		}
		// A part of an organized table is listed again, between two looks at its version.
		for _, table := range seen.tables {
			if table.kind == marks.Organized {
				version, err := l.OrganizedVersion(job, table.name)
				if err != nil {
					return nil, nil, err
				}
				before, isKnown := versions[table.name]
				holds, versions[table.name] = holds && isKnown && version == before, version
			}
		}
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
	return files, seen.columns, err
}

func (l Library) listOnce(job *exec.Job, spec Spec, seen *sightings) (files []*file, _ error) {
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
	for _, partition := range spec.Partitions {
		store, name, err := l.Stores.Find(partition.Folder)
		if err != nil {
			return nil, err
		}
		found, err := lister{job, store, seen}.findPartition(name, partition.Values)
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
