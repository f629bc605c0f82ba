// Package testkit builds vectors and batches for tests, from Go values or at random, and reads them back.
//
// A Go value is nil for null, a bool, an int (integers, days, microseconds and months), a float64, a string (text,
// binary and decimals such as "1.50"), or a []any: an array's elements, a struct's fields, or a map's keys and values
// in turn. The helpers panic on a value that does not suit its type.
package testkit

import (
	"fmt"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Value converts a Go value. It also takes an int64, an int for any number, and a types.Value as it is.
func Value(t types.Type, value any) types.Value {
	switch value := value.(type) {
	case nil:
		return types.Value{}
	case types.Value:
		return value
	case bool:
		return types.BoolValue(value)
	case int64:
		return Value(t, int(value))
	case int:
		switch {
		case t.IsFloating():
			return Value(t, float64(value))
		case t.Kind == types.KindDecimal:
			return Value(t, fmt.Sprint(value))
		}
		return types.IntValue(int64(value))
	case float64:
		if t.Kind == types.KindFloat {
			value = float64(float32(value))
		}
		if t.IsFloating() {
			return types.FloatValue(value)
		}
	case string:
		if vector.LayoutOf(t) == vector.String {
			return types.TextValue(value)
		}
		if digits, err := decimal.Parse(value, t.Scale); err == nil && t.Kind == types.KindDecimal {
			return decimalValue(digits)
		}
	case []any:
		nested := types.NestedValue()
		for i, item := range value {
			nested.Items = append(nested.Items, Value(t.Fields[i%len(t.Fields)].Type, item))
		}
		return nested
	}
	panic(fmt.Sprintf("testkit: %#v is not a value of type %s", value, t))
}

func decimalValue(digits decimal.Int128) types.Value {
	return types.Value{Valid: true, Low: int64(digits.Low), High: digits.High}
}

// GoValue is the inverse of Value.
func GoValue(t types.Type, value types.Value) any {
	switch {
	case !value.Valid:
		return nil
	case t.Kind == types.KindBoolean:
		return value.Bool()
	case t.IsFloating():
		return value.Float()
	case t.Kind == types.KindDecimal:
		return string(decimal.Int128{Low: uint64(value.Low), High: value.High}.Append(nil, t.Scale))
	case vector.LayoutOf(t) == vector.String:
		return value.Text
	case t.IsNested():
		items := make([]any, len(value.Items))
		for i, item := range value.Items {
			items[i] = GoValue(t.Fields[i%len(t.Fields)].Type, item)
		}
		return items
	}
	return int(value.Low)
}

// Vector returns a flat vector of Go values.
func Vector(t types.Type, values ...any) *vector.Vector {
	return vector.FromValues(t, list.Map(values, func(value any) types.Value { return Value(t, value) })...)
}

// Batch returns a batch of one or more columns of the same length.
func Batch(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Columns: columns, Len: columns[0].Len}
}

// Values returns a copy of each row of a vector of any encoding.
func Values(v *vector.Vector) []types.Value {
	values := make([]types.Value, v.Len)
	for i := range values {
		values[i] = v.Value(i)
	}
	return values
}

// GoValues returns the rows of a vector of any encoding as Go values.
func GoValues(v *vector.Vector) []any {
	return list.Map(Values(v), func(value types.Value) any { return GoValue(v.Type, value) })
}

// Rows returns the rows of a batch as Go values.
func Rows(batch *vector.Batch) [][]any {
	rows := make([][]any, batch.Len)
	for _, column := range batch.Columns {
		for i, value := range GoValues(column) {
			rows[i] = append(rows[i], value)
		}
	}
	return rows
}

// Same reports whether Go values, or slices of them, are identical. NaN is identical to NaN, and -0.0 is not to 0.0.
func Same(a, b any) bool { return Spell(a) == Spell(b) }

// Spell writes a Go value, a row or rows without ambiguity, for messages and as a key to sort or count by.
func Spell(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%q", value)
	case []any:
		return "[" + list.Join(list.Map(value, Spell)) + "]"
	case [][]any:
		return Spell(list.Map(value, func(row []any) any { return row }))
	}
	return fmt.Sprint(value)
}
