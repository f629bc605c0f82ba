package render

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// JSON spells rows as JSON Lines. Timestamps are in ISO 8601, binary values in base 64, and NaN and the infinities
// are strings.
type JSON struct {
	Zone *time.Location
	// OmitsNulls leaves out the null fields of rows and structs. Those of maps stay, as in Spark.
	OmitsNulls bool
}

// Append spells each row as an object on a line.
func (j JSON) Append(text []byte, schema types.Schema, batch *vector.Batch) []byte {
	for row := range batch.Len {
		text = append(j.appendObject(text, schema, batch.Columns, row), '\n')
	}
	return text
}

func (j JSON) appendObject(text []byte, fields []types.Field, columns []*vector.Vector, row int) []byte {
	text = append(text, '{')
	start := len(text)
	for i, field := range fields {
		// JSON's null would be read back as the null that a variant can hold.
		if (j.OmitsNulls || field.Type.Kind == types.KindVariant) && columns[i].IsNull(row) {
			continue
		}
		if len(text) > start {
			text = append(text, ',')
		}
		text = j.appendValue(append(appendQuoted(text, field.Name), ':'), columns[i], row)
	}
	return append(text, '}')
}

func (j JSON) appendValue(text []byte, v *vector.Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(text, "null"...)
	case kind == types.KindString:
		return appendQuoted(text, vector.Values[string](v)[row])
	case kind == types.KindStruct:
		return j.appendObject(text, v.Type.Fields, v.Children, row)
	case kind == types.KindArray || kind == types.KindMap:
		return j.appendCollection(text, v, row)
	case kind == types.KindBoolean || kind == types.KindVariant || v.Type.IsNumeric() && isFinite(v, row):
		return textconv.Append(text, v, row, j.Zone)
	}
	return append(appendPlain(append(text, '"'), v, row, j.Zone), '"')
}

// appendPlain spells a value that JSON holds as a string, and that needs no escapes.
func appendPlain(text []byte, v *vector.Vector, row int, zone *time.Location) []byte {
	if v.Type.Kind == types.KindBinary {
		return base64.StdEncoding.AppendEncode(text, []byte(vector.Values[string](v)[row]))
	}
	if v.Type.Kind != types.KindTimestamp && v.Type.Kind != types.KindTimestampNTZ {
		return textconv.Append(text, v, row, zone)
	}
	text = textconv.Append(text, v, row, zone)
	text[bytes.LastIndexByte(text, ' ')] = 'T'
	if v.Type.Kind == types.KindTimestampNTZ {
		return text
	}
	instant, layout := vector.Values[int64](v)[row], "Z07:00"
	if calendar.Offset(instant, zone)%time.Minute.Microseconds() != 0 {
		layout = "Z07:00:00"
	}
	return time.UnixMicro(instant).In(zone).AppendFormat(text, layout)
}

func (j JSON) appendCollection(text []byte, v *vector.Vector, row int) []byte {
	isMap, brackets := v.Type.Kind == types.KindMap, "[]"
	if isMap {
		brackets = "{}"
	}
	text = append(text, brackets[0])
	first, end := childRows(v, row)
	for item := first; item < end; item++ {
		if item > first {
			text = append(text, ',')
		}
		start := len(text)
		text = j.appendValue(text, v.Children[0], item)
		if !isMap {
			continue
		}
		if text[start] != '"' {
			text = appendQuoted(text[:start], string(text[start:]))
		}
		text = j.appendValue(append(text, ':'), v.Children[1], item)
	}
	return append(text, brackets[1])
}

func isFinite(v *vector.Vector, row int) bool {
	return !v.Type.IsFloating() || math.Abs(v.Value(row).Float()) <= math.MaxFloat64
}

func appendQuoted(text []byte, s string) []byte {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(text, '"'), s...), '"')
	}
	out := bytes.NewBuffer(text)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // neither a string nor a buffer can fail
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
