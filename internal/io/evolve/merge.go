// Package evolve reads files whose schemas have drifted as one: it merges the schemas, and converts each file's
// columns to the result. No conversion changes a value: one that would is an error.
package evolve

import (
	"slices"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

// Merger finds the schema that holds the rows of many files. Columns come in the order in which they are first seen.
type Merger struct {
	merged types.Schema
	// origins names, for each column, the file that last changed its type.
	origins []string
	last    types.Schema
}

// Schema returns the columns of all files so far.
func (m *Merger) Schema() types.Schema { return m.merged }

// Add takes in the schema of a file.
func (m *Merger) Add(file string, schema types.Schema) error {
	if types.Struct(schema...).Equal(types.Struct(m.last...)) {
		return nil
	}
	m.last = schema
	for i, at := range spelling.MatchFields(schema, m.merged) {
		field := schema[i]
		if at < 0 {
			m.merged = append(m.merged, field)
			m.origins = append(m.origins, file)
			continue
		}
		known := m.merged[at].Type
		wider, ok := Widen(known, field.Type)
		if !ok {
			return fault.New("CANNOT_MERGE_SCHEMAS", "column `%s` is %s in %s, but %s in %s",
				field.Name, known, m.origins[at], field.Type, file)
		}
		if !wider.Equal(known) {
			m.merged[at].Type, m.origins[at] = wider, file
		}
	}
	return nil
}

// Widen returns the type in which values of both types are read.
func Widen(a, b types.Type) (types.Type, bool) {
	if a.IsNested() && a.Kind == b.Kind {
		return widenNested(a, b)
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindVoid || a.Equal(b), a.Kind == types.KindString && b.Kind == types.KindBinary,
		a.Kind == types.KindDate && b.Kind == types.KindTimestampNTZ:
		return b, true
	case a.IsNumeric() && b.Kind == types.KindDecimal:
		wider, _ := coerce.ANSI.Common(a, b)
		return wider, !a.IsFloating() && wider.Scale == max(a.Scale, b.Scale)
	case a.IsNumeric() && b.IsNumeric(), a.IsInterval() && b.IsInterval():
		return coerce.ANSI.Common(a, b)
	}
	return types.Void, false
}

func widenNested(a, b types.Type) (_ types.Type, ok bool) {
	fields := slices.Clone(a.Fields)
	for i, at := range spelling.MatchFields(b.Fields, a.Fields) {
		if at < 0 {
			fields = append(fields, b.Fields[i])
		} else if fields[at].Type, ok = Widen(fields[at].Type, b.Fields[i].Type); !ok {
			return types.Void, false
		}
	}
	return types.Type{Kind: a.Kind, Fields: fields}, true
}
