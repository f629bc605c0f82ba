// Package textconv spells values as Spark does when it casts them to strings.
package textconv

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// Value spells one value. Timestamps are shown in the zone.
func Value(t types.Type, v types.Value, zone *time.Location) string {
	return string(Append(nil, vector.FromValues(t, v), 0, zone))
}

// Key spells one row of a key's flat columns, in brackets if they are several.
func Key(columns []*vector.Vector, row int, zone *time.Location) string {
	text := list.Join(list.Map(columns, func(v *vector.Vector) string { return string(Append(nil, v, row, zone)) }))
	if len(columns) > 1 {
		return "(" + text + ")"
	}
	return text
}

// Append spells one row of a flat vector. Null is "null", binary is its own bytes, and a variant is JSON.
func Append(text []byte, v *vector.Vector, row int, zone *time.Location) []byte {
	if v.IsNull(row) {
		return append(text, "null"...)
	}
	switch v.Type.Kind {
	case types.KindBoolean:
		return strconv.AppendBool(text, vector.Values[bool](v)[row])
	case types.KindFloat:
		return AppendFloat(text, float64(vector.Values[float32](v)[row]), 32)
	case types.KindDouble:
		return AppendFloat(text, vector.Values[float64](v)[row], 64)
	case types.KindString, types.KindBinary:
		return append(text, vector.Values[string](v)[row]...)
	case types.KindDecimal:
		if v.Layout() == vector.Int128 {
			return vector.Values[decimal.Int128](v)[row].Append(text, v.Type.Scale)
		}
		return decimal.FromInt64(integer(v, row)).Append(text, v.Type.Scale)
	case types.KindDate:
		return calendar.AppendDate(text, integer(v, row))
	case types.KindTimestamp:
		return calendar.AppendLocal(text, calendar.ToLocal(integer(v, row), zone))
	case types.KindTimestampNTZ:
		return calendar.AppendLocal(text, integer(v, row))
	case types.KindTime:
		return calendar.AppendClock(text, integer(v, row))
	case types.KindCalendarInterval:
		return calendar.SpanOf(vector.Values[decimal.Int128](v)[row]).Append(text)
	case types.KindVariant:
		return AppendVariant(text, variant.Of(vector.Values[string](v)[row]), zone)
	case types.KindYearMonthInterval, types.KindDayTimeInterval:
		return calendar.AppendInterval(text, integer(v, row), v.Type)
	case types.KindArray:
		return append(appendList(append(text, '['), v, row, zone), ']')
	case types.KindMap:
		return append(appendList(append(text, '{'), v, row, zone), '}')
	case types.KindStruct:
		return append(appendChildren(append(text, '{'), v, row, ", ", zone), '}')
	}
	return strconv.AppendInt(text, integer(v, row), 10)
}

func integer(v *vector.Vector, row int) int64 {
	switch v.Layout() {
	case vector.Int8:
		return int64(vector.Values[int8](v)[row])
	case vector.Int16:
		return int64(vector.Values[int16](v)[row])
	case vector.Int32:
		return int64(vector.Values[int32](v)[row])
	}
	return vector.Values[int64](v)[row]
}

func appendList(text []byte, v *vector.Vector, row int, zone *time.Location) []byte {
	span := vector.Values[vector.Span](v)[row]
	for i := range span.Len {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = appendChildren(text, v, int(span.Start+i), " -> ", zone)
	}
	return text
}

func appendChildren(text []byte, v *vector.Vector, row int, separator string, zone *time.Location) []byte {
	for i, child := range v.Children {
		if i > 0 {
			text = append(text, separator...)
		}
		text = Append(text, child, row, zone)
	}
	return text
}

// AppendFloat spells a number of 32 or 64 bits as Java does: 100.0, 0.001, 1.0E7, 9.9E-4.
func AppendFloat(text []byte, f float64, bitSize int) []byte {
	start, size := len(text), math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(text, "NaN"...)
	case math.IsInf(f, 1):
		return append(text, "Infinity"...)
	case math.IsInf(f, -1):
		return append(text, "-Infinity"...)
	case f == 0 || 1e-3 <= size && size < 1e7:
		if text = strconv.AppendFloat(text, f, 'f', -1, bitSize); bytes.IndexByte(text[start:], '.') < 0 {
			text = append(text, ".0"...)
		}
		return text
	}
	// Two digits are always shown, so they are the nearest two: the least double is 4.9E-324, and not 5.0E-324.
	if text = strconv.AppendFloat(text, f, 'E', -1, bitSize); bytes.IndexByte(text[start:], '.') < 0 {
		text = strconv.AppendFloat(text[:start], f, 'E', 1, bitSize)
	}
	digits := bytes.LastIndexByte(text, 'E') + 1
	exponent, _ := strconv.Atoi(string(text[digits:]))
	return strconv.AppendInt(text[:digits], int64(exponent), 10)
}
