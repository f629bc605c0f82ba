package organized

import (
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// AddColumns gives the table more columns, which are null in the rows that it has.
func (t *Table) AddColumns(columns types.Schema) (table.Result, error) {
	return t.reshape("add columns", func(s *merge.Shape) (merge.Reshaping, error) {
		same, _ := s.Reshaped(merge.ColumnChanges{}) // no change, no error
		return same.Adding(columns, nil)
	})
}

// ChangeColumns renames, drops and widens columns, in one version. It writes each file anew, so that other readers see
// the same table.
func (t *Table) ChangeColumns(changes merge.ColumnChanges) (table.Result, error) {
	return t.reshape("change columns", func(s *merge.Shape) (merge.Reshaping, error) { return s.Reshaped(changes) })
}

func (t *Table) reshape(operation string, plan func(*merge.Shape) (merge.Reshaping, error)) (table.Result, error) {
	return t.change(t.current, func(base *version) (table.Result, error) {
		result := target{t, base}.Unchanged()
		r, err := plan(base.merged)
		if err != nil || r.To == r.From {
			return result, err
		}
		d := t.merging(t.newDraft(base, operation))
		defer d.Close()
		if _, err := t.Reshape(d, r); err != nil {
			return result, err
		}
		result.FilesRewritten = len(d.removed)
		result.FilesKept -= len(d.removed)
		return d.Commit(result)
	})
}

// reshaping is a change of columns, with the layout before and after it.
type reshaping struct {
	merge.Reshaping
	from, to *shape
}

func (s *shape) reshaping(r merge.Reshaping) (reshaping, error) {
	if r.To == r.From {
		return reshaping{r, s, s}, nil
	}
	annotations := annotation.Columns{}
	for at, field := range r.To.Schema {
		tree, ok := r.Annotations[field.Name]
		if r.Sources[at] >= 0 {
			old := s.schema[r.Sources[at]]
			tree, ok = s.Annotations[old.Name]
			ok = ok && (field.Type.Equal(old.Type) || field.Type.IsNested())
		}
		if ok {
			annotations[field.Name] = tree
		}
	}
	layout, err := s.layoutAfter(r)
	if err != nil {
		return reshaping{}, err
	}
	to, err := newShape(r.To.Schema, annotations, layout)
	return reshaping{r, s, to}, err
}

// layoutAfter returns the layout under the new names.
func (s *shape) layoutAfter(r merge.Reshaping) (table.Layout, error) {
	l := s.Layout
	sortBy := list.Map(l.SortBy, func(c table.SortColumn) string { return c.Name })
	for _, name := range r.Dropped {
		if slices.Contains(l.HiddenPartitionBy, name) {
			return l, merge.CannotDrop(name, "partitions the table")
		} else if name == l.OrderBy || slices.Contains(sortBy, name) {
			return l, merge.CannotDrop(name, "orders the table's rows")
		}
	}
	l.NotNull = list.Filter(l.NotNull, func(name string) bool { return !slices.Contains(r.Dropped, name) })
	for _, names := range []*[]string{&l.Key, &l.PartitionBy, &l.HiddenPartitionBy, &l.NotNull} {
		*names = list.Map(*names, r.NewName)
	}
	l.OrderBy = r.NewName(l.OrderBy)
	l.SortBy = list.Map(l.SortBy, func(c table.SortColumn) table.SortColumn {
		return table.SortColumn{Name: r.NewName(c.Name), Descending: c.Descending}
	})
	return l, nil
}
