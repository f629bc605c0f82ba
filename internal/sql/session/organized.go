package session

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/output"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	tables "github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// organizedFormat is what USING calls an organized table. The catalog knows only its folder: the table itself knows its
// columns, partitions and files.
const organizedFormat = "organized"

// tables returns the engine of organized tables, whose plans see the command's names.
func (c command) tables() plans.Engine {
	engine := c.session.host.Tables()
	analyze := engine.Analyze
	engine.Analyze = func(job *exec.Job, root plan.Node) (plan.Node, error) { return analyze(job, c.bind(root)) }
	engine.Intercept = c.intercept
	return engine
}

// rowChanger returns how to run a statement that changes rows of an organized table, and nil for any other.
func rowChanger(statement parser.Statement) func(command) (Result, error) {
	switch s := statement.(type) {
	case parser.Merge:
		return changing(s.Target, func(t *organized.Table) (tables.Result, error) {
			return t.Merge(s.Alias, s.Source, s.On, s.Clauses)
		})
	case parser.Update:
		return changing(s.Target, func(t *organized.Table) (tables.Result, error) {
			return t.Update(s.Alias, s.Where, s.Values)
		})
	case parser.Delete:
		return changing(s.Target, func(t *organized.Table) (tables.Result, error) { return t.Delete(s.Alias, s.Where) })
	}
	return nil
}

func changing(
	target parser.Target, change func(*organized.Table) (tables.Result, error),
) func(command) (Result, error) {
	return func(c command) (Result, error) {
		path, err := c.organizedPath(target.Table)
		if err != nil {
			return Result{}, err
		}
		t, err := organized.At(c.tables(), c.job, path)
		if err != nil {
			return Result{}, err
		}
		r, err := change(t)
		if c.intercept != nil {
			return Result{}, err
		}
		c.changed(target.Table)
		c.session.caches.refresh(func(entry *cached) bool { return c.reads(entry, path) })
		names := []string{"version", "inserted", "updated", "deleted", "files_kept", "files_rewritten", "bytes_written"}
		result := countsResult(names,
			r.Version, r.Inserted, r.Updated, r.Deleted, int64(r.FilesKept), int64(r.FilesRewritten), r.BytesWritten)
		result.Affected = new(r.Inserted + r.Updated + r.Deleted)
		return result, err
	}
}

func (c command) truncateOrganized(t versioned) error {
	defer c.session.caches.refresh(func(entry *cached) bool { return c.reads(entry, t.Location()) })
	schema, _, err := t.Describe()
	if err == nil {
		_, err = t.Replace(valuesResult(schema, nil).Rows)
	}
	return err
}

// organizedPath returns the folder of the organized table that a name stands for as a whole.
func (c command) organizedPath(name []string) (string, error) {
	if t, err := c.findTable(name); err == nil && t.Format == organizedFormat {
		return c.locate(t.Location), nil
	}
	path, err := c.pathBehind(name)
	if err == nil && path == "" {
		err = fault.New(classTableOperation, "only the rows of an organized table can be changed, and %s is none. "+
			"keel organize or CREATE TABLE … USING organized makes one", parser.QuoteName(name...))
	}
	return path, err
}

// pathBehind returns the folder of the organized table whose last version a name reads as it is, or else "".
func (c command) pathBehind(name []string) (string, error) {
	c.replacing = true // to see through a cache
	node, err := c.session.host.Analyze(c.job, c.bind(plan.Table{Name: name}))
	if err != nil {
		return "", err
	}
	for project, ok := node.(plan.Project); ok && changesNothing(project); project, ok = node.(plan.Project) {
		node = project.Input
	}
	scan, _ := node.(plan.Scan)
	path, _ := organized.PathOf(scan.Dataset)
	return path, nil
}

func changesNothing(project plan.Project) bool {
	return slices.EqualFunc(project.Exprs, project.Input.Output(), func(e expr.Expr, column expr.Column) bool {
		return e.Unaliased().SameAs(column.Ref()) && e.Column().Name == column.Name
	})
}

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

// withOwnPartitions gives an organized table the partition columns that it has now, which are its last.
func (c command) withOwnPartitions(t table) (table, error) {
	_, layout, err := c.describeOrganized(c.locate(t.Location))
	entry := *t.Table
	entry.PartitionColumns = len(layout.PartitionBy)
	t.Table = &entry
	return t, err
}

// insertOrganized stores rows, which lack the columns that the PARTITION clause gives values.
func (c command) insertOrganized(in insertion, rows plan.Node) error {
	if in.IfNotExists {
		return fault.Unsupported("IF NOT EXISTS for a partition of an organized table")
	}
	within := expr.Lit(true)
	for i, value := range in.static {
		column := in.table.partitionColumns()[i]
		rows = plan.WithColumn{Input: rows, Name: column.Name, Expr: literal(column.Type, value)}
		within = within.And(columnNamed(column.Name).EqNullSafe(literal(column.Type, value)))
	}
	files, err := organized.At(c.tables(), c.job, c.locate(in.table.Location))
	if err != nil {
		return err
	}
	var result tables.Result
	switch {
	case in.mode == output.Append:
		result, err = files.Insert(rows)
	case in.mode == output.Overwrite && len(in.static) == 0:
		result, err = files.Replace(rows)
	default:
		result, err = files.ReplacePartitions(rows, within, in.mode == output.OverwriteLeaves)
	}
	c.affect(result.Inserted)
	return err
}
