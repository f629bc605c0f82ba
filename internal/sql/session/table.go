package session

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/internal/sql/catalog"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// table is a table or a view of the catalog, with its columns parsed.
type table struct {
	storedName
	*catalog.Table
	columns []parser.Column
}

func newTable(name storedName, entry *catalog.Table) (table, error) {
	columns, err := list.TryMap(entry.Columns, func(stored catalog.Column) (parser.Column, error) {
		column, err := parser.ParseColumnType(stored.Type)
		if err != nil {
			return column, fault.New("CORRUPT_CATALOG", "the column %s of %s has the type %q", stored.Name, name, stored.Type)
		}
		column.Name, column.Comment = stored.Name, stored.Comment
		column.Default, column.NotNull = stored.Default, stored.NotNull
		return column, nil
	})
	return table{name, entry, columns}, err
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

func checkDistinct(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[strings.ToLower(name)] {
			return fault.New("COLUMN_ALREADY_EXISTS", "two columns are named %s", parser.QuoteName(name))
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

func (t table) schema() types.Schema {
	return list.Map(t.columns, func(c parser.Column) types.Field { return types.Field{Name: c.Name, Type: c.Type} })
}

func (t table) partitionColumns() []parser.Column {
	return t.columns[len(t.columns)-t.PartitionColumns:]
}

// open lists a table's files. A write adds its partitions to the catalog before it commits. So if the listing may have
// seen only part of a write, the catalog has changed since t was read, and open lists again.
func (c command) open(t table) (*dataset.Dataset, error) {
	const attempts = 20
	for range attempts {
		files, err := c.listFiles(t)
		if err != nil || t.PartitionColumns == 0 {
			return files, err
		}
		now, err := c.findStored([]string{t.database, t.name})
		if err != nil || now.ID != t.ID || maps.Equal(now.Partitions, t.Partitions) {
			return files, err
		}
		entry := *t.Table
		entry.Partitions = now.Partitions
		t.Table = &entry
	}
	return nil, fault.New("CONCURRENT_WRITE", "the partitions of %s changed each of the %d times that it was listed",
		t, attempts)
}

func (c command) listFiles(t table) (*dataset.Dataset, error) {
	root := c.locate(t.Location)
	spec := dataset.Spec{Format: t.Format, Schema: t.schema(), Options: map[string]string{"basepath": root}}
	if t.Format == organizedFormat {
		spec.Format = "parquet"
		t.Table = &catalog.Table{Location: t.Location}
	}
	maps.Copy(spec.Options, t.Options)
	if t.PartitionColumns > 0 {
		partitions, err := c.partitionsOf(t)
		if err != nil {
			return nil, err
		}
		spec.Partitions = list.Map(partitions, func(p partition) dataset.Partition {
			return dataset.Partition{Folder: c.folderOf(t, p.key), Values: p.values}
		})
		if len(partitions) == 0 && t.External {
			if entries, _ := c.list(root); slices.ContainsFunc(entries, isPartitionFolder) { // only for a warning
				c.job.Warn(fmt.Sprintf("the table %s knows none of the partitions in its folder: run MSCK REPAIR TABLE %[1]s", t))
			}
		}
		return c.session.host.Files().Open(c.job, spec)
	}
	exists, err := c.exists(root)
	if err != nil {
		return nil, err
	}
	if exists || t.External && strings.ContainsAny(root, "*?[{") {
		spec.Paths, spec.Options = []string{root}, t.Options
	} else if t.External {
		c.job.Warn("the table " + t.String() + " is empty, since " + root + " does not exist")
	}
	return c.session.host.Files().Open(c.job, spec)
}

func (c command) tablePlan(t table) (plan.Node, error) {
	if t.Format == organizedFormat {
		return plan.Read{Paths: []string{c.locate(t.Location)}}, nil
	}
	files, err := c.open(t)
	if err != nil {
		return nil, err
	}
	scan := plan.Scan{Dataset: c.withStatistics(t, files)}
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
