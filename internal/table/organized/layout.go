package organized

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/parquetio"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

const (
	defaultRowsPerFile = 1_000_000
	// mostRowsPerFile bounds the memory that marks the removed rows of one file.
	mostRowsPerFile = 100_000_000
)

// mostGroupRows is the size of a row group, which is the least that a change decodes. Tests lower it.
var mostGroupRows int64 = 64 << 10

// definition is a table's columns and layout, as they are stored.
type definition struct {
	Columns plans.StoredSchema `json:"columns"`
	Layout  table.Layout       `json:"layout"`
	// Annotations are those that the columns came with. Every file of the table has them.
	Annotations annotation.Columns `json:"annotations,omitempty"`
}

func (d definition) shape() (*shape, error) {
	return newShape(types.Schema(d.Columns), d.Annotations, d.Layout)
}

// shape is a definition that has been checked, and what follows from it.
type shape struct {
	definition
	schema types.Schema
	// stored is the number of leading columns that files hold. The rest are in the names of folders.
	stored int
	// group is the partition columns and then the hidden ones: no file holds rows of two groups. position adds the
	// ordering column, and orders the files. With PartitionBy day and OrderBy id, they are (day) and (day, id).
	group, position plans.ColumnSet
	// key has first the columns that position also has, in its order, so that the files' key ranges overlap least.
	key plans.ColumnSet
	// order is the ordering column, and varyingKey the rest of the key after the columns of the group.
	order, varyingKey plans.ColumnSet
	// sorting is the order of the rows in a file. It ends with the key, so no two rows tie.
	sorting       plans.ColumnSet
	sortingOrders []sortkey.Order
	// zone is the columns by whose ranges a scan skips files: position's, and the first other one of the key.
	zone   plans.ColumnSet
	writer *parquetio.Writer
	// merged is what merges know of all this.
	merged *merge.Shape
}

func badLayout(format string, args ...any) error {
	return fault.New("INVALID_TABLE_LAYOUT", format, args...)
}

// newShape checks a layout against a schema, and fills in its defaults.
func newShape(schema types.Schema, annotations annotation.Columns, layout table.Layout) (_ *shape, err error) {
	if err := merge.CheckNames(schema); err != nil {
		return nil, err
	}
	if layout, err = resolved(layout, schema); err != nil {
		return nil, err
	}
	isStored := func(f types.Field) bool { return !slices.Contains(layout.PartitionBy, f.Name) }
	s := &shape{schema: list.Filter(schema, isStored)}
	s.stored = len(s.schema)
	for _, name := range layout.PartitionBy {
		s.schema = append(s.schema, schema[spelling.IndexOfField(schema, name)])
	}
	s.definition = definition{Columns: plans.StoredSchema(s.schema), Layout: layout, Annotations: annotations}

	group := slices.Concat(layout.PartitionBy, layout.HiddenPartitionBy)
	position := append(slices.Clip(group), layout.OrderBy)
	s.group, s.position = s.set(group), s.set(position)
	key := distinct(list.Filter(position, func(name string) bool { return slices.Contains(layout.Key, name) }), layout.Key)
	s.key = s.set(key)
	varies := func(name string) bool { return !slices.Contains(group, name) }
	varying := list.Filter(key, varies)
	s.order, s.varyingKey = s.set([]string{layout.OrderBy}), s.set(varying)
	s.zone = s.set(distinct(position, varying[:min(1, len(varying))]))

	sortBy := list.Map(layout.SortBy, func(c table.SortColumn) string { return c.Name })
	s.sorting = s.set(list.Filter(distinct(sortBy, []string{layout.OrderBy}, key), varies))
	for _, field := range s.sorting.Fields {
		descending := slices.Contains(layout.SortBy, table.SortColumn{Name: field.Name, Descending: true})
		s.sortingOrders = append(s.sortingOrders, sortkey.Order{Descending: descending, NullsFirst: !descending})
	}
	for _, field := range s.schema {
		if field.Type.Contains(types.KindVoid) {
			return nil, badLayout("`%s` is of type %s, which could never hold a value. Cast it to a type",
				field.Name, field.Type)
		}
	}
	s.merged = &merge.Shape{
		Schema: s.schema, Key: s.key, KeyNames: layout.Key, IsUnique: true,
		PartitionBy: layout.PartitionBy, Trailing: len(layout.PartitionBy),
	}
	s.writer, err = parquetio.NewWriter(s.schema[:s.stored], annotations, layout.Compression)
	return s, err
}

func distinct(lists ...[]string) (all []string) {
	for _, name := range slices.Concat(lists...) {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}

func (s *shape) set(names []string) plans.ColumnSet {
	return (&merge.Shape{Schema: s.schema}).Set(names)
}

// resolved returns the layout with its names spelled as the schema has them.
func resolved(l table.Layout, schema types.Schema) (_ table.Layout, err error) {
	resolve := func(role string, given []string) (names []string) {
		for _, name := range given {
			switch at := spelling.IndexOfField(schema, name); {
			case at < 0:
				err = cmp.Or(err, merge.NoSuchColumn(name, schema))
			case slices.Contains(names, schema[at].Name):
				err = cmp.Or(err, badLayout("`%s` is given twice for %s", name, role))
			case schema[at].Type.IsNested() || schema[at].Type.Kind == types.KindVariant:
				err = cmp.Or(err, badLayout("`%s` is of type %s, which is nested and cannot serve for %s",
					name, schema[at].Type, role))
			default:
				names = append(names, schema[at].Name)
			}
		}
		return names
	}
	l.Key = resolve("the key", l.Key)
	l.NotNull = slices.Clone(l.NotNull)
	for i, name := range l.NotNull {
		at := spelling.IndexOfField(schema, name)
		if at < 0 {
			return l, merge.NoSuchColumn(name, schema)
		}
		l.NotNull[i] = schema[at].Name
	}
	group := resolve("partitions", slices.Concat(l.PartitionBy, l.HiddenPartitionBy))
	folders := len(l.PartitionBy)
	if l.OrderBy == "" {
		l.OrderBy = cmp.Or(list.Filter(l.Key, func(name string) bool { return !slices.Contains(group, name) })...)
	}
	order := resolve("the ordering", list.Filter([]string{l.OrderBy}, func(name string) bool { return name != "" }))
	sortBy := resolve("sorting", list.Map(l.SortBy, func(c table.SortColumn) string { return c.Name }))
	switch {
	case err != nil:
		return l, err
	case len(l.Key) == 0:
		return l, badLayout("an organized table needs a key")
	case len(order) == 0 || slices.Contains(group, order[0]):
		return l, badLayout("an organized table needs an ordering column that is not a partition column")
	case l.RowsPerFile < 0 || l.RowsPerFile > mostRowsPerFile:
		return l, badLayout("a file holds from 1 to %d rows, and not %d", mostRowsPerFile, l.RowsPerFile)
	}
	for _, name := range group {
		t := schema[spelling.IndexOfField(schema, name)].Type
		if t.IsFloating() || t.Kind == types.KindBinary || t.IsInterval() {
			return l, fault.New("INVALID_PARTITION_COLUMN_DATA_TYPE",
				"`%s` is of type %s, which cannot name a partition", name, t)
		}
	}
	l.OrderBy = order[0]
	l.PartitionBy, l.HiddenPartitionBy = group[:folders], group[folders:]
	l.SortBy = slices.Clone(l.SortBy)
	for i, name := range sortBy {
		l.SortBy[i].Name = name
	}
	l.BoundsOf = ""
	l.RowsPerFile = cmp.Or(l.RowsPerFile, defaultRowsPerFile)
	l.Compression = strings.ToLower(l.Compression)
	return l, nil
}

// orderAt returns the position of the ordering column in the schema.
func (s *shape) orderAt() int { return s.position.At[len(s.group.At)] }

// fixedKey returns the values of the key's leading columns, which are among a group's.
func (s *shape) fixedKey(group plans.Tuple) plans.Tuple {
	fixed := s.key.At[:len(s.key.At)-len(s.varyingKey.At)]
	return list.Map(fixed, func(at int) types.Value { return group[slices.Index(s.group.At, at)] })
}

// ascending returns how many of the columns that sort a file ascend, before the first that does not.
func (s *shape) ascending() (n int) {
	for n < len(s.sortingOrders) && !s.sortingOrders[n].Descending {
		n++
	}
	return n
}

// sortedByOrder reports whether the rows of a file follow the ordering column.
func (s *shape) sortedByOrder() bool {
	return s.sorting.At[0] == s.orderAt() && !s.sortingOrders[0].Descending
}

// compareSorting orders two tuples of the sorting columns.
func (s *shape) compareSorting(a, b plans.Tuple) int {
	for i, field := range s.sorting.Fields {
		if order := plans.CompareValues(field.Type, a[i], b[i]); order != 0 {
			return order * (1 - 2*vector.Bit(s.sortingOrders[i].Descending))
		}
	}
	return 0
}

// groupRows returns the size of a row group, such that a file of the usual size has equal ones.
func (s *shape) groupRows() int64 {
	return ceilDiv(s.Layout.RowsPerFile, ceilDiv(s.Layout.RowsPerFile, mostGroupRows))
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func (s *shape) columns() []expr.Expr { return s.merged.Columns() }
