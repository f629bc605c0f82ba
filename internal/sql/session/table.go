package session

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/internal/table/versioned"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// table is a table or a view of the catalog, with its columns parsed.
type table struct {
	storedName
	*catalog.Table
	columns []parser.Column
	// partitionedBy is set for a table that knows its partitions itself. Their columns may then be anywhere.
	partitionedBy []string
}

func newTable(name storedName, entry *catalog.Table) (table, error) {
	columns, err := list.TryMap(entry.Columns, func(stored catalog.Column) (parser.Column, error) {
		column, err := parser.ParseColumnType(stored.Type)
		if err != nil && entry.Refusal != "" {
			column = parser.Column{Type: types.Void} // so that the rest can be described
		} else if err != nil {
			return column, fault.New("CORRUPT_CATALOG", "the column %s of %s has the type %q", stored.Name, name, stored.Type)
		}
		column.Name, column.Comment = stored.Name, stored.Comment
		column.Default, column.NotNull = stored.Default, stored.NotNull
		return column, nil
	})
	return table{storedName: name, Table: entry, columns: columns}, err
}

func storedColumns(columns []parser.Column) []catalog.Column {
	return list.Map(columns, func(c parser.Column) catalog.Column {
		return catalog.Column{Name: c.Name, Type: c.TypeText(), Default: c.Default, Comment: c.Comment, NotNull: c.NotNull}
	})
}

func columnsOf(schema types.Schema) []parser.Column {
	return list.Map(schema, func(f types.Field) parser.Column { return parser.Column{Name: f.Name, Type: f.Type} })
}

func columnNames(columns []parser.Column) []string {
	return list.Map(columns, func(c parser.Column) string { return c.Name })
}

func quotedList(names []string) string {
	return list.Join(list.Map(names, func(name string) string { return parser.QuoteName(name) }))
}

func checkDistinct(names []string) error { return checkDistinctBy(names, strings.ToLower) }

func checkDistinctBy(names []string, keyOf func(string) string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[keyOf(name)] {
			return fault.New("COLUMN_ALREADY_EXISTS", "two columns are named %s", parser.QuoteName(name))
		}
		seen[keyOf(name)] = true
	}
	return nil
}

// checkStorable checks the names of columns for the catalog, which ignores their case whatever the settings.
func (c command) checkStorable(names []string) error {
	if err := checkDistinctBy(names, c.job.Settings.NameKey); err != nil {
		return err
	}
	if checkDistinct(names) != nil {
		return fault.Unsupported("storing columns whose names differ only by case, among %s", quotedList(names))
	}
	return nil
}

func (t table) schema() types.Schema {
	return list.Map(t.columns, func(c parser.Column) types.Field { return types.Field{Name: c.Name, Type: c.Type} })
}

func (t table) partitionColumns() []parser.Column {
	if positions, err := positionsOf(t.columns, t.partitionedBy); err == nil && len(positions) > 0 {
		return list.Pick(t.columns, positions)
	}
	return t.columns[len(t.columns)-t.PartitionColumns:]
}

// hasVersions reports whether the table keeps its own account of its columns, partitions and files. The catalog then
// knows only its folder.
func (t table) hasVersions() bool { return versioned.IsFormat(t.Format) }

// open lists all files of a table.
func (c command) open(t table) (*dataset.Dataset, error) {
	if t.PartitionColumns > 0 {
		return newPartitioned(c, t).list(c.job, plan.ScanRequest{})
	}
	root, spec := c.locate(t.Location), c.specOf(t)
	exists, err := c.exists(root)
	if err != nil {
		return nil, err
	}
	if exists || t.External && strings.ContainsAny(root, "*?[{") {
		spec.Paths = []string{root}
	} else {
		spec.Options = with(spec.Options, "basepath", root)
		if t.External {
			c.job.Warn("the table " + t.String() + " is empty, since " + root + " does not exist")
		}
	}
	return c.openFiles(t, spec)
}

// specOf says how a table's files are read, and not yet which they are.
func (c command) specOf(t table) dataset.Spec {
	spec := dataset.Spec{Format: t.Format, Schema: t.schema(), Options: t.Options}
	if t.Format == versioned.Organized {
		spec.Format, spec.Options = "parquet", nil
	}
	if b := t.Buckets; b != nil && !b.ByHive {
		spec.Buckets = &dataset.Buckets{Count: b.Count, Columns: b.By}
	}
	return spec
}

func (c command) openFiles(t table, spec dataset.Spec) (*dataset.Dataset, error) {
	files, err := c.files().Open(c.job, spec)
	if err != nil {
		return nil, err
	}
	var filled []string
	for _, column := range t.Columns[:len(t.Columns)-t.PartitionColumns] {
		if column.FillsOldRows {
			filled = append(filled, column.Name)
		}
	}
	if lacked, err := files.Lacks(c.job, filled); err != nil {
		return nil, err
	} else if lacked != "" {
		return nil, fault.Unsupported("reading %s, in which the column %s has a DEFAULT for files that may be older than it",
			t, parser.QuoteName(lacked))
	}
	return files, nil
}

func (c command) tablePlan(t table) (plan.Node, error) {
	if t.Format == versioned.Organized { // whose files are its rows even if its map is gone
		return plan.Read{Paths: []string{c.locate(t.Location)}}, nil
	} else if t.hasVersions() {
		return plan.Read{Format: t.Format, Paths: []string{c.locate(t.Location)}, Options: t.Options}, nil
	}
	var scan plan.Scan
	if t.PartitionColumns > 0 {
		scan.Dataset = newPartitioned(c, t)
	} else if files, err := c.open(t); err == nil {
		scan.Dataset = c.withStatistics(t, files)
	} else {
		return nil, err
	}
	if !slices.ContainsFunc(t.columns, func(column parser.Column) bool { return column.Padded }) {
		return scan, nil
	}
	onChars := func(input plan.Node, function string) plan.Node {
		return plan.Select{Input: input, Exprs: list.Map(t.columns, func(column parser.Column) expr.Expr {
			if column.Padded {
				return expr.Call(function, columnNamed(column.Name), column.Length).As(column.Name)
			}
			return columnNamed(column.Name)
		})}
	}
	// Files that Keel did not write may hold values that are not padded. The mark tells analysis how to compare them.
	return onChars(onChars(scan, "padded char"), "char column"), nil
}
