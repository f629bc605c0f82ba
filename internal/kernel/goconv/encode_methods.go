package goconv

import (
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// writerOf returns the interface through which t is written as the wanted type, or nil if it is written as its
// underlying type. A tag that names the underlying type asks for that, as binary does for a UUID.
func writerOf(t reflect.Type, want types.Type) reflect.Type {
	isValuer := implements(t, valuerType)
	if !isValuer && !implements(t, marshalerType) || isDecimal(core(t)) || want.IsNested() {
		return nil
	}
	underlying := underlyingType(t)
	isUnderlying := want.Kind != types.KindVoid && want.Equal(underlying) || want.IsIntegral() && underlying.IsIntegral()
	switch {
	case isValuer && isUnderlying && driverType(want) != driverType(valuedType(t)):
		return nil
	case isValuer:
		return valuerType
	case want.Kind != types.KindString && (isUnderlying || isTime(core(t))):
		return nil
	}
	return marshalerType
}

func valuerCodec(t reflect.Type, want types.Type) (codec, error) {
	if want.Kind == types.KindVoid {
		want = valuedType(t)
	}
	if driverType(want) == nil {
		return codec{}, fmt.Errorf("the SQL type of the Go type %s cannot be told from its Value method: "+
			"give it in a tag, such as `keel:\",string\"`", t)
	}
	return storingCodec(t, want, driverValueOf), nil
}

func textCodec(t reflect.Type, want types.Type) (codec, error) {
	switch {
	case want.Kind == types.KindVoid:
		want = types.String
	case want.Kind != types.KindString && want.Kind != types.KindDecimal:
		return codec{}, cannotStand(t, want)
	}
	return storingCodec(t, want, func(pointer reflect.Value) (value driver.Value, err error) {
		if holdsNull(t) && pointer.Elem().IsNil() {
			return nil, nil
		}
		err = guard(func() (err error) {
			value, err = pointer.Interface().(encoding.TextMarshaler).MarshalText()
			return err
		})
		return value, err
	}), nil
}

// wrapperCodec writes a struct as the one field that it embeds.
func wrapperCodec(field reflect.StructField, want types.Type, where place) (codec, error) {
	inner, err := compile(field.Type, want, where)
	return codec{typ: inner.typ, open: func(mode mode) encoder {
		encode := inner.open(mode)
		return func(src source) (*vector.Vector, error) { return encode(src.field(field.Offset)) }
	}}, err
}
