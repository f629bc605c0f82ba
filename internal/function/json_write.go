package function

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

func bindToJSON(c Call) (Bound, error) {
	if t := c.Args[0].Type; !t.IsNested() && t.Kind != types.KindVariant {
		return Bound{}, c.mismatch("INVALID_JSON_SCHEMA", "the value must be a struct, an array, a map or a variant")
	}
	format, err := c.recordFormat("ignoreNullFields", "pretty")
	if err != nil {
		return Bound{}, err
	}
	omitsNulls := c.JSONNulls != settings.NullsWritten
	w := &jsonWriter{format, format.flag("ignorenullfields", omitsNulls), format.flag("pretty", false)}
	return c.writingRecords(func(text []byte, v vec, row int) []byte { return w.value(text, v, row, 0) })
}

type jsonWriter struct {
	recordFormat
	skipsNulls, pretty bool
}

// value spells a row that lies within so many objects.
func (w *jsonWriter) value(text []byte, v vec, row, depth int) []byte {
	switch t := v.Type; {
	case v.IsNull(row):
		return append(text, "null"...)
	case t.IsNested():
		return w.nested(text, v, row, depth)
	case t.Kind == types.KindString:
		return jsontext.AppendString(text, vector.Values[string](v)[row])
	case t.IsFloating():
		return textconv.AppendJSONFloat(text, doubleAt(v, row), byFloat(t, 32, 64))
	case t.Kind == types.KindDecimal:
		return appendJavaDecimal(text, digitsAt(v, row), t.Scale)
	case t.IsIntegral() || t.Kind == types.KindBoolean || t.Kind == types.KindVariant:
		return w.appendScalar(text, v, row)
	}
	return jsontext.AppendString(text, string(w.appendScalar(nil, v, row)))
}

func (w *jsonWriter) nested(text []byte, v vec, row, depth int) []byte {
	switch v.Type.Kind {
	case types.KindArray:
		span := spanAt(v, row)
		text = append(text, '[')
		for i := range int(span.Len) {
			if i > 0 {
				text = append(text, ',')
			}
			text = w.value(w.space(text), v.Children[0], int(span.Start)+i, depth)
		}
		return append(w.space(text), ']')
	case types.KindMap:
		span := spanAt(v, row)
		text = append(text, '{')
		for i := int(span.Start); i < int(span.Start+span.Len); i++ {
			text = w.member(text, heldText(v.Children[0], i), v.Children[1], i, depth+1)
		}
	default:
		text = append(text, '{')
		for i, field := range v.Children {
			if !w.skipsNulls || !field.IsNull(row) {
				text = w.member(text, v.Type.Fields[i].Name, field, row, depth+1)
			}
		}
	}
	if text[len(text)-1] == '{' {
		return append(w.space(text), '}')
	}
	return append(w.newLine(text, depth), '}')
}

func (w *jsonWriter) member(text []byte, key string, v vec, row, depth int) []byte {
	if text[len(text)-1] != '{' {
		text = append(text, ',')
	}
	text = append(w.space(jsontext.AppendString(w.newLine(text, depth), key)), ':')
	return w.value(w.space(text), v, row, depth)
}

func (w *jsonWriter) space(text []byte) []byte {
	if w.pretty {
		return append(text, ' ')
	}
	return text
}

func (w *jsonWriter) newLine(text []byte, depth int) []byte {
	if w.pretty {
		return append(append(text, '\n'), strings.Repeat("  ", depth)...)
	}
	return text
}

// appendJavaDecimal spells a decimal with an exponent if it is below a millionth, as Java does.
func appendJavaDecimal(text []byte, n int128, scale int) []byte {
	exponent := n.Digits() - 1 - scale
	if exponent >= -6 {
		return n.Append(text, scale)
	}
	return fmt.Appendf(n.Append(text, n.Digits()-1), "E%d", exponent)
}

// heldText spells a value as Spark holds it, so that a date is its number of days.
func heldText(v vec, row int) string {
	switch t := v.Type; {
	case v.IsNull(row):
		return "null"
	case t.Kind == types.KindString:
		return vector.Values[string](v)[row]
	case t.Kind == types.KindStruct:
		return "[" + strings.Join(list.Map(v.Children, func(field vec) string { return heldText(field, row) }), ",") + "]"
	case t.Kind == types.KindArray:
		span := spanAt(v, row)
		elements := make([]string, span.Len)
		for i := range elements {
			elements[i] = heldText(v.Children[0], int(span.Start)+i)
		}
		return "[" + strings.Join(elements, ",") + "]"
	case t.IsDatetime() || t.IsInterval():
		return strconv.FormatInt(digitsAt(v, row).Int64(), 10)
	case t.Kind == types.KindDecimal:
		return string(appendJavaDecimal(nil, digitsAt(v, row), t.Scale))
	}
	return string(textconv.Append(nil, v, row, time.UTC))
}
