package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/io/mounts"
	"github.com/keel/keel/io/storage"
)

// Turn is the right to commit to a folder, which one job has at a time.
type Turn struct {
	*Folder
	staging  string
	isLocked bool
	claim    *claim
	unlock   func()
	// isUnfinished keeps the claim, which is how jobs in the folders below learn of a commit that was cut short.
	isUnfinished bool
}

// End gives the turn up.
func (t *Turn) End() {
	t.claim.stop()
	if !t.isUnfinished {
		t.claim.withdraw()
	}
	t.unlock()
}

// TakeTurn waits until no other job is committing to the folder or to one above it, and finishes what dead jobs began.
func (f *Folder) TakeTurn(staging string) (*Turn, error) {
	for {
		turn, err := f.takeTurnAmong(&watch{Folder: f}, staging)
		if err != nil {
			return nil, err
		}
		busy := f.claimedAbove()
		if busy == nil {
			return turn, nil
		}
		// The job above waits for this folder in its turn, so this one gives way.
		turn.End()
		if err := busy.Settle(); err != nil {
			return nil, err
		}
	}
}

// Tidy finishes or clears away what dead jobs left in the folder, so that a write finds it at rest and has its space.
func (f *Folder) Tidy() error {
	if err := f.Settle(); err != nil {
		return err
	}
	unlock, _, err := f.lockRoot()
	if err != nil {
		return err
	}
	defer unlock()
	entries, err := f.List("")
	for _, entry := range entries {
		if isStaging(entry) && !f.hasDecided(entry.Name) {
			err = errors.Join(err, f.clearIfAbandoned(entry))
		}
	}
	return err
}

// claimedAbove returns a folder above this one in which a job wants or has its turn, or nil.
func (f *Folder) claimedAbove() *Folder {
	for _, above := range mounts.Above(f.Store, f.Root) {
		if folder := At(f.Job, f.Store, above); len(folder.claimants()) > 0 {
			return folder
		}
	}
	return nil
}

// Settle returns once no commit to the folder is under way. It changes nothing unless a dead job left one.
func (f *Folder) Settle() error {
	unlock, isLocked, err := f.lockRoot()
	if err != nil {
		return folderops.UnlessMissing(err)
	}
	rivals := watch{Folder: f, isLocked: isLocked}
	lapsed, err := rivals.await()
	unlock()
	if err != nil {
		return err
	}
	if len(lapsed) == 0 {
		entries, err := f.List("")
		isUnfinished := func(e storage.Entry) bool { return isStaging(e) && f.hasDecided(e.Name) }
		if err != nil || !slices.ContainsFunc(entries, isUnfinished) {
			return err
		}
	}
	turn, err := f.takeTurnAmong(&rivals, stagingName(NewID(), isLocked))
	if err == nil {
		turn.End()
	} else if !fault.HasClass(err, "COMMIT_INTERRUPTED") && f.Job.Context().Err() == nil {
		err = fault.New("COMMIT_INTERRUPTED", "a write to %s was interrupted, and this job cannot finish it: %w. "+
			"Any job that may write there does so by reading the folder", f.Root, err)
	}
	return err
}

func (f *Folder) takeTurnAmong(rivals *watch, staging string) (_ *Turn, err error) {
	unlock, isLocked, err := f.lockRoot()
	if err != nil {
		return nil, err
	}
	rivals.own, rivals.isLocked = staging, isLocked
	own, lapsed, err := rivals.claimAlone()
	if err != nil {
		unlock()
		return nil, err
	}
	turn := &Turn{Folder: f, staging: staging, isLocked: isLocked, claim: own, unlock: unlock}
	if err := turn.recover(lapsed); err != nil {
		turn.End()
		return nil, err
	}
	return turn, nil
}

// recover finishes the commits of the jobs whose claims have lapsed, and keeps those that had none from making one.
func (t *Turn) recover(lapsed []string) error {
	for _, staging := range lapsed {
		if t.isLocked && strings.HasSuffix(staging, machine()) {
			continue // its job is surely dead
		}
		void := fmt.Appendf(nil, `{"version":%d,"moves":[],"void":true}`, journalVersion)
		if err := t.WriteIfAbsent(journalOf(staging), void); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	entries, err := t.List("")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !isStaging(entry) || entry.Name == t.staging {
			continue
		}
		if err := t.finish(entry.Name); err != nil {
			return fault.New("COMMIT_INTERRUPTED", "an earlier write to %s was interrupted, and cannot be finished: %w. "+
				"Mend the cause. Deleting %s gives the write up, and may leave old and new rows together",
				t.Root, err, t.Path(entry.Name))
		}
	}
	return folderops.Each(t.Job, lapsed, func(staging string) error { return t.Remove(ClaimsName + "/" + staging) })
}

func (t *Turn) finish(staging string) error {
	j, found, err := t.journal(staging)
	if err != nil || !found || j.Void {
		return err
	}
	if err := t.place(j); err != nil {
		return err
	}
	if err := t.conclude(staging, j); err != nil {
		return err
	}
	t.Job.Warn(fmt.Sprintf("finished an interrupted write to %s", t.Root))
	return nil
}
