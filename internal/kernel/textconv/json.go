package textconv

import (
	"encoding/base64"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

// AppendJSONString spells a string in quotes. With pairs, a character that takes two UTF-16 units is escaped.
func AppendJSONString(text []byte, s string, pairs bool) []byte {
	const escaped, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	text = append(text, '"')
	for _, r := range s {
		switch {
		case r > 0xFFFF && pairs:
			high, low := utf16.EncodeRune(r)
			text = fmt.Appendf(text, `\u%04X\u%04X`, high, low)
		case r >= ' ' && r != '"' && r != '\\':
			text = utf8.AppendRune(text, r)
		case strings.ContainsRune(escaped, r):
			text = append(text, '\\', letters[strings.IndexRune(escaped, r)])
		default:
			text = fmt.Appendf(text, `\u%04X`, r)
		}
	}
	return append(text, '"')
}

// AppendJSONFloat spells a number of 32 or 64 bits, in quotes unless it is finite.
func AppendJSONFloat(text []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(AppendFloat(append(text, '"'), f, bitSize), '"')
	}
	return AppendFloat(text, f, bitSize)
}

// AppendVariant spells a variant as JSON.
func AppendVariant(text []byte, v variant.Value, zone *time.Location) []byte {
	if !v.IsNested() {
		t, value := v.Scalar()
		return appendJSONScalar(text, t, value, zone)
	}
	items, isObject, brackets := v.Items(), v.Kind() == types.KindStruct, "[]"
	if isObject {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	for i := range items.Len {
		if i > 0 {
			text = append(text, ',')
		}
		if isObject {
			text = append(AppendJSONString(text, items.Key(i), false), ':')
		}
		text = AppendVariant(text, items.At(i), zone)
	}
	return append(text, brackets[1])
}

func appendJSONScalar(text []byte, t types.Type, value types.Value, zone *time.Location) []byte {
	switch t.Kind {
	case types.KindVoid:
		return append(text, "null"...)
	case types.KindBoolean:
		return fmt.Append(text, value.Bool())
	case types.KindLong, types.KindDecimal:
		return decimal.Int128{Low: uint64(value.Low), High: value.High}.Append(text, t.Scale)
	case types.KindFloat:
		return AppendJSONFloat(text, value.Float(), 32)
	case types.KindDouble:
		return AppendJSONFloat(text, value.Float(), 64)
	case types.KindString:
		return AppendJSONString(text, value.Text, false)
	}
	switch text = append(text, '"'); t.Kind {
	case types.KindBinary:
		text = base64.StdEncoding.AppendEncode(text, []byte(value.Text))
	case types.KindDate:
		text = calendar.AppendDate(text, value.Low)
	case types.KindTime:
		text = calendar.AppendClock(text, value.Low)
	case types.KindTimestampNTZ:
		text = calendar.AppendLocal(text, value.Low)
	default:
		text = calendar.AppendLocal(text, calendar.ToLocal(value.Low, zone))
		text = time.UnixMicro(value.Low).In(zone).AppendFormat(text, "-07:00")
	}
	return append(text, '"')
}
