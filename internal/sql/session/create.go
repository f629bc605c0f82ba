package session

import (
	"cmp"
	"crypto/rand"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/io/commit"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/io/option"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/storage"
	"github.com/keel/keel/plan"
)

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// createTable writes the rows of a query before it adds the table to the catalog, so that no one sees the table
// without them.
func (c command) createTable(s parser.CreateTable) error {
	switch {
	case s.Temporary:
		return c.createViewOfFiles(s)
	case c.makesDelta(s):
		return c.createDelta(s)
	case c.makesIceberg(s):
		return c.enterIceberg(s)
	}
	place, err := c.placeForNew(s.Name)
	if err != nil {
		return err
	}
	if vacant, err := c.isVacant(place, s.Creation, false); !vacant {
		return err
	}
	t, err := c.define(place, s)
	if err != nil {
		return err
	}
	if err := c.prepare(t, s.Replace); err != nil {
		return err
	}
	var written output.Manifest
	if t.Format == versioned.Organized {
		err = c.organize(t, s)
	} else if s.Query != nil {
		written, err = c.fill(t, s)
	}
	if err != nil {
		return err
	}
	entered, err := c.enter(t, keysOf(c.writtenPartitions(t, nil, written)), s.Creation)
	if !entered && !t.External {
		return errors.Join(err, c.deleteWritten(written))
	}
	return err
}

// prepare has the catalog check a new table, and give it a folder unless it is external.
func (c command) prepare(t table, replace bool) error {
	prepare := func(stored catalog.Catalog) error { return stored.Prepare(c.job.Context(), t.Table, replace) }
	if err := c.withTable(t, prepare); err != nil {
		return c.explainDatabase(t.database, err)
	}
	return c.checkUnused(t)
}

// checkUnused keeps a new managed table from taking over files, which it would show as its rows and delete with itself.
func (c command) checkUnused(t table) error {
	if t.External || c.session.outside == nil { // a warehouse picks a folder that is free
		return nil
	}
	entries, err := c.list(c.locate(t.Location))
	if slices.ContainsFunc(entries, func(e storage.Entry) bool { return !commit.IsBookkeeping(path.Base(e.Name)) }) {
		return fault.New("LOCATION_ALREADY_EXISTS", "%s would lie in %s, which is not empty. "+
			"Move or delete that folder, or give the table a LOCATION", t, t.Location)
	}
	return err
}

// enter adds a table or a view to the catalog, and reports whether the catalog may now have it.
func (c command) enter(t table, partitions []string, s parser.Creation) (bool, error) {
	err := c.withTable(t, func(stored catalog.Catalog) error {
		return stored.CreateTable(c.job.Context(), t.Table, partitions, s.Replace)
	})
	if errors.Is(err, catalog.ErrExists) {
		return false, unless(s.IfNotExists, errTaken(t.storedName))
	}
	return err == nil || errors.Is(err, catalog.ErrUncertain), c.explainDatabase(t.database, err)
}

// deleteWritten spares the folder, which the process that won the table's name may be using.
func (c command) deleteWritten(written output.Manifest) (err error) {
	for _, o := range written.Outputs {
		for _, file := range o.Files {
			err = errors.Join(err, c.deleteFolder(file.Path))
		}
	}
	return err
}

func (c command) placeForNew(name []string) (storedName, error) {
	place, err := c.qualify(name)
	if err == nil {
		err = checkName(place.name)
	}
	if err == nil {
		_, err = c.findDatabase(place.database)
	}
	return place, err
}

func errTaken(place storedName) error {
	return fault.New("TABLE_OR_VIEW_ALREADY_EXISTS", "%s exists: drop it first, or write IF NOT EXISTS", place)
}

// isVacant reports whether the statement may take the name. If not, only IF NOT EXISTS makes that no error.
func (c command) isVacant(place storedName, s parser.Creation, isView bool) (bool, error) {
	switch old, err := c.entryOf(place); {
	case old == nil:
		return err == nil, err
	case !s.Replace:
		return false, unless(s.IfNotExists, errTaken(place))
	case isView && old.View == nil:
		return false, fault.New("EXPECT_VIEW_NOT_TABLE.NO_ALTERNATIVE", "%s is a table, which a view cannot replace", place)
	case !isView && old.View != nil:
		return false, fault.New("EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", "%s is a view, which a table cannot replace", place)
	}
	return true, nil
}

func (c command) fill(t table, s parser.CreateTable) (output.Manifest, error) {
	to := c.target(t, c.locate(t.Location), t.partitionColumns())
	if s.Replace && t.External {
		to.Mode = output.Overwrite
	}
	return c.write(plan.Select{Input: c.bind(s.Query), Exprs: list.Map(columnNames(t.columns), columnNamed)}, to)
}

// define returns the entry of a new table, which has a location only if it is external.
func (c command) define(place storedName, s parser.CreateTable) (_ table, err error) {
	mayBeHive := false
	if s.Like != nil && s.Format == "" {
		model, _ := c.findAny(s.Like) // withColumns reports one that is missing
		if model.Table != nil {
			mayBeHive, s.IsHive = model.MayBeHive, model.IsHive
		}
	}
	if formats := c.files().Formats; s.Format != "" && formats[s.Format] == nil && s.Format != versioned.Organized {
		return table{}, fault.Unsupported("tables in the format %s. It has %s, and reads other sources by a TEMPORARY VIEW",
			s.Format, list.Join(slices.Sorted(maps.Keys(formats))))
	}
	if s.Format == versioned.Organized {
		if s, err = c.asOrganized(s); err != nil {
			return table{}, err
		}
	}
	if s, err = c.withColumns(s); err != nil {
		return table{}, err
	}
	entry := &catalog.Table{
		Name: place.inCatalog(), ID: newID(), Comment: s.Comment, Properties: s.Properties,
		Format: cmp.Or(s.Format, "parquet"), Options: s.Options,
		External: s.Location != "", PartitionColumns: len(s.PartitionBy),
		MayBeHive: mayBeHive, IsHive: s.IsHive || s.Format == "hivetext",
	}
	if entry.Format != versioned.Organized {
		if err := option.CheckNames(entry.Options); err != nil {
			return table{}, err
		}
	}
	_, isStated := entry.Options[catalog.OverwriteMode]
	if !isStated && len(s.PartitionBy) > 0 && entry.IsHive {
		entry.Options = with(entry.Options, catalog.OverwriteMode, "dynamic")
	}
	if entry.External {
		if entry.Location, err = c.absolute(s.Location); err != nil {
			return table{}, err
		}
	}
	columns, err := c.partitionsLast(s.Columns, s.PartitionBy)
	if err == nil {
		err = c.checkDefaults(columns)
	}
	if err == nil && s.Buckets != nil {
		entry.Buckets = &catalog.Buckets{Count: s.Buckets.Count, By: s.Buckets.By, SortBy: s.Buckets.SortBy}
		_, err = positionsOf(columns[:len(columns)-len(s.PartitionBy)], slices.Concat(s.Buckets.By, s.Buckets.SortBy))
	}
	entry.Columns = storedColumns(columns)
	return table{storedName: place, Table: entry, columns: columns}, err
}

// withColumns takes the columns that a statement does not list from its query, its model or its files.
func (c command) withColumns(s parser.CreateTable) (parser.CreateTable, error) {
	switch {
	case s.Query != nil:
		schema, err := c.schemaOf(s.Query)
		s.Columns = columnsOf(schema)
		return s, err
	case s.Like != nil:
		model, err := c.findAny(s.Like)
		if err == nil && s.Format == "" {
			err = model.checkUsable()
		}
		if err != nil {
			return s, err
		}
		s.Columns, s.PartitionBy = model.columns, columnNames(model.partitionColumns())
		if s.Format == "" {
			s.Format, s.Options = model.Format, model.Options
		}
		if b := model.Buckets; b != nil {
			s.Buckets = &parser.Buckets{Count: b.Count, By: b.By, SortBy: b.SortBy}
		}
	case s.Columns == nil && s.Location == "":
		return s, fault.New("UNABLE_TO_INFER_SCHEMA", "a table needs columns, a query, or a LOCATION that has files")
	case s.Columns == nil:
		spec := dataset.Spec{Format: s.Format, Paths: []string{s.Location}, Options: s.Options}
		files, err := c.files().Open(c.job, spec)
		if err != nil {
			return s, err
		}
		found := columnNames(columnsOf(files.PartitionColumns()))
		if s.PartitionBy != nil && !slices.EqualFunc(s.PartitionBy, found, strings.EqualFold) {
			return s, fault.New("CONFLICTING_PARTITION_COLUMN_NAMES", "the folders in %s are partitioned by [%s]",
				s.Location, quotedList(found))
		}
		s.Columns, s.PartitionBy = columnsOf(files.Schema()), found
	}
	return s, nil
}

func positionsOf(columns []parser.Column, names []string) ([]int, error) {
	all := columnNames(columns)
	return list.TryMap(names, func(name string) (int, error) {
		if position := spelling.IndexOf(all, name); position >= 0 {
			return position, nil
		}
		return 0, fault.New("COLUMN_NOT_DEFINED_IN_TABLE", "%s is not among the columns %s",
			parser.QuoteName(name), quotedList(all))
	})
}

func (c command) partitionsLast(columns []parser.Column, partitionBy []string) ([]parser.Column, error) {
	if err := cmp.Or(c.checkStorable(columnNames(columns)), checkDistinct(partitionBy)); err != nil {
		return nil, err
	}
	positions, err := positionsOf(columns, partitionBy)
	if err != nil {
		return nil, err
	}
	if len(positions) == len(columns) {
		return nil, fault.New("ALL_PARTITION_COLUMNS_NOT_ALLOWED", "a table needs a column that it is not partitioned by")
	}
	ordered := list.Filter(columns, func(column parser.Column) bool {
		return spelling.IndexOf(partitionBy, column.Name) < 0
	})
	for _, column := range list.Pick(columns, positions) {
		ordered = append(ordered, column)
		if column.Type.IsNested() || !coerce.Orderable(column.Type) {
			return nil, fault.New("INVALID_PARTITION_COLUMN_DATA_TYPE", "%s is of type %s, which cannot name a folder",
				parser.QuoteName(column.Name), column.Type)
		}
	}
	return ordered, nil
}

func (c command) checkDefaults(columns []parser.Column) error {
	for _, column := range columns {
		if column.Default == "" {
			continue
		}
		value, err := c.defaultOf(column)
		if err == nil {
			value, err = c.evaluate(value)
		}
		if err == nil {
			value, err = c.assign(value, value.Type, column, false)
		}
		if err == nil {
			_, err = c.evaluate(value)
		}
		if _, isMistake := errors.AsType[*fault.Error](err); isMistake {
			return fault.New("INVALID_DEFAULT_VALUE.DATA_TYPE", "%s cannot be the default of %s: %w",
				column.Default, parser.QuoteName(column.Name), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
