package csvio

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/evolve"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/types"
)

// layout is what the start of a file shows of it.
type layout struct {
	dialect
	// header is nil if the file has none. Width counts the cells of a row, with any empty ones at its end.
	header []string
	width  int
	// doubtful is set if the header has cells that might be data.
	doubtful bool
	// first is where the rows start, and titles how many rows above the header were left out.
	first  int64
	titles int
	// keepsEmpty makes a row of empty cells a row of nulls.
	keepsEmpty bool
	// fit is the share of the first rows that are as wide as the header.
	fit float64
}

// row is one of the first records of a file.
type row struct {
	cells      []string
	start, end int
	filled     int
	// spaced is set if a space or a quote follows each separator, and hasSpace if a space follows one.
	spaced, hasSpace bool
}

const (
	sniffedRows = 64
	mostTitles  = 24
)

// layoutOf looks at the start of a file. Declared is nil if the columns are inferred.
func (o *readOptions) layoutOf(text textfile.Text, declared types.Schema) (l *layout, err error) {
	if kept, ok := text.File.Kept().(*layout); ok {
		return kept, nil
	}
	s := sniffer{readOptions: o, declared: declared, isTSV: strings.Contains(strings.ToLower(path.Base(text.File.Name)), ".tsv")}
	// Spark and Keel name their files so, and write neither titles nor rows that are not meant.
	s.byProgram = strings.HasPrefix(path.Base(text.File.Name), "part-")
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
		return 0, textfile.ErrEnough
	})
	if err != nil {
		return nil, err
	}
	text.File.Keep(l, 128+32*len(l.header))
	return l, nil
}

type sniffer struct {
	*readOptions
	declared         types.Schema
	isTSV, byProgram bool
}

// sniff returns nil if it needs more of the text.
func (s *sniffer) sniff(text []byte, last bool) (best *layout, err error) {
	if bytes.IndexByte(text[:min(len(text), 4)], 0) >= 0 && s.encoding == nil {
		return nil, textfile.Malformed(0, "it starts with a zero byte. If it is text, name its encoding with the option encoding, such as utf-16le")
	}
	separators, start := []string{",", "\t", ";", "|"}, 0
	if s.isTSV {
		separators = []string{"\t", ",", ";", "|"}
	}
	if end := textfile.AfterLine(text[:min(len(text), 8)]); end > len("sep=\n") && bytes.EqualFold(text[:4], []byte("sep=")) {
		separators, start = []string{string(text[4:5])}, end
	}
	if s.separator != "" {
		separators = []string{s.separator}
	}
	var firstErr error
	for i, separator := range separators {
		l, err := s.try(separator, text[start:], last)
		if firstErr = cmp.Or(firstErr, err); l == nil {
			continue
		}
		if l.first += int64(start); i > 0 && l.width < 2 {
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
	d.separator, d.escape = separator, cmp.Or(d.escape, d.quote)
	if s.spaces == "" && !s.byProgram && separator != "\t" {
		spaced := d
		spaced.trimLeft = true
		rows, _ := firstRows(spaced, text, last)
		if rows = list.Filter(rows, func(r row) bool { return r.filled > 1 }); len(rows) > 0 {
			d.trimLeft = rows[0].hasSpace && !slices.ContainsFunc(rows, func(r row) bool { return !r.spaced })
		}
	}
	if s.escape == 0 && d.quote != 0 && bytes.Contains(text, []byte{'\\', d.quote}) {
		backslash := d
		if backslash.escape = '\\'; soundRows(backslash, text, last) > soundRows(d, text, last) {
			d = backslash
		}
	}
	rows, err := firstRows(d, text, last)
	if !slices.ContainsFunc(rows, func(r row) bool { return r.filled > 0 }) && (err != nil || !last && len(rows) < sniffedRows) {
		return nil, err
	}
	l := s.arrange(d, rows)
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
			if r.cells = append(r.cells, strings.TrimSpace(cell)); quoted && len(bounds) == 2 || r.cells[i] != "" {
				r.filled++
			}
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
		return textfile.Malformed(s.at, "a quote in this row is never closed. If quotes are plain characters in this file, set the option quote to nothing")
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

// arrange finds the header among the first rows.
func (s *sniffer) arrange(d dialect, rows []row) *layout {
	l := &layout{dialect: d, keepsEmpty: s.empty == "true" || s.empty == "" && s.byProgram}
	top := slices.IndexFunc(rows, func(r row) bool { return r.filled > 0 })
	if top < 0 {
		if l.fit = 1; len(rows) > 0 && l.keepsEmpty {
			l.width = len(rows[0].cells)
		}
		return l
	}
	if s.skipRows < 0 && s.header != "false" && !s.byProgram {
		below := top + s.belowTitles(rows[top:])
		top, l.titles = below, len(list.Filter(rows[top:below], func(r row) bool { return r.filled > 0 }))
	}
	head, body := rows[top], list.Filter(rows[top+1:], func(r row) bool { return r.filled > 0 })
	l.width = len(head.cells)
	l.fit = float64(1+len(list.Filter(body, func(r row) bool { return len(r.cells) == l.width }))) / float64(1+len(body)+l.titles)
	isHeader := s.header == "true" || s.header == "" && l.titles > 0
	if s.header == "" && !isHeader {
		isHeader, l.doubtful = s.isHeader(head, body)
	}
	if isHeader {
		l.header, l.first = list.Map(head.cells, strings.Clone), int64(head.end)
	}
	return l
}

// belowTitles returns the position of the header, if the rows above it are a title or the details of an export.
func (s *sniffer) belowTitles(rows []row) int {
	if s.declared != nil {
		return max(slices.IndexFunc(rows[:min(len(rows), mostTitles)], s.namesDeclared), 0)
	}
	if s.header == "true" && len(rows) > 1 && rows[0].filled > 1 && rows[1].filled > 0 && len(rows[0].cells) == len(rows[1].cells) {
		return 0 // a header with blank names
	}
	fullest, gap := rows[0].filled, false
	for at := 1; at < min(len(rows), mostTitles); at++ {
		r := rows[at]
		if r.filled > 1 && !slices.ContainsFunc(r.cells, func(cell string) bool { return cells.KindOf(cell) > cells.Words }) {
			differing, _ := contrast(r, rows[at+1:])
			isLone := fullest == 1 && rows[0].cells[0] != "" && (gap || r.filled > 2 && s.usual(rows, at))
			if isLone || differing > 0 && (fullest < r.filled && !isNamed(rows[0]) || gap && fullest == r.filled && !isNamed(rows[0])) {
				return at
			}
		}
		fullest, gap = max(fullest, r.filled), r.filled == 0
	}
	return 0
}

// usual reports whether a title that no empty row follows is padded, or the rows below have the likeliest separator.
func (s *sniffer) usual(rows []row, header int) bool {
	return len(rows[0].cells) == len(rows[header].cells) || !slices.ContainsFunc(rows[header:], func(r row) bool {
		return r.filled > 0 && len(r.cells) != len(rows[header].cells)
	}) && len(rows[0].cells[0]) > 0 && strings.Contains(rows[0].cells[0], " ")
}

// isNamed reports whether a row of several cells has too few gaps to be anything but a header.
func isNamed(r row) bool { return r.filled > 2 && 3*r.filled > 2*len(r.cells) }

// contrast counts the columns of numbers, dates or booleans in which a row has another kind of value, and the same.
func contrast(head row, body []row) (differing, same int) {
	for i, cell := range head.cells {
		kind := cells.Blank
		for _, r := range body {
			if i >= len(r.cells) || r.cells[i] == "" {
				continue
			}
			if found := cells.KindOf(r.cells[i]); kind == cells.Blank {
				kind = found
			} else if found != kind {
				kind = cells.Words
			}
			if kind == cells.Words {
				break
			}
		}
		switch own := cells.KindOf(cell); {
		case own == cells.Blank || kind == cells.Words:
		case own > cells.Words && (own == kind || kind == cells.Blank):
			same++
		case kind != cells.Blank:
			differing++
		}
	}
	return differing, same
}

func (s *sniffer) isHeader(head row, body []row) (_, doubtful bool) {
	if s.declared != nil {
		return s.namesDeclared(head), false
	}
	differing, same := contrast(head, body)
	years := list.Filter(head.cells, func(cell string) bool {
		year, err := strconv.Atoi(cell)
		return err == nil && 1900 <= year && year <= 2100
	})
	isHeader := differing > same || same == 0 || len(years) >= same && len(years)+differing > 1
	return isHeader, isHeader && same > 0
}

// namesDeclared reports whether most of a row's cells are names of declared columns, or most of those are in it.
func (s *sniffer) namesDeclared(r row) bool {
	found := list.Filter(evolve.Match(s.declared, named(r.cells)), func(at int) bool { return at >= 0 })
	return 2*len(found) > min(len(s.declared), r.filled) && (len(found) > 1 || len(s.declared) == 1 || len(r.cells) == 1)
}

// named makes columns of a header. A blank name becomes _c and its position, and a repeated one gets a number.
func named(header []string) types.Schema {
	columns, taken, repeats := make(types.Schema, len(header)), map[string]bool{}, map[string]int{}
	for _, name := range header {
		taken[strings.ToLower(name)] = true
	}
	for i, given := range header {
		name := cmp.Or(given, fmt.Sprint("_c", i))
		key := strings.ToLower(name)
		if repeats[key] == 0 && (given != "" || !taken[key]) {
			repeats[key] = 1
		} else {
			for base := name; taken[strings.ToLower(name)]; repeats[key]++ {
				name = fmt.Sprint(base, "_", max(repeats[key], 1))
			}
		}
		columns[i].Name, taken[strings.ToLower(name)] = name, true
	}
	return columns
}

// columns returns the names of a file's cells.
func (l *layout) columns() types.Schema {
	if l.header == nil {
		return named(make([]string, l.width))
	}
	return named(l.header)
}
