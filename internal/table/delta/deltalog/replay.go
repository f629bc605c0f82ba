package deltalog

import (
	"cmp"
	"slices"
	"strings"
)

// changes is the outcome of a run of adds and removes.
type changes struct {
	// added has each path that was added, with the file that it now is, or nil if that was removed again.
	added   map[string]*File
	removed map[Key]*Tombstone
}

func replay(actions []fileAction) *changes {
	c := &changes{added: make(map[string]*File, len(actions)), removed: map[Key]*Tombstone{}}
	for _, a := range actions {
		if a.add != nil {
			key := a.add.Key()
			c.added[key.Path] = a.add
			delete(c.removed, key)
			continue
		}
		key := a.remove.Key()
		c.removed[key] = a.remove
		if live := c.added[key.Path]; live != nil && live.Key() == key {
			c.added[key.Path] = nil
		}
	}
	return c
}

// loadChanges is called under the lock.
func (s *Snapshot) loadChanges() error {
	if s.changes != nil {
		return nil
	}
	actions, err := s.Log.fileActions(s.tail...)
	if err == nil {
		s.changes, s.tail = replay(actions), nil
	}
	return err
}

// Files returns the version's data files, the oldest first. Their order depends on no checkpoint, and each call gives
// the same slice.
func (s *Snapshot) Files() ([]*File, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	if s.files != nil || !s.Exists() {
		return s.files, nil
	}
	if err := s.loadChanges(); err != nil {
		return nil, err
	}
	stored, err := s.Log.readStored(s.stored, addColumn)
	if err != nil {
		return nil, err
	}
	files := make([]*File, 0, len(stored)+len(s.changes.added))
	for _, a := range stored {
		key := a.add.Key()
		if _, isReplaced := s.changes.added[key.Path]; !isReplaced && s.changes.removed[key] == nil {
			files = append(files, a.add)
		}
	}
	for _, file := range s.changes.added {
		if file != nil {
			files = append(files, file)
		}
	}
	slices.SortFunc(files, func(a, b *File) int {
		if a.ModificationTime != b.ModificationTime {
			return cmp.Compare(a.ModificationTime, b.ModificationTime)
		}
		return strings.Compare(a.Path, b.Path)
	})
	s.files = files
	return files, nil
}

// Tombstones returns the removed files that the log still remembers, ordered by path.
func (s *Snapshot) Tombstones() ([]*Tombstone, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	if err := s.loadChanges(); err != nil {
		return nil, err
	}
	stored, err := s.Log.readStored(s.stored, removeColumn)
	if err != nil {
		return nil, err
	}
	var all []*Tombstone
	for _, a := range stored {
		key := a.remove.Key()
		if live := s.changes.added[key.Path]; s.changes.removed[key] == nil && (live == nil || live.Key() != key) {
			all = append(all, a.remove)
		}
	}
	for _, tombstone := range s.changes.removed {
		all = append(all, tombstone)
	}
	slices.SortFunc(all, func(a, b *Tombstone) int {
		if a.Path != b.Path {
			return strings.Compare(a.Path, b.Path)
		}
		return strings.Compare(a.Key().Vector, b.Key().Vector)
	})
	return all, nil
}
