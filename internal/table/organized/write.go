package organized

import (
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// Find returns nil if the path is not an organized table's.
func Find(e plans.Engine, job *exec.Job, path string) *Table {
	// What keeps a path from being looked at is reported by whoever goes on to read or write it.
	if files, err := At(e, job, path); err == nil {
		if exists, _ := files.Exists(); exists {
			return files
		}
	}
	return nil
}

// Write appends to an organized table or replaces its rows, and reports false for any other write.
func Write(
	e plans.Engine, job *exec.Job, rows plan.Node, to write.Target,
) (_ output.Manifest, isOrganized bool, err error) {
	isParquet := to.Format == "" || to.Format == "organized" || strings.EqualFold(to.Format, "parquet")
	if !isParquet || to.HasLayout() || to.Mode == output.FailIfPresent {
		return output.Manifest{}, false, nil
	}
	files := Find(e, job, to.Path)
	if files == nil {
		return output.Manifest{}, false, nil
	}
	if _, ok := to.Options["replacewhere"]; ok {
		return output.Manifest{}, true, fault.Unsupported(
			"the option replaceWhere. Use MERGE, or INSERT OVERWRITE with a PARTITION clause")
	}
	config := job.Settings
	if mode, ok := to.Options["partitionoverwritemode"]; ok {
		if err := config.Set(settings.OverwriteModeKey, mode); err != nil {
			return output.Manifest{}, true, err
		}
	}
	var result table.Result
	switch {
	case to.Mode == output.Append:
		result, err = files.Insert(rows)
	case to.Mode == output.OverwriteLeaves || config.DynamicOverwrite:
		result, err = files.ReplacePartitions(rows, expr.Lit(true), true)
	default:
		result, err = files.Replace(rows)
	}
	whole := output.Output{Folder: to.Path, Rows: result.Inserted, Bytes: result.BytesWritten}
	return output.Manifest{Outputs: []output.Output{whole}, Rows: whole.Rows, Bytes: whole.Bytes}, true, err
}
