package versioned

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// DeltaTable is a Delta Lake table as a [Table].
type DeltaTable struct {
	*delta.Table
	engine plans.Engine
	job    *exec.Job
}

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
