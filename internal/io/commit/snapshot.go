package commit

import (
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keel/keel/io/storage"
)

// listedAtOnce is the most entries that an object store lists in one step.
const listedAtOnce = 1000

// Snapshot tells a reader whether what it listed lies between two commits. It is safe for concurrent use.
type Snapshot struct {
	mu     sync.Mutex
	states map[string]state // by root
}

// state is what a commit changes in a folder, whatever its files are.
type state struct {
	folder *Folder
	// success is the time of the last commit, and stagings are the folders of the jobs that may make the next.
	success  time.Time
	stagings []string
}

// List lists a folder, and takes it before anything below it is listed.
func (s *Snapshot) List(ctx context.Context, f *Folder) ([]storage.Entry, error) {
	if f.KeepsEmptyFolders() {
		s.Above(f) // a disk is listed in many steps, between which a commit may come
	}
	entries, err := f.Store.List(ctx, f.Root)
	seen := state{folder: f}
	needsWatching := len(entries) > listedAtOnce
	for _, entry := range entries {
		needsWatching = needsWatching || entry.IsFolder
		if name := path.Base(entry.Name); name == SuccessName {
			seen.success = entry.Modified
		} else if isStaging(entry) {
			seen.stagings = append(seen.stagings, name)
		}
	}
	if needsWatching {
		s.add(seen)
	}
	return entries, err
}

// Above takes a folder that is not listed, before anything below it is.
func (s *Snapshot) Above(f *Folder) {
	seen := state{folder: f, stagings: f.claimants()}
	seen.success = f.lastCommit()
	s.add(seen)
}

func (s *Snapshot) add(seen state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states == nil {
		s.states = map[string]state{}
	}
	if first, isKnown := s.states[seen.folder.Root]; isKnown {
		seen.success = first.success
		seen.stagings = slices.Concat(first.stagings, seen.stagings)
	}
	s.states[seen.folder.Root] = seen
}

// Holds reports whether no commit has touched the folders since they were taken. If one is unfinished, it waits for its
// job or finishes it, so that a second listing can succeed.
func (s *Snapshot) Holds() (bool, error) {
	states := slices.Collect(maps.Values(s.states))
	if len(states) == 0 {
		return true, nil
	}
	var changed atomic.Bool
	unfinished := make([]bool, len(states))
	err := states[0].folder.Job.IO(len(states), func(_ context.Context, i int) error {
		f, stagings := states[i].folder, states[i].stagings
		unfinished[i] = slices.ContainsFunc(slices.Concat(stagings, f.claimants()), f.hasDecided)
		// S3 gives times in whole seconds, so a job that has ended counts too.
		if unfinished[i] || !f.lastCommit().Equal(states[i].success) || slices.ContainsFunc(stagings, f.hasEnded) {
			changed.Store(true)
		}
		return nil
	})
	for i := 0; i < len(states) && err == nil; i++ {
		if unfinished[i] {
			err = states[i].folder.Settle()
		}
	}
	return !changed.Load(), err
}

// claimants returns the staging folders of the jobs that want or have their turn. A folder that is closed to this user
// has none.
func (f *Folder) claimants() (stagings []string) {
	claims, _ := f.List(ClaimsName)
	for _, claim := range claims {
		stagings = append(stagings, path.Base(claim.Name))
	}
	return stagings
}

func (f *Folder) lastCommit() time.Time {
	success, _ := f.Stat(SuccessName) // without one, there is no time
	return success.Modified
}

func (f *Folder) hasDecided(staging string) bool {
	j, found, _ := f.journal(staging) // finishing it reports one that is damaged
	return found && !j.Void
}

func (f *Folder) hasEnded(staging string) bool {
	exists, err := f.Exists(staging)
	return !exists && err == nil && !slices.Contains(f.claimants(), staging)
}
