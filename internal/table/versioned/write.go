package versioned

import (
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// Write stores rows in a table as a whole, and reports false for a write of plain files.
func Write(
	engine plans.Engine, job *exec.Job, rows plan.Node, to write.Target,
) (_ output.Manifest, isVersioned bool, err error) {
	var found Table
	switch {
	case IsFormat(to.Format):
		if found, err = At(engine, job, to.Format, to.Path); err != nil {
			return output.Manifest{}, true, err
		}
	case to.Mode != output.FailIfPresent && (to.Format == "" || strings.EqualFold(to.Format, "parquet")):
		found = Find(engine, job, to.Path)
	}
	if found == nil {
		return output.Manifest{}, false, nil
	}
	t, err := ForChanging(found)
	if err != nil || !t.Takes(to) {
		return output.Manifest{}, err != nil, err
	}
	result, err := t.Store(rows, to)
	whole := output.Output{Folder: to.Path, Rows: result.Inserted, Bytes: result.BytesWritten}
	return output.Manifest{Outputs: []output.Output{whole}, Rows: whole.Rows, Bytes: whole.Bytes}, true, err
}
