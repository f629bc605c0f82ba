package deltalog

import (
	"time"

	"github.com/keel/keel/internal/base/fault"
)

// Timeline is the commits that the log still has, up to that of a snapshot, and their times.
type Timeline struct {
	// First is the version of the oldest commit, and Last that of the snapshot. There is none if First is greater.
	First, Last int64
	// Readable is the oldest version that can be read.
	Readable int64

	log     Log
	commits []logFile
	// modified has the time of each commit's file, made to rise with the versions as Spark does.
	modified []int64
	// stamped is the first version whose time is in the commit itself.
	stamped int64
}

// Timeline reads nothing.
func (s *Snapshot) Timeline() *Timeline {
	t := &Timeline{First: s.Version + 1, Last: s.Version, Readable: s.listing.earliest(), log: s.Log}
	if all := s.listing.unbroken(); len(all) > 0 && all[0].version <= s.Version {
		if commits, _, ok := s.listing.between(all[0].version, s.Version); ok {
			t.First, t.commits = all[0].version, commits
		}
	}
	for i, commit := range t.commits {
		t.modified = append(t.modified, commit.Modified.UnixMilli())
		if i > 0 {
			t.modified[i] = max(t.modified[i], t.modified[i-1]+1)
		}
	}
	t.stamped = s.Version + 1
	if s.Exists() && s.hasCommitTimes() {
		t.stamped = s.number(commitTimesVersionKey, 0)
	}
	return t
}

// Commits reads the commits from first to last, and their adds and removes only if asked to.
func (t *Timeline) Commits(first, last int64, withFiles bool) ([]*Commit, error) {
	if first > last {
		return nil, nil
	} else if first < t.First || last > t.Last {
		return nil, fault.New("DELTA_VERSION_NOT_FOUND", "%s has the commits from %d to %d, and not all from %d to %d",
			t.log.Dir.Root, t.First, t.Last, first, last)
	}
	return t.log.commits(t.commits[first-t.First:last-t.First+1], withFiles)
}

// TimeOf returns when a commit that [Timeline.Commits] gave was made.
func (t *Timeline) TimeOf(c *Commit) (time.Time, error) {
	if c.Version < t.stamped {
		return time.UnixMilli(t.modified[c.Version-t.First]).UTC(), nil
	}
	millis, ok := c.Info.Number(commitTimeMember)
	if !ok {
		return time.Time{}, fault.New("DELTA_MISSING_COMMIT_TIMESTAMP",
			"version %d of %s has no %s, which the table asks for", c.Version, t.log.Dir.Root, commitTimeMember)
	}
	return time.UnixMilli(millis).UTC(), nil
}

// Time returns when a version was committed.
func (t *Timeline) Time(version int64) (time.Time, error) {
	if t.First <= version && version < min(t.stamped, t.Last+1) {
		return t.TimeOf(&Commit{Version: version})
	}
	commits, err := t.Commits(version, version, false)
	if err != nil {
		return time.Time{}, err
	}
	return t.TimeOf(commits[0])
}

// NewestAt returns the version that was the newest at a time. It is below First if the time is before all commits.
func (t *Timeline) NewestAt(at time.Time) (int64, error) {
	found, beyond := t.First-1, t.Last+1
	// The times of files may have been reset by a copy, so they say nothing of a time that has stamped commits.
	if t.First < t.stamped && t.stamped <= t.Last {
		if start, err := t.Time(t.stamped); err != nil {
			return 0, err
		} else if at.Before(start) {
			beyond = t.stamped
		} else {
			found = t.stamped
		}
	}
	for beyond > found+1 {
		middle := (found + beyond) / 2
		if made, err := t.Time(middle); err != nil {
			return 0, err
		} else if made.After(at) {
			beyond = middle
		} else {
			found = middle
		}
	}
	return found, nil
}
