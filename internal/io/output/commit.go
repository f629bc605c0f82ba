package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/layout"
	"github.com/keel/keel/io/storage"
)

// commit puts the files in place. Until its journal is stored nothing that readers see has changed, and from then on
// any job can do the rest.
func (s *staging) commit(files []stagedFile, mode Mode) error {
	unlock, exclusive, err := s.lockRoot()
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.checkTarget(mode); err != nil {
		return err
	}
	if err := s.refuseTablesBelow(files); err != nil {
		return err
	}
	j := journal{Version: journalVersion}
	for _, file := range files {
		j.Moves = append(j.Moves, move{From: rawName(file.staged), To: rawName(file.name)})
	}
	hadSuccess, err := s.prepare(&j, mode)
	if err != nil {
		return err
	}
	if err := s.refuseRemovingTables(j.Removals); err != nil {
		return err
	}
	content, err := json.Marshal(j)
	if err != nil {
		return err
	}
	if err := errors.Join(s.sync(s.folder, ""), s.job.Context().Err()); err != nil {
		return err
	}

	s.committed = true
	if err := s.store.CreateIfAbsent(s.ctx, s.path(journalOf(s.folder)), content); err != nil {
		s.committed = s.remove(journalOf(s.folder), false) != nil
		return s.explain(err)
	}
	if err := s.place(j); err != nil {
		// Without a lock another job may be finishing this commit, and so removing the old files.
		s.committed = !exclusive || s.takeBack(j, hadSuccess) != nil
		return s.explain(err)
	}
	return s.explain(s.conclude(s.folder, j))
}

func (s *staging) explain(err error) error {
	if err == nil || !s.committed {
		return err
	}
	return fault.New("COMMIT_INTERRUPTED", "the commit to %s had begun, and the next write there will finish it: %w", s.root, err)
}

// prepare makes the folders that the journal's files need, and adds to it what they replace.
func (s *staging) prepare(j *journal, mode Mode) (hadSuccess bool, err error) {
	leaves := map[string]bool{}
	for _, m := range j.Moves {
		if !strings.HasPrefix(string(m.To), layout.FilePrefix) {
			leaves[path.Dir(string(m.To))] = true
		}
	}
	children := map[string][]string{}
	for _, folder := range j.folders()[1:] {
		children[path.Dir(folder)] = append(children[path.Dir(folder)], folder)
	}
	var mu sync.Mutex
	// Each round takes the folders of one depth. Those that are new need no listing.
	for round := map[string]bool{".": false}; len(round) > 0; {
		next := map[string]bool{}
		err := each(s.job, slices.Sorted(maps.Keys(round)), func(folder string) (err error) {
			var old []storage.Entry
			replaces := mode == Overwrite || mode == OverwriteLeaves && leaves[folder]
			isNew := round[folder]
			if !isNew && folder != "." && (mode == Overwrite || mode == OverwriteLeaves) && s.isLink(folder) {
				return badFolder("%s is a symbolic link, and overwriting it would delete files outside %s", s.path(folder), s.root)
			}
			if !isNew && (replaces || len(children[folder]) > 0 || folder == ".") {
				if old, err = s.list(folder); err != nil {
					return err
				}
			}
			made, rest, err := s.makeFolders(children[folder], old)
			mu.Lock()
			defer mu.Unlock()
			for _, child := range children[folder] {
				if next[child] = made[child]; made[child] {
					s.made = append(s.made, s.path(child))
				}
			}
			for _, entry := range rest {
				if entry.Name == successName {
					hadSuccess = true
				} else if replaces && !isStaging(entry) {
					j.Removals = append(j.Removals, removal{Name: rawName(entry.Name), IsFolder: entry.IsFolder})
				}
			}
			return err
		})
		if err != nil {
			return false, err
		}
		round = next
	}
	return hadSuccess, nil
}

// makeFolders makes those of the wanted folders that are not among their parent's entries. It returns which it made,
// and the entries that are not wanted.
func (s *staging) makeFolders(wanted []string, entries []storage.Entry) (made map[string]bool, rest []storage.Entry, err error) {
	made = map[string]bool{}
	present := map[string]bool{}
	for _, entry := range entries {
		if _, isWanted := slices.BinarySearch(wanted, entry.Name); !isWanted {
			rest = append(rest, entry)
		} else if present[entry.Name] = true; !entry.IsFolder {
			return made, nil, badFolder("%s is a file, and an output needs a folder of that name", s.path(entry.Name))
		}
	}
	maker, ok := s.store.(storage.FolderMaker)
	for _, folder := range wanted {
		if present[folder] || !ok {
			continue
		}
		if err := s.job.Context().Err(); err != nil {
			return made, nil, err
		}
		err := maker.MakeFolder(s.ctx, s.path(folder))
		if errors.Is(err, fs.ErrExist) {
			return made, nil, badFolder("the file system cannot tell the folder %s from %s", s.path(folder), s.twinOf(folder))
		} else if err != nil {
			return made, nil, badFolder("cannot make the folder %s: %w", s.path(folder), err)
		}
		made[folder] = true
	}
	return made, rest, nil
}

func (t *target) isLink(name string) bool {
	if _, isLocal := t.store.(storage.Local); !isLocal {
		return false
	}
	info, err := os.Lstat(t.path(name))
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func (s *staging) twinOf(folder string) string {
	siblings, _ := s.list(path.Dir(folder)) // only to improve a message
	for _, sibling := range siblings {
		if strings.EqualFold(sibling.Name, folder) {
			return s.path(sibling.Name)
		}
	}
	return "another one beside it"
}

// takeBack undoes a commit whose files could not all be placed. If it is cut short, the journal still holds.
func (s *staging) takeBack(j journal, hadSuccess bool) error {
	err := each(s.job, j.Moves, func(m move) error {
		if _, err := s.store.Stat(s.ctx, s.path(string(m.From))); err == nil {
			return s.remove(string(m.To), false)
		}
		return s.move(string(m.To), string(m.From))
	})
	if err == nil {
		err = s.sync(append(j.folders(), s.folder)...)
	}
	if err == nil && hadSuccess {
		err = s.markSuccess()
	}
	if err != nil {
		return fmt.Errorf("taking back the commit: %w", err)
	}
	if err := s.remove(journalOf(s.folder), false); err != nil {
		return err
	}
	_ = s.sync(s.folder) // the journal is gone, so the commit cannot be left to another job
	return nil
}
