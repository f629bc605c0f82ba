// Package table keeps organized tables: plain Parquet in Hive folders, laid out so that a change's file is known
// without reading, with a data map beside it.
//
// Programs reach tables through package frame, and need this one only for layouts, clauses and results. docs/tables.md describes
// the verbs and the stored format.
//
// Every change, whatever verb asked for it, becomes an edit: rows to add, and the addresses of rows to remove. A file
// that keeps a usual size is patched by one task. The rows of those that split or merge are cut into files anew. All work
// on rows is a plan for the engine's runner, and one commit swaps the files.
package table

import (
	"context"
	"errors"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/cache"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/io/dataset"
	"github.com/keel/keel/io/output"
	"github.com/keel/keel/plan"
)

// Engine is what a table needs of the engine that it is used from.
type Engine struct {
	Runner plan.Runner
	Caches *cache.Set
	// Analyze checks a plan and resolves its names.
	Analyze func(job *exec.Job, root plan.Node) (plan.Node, error)
}

// Table is a folder that holds an organized table, or is about to, as one job sees it. The plans that its methods take
// are not yet analyzed.
type Table struct {
	folder
	engine Engine
}

// At returns the table at a path, and reads nothing.
func (e Engine) At(job *exec.Job, path string) (*Table, error) {
	if path == "" {
		return nil, fault.New("INVALID_PARAMETER_VALUE", "the path of the table is empty")
	}
	store, name, err := dataset.LibraryOf(job).Stores.Find(path)
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		name = trimmed
	}
	return &Table{folder{job: job, store: store, root: name, ctx: job.Context()}, e}, err
}

// Exists reports whether the folder holds an organized table.
func (t *Table) Exists() (bool, error) { return output.IsOrganized(t.ctx, t.store, t.root) }

// Result tells what a change did or, in a dry run, would do.
type Result struct {
	// Version is the one that the change made, or the current one if it made none.
	Version  int64 `json:"version"`
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	// FilesKept stay as they are. FilesRewritten leave the table, and FilesWritten take their place.
	FilesKept      int `json:"files_kept"`
	FilesRewritten int `json:"files_rewritten"`
	FilesWritten   int `json:"files_written"`
	// RowGroupsCopied went into the new files undecoded. In a dry run it and BytesWritten are 0, and FilesWritten is an estimate.
	RowGroupsCopied int64 `json:"row_groups_copied"`
	BytesWritten    int64 `json:"bytes_written"`
	// A partition is named by its values, hidden ones included, such as "day=2024-05-01/region=east".
	PartitionsCreated []string `json:"partitions_created,omitempty"`
	PartitionsEmptied []string `json:"partitions_emptied,omitempty"`
	// Rewritten are the paths, within the table, that FilesRewritten counts. History does not keep them.
	Rewritten []string `json:"-"`
	// Replayed is set if the batch had been applied before. Version is then the one that it made.
	Replayed bool `json:"-"`
}

// attempts is how many other writers a change can lose to before it fails.
const attempts = 10

// errOvertaken reports that another writer has made the version that a change was to make.
var errOvertaken = errors.New("another writer came first")

// change runs work on the current version, and again on a newer one whenever another writer comes first.
func (t *Table) change(current func() (*version, error), work func(base *version) (Result, error)) (Result, error) {
	for range attempts {
		base, err := current()
		if err != nil {
			return Result{}, err
		}
		result, err := work(base)
		if !errors.Is(err, errOvertaken) && !t.failedByRace(base, err) {
			return result, err
		}
		t.job.Warn("another writer changed " + t.root + " first, so the change starts again")
	}
	return Result{}, fault.New("CONCURRENT_TABLE_CHANGE",
		"other writers changed %s first %d times in a row, so this change was not made", t.root, attempts)
}

// failedByRace reports whether an error may be another writer's doing, as when the winner clears what the loser staged.
func (t *Table) failedByRace(base *version, err error) bool {
	if err == nil || errors.Is(err, context.Canceled) || fault.HasClass(err, classCommit) {
		return false
	}
	overtaken, _ := t.exists(versionName(base.Number + 1))
	return overtaken
}
