package csvio

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/io/internal/cells"
	"github.com/keel/keel/internal/io/internal/textfile"
	"github.com/keel/keel/types"
)

// This file finds the header among the first rows of one file. What the files show between them is in settle.go.

// evidence says how sure it is that a row holds names.
type evidence uint8

const (
	// data is a row like those below it.
	data evidence = iota
	// mixed is a row that is like a header in some columns, and like those below it in others.
	mixed
	// likely is a row of words with a year or a blank above numbers.
	likely
	// words is a row of words above words, which only custom makes a header.
	words
	// certain is a row of words above numbers or dates, or one that the options name.
	certain
)

// arrange finds the header among the first rows.
func (s *sniffer) arrange(d dialect, rows []row) *layout {
	l := &layout{dialect: d, origin: s.origin, warned: new(atomic.Bool)}
	l.keepsEmpty = s.empty == "true" || s.empty == "" && s.byProgram
	top := slices.IndexFunc(rows, func(r row) bool { return r.filled > 0 })
	if top < 0 {
		l.fit = 1
		// Without a header to go by, blank lines are rows only where a program wrote them.
		if len(rows) > 0 && l.keepsEmpty {
			l.width = len(rows[0].cells)
		}
		return l
	}
	if s.skipRows < 0 && s.header != "false" && !s.byProgram {
		below := top + s.belowTitles(rows[top:])
		l.doubt = s.checkTitles(rows[top:], below-top)
		l.titles = len(list.Filter(rows[top:below], func(r row) bool { return r.filled > 0 }))
		top = below
	}
	head, body := rows[top], list.Filter(rows[top+1:], func(r row) bool { return r.filled > 0 })
	l.top, l.width = list.Map(head.cells, strings.Clone), len(head.cells)
	fitting := list.Filter(body, func(r row) bool { return len(r.cells) == l.width })
	l.fit = float64(1+len(fitting)) / float64(1+len(body)+l.titles)
	switch {
	case s.header == "true" || l.titles > 0:
		l.evidence = certain
	case s.header == "":
		l.evidence = s.evidenceOf(head, body)
	}
	if l.evidence != data {
		l.header, l.first = l.top, int64(head.end)
	}
	l.recurs = slices.ContainsFunc(body, head.sharesCell)
	isText := func(r row) bool { return s.kindOf(r, 0) == cells.Words }
	l.blankIsNull = s.empty == "" && l.width == 1 && slices.ContainsFunc(body, isText)
	return l
}

// sharesCell reports whether two rows have the same text in some column.
func (r row) sharesCell(other row) bool {
	for i, cell := range r.cells[:min(len(r.cells), len(other.cells))] {
		if cell != "" && cell == other.cells[i] {
			return true
		}
	}
	return false
}

func quoteRow(cells []string) string { return textfile.Quote(strings.Join(cells, ", ")) }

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
			isMarked = isMarked || r.marked[i]
			if kind != cells.Blank && found != kind {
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
		isTyped := func(r row) bool { return s.kindOf(r, i) > cells.Words }
		if s.kindOf(head, i) == cells.Blank && slices.ContainsFunc(body, isTyped) {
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
	years, namingYears := 0, 0
	for i, cell := range head.cells {
		if isYear(cell) {
			years++
			if s.holdsOtherNumbers(body, i) {
				namingYears++
			}
		}
	}
	switch {
	case same == 0 && differing > 0:
		return certain
	case same == 0 && s.lacksName(head, body), same > 0 && namingYears >= same && namingYears+differing > 1:
		return likely
	case same == 0:
		return words
	case differing > same || years >= same && years+differing > 1:
		return mixed
	}
	return data
}

func isYear(cell string) bool {
	year, err := strconv.Atoi(cell)
	return err == nil && 1900 <= year && year <= 2100
}

// holdsOtherNumbers reports whether most of a column's numbers are not years.
func (s *sniffer) holdsOtherNumbers(body []row, i int) bool {
	numbers := list.Filter(body, func(r row) bool { return s.kindOf(r, i) == cells.Number })
	return 2*len(list.Filter(numbers, func(r row) bool { return isYear(r.cells[i]) })) < len(numbers)
}

// namesDeclared reports whether a row is the header of the declared columns.
func (s *sniffer) namesDeclared(r row) bool { return namesMost(r.cells, s.declared) }

// namesMost reports whether most of a row's cells are names of the columns, or most of those are in it.
func namesMost(row []string, columns types.Schema) bool {
	found := len(list.Filter(spelling.MatchFields(columns, named(row)), func(at int) bool { return at >= 0 }))
	filled := len(list.Filter(row, func(cell string) bool { return cell != "" }))
	return 2*found > min(len(columns), filled) && (found > 1 || len(columns) == 1 || len(row) == 1)
}

// named makes columns of a header. A blank name becomes _c and its position, and a repeated one gets a number.
func named(header []string) types.Schema {
	columns := make(types.Schema, len(header))
	taken, repeats := map[string]bool{}, map[string]int{}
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
		columns[i].Name = name
		taken[strings.ToLower(name)] = true
	}
	return columns
}
