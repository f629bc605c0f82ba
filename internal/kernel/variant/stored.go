package variant

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/annotation"
	"github.com/keel/keel/types"
)

// The fields of the struct in which a file stores a variant. A shredded one has in its typed value those parts of its
// value that are of an expected type.
const (
	MetadataField = "metadata"
	valueField    = "value"
	typedField    = "typed_value"
)

// Stored is the struct that Keel writes.
var Stored = types.Struct(types.Field{Name: MetadataField, Type: types.Binary},
	types.Field{Name: valueField, Type: types.Binary})

// Disassemble makes out, which is of the type [Stored], view the parts of a flat vector of variants.
func Disassemble(out, variants *vector.Vector) {
	out.Reset(variants.Len)
	out.AddNulls(variants.Nulls)
	metadata, values := out.Children[0], out.Children[1]
	metadata.Reset(variants.Len)
	values.Reset(variants.Len)
	for row, held := range vector.Values[string](variants) {
		if !variants.IsNull(row) && held != "" { // the field of a null struct may be blank without a mark
			vector.Values[string](metadata)[row], vector.Values[string](values)[row] = Split(held)
		}
	}
}

// shredding is a struct of a value and a typed value.
type shredding struct {
	// value and typed are the positions of those fields, of which one may be -1.
	value, typed int
	// parts has the members of a typed object, or the element of a typed array.
	parts  []shredding
	isUUID bool
}

func fieldOf(t types.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(field types.Field) bool { return field.Name == name })
}

func shreddingOf(t types.Type, annotations annotation.Tree) (s shredding, ok bool) {
	s.value, s.typed = fieldOf(t, valueField), fieldOf(t, typedField)
	isUnknown := func(field types.Field) bool { // the format reserves those with an underscore for readers to pass over
		return !slices.Contains([]string{MetadataField, valueField, typedField}, field.Name) &&
			!strings.HasPrefix(field.Name, "_")
	}
	if t.Kind != types.KindStruct || slices.ContainsFunc(t.Fields, isUnknown) ||
		s.value >= 0 && t.Fields[s.value].Type.Kind != types.KindBinary {
		return s, false
	}
	if s.typed < 0 {
		return s, s.value >= 0
	}
	typed, annotations := t.Fields[s.typed].Type, annotations.Part(s.typed)
	s.isUUID = annotations.Kind == annotation.UUID
	for i, field := range typed.Fields {
		part, ok := shreddingOf(field.Type, annotations.Part(i))
		if !ok {
			return s, false
		}
		s.parts = append(s.parts, part)
	}
	return s, typed.Kind == types.KindStruct || typed.Kind == types.KindArray || HoldsScalar(typed)
}

// Assembler makes variants of the structs in which a file stores them, for one worker.
type Assembler struct {
	root     shredding
	metadata int
	out      *vector.Vector
	builder  Builder
	buffer   []byte
}

// NewAssembler returns the assembler of a type, unless no variant is stored in that way.
func NewAssembler(stored types.Type, annotations annotation.Tree) (_ *Assembler, ok bool) {
	a := &Assembler{metadata: fieldOf(stored, MetadataField), out: vector.New(types.Variant)}
	a.root, ok = shreddingOf(stored, annotations)
	return a, ok && a.metadata >= 0 && stored.Fields[a.metadata].Type.Kind == types.KindBinary
}

// Assemble returns a flat vector that is valid until the next call.
func (a *Assembler) Assemble(stored *vector.Vector) (_ *vector.Vector, err error) {
	stored = stored.Flat()
	a.out.Reset(stored.Len)
	a.out.AddNulls(stored.Nulls)
	variants := vector.Values[string](a.out)
	for row := range variants {
		if stored.IsNull(row) {
			continue
		}
		if a.buffer, err = a.assemble(a.buffer[:0], stored, row); err != nil {
			return nil, err
		}
		variants[row] = a.out.KeepText(a.buffer)
	}
	return a.out, nil
}

// present returns a field of a struct, or nil if there is none or the row has no value of it.
func present(stored *vector.Vector, field, row int) *vector.Vector {
	if field < 0 || stored.IsNull(row) || stored.Children[field].IsNull(row) {
		return nil
	}
	return stored.Children[field]
}

func (a *Assembler) assemble(dst []byte, stored *vector.Vector, row int) ([]byte, error) {
	if present(stored, a.metadata, row) == nil {
		return nil, errMalformed
	}
	metadata := vector.Values[string](stored.Children[a.metadata])[row]
	if values := present(stored, a.root.value, row); values != nil && present(stored, a.root.typed, row) == nil {
		return Join(dst, metadata, vector.Values[string](values)[row])
	}
	metadata, err := checkMetadata(metadata)
	if err == nil {
		err = a.add(a.root, stored, row, metadata)
	}
	if err != nil {
		a.builder.reset()
		return nil, err
	}
	return a.builder.Finish(dst)
}

// add adds one shredded value, which is null if it has neither of its fields.
func (a *Assembler) add(s shredding, stored *vector.Vector, row int, metadata string) error {
	b, values, typed := &a.builder, present(stored, s.value, row), present(stored, s.typed, row)
	rest := Value{metadata: metadata}
	if values != nil {
		rest.data = vector.Values[string](values)[row]
		if _, err := rest.check(0); err != nil {
			return err
		}
	}
	switch {
	case typed == nil && values == nil:
		b.Null()
	case typed == nil:
		b.Copy(rest)
	case typed.Type.Kind == types.KindStruct && (values == nil || rest.basic() == basicObject):
		b.Open()
		defer b.CloseObject()
		if values != nil {
			b.copyMembers(rest.Items())
		}
		return a.addMembers(s, typed, row, metadata)
	case values != nil:
		return errMalformed
	case typed.Type.Kind == types.KindArray:
		return a.addArray(s.parts[0], typed, row, metadata)
	case s.isUUID:
		b.data = append(append(b.data, byte(uuid)<<2), vector.Values[string](typed)[row]...)
	default:
		b.Scalar(typed.Type, typed.Value(row))
	}
	return nil
}

func (a *Assembler) addMembers(s shredding, object *vector.Vector, row int, metadata string) error {
	for i, part := range s.parts {
		member := object.Children[i]
		if present(member, part.value, row) == nil && present(member, part.typed, row) == nil {
			continue
		}
		a.builder.Member(object.Type.Fields[i].Name)
		if err := a.add(part, member, row, metadata); err != nil {
			return err
		}
	}
	return nil
}

func (a *Assembler) addArray(element shredding, array *vector.Vector, row int, metadata string) error {
	a.builder.Open()
	defer a.builder.CloseArray()
	span := vector.Values[vector.Span](array)[row]
	for i := range span.Len {
		a.builder.Element()
		if err := a.add(element, array.Children[0], int(span.Start+i), metadata); err != nil {
			return err
		}
	}
	return nil
}
