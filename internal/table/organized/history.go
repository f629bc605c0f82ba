package organized

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/folderops"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/table"
)

// History returns the versions that can be read and restored, the oldest first.
func (t *Table) History() ([]table.Commit, error) {
	last, err := t.lastCommit(false)
	if err != nil {
		return nil, err
	}
	commits, err := t.commitsUpTo(last)
	return list.Map(commits, func(c commitRecord) table.Commit {
		return table.Commit{
			Result: c.Result, Time: c.Time, Operation: c.Operation, BatchID: cmp.Or(c.Batch, &merge.Batch{}).ID, Rows: c.Rows,
		}
	}), err
}

func (f folder) commitsUpTo(last commitRecord) ([]commitRecord, error) {
	commits := make([]commitRecord, last.Number-last.Oldest+1)
	return commits, f.job.IO(len(commits), func(_ context.Context, i int) (err error) {
		commits[i], err = f.readCommit(last.Oldest + int64(i))
		return err
	})
}

// Restore makes a new version with the rows, columns, layout and memories of an earlier one.
func (t *Table) Restore(number int64) (table.Result, error) {
	return t.change(t.current, func(base *version) (table.Result, error) {
		old, err := t.earlier(base.commitRecord, number)
		if err != nil || number == base.Number {
			return table.Result{Version: base.Number, FilesKept: base.fileCount()}, err
		}
		files, err := old.allFiles()
		if err != nil {
			return table.Result{}, err
		}
		present, err := base.allFiles()
		if err != nil {
			return table.Result{}, err
		}
		d := t.newDraft(base, "restore")
		defer d.Close()
		d.record.Undone = append(slices.Clip(old.Undone), [2]int64{number + 1, base.Number})
		d.root.Touched, d.root.TouchedSome = nil, false
		d.root.Memories = old.Memories
		isPresent, isWanted := idsOf(present), idsOf(files)
		var returning []*dataFile
		for i := range files {
			if !isPresent[files[i].ID] {
				returning = append(returning, &files[i])
			}
		}
		// A file never returns to a name that it has left, so it comes back as a copy.
		err = t.job.IO(len(returning), func(_ context.Context, i int) error {
			file, names := returning[i], returning[i].names()
			file.ID = d.newID()
			file.Path = old.filePath(file.ID, file.group())
			return t.dir.Copy(stagedName(file.ID), file.Bytes, names...)
		})
		if err != nil {
			return table.Result{}, fmt.Errorf("copying the files of version %d: %w", number, err)
		}
		d.added = list.Map(returning, func(f *dataFile) dataFile { return *f })
		if d.root.Shards, err = old.cutShards(files, d.addShard); err != nil {
			return table.Result{}, err
		}
		d.removed = list.Filter(present, func(f dataFile) bool { return !isWanted[f.ID] })
		return d.commit(old.shape, table.Result{FilesKept: len(present) - len(d.removed), FilesRewritten: len(d.removed)})
	})
}

// Vacuum expires the versions that were replaced longer ago than the retention, and deletes what only they need.
func (t *Table) Vacuum(retention time.Duration) (table.Vacuumed, error) {
	if retention < 0 {
		return table.Vacuumed{}, fault.New("INVALID_PARAMETER_VALUE", "the retention cannot be negative")
	}
	var kept []commitRecord
	_, err := t.change(t.current, func(base *version) (_ table.Result, err error) {
		if kept, err = t.commitsUpTo(base.commitRecord); err != nil {
			return table.Result{}, err
		}
		// A vacuum's version has the files of the one before it, so expiring only that one would free nothing.
		frees := false
		for ; len(kept) > 1 && time.Since(kept[1].Time) >= retention; kept = kept[1:] {
			frees = frees || kept[1].Operation != "vacuum"
		}
		if !frees {
			kept, err = t.commitsUpTo(base.commitRecord)
			return table.Result{}, err
		}
		// The expiry is itself a commit, so that it cannot cross a restore.
		d := t.newDraft(base, "vacuum")
		defer d.Close()
		d.record.Oldest = kept[0].Number
		return d.commit(base.shape, table.Result{FilesKept: base.fileCount()})
	})
	if err != nil {
		return table.Vacuumed{}, err
	}
	return t.deleteUnused(kept)
}

// neededBy returns the IDs of the files and the parts of the map that some versions need.
func (t *Table) neededBy(versions []commitRecord) (map[string]bool, error) {
	needed := map[string]bool{}
	for _, commit := range versions {
		v, err := t.load(commit)
		if err != nil {
			return nil, err
		}
		needed[rootID(commit.Writer)] = true
		shards, err := shardsOf(v.Ledgers())
		if err != nil {
			return nil, err
		}
		if err := t.addNeeded(needed, append(shards, v.entries...)); err != nil {
			return nil, err
		}
	}
	return needed, nil
}

// addNeeded enters the IDs of some shards and of their files. It reads only those that are not yet there.
func (f folder) addNeeded(needed map[string]bool, shards []shardEntry) error {
	var unread []shardEntry
	for _, shard := range shards {
		if !needed[shard.ID] {
			needed[shard.ID], unread = true, append(unread, shard)
		}
	}
	files, err := newDataMap(f, unread).allFiles()
	maps.Copy(needed, idsOf(files))
	return err
}

// deleteUnused deletes what none of the versions needs, and no later one made.
func (t *Table) deleteUnused(versions []commitRecord) (table.Vacuumed, error) {
	needed, err := t.neededBy(versions)
	if err != nil {
		return table.Vacuumed{}, err
	}
	freed := table.Vacuumed{Oldest: versions[0].Number}
	for _, name := range []string{retainedFolder, mapFolder} {
		entries, err := t.dir.List(name)
		if err != nil {
			return freed, err
		}
		entries = list.Filter(entries, func(entry storage.Entry) bool {
			number, ok := versionOf(path.Base(entry.Name))
			return ok && number <= versions[len(versions)-1].Number && !needed[path.Base(entry.Name)]
		})
		remove := func(entry storage.Entry) error { return t.dir.Remove(entry.Name) }
		if err := folderops.Each(t.job, entries, remove); err != nil {
			return freed, err
		}
		for _, entry := range entries {
			freed.Files += vector.Bit(name == retainedFolder)
			freed.Bytes += entry.Size
		}
	}
	return freed, nil
}
