package csvio

import (
	"errors"
	"strings"

	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
)

// records gives the rows of a file, all of one width, without those that are empty or dropped.
type records struct {
	scanner
	options *readOptions
	layout  *layout
	// least is how many cells a row must have: the header may end in separators that the rows lack.
	least int
	// skipped counts the empty rows that might have been meant as nulls.
	skipped int
}

func newRecords(options *readOptions, l *layout) *records {
	r := &records{scanner: scanner{dialect: l.dialect}, options: options, layout: l, least: l.width}
	for r.least > 1 && l.header != nil && l.header[r.least-1] == "" {
		r.least--
	}
	return r
}

// next appends the bounds of a row, or none at the end of the text, and returns where it starts.
func (r *records) next(bounds []int32) (_ []int32, start int, err error) {
	first, width := len(bounds), r.layout.width
	for r.skipComments() {
		start = r.at
		if bounds, err = r.record(bounds[:first]); err != nil {
			if errors.Is(err, errOpenQuote) || r.options.rules.Mode != cells.DropMalformed {
				return bounds, start, err
			}
			r.skipLine()
			continue
		}
		row := bounds[first:]
		found, lead := len(row)-1, r.text[start]
		if (lead <= ' ' || lead == r.separator[0]) && r.isEmpty(row) {
			continue
		}
		if found == width {
			return bounds, start, nil
		}
		if found < r.least || found > width && !r.areBlank(row[width:]) {
			switch r.options.rules.Mode {
			case cells.FailFast:
				return bounds[:first], start, r.misfit(start, found)
			case cells.DropMalformed:
				continue
			}
		}
		for range width - found {
			bounds = append(bounds, bounds[len(bounds)-1])
		}
		return bounds[:first+width+1], start, nil
	}
	return bounds[:first], r.at, nil
}

// isEmpty reports whether a row is to be left out for having nothing in it.
func (r *records) isEmpty(row []int32) bool {
	isNull := len(row)-1 == r.layout.width
	if !r.areBlank(row) || isNull && r.layout.keepsEmpty {
		return false
	}
	if isNull {
		r.skipped++
	}
	return true
}

// areBlank reports whether the cells are spaces or empty.
func (r *records) areBlank(bounds []int32) bool {
	for i := range len(bounds) - 1 {
		if !isSpaces(r.raw(bounds, i)) {
			return false
		}
	}
	return true
}

func (r *records) misfit(start, found int) error {
	line, _, _ := strings.Cut(r.text[start:r.at], "\n")
	return textfile.Malformed(start, "%s has %s, and not %d. The options sep, skipRows and header say how the file is laid out; "+
		"with mode set to PERMISSIVE such a row is padded or cut, and with DROPMALFORMED left out",
		textfile.Quote(strings.TrimSuffix(line, "\r")), list.Count(found, "cell"), r.layout.width)
}

// cell returns a cell of a row. An empty one is null unless it is quoted.
func (r *records) cell(row []int32, i int, arena *memory.Arena) (text string, isNull bool) {
	start, end := int(row[i])+len(r.separator), int(row[i+1])
	if start >= end {
		return "", true
	}
	text, quoted := r.content(r.text[start:end], arena)
	return text, !quoted && (text == "" || text == r.options.nullValue)
}

// finder returns nil if the file is not to be cut.
func (o *readOptions) finder(l *layout) textfile.Finder {
	if o.multiLine {
		return nil
	}
	return func(window []byte) int { return l.findRecord(window, l.width) }
}
