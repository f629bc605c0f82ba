package deltalog

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/io/hive"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

const microsPerDay = int64(day / time.Microsecond)

// hasCommonYear is false for a date or a timestamp outside the years 1 to 9999, which clients spell differently.
func hasCommonYear(t types.Type, v types.Value) bool {
	date := v.Low
	if t.Kind != types.KindDate {
		date = calendar.FloorDiv(v.Low, microsPerDay)
	}
	return !t.IsDatetime() || calendar.Date(1, 1, 1) <= date && date <= calendar.Date(9999, 12, 31)
}

func digitsOf(v types.Value) decimal.Int128 { return decimal.Int128{Low: uint64(v.Low), High: v.High} }

func decimalValue(digits decimal.Int128) types.Value {
	return types.Value{Valid: true, Low: int64(digits.Low), High: digits.High}
}

// appendJSON spells a value as the log does. It leaves out the fields of a struct that are null, or have no spelling.
func appendJSON(text []byte, t types.Type, v types.Value) []byte {
	switch {
	case !isSpelled(t, v):
		return append(text, "null"...)
	case t.IsNested():
		return appendNested(text, t, v.Items)
	case t.Kind == types.KindBoolean:
		return strconv.AppendBool(text, v.Bool())
	case t.Kind == types.KindString:
		return jsontext.AppendString(text, strings.ToValidUTF8(v.Text, "\uFFFD"))
	case t.IsFloating():
		// A float has all the digits of its double, so that it is right also for readers that compare doubles.
		return textconv.AppendJSONFloat(text, v.Float(), 64)
	case t.Kind == types.KindDecimal:
		return digitsOf(v).Append(text, t.Scale)
	case t.Kind == types.KindDate:
		return append(calendar.AppendDate(append(text, '"'), v.Low), '"')
	case t.IsDatetime():
		layout := `"2006-01-02T15:04:05.000`
		if v.Low%1000 != 0 {
			layout += "000"
		}
		text = time.UnixMicro(v.Low).UTC().AppendFormat(text, layout)
		if t.Kind == types.KindTimestamp {
			text = append(text, 'Z')
		}
		return append(text, '"')
	}
	return strconv.AppendInt(text, v.Low, 10)
}

func isSpelled(t types.Type, v types.Value) bool {
	isNaN := t.IsFloating() && math.IsNaN(v.Float())
	return v.Valid && t.Kind != types.KindBinary && !isNaN && hasCommonYear(t, v)
}

func appendNested(text []byte, t types.Type, items []types.Value) []byte {
	brackets := "{}"
	if t.Kind == types.KindArray {
		brackets = "[]"
	}
	text = append(text, brackets[0])
	for i, item := range items {
		f := t.Fields[i%len(t.Fields)]
		switch {
		case t.Kind == types.KindMap && i%2 == 0:
			text = append(appendJSON(text, types.String, item), ':')
			continue
		case t.Kind != types.KindStruct:
		case isSpelled(f.Type, item):
			text = append(jsontext.AppendString(text, f.Name), ':')
		default:
			continue
		}
		text = append(appendJSON(text, f.Type, item), ',')
	}
	if last := len(text) - 1; text[last] == ',' {
		text = text[:last]
	}
	return append(text, brackets[1])
}

func member(object jsontext.Value, path ...string) jsontext.Value {
	if len(path) == 0 || object == nil {
		return object
	}
	if object.Kind() == jsontext.Object {
		for name, value := range object.Items() {
			if name == path[0] {
				return member(value, path[1:]...)
			}
		}
	}
	return nil
}

// valueOf is the inverse of appendJSON. What is missing or not of the type is null.
func valueOf(json jsontext.Value, t types.Type) types.Value {
	if json == nil {
		return types.Value{}
	}
	switch kind := json.Kind(); {
	case kind == jsontext.Object && t.Kind == types.KindStruct:
		items := make([]types.Value, len(t.Fields))
		for i, f := range t.Fields {
			items[i] = valueOf(member(json, f.Name), f.Type)
		}
		return types.NestedValue(items...)
	case kind == jsontext.Object && t.Kind == types.KindMap, kind == jsontext.Array && t.Kind == types.KindArray:
		var items []types.Value
		for name, item := range json.Items() {
			if t.Kind == types.KindMap {
				items = append(items, types.TextValue(strings.Clone(name)))
			}
			items = append(items, valueOf(item, t.Fields[len(t.Fields)-1].Type))
		}
		return types.NestedValue(items...)
	case kind == jsontext.Boolean && t.Kind == types.KindBoolean:
		return types.BoolValue(json.Text() == "true")
	case kind == jsontext.String && t.Kind == types.KindString:
		return types.TextValue(strings.Clone(json.Text()))
	case kind == jsontext.String && t.IsDatetime(),
		(kind == jsontext.Integer || kind == jsontext.Fraction) && t.IsNumeric():
		if value, ok := hive.ParseValue(json.Text(), t, time.UTC); ok {
			return value
		}
	}
	return types.Value{}
}
