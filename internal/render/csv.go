package render

import (
	"bytes"
	"encoding/hex"
	"strings"
	"time"

	"github.com/keel/keel/internal/display"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/types"
)

// CSV spells rows as RFC 4180 does, with a line feed after each. Null is an empty cell and the empty string is "",
// a difference that encoding/csv cannot write.
type CSV struct {
	Zone *time.Location
	// EscapeFormulas puts an apostrophe before a string that a spreadsheet would run.
	EscapeFormulas bool
}

// AppendHeader spells the names of the columns.
func (c CSV) AppendHeader(text []byte, names []string) []byte {
	for i, name := range names {
		if i > 0 {
			text = append(text, ',')
		}
		text = quoteFrom(c.appendString(text, name), len(text))
	}
	return append(text, '\n')
}

// Append spells the rows. Binary values are in hexadecimal.
func (c CSV) Append(text []byte, batch *vector.Batch) []byte {
	for row := range batch.Len {
		for i, v := range batch.Columns {
			if i > 0 {
				text = append(text, ',')
			}
			if !v.IsNull(row) {
				text = quoteFrom(c.appendValue(text, v, row), len(text))
			}
		}
		text = append(text, '\n')
	}
	return text
}

func (c CSV) appendValue(text []byte, v *vector.Vector, row int) []byte {
	switch {
	case v.Type.Kind == types.KindString:
		return c.appendString(text, vector.Values[string](v)[row])
	case v.Type.Kind == types.KindBinary:
		return hex.AppendEncode(text, []byte(vector.Values[string](v)[row]))
	case v.Type.IsNested():
		return appendJSON(text, v, row, c.Zone)
	}
	return display.Append(text, v, row, c.Zone)
}

func (c CSV) appendString(text []byte, s string) []byte {
	if c.EscapeFormulas && s != "" && strings.IndexByte("=+-@\t\r\n", s[0]) >= 0 {
		text = append(text, '\'')
	}
	return append(text, s...)
}

// quoteFrom quotes the cell that begins at start, if it must be.
func quoteFrom(text []byte, start int) []byte {
	cell := text[start:]
	if len(cell) > 0 && !bytes.ContainsAny(cell, ",\"\r\n") {
		return text
	}
	escaped := bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`))
	return append(append(append(text[:start], '"'), escaped...), '"')
}
