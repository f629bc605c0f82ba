package encode

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// ended stands in place of the row of an entry whose path stopped at a null or an empty list.
const ended = -1

// entries are the places of a field in some rows, with their levels so far.
type entries struct {
	rows, repetitions, definitions []int32
}

func (e *entries) reset() {
	e.rows, e.repetitions, e.definitions = e.rows[:0], e.repetitions[:0], e.definitions[:0]
}

func (e *entries) add(row, repetition, definition int32) {
	e.rows = append(e.rows, row)
	e.repetitions = append(e.repetitions, repetition)
	e.definitions = append(e.definitions, definition)
}

// field takes values of one type apart into levels and leaf values.
type field struct {
	children []*field
	column   *column // of a leaf
	// isRequired marks a map's key and the parts of a variant, which are the only fields that are not optional.
	isRequired bool

	top, own entries
	present  []int32
	// values has those of a leaf, or the parts of variants.
	values *vector.Vector
}

// newField gives each leaf of the type the next column.
func newField(t types.Type, next func() *column) *field {
	if t.Kind == types.KindVariant {
		f := newField(variant.Stored, next)
		f.values = vector.New(variant.Stored)
		f.children[0].isRequired, f.children[1].isRequired = true, true
		return f
	}
	f := &field{}
	if !t.IsNested() {
		f.column = next()
		f.values = vector.New(t)
	}
	for _, child := range t.Fields {
		f.children = append(f.children, newField(child.Type, next))
	}
	if t.Kind == types.KindMap {
		f.children[0].isRequired = true
	}
	return f
}

// addRows adds a flat vector of a top-level column.
func (f *field) addRows(v *vector.Vector) error {
	if f.column != nil {
		return f.addFlat(v)
	}
	f.top.reset()
	for row := range int32(v.Len) {
		f.top.add(row, 0, 0)
	}
	return f.add(v, &f.top, 0)
}

func (f *field) addFlat(v *vector.Vector) error {
	if v.Layout() == vector.String && v.Len > 1 && plainSize(vector.Values[string](v)) > 8*pageBytes {
		half := vector.New(v.Type)
		half.View(v, 0, v.Len/2)
		if err := f.addFlat(half); err != nil {
			return err
		}
		half.View(v, v.Len/2, v.Len)
		return f.addFlat(half)
	}
	if !slices.Contains(v.Nulls, true) {
		return f.column.add(v.Len, nil, nil, v)
	}
	definitions := vector.Sized(f.own.definitions, v.Len)
	for i, null := range v.Nulls {
		definitions[i] = int32(vector.Bit(!null))
	}
	f.own.definitions = definitions
	f.present = vector.Where(f.present, v.Nulls, false)
	f.values.Gather(v, f.present)
	return f.column.add(v.Len, nil, definitions, f.values)
}

// add adds the entries of v, which lies within so many lists.
func (f *field) add(v *vector.Vector, in *entries, depth int32) error {
	if v.Type.Kind == types.KindVariant {
		variant.Disassemble(f.values, v)
		v = f.values
	}
	f.own.reset()
	f.present = f.present[:0]
	var spans []vector.Span
	if v.Layout() == vector.List {
		spans = vector.Values[vector.Span](v)
		depth++
	}
	for i, row := range in.rows {
		repetition, definition := in.repetitions[i], in.definitions[i]
		if row == ended || v.IsNull(int(row)) {
			if row != ended && f.isRequired {
				return fault.New("NULL_MAP_KEY", "a map with a null key cannot be written")
			}
			f.own.add(ended, repetition, definition)
			continue
		}
		definition += int32(vector.Bit(!f.isRequired))
		switch {
		case spans == nil:
			f.own.add(row, repetition, definition)
			f.present = append(f.present, row)
		case spans[row].Len == 0:
			f.own.add(ended, repetition, definition)
		default:
			for element := range spans[row].Len {
				f.own.add(spans[row].Start+element, repetition, definition+1)
				repetition = depth
			}
		}
	}
	for i, child := range f.children {
		if err := child.add(v.Children[i], &f.own, depth); err != nil {
			return err
		}
	}
	if f.column == nil {
		return nil
	}
	f.values.Gather(v, f.present)
	if depth == 0 {
		return f.column.add(len(f.own.rows), nil, f.own.definitions, f.values)
	}
	return f.column.add(len(f.own.rows), f.own.repetitions, f.own.definitions, f.values)
}
