package goconv

import (
	"fmt"
	"reflect"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// indirection holds the buffers in which an encoder notes where pointers lead.
type indirection struct {
	addresses []address
	nulls     []bool
}

// source returns the values at the addresses.
func (in *indirection) source() source {
	in.nulls = vector.Sized(in.nulls, len(in.addresses))
	hasNull := false
	for row, p := range in.addresses {
		in.nulls[row] = p == nil
		hasNull = hasNull || p == nil
	}
	if !hasNull {
		return scatteredAt(in.addresses, nil)
	}
	return scatteredAt(in.addresses, in.nulls)
}

func pointerCodec(inner codec) codec {
	return codec{typ: inner.typ, open: func(mode mode) encoder {
		encode := inner.open(mode)
		var in indirection
		return func(src source) (*vector.Vector, error) {
			in.addresses = vector.Sized(in.addresses, src.n)
			for row := range in.addresses {
				p := src.address(row)
				if p != nil {
					p = *(*address)(p)
				}
				in.addresses[row] = p
			}
			return encode(in.source())
		}
	}}
}

func sqlNullCodec(t reflect.Type, want types.Type, where place) (codec, error) {
	inner, err := compile(t.Field(0).Type, want, where)
	validAt := t.Field(1).Offset
	return codec{typ: inner.typ, open: func(mode mode) encoder {
		encode := inner.open(mode)
		var in indirection
		return func(src source) (*vector.Vector, error) {
			in.addresses = vector.Sized(in.addresses, src.n)
			valid := src.field(validAt)
			for row := range in.addresses {
				p := src.address(row)
				if p != nil && !*(*bool)(valid.address(row)) {
					p = nil
				}
				in.addresses[row] = p
			}
			return encode(in.source())
		}
	}}, err
}

func structCodec(goType reflect.Type, want types.Type, where place) (codec, error) {
	members := membersOf(goType)
	if len(members) == 0 && goType.NumField() > 0 {
		return codec{}, fmt.Errorf("the Go type %s has no exported field", goType)
	}
	if want.Kind != types.KindVoid && (want.Kind != types.KindStruct || len(want.Fields) != len(members)) {
		return codec{}, cannotStand(goType, want)
	}
	t, codecs := types.Struct(), make([]codec, len(members))
	for i, m := range members {
		if m.tagErr != nil {
			return codec{}, m.tagErr
		}
		wanted := m.want
		if want.Kind == types.KindStruct {
			wanted = want.Fields[i].Type
		}
		var err error
		if codecs[i], err = compile(m.typ, wanted, where); err != nil {
			return codec{}, fmt.Errorf("field %s: %w", m.name, err)
		}
		t.Fields = append(t.Fields, types.Field{Name: m.name, Type: codecs[i].typ})
	}
	return codec{typ: t, open: func(mode mode) encoder {
		out, encoders := vector.New(t), make([]encoder, len(codecs))
		for i, c := range codecs {
			encoders[i] = c.open(mode)
		}
		return func(src source) (*vector.Vector, error) {
			out.WrapBytes(nil, src.n, src.nulls)
			for i, encode := range encoders {
				child, err := encode(src.field(members[i].offset))
				if err != nil {
					return nil, fmt.Errorf("field %s: %w", members[i].name, err)
				}
				out.Children[i] = child
			}
			return out, nil
		}
	}}, nil
}
