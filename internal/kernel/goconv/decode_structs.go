package goconv

import (
	"reflect"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// fieldDecoder fills one field of a struct from the column at a position.
type fieldDecoder struct {
	position int
	offset   uintptr
	decode   decoder
}

func (d decoders) record(prefix string, fields []types.Field, to reflect.Type) (recordDecoder, error) {
	if !isRecord(to) {
		return d.untypedRecord(prefix, fields, to)
	}
	var parts []fieldDecoder
	for _, m := range membersOf(to) {
		position, err := m.locate(fields, to)
		if err != nil {
			return nil, err
		}
		if position < 0 {
			continue
		}
		decode, err := d.column(prefix+fields[position].Name, fields[position].Type, m.typ)
		if err != nil {
			return nil, err
		}
		parts = append(parts, fieldDecoder{position, m.offset, decode})
	}
	if len(parts) == 0 && to.NumField() > 0 {
		return nil, fault.New("ENCODER_NOT_FOUND", "the Go type %s has no exported field", to)
	}
	return func(s *scratch, dst cells, from columns) error {
		for _, part := range parts {
			if err := from.decode(s, dst.field(part.offset), part.position, part.decode); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

// recordPointer decodes the rows of a batch as pointers to structs.
func (d decoders) recordPointer(schema types.Schema, to reflect.Type) (recordDecoder, error) {
	decode, err := d.record("", schema, to.Elem())
	allocate := allocator(to.Elem())
	return func(s *scratch, dst cells, from columns) error {
		slab := allocate(dst.n)
		for i := range dst.n {
			*at[address](dst, i) = slab.address(i)
		}
		return decode(s, slab, from)
	}, err
}

// locate returns the position of a member's column, or -1 if it is optional and has none.
func (m member) locate(fields []types.Field, owner reflect.Type) (int, error) {
	if m.tag != "" && slices.ContainsFunc(fields, func(f types.Field) bool { return f.Name == m.tag }) {
		return match(m.tag, fields, owner) // even if the column's own name ends as if in a type
	}
	if m.tagErr != nil {
		return 0, m.tagErr
	}
	position, err := match(m.name, fields, owner)
	if m.optional && fault.HasClass(err, "UNRESOLVED_COLUMN") {
		return -1, nil
	}
	return position, err
}

// match finds the column for a Go field: by its exact name, else ignoring case, else ignoring underscores too.
func match(name string, fields []types.Field, owner reflect.Type) (int, error) {
	for _, fold := range []func(string) string{strings.Clone, strings.ToLower, loosely} {
		var found []int
		for i, field := range fields {
			if fold(field.Name) == fold(name) {
				found = append(found, i)
			}
		}
		if len(found) > 1 {
			return 0, fault.New("AMBIGUOUS_COLUMN_OR_FIELD", "field %s of %s matches %d columns: rename or drop all but one",
				name, owner, len(found))
		}
		if len(found) == 1 {
			return found[0], nil
		}
	}
	names := types.Schema(fields).Names()
	return 0, fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION", "field %s of %s has no column; the nearest are [%s]",
		name, owner, list.Join(spelling.Nearest(name, names, 3)))
}

func loosely(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "") }
