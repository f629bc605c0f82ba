package organized

import (
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ColumnChanges names columns as the table has them before the change.
type ColumnChanges struct {
	// Renamed has each new name under the old one.
	Renamed map[string]string
	Dropped []string
	// Widened has the new types.
	Widened types.Schema
}

// ChangeColumns renames, drops and widens columns, in one version.
func (t *Table) ChangeColumns(ColumnChanges) (table.Result, error) {
	return table.Result{}, fault.Unsupported("changing columns")
}

// Optimize tidies the files.
func (t *Table) Optimize(table.Optimization) (table.Result, error) {
	return table.Result{}, fault.Unsupported("optimizing")
}

// ExpireSequences forgets the sequences that were applied longer ago than the retention.
func (t *Table) ExpireSequences(time.Duration) (table.Result, error) {
	return table.Result{}, fault.Unsupported("expiring sequences")
}
