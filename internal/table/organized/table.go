// Package organized reads, changes and checks the tables that package table describes. Each has a data map beside it.
//
// Package merge turns every change into an edit. A file that keeps a usual size is then patched by one task. The rows
// of those that split or merge are cut into files anew. One commit swaps the files.
//
// The data map lists each file with its range of rows. It has two levels: a root, which lists shards, and the shards,
// which each list a few hundred files. So a small change reads and writes little of it. The ranges of tidy files are
// disjoint. Adopted files are loose: they may overlap, and so can only lose rows, until an optimize makes them tidy.
//
// Beside the map a table keeps ledgers, of the last sequence of each changed key and of the feed files that it took.
package organized

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/marks"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
)

// Table is a folder that holds an organized table, or is about to, as one job sees it. The plans that its methods take
// are not yet analyzed.
type Table struct {
	folder
	merge.Table
}

// At returns the table at a path, and reads nothing.
func At(e plans.Engine, job *exec.Job, path string) (*Table, error) {
	if path == "" {
		return nil, fault.New("INVALID_PARAMETER_VALUE", "the path of the table is empty")
	}
	store, name, err := dataset.LibraryOf(job).Stores.Find(path)
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		name = trimmed
	}
	t := &Table{folderAt(job, store, name), merge.Table{Runner: plans.Runner{Job: job, Engine: e}, Path: name}}
	t.Change = func(work func(merge.Version) (table.Result, error)) (table.Result, error) {
		return t.change(t.current, func(v *version) (table.Result, error) { return work(target{t, v}) })
	}
	return t, err
}

// Exists reports whether the folder holds an organized table.
func (t *Table) Exists() (bool, error) { return marks.IsOrganized(t.dir.Ctx, t.dir.Store, t.dir.Root) }

// errOvertaken reports that another writer has made the version that a change was to make.
var errOvertaken = errors.New("another writer came first")

// change runs work on the current version, and again on a newer one whenever another writer comes first.
func (t *Table) change(
	current func() (*version, error), work func(base *version) (table.Result, error),
) (table.Result, error) {
	for range merge.Attempts {
		base, err := current()
		if err != nil {
			return table.Result{}, err
		}
		result, err := work(base)
		if errors.Is(err, calendar.ErrNanoseconds) && base.hasLooseFiles() {
			err = fmt.Errorf("%w. If it is an adopted file, UPDATE the column to date_trunc('microsecond', …) first", err)
		}
		if !errors.Is(err, errOvertaken) && !t.failedByRace(base, err) {
			return result, err
		}
		t.job.Warn("another writer changed " + t.dir.Root + " first, so the change starts again")
	}
	return table.Result{}, fault.New("CONCURRENT_TABLE_CHANGE",
		"other writers changed %s first %d times in a row, so this change was not made", t.dir.Root, merge.Attempts)
}

// failedByRace reports whether an error may be another writer's doing, as when the winner clears what the loser staged.
func (t *Table) failedByRace(base *version, err error) bool {
	if err == nil || errors.Is(err, context.Canceled) || fault.HasClass(err, classCommit) {
		return false
	}
	overtaken, _ := t.dir.Exists(versionName(base.Number + 1))
	return overtaken
}
