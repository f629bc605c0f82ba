package evolve

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// converter is [NewConverter], with the conversions that only a table's mapping asks for.
func (m Mapping) converter(from, to types.Type) (_ Converter, ok bool) {
	switch {
	case m.UUID && from.Kind == types.KindBinary && to.Kind == types.KindString:
		return uuidSpeller(), true
	case m.By != ByName && from.Kind == types.KindArray && to.Kind == types.KindMap:
		return m.entriesToMap(from.Fields[0].Type, to)
	case from.IsNested() && from.Kind == to.Kind && !from.Equal(to):
		return m.nestedConverter(from, vector.New(to))
	}
	return NewConverter(from, to)
}

func uuidSpeller() Converter {
	out := vector.New(types.String)
	return func(src *vector.Vector) (*vector.Vector, error) {
		src = src.Flat()
		out.Reset(src.Len)
		out.AddNulls(src.Nulls)
		texts := vector.Values[string](out)
		for i, value := range vector.Values[string](src) {
			if src.IsNull(i) {
				continue
			}
			id, err := uuid.FromBytes([]byte(value))
			if err != nil {
				return nil, fmt.Errorf("a UUID has %d bytes", len(value))
			}
			texts[i] = out.KeepText([]byte(id.String()))
		}
		return out, nil
	}
}

// entriesToMap reads an array of keys and values, which is how Avro holds a map whose keys are not strings.
func (m Mapping) entriesToMap(entry, to types.Type) (_ Converter, ok bool) {
	if entry.Kind != types.KindStruct || len(entry.Fields) != len(to.Fields) {
		return nil, false
	}
	convert, ok := m.converter(entry, types.Struct(to.Fields...))
	out := vector.New(to)
	return func(src *vector.Vector) (*vector.Vector, error) {
		src = src.Flat()
		entries, err := convert(src.Children[0])
		if err != nil {
			return nil, err
		}
		out.WrapBytes(src.Bytes(), src.Len, src.Nulls)
		copy(out.Children, entries.Children)
		return out, nil
	}, ok
}
