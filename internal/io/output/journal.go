package output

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
	"time"

	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/io/storage"
)

const (
	journalVersion = 1
	successName    = "_SUCCESS"
	// abandonedAfter is how long a staging folder must lie untouched to be cleared away, where no lock can tell
	// whether its job lives.
	abandonedAfter = 7 * 24 * time.Hour
)

// journal is a commit that has been decided. Each step of carrying it out can be repeated.
type journal struct {
	Version  int       `json:"version"`
	Moves    []move    `json:"moves"`
	Removals []removal `json:"removals,omitempty"`
}

type move struct {
	From rawName `json:"from"`
	To   rawName `json:"to"`
}

type removal struct {
	Name     rawName `json:"name"`
	IsFolder bool    `json:"is_folder,omitempty"`
}

// rawName is a name below the target. It is stored percent-encoded, since JSON holds only UTF-8.
type rawName string

func (n rawName) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(n))), nil }

func (n *rawName) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	if err != nil || name == "." || !fs.ValidPath(strings.ToValidUTF8(name, "?")) {
		return fmt.Errorf("%q is not a name within the folder", text)
	}
	*n = rawName(name)
	return nil
}

func journalOf(stagingFolder string) string { return stagingFolder + "/_commit" }

// folders returns the root, and then in order the folders that get files or lie above those.
func (j journal) folders() []string {
	all := map[string]bool{}
	for _, m := range j.Moves {
		for folder := path.Dir(string(m.To)); folder != "." && !all[folder]; folder = path.Dir(folder) {
			all[folder] = true
		}
	}
	return append([]string{"."}, slices.Sorted(maps.Keys(all))...)
}

// place makes the new files durable under their final names.
func (t *target) place(j journal) error {
	if err := t.remove(successName, false); err != nil {
		return err
	}
	if err := each(t.job, j.Moves, func(m move) error { return t.move(string(m.From), string(m.To)) }); err != nil {
		return err
	}
	return t.sync(j.folders()...)
}

// conclude removes the old data and the staging folder, once the new files are in place.
func (t *target) conclude(stagingFolder string, j journal) error {
	if err := each(t.job, j.Removals, func(r removal) error { return t.remove(string(r.Name), r.IsFolder) }); err != nil {
		return err
	}
	thinned := map[string]bool{}
	for _, r := range j.Removals {
		thinned[path.Dir(string(r.Name))] = true
	}
	if err := t.sync(slices.Collect(maps.Keys(thinned))...); err != nil {
		return err
	}
	if err := t.markSuccess(); err != nil {
		return err
	}
	if err := t.remove(stagingFolder, true); err != nil {
		// The commit is whole, and a caller who tried it again would append its rows twice.
		t.job.Warn(fmt.Sprintf("%s is left for the next write to remove: %v", t.path(stagingFolder), err))
	}
	return nil
}

func (t *target) markSuccess() error {
	file, err := t.store.Create(t.ctx, t.path(successName))
	if err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return t.sync("")
}

// recoverOthers finishes or clears away the work of dead jobs. The root must be locked.
func (t *target) recoverOthers(own string) error {
	entries, err := t.list("")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !isStaging(entry) || entry.Name == own {
			continue
		}
		if err := t.recoverJob(entry.Name); err != nil {
			return fault.New("COMMIT_INTERRUPTED", "an earlier write to %s was interrupted, and cannot be finished: %w. "+
				"Mend the cause, or delete %s to give that write up", t.root, err, t.path(entry.Name))
		}
	}
	return nil
}

func (t *target) recoverJob(folder string) error {
	unlock, isDead, err := t.tryLock(folder)
	if errors.Is(err, storage.ErrLocked) || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	content, err := t.read(journalOf(folder))
	if errors.Is(err, fs.ErrNotExist) {
		if isDead || t.looksAbandoned(folder) {
			return t.remove(folder, true)
		}
		return nil
	} else if err != nil {
		return err
	}
	var j journal
	if err := json.Unmarshal(content, &j); err != nil {
		return fmt.Errorf("its journal is damaged: %w", err)
	}
	if j.Version != journalVersion {
		return fmt.Errorf("its journal is of version %d, and this release knows version %d", j.Version, journalVersion)
	}
	if err := t.place(j); err != nil {
		return err
	}
	if err := t.conclude(folder, j); err != nil {
		return err
	}
	t.job.Warn(fmt.Sprintf("finished an interrupted write to %s", t.root))
	return nil
}

func (t *target) looksAbandoned(folder string) bool {
	entries, err := t.list(folder)
	return err == nil && len(entries) > 0 &&
		!slices.ContainsFunc(entries, func(entry storage.Entry) bool { return time.Since(entry.Modified) < abandonedAfter })
}
