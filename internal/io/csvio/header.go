package csvio

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/evolve"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/types"
)

// This file finds the header among the first rows of one file. What the files show between them is in settle.go.

const mostTitles = 24

// evidence says how sure it is that a row holds names.
type evidence uint8

const (
	// data is a row like those below it.
	data evidence = iota
	// mixed is a row that is like a header in some columns, and like those below it in others.
	mixed
	// words is a row of words above words, which only custom makes a header.
	words
	// certain is a row of words above numbers or dates, or one that the options name.
	certain
)

// arrange finds the header among the first rows.
func (s *sniffer) arrange(d dialect, rows []row) *layout {
	l := &layout{dialect: d, origin: s.origin}
	top := slices.IndexFunc(rows, func(r row) bool { return r.filled > 0 })
	if top < 0 {
		// Without a header to go by, blank lines are rows only where a program wrote them.
		if l.fit = 1; len(rows) > 0 && s.keepsEmpty && (s.byProgram || s.hasKeepsEmpty) {
			l.width = len(rows[0].cells)
		}
		return l
	}
	if s.skipRows < 0 && s.header != "false" && !s.byProgram {
		below := top + s.belowTitles(rows[top:])
		l.doubt = s.checkTitles(rows[top:], below-top)
		top, l.titles = below, len(list.Filter(rows[top:below], func(r row) bool { return r.filled > 0 }))
	}
	head, body := rows[top], list.Filter(rows[top+1:], func(r row) bool { return r.filled > 0 })
	l.top, l.width = list.Map(head.cells, strings.Clone), len(head.cells)
	l.fit = float64(1+len(list.Filter(body, func(r row) bool { return len(r.cells) == l.width }))) / float64(1+len(body)+l.titles)
	switch {
	case s.header == "true" || l.titles > 0:
		l.evidence = certain
	case s.header == "":
		l.evidence = s.evidenceOf(head, body)
	}
	if l.evidence != data {
		l.header, l.first = l.top, int64(head.end)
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
			differing, _ := s.contrast(r, rows[at+1:])
			isLone := fullest == 1 && rows[0].cells[0] != "" && (gap || r.filled > 2 && usual(rows, at))
			if isLone || differing > 0 && (fullest < r.filled || gap && fullest == r.filled) && !isNamed(rows[0]) {
				return at
			}
		}
		// A row of nulls below a full row parts nothing.
		fullest, gap = max(fullest, r.filled), r.filled == 0 && (len(r.cells) == 1 || len(r.cells) != rows[0].filled)
	}
	return 0
}

// checkTitles refuses to leave out what could be a row of the table. One of another width could not. Nor could a lone
// text, if an empty row or the types of the columns set the header apart from it.
func (s *sniffer) checkTitles(rows []row, header int) error {
	width := len(rows[header].cells)
	differing, _ := s.contrast(rows[header], rows[header+1:])
	isApart := header > 0 && rows[header-1].filled == 0 || differing > 0 || s.declared != nil
	for _, r := range rows[:header] {
		isLoneText := width > 1 && r.filled == 1 && cells.KindOf(r.cells[0]) == cells.Words
		if r.filled > 0 && len(r.cells) == width && !(isLoneText && isApart) {
			return fault.New("AMBIGUOUS_VALUE", "the row %s may be a title above the header %s, or a part of the table. Give the number of "+
				"lines before the table with the option skipRows, which may be 0", quoteRow(r.cells), quoteRow(rows[header].cells))
		}
	}
	return nil
}

func quoteRow(cells []string) string { return textfile.Quote(strings.Join(cells, ", ")) }

// usual reports whether a title that no empty row follows is padded, or the rows below have the likeliest separator.
func usual(rows []row, header int) bool {
	return len(rows[0].cells) == len(rows[header].cells) || !slices.ContainsFunc(rows[header:], func(r row) bool {
		return r.filled > 0 && len(r.cells) != len(rows[header].cells)
	}) && strings.Contains(rows[0].cells[0], " ")
}

// isNamed reports whether a row of several cells has too few gaps to be anything but a header.
func isNamed(r row) bool { return r.filled > 2 && 3*r.filled > 2*len(r.cells) }

// kindOf is that of a cell, where a null is blank.
func (s *sniffer) kindOf(r row, i int) cells.Kind {
	if i >= len(r.cells) || r.cells[i] == s.nullValue {
		return cells.Blank
	}
	return cells.KindOf(r.cells[i])
}

// contrast counts the columns of numbers, dates or booleans in which a row has another kind of value, and the same.
// Needless quotes make a word of a cell, unless the values below have them too.
func (s *sniffer) contrast(head row, body []row) (differing, same int) {
	for i := range head.cells {
		kind, isMarked := cells.Blank, false
		for _, r := range body {
			found := s.kindOf(r, i)
			if found == cells.Blank {
				continue
			}
			if isMarked = isMarked || r.marked[i]; kind != cells.Blank && found != kind {
				found = cells.Words
			}
			if kind = found; kind == cells.Words {
				break
			}
		}
		own := s.kindOf(head, i)
		if own != cells.Blank && head.marked[i] && !isMarked && (kind != cells.Blank || slices.Contains(head.marked, false)) {
			own = cells.Words
		}
		switch {
		case own == cells.Blank || kind == cells.Words:
		case own > cells.Words && (own == kind || kind == cells.Blank):
			same++
		case kind != cells.Blank:
			differing++
		}
	}
	return differing, same
}

// lacksName reports whether a row is blank above a number or a date, as a row with a null would be. The first column
// does not count, since programs leave an index unnamed.
func (s *sniffer) lacksName(head row, body []row) bool {
	for i := 1; i < len(head.cells); i++ {
		if s.kindOf(head, i) == cells.Blank && slices.ContainsFunc(body, func(r row) bool { return s.kindOf(r, i) > cells.Words }) {
			return true
		}
	}
	return false
}

func (s *sniffer) evidenceOf(head row, body []row) evidence {
	if s.declared != nil {
		if s.namesDeclared(head) {
			return certain
		}
		return data
	}
	differing, same := s.contrast(head, body)
	years := list.Filter(head.cells, func(cell string) bool {
		year, err := strconv.Atoi(cell)
		return err == nil && 1900 <= year && year <= 2100
	})
	switch {
	case same == 0 && differing > 0:
		return certain
	case same == 0 && s.lacksName(head, body):
		return mixed
	case same == 0:
		return words
	case differing > same || len(years) >= same && len(years)+differing > 1:
		return mixed
	}
	return data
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
