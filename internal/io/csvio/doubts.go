package csvio

import (
	"strings"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/io/render"
)

// This file refuses the rows that could be read in two ways, both of them valid. It does so as they are read, since a
// sample may miss them.

// check refuses the row that was just scanned, if its quotes or its backslashes may be meant in either way.
func (r *records) check(row []int32, start int) error {
	text := r.text[start:row[len(row)-1]]
	if r.quote == 0 || strings.IndexByte(text, r.quote) < 0 {
		return nil
	}
	if r.doubtsQuotes && r.areRows(text) {
		return textfile.Malformed(start,
			"%s is either one row with a quoted cell, or several rows in which quotes are plain characters. "+
				`Set the option quote to " for the first, or to nothing for the second`, textfile.Quote(text))
	}
	for i := 0; r.doubtsEscape && i < len(row)-1; i++ {
		if raw := r.raw(row, i); strings.Contains(raw, `\\`) && raw[0] == r.quote {
			return textfile.Malformed(start,
				"in %s, two backslashes are one if Spark wrote this file with its default escape, and otherwise two. "+
					`Set the option escape to \ for the first, or to " for the second`, textfile.Quote(raw))
		}
	}
	return nil
}

// areRows reports whether a text has several lines, each with as many separators as a row.
func (r *records) areRows(text string) bool {
	lines := 0
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		lines++
		if strings.Count(line, r.separator) != r.layout.width-1 {
			return false
		}
	}
	return lines > 1
}

// isTotals reports whether a row is a label such as "Total" and then only numbers. A label that alone is quoted is
// data.
func (r *records) isTotals(row []int32) bool {
	var arena memory.Arena
	hasLabel, isLabelQuoted, numbers := false, false, 0
	for i := range len(row) - 1 {
		text, quoted := r.content(r.raw(row, i), &arena)
		switch text = strings.TrimSpace(text); {
		case text == "":
		case !hasLabel && render.IsTotalsLabel(text):
			hasLabel, isLabelQuoted = true, quoted
		case !hasLabel || cells.KindOf(text) != cells.Number || isLabelQuoted && !quoted:
			return false
		default:
			numbers++
		}
	}
	return numbers > 0
}

// totalsAt returns the offset of the last of a batch's rows if it seems to hold totals, and otherwise 0.
func (r *records) totalsAt(bounds []int32, offset int64) int64 {
	if r.layout.byProgram || r.options.totals != "" || offset <= r.layout.first {
		return 0
	}
	if last := bounds[len(bounds)-r.layout.width-1:]; !r.isTotals(last) {
		return 0
	}
	return offset
}

const lastIsTotals = "the last row seems to hold totals, which would count each value twice. " +
	"Set the option totals to skip to leave such rows out, or to keep if they are data"

// remarkOnEmpty says what became of the empty rows, unless an option or the file's writer decided that.
func (r *records) remarkOnEmpty() string {
	switch {
	case r.options.empty != "" || r.layout.byProgram:
	case r.hasKept:
		return "has blank lines between its rows, which are nulls. " +
			"With the option keepEmptyRows set to false, they are left out"
	case r.hasLeftOut:
		return "has rows with nothing in them, which Keel leaves out. " +
			"With the option keepEmptyRows set to true, they are rows of nulls"
	}
	return ""
}
