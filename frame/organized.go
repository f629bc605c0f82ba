package frame

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/table"
)

// OrganizedTable is a folder of plain Parquet files that are laid out so that a change touches only those that hold its
// rows. [DataFrame.Organize] makes one.
type OrganizedTable struct{ VersionedTable }

// OrganizedTable returns the table at a path, and reads nothing.
func (e *Engine) OrganizedTable(path string) OrganizedTable {
	return OrganizedTable{VersionedTable{e, versioned.Organized, path}}
}

func onOrganized[T any](
	ctx context.Context, t OrganizedTable, name string, work func(*organized.Table) (T, error), frames ...DataFrame,
) (T, error) {
	return onTable(ctx, t.VersionedTable, name, func(files versioned.OrganizedTable) (T, error) {
		return work(files.Table)
	}, frames...)
}

// Organize stores the rows as an organized table, in a folder that is empty or missing. A key that is null or repeats
// is an error. It takes the option [Overwrite], which makes the rows the next version of a table that exists.
func (df DataFrame) Organize(
	ctx context.Context, path string, layout table.Layout, options ...WriteOption,
) (table.Result, error) {
	o := newTarget(path, options)
	hasOthers := o.Format != "" || len(o.Options) > 0 || o.HasLayout()
	if o.Mode != output.FailIfPresent && o.Mode != output.Overwrite || hasOthers {
		return table.Result{}, badArgument("Organize takes no option but Overwrite: the layout says all else")
	}
	return onOrganized(ctx, df.engine.OrganizedTable(path), "Organize", func(t *organized.Table) (table.Result, error) {
		return t.Organize(df.node, layout, o.Mode == output.Overwrite)
	}, df)
}

// Adopt makes a folder of Parquet files an organized table, in place. It reads their footers and the layout's columns,
// and changes no file. The layout's partitions are those of the folders. A key that is null or repeats is an error.
func (t OrganizedTable) Adopt(ctx context.Context, layout table.Layout) (table.Result, error) {
	return onOrganized(ctx, t, "Adopt", func(files *organized.Table) (table.Result, error) {
		return files.Adopt(layout)
	})
}

// ReadVersion returns the rows of a version that no vacuum has expired. Versions count from 1, and 0 is the last.
func (t OrganizedTable) ReadVersion(version int64) DataFrame {
	if version == 0 {
		return t.Read()
	}
	return t.readAt(logical.Moment{Version: version})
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

// Files returns the data map, with a row for each file: its path, partition, first and last value of the ordering
// column, first_key and last_key, rows, bytes, checksum, and whether it is loose.
func (t OrganizedTable) Files() DataFrame {
	return fromTable(t.VersionedTable, "Files", versioned.OrganizedTable.Map)
}

// Layout returns how the table is laid out.
func (t OrganizedTable) Layout(ctx context.Context) (table.Layout, error) {
	return onOrganized(ctx, t, "Layout", func(files *organized.Table) (table.Layout, error) {
		_, layout, err := files.Describe()
		return layout, err
	})
}

// Verify reads the files and checks them against the data map. What is wrong is in the report, and is no error.
func (t OrganizedTable) Verify(ctx context.Context, check table.Check) (table.Report, error) {
	return onOrganized(ctx, t, "Verify", func(files *organized.Table) (table.Report, error) {
		return files.Verify(check, nil)
	})
}

// VerifyAgainst is Verify, and then compares each partition's checksum with that of a source's rows in the table's
// types. A value that those cannot hold is an error.
func (t OrganizedTable) VerifyAgainst(ctx context.Context, source DataFrame, check table.Check) (table.Report, error) {
	return onOrganized(ctx, t, "Verify", func(files *organized.Table) (table.Report, error) {
		return files.Verify(check, source.node)
	}, source)
}

// Rebuild makes a lost or damaged data map anew from the footers of the files. History starts again from there.
// A sound table is left as it is, and one whose files are not those of its last version is refused.
func (t OrganizedTable) Rebuild(ctx context.Context) (table.Result, error) {
	return onOrganized(ctx, t, "Rebuild", func(files *organized.Table) (table.Result, error) {
		return files.Rebuild(false)
	})
}

// RebuildAsFound is like Rebuild, but takes the files that are there. The rows of those that are missing are lost for
// good.
func (t OrganizedTable) RebuildAsFound(ctx context.Context) (table.Result, error) {
	return onOrganized(ctx, t, "Rebuild", func(files *organized.Table) (table.Result, error) {
		return files.Rebuild(true)
	})
}

func (e *Engine) organizedVersion(job *exec.Job, folder string) (int64, error) {
	files, err := organized.At(e.tables(), job, folder)
	if err != nil {
		return 0, err
	}
	return files.Settle()
}
