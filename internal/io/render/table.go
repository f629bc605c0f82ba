// Package render spells a query's result as text: a table for a terminal or a page, CSV, or JSON Lines.
// Its batches have flat columns.
package render

import (
	"fmt"
	"html"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

// Cells spells each value as Spark's show does.
func Cells(batch *vector.Batch, how *settings.Semantics) [][]string {
	rows := make([][]string, batch.Len)
	var text []byte
	for row := range rows {
		rows[row] = make([]string, len(batch.Columns))
		for i, v := range batch.Columns {
			text = appendCell(text[:0], v, row, how)
			rows[row][i] = string(text)
		}
	}
	return rows
}

// appendCell differs from a cast to string in its nulls and its binary values, at any depth.
func appendCell(text []byte, v *vector.Vector, row int, how *settings.Semantics) []byte {
	switch {
	case v.IsNull(row):
		return append(text, "NULL"...)
	case v.Type.Kind == types.KindBinary:
		return textconv.AppendBinary(text, vector.Values[string](v)[row], how.BinaryStyle)
	case !v.Type.IsNested():
		return textconv.Append(text, v, row, how.Zone)
	}
	brackets, separator := "{}", ", "
	switch v.Type.Kind {
	case types.KindArray:
		brackets = "[]"
	case types.KindMap:
		separator = " -> "
	}
	text = append(text, brackets[0])
	first, end := childRows(v, row)
	for item := first; item < end; item++ {
		for i, child := range v.Children {
			if i > 0 {
				text = append(text, separator...)
			} else if item > first {
				text = append(text, ", "...)
			}
			text = appendCell(text, child, item, how)
		}
	}
	return append(text, brackets[1])
}

// childRows returns the rows of a nested vector's children that make one of its own.
func childRows(v *vector.Vector, row int) (first, end int) {
	if v.Layout() == vector.Struct {
		return row, row + 1
	}
	span := vector.Values[vector.Span](v)[row]
	return int(span.Start), int(span.Start + span.Len)
}

// Table draws rows in a box, as Spark's show does.
type Table struct {
	header []string
	widths []int
	cut    int
}

// widestColumn keeps one long value from padding every other row. A longer value is printed whole, and sticks out.
const widestColumn = 200

// NewTable returns a table whose columns fit the header and the rows. If cut is not 0, cells are cut to that many
// characters, and aligned to the right.
func NewTable(header []string, rows [][]string, cut int) Table {
	t := Table{header: header, widths: make([]int, len(header)), cut: cut}
	for i, name := range header {
		width := max(3, uniseg.StringWidth(t.fit(name)))
		for _, row := range rows {
			width = max(width, uniseg.StringWidth(t.fit(row[i])))
		}
		t.widths[i] = min(width, widestColumn)
	}
	return t
}

// AppendHeader draws the names between two rules.
func (t Table) AppendHeader(text []byte) []byte {
	return t.AppendRule(t.AppendRows(t.AppendRule(text), [][]string{t.header}))
}

// AppendRule draws a line across the table.
func (t Table) AppendRule(text []byte) []byte {
	for _, width := range t.widths {
		text = append(append(text, '+'), strings.Repeat("-", width)...)
	}
	return append(text, "+\n"...)
}

// AppendRows draws a line for each row.
func (t Table) AppendRows(text []byte, rows [][]string) []byte {
	for _, row := range rows {
		for i, cell := range row {
			cell = t.fit(cell)
			left, right := cell, strings.Repeat(" ", max(0, t.widths[i]-uniseg.StringWidth(cell)))
			if t.cut > 0 {
				left, right = right, left
			}
			text = append(append(append(text, '|'), left...), right...)
		}
		text = append(text, "|\n"...)
	}
	return text
}

func (t Table) fit(cell string) string {
	const ellipsis = "..."
	if cell = printable(cell); t.cut > 0 && utf8.RuneCountInString(cell) > t.cut {
		return fmt.Sprintf("%.*s%s", t.cut-len(ellipsis), cell, ellipsis)
	}
	return cell
}

// printable escapes the characters that would break a line, or that a terminal would take for a command.
func printable(cell string) string {
	if utf8.ValidString(cell) && !strings.ContainsFunc(cell, unicode.IsControl) {
		return cell
	}
	var text strings.Builder
	for _, r := range cell {
		if unicode.IsControl(r) {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			text.WriteRune(r)
		}
	}
	return text.String()
}

// AppendHTML spells rows of a table, with each cell in the tag "th" or "td".
func AppendHTML(text []byte, rows [][]string, tag string) []byte {
	for _, row := range rows {
		text = append(text, "<tr>"...)
		for _, cell := range row {
			text = fmt.Appendf(text, "<%s>%s</%[1]s>", tag, html.EscapeString(printable(cell)))
		}
		text = append(text, "</tr>\n"...)
	}
	return text
}
