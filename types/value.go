package types

import (
	"math"
	"slices"
)

// Value is one value, such as a literal or a bound. It is plain data, and is read by its Type, which travels beside it.
// The zero Value is null.
type Value struct {
	// Valid is false for null.
	Valid bool
	// Low holds a boolean as 0 or 1, an integer, a date's days or a timestamp's microseconds since 1970, a
	// time's since midnight, an interval's months or microseconds, or the bits of a float64 (for Float too).
	// A decimal's unscaled digits are the 128-bit integer High:Low. A calendar interval has its
	// microseconds in Low, its months in the upper half of High, and its days in the lower.
	Low, High int64
	// Text holds a string, a binary value, or a variant's metadata and then its value, as Parquet encodes them.
	Text string
	// Items holds an array's elements, a struct's fields, or a map's keys and values in turn.
	Items []Value
}

// BoolValue returns a Boolean value.
func BoolValue(b bool) Value {
	if b {
		return IntValue(1)
	}
	return IntValue(0)
}

// IntValue returns a value of an integer, date, timestamp or interval type, or a decimal's unscaled digits.
func IntValue(n int64) Value { return Value{Valid: true, Low: n, High: n >> 63} }

// FloatValue returns a Float or Double value.
func FloatValue(f float64) Value { return Value{Valid: true, Low: int64(math.Float64bits(f))} }

// TextValue returns a String or Binary value.
func TextValue(s string) Value { return Value{Valid: true, Text: s} }

// NestedValue returns an array, a struct or a map of the items.
func NestedValue(items ...Value) Value { return Value{Valid: true, Items: items} }

// Bool reads a Boolean value. Null reads as false.
func (v Value) Bool() bool { return v.Low != 0 }

// Float reads a Float or Double value.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.Low)) }

// Equal reports whether the values are identical, bit for bit. Null is identical to null.
func (v Value) Equal(other Value) bool {
	return v.Valid == other.Valid && v.Low == other.Low && v.High == other.High && v.Text == other.Text &&
		slices.EqualFunc(v.Items, other.Items, Value.Equal)
}
