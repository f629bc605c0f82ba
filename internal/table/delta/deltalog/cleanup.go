package deltalog

import (
	"slices"
	"time"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/io/storage"
)

// expireLog deletes what lies before the checkpoint from which all versions within the log's retention can be read.
func (s *Snapshot) expireLog(now time.Time) error {
	retention, err := s.retention(logRetentionKey, 30*day)
	if err != nil || !s.flag(logCleanupKey, true) {
		return err
	}
	cutoff := now.Add(-retention).UTC().Truncate(day)
	if len(s.listing.commits) == 0 || s.listing.commits[0].Modified.After(cutoff) {
		return nil
	}
	found, err := s.Log.list()
	if err != nil {
		return err
	}
	expired := int64(-1)
	for _, commit := range found.commits {
		if commit.Modified.After(cutoff) || commit.version > s.Version {
			break
		}
		expired = commit.version
	}
	after := slices.IndexFunc(found.checkpoints, func(c checkpoint) bool { return c.version > expired })
	if after == 0 || len(found.checkpoints) == 0 {
		return nil
	} else if after < 0 {
		after = len(found.checkpoints)
	}
	// The commits go only if what stands for them can be read.
	oldest := found.checkpoints[after-1]
	_, stored, err := s.Log.openCheckpoint(oldest)
	if err == nil {
		_, err = s.Log.readStored(stored, addColumn)
	}
	if err != nil {
		return err
	}
	// The oldest go first, so that what is left has no gap.
	doomed := list.Filter(found.all, func(file logFile) bool { return file.version < oldest.version })
	for _, file := range doomed {
		if err := s.Log.Dir.Remove(file.Name); err != nil {
			return err
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	kept := list.Filter(found.checkpoints, func(c checkpoint) bool { return c.version >= oldest.version })
	return s.Log.expireSidecars(kept, now.UTC().Truncate(day).Add(-day))
}

// expireSidecars deletes the sidecars that no checkpoint has, but for new ones, whose checkpoint may be under way.
func (l Log) expireSidecars(kept []checkpoint, cutoff time.Time) error {
	entries, err := l.Dir.List(sidecarFolder)
	entries = list.Filter(entries, func(e storage.Entry) bool { return !e.IsFolder && e.Modified.Before(cutoff) })
	if err != nil || len(entries) == 0 {
		return err
	}
	for _, c := range kept {
		_, stored, err := l.openCheckpoint(c)
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, func(e storage.Entry) bool {
			return slices.ContainsFunc(stored.parquet, func(used storage.Entry) bool { return used.Name == e.Name })
		})
	}
	return folderops.Each(l.Dir.Job, entries, func(e storage.Entry) error { return l.Dir.Remove(e.Name) })
}
