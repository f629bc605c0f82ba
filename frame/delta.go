package frame

import (
	"context"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// DeltaTable is a Delta Lake table. A [DataFrame.Write] in the [Format] "delta" makes one. Its first version is 0, and
// [VersionedTable.Apply] needs the Key of a [table.Feed].
type DeltaTable struct{ VersionedTable }

// DeltaTable returns the table at a path, and reads nothing.
func (e *Engine) DeltaTable(path string) DeltaTable {
	return DeltaTable{VersionedTable{e, versioned.Delta, path}}
}

// ReadVersion returns the rows of a version whose log and files are still there.
func (t DeltaTable) ReadVersion(version int64) DataFrame {
	return t.readAt(logical.Moment{Version: version})
}

// Changes returns the change data feed of the versions from first to last, in no order. A negative last is the newest.
// The columns are as for [OrganizedTable.Changes].
func (t DeltaTable) Changes(first, last int64) DataFrame {
	if last < 0 {
		return t.changes(logical.Moment{Version: first}, nil)
	}
	return t.changes(logical.Moment{Version: first}, &logical.Moment{Version: last})
}

// AddColumns gives the table more columns, which are null in the rows that it has.
func (t DeltaTable) AddColumns(ctx context.Context, columns ...types.Field) (table.Result, error) {
	if len(columns) == 0 {
		return table.Result{}, badArgument("AddColumns needs a column")
	}
	return onTable(ctx, t.VersionedTable, "AddColumns", func(files versioned.DeltaTable) (table.Result, error) {
		return files.AddColumns(list.Map(columns, func(f types.Field) delta.NewColumn { return delta.NewColumn{Field: f} }))
	})
}

// RenameColumn gives a column another name. The table must have column mapping.
func (t DeltaTable) RenameColumn(ctx context.Context, from, to string) (table.Result, error) {
	return onTable(ctx, t.VersionedTable, "RenameColumn", func(files versioned.DeltaTable) (table.Result, error) {
		return files.RenameColumn([]string{from}, to)
	})
}

// DropColumns removes columns from the table, but not from its files. The table must have column mapping.
func (t DeltaTable) DropColumns(ctx context.Context, names ...string) (table.Result, error) {
	if len(names) == 0 {
		return table.Result{}, badArgument("DropColumns needs a column")
	}
	return onTable(ctx, t.VersionedTable, "DropColumns", func(files versioned.DeltaTable) (table.Result, error) {
		return files.DropColumns(list.Map(names, func(name string) []string { return []string{name} }), false)
	})
}

// WidenColumn gives a column a wider type. The table must have the property delta.enableTypeWidening.
func (t DeltaTable) WidenColumn(ctx context.Context, name string, to types.Type) (table.Result, error) {
	return onTable(ctx, t.VersionedTable, "WidenColumn", func(files versioned.DeltaTable) (table.Result, error) {
		return files.ChangeColumns([]delta.ColumnChange{{Path: []string{name}, Type: &to}})
	})
}

// SetProperties sets some of the table's properties, such as delta.enableChangeDataFeed.
func (t DeltaTable) SetProperties(ctx context.Context, properties map[string]string) (table.Result, error) {
	return onTable(ctx, t.VersionedTable, "SetProperties", func(files versioned.DeltaTable) (table.Result, error) {
		return files.SetProperties(properties, nil)
	})
}
