package frame

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// ReadVersion returns the rows of a version that no vacuum has expired. Versions count from 1, and 0 is the last.
func (t OrganizedTable) ReadVersion(version int64) DataFrame {
	return t.frame("Read", func(files *organized.Table) (plan.Node, error) {
		rows, err := files.Open(version)
		return plan.Scan{Dataset: rows}, err
	})
}

// ReadAsOf returns the rows of the version that was the newest at a time, which must not be in the future.
func (t OrganizedTable) ReadAsOf(at time.Time) DataFrame {
	return t.frame("Read", func(files *organized.Table) (plan.Node, error) { return files.RowsAt(logical.MomentAt(at)) })
}

// Changes returns the rows that the versions from first to last inserted, updated and deleted, in no order. A last of
// 0 is the newest. The columns are those of the last, and then _change_type, _commit_version and _commit_timestamp.
// The type is "insert" or "delete" or, for the two rows of an update, "update_preimage" and "update_postimage".
func (t OrganizedTable) Changes(first, last int64) DataFrame {
	if last == 0 {
		return t.changes(logical.Moment{Version: first}, nil)
	}
	return t.changes(logical.Moment{Version: first}, &logical.Moment{Version: last})
}

// ChangesBetween is [OrganizedTable.Changes] of the versions that were committed from start to end, both included. The
// zero time is no end.
func (t OrganizedTable) ChangesBetween(start, end time.Time) DataFrame {
	if end.IsZero() {
		return t.changes(logical.MomentAt(start), nil)
	}
	return t.changes(logical.MomentAt(start), new(logical.MomentAt(end)))
}

func (t OrganizedTable) changes(start logical.Moment, end *logical.Moment) DataFrame {
	return t.frame("Changes", func(files *organized.Table) (plan.Node, error) { return files.Changes(start, end) })
}

// History returns the versions that can be read and restored, the oldest first.
func (t OrganizedTable) History(ctx context.Context) ([]table.Commit, error) {
	return onTable(ctx, t, "History", (*organized.Table).History)
}

// Restore makes a new version with the rows of an earlier one.
func (t OrganizedTable) Restore(ctx context.Context, version int64) (table.Result, error) {
	return onTable(ctx, t, "Restore", func(files *organized.Table) (table.Result, error) { return files.Restore(version) })
}

// RestoreAsOf is [OrganizedTable.Restore] of the version that was the newest at a time.
func (t OrganizedTable) RestoreAsOf(ctx context.Context, at time.Time) (table.Result, error) {
	return onTable(ctx, t, "Restore", func(files *organized.Table) (table.Result, error) {
		return files.RestoreTo(logical.MomentAt(at))
	})
}

// Optimize joins small files, and rewrites adopted ones so that no ranges overlap. It changes no row.
func (t OrganizedTable) Optimize(ctx context.Context, optimization table.Optimization) (table.Result, error) {
	return onTable(ctx, t, "Optimize", func(files *organized.Table) (table.Result, error) {
		return files.Optimize(optimization)
	})
}

// ExpireSequences forgets the sequences that merges applied longer ago than the retention. A change that is too old to
// judge without them is then refused.
func (t OrganizedTable) ExpireSequences(ctx context.Context, retention time.Duration) (table.Result, error) {
	return onTable(ctx, t, "ExpireSequences", func(files *organized.Table) (table.Result, error) {
		return files.ExpireSequences(retention)
	})
}

// Vacuum expires the versions that were replaced longer ago than the retention, and deletes the files that only they
// need. A scan that is still reading such a version fails.
func (t OrganizedTable) Vacuum(ctx context.Context, retention time.Duration) (table.Vacuumed, error) {
	return onTable(ctx, t, "Vacuum", func(files *organized.Table) (table.Vacuumed, error) {
		return files.Vacuum(retention)
	})
}

// openOrganized returns nil if a read is not of an organized table as a whole.
func (e *Engine) openOrganized(job *exec.Job, read plan.Read) (exec.Dataset, error) {
	options := option.NewSet(read.Options)
	moment, err := momentOf(options, job.Settings.Zone)
	if err != nil {
		return nil, err
	}
	var files *organized.Table
	isParquet := read.Format == "" || strings.EqualFold(read.Format, "parquet")
	isWhole := len(read.Paths) == 1 && read.Files == nil && !dataset.ChoosesFiles(read.Options)
	if isWhole && isParquet && read.Options["schema"] == "" {
		files = organized.Find(e.tables(), job, read.Paths[0])
	}
	if files == nil && moment != nil {
		return nil, fault.New("INVALID_OPTIONS", "the options versionAsOf and timestampAsOf need an organized table, "+
			"which is read as a whole and with its own schema")
	} else if files == nil {
		return nil, nil
	}
	if err := options.Finish(option.ReadingParquet); err != nil {
		return nil, err
	}
	if moment == nil {
		return files.Open(0)
	}
	return files.OpenAt(*moment)
}

// momentOf returns nil if the options choose no earlier version.
func momentOf(options *option.Set, zone *time.Location) (*logical.Moment, error) {
	version, byVersion := options.Lookup("versionAsOf")
	timestamp, byTime := options.Lookup("timestampAsOf")
	switch {
	case byVersion && byTime:
		return nil, fault.New("INVALID_OPTIONS", "the options versionAsOf and timestampAsOf exclude each other")
	case byVersion:
		number, err := strconv.ParseInt(version, 10, 64)
		if err != nil {
			return nil, fault.New("INVALID_OPTIONS", "the option versionAsOf is the number of a version, and not %q", version)
		}
		return &logical.Moment{Version: number}, nil
	case byTime:
		instant, ok := calendar.ParseTimestamp(timestamp, zone)
		if !ok {
			return nil, fault.New("INVALID_OPTIONS", "the option timestampAsOf is a date or a time, and not %q", timestamp)
		}
		return new(logical.MomentAt(time.UnixMicro(instant))), nil
	}
	return nil, nil
}
