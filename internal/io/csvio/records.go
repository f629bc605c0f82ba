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
	// empty counts the rows of nulls.
	empty int
	// doubtsQuotes and doubtsEscape are set if the file's kind leaves the quote or the escape open, and no option names it.
	doubtsQuotes, doubtsEscape bool
	// isChecked is set if each row needs [records.check].
	isChecked bool
}

func newRecords(options *readOptions, l *layout) *records {
	r := &records{scanner: scanner{dialect: l.dialect}, options: options, layout: l, least: l.width}
	r.doubtsQuotes = !options.hasQuote && !l.byProgram && (l.separator == "\t" || l.separator == "|")
	r.doubtsEscape = options.escape == 0 && l.bySpark && !l.showsEscape && l.quote != 0
	r.isChecked = r.doubtsQuotes || r.doubtsEscape || options.totals == "skip"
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
		if r.isChecked {
			if err := r.check(row, start); err != nil {
				return bounds[:first], start, err
			}
			if r.options.totals == "skip" && r.isTotals(row) {
				continue
			}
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
	if !r.areBlank(row) {
		return false
	}
	if found := len(row) - 1; found < r.least || found > r.layout.width || !r.options.keepsEmpty {
		return true
	}
	r.empty++
	return false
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
	if quoted && text == "" {
		return r.options.emptyValue, false
	}
	return text, !quoted && (text == "" || text == r.options.nullValue)
}

// finder returns nil if the file is not to be cut.
func (o *readOptions) finder(l *layout) textfile.Finder {
	if o.multiLine {
		return nil
	}
	return func(window []byte) int { return l.findRecord(window, l.width) }
}
