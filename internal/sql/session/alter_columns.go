package session

import (
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/io/catalog"
	tables "github.com/keel/keel/table"
)

func (c command) findForAltering(name []string, action string) (versioned, error) {
	return c.findVersioned(logical.TableName{Name: name}, "ALTER TABLE … "+action, classTableOperation)
}

func (c command) renameColumn(s parser.RenameColumn) error {
	t, err := c.findForAltering(s.Table, "RENAME COLUMN")
	if err != nil {
		return err
	}
	return c.changeColumns(t, organized.ColumnChanges{Renamed: map[string]string{s.From: s.To}})
}

func (c command) dropColumns(s parser.DropColumns) error {
	t, err := c.findForAltering(s.Table, "DROP COLUMN")
	if err != nil {
		return err
	}
	if s.IfExists {
		schema, _, err := t.Describe()
		s.Columns = list.Filter(s.Columns, func(name string) bool { return spelling.IndexOf(schema.Names(), name) >= 0 })
		if err != nil || len(s.Columns) == 0 {
			return err
		}
	}
	return c.changeColumns(t, organized.ColumnChanges{Dropped: s.Columns})
}

func (c command) retypeColumns(s parser.RetypeColumns) error {
	t, err := c.findForAltering(s.Table, "ALTER COLUMN")
	if err != nil {
		return err
	}
	if err := refuseLengths(s.Columns); err != nil {
		return err
	}
	if checkDistinct(columnNames(s.Columns)) != nil {
		return fault.New("NOT_SUPPORTED_CHANGE_SAME_COLUMN", "a statement gives a column one type, and this one gives more")
	}
	return c.changeColumns(t, organized.ColumnChanges{Widened: table{columns: s.Columns}.schema()})
}

func (c command) addOrganizedColumns(t versioned, columns []parser.Column) error {
	if err := refuseLengths(columns); err != nil {
		return err
	}
	if t.stored == nil && slices.ContainsFunc(columns, func(column parser.Column) bool { return column.Comment != "" }) {
		return fault.Unsupported("a COMMENT on a column of a table that is not in the catalog")
	}
	if _, err := t.AddColumns(table{columns: columns}.schema()); err != nil {
		return err
	}
	return c.recordColumns(t, nil, columns)
}

func refuseLengths(columns []parser.Column) error {
	if slices.ContainsFunc(columns, func(column parser.Column) bool { return column.Length > 0 }) {
		return fault.Unsupported("CHAR or VARCHAR in an organized table")
	}
	return nil
}

func (c command) changeColumns(t versioned, changes organized.ColumnChanges) error {
	if _, err := t.ChangeColumns(changes); err != nil {
		return err
	}
	return c.recordColumns(t, changes.Renamed, nil)
}

// recordColumns brings the catalog up to date with a table whose columns have changed. It does so for each entry of the
// table's folder, since the statement may have named the table by its path or by another entry.
func (c command) recordColumns(t versioned, renamed map[string]string, added []parser.Column) error {
	schema, layout, err := t.Describe()
	if err != nil {
		return err
	}
	record := func(entry *catalog.Table) error {
		declared, err := newTable(storedName{}, entry)
		columns := slices.Concat(added, withNewNames(declared.columns, renamed))
		entry.Columns = storedColumns(asDeclared(schema, layout, columns))
		entry.Options = withLayout(entry.Options, layout)
		entry.Statistics = nil
		return err
	}
	if c.session.outside != nil { // which cannot be searched by location
		if t.stored == nil {
			return nil
		}
		return c.updateTable(*t.stored, record)
	}
	own, err := c.ownCatalog()
	if err != nil {
		return err
	}
	return own.AlterEach(c.job.Context(), func(entry *catalog.Table) (bool, error) {
		if entry.Format != organizedFormat || !c.sameFolder(c.locate(entry.Location), t.Location()) {
			return false, nil
		}
		return true, record(entry)
	})
}

// withNewNames puts the renamed columns first, under their new names, and so ahead of any that once had those.
func withNewNames(columns []parser.Column, renamed map[string]string) (all []parser.Column) {
	for from, to := range renamed {
		var column parser.Column
		if at := spelling.IndexOf(columnNames(columns), from); at >= 0 {
			column = columns[at]
		}
		column.Name = to
		all = append(all, column)
	}
	return append(all, columns...)
}

// withLayout returns the options with the columns that the layout has now, in those that name other ones.
func withLayout(options map[string]string, layout tables.Layout) map[string]string {
	sortBy := list.Map(layout.SortBy, func(column tables.SortColumn) string {
		if column.Descending {
			return column.Name + " desc"
		}
		return column.Name
	})
	current := map[string][]string{
		"key": layout.Key, "orderby": {layout.OrderBy}, "sortby": sortBy,
		"partitionby": layout.PartitionBy, "hiddenpartitionby": layout.HiddenPartitionBy,
	}
	updated := options
	for key, value := range options {
		names, namesColumns := current[strings.ReplaceAll(key, "_", "")]
		given := list.Map(strings.Split(value, ","), strings.TrimSpace)
		switch {
		case !namesColumns || slices.EqualFunc(given, names, strings.EqualFold):
		case len(names) == 0:
			updated = without(updated, key)
		default:
			updated = with(updated, key, strings.Join(names, ", "))
		}
	}
	return updated
}
