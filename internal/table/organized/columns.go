package organized

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ColumnChanges names columns as the table has them before the change.
type ColumnChanges struct {
	// Renamed has each new name under the old one.
	Renamed map[string]string
	Dropped []string
	// Widened has the new types.
	Widened types.Schema
}

// AddColumns gives the table more columns, which are null in the rows that it has.
func (t *Table) AddColumns(columns types.Schema) (table.Result, error) {
	return t.reshape("add columns", func(s *shape) (reshaping, error) {
		same, _ := s.reshaped(ColumnChanges{}) // no change, no error
		return same.adding(columns, nil)
	})
}

// ChangeColumns renames, drops and widens columns, in one version. It writes each file anew, so that other readers see
// the same table.
func (t *Table) ChangeColumns(changes ColumnChanges) (table.Result, error) {
	return t.reshape("change columns", func(s *shape) (reshaping, error) { return s.reshaped(changes) })
}

func (t *Table) reshape(operation string, plan func(*shape) (reshaping, error)) (table.Result, error) {
	return t.change(t.current, func(base *version) (table.Result, error) {
		result := table.Result{Version: base.Number, FilesKept: base.fileCount()}
		r, err := plan(base.shape)
		if err != nil || r.to == base.shape {
			return result, err
		}
		d := t.newDraft(base, operation)
		defer d.close()
		if _, err := t.recast(d, r); err != nil {
			return result, err
		}
		result.FilesRewritten = len(d.removed)
		result.FilesKept -= len(d.removed)
		return d.commit(r.to, result)
	})
}

// reshaping is a change of columns that has been checked. It has only those changes that make a difference.
type reshaping struct {
	ColumnChanges
	// to is from itself if nothing changes.
	from, to *shape
	// sources has the position that each of the new columns had, or -1 for one that is added.
	sources []int
}

// rewrites reports whether the files must change. They need not for an added column.
func (r reshaping) rewrites() bool { return len(r.Renamed)+len(r.Dropped)+len(r.Widened) > 0 }

func (s *shape) reshaped(changes ColumnChanges) (r reshaping, err error) {
	r = reshaping{from: s, to: s, sources: plans.Leading(s.schema, len(s.schema)).At}
	r.Renamed = map[string]string{}
	renamed := slices.Sorted(maps.Keys(changes.Renamed))
	for _, name := range slices.Concat(renamed, changes.Dropped, changes.Widened.Names()) {
		if spelling.IndexOfField(s.schema, name) < 0 {
			return r, noSuchColumn(name, s.schema)
		}
	}
	var schema types.Schema
	var sources []int
	annotations := annotation.Columns{}
	for at, old := range s.schema {
		if hasName(changes.Dropped, old.Name) {
			r.Dropped = append(r.Dropped, old.Name)
			continue
		}
		field, err := r.changed(old, changes)
		if err != nil {
			return r, err
		}
		if tree, ok := s.Annotations[old.Name]; ok && (field.Type.Equal(old.Type) || field.Type.IsNested()) {
			annotations[field.Name] = tree
		}
		schema, sources = append(schema, field), append(sources, at)
	}
	if !r.rewrites() {
		return r, nil
	}
	layout, err := r.layout()
	if err != nil {
		return r, err
	}
	r.sources = sources
	r.to, err = newShape(schema, annotations, layout)
	return r, err
}

// changed returns a column that stays, and notes how it changes.
func (r *reshaping) changed(old types.Field, changes ColumnChanges) (types.Field, error) {
	field := old
	for from, to := range changes.Renamed {
		if !strings.EqualFold(from, old.Name) || to == old.Name {
			continue
		} else if to == "" || field.Name != old.Name {
			return field, fault.New("INVALID_PARAMETER_VALUE", "`%s` takes one new name, which is not empty", old.Name)
		}
		field.Name, r.Renamed[old.Name] = to, to
	}
	if at := spelling.IndexOfField(changes.Widened, old.Name); at >= 0 && !changes.Widened[at].Type.Equal(old.Type) {
		field.Type = changes.Widened[at].Type
		if !holdsAll(field.Type, old.Type) {
			return field, fault.New("NOT_SUPPORTED_CHANGE_COLUMN",
				"`%s` is of type %s, and can take only a wider type, which %s is not", old.Name, old.Type, field.Type)
		}
		r.Widened = append(r.Widened, types.Field{Name: old.Name, Type: field.Type})
	}
	return field, nil
}

// layout returns the table's under the new names.
func (r reshaping) layout() (table.Layout, error) {
	l := r.from.Layout
	sortBy := list.Map(l.SortBy, func(c table.SortColumn) string { return c.Name })
	for _, name := range r.Dropped {
		role := ""
		switch {
		case slices.Contains(l.Key, name):
			role = "is in the table's key"
		case slices.Contains(r.from.group.Fields.Names(), name):
			role = "partitions the table"
		case name == l.OrderBy || slices.Contains(sortBy, name):
			role = "orders the table's rows"
		default:
			continue
		}
		return l, badLayout("`%s` %s, so it cannot be dropped. Organize the table anew without it", name, role)
	}
	rename := func(name string) string { return cmp.Or(r.Renamed[name], name) }
	l.NotNull = list.Filter(l.NotNull, func(name string) bool { return !slices.Contains(r.Dropped, name) })
	for _, names := range []*[]string{&l.Key, &l.PartitionBy, &l.HiddenPartitionBy, &l.NotNull} {
		*names = list.Map(*names, rename)
	}
	l.OrderBy = rename(l.OrderBy)
	l.SortBy = list.Map(l.SortBy, func(c table.SortColumn) table.SortColumn {
		return table.SortColumn{Name: rename(c.Name), Descending: c.Descending}
	})
	return l, nil
}

// adding returns the reshaping with more columns, which come before those that name folders.
func (r reshaping) adding(columns types.Schema, annotations annotation.Columns) (_ reshaping, err error) {
	all := annotation.Columns{}
	maps.Copy(all, r.to.Annotations)
	for _, column := range columns {
		if tree, ok := annotations[column.Name]; ok {
			all[column.Name] = tree
		}
	}
	r.sources = slices.Insert(slices.Clone(r.sources), r.to.stored, slices.Repeat([]int{-1}, len(columns))...)
	r.to, err = newShape(slices.Concat(r.to.schema, columns), all, r.to.Layout)
	return r, err
}

// integerDigits is the most that each integer type has.
var integerDigits = map[types.Kind]int{types.KindByte: 3, types.KindShort: 5, types.KindInt: 10, types.KindLong: 19}

// holdsAll reports whether a type can hold each value of another, and keeps their order. A struct may gain fields.
func holdsAll(to, from types.Type) bool {
	digits := integerDigits[from.Kind]
	switch {
	case from.IsNested():
		return to.Kind == from.Kind && len(to.Fields) >= len(from.Fields) &&
			slices.EqualFunc(to.Fields[:len(from.Fields)], from.Fields, func(a, b types.Field) bool {
				return strings.EqualFold(a.Name, b.Name) && holdsAll(a.Type, b.Type)
			})
	case from.Kind == types.KindDecimal && to.Kind == types.KindDecimal:
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case from.IsIntegral() && to.Kind == types.KindDecimal:
		return to.Precision-to.Scale >= digits
	case from.IsIntegral() && to.IsIntegral():
		return integerDigits[to.Kind] >= digits
	case to.Kind == types.KindDouble:
		return from.IsFloating() || from.IsIntegral() && from.Kind != types.KindLong
	}
	return from.Equal(to) || from.Kind == types.KindDate && to.Kind == types.KindTimestampNTZ
}
