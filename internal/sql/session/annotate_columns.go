package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
)

// annotateColumns changes what only the catalog knows of a table's columns: their comments and defaults. A type may be
// stated if it is the one that the column has.
func (c command) annotateColumns(t table, changes []parser.ColumnChange) error {
	return c.updateTable(t, func(entry *catalog.Table) error {
		current, err := newTable(t.storedName, entry)
		if err != nil {
			return err
		}
		entry.Columns = slices.Clone(entry.Columns)
		changed := map[int]bool{}
		for _, change := range changes {
			at, err := annotatedColumn(current, change)
			if err != nil {
				return err
			} else if changed[at] {
				return fault.New("NOT_SUPPORTED_CHANGE_SAME_COLUMN", "the statement changes %s twice",
					parser.QuoteName(change.Path...))
			}
			changed[at] = true
			stored, column := &entry.Columns[at], current.columns[at]
			column.Comment, column.Default = *cmp.Or(change.Comment, &column.Comment), *cmp.Or(change.Default, &column.Default)
			if change.Default != nil {
				if err := c.checkDefaults([]parser.Column{column}); err != nil {
					return err
				}
			}
			stored.Comment, stored.Default = column.Comment, column.Default
		}
		return nil
	})
}

// annotatedColumn returns the position of the column that a change names, if the catalog alone can make the change.
func annotatedColumn(t table, change parser.ColumnChange) (int, error) {
	name, err := wholeColumn(change.Path)
	if err != nil {
		return 0, err
	}
	switch at := spelling.IndexOf(columnNames(t.columns), name); {
	case change.NotNull != nil || change.Position != parser.Position{}:
		return 0, errOnlyDelta("changing the position or the NOT NULL of a column")
	case at < 0:
		return 0, errNoColumn(t, name)
	case at >= len(t.columns)-t.PartitionColumns && !t.hasVersions():
		return 0, fault.New("CANNOT_ALTER_PARTITION_COLUMN", "%s is a partition column of %s", parser.QuoteName(name), t)
	case change.Retyped != nil && !strings.EqualFold(change.Retyped.TypeText(), t.columns[at].TypeText()):
		return 0, fault.New("NOT_SUPPORTED_CHANGE_COLUMN", "the files of %s hold %s as %s. A type can be changed only in an "+
			"organized or a Delta table, and by TYPE alone", t, parser.QuoteName(name), t.columns[at].TypeText())
	default:
		return at, nil
	}
}

func errNoColumn(t table, name string) error {
	return fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION", "there is no column %s, only %s",
		parser.QuoteName(name), quotedList(columnNames(t.columns)))
}
