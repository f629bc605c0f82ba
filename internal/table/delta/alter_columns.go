package delta

import (
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// A path is the names that lead to a column or to a field in one. The parts of arrays and maps are element, key and
// value.

// Position is a place among the columns of a table or the fields of a struct. The zero Position names none.
type Position struct {
	First bool
	After string
}

// NewColumn is a column or, if it has a Parent, a field of the struct at that path.
type NewColumn struct {
	Parent []string
	types.Field
	// CharType is such as "varchar(3)" for a string that has a length.
	Comment, CharType string
	Position
}

// ColumnChange changes what is not nil or zero in it.
type ColumnChange struct {
	Path    []string
	Type    *types.Type
	Comment *string
	NotNull *bool
	Position
}

// AddColumns gives the table more columns or fields, which are null in the rows that it has.
func (t *Table) AddColumns(columns []NewColumn) (table.Result, error) {
	pathOf := func(c NewColumn) []string { return append(slices.Clip(c.Parent), c.Name) }
	add := func(d *deltalog.Definition, c NewColumn) (*deltalog.Definition, error) {
		d, err := editFields(d, c.Parent, func(fields []types.Field) ([]types.Field, error) {
			if spelling.IndexOfField(fields, c.Name) >= 0 {
				return nil, fault.New("FIELD_ALREADY_EXISTS", "the table has a column %s", spell(pathOf(c)))
			}
			return c.place(c.Field, fields, c.Parent)
		})
		if err == nil && c.CharType != "" && len(c.Parent) > 0 {
			err = fault.Unsupported("CHAR or VARCHAR inside a column")
		} else if err == nil {
			d, err = d.SetCharType(pathOf(c), c.CharType)
		}
		if err != nil {
			return nil, err
		}
		return d.SetComment(pathOf(c), c.Comment)
	}
	return alterEach(t, "ADD COLUMNS", columns, pathOf, add)
}

// RenameColumn gives the column or field at a path another name.
func (t *Table) RenameColumn(path []string, name string) (table.Result, error) {
	renamed := append(slices.Clone(path[:len(path)-1]), name)
	parameters := map[string]string{"oldColumnPath": strings.Join(path, "."), "newColumnPath": strings.Join(renamed, ".")}
	return t.alter(alteration{"RENAME COLUMN", parameters,
		func(d *deltalog.Definition) (*deltalog.Definition, error) { return d.Rename(path, name) }})
}

// DropColumns removes the columns or fields at some paths. The files keep their values.
func (t *Table) DropColumns(paths [][]string, ifExists bool) (table.Result, error) {
	drop := func(d *deltalog.Definition, path []string) (*deltalog.Definition, error) {
		next, err := editField(d, path, func(fields []types.Field, at int) ([]types.Field, error) {
			return slices.Delete(fields, at, at+1), nil
		})
		if ifExists && fault.HasClass(err, classNoField) {
			return d, nil
		}
		return next, err
	}
	return alterEach(t, "DROP COLUMNS", paths, slices.Clone, drop)
}

// ChangeColumns widens, moves or comments columns and fields, or forbids or allows their nulls.
func (t *Table) ChangeColumns(changes []ColumnChange) (table.Result, error) {
	return alterEach(t, "CHANGE COLUMN", changes, func(c ColumnChange) []string { return c.Path }, changeColumn)
}

func changeColumn(d *deltalog.Definition, c ColumnChange) (*deltalog.Definition, error) {
	d, err := editField(d, c.Path, func(fields []types.Field, at int) ([]types.Field, error) {
		if c.Type != nil && c.Type.IsNested() && !c.Type.Equal(fields[at].Type) {
			return nil, fault.New("CANNOT_UPDATE_FIELD", "%s cannot take the nested type %s as a whole. Change its parts",
				spell(c.Path), *c.Type)
		} else if c.Type != nil {
			fields[at].Type = *c.Type
		}
		if c.Position == (Position{}) {
			return fields, nil
		}
		moved := fields[at]
		return c.place(moved, slices.Delete(fields, at, at+1), c.Path[:len(c.Path)-1])
	})
	if err == nil && c.Type != nil && c.Type.Kind == types.KindString {
		d, err = d.SetCharType(c.Path, "")
	}
	if err == nil && c.Comment != nil {
		d, err = d.SetComment(c.Path, *c.Comment)
	}
	if err == nil && c.NotNull != nil {
		d, err = d.SetNotNull(c.Path, *c.NotNull)
	}
	return d, err
}

// alterEach makes one version of some changes of columns.
func alterEach[C any](
	t *Table, operation string, changes []C, pathOf func(C) []string,
	apply func(*deltalog.Definition, C) (*deltalog.Definition, error),
) (table.Result, error) {
	names := list.Map(changes, func(change C) string { return strings.Join(pathOf(change), ".") })
	return t.alter(alteration{operation, map[string]string{"columns": asJSON(names)},
		func(d *deltalog.Definition) (_ *deltalog.Definition, err error) {
			for _, change := range changes {
				if d, err = apply(d, change); err != nil {
					return nil, err
				}
			}
			return d, nil
		}})
}

// place puts a field among the others of the struct at a path: last, unless the position names a place.
func (p Position) place(f types.Field, others []types.Field, parent []string) ([]types.Field, error) {
	at := len(others)
	if p.First {
		at = 0
	} else if p.After != "" {
		if at = spelling.IndexOfField(others, p.After) + 1; at == 0 {
			return nil, errNoField(append(slices.Clip(parent), p.After))
		}
	}
	return slices.Insert(others, at, f), nil
}

// editField is like editFields for the struct that holds a field, whose position the edit is given.
func editField(
	d *deltalog.Definition, path []string, edit func(fields []types.Field, at int) ([]types.Field, error),
) (*deltalog.Definition, error) {
	return editFields(d, path[:len(path)-1], func(fields []types.Field) ([]types.Field, error) {
		if at := spelling.IndexOfField(fields, path[len(path)-1]); at >= 0 {
			return edit(fields, at)
		}
		return nil, errNoField(path)
	})
}

// editFields returns the definition with what an edit makes of a copy of the fields of the struct at a path.
func editFields(
	d *deltalog.Definition, path []string, edit func([]types.Field) ([]types.Field, error),
) (_ *deltalog.Definition, err error) {
	root := types.Struct(d.Schema.Logical()...)
	t := &root
	for depth, name := range path {
		at := spelling.IndexOfField(t.Fields, name)
		if at < 0 {
			return nil, errNoField(path[:depth+1])
		}
		t = &t.Fields[at].Type
		t.Fields = slices.Clone(t.Fields)
	}
	if t.Kind != types.KindStruct {
		return nil, fault.New(classNoField, "%s is of the type %s, which has no fields", spell(path), *t)
	}
	if t.Fields, err = edit(t.Fields); err != nil {
		return nil, err
	}
	return d.Evolve(root.Fields)
}

const classNoField = "FIELD_NOT_FOUND"

func errNoField(path []string) error {
	return fault.New(classNoField, "the table has no column %s", spell(path))
}

func spell(path []string) string { return "`" + strings.Join(path, "`.`") + "`" }
