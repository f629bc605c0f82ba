package csvio

import (
	"bytes"
	"errors"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
)

// records gives the rows of a file, all of one width, without those that are empty or dropped.
type records struct {
	scanner
	options *readOptions
	layout  *layout
	// least is how many cells a row must have: the header may end in separators that the rows lack.
	least int
	// hasLeftOut and hasKept are set once an empty row as wide as the table has been left out, or read as nulls.
	hasLeftOut, hasKept bool
	// endsFile is set if no row follows the last text, and nextFilled is where a blank line was last seen to be followed.
	endsFile   bool
	nextFilled int
	// doubtsQuotes and doubtsEscape are set if the file's kind leaves the quote or the escape open, and no option names
	// it.
	doubtsQuotes, doubtsEscape bool
	// isChecked is set if each row needs [records.check].
	isChecked bool
}

func newRecords(options *readOptions, l *layout) *records {
	r := &records{scanner: scanner{dialect: l.dialect}, options: options, layout: l, least: l.width, endsFile: true}
	r.doubtsQuotes = !options.hasQuote && !l.byProgram && (l.separator == "\t" || l.separator == "|")
	r.doubtsEscape = options.escape == 0 && l.bySpark && !l.showsEscape && l.quote != 0
	r.isChecked = r.doubtsQuotes || r.doubtsEscape || options.totals == "skip"
	for r.least > 1 && l.header != nil && l.header[r.least-1] == "" {
		r.least--
	}
	return r
}

func (r *records) reset(block textfile.Block) {
	r.scanner.reset(block.Text, block.Last)
	r.nextFilled = 0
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
		if (lead <= ' ' || lead == r.separator[0]) && r.areBlank(row) {
			if found < r.least || found > width {
				continue
			}
			isNull := r.layout.keepsEmpty || r.layout.blankIsNull && r.isFollowed()
			if !isNull && r.layout.blankIsNull && !r.last {
				r.at = start // the next block shows whether a row follows
				break
			}
			r.hasKept = r.hasKept || isNull
			if !isNull {
				r.hasLeftOut = true
				continue
			}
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

// isFollowed reports whether the file is known to have more than blank lines ahead.
func (r *records) isFollowed() bool {
	if r.nextFilled < r.at {
		r.nextFilled = len(r.text) - len(strings.TrimLeft(r.text[r.at:], " \t\r\n"))
	}
	return r.nextFilled < len(r.text) || r.last && !r.endsFile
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
	return textfile.Malformed(start,
		"%s has %s, and not %d. "+
			"The options sep, skipRows and header say how the file is laid out; "+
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
		return r.options.emptyValue, r.options.emptyIsNull
	}
	return text, !quoted && (text == "" || text == r.options.nullValue)
}

// finder returns nil if the file is not to be cut. No piece starts with an empty row, so the last has the last filled
// one.
func (o *readOptions) finder(l *layout) textfile.Finder {
	if o.multiLine {
		return nil
	}
	return func(window []byte) int {
		at := l.findRecord(window, l.width)
		if at < 0 || l.keepsEmpty {
			return at
		}
		filled := len(window) - len(bytes.TrimLeft(window[at:], " \t\r\n"+l.separator))
		if filled == len(window) {
			return -1
		}
		return at + bytes.LastIndexAny(window[at:filled], "\r\n") + 1
	}
}
