package organized

import (
	"context"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// newestAt returns the number of the version that was the newest at a time, or 0 if the table did not exist yet. That
// version may have expired.
func (f folder) newestAt(last int64, at time.Time) (int64, error) {
	found, beyond := int64(0), last+1
	for beyond > found+1 {
		middle := (found + beyond) / 2
		commit, err := f.readCommit(middle)
		switch {
		case err != nil:
			return 0, err
		case commit.Time.After(at):
			beyond = middle
		default:
			found = middle
		}
	}
	return found, nil
}

// Location implements [logical.History].
func (t *Table) Location() string { return t.dir.Root }

// RowsAt implements [logical.History].
func (t *Table) RowsAt(at logical.Moment) (plan.Node, error) {
	rows, err := t.OpenAt(at)
	return plan.Scan{Dataset: rows}, err
}

// OpenAt returns the version of a moment as a dataset.
func (t *Table) OpenAt(at logical.Moment) (exec.Dataset, error) {
	number, err := t.VersionAt(at)
	if err != nil {
		return nil, err
	}
	return t.Open(number)
}

// RestoreTo is [Table.Restore] of the version of a moment.
func (t *Table) RestoreTo(at logical.Moment) (table.Result, error) {
	number, err := t.VersionAt(at)
	if err != nil {
		return table.Result{}, err
	}
	return t.Restore(number)
}

// VersionAt returns the number of the version of a moment, which for a time is the one that was the newest then. It
// fails unless that version can be read.
func (t *Table) VersionAt(at logical.Moment) (int64, error) {
	last, err := t.lastCommit(false)
	if err != nil {
		return 0, err
	}
	// The clock of the last writer may be ahead of this one.
	if at.ByTime && at.Time.After(time.Now()) && at.Time.After(last.Time) {
		return 0, fault.New(classNoVersion, "%s is in the future. The last version of %s is %d, of %s",
			at, t.dir.Root, last.Number, logical.MomentAt(last.Time))
	}
	return t.readableAt(last, at)
}

const classNoVersion = "TABLE_VERSION_NOT_FOUND"

func (f folder) readableAt(last commitRecord, at logical.Moment) (int64, error) {
	if !at.ByTime {
		if at.Version < last.Oldest || at.Version > last.Number {
			return 0, fault.New(classNoVersion, "%s has the versions from %d to %d, and not %d",
				f.dir.Root, last.Oldest, last.Number, at.Version)
		}
		return at.Version, nil
	}
	// History shows whole microseconds, and a time that it shows must find its version.
	number, err := f.newestAt(last.Number, at.Time.Truncate(time.Microsecond).Add(time.Microsecond-1))
	if err != nil || number >= last.Oldest {
		return number, err
	}
	oldest, err := f.readCommit(last.Oldest)
	if err != nil {
		return 0, err
	}
	return 0, fault.New(classNoVersion, "%s is before the earliest version that %s has, which is %d, of %s",
		at, f.dir.Root, oldest.Number, logical.MomentAt(oldest.Time))
}

var versionsSchema = types.Schema{
	{Name: "version", Type: types.Long}, {Name: "timestamp", Type: types.Timestamp},
	{Name: "operation", Type: types.String}, {Name: "batch_id", Type: types.String},
	{Name: "inserted", Type: types.Long}, {Name: "updated", Type: types.Long}, {Name: "deleted", Type: types.Long},
	{Name: "skipped", Type: types.Long}, {Name: "rows", Type: types.Long},
	{Name: "files_rewritten", Type: types.Long}, {Name: "files_written", Type: types.Long},
	{Name: "bytes_written", Type: types.Long},
}

// Versions implements [logical.History]. Operations are in upper case, as Delta's are.
func (t *Table) Versions(limit int64) (plan.Node, error) {
	last, err := t.lastCommit(false)
	if err != nil {
		return nil, err
	}
	count := last.Number - last.Oldest + 1
	if limit != plan.NoLimit {
		count = min(count, limit)
	}
	rows := make([]plans.Tuple, count)
	err = t.job.IO(len(rows), func(_ context.Context, i int) error {
		commit, err := t.readCommit(last.Number - int64(i))
		rows[i] = commit.versionRow()
		return err
	})
	return plans.Constants(versionsSchema, rows), err
}

func (c commitRecord) versionRow() plans.Tuple {
	var batchID types.Value
	if c.Batch != nil && c.Batch.ID != "" {
		batchID = types.TextValue(c.Batch.ID)
	}
	r := c.Result
	counts := []int64{
		r.Inserted, r.Updated, r.Deleted, r.Skipped, c.Rows, int64(r.FilesRewritten), int64(r.FilesWritten), r.BytesWritten,
	}
	row := plans.Tuple{
		types.IntValue(c.Number), types.IntValue(c.Time.UnixMicro()), types.TextValue(strings.ToUpper(c.Operation)), batchID,
	}
	return append(row, list.Map(counts, types.IntValue)...)
}
