package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/types"
)

// createDelta makes a Delta table, replaces one in its own folder, or enters one that exists in the catalog.
func (c command) createDelta(s parser.CreateTable) error {
	s, err := c.asDelta(s)
	if err != nil {
		return err
	}
	if c.namesPath(s.Name) {
		return c.createDeltaAt(s)
	}
	place, err := c.placeForNew(s.Name)
	if err != nil {
		return err
	}
	if vacant, err := c.isVacant(place, s.Creation, false); !vacant {
		return err
	}
	if old, isDelta := c.replacedDelta(s); isDelta {
		return c.replaceDelta(old, s)
	}
	t := table{storedName: place, Table: &catalog.Table{
		Name: place.inCatalog(), ID: newID(), Format: versioned.Delta, External: s.Location != "",
	}}
	if t.External {
		if t.Location, err = c.absolute(s.Location); err != nil {
			return err
		}
	}
	if err := c.prepare(t, s.Replace); err != nil {
		return err
	}
	files, err := c.deltaAt(c.locate(t.Location))
	if err != nil {
		return err
	}
	exists, err := files.Exists()
	switch {
	case err != nil:
	case !t.External: // a table that is in its folder is another statement's
		fresh := s
		fresh.Replace = false
		err = c.fillDelta(files, fresh)
	case exists && s.Query == nil && (!s.Replace || s.Columns == nil):
		err = checkMatches(files, s)
	default:
		err = c.fillDelta(files, s)
	}
	if err == nil {
		err = noteDefinition(t.Table, files)
	}
	if err == nil {
		_, err = c.enter(t, nil, s.Creation)
	}
	return err
}

// makesDelta reports whether a statement names that format, or else takes it from its name, its model or the table
// that it replaces.
func (c command) makesDelta(s parser.CreateTable) bool {
	if s.Format == "" && c.namesPath(s.Name) {
		return strings.EqualFold(s.Name[0], versioned.Delta)
	} else if s.Format == "" && s.Like != nil {
		model, err := c.findAny(s.Like)
		if err == nil && model.Format == versioned.Delta {
			return true
		}
	}
	_, replacesDelta := c.replacedDelta(s)
	return s.Format == versioned.Delta || replacesDelta
}

// replacedDelta returns the Delta table of the catalog that a statement replaces, if it does.
func (c command) replacedDelta(s parser.CreateTable) (table, bool) {
	if !s.Replace || c.namesPath(s.Name) {
		return table{}, false
	}
	old, err := c.findEntry(s.Name)
	return old, err == nil && old.Format == versioned.Delta && old.Refusal == ""
}

// asDelta refuses what a Delta table cannot have, and puts in a statement what it takes from a model or its options.
func (c command) asDelta(s parser.CreateTable) (parser.CreateTable, error) {
	properties := map[string]string{}
	if s.Like != nil {
		model, err := c.findAny(s.Like)
		if err != nil {
			return s, err
		}
		s.Columns, s.PartitionBy = model.columns, columnNames(model.partitionColumns())
		if model.Format == versioned.Delta {
			properties = inheritable(model.Properties)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		switch {
		case strings.HasPrefix(key, "delta."):
			properties[key] = s.Options[key]
		case key != "mergeschema" && key != "overwriteschema": // a new definition has no columns to keep
			return s, fault.Unsupported("the option %s in the definition of a Delta table", key)
		}
	}
	maps.Copy(properties, s.Properties)
	s.Comment = cmp.Or(s.Comment, properties["comment"])
	s.Properties = without(properties, "comment")
	hasDefault := func(column parser.Column) bool { return column.Default != "" }
	if s.Buckets != nil || s.IsHive || slices.ContainsFunc(s.Columns, hasDefault) {
		return s, fault.Unsupported("buckets, STORED AS or a DEFAULT in a Delta table")
	}
	return s, checkDistinct(columnNames(s.Columns))
}

// inheritable leaves out the properties that tell of one table's past.
func inheritable(properties map[string]string) map[string]string {
	kept := map[string]string{}
	for key, value := range properties {
		if key != "delta.columnMapping.maxColumnId" && !strings.HasPrefix(key, "delta.inCommitTimestampEnablement") {
			kept[key] = value
		}
	}
	return kept
}

func (c command) deltaAt(path string) (versioned.DeltaTable, error) {
	files, err := versioned.At(c.tables(), c.job, versioned.Delta, path)
	if err == nil {
		_, err = versioned.ForChanging(files)
	}
	found, _ := files.(versioned.DeltaTable)
	return found, err
}

// createDeltaAt makes a table that is named by its path, and that no catalog holds.
func (c command) createDeltaAt(s parser.CreateTable) error {
	path := s.Name[1]
	if !strings.EqualFold(s.Name[0], versioned.Delta) || s.Location != "" && !c.sameFolder(s.Location, path) {
		return fault.New("DELTA_AMBIGUOUS_PATHS_IN_CREATE_TABLE",
			"a Delta table that has no name is written delta.`path`, and takes no other LOCATION")
	}
	files, err := c.deltaAt(path)
	if err != nil {
		return err
	}
	if exists, err := files.Exists(); err != nil {
		return err
	} else if exists && !s.Replace {
		return unless(s.IfNotExists, fault.New("TABLE_OR_VIEW_ALREADY_EXISTS",
			"%s is a Delta table already: write OR REPLACE, or IF NOT EXISTS", fault.HidePasswords(path)))
	}
	return c.fillDelta(files, s)
}

// replaceDelta makes the new definition the table's next version, so that it keeps its history.
func (c command) replaceDelta(t table, s parser.CreateTable) error {
	isElsewhere := s.Location != "" && (!t.External || !c.sameFolder(s.Location, c.locate(t.Location)))
	if isElsewhere || s.Format != "" && s.Format != versioned.Delta {
		return fault.New(classTableOperation, "%s is a Delta table, which keeps its history when it is replaced, "+
			"and so its format and its folder. To give it others, or a LOCATION, drop it first", t)
	}
	files, err := c.deltaAt(c.locate(t.Location))
	if err != nil {
		return err
	}
	if s.Columns == nil && s.Query == nil && s.Location != "" {
		return checkMatches(files, s)
	}
	if err := c.fillDelta(files, s); err != nil || c.session.outside != nil {
		return err
	}
	return c.updateTable(t, func(entry *catalog.Table) error { return noteDefinition(entry, files) })
}

func (c command) fillDelta(files versioned.DeltaTable, s parser.CreateTable) error {
	rows := s.Query
	if rows == nil && s.Columns == nil {
		return fault.New("UNABLE_TO_INFER_SCHEMA", "a table needs columns, a query, or a LOCATION that has a Delta table")
	} else if rows == nil {
		rows = valuesResult(table{columns: s.Columns}.schema(), nil).Rows
	}
	definition := delta.Definition{
		PartitionBy: s.PartitionBy, Properties: s.Properties, Description: s.Comment,
		Comments: map[string]string{}, CharTypes: map[string]string{},
	}
	for _, column := range s.Columns {
		if column.NotNull {
			definition.NotNull = append(definition.NotNull, column.Name)
		}
		definition.Comments[column.Name], definition.CharTypes[column.Name] = column.Comment, charType(column)
	}
	result, err := files.Create(definition, rows, s.Replace)
	if s.Query != nil {
		c.affect(result.Inserted)
	}
	if c.intercept == nil {
		c.changedAt(files.Location())
	}
	return err
}

// charType returns "" for a column that is no CHAR or VARCHAR.
func charType(column parser.Column) string {
	if column.Length == 0 {
		return ""
	}
	return column.TypeText()
}

// checkMatches refuses a statement that says of a table that exists what is not so.
func checkMatches(files versioned.Table, s parser.CreateTable) error {
	own, err := files.Definition()
	if err != nil {
		return err
	}
	isSame := func(given parser.Column, f types.Field) bool {
		return strings.EqualFold(given.Name, f.Name) && given.Type.Equal(f.Type) &&
			(!given.NotNull || spelling.IndexOf(own.NotNull, f.Name) >= 0)
	}
	place := fault.HidePasswords(files.Location())
	if s.Columns != nil && !slices.EqualFunc(s.Columns, own.Schema, isSame) {
		return fault.New("DELTA_CREATE_TABLE_SCHEME_MISMATCH", "the table in %s has the columns (%s), and NOT NULL on [%s]. "+
			"Give the same, or none", place, own.Schema, quotedList(own.NotNull))
	}
	if s.PartitionBy != nil && !slices.EqualFunc(s.PartitionBy, own.PartitionBy, strings.EqualFold) {
		return fault.New("DELTA_CREATE_TABLE_WITH_DIFFERENT_PARTITIONING", "the table in %s is partitioned by [%s]",
			place, quotedList(own.PartitionBy))
	}
	held := slices.Sorted(maps.Keys(own.Properties))
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		if at := spelling.IndexOf(held, key); at < 0 || !strings.EqualFold(own.Properties[held[at]], s.Properties[key]) {
			return fault.New("DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY", "the table in %s has no such value for the "+
				"property %s. Leave it out, and set it with ALTER TABLE", place, key)
		}
	}
	return nil
}

// noteDefinition gives an entry the columns of this moment. They are shown only if the log cannot be read.
func noteDefinition(entry *catalog.Table, files versioned.Table) error {
	own, err := files.Definition()
	entry.Columns, entry.Comment = storedColumns(columnsOf(own.Schema)), own.Description
	return err
}
