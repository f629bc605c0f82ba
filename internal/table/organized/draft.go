package organized

import (
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/keel/keel/internal/base/list"
)

// draft is a version that is being staged.
type draft struct {
	folder
	base   *version
	record commitRecord
	root   rootRecord
	ids    atomic.Int64
	// added and removed are the data files that the commit moves in and out.
	added, removed []dataFile
	// shards are the parts of the map that are to be written, by ID. parts are the IDs of those that are staged already.
	shards map[string][]dataFile
	parts  []string
	// proposed is set once the version may exist, after which nothing staged may be deleted.
	proposed bool
}

// newDraft starts the version after base, with the same files so far. The caller must close it.
func (f folder) newDraft(base *version, operation string) *draft {
	const randomLetters = 12
	number := base.Number + 1
	d := &draft{folder: f, base: base, shards: map[string][]dataFile{}}
	d.record = commitRecord{Number: number, Operation: operation, Oldest: max(base.Oldest, 1), Undone: base.Undone,
		Writer: fmt.Sprintf("%06d-%s", number, strings.ToLower(rand.Text()[:randomLetters]))}
	d.root = rootRecord{Shards: base.entries, carried: base.carried}
	return d
}

func (d *draft) newID() string { return fmt.Sprintf("%s-%06d", d.record.Writer, d.ids.Add(1)) }

// addShard notes a shard to be written, and returns its ID.
func (d *draft) addShard(files []dataFile) string {
	id := d.newID()
	d.shards[id] = files
	return id
}

// mapOf returns a map whose shards may be the draft's own.
func (d *draft) mapOf(entries []shardEntry) *dataMap {
	m := newDataMap(d.folder, entries)
	for i, entry := range entries {
		if files, ok := d.shards[entry.ID]; ok {
			m.shards[i] = func() ([]dataFile, error) { return files, nil }
		}
	}
	return m
}

// soFar returns the version as it would be now, for a change that has several steps.
func (d *draft) soFar(s *shape) *version {
	return &version{d.base.commitRecord, s, d.mapOf(d.root.Shards), d.root.carried}
}

// swap puts staged files in the place of some of v's, where v is the version so far.
func (d *draft) swap(v *version, removed []numbered, added []dataFile) (err error) {
	d.root.Shards, err = v.replacing(removed, added, d.addShard)
	gone, staged := entriesOf(removed), idsOf(d.added)
	isGone := idsOf(gone)
	d.added = append(slices.DeleteFunc(d.added, func(f dataFile) bool { return isGone[f.ID] }), added...)
	d.removed = append(d.removed, list.Filter(gone, func(f dataFile) bool { return !staged[f.ID] })...)
	return err
}

// swapAll makes staged files the table's only ones. It is a draft's first step.
func (d *draft) swapAll(s *shape, files []dataFile) (err error) {
	if d.removed, err = d.base.allFiles(); err != nil {
		return err
	}
	d.added = files
	d.root.Shards, err = s.cutShards(slices.Clone(files), d.addShard)
	return err
}

// Close deletes what was staged for a version that was not made.
func (d *draft) Close() {
	if d.proposed {
		return
	}
	f := d.uncancelled()
	if err := f.dir.RemoveAll(path.Join(stagedFolder, d.record.Writer)); err == nil && d.base.Number == 0 {
		f.dir.RemoveIfEmpty(stagedFolder)
	}
}
