package csvio

import (
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/internal/cells"
)

// This file finds the rows above a header that are a title, or the details of an export. Its rows start with a filled
// one.

const mostTitles = 24

// belowTitles returns the position of the header. That is a row of words above numbers or dates, if an empty row or its
// greater width sets it apart from those above. Failing that, it is the first wider row of words below a lone text.
func (s *sniffer) belowTitles(rows []row) int {
	first := rows[:min(len(rows), mostTitles)]
	if s.declared != nil {
		return max(slices.IndexFunc(first, s.namesDeclared), 0)
	}
	startsAsTable := len(rows) > 1 && rows[0].filled > 1 && rows[1].filled > 0
	if s.header == "true" && startsAsTable && len(rows[0].cells) == len(rows[1].cells) {
		return 0 // a header with blank names
	}
	// A row of several cells with few gaps is a title only above an empty row and a wider table.
	isDense := rows[0].filled > 2 && 3*rows[0].filled > 2*len(rows[0].cells)
	fullest, belowLone := rows[0].filled, 0
	for at := 1; at < len(first); at++ {
		r, isApart := rows[at], s.isApart(rows, at)
		isWider, isAsWide := r.filled > fullest, r.filled >= fullest
		fullest = max(fullest, r.filled)
		// In one column, all rows are as wide, so only the first can be a title.
		standsOut := isApart && isWider || !isDense && (isWider || isApart && isAsWide && (r.filled > 1 || at == 2))
		if standsOut && s.heads(r, rows[at+1:]) {
			return at
		}
		if belowLone == 0 && isWider && isWords(r) && isLoneTitle(rows, at) {
			belowLone = at
		}
	}
	return belowLone
}

// isApart reports whether an empty row comes before a row, and is not to be read as nulls.
func (s *sniffer) isApart(rows []row, at int) bool {
	above := rows[at-1]
	return strings.Join(above.cells, "") == "" && (s.empty != "true" || len(above.cells) != len(rows[at].cells))
}

// isWords reports whether a row has only words, and enough of them for a header.
func isWords(r row) bool {
	return (r.filled > 1 || len(r.cells) == 1 && r.cells[0] != "") &&
		!slices.ContainsFunc(r.cells, func(cell string) bool { return cells.KindOf(cell) > cells.Words })
}

// heads reports whether the types of the rows below show that a row is their header.
func (s *sniffer) heads(r row, below []row) bool {
	if !isWords(r) {
		return slices.ContainsFunc(r.cells, isYear) && s.evidenceOf(r, below) == likely
	}
	differing, _ := s.contrast(r, below)
	return differing > 0
}

// isLoneTitle reports whether the first row is one text, which is a title if a row further down is the header.
func isLoneTitle(rows []row, header int) bool {
	top, head := rows[0], rows[header]
	switch {
	case top.filled > 1:
		return false
	case rows[header-1].filled == 0:
		return true
	case head.filled == 2 && slices.ContainsFunc(rows[header:], func(r row) bool { return r.filled > 2 }):
		return false // a label and its value
	case len(top.cells) == len(head.cells):
		// A header may leave an index unnamed, or a column of remarks that starts further down.
		return top.cells[0] != "" && (header == 1 || head.filled > 2)
	}
	// Without padding, it may instead be the header of one column whose values hold a separator.
	return head.filled > 2 && strings.Contains(top.cells[0], " ") &&
		!slices.ContainsFunc(rows[header:], func(r row) bool { return r.filled > 0 && len(r.cells) != len(head.cells) })
}

// checkTitles refuses to leave out a row as full as the header, if it adjoins the table or heads a table of its own.
func (s *sniffer) checkTitles(rows []row, header int) error {
	for at, r := range rows[:header] {
		isLabel := strings.HasSuffix(r.cells[0], ":")
		if r.filled < rows[header].filled || len(r.cells) != len(rows[header].cells) || len(r.cells) == 1 || isLabel {
			continue
		}
		if !s.isApart(rows, header) || s.heads(r, rows[at+1:header]) {
			return fault.New("AMBIGUOUS_VALUE", "the row %s may be a title above the header %s, or a part of the table. "+
				"Give the number of lines before the table with the option skipRows, which may be 0",
				quoteRow(r.cells), quoteRow(rows[header].cells))
		}
	}
	return nil
}
