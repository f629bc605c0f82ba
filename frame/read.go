package frame

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
)

// ReadParquet returns the rows of Parquet files. A path is a file, a folder, a glob or a URL. In a folder, Hive
// partitions become columns, and names that start with "_" or "." are skipped.
func (e *Engine) ReadParquet(paths ...string) DataFrame {
	if len(paths) == 0 {
		return e.failed(badArgument("ReadParquet needs a path"))
	}
	return e.source("ReadParquet", plan.Read{Format: "parquet", Paths: slices.Clone(paths)})
}

// Open implements [plan.Catalog].
func (l *library) Open(_ *exec.Job, read plan.Read) (exec.Dataset, error) {
	return nil, fault.Unsupported("the format %q", read.Format)
}
