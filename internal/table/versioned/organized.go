package versioned

import (
	"cmp"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/io/write"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// OrganizedTable is an organized table as a [Writable].
type OrganizedTable struct {
	*organized.Table
	job *exec.Job
}

var _ Writable = OrganizedTable{}

func organizedAt(engine plans.Engine, job *exec.Job, path string) (Table, error) {
	t, err := organized.At(engine, job, path)
	return OrganizedTable{t, job}, err
}

// Format implements [Table].
func (OrganizedTable) Format() string { return Organized }

// Rows implements [Table].
func (t OrganizedTable) Rows() (plan.Node, error) {
	rows, err := t.Open(0)
	return plan.Scan{Dataset: rows}, err
}

// Definition implements [Table].
func (t OrganizedTable) Definition() (Definition, error) {
	schema, layout, err := t.Describe()
	return Definition{Schema: schema, PartitionBy: layout.PartitionBy, NotNull: layout.NotNull}, err
}

// ReplaceWhere implements [Writable].
func (OrganizedTable) ReplaceWhere(plan.Node, expr.Expr) (table.Result, error) {
	return table.Result{}, errReplaceWhere("REPLACE WHERE")
}

func errReplaceWhere(spelled string) error {
	return fault.Unsupported("%s for an organized table. Use MERGE, or INSERT OVERWRITE with a PARTITION clause", spelled)
}

// Takes implements [Writable]. A write makes no organized table, since it gives no key.
func (t OrganizedTable) Takes(to write.Target) bool {
	exists, _ := t.Exists() // a plain write then reports what is wrong
	return exists && !to.HasLayout() && to.Mode != output.FailIfPresent
}

// Store implements [Writable].
func (t OrganizedTable) Store(rows plan.Node, to write.Target) (table.Result, error) {
	if _, ok := to.Options["replacewhere"]; ok {
		return table.Result{}, errReplaceWhere("the option replaceWhere")
	}
	onlyWritten, err := replacesOnlyWritten(t.job, to)
	switch {
	case err != nil:
		return table.Result{}, err
	case to.Mode == output.Append:
		return t.Insert(rows)
	case onlyWritten:
		return t.ReplacePartitions(rows, expr.Lit(true), true)
	}
	return t.Replace(rows)
}

// replacesOnlyWritten reports whether an overwrite is dynamic, by its mode, its options or the settings.
func replacesOnlyWritten(job *exec.Job, to write.Target) (_ bool, err error) {
	config := job.Settings
	if mode, ok := to.Options["partitionoverwritemode"]; ok {
		err = config.Set(settings.OverwriteModeKey, mode)
	}
	return to.Mode == output.OverwriteLeaves || to.Mode == output.Overwrite && config.DynamicOverwrite, err
}

const defaultRetention = 7 * 24 * time.Hour

// VacuumWith implements [Writable]. No retention is too short, so none needs force.
func (t OrganizedTable) VacuumWith(how table.Vacuum) (table.Vacuumed, error) {
	if how.DryRun {
		return table.Vacuumed{}, fault.Unsupported("a DRY RUN of the vacuum of an organized table")
	}
	return t.Vacuum(*cmp.Or(how.Retain, new(defaultRetention)))
}
