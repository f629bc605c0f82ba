package goconv

import "github.com/keel/keel/exec/vector"

// A decoder is told which row of a flat vector goes in each cell. That one device serves dictionaries, constants, the
// elements of lists and the fields of null structs, and moves no value twice.

// skipped stands in a selection for a cell that keeps its zero value.
const skipped = -1

// firstRows and firstRowOnly select a flat and a constant vector of the usual length. They are never written.
var (
	firstRows    = vector.Sequence(nil, 0, vector.BatchRows)
	firstRowOnly = make([]int32, vector.BatchRows)
)

// scratch holds the selections of one call.
type scratch struct{ used []int32 }

func (s *scratch) reset() { s.used = s.used[:0] }

// take returns n arbitrary numbers.
func (s *scratch) take(n int) []int32 {
	if n > cap(s.used)-len(s.used) {
		s.used = make([]int32, 0, max(n, 2*cap(s.used)))
	}
	from := len(s.used)
	s.used = s.used[:from+n]
	return s.used[from : from+n : from+n]
}

// open returns a flat vector, and the selection of it that makes up the first n rows of v, which has any encoding.
func (s *scratch) open(v *vector.Vector, n int) (flat *vector.Vector, rows []int32) {
	if v.Encoding == vector.Dictionary && v.Nulls == nil {
		return v.Base, v.Codes[:n]
	}
	if v.Encoding == vector.Constant && v.Nulls == nil && n <= len(firstRowOnly) {
		return v.Base, firstRowOnly[:n]
	}
	if n <= len(firstRows) {
		return v.Flat(), firstRows[:n]
	}
	return v.Flat(), vector.Sequence(s.take(n), 0, n)
}

// skipNulls returns the selection with the null rows of a flat vector skipped, and whether there were any.
func (s *scratch) skipNulls(v *vector.Vector, rows []int32) (kept []int32, hasNull bool) {
	if v.Nulls == nil {
		return rows, false
	}
	kept = s.take(len(rows))
	for i, row := range rows {
		if row != skipped && v.Nulls[row] {
			row, hasNull = skipped, true
		}
		kept[i] = row
	}
	return kept, hasNull
}

// compact returns the rows that are not skipped.
func (s *scratch) compact(rows []int32) []int32 {
	kept := s.take(len(rows))[:0]
	for _, row := range rows {
		if row != skipped {
			kept = append(kept, row)
		}
	}
	return kept
}

// elements returns the rows of a list's children that the selected lists hold, one list after another.
func (s *scratch) elements(spans []vector.Span, rows []int32) []int32 {
	total := 0
	for _, row := range rows {
		if row != skipped {
			total += int(spans[row].Len)
		}
	}
	elements := s.take(total)[:0]
	for _, row := range rows {
		if row == skipped {
			continue
		}
		span := spans[row]
		for i := range span.Len {
			elements = append(elements, span.Start+i)
		}
	}
	return elements
}
