package render

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// CSV spells rows as RFC 4180 does, with a line feed after each. Null is an empty cell and the empty string is "",
// a difference that encoding/csv cannot write. Fields that are left empty change none of that.
type CSV struct {
	Zone *time.Location
	// EscapeFormulas puts an apostrophe before a string that a spreadsheet would run.
	EscapeFormulas bool
	// ISO spells timestamps as ISO 8601 does, with their offsets, so that they mean the same in any zone.
	ISO                    bool
	QuoteAll, DecimalComma bool
	TrimLeft, TrimRight    bool
	// MarkNullRows puts "" in a row of nulls, which readers would otherwise leave out as empty. It goes in the first
	// column of numbers, dates or booleans, if there is one, where it can only be null.
	MarkNullRows bool
	// Empty, unless it is nil, is written as it is for an empty value.
	Empty                    *string
	Separator, LineEnd, Null string
	Quote, Escape, Comment   byte
}

func (c *CSV) setDefaults() {
	c.Separator, c.LineEnd, c.Quote = cmp.Or(c.Separator, ","), cmp.Or(c.LineEnd, "\n"), cmp.Or(c.Quote, '"')
	c.Escape = cmp.Or(c.Escape, c.Quote)
}

// separators are those that a reader tries. They are quoted wherever nothing else shows which one the file has.
const separators = ",;|\t"

// special marks the bytes for which a cell is quoted.
func (c *CSV) special(more string) (table [256]bool) {
	for _, b := range append([]byte(c.Separator+more), c.Quote, '\r', '\n') {
		table[b] = true
	}
	return table
}

// AppendHeader spells the names of the columns.
func (c CSV) AppendHeader(text []byte, names []string) []byte {
	c.setDefaults()
	special := c.special(separators)
	for i, name := range names {
		if i > 0 {
			text = append(text, c.Separator...)
		}
		text = c.quoteFrom(c.appendString(text, name), len(text), &special, looksLikeValue(name))
	}
	return append(text, c.LineEnd...)
}

// looksLikeValue reports whether a name, unless it is quoted, may make the header pass for a row.
func looksLikeValue(name string) bool {
	return strings.IndexAny(name, "0123456789-.") == 0 ||
		strings.EqualFold(name, "true") || strings.EqualFold(name, "false")
}

// IsTotalsLabel reports whether a cell is what a spreadsheet has before its sums. Quotes show that such a cell is data.
func IsTotalsLabel(cell string) bool {
	if cell == "" || strings.IndexByte("tsg", cell[0]|0x20) < 0 || len(cell) > len("grand totals:") {
		return false
	}
	cell = strings.TrimSuffix(cell, ":")
	return slices.ContainsFunc(totalsLabels, func(label string) bool { return strings.EqualFold(cell, label) })
}

var totalsLabels = []string{"total", "totals", "grand total", "grand totals", "sum"}

// Append spells the rows. Binary values are in hexadecimal.
func (c CSV) Append(text []byte, batch *vector.Batch) []byte {
	c.setDefaults()
	special := c.special("")
	if len(batch.Columns) == 1 {
		special = c.special(separators)
	}
	marked := slices.IndexFunc(batch.Columns, func(v *vector.Vector) bool {
		return c.MarkNullRows && (v.Type.IsNumeric() || v.Type.IsDatetime() || v.Type.Kind == types.KindBoolean)
	})
	for row := range batch.Len {
		for i, v := range batch.Columns {
			if i > 0 {
				text = append(text, c.Separator...)
			}
			if v.IsNull(row) {
				text = append(text, c.Null...)
				if i == marked && areNull(batch.Columns, row) {
					text = append(text, c.Quote, c.Quote)
				}
				continue
			}
			start := len(text)
			if text = c.appendValue(text, v, row); len(text) == start && c.Empty != nil {
				text = append(text, *c.Empty...)
			} else {
				text = c.quoteFrom(text, start, &special, IsTotalsLabel(memory.View(text[start:])))
			}
		}
		text = append(text, c.LineEnd...)
	}
	return text
}

func areNull(columns []*vector.Vector, row int) bool {
	return !slices.ContainsFunc(columns, func(v *vector.Vector) bool { return !v.IsNull(row) })
}

func (c *CSV) appendValue(text []byte, v *vector.Vector, row int) []byte {
	switch {
	case v.Type.Kind == types.KindString:
		return c.appendString(text, c.trim(vector.Values[string](v)[row]))
	case v.Type.Kind == types.KindBinary:
		return hex.AppendEncode(text, []byte(vector.Values[string](v)[row]))
	case v.Type.IsNested():
		return JSON{Zone: c.Zone}.appendValue(text, v, row)
	case c.ISO && v.Type.IsDatetime(), v.Type.Kind == types.KindTimestamp && c.isRepeated(vector.Values[int64](v)[row]):
		return appendPlain(text, v, row, c.Zone)
	}
	start := len(text)
	text = textconv.Append(text, v, row, c.Zone)
	if c.DecimalComma && v.Type.IsNumeric() {
		if point := bytes.IndexByte(text[start:], '.'); point >= 0 {
			text[start+point] = ','
		}
	}
	return text
}

// isRepeated reports whether an instant's local time would be read as an earlier one, as it is once clocks are put
// back.
func (c *CSV) isRepeated(instant int64) bool {
	return calendar.ToInstant(calendar.ToLocal(instant, c.Zone), c.Zone) != instant
}

func (c *CSV) appendString(text []byte, s string) []byte {
	if c.EscapeFormulas && s != "" && strings.IndexByte("=+-@\t\r\n", s[0]) >= 0 {
		text = append(text, '\'')
	}
	return append(text, s...)
}

func (c *CSV) trim(s string) string {
	isSpace := func(r rune) bool { return r <= ' ' }
	if c.TrimLeft {
		s = strings.TrimLeftFunc(s, isSpace)
	}
	if c.TrimRight {
		s = strings.TrimRightFunc(s, isSpace)
	}
	return s
}

// quoteFrom quotes the cell that begins at start, if it must be or a reader might mistake it.
func (c *CSV) quoteFrom(text []byte, start int, special *[256]bool, misleads bool) []byte {
	if !c.QuoteAll && !misleads && c.isPlain(memory.View(text[start:]), special) {
		return text
	}
	// The quoted cell is built after the plain one, and then takes its place.
	end := len(text)
	text = append(text, c.Quote)
	for _, b := range text[start:end] {
		if b == c.Quote || b == c.Escape {
			text = append(text, c.Escape)
		}
		text = append(text, b)
	}
	return append(append(text[:start], text[end:]...), c.Quote)
}

// isPlain reports whether a cell is read as itself without quotes. Readers may trim one, or take it for a comment.
func (c *CSV) isPlain(cell string, special *[256]bool) bool {
	if cell == "" || cell == c.Null || cell[0] <= ' ' || cell[len(cell)-1] <= ' ' {
		return false
	}
	if cell[0] == c.Comment || strings.HasPrefix(cell, "\uFEFF") {
		return false
	}
	for i := range len(cell) {
		if special[cell[i]] {
			return false
		}
	}
	return true
}
