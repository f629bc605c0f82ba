package sortkey

import (
	"math/bits"

	"github.com/keel/keel/internal/vector"
)

// Locator finds where rows fall among sorted rows, the cuts, for one worker.
//
// It holds, for each row, the span of cuts that the row has equalled so far. [Locator.Start] makes that all of them, and
// [Locator.Narrow] compares one more column. After the last, Low counts the cuts that sort before the row, and High
// those that do not sort after it.
type Locator struct {
	Low, High []int32

	cuts, keys []column
	count      int
	// levels holds the cuts' words by column and by depth from nullDepth on, as far as they were needed.
	levels [][]level

	tied, found, limits []int32
	words               []uint64
}

type level struct {
	words []uint64
	// runEnds holds, for each cut, the next one that has another word.
	runEnds []int32
}

// NewLocator returns a locator among count rows of flat columns, which are sorted by the orders and stay unchanged.
func NewLocator(orders []Order, cuts []*vector.Vector, count int) (*Locator, error) {
	l := &Locator{cuts: newColumns(nil, orders), keys: newColumns(nil, orders), count: count}
	l.levels = make([][]level, len(orders))
	for i, v := range cuts {
		if err := l.cuts[i].load(v); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// Locate starts on n rows of flat keys, and compares all of their columns.
func (l *Locator) Locate(keys []*vector.Vector, n int) error {
	l.Start(n)
	for i, key := range keys {
		if err := l.Narrow(i, key); err != nil {
			return err
		}
	}
	return nil
}

// Start begins on n rows.
func (l *Locator) Start(n int) {
	l.Low, l.High = vector.Sized(l.Low, n), vector.Sized(l.High, n)
	clear(l.Low)
	vector.Fill(l.High, int32(l.count))
}

// Narrow compares the rows' flat values of one column with those of the cuts in their spans.
func (l *Locator) Narrow(index int, key *vector.Vector) error {
	c := &l.keys[index]
	tied, n := vector.Sized(l.tied, len(l.Low)), 0
	for row, low := range l.Low {
		tied[n] = int32(row)
		n += vector.Bit(low < l.High[row])
	}
	if l.tied = tied[:n]; n == 0 {
		return nil
	}
	if err := c.load(key); err != nil {
		return err
	}
	for depth := min(c.firstDepth(), l.cuts[index].firstDepth()); len(l.tied) > 0; depth++ {
		l.words = vector.Sized(l.words, len(l.tied))
		c.words(l.words, l.tied, depth)
		l.search(l.level(index, depth))
		still := l.tied[:0]
		for _, row := range l.tied {
			if l.Low[row] < l.High[row] && c.goesOn(row, depth) {
				still = append(still, row)
			}
		}
		l.tied = still
	}
	return nil
}

// search narrows the spans of the tied rows by one word. All rows take each step of their binary searches together,
// so that no step waits for the one before it, and none branches.
func (l *Locator) search(cuts level) {
	l.found, l.limits = vector.Sized(l.found, len(l.tied)), vector.Sized(l.limits, len(l.tied))
	var widest int32
	for i, row := range l.tied {
		l.found[i], l.limits[i] = l.Low[row], l.High[row]
		widest = max(widest, l.High[row]-l.Low[row])
	}
	for step := int32(1) << (bits.Len32(uint32(widest)) - 1); step > 0; step >>= 1 {
		advance(l.found, l.limits, l.words, cuts.words, step)
	}
	for i, row := range l.tied {
		low := l.found[i]
		l.Low[row], l.High[row] = low, low
		if low < l.limits[i] && cuts.words[low] == l.words[i] {
			l.High[row] = min(cuts.runEnds[low], l.limits[i])
		}
	}
}

// advance moves each search on by step cuts, or up to its limit, if the last of them is less than its word.
func advance(found, limits []int32, words, cuts []uint64, step int32) {
	found, limits = found[:len(words)], limits[:len(words)]
	for i, word := range words {
		beyond := found[i] + step - limits[i]
		next := limits[i] + beyond&(beyond>>31)
		_, less := bits.Sub64(cuts[next-1], word, 0)
		found[i] += (next - found[i]) & -int32(less)
	}
}

func (l *Locator) level(index, depth int) level {
	for len(l.levels[index]) <= depth-nullDepth {
		next := level{make([]uint64, l.count), make([]int32, l.count)}
		l.cuts[index].words(next.words, vector.Sequence(next.runEnds, 0, l.count), len(l.levels[index])+nullDepth)
		for cut := l.count - 1; cut >= 0; cut-- {
			if next.runEnds[cut] = int32(cut + 1); cut+1 < l.count && next.words[cut] == next.words[cut+1] {
				next.runEnds[cut] = next.runEnds[cut+1]
			}
		}
		l.levels[index] = append(l.levels[index], next)
	}
	return l.levels[index][depth-nullDepth]
}
