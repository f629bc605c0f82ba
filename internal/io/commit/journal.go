package commit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/folderops"
)

const (
	journalVersion = 1
	// SuccessName is the empty file that each commit makes last.
	SuccessName = "_SUCCESS"
)

// Journal is a commit that has been decided. Each step of carrying it out can be repeated.
type Journal struct {
	Version  int       `json:"version"`
	Moves    []Move    `json:"moves"`
	Removals []Removal `json:"removals,omitempty"`
	// Emptied are folders to remove if nothing is left in them, parents first.
	Emptied []Name `json:"emptied,omitempty"`
	// Void takes the place of the journal of a job that fell silent, so that it cannot commit when it wakes.
	Void bool `json:"void,omitempty"`
}

// Move puts a staged file in its place.
type Move struct {
	From Name `json:"from"`
	To   Name `json:"to"`
}

// Removal is a file that the commit replaces, or a folder with all that it holds.
type Removal struct {
	Name     Name `json:"name"`
	IsFolder bool `json:"is_folder,omitempty"`
}

// Name is a name below the root. It is stored percent-encoded, since JSON holds only UTF-8.
type Name string

// MarshalText implements [encoding.TextMarshaler].
func (n Name) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(n))), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Name) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	if err != nil || name == "." || !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
		return fmt.Errorf("%q is not a name within the folder", text)
	}
	*n = Name(name)
	return nil
}

func journalOf(staging string) string { return staging + "/_commit" }

// Folders returns the root, and then in order the folders that get files or lie above those.
func (j Journal) Folders() []string {
	all := map[string]bool{}
	for _, m := range j.Moves {
		for folder := path.Dir(string(m.To)); folder != "." && !all[folder]; folder = path.Dir(folder) {
			all[folder] = true
		}
	}
	return append([]string{"."}, slices.Sorted(maps.Keys(all))...)
}

// Commit stores the journal and carries it out. Until it is stored nothing that readers see has changed, and from then
// on any job can do the rest. If decided is true, the staging folder is no longer the caller's to remove.
func (t *Turn) Commit(j Journal) (decided bool, err error) {
	j.Version = journalVersion
	content, err := json.Marshal(j)
	if err != nil {
		return false, err
	}
	_, noSuccess := t.Stat(SuccessName)
	if err := errors.Join(t.Sync(t.staging, ""), t.Job.Context().Err()); err != nil {
		return false, err
	}
	if err := t.WriteIfAbsent(journalOf(t.staging), content); errors.Is(err, fs.ErrExist) {
		// A store that repeats a request whose answer was lost finds the journal of its first try.
		if stored, _, err := t.journal(t.staging); err != nil {
			return true, t.interrupted(err)
		} else if stored.Void {
			return false, fault.New("CONCURRENT_WRITE",
				"the write to %s stalled, and another job took its turn. Nothing was changed", t.Root)
		}
	} else if err != nil {
		if t.Remove(journalOf(t.staging)) == nil {
			return false, err
		}
		return true, t.interrupted(err)
	}
	if err := t.place(j); err != nil {
		// Without a lock another job may be finishing this commit, and so removing the old files.
		if t.isLocked && t.takeBack(j, noSuccess == nil) == nil {
			return false, err
		}
		return true, t.interrupted(err)
	}
	if err := t.conclude(t.staging, j); err != nil {
		return true, t.interrupted(err)
	}
	return true, nil
}

func (t *Turn) interrupted(err error) error {
	t.isUnfinished = true
	return fault.New("COMMIT_INTERRUPTED",
		"the commit to %s had begun, and the next job there will finish it: %w", t.Root, err)
}

// journal returns what a staging folder's job has decided, if anything.
func (f *Folder) journal(staging string) (j Journal, found bool, err error) {
	content, err := f.Read(journalOf(staging))
	if err != nil {
		return j, false, folderops.UnlessMissing(err)
	}
	if err := json.Unmarshal(content, &j); err != nil {
		return j, true, fmt.Errorf("its journal is damaged: %w", err)
	}
	if j.Version != journalVersion {
		return j, true, fmt.Errorf("its journal is of version %d, and this release knows version %d",
			j.Version, journalVersion)
	}
	return j, true, nil
}

// place makes the new files durable under their final names.
func (f *Folder) place(j Journal) error {
	if err := f.Remove(SuccessName); err != nil {
		return err
	}
	if err := folderops.Each(f.Job, j.Moves, func(m Move) error { return f.move(m.From, m.To) }); err != nil {
		return err
	}
	return f.Sync(j.Folders()...)
}

// conclude removes the old data and the staging folder, once the new files are in place.
func (f *Folder) conclude(staging string, j Journal) error {
	if err := f.removeReplaced(j.Removals); err != nil {
		return err
	}
	thinned := map[string]bool{}
	for _, r := range j.Removals {
		thinned[path.Dir(string(r.Name))] = true
	}
	for _, folder := range slices.Backward(j.Emptied) {
		if err := f.Remove(string(folder)); err == nil {
			delete(thinned, string(folder))
			thinned[path.Dir(string(folder))] = true
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := f.Sync(slices.Collect(maps.Keys(thinned))...); err != nil {
		return err
	}
	if err := f.markSuccess(); err != nil {
		return err
	}
	if err := f.RemoveAll(staging); err != nil {
		// The commit is whole, and a caller who tried it again would append its rows twice.
		f.Job.Warn(fmt.Sprintf("%s is left for the next write to remove: %v", f.Path(staging), err))
	}
	return nil
}

func (f *Folder) removeReplaced(removals []Removal) error {
	var files []string
	for _, r := range removals {
		if !r.IsFolder {
			files = append(files, string(r.Name))
		} else if err := f.RemoveAll(string(r.Name)); err != nil {
			return err
		}
	}
	return folderops.Each(f.Job, files, f.Remove)
}

func (f *Folder) markSuccess() error {
	if err := f.touch(SuccessName); err != nil {
		return err
	}
	return f.Sync("")
}

// takeBack undoes a commit whose files could not all be placed. If it is cut short, the journal still holds.
func (t *Turn) takeBack(j Journal, hadSuccess bool) error {
	err := folderops.Each(t.Job, j.Moves, func(m Move) error {
		if _, err := t.Stat(string(m.From)); err == nil {
			return t.Remove(string(m.To))
		}
		return t.move(m.To, m.From)
	})
	if err == nil {
		err = t.Sync(append(j.Folders(), t.staging)...)
	}
	if err == nil && hadSuccess {
		err = t.markSuccess()
	}
	if err == nil {
		err = t.Remove(journalOf(t.staging))
	}
	if err == nil {
		_ = t.Sync(t.staging) // the journal is gone, so the commit cannot be left to another job
	}
	return err
}
