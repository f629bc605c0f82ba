package organized

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// A table stores no log of its changed rows. They follow from its files: a version's changes are the difference, by
// key, between the rows of the files that left with it and those of the files that came. If version 7 replaced a file
// of the keys 1, 2 and 3 with one of 1, 3 and 4, it deleted 2, inserted 4, and updated 1 and 3 only if they differ.
//
// This file finds those files for a range of versions, and changes_plan.go compares their rows.

// keepsRows lists the operations that may rewrite files, and change no row.
var keepsRows = []string{"add columns", "change columns", "optimize", "checksum", "expire sequences", "vacuum"}

func (c commitRecord) changesRows() bool { return !slices.Contains(keepsRows, c.Operation) }

// Changes implements [logical.History]. It reads the maps of the versions, and the plan reads their rows.
func (t *Table) Changes(start logical.Moment, end *logical.Moment) (plan.Node, error) {
	newest, err := t.lastCommit(false)
	if err != nil {
		return nil, err
	}
	first, last, err := t.rangeOf(newest, start, end)
	if err != nil {
		return nil, err
	}
	final, err := t.earlier(newest, last)
	if err != nil {
		return nil, err
	}
	changes := &changedFiles{final: final}
	if first <= last {
		if err := t.findChanges(changes, first, newest.Oldest); err != nil {
			return nil, err
		}
	}
	return changes.rows()
}

// rangeOf returns the first and the last version of a range. A range of times in which nothing was committed has its
// first after its last.
func (f folder) rangeOf(newest commitRecord, start logical.Moment, end *logical.Moment) (first, last int64, err error) {
	last = newest.Number
	if end != nil {
		if last, err = f.readableAt(newest, *end); err != nil {
			return 0, 0, err
		}
	}
	if start.ByTime {
		first, err = f.newestAt(newest.Number, start.Time.Truncate(time.Microsecond).Add(-1))
		first++
	} else {
		first, err = f.readableAt(newest, start)
	}
	switch {
	case err != nil:
		return 0, 0, err
	case first < newest.Oldest:
		return 0, 0, fault.New(classNoVersion, "the changes of %s since %s start with version %d, and the earliest that "+
			"has not expired is %d", f.dir.Root, start, first, newest.Oldest)
	case end == nil:
	case start.ByTime && end.ByTime && !start.Time.After(end.Time):
	case first > last || start.ByTime && end.ByTime:
		return 0, 0, fault.New("INVALID_PARAMETER_VALUE", "the changes cannot start at %s and end before that, at %s",
			start, end)
	}
	return first, last, nil
}

// versionsAtOnce is how many maps are read side by side, and so about how many are in memory.
const versionsAtOnce = 16

// findChanges goes back from the final version to the first, so that the first obstacle that it meets tells the
// earliest version from which a range can start.
func (f folder) findChanges(changes *changedFiles, first, oldest int64) error {
	for later := changes.final; later.Number >= first; {
		versions, err := f.versionsBefore(later, max(first-1, oldest, later.Number-versionsAtOnce))
		if err != nil {
			return err
		}
		if len(versions) == 1 {
			return f.addOldest(changes, later)
		}
		if err := f.addSteps(changes, versions, first); err != nil {
			return err
		}
		later = versions[len(versions)-1]
	}
	return nil
}

// versionsBefore returns a version, and those before it back to a number.
func (f folder) versionsBefore(later *version, number int64) ([]*version, error) {
	versions := make([]*version, later.Number-number+1)
	versions[0] = later
	return versions, f.job.IO(len(versions)-1, func(_ context.Context, i int) error {
		commit, err := f.readCommit(later.Number - 1 - int64(i))
		if err == nil {
			versions[i+1], err = f.load(commit)
		}
		return err
	})
}

// addOldest adds the changes of a version that has none before it to compare with.
func (f folder) addOldest(changes *changedFiles, v *version) error {
	if !v.changesRows() {
		return nil
	}
	if v.Number > 1 {
		return fault.New(classNoVersion,
			"the changes of version %d of %s are no longer known, since version %d has expired. "+
				"Start from version %d", v.Number, f.dir.Root, v.Number-1, v.Number+1)
	}
	files, err := v.filesOf(v.allShards())
	changes.add(nil, v, swap{came: files})
	return err
}

// addSteps adds the changes from each of the versions, which go back in time, to the one that follows it.
func (f folder) addSteps(changes *changedFiles, versions []*version, first int64) error {
	steps := len(versions) - 1
	for i, after := range versions[:steps] {
		from := after.Number
		if after.changesRows() {
			from++
		}
		if how := obstacle(versions[i+1], after); how != "" && first < from {
			return fault.New("INCOMPATIBLE_TABLE_CHANGES", "version %d of %s %s, so no range of changes can cross it. "+
				"Start from version %d, or end at version %d", after.Number, f.dir.Root, how, from, after.Number-1)
		}
	}
	swaps := make([]swap, steps)
	var waits []func() error
	for i, after := range versions[:steps] {
		if after.changesRows() {
			waits = append(waits, f.job.Start(func() (err error) {
				swaps[i], err = swapped(versions[i+1], after)
				return err
			}))
		}
	}
	if err := errors.Join(list.Map(waits, func(wait func() error) error { return wait() })...); err != nil {
		return err
	}
	for i, files := range swaps {
		changes.add(versions[i+1], versions[i], files)
	}
	return nil
}

// obstacle says what keeps the rows of a version from being read as rows of the next, or returns "".
func obstacle(before, after *version) string {
	for i, old := range before.schema {
		switch at := spelling.IndexOfField(after.schema, old.Name); {
		// A change of columns adds and moves none, so one in another place took the name of another.
		case at < 0 || at != i && after.Operation == "change columns" && len(after.schema) == len(before.schema):
			return fmt.Sprintf("renamed or dropped the column `%s`", old.Name)
		case !merge.HoldsAll(after.schema[at].Type, old.Type):
			return fmt.Sprintf("changed the column `%s` from %s to %s", old.Name, old.Type, after.schema[at].Type)
		}
	}
	keyOf := func(v *version) []string {
		return slices.Sorted(slices.Values(list.Map(v.Layout.Key, strings.ToLower)))
	}
	if !slices.Equal(keyOf(before), keyOf(after)) {
		return "has another key"
	}
	return ""
}

// swap is the files that left with a version, and those that came.
type swap struct{ left, came []numbered }

// swapped reads only the shards that the versions do not share.
func swapped(before, after *version) (swap, error) {
	old, err := before.filesOf(shardsNotIn(before, after))
	if err != nil {
		return swap{}, err
	}
	now, err := after.filesOf(shardsNotIn(after, before))
	return swap{left: filesNotIn(old, now), came: filesNotIn(now, old)}, err
}

func shardsNotIn(v, other *version) []int {
	shared := make(map[string]bool, len(other.entries))
	for _, entry := range other.entries {
		shared[entry.ID] = true
	}
	return list.Filter(v.allShards(), func(shard int) bool { return !shared[v.entries[shard].ID] })
}

func filesNotIn(files, others []numbered) []numbered {
	shared := idsOf(entriesOf(others))
	return list.Filter(files, func(file numbered) bool { return !shared[file.ID] })
}

// changedFiles is the files that left and came in a range of versions. A file's number is that of its row in commits.
type changedFiles struct {
	// final is the last version of the range, whose columns the changes have.
	final      *version
	left, came []fileSet
	// commits has a row of [commitsSchema] for each version that swapped files.
	commits []plans.Tuple
}

// fileSet is files of any versions that have the columns and layout of one, so that one scan reads them all.
type fileSet struct {
	reader *version
	files  []numbered
}

func (c *changedFiles) add(before, after *version, files swap) {
	if len(files.left)+len(files.came) == 0 {
		return
	}
	number := len(c.commits)
	c.left = withFiles(c.left, before, files.left, number)
	c.came = withFiles(c.came, after, files.came, number)
	c.commits = append(c.commits,
		list.Map([]int64{int64(number), after.Number, after.Time.UnixMicro()}, types.IntValue))
}

func withFiles(sets []fileSet, v *version, files []numbered, number int) []fileSet {
	if len(files) == 0 {
		return sets
	}
	if len(sets) == 0 || !reflect.DeepEqual(sets[len(sets)-1].reader.definition, v.definition) {
		sets = append(sets, fileSet{reader: v})
	}
	set := &sets[len(sets)-1]
	for _, file := range files {
		// A copy lets go of the rest of its shard.
		set.files = append(set.files, numbered{new(*file.dataFile), number})
	}
	return sets
}
