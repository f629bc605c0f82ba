package cells

import (
	"encoding/json"
	"slices"

	"github.com/keel/keel/internal/io/dataset"
	"github.com/keel/keel/types"
)

// WithOmitted returns encoded findings with [dataset.OmittedColumn] added.
func WithOmitted(findings []byte) ([]byte, error) {
	f, err := DecodeFindings(findings)
	if err != nil {
		return nil, err
	}
	f.Columns = append(f.Columns, types.Field{Name: dataset.OmittedColumn, Type: types.String})
	f.Styles = append(f.Styles, Style{})
	return json.Marshal(f)
}

// AddOmitted adds to a column the names of the others that got no value, or not all of one, in the row being read.
func (t *Table) AddOmitted(to *Column) {
	row, names := len(t.Starts), ""
	for _, column := range t.Columns {
		if column != to && (column.Len() <= row || column.isPartial(row)) {
			names += column.Name + dataset.OmittedEnd
		}
	}
	to.Truncate(min(row, to.Len()))
	if names != "" {
		to.Add(names)
	}
}

// isPartial reports whether a struct's last row came from an object that lacks a field, at any depth of structs.
func (c *Column) isPartial(row int) bool {
	return c.Type.Kind == types.KindStruct && !c.Nulls[row] &&
		(c.lastIsPartial || slices.ContainsFunc(c.Children, func(child *Column) bool { return child.isPartial(row) }))
}

// Respelled returns the columns whose inferred type has a spelling of its own, as 2.0 is for the text 2.000.
func Respelled(findings []byte) (columns []string) {
	f, _ := DecodeFindings(findings) // a scan reports those that are damaged
	for i, style := range f.Styles {
		t := f.Columns[i].Type
		isVerbatim := t.Kind == types.KindString || t.IsIntegral() && style.Marks == Plain ||
			t.Kind == types.KindDate && style.Order == 0
		if style.Inferred && !isVerbatim {
			columns = append(columns, f.Columns[i].Name)
		}
	}
	return columns
}
