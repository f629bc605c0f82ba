package session

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/organized"
	tables "github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// organize makes the files of a new table of the catalog, unless it only names some that exist.
func (c command) organize(t table, s parser.CreateTable) error {
	files, err := organized.At(c.tables(), c.job, c.locate(t.Location))
	if err != nil {
		return err
	}
	notNull := columnNames(list.Filter(t.columns, func(column parser.Column) bool { return column.NotNull }))
	if exists, err := files.Exists(); err != nil {
		return err
	} else if exists && s.Query == nil && !s.Replace {
		_, layout, err := files.Describe()
		for _, name := range notNull {
			if err == nil && spelling.IndexOf(slices.Concat(layout.Key, layout.NotNull), name) < 0 {
				err = fault.Unsupported("adding NOT NULL to the column %s of an organized table that exists",
					parser.QuoteName(name))
			}
		}
		return err
	}
	layout, err := layoutOf(t.Options)
	if err != nil {
		return err
	}
	layout.NotNull = notNull
	rows := s.Query
	if rows == nil {
		rows = valuesResult(t.schema(), nil).Rows
	}
	result, err := files.Organize(rows, layout, s.Replace)
	if s.Query != nil {
		c.affect(result.Inserted)
	}
	return err
}

func layoutOf(options map[string]string) (layout tables.Layout, err error) {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		value := options[key]
		names := list.Map(strings.Split(value, ","), strings.TrimSpace)
		switch strings.ReplaceAll(key, "_", "") {
		case "key":
			layout.Key = names
		case "orderby":
			layout.OrderBy = strings.TrimSpace(value)
		case "partitionby":
			layout.PartitionBy = names
		case "hiddenpartitionby":
			layout.HiddenPartitionBy = names
		case "sortby":
			layout.SortBy = list.Map(names, tables.ParseSortColumn)
		case "compression":
			layout.Compression = value
		case "boundsof":
			layout.BoundsOf = value
		case "rowsperfile":
			if layout.RowsPerFile, err = strconv.ParseInt(value, 10, 64); err != nil {
				return layout, fault.New("INVALID_OPTIONS", "the option rowsPerFile is a number, and not %q", value)
			}
		default:
			return layout, fault.New("INVALID_OPTIONS", "an organized table has no option %s. "+
				"It has key, orderBy, partitionBy, hiddenPartitionBy, sortBy, rowsPerFile, compression and boundsOf", key)
		}
	}
	return layout, nil
}

// asOrganized moves a statement's partition columns to its options, and finds the columns of a table that exists.
func (c command) asOrganized(s parser.CreateTable) (parser.CreateTable, error) {
	if s.Buckets != nil || slices.ContainsFunc(s.Columns, func(column parser.Column) bool { return column.Length > 0 }) {
		return s, fault.Unsupported("buckets, CHAR or VARCHAR in an organized table")
	}
	if len(s.PartitionBy) > 0 {
		s.Options = with(s.Options, "partitionby", strings.Join(s.PartitionBy, ", "))
		s.PartitionBy = nil
	}
	if s.Columns != nil || s.Query != nil || s.Location == "" {
		return s, nil
	}
	schema, _, err := c.describeOrganized(s.Location)
	s.Columns = columnsOf(schema)
	return s, err
}

func (c command) describeOrganized(location string) (types.Schema, tables.Layout, error) {
	files, err := organized.At(c.tables(), c.job, location)
	if err != nil {
		return nil, tables.Layout{}, err
	}
	return files.Describe()
}

// withOwnColumns gives an organized table the columns that it has now, in its options too. One that cannot be read can
// still be dropped.
func (c command) withOwnColumns(t table) table {
	if schema, layout, err := c.describeOrganized(c.locate(t.Location)); err == nil {
		entry := *t.Table
		entry.Options = withLayout(entry.Options, layout)
		t.Table, t.columns = &entry, asDeclared(schema, layout, t.columns)
	}
	return t
}

// asDeclared returns an organized table's columns, each with what the first declaration of its name says of it.
func asDeclared(schema types.Schema, layout tables.Layout, declared []parser.Column) []parser.Column {
	columns, names := columnsOf(schema), columnNames(declared)
	for i, column := range columns {
		if at := spelling.IndexOf(names, column.Name); at >= 0 {
			columns[i].Default, columns[i].Comment = declared[at].Default, declared[at].Comment
			columns[i].NotNull = declared[at].NotNull && spelling.IndexOf(layout.Key, column.Name) >= 0
		}
		columns[i].NotNull = columns[i].NotNull || spelling.IndexOf(layout.NotNull, column.Name) >= 0
	}
	return columns
}
