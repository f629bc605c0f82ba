package csvio

import (
	"strings"

	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/render"
)

// This file refuses the rows that are sound in two readings. It does so as they are read, since a sample may miss them.

// check refuses the row that was just scanned, if its quotes or its backslashes may be meant in either way.
func (r *records) check(row []int32, start int) error {
	text := r.text[start:row[len(row)-1]]
	if r.quote == 0 || strings.IndexByte(text, r.quote) < 0 {
		return nil
	}
	if r.doubtsQuotes && r.areRows(text) {
		return textfile.Malformed(start, "%s is either one row with a quoted cell, or several rows in which quotes are plain characters. "+
			`Set the option quote to " for the first, or to nothing for the second`, textfile.Quote(text))
	}
	for i := 0; r.doubtsEscape && i < len(row)-1; i++ {
		if raw := r.raw(row, i); strings.Contains(raw, `\\`) && raw[0] == r.quote {
			return textfile.Malformed(start, "in %s, two backslashes are one if Spark wrote this file with its default escape, and otherwise two. "+
				`Set the option escape to \ for the first, or to " for the second`, textfile.Quote(raw))
		}
	}
	return nil
}

// areRows reports whether a text has several lines, each with as many separators as a row.
func (r *records) areRows(text string) bool {
	lines := 0
	for line := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		if lines++; strings.Count(line, r.separator) != r.layout.width-1 {
			return false
		}
	}
	return lines > 1
}

// isTotals reports whether a row is a label such as "Total" and then only numbers. A label that alone is quoted is data.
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

// ending remembers whether the rows so far end in one that may be no part of the table.
type ending struct {
	offset int64
	doubt  string
}

// note takes in a batch of rows, which lie in the block at an offset.
func (e *ending) note(r *records, bounds, starts []int32, offset int64) {
	if r.layout.byProgram || len(starts) == 0 {
		return
	}
	row := bounds[len(bounds)-r.layout.width-1:]
	switch *e = (ending{offset: offset + int64(starts[len(starts)-1])}); {
	case !r.options.hasKeepsEmpty && r.areBlank(row):
		e.doubt = "the last row is empty, which may stand for nulls or be left over from editing. " +
			"Set the option keepEmptyRows to true to read such rows as nulls, or to false to leave them out"
	case r.options.totals == "" && e.offset > r.layout.first && r.isTotals(row):
		e.doubt = "the last row seems to hold totals, which would count each value twice. " +
			"Set the option totals to skip to leave such rows out, or to keep if they are data"
	}
}

// check is for the end of a file.
func (e *ending) check(text textfile.Text) error {
	if e.doubt == "" {
		return nil
	}
	return text.Place(e.offset, &textfile.Mistake{Message: e.doubt})
}
