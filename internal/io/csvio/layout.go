package csvio

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/types"
)

// layout is what the start of a file shows of it.
type layout struct {
	dialect
	origin
	// options are those that the file was looked at with.
	options string
	// top is the first row below any titles. It is also the header, unless that is nil.
	top, header []string
	// width counts the cells of a row, with any empty ones at its end.
	width int
	// evidence is what the file itself shows of its header.
	evidence evidence
	// showsEscape is set if its first rows are sound with only one way to escape a quote.
	showsEscape bool
	// first is where the rows start, and titles how many rows above the header were left out.
	first  int64
	titles int
	// doubt is why one of those may be a row of the table, or nil.
	doubt error
	// fit is the share of the first rows that are as wide as the header.
	fit float64
	// widths has the width of the first rows by each separator that gives them all the same.
	widths map[string]int
	// recurs is set if a cell of the top row comes again in its column, as a value may and a name seldom does.
	recurs bool
	// keepsEmpty makes each empty row a row of nulls. BlankIsNull does so for the blank lines between the rows of one
	// column of text, which has no other way to hold a null.
	keepsEmpty, blankIsNull bool
	// warned is shared by the readers of the file, so that only one tells of its empty rows.
	warned *atomic.Bool
}

// row is one of the first records of a file.
type row struct {
	cells []string
	// marked is set for the cells that are quoted though they need not be.
	marked     []bool
	start, end int
	filled     int
	// spaced is set if a space or a quote follows each separator, and hasSpace if a space follows one.
	spaced, hasSpace bool
	// hasQuote is set if a quoted cell holds a quote.
	hasQuote bool
}

const (
	sniffedRows = 64
	// sniffedBytes is fixed, so that a file has one layout whatever blocks it is read in.
	sniffedBytes = 128 << 10
)

// layoutOf looks at the start of a file. Declared is nil if the columns are inferred.
func (o *readOptions) layoutOf(text textfile.Text, declared types.Schema) (l *layout, err error) {
	settable := o.header + string(o.escape) + o.separator
	if kept, ok := text.File.Kept().(*layout); ok && kept.options == settable {
		return kept, nil
	}
	text.BlockBytes = sniffedBytes
	isTSV := strings.Contains(strings.ToLower(path.Base(text.File.Name)), ".tsv")
	s := sniffer{readOptions: o, declared: declared, isTSV: isTSV}
	s.origin = originOf(text.File.Name)
	skip := max(o.skipRows, 0)
	err = text.Read(0, textfile.End, func(block textfile.Block) (used int, err error) {
		for ; skip > 0 && used < len(block.Text); skip-- {
			if next := textfile.AfterLine(block.Text[used:]); next >= 0 {
				used += next
			} else {
				used = len(block.Text)
			}
		}
		if used > 0 && !block.Last {
			return used, nil
		}
		if l, err = s.sniff(block.Text[used:], block.Last); l == nil {
			return 0, err
		}
		l.first += block.Offset + int64(used)
		l.options = settable
		return 0, cmp.Or(l.doubt, textfile.ErrEnough)
	})
	if err != nil {
		return nil, err
	}
	text.File.Keep(l, 384+32*len(l.top))
	return l, nil
}

type sniffer struct {
	*readOptions
	origin
	declared types.Schema
	isTSV    bool
}

// sniff returns nil if it needs more of the text.
func (s *sniffer) sniff(text []byte, last bool) (best *layout, err error) {
	if bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0 && s.encoding == nil {
		return nil, textfile.Malformed(0,
			"it starts with a zero byte. If it is text, name its encoding with the option encoding, such as utf-16le")
	}
	separators, start := []string{",", "\t", ";", "|"}, 0
	if s.isTSV {
		separators = []string{"\t", ",", ";", "|"}
	}
	// Excel reads the separator from a first line such as "sep=;".
	end := textfile.AfterLine(text[:min(len(text), 8)])
	if end > len("sep=\n") && bytes.EqualFold(text[:4], []byte("sep=")) {
		separators, start = []string{string(text[4:5])}, end
	}
	if s.separator != "" {
		separators = []string{s.separator}
	}
	var firstErr error
	widths := map[string]int{}
	for i, separator := range separators {
		l, err := s.try(separator, text[start:], last)
		firstErr = cmp.Or(firstErr, err)
		if l == nil {
			continue
		}
		l.widths = widths
		if l.fit == 1 {
			widths[separator] = l.width
		}
		l.first += int64(start)
		if i > 0 && l.width < 2 {
			continue
		}
		if best == nil || s.compare(l, best) > 0 {
			best = l
		}
	}
	if mistake, ok := errors.AsType[*textfile.Mistake](firstErr); ok && best == nil {
		mistake.At += start
		return nil, mistake
	}
	return best, nil
}

// compare prefers the separator that gives the rows the same number of cells, and several of them.
func (s *sniffer) compare(a, b *layout) int {
	score := func(l *layout) float64 {
		switch {
		case s.declared != nil && l.width == len(s.declared):
			return l.fit + 1
		case l.width == 1:
			return l.fit / 4
		}
		return l.fit
	}
	if s.declared != nil && b.width == len(s.declared) && b.fit == 1 {
		return -1
	}
	// Where both fit, a comma is more likely to be part of a value.
	if score(a) == score(b) && b.separator == "," && a.separator != "|" && b.header == nil {
		return 1
	}
	return cmp.Or(cmp.Compare(score(a), score(b)), cmp.Compare(a.width, b.width))
}

// try reads the first rows with one separator.
func (s *sniffer) try(separator string, text []byte, last bool) (*layout, error) {
	d := s.dialect
	d.separator = separator
	d.escape = cmp.Or(d.escape, d.quote)
	if s.spaces == "" && !s.byProgram && separator != "\t" {
		spaced := d
		spaced.trimLeft = true
		rows, _ := firstRows(spaced, text, last)
		if rows = list.Filter(rows, func(r row) bool { return r.filled > 1 }); len(rows) > 0 {
			d.trimLeft = rows[0].hasSpace && !slices.ContainsFunc(rows, func(r row) bool { return !r.spaced })
		}
	}
	showsEscape := false
	if s.escape == 0 && d.quote != 0 && bytes.Contains(text, []byte{'\\', d.quote}) {
		backslash := d
		backslash.escape = '\\'
		lead := soundRows(backslash, text, last) - soundRows(d, text, last)
		showsEscape = lead != 0
		if lead > 0 {
			d = backslash
		}
	}
	rows, err := firstRows(d, text, last)
	anyFilled := slices.ContainsFunc(rows, func(r row) bool { return r.filled > 0 })
	if !anyFilled && (err != nil || !last && len(rows) < sniffedRows) {
		return nil, err
	}
	l := s.arrange(d, rows)
	l.showsEscape = showsEscape || slices.ContainsFunc(rows, func(r row) bool { return r.hasQuote })
	if err != nil {
		l.fit /= 2
	}
	return l, nil
}

// firstRows returns those before any mistake.
func firstRows(d dialect, text []byte, last bool) (rows []row, err error) {
	s := scanner{dialect: d}
	s.reset(text, last)
	var bounds []int32
	for len(rows) < sniffedRows && s.skipComments() {
		r := row{start: s.at, spaced: true}
		if bounds, err = s.record(bounds[:0]); err != nil {
			return rows, s.unfinished(err)
		}
		var arena memory.Arena
		for i := range len(bounds) - 1 {
			raw := s.raw(bounds, i)
			cell, quoted := d.content(raw, &arena)
			r.cells = append(r.cells, strings.TrimSpace(cell))
			if quoted && len(bounds) == 2 || r.cells[i] != "" {
				r.filled++
			}
			r.marked = append(r.marked, quoted && !strings.Contains(cell, d.separator))
			r.hasQuote = r.hasQuote || quoted && strings.IndexByte(cell, d.quote) >= 0
			r.spaced = r.spaced && (i == 0 || raw == "" || raw[0] == ' ' || quoted)
			r.hasSpace = r.hasSpace || i > 0 && strings.HasPrefix(raw, " ")
		}
		r.end = s.at
		rows = append(rows, r)
	}
	return rows, nil
}

// unfinished takes an error of record, and returns nil if more text may mend it.
func (s *scanner) unfinished(err error) error {
	if !errors.Is(err, errOpenQuote) {
		return err
	}
	if s.last {
		return textfile.Malformed(s.at, "a quote in this row is never closed. "+
			"If quotes are plain characters in this file, set the option quote to nothing")
	}
	return nil
}

// soundRows counts the rows of the commonest width, up to the first mistake.
func soundRows(d dialect, text []byte, last bool) (most int) {
	s, widths := scanner{dialect: d}, map[int]int{}
	s.reset(text, last)
	var bounds []int32
	for err := error(nil); s.skipComments(); {
		if bounds, err = s.record(bounds[:0]); err != nil {
			break
		}
		widths[len(bounds)]++
		most = max(most, widths[len(bounds)])
	}
	return most
}

// columns returns the names of a file's cells.
func (l *layout) columns() types.Schema {
	if l.header == nil {
		return named(make([]string, l.width))
	}
	return named(l.header)
}
