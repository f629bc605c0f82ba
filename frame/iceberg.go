package frame

import (
	"time"

	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/plan"
)

// IcebergTable is an Apache Iceberg table, which Keel reads and never changes. The value is only the table's name:
// each action finds the snapshot anew.
type IcebergTable struct{ table VersionedTable }

// IcebergTable returns the table in a folder, or the state of one that a *.metadata.json file describes. It reads
// nothing.
func (e *Engine) IcebergTable(path string) IcebergTable {
	return IcebergTable{VersionedTable{e, versioned.Iceberg, path}}
}

// Read returns the rows of the current snapshot.
func (t IcebergTable) Read() DataFrame { return t.table.Read() }

// ReadSnapshot returns the rows of a snapshot, with the columns of its time.
func (t IcebergTable) ReadSnapshot(id int64) DataFrame {
	return t.table.readAt(logical.Moment{Version: id})
}

// ReadAsOf is [IcebergTable.ReadSnapshot] of the one that was current at a time.
func (t IcebergTable) ReadAsOf(at time.Time) DataFrame { return t.table.ReadAsOf(at) }

// ReadRef returns the rows of a tag, with the columns of its time, or those of a branch, with the current columns.
func (t IcebergTable) ReadRef(name string) DataFrame {
	return fromTable(t.table, "ReadRef", func(files versioned.Table) (plan.Node, error) {
		if name == "" {
			return nil, badArgument("ReadRef needs the name of a branch or a tag")
		}
		moment, err := logical.Numbered(files, logical.Moment{Name: name})
		if err != nil {
			return nil, err
		}
		return files.RowsAt(moment)
	})
}

// Snapshots returns what DESCRIBE HISTORY does: a row for each snapshot, the newest first.
func (t IcebergTable) Snapshots() DataFrame {
	return fromTable(t.table, "Snapshots", func(files versioned.Table) (plan.Node, error) {
		return files.Versions(plan.NoLimit)
	})
}
