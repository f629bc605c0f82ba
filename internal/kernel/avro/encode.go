package avro

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/types"
)

// Encoder appends a row of a flat vector as a datum. It may be shared between goroutines.
type Encoder func(dst []byte, v *vector.Vector, row int) ([]byte, error)

var errNull = fault.New("AVRO_CANNOT_WRITE_NULL_FIELD", "it is null, which the Avro schema does not allow")

func cannotWrite(t types.Type, s *Schema) error {
	return fault.New("INCOMPATIBLE_AVRO_SCHEMA", "the type %s cannot be written as Avro's %s", t, s)
}

// NewEncoder writes values of a type with a schema. Fields are matched by name.
func NewEncoder(t types.Type, s *Schema) (Encoder, error) {
	var null []byte
	takesNull := s.kind == kindNull
	isNull := func(branch *Schema) bool { return branch.kind == kindNull }
	if at := slices.IndexFunc(s.parts, isNull); s.kind == kindUnion && at >= 0 {
		null, takesNull = binary.AppendVarint(nil, int64(at)), true
	}
	if t.Kind == types.KindVoid && takesNull {
		return func(dst []byte, _ *vector.Vector, _ int) ([]byte, error) { return append(dst, null...), nil }, nil
	}
	encode, err := encodePresent(t, s)
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		switch {
		case !v.IsNull(row):
			return encode(dst, v, row)
		case takesNull:
			return append(dst, null...), nil
		}
		return dst, errNull
	}, err
}

// encodePresent is NewEncoder for values that are not null.
func encodePresent(t types.Type, s *Schema) (Encoder, error) {
	switch {
	case s.kind == kindUnion:
		return encodeUnion(t, s)
	case s.kind == kindRecord && t.Kind == types.KindStruct:
		return encodeRecord(t, s)
	case s.kind == kindArray && t.Kind == types.KindArray,
		s.kind == kindMap && t.Kind == types.KindMap && t.Fields[0].Type.Kind == types.KindString:
		return encodeList(t, s)
	case s.kind <= kindEnum:
		if encode := encodeScalar(t, s); encode != nil {
			return encode, nil
		}
	}
	return nil, cannotWrite(t, s)
}

func encodeBranch(t types.Type, union, branch *Schema) (Encoder, error) {
	index := int64(slices.Index(union.parts, branch))
	encode, err := encodePresent(t, branch)
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		return encode(binary.AppendVarint(dst, index), v, row)
	}, err
}

func encodeUnion(t types.Type, s *Schema) (Encoder, error) {
	members := s.members()
	if _, isNumber := numberType(members); isNumber || len(members) == 1 {
		at := slices.IndexFunc(members, func(m *Schema) bool { return isNumber && encodeScalar(t, m) != nil })
		return encodeBranch(t, s, members[max(at, 0)])
	}
	if t.Kind != types.KindStruct || len(t.Fields) != len(members) {
		return nil, cannotWrite(t, s)
	}
	encoders := make([]Encoder, len(members))
	for i, field := range t.Fields {
		var err error
		if encoders[i], err = encodeBranch(field.Type, s, members[i]); err != nil {
			return nil, inField(field.Name, err)
		}
	}
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		isSet := func(member *vector.Vector) bool { return !member.IsNull(row) }
		at := slices.IndexFunc(v.Children, isSet)
		if at < 0 || slices.ContainsFunc(v.Children[at+1:], isSet) {
			return dst, fault.New("AVRO_INVALID_VALUE",
				"a struct that is written as an Avro union must have exactly one field that is not null")
		}
		return encoders[at](dst, v.Children[at], row)
	}, nil
}

func encodeRecord(t types.Type, s *Schema) (Encoder, error) {
	fields := make([]types.Field, len(s.parts))
	for i := range fields {
		fields[i].Name = s.node.Fields[i].Name
	}
	for i, at := range spelling.MatchFields(t.Fields, fields) {
		if at < 0 {
			return nil, fault.New("INCOMPATIBLE_AVRO_SCHEMA", "the Avro %s has no field `%s`", s, t.Fields[i].Name)
		}
	}
	positions, encoders := spelling.MatchFields(fields, t.Fields), make([]Encoder, len(fields))
	for i, at := range positions {
		if at >= 0 {
			fields[i].Type = t.Fields[at].Type
		}
		var err error
		if encoders[i], err = NewEncoder(fields[i].Type, s.parts[i]); err != nil {
			return nil, inField(fields[i].Name, err)
		}
	}
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		for i, at := range positions {
			var field *vector.Vector // one that the struct lacks is void, whose encoder reads nothing
			if at >= 0 {
				field = v.Children[at]
			}
			if dst, err = encoders[i](dst, field, row); err != nil {
				return dst, inField(fields[i].Name, err)
			}
		}
		return dst, nil
	}, nil
}

func encodeList(t types.Type, s *Schema) (Encoder, error) {
	last := len(t.Fields) - 1
	encode, err := NewEncoder(t.Fields[last].Type, s.parts[0])
	return func(dst []byte, v *vector.Vector, row int) (_ []byte, err error) {
		span := vector.Values[vector.Span](v)[row]
		if span.Len > 0 {
			dst = binary.AppendVarint(dst, int64(span.Len))
		}
		for item := int(span.Start); item < int(span.Start+span.Len) && err == nil; item++ {
			if s.kind == kindMap {
				dst = appendBytes(dst, vector.Values[string](v.Children[0])[item])
			}
			dst, err = encode(dst, v.Children[last], item)
		}
		return append(dst, 0), err
	}, err
}

func appendBytes(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func always[T any](write func(dst []byte, value T) []byte) Encoder {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		return write(dst, vector.Values[T](v)[row]), nil
	}
}

func appendInteger[T int8 | int16 | int32 | int64](dst []byte, n T) []byte {
	return binary.AppendVarint(dst, int64(n))
}

// encodeScalar returns nil unless the schema, which has no parts, holds values of the type.
func encodeScalar(t types.Type, s *Schema) Encoder {
	switch held := s.scalarType(); {
	case t.Kind == types.KindDecimal && held.Kind == t.Kind && t.Scale == held.Scale && t.Precision <= held.Precision:
		return encodeDecimal(s)
	case t.Kind == types.KindDecimal || t.Kind == types.KindVoid:
		return nil
	case held.Kind != t.Kind && (held.Kind != types.KindInt || t.Kind != types.KindByte && t.Kind != types.KindShort):
		return nil
	case s.kind == kindEnum || s.kind == kindFixed:
		return encodeChecked(s)
	case s.unit() > 1:
		return always(func(dst []byte, micros int64) []byte {
			return appendInteger(dst, calendar.FloorDiv(micros, calendar.Millisecond))
		})
	}
	switch vector.LayoutOf(t) {
	case vector.Bool:
		return always(func(dst []byte, b bool) []byte { return append(dst, byte(vector.Bit(b))) })
	case vector.Int8:
		return always(appendInteger[int8])
	case vector.Int16:
		return always(appendInteger[int16])
	case vector.Int32:
		return always(appendInteger[int32])
	case vector.Int64:
		return always(appendInteger[int64])
	case vector.Float32:
		return always(binary.LittleEndian.AppendUint32)
	case vector.Float64:
		return always(binary.LittleEndian.AppendUint64)
	}
	return always(appendBytes)
}

// encodeChecked writes an enum or a fixed, which hold only some strings.
func encodeChecked(s *Schema) Encoder {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		text := vector.Values[string](v)[row]
		if s.kind == kindFixed && len(text) == s.node.Size {
			return append(dst, text...), nil
		}
		if at := slices.Index(s.node.Symbols, text); at >= 0 && s.kind == kindEnum {
			return appendInteger(dst, int64(at)), nil
		}
		return dst, fault.New("AVRO_INVALID_VALUE", "the Avro %s cannot hold %q", s, text)
	}
}

func encodeDecimal(s *Schema) Encoder {
	return func(dst []byte, v *vector.Vector, row int) ([]byte, error) {
		var n vector.Digits
		if v.Layout() == vector.Int128 {
			n = vector.Values[vector.Digits](v)[row]
		} else {
			n = decimal.FromInt64(vector.Values[int64](v)[row])
		}
		var room [16]byte
		bytes, sign := binary.BigEndian.AppendUint64(room[:0], uint64(n.High)), byte(n.High>>63)
		bytes = binary.BigEndian.AppendUint64(bytes, n.Low)
		for len(bytes) > 1 && bytes[0] == sign && (bytes[1]^sign) <= math.MaxInt8 {
			bytes = bytes[1:]
		}
		if s.kind == kindBytes {
			return append(appendInteger(dst, int64(len(bytes))), bytes...), nil
		}
		if len(bytes) > s.node.Size {
			return dst, errDigits
		}
		for range s.node.Size - len(bytes) {
			dst = append(dst, sign)
		}
		return append(dst, bytes...), nil
	}
}
