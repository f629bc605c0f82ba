package sortkey

import (
	"math/bits"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// BytesPerRow is the memory that a [Sorter] takes for each row, unless a key is nested.
const BytesPerRow = 20

// Sorter orders rows that are in memory, for one worker. Package exec/sort orders those that may not fit.
type Sorter struct {
	scope   *memory.Scope
	columns []column

	rows []int32
	// An item is as many leading bits of a word as fit above its row's number, which takes rowBits. So one integer
	// comparison orders two rows, and keeps equal ones in their first order.
	items, spare []uint64
	rowBits      int
	counts       [][]uint32
}

// NewSorter returns a sorter by columns of the given directions, whose memory belongs to the scope.
func NewSorter(scope *memory.Scope, orders []Order) *Sorter {
	return &Sorter{scope: scope, columns: newColumns(scope, orders)}
}

// Sort returns the numbers of n rows of flat keys in sorted order. Rows with equal keys keep their order.
// The numbers are valid until the next call.
func (s *Sorter) Sort(keys []*vector.Vector, n int) (_ []int32, err error) {
	if s.rows, err = memory.Scratch(s.scope, s.rows, n); err != nil {
		return nil, err
	}
	if s.items, err = memory.Scratch(s.scope, s.items, n); err != nil {
		return nil, err
	}
	if s.spare, err = memory.Scratch(s.scope, s.spare, n); err != nil {
		return nil, err
	}
	for i, key := range keys {
		if err := s.columns[i].load(key); err != nil {
			return nil, err
		}
	}
	s.rows = vector.Sequence(s.rows, 0, n)
	s.rowBits = bits.Len(uint(n))
	if n > 1 && len(keys) > 0 {
		s.sortFrom(0, n, place{0, s.columns[0].firstDepth()})
	}
	return s.rows, nil
}

// place names one word of a key.
type place struct{ column, depth int }

// after returns the place of the row's next word, if it has one.
func (s *Sorter) after(at place, row int32) (place, bool) {
	switch next := at.column + 1; {
	case s.columns[at.column].goesOn(row, at.depth):
		return place{at.column, at.depth + 1}, true
	case next < len(s.columns):
		return place{next, s.columns[next].firstDepth()}, true
	}
	return at, false
}

// sortFrom orders a run of rows that tie on all words before the given one.
func (s *Sorter) sortFrom(from, to int, at place) {
	rows, items := s.rows[from:to], s.items[from:to]
	var least, greatest uint64
	for {
		s.columns[at.column].words(items, rows, at.depth)
		if least, greatest = extremes(items); least != greatest {
			break
		}
		var more bool
		if at, more = s.after(at, rows[0]); !more {
			return
		}
	}
	width := bits.Len64(greatest - least)
	lost, rowBits := uint(max(0, width+s.rowBits-64))&63, uint(s.rowBits)&63
	for i, row := range rows {
		items[i] = (items[i]-least)>>lost<<rowBits | uint64(row)
	}
	s.radix(items, s.spare[from:to], 0, width-int(lost)+s.rowBits, 0)
	for i, item := range items {
		rows[i] = int32(item & (1<<rowBits - 1))
	}
	for end := 1; end < len(items); end++ {
		if (items[end]^items[end-1])>>rowBits != 0 {
			continue
		}
		start := end - 1
		for end++; end < len(items) && (items[end]^items[start])>>rowBits == 0; {
			end++
		}
		if lost > 0 {
			s.sortFrom(from+start, from+end, at)
		} else if next, more := s.after(at, rows[start]); more {
			s.sortFrom(from+start, from+end, next)
		}
	}
}

func extremes(words []uint64) (least, greatest uint64) {
	least, greatest = words[0], words[0]
	for _, word := range words[1:] {
		least, greatest = min(least, word), max(greatest, word)
	}
	return least, greatest
}
