package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	tables "github.com/keel/keel/table"
)

// findForAltering finds an organized table. A Delta table has gone to [command.alterDelta] before.
func (c command) findForAltering(name []string, action string) (writableTable, error) {
	t, err := c.findWritable(logical.TableName{Name: name}, "ALTER TABLE … "+action)
	if err == nil && t.Format() != versioned.Organized {
		err = fault.Unsupported("ALTER TABLE … %s for %s", action, versioned.Mark(t.Format()))
	}
	return t, err
}

func errOnlyDelta(what string) error {
	return fault.Unsupported("%s in any table but a Delta table", what)
}

func wholeColumn(path []string) (string, error) {
	if len(path) > 1 {
		return "", errOnlyDelta("changing a field inside a column")
	}
	return path[0], nil
}

func (c command) renameColumn(s parser.RenameColumn) error {
	from, err := wholeColumn(s.From)
	if err != nil {
		return err
	}
	t, err := c.findForAltering(s.Table, "RENAME COLUMN")
	if err != nil {
		return err
	}
	return c.changeColumns(t, merge.ColumnChanges{Renamed: map[string]string{from: s.To}})
}

func (c command) dropColumns(s parser.DropColumns) error {
	names, err := list.TryMap(s.Paths, wholeColumn)
	if err != nil {
		return err
	}
	t, err := c.findForAltering(s.Table, "DROP COLUMN")
	if err != nil {
		return err
	}
	if s.IfExists {
		own, err := t.Definition()
		names = list.Filter(names, func(name string) bool { return spelling.IndexOfField(own.Schema, name) >= 0 })
		if err != nil || len(names) == 0 {
			return err
		}
	}
	return c.changeColumns(t, merge.ColumnChanges{Dropped: names})
}

func (c command) alterColumns(s parser.AlterColumns) error {
	isOnlyType := func(change parser.ColumnChange) bool {
		return change.Retyped != nil && change.Comment == nil && change.Position == parser.Position{}
	}
	stored, notFound := c.findTable(s.Table)
	isPlain := notFound == nil && !stored.hasVersions()
	if isPlain || notFound == nil && stored.Format == versioned.Organized && !slices.ContainsFunc(s.Changes, isOnlyType) {
		return c.annotateColumns(stored, s.Changes)
	}
	columns, err := list.TryMap(s.Changes, func(change parser.ColumnChange) (column parser.Column, err error) {
		if !isOnlyType(change) {
			return column, cmp.Or(notFound, fault.Unsupported("changing more of a column than its TYPE in this statement"))
		}
		column = *change.Retyped
		column.Name, err = wholeColumn(change.Path)
		return column, err
	})
	if err != nil {
		return err
	}
	t, err := c.findForAltering(s.Table, "ALTER COLUMN")
	if err != nil {
		return err
	}
	if err := refuseLengths(columns); err != nil {
		return err
	}
	if checkDistinct(columnNames(columns)) != nil {
		return fault.New("NOT_SUPPORTED_CHANGE_SAME_COLUMN", "a statement gives a column one type, and this one gives more")
	}
	return c.changeColumns(t, merge.ColumnChanges{Widened: table{columns: columns}.schema()})
}

func (c command) addOrganizedColumns(t writableTable, columns []parser.Column) error {
	if err := refuseLengths(columns); err != nil {
		return err
	}
	if t.stored == nil && slices.ContainsFunc(columns, func(column parser.Column) bool { return column.Comment != "" }) {
		return fault.Unsupported("a COMMENT on a column of a table that is not in the catalog")
	}
	if _, err := t.Writable.(versioned.OrganizedTable).AddColumns(table{columns: columns}.schema()); err != nil {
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

func (c command) changeColumns(t writableTable, changes merge.ColumnChanges) error {
	if _, err := t.Writable.(versioned.OrganizedTable).ChangeColumns(changes); err != nil {
		return err
	}
	return c.recordColumns(t, changes.Renamed, nil)
}

// recordColumns brings the catalog up to date with a table whose columns have changed. It does so for each entry of the
// table's folder, since the statement may have named the table by its path or by another entry.
func (c command) recordColumns(t writableTable, renamed map[string]string, added []parser.Column) error {
	files, isOrganized := t.Writable.(versioned.OrganizedTable)
	if !isOrganized { // the catalog says nothing of the columns of any other
		return nil
	}
	schema, layout, err := files.Describe()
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
		if entry.Format != versioned.Organized || !c.sameFolder(c.locate(entry.Location), t.Location()) {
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
