package frame

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/option"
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

// History returns the versions that can be read and restored, the oldest first.
func (t OrganizedTable) History(ctx context.Context) ([]table.Commit, error) {
	return onTable(ctx, t, "History", (*organized.Table).History)
}

// Restore makes a new version with the rows of an earlier one.
func (t OrganizedTable) Restore(ctx context.Context, version int64) (table.Result, error) {
	return onTable(ctx, t, "Restore", func(files *organized.Table) (table.Result, error) { return files.Restore(version) })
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
	text, travels := read.Options["versionasof"]
	var files *organized.Table
	isParquet := read.Format == "" || strings.EqualFold(read.Format, "parquet")
	if len(read.Paths) == 1 && read.Files == nil && isParquet && read.Options["schema"] == "" && !dataset.ChoosesFiles(read.Options) {
		files = e.tables().Find(job, read.Paths[0])
	}
	version, err := strconv.ParseInt(text, 10, 64)
	if travels && (files == nil || err != nil || version < 1) {
		return nil, fault.New("INVALID_OPTIONS", "the option versionAsOf takes the number of a version of an organized table")
	} else if files == nil {
		return nil, nil
	}
	options := option.NewSet(read.Options)
	options.Lookup("versionAsOf")
	if _, ok := options.Lookup("timestampAsOf"); ok {
		return nil, fault.Unsupported("the option timestampAsOf. keel history shows which version to give as versionAsOf")
	} else if err := options.Finish(option.ReadingParquet); err != nil {
		return nil, err
	}
	return files.Open(version)
}
