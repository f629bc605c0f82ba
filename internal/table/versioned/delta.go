package versioned

import (
	"maps"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// DeltaTable is a Delta Lake table as a [Writable].
type DeltaTable struct {
	*delta.Table
	engine plans.Engine
	job    *exec.Job
}

var _ Writable = DeltaTable{}

func deltaAt(engine plans.Engine, job *exec.Job, path string) (Table, error) {
	t, err := delta.At(engine, job, path)
	return DeltaTable{t, engine, job}, err
}

// Format implements [Table].
func (DeltaTable) Format() string { return Delta }

// Rows implements [Table].
func (t DeltaTable) Rows() (plan.Node, error) {
	rows, err := t.Open(nil)
	return plan.Scan{Dataset: rows}, err
}

// VacuumWith implements [Writable].
func (t DeltaTable) VacuumWith(how table.Vacuum) (table.Vacuumed, error) {
	how.Force = how.Force || !t.job.Settings.DeltaRetentionCheck
	return t.Vacuum(how)
}

// checkSettings refuses those under which Spark would store other rows.
func (t DeltaTable) checkSettings() error {
	if key := t.job.Settings.UnfollowedByDelta(); key != "" {
		return fault.Unsupported("changing a Delta table under the setting %s. RESET it first", key)
	}
	return nil
}

// Merge implements [Writable].
func (t DeltaTable) Merge(name string, source plan.Node, on expr.Expr, clauses []table.Clause) (table.Result, error) {
	if t.job.Settings.DeltaAutoMerge {
		return table.Result{}, fault.Unsupported("a MERGE that adds columns, as %s asks. Add them first, and set it to false",
			settings.DeltaAutoMergeKey)
	}
	return t.Table.Merge(name, source, on, clauses)
}

// Create makes the table, or with replace its next version, with the columns of the rows.
func (t DeltaTable) Create(definition delta.Definition, rows plan.Node, replace bool) (table.Result, error) {
	definition.Properties = t.withDefaults(definition.Properties)
	return t.Table.Create(definition, rows, replace)
}

func (t DeltaTable) withDefaults(properties map[string]string) map[string]string {
	all, given := t.job.Settings.DeltaDefaults(), slices.Collect(maps.Keys(properties))
	maps.DeleteFunc(all, func(key, _ string) bool { return spelling.IndexOf(given, key) >= 0 })
	maps.Copy(all, properties)
	return all
}

// ReplaceWhere implements [Writable].
func (t DeltaTable) ReplaceWhere(rows plan.Node, condition expr.Expr) (table.Result, error) {
	return t.Write(rows, delta.WriteOptions{Overwrite: true, ReplaceWhere: &condition})
}
