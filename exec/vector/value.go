package vector

import (
	"strings"

	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// FromValues returns a flat vector of the values. It serves literals, bounds and tests, not hot paths.
func FromValues(t types.Type, values ...types.Value) *Vector {
	v := New(t)
	v.Reset(len(values))
	parts := make([][]types.Value, len(t.Fields))
	for row, value := range values {
		if !value.Valid {
			v.OwnNulls()[row] = true
		}
		switch v.layout {
		case List:
			Values[Span](v)[row] = Span{Start: int32(len(parts[0])), Len: int32(len(value.Items) / len(parts))}
		case Struct:
			if !value.Valid {
				value.Items = make([]types.Value, len(parts))
			}
		default:
			v.setScalar(row, value)
		}
		for i, item := range value.Items {
			parts[i%len(parts)] = append(parts[i%len(parts)], item)
		}
	}
	for i, field := range t.Fields {
		v.Children[i] = FromValues(field.Type, parts[i]...)
	}
	return v
}

func (v *Vector) setScalar(row int, value types.Value) {
	switch v.layout {
	case Bool:
		Values[bool](v)[row] = value.Bool()
	case Int8:
		Values[int8](v)[row] = int8(value.Low)
	case Int16:
		Values[int16](v)[row] = int16(value.Low)
	case Int32:
		Values[int32](v)[row] = int32(value.Low)
	case Int64:
		Values[int64](v)[row] = value.Low
	case Float32:
		Values[float32](v)[row] = float32(value.Float())
	case Float64:
		Values[float64](v)[row] = value.Float()
	case Int128:
		Values[decimal.Int128](v)[row] = decimal.Int128{Low: uint64(value.Low), High: value.High}
	case String:
		Values[string](v)[row] = value.Text
	}
}

// Value returns a copy of one row. It serves literals, bounds, messages and tests, not hot paths.
func (v *Vector) Value(row int) types.Value {
	v = v.Flat()
	if v.IsNull(row) {
		return types.Value{}
	}
	switch v.layout {
	case Bool:
		return types.BoolValue(Values[bool](v)[row])
	case Int8:
		return types.IntValue(int64(Values[int8](v)[row]))
	case Int16:
		return types.IntValue(int64(Values[int16](v)[row]))
	case Int32:
		return types.IntValue(int64(Values[int32](v)[row]))
	case Int64:
		return types.IntValue(Values[int64](v)[row])
	case Float32:
		return types.FloatValue(float64(Values[float32](v)[row]))
	case Float64:
		return types.FloatValue(Values[float64](v)[row])
	case Int128:
		digits := Values[decimal.Int128](v)[row]
		return types.Value{Valid: true, Low: int64(digits.Low), High: digits.High}
	case String:
		return types.TextValue(strings.Clone(Values[string](v)[row]))
	}
	span := Span{Start: int32(row), Len: 1}
	if v.layout == List {
		span = Values[Span](v)[row]
	}
	nested := types.NestedValue()
	for i := range span.Len {
		for _, child := range v.Children {
			nested.Items = append(nested.Items, child.Value(int(span.Start+i)))
		}
	}
	return nested
}
