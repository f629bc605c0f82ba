package frame

import (
	"context"

	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// AddColumns gives the table more columns, which are null in the rows that it has. No file is rewritten.
func (t OrganizedTable) AddColumns(ctx context.Context, columns ...types.Field) (table.Result, error) {
	if len(columns) == 0 {
		return table.Result{}, badArgument("AddColumns needs a column")
	}
	return onOrganized(ctx, t, "AddColumns", func(files *organized.Table) (table.Result, error) {
		return files.AddColumns(columns)
	})
}

// RenameColumn gives a column another name, in the files too. Earlier versions keep the old one.
func (t OrganizedTable) RenameColumn(ctx context.Context, from, to string) (table.Result, error) {
	return t.changeColumns(ctx, "RenameColumn", merge.ColumnChanges{Renamed: map[string]string{from: to}})
}

// DropColumns removes columns from the table and its files. Earlier versions keep them until a vacuum.
func (t OrganizedTable) DropColumns(ctx context.Context, names ...string) (table.Result, error) {
	if len(names) == 0 {
		return table.Result{}, badArgument("DropColumns needs a column")
	}
	return t.changeColumns(ctx, "DropColumns", merge.ColumnChanges{Dropped: names})
}

// WidenColumn gives a column a type that holds all values of its present one, as bigint does those of int.
func (t OrganizedTable) WidenColumn(ctx context.Context, name string, to types.Type) (table.Result, error) {
	return t.changeColumns(ctx, "WidenColumn", merge.ColumnChanges{Widened: types.Schema{{Name: name, Type: to}}})
}

func (t OrganizedTable) changeColumns(
	ctx context.Context, name string, changes merge.ColumnChanges,
) (table.Result, error) {
	return onOrganized(ctx, t, name, func(files *organized.Table) (table.Result, error) {
		return files.ChangeColumns(changes)
	})
}
