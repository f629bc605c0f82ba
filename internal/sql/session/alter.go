package session

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
)

func (c command) drop(s parser.Drop) error {
	switch s.Kind {
	case "VARIABLE":
		return c.dropVariable(s)
	case "FUNCTION":
		return c.dropFunction(s)
	case "DATABASE":
		return c.dropDatabase(s)
	}
	if key := c.viewKey(s.Name); c.state.views[key] != nil {
		return c.session.alter(func(next *state) error {
			next.views = without(next.views, key)
			return nil
		})
	}
	t, err := c.findStored(s.Name)
	if err != nil {
		return unless(s.IfExists && fault.HasClass(err, "TABLE_OR_VIEW_NOT_FOUND"), err)
	}
	if t.kind() != s.Kind {
		return fault.New("WRONG_COMMAND_FOR_OBJECT_TYPE", "%s is a %s: write DROP %s", t, strings.ToLower(t.kind()), t.kind())
	}
	err = c.withTable(t, func(stored catalog.Catalog) error { return stored.DropTable(c.job.Context(), t.Table) })
	return unless(s.IfExists && fault.HasClass(err, classCatalogChange), err)
}

func (t table) kind() string {
	if t.View != nil {
		return "VIEW"
	}
	return "TABLE"
}

func (c command) rename(s parser.Rename) error {
	if view := c.state.views[c.viewKey(s.From)]; view != nil {
		return c.renameTemporary(s, view)
	}
	t, err := c.findStored(s.From)
	if err == nil {
		err = t.checkUsable()
	}
	if err != nil {
		return err
	}
	c.database = t.database
	to, err := c.placeForNew(s.To)
	if err != nil {
		return err
	}
	err = c.withTable(t, func(stored catalog.Catalog) error {
		return stored.RenameTable(c.job.Context(), t.Table, to.inCatalog())
	})
	if errors.Is(err, catalog.ErrExists) {
		return fault.New("TABLE_OR_VIEW_ALREADY_EXISTS", "%s exists", to)
	}
	return c.explainDatabase(to.database, err)
}

func (c command) addColumns(s parser.AddColumns) error {
	isPlaced := func(n parser.NewColumn) bool { return n.Parent != nil || n.Position != parser.Position{} }
	if slices.ContainsFunc(s.Columns, isPlaced) {
		return errOnlyDelta("adding a field to a column, or a column FIRST or AFTER another,")
	}
	columns := list.Map(s.Columns, func(added parser.NewColumn) parser.Column { return added.Column })
	if err := checkNewColumns(columns...); err != nil {
		return err
	}
	files, notOrganized := c.findForAltering(s.Table, "ADD COLUMNS")
	if notOrganized == nil {
		return c.addOrganizedColumns(files, columns)
	}
	t, err := c.findTable(s.Table)
	if err != nil {
		return err
	} else if t.hasVersions() {
		return notOrganized
	}
	return c.updateTable(t, func(entry *catalog.Table) error {
		entry.Columns = slices.Insert(entry.Columns, len(entry.Columns)-entry.PartitionColumns, storedColumns(columns)...)
		changed, err := newTable(t.storedName, entry)
		if err != nil {
			return err
		}
		return checkDistinct(columnNames(changed.columns))
	})
}

func checkNewColumns(columns ...parser.Column) error {
	if slices.ContainsFunc(columns, func(column parser.Column) bool { return column.Default != "" || column.NotNull }) {
		return fault.Unsupported("adding a column with a DEFAULT or NOT NULL, since the rows that exist have null there")
	}
	return nil
}

func (c command) setProperties(s parser.SetProperties) error {
	if c.state.views[c.viewKey(s.Table)] != nil {
		return fault.New("EXPECT_PERMANENT_VIEW_NOT_TEMP", "%s is temporary, so it has no properties",
			parser.QuoteName(s.Table...))
	}
	t, err := c.findStored(s.Table)
	if err == nil {
		err = t.checkUsable()
	}
	if err != nil {
		return err
	}
	if s.Options != nil && (t.View != nil || t.hasVersions()) {
		return fault.Unsupported("SERDEPROPERTIES for a view or a table that has versions")
	} else if t.hasVersions() && t.Format != versioned.Organized { // it keeps its own, and was not found or is only read
		_, err := c.findWritable(logical.TableName{Name: s.Table}, "ALTER TABLE … TBLPROPERTIES")
		return cmp.Or(err, fault.New(classCatalogChange, "%s was replaced while this statement ran", t))
	} else if err := option.CheckNames(s.Options); err != nil {
		return err
	}
	return c.updateTable(t, func(entry *catalog.Table) error {
		for key, value := range s.Options {
			entry.Options = with(entry.Options, key, value)
		}
		if entry.Properties == nil {
			entry.Properties = map[string]string{}
		}
		maps.Copy(entry.Properties, s.Set)
		unset := map[string]string{}
		for _, key := range s.Unset {
			unset[key] = ""
			delete(entry.Properties, key)
		}
		for key := range parser.SerDeProperties(entry.Format, unset) {
			delete(entry.Options, key)
		}
		for key, value := range parser.SerDeProperties(entry.Format, s.Set) {
			entry.Options = with(entry.Options, key, value)
		}
		if comment, ok := entry.Properties["comment"]; ok {
			entry.Comment = comment
			delete(entry.Properties, "comment")
		} else if slices.Contains(s.Unset, "comment") {
			entry.Comment = ""
		}
		return nil
	})
}

// setLocation makes the table external, since the files that it now points at are not the catalog's to delete.
func (c command) setLocation(s parser.SetLocation) error {
	if s.Partition != nil {
		return c.movePartition(s)
	}
	t, err := c.findTable(s.Table)
	if err != nil {
		return err
	}
	location, err := c.absolute(s.Location)
	if err != nil {
		return err
	}
	return c.updateTable(t, func(entry *catalog.Table) error {
		entry.Location, entry.External = location, true
		return nil
	})
}

func (c command) truncate(s parser.Truncate) error {
	switch t, err := c.findWritable(logical.TableName{Name: s.Table}, "TRUNCATE"); {
	case err == nil && s.Partition == nil:
		return c.truncateVersioned(t)
	case err == nil:
		return fault.New(classTableOperation, "TRUNCATE empties all of %s. For a partition, write DELETE FROM … WHERE",
			versioned.Mark(t.Format()))
	case t.stored != nil || c.namesPath(s.Table):
		return err
	}
	t, err := c.findTable(s.Table)
	if err != nil {
		return err
	}
	if t.External {
		return fault.New("UNSUPPORTED_FEATURE.TABLE_OPERATION",
			"%s is external, so its files are not the catalog's to delete", t)
	}
	partitions, err := c.matching(t, s.Partition)
	if err == nil {
		partitions, err = c.placed(t, partitions)
	}
	if err != nil {
		return err
	}
	if len(partitions) == 0 && s.Partition != nil {
		return errNoPartition(t)
	}
	for _, p := range partitions {
		if p.location != "" {
			return fault.New("UNSUPPORTED_FEATURE.TABLE_OPERATION",
				"the partition %s has a LOCATION of its own, so its files are not the catalog's to delete: drop the partition",
				p.key)
		}
	}
	cleared := keysOf(partitions)
	if s.Partition == nil {
		cleared = append(cleared, ".")
	}
	if err := c.forgetStatistics(t, keysOf(partitions)); err != nil {
		return err
	}
	return output.Clear(c.job, c.files().Stores, c.locate(t.Location), cleared)
}
