package sortkey

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/keel/keel/exec/vector"
)

// Locator finds where rows fall among sorted rows, the cuts, such as the bounds of range partitions. It serves one
// worker.
//
// It holds, for each row, the span of cuts that the row has equalled so far. [Locator.Start] makes that all of them,
// and [Locator.Narrow] compares one more column. After the last, Low counts the cuts that sort before the row, and High
// those that do not sort after it: among the cuts 10, 20, 20, 30, the key 20 has Low 1 and High 3.
type Locator struct {
	Low, High []int32

	cuts, keys []column
	count      int
	orders     []Order
	cutColumns []*vector.Vector
	// levels holds the cuts' words by column and by depth from nullDepth on, as far as they were needed.
	levels [][]level

	tied, found, limits []int32
	words               []uint64
}

type level struct {
	words []uint64
	// runEnds holds, for each cut, the next one that has another word.
	runEnds []int32
	// directory serves the span that most rows are likely to have: the widest that was first asked about.
	directory *directory
}

// directory divides the words of a span of cuts into equal steps, most of which hold no cut.
type directory struct {
	low, high int32
	least     uint64
	shift     uint
	// starts holds the first cut of each step, and then high.
	starts []int32
}

func newDirectory(words []uint64, low, high int32) *directory {
	d := &directory{low: low, high: high, least: words[low]}
	stepBits := min(bits.Len32(uint32(high-low))+5, 18)
	d.shift = uint(max(0, bits.Len64(words[high-1]-d.least)-stepBits))
	for cut := low; cut < high; cut++ {
		for step := int((words[cut] - d.least) >> d.shift); len(d.starts) <= step; {
			d.starts = append(d.starts, cut)
		}
	}
	d.starts = append(d.starts, high)
	return d
}

// narrow shrinks the spans that are the directory's own. It keeps, of rows and their words, those with a cut left.
func (d *directory) narrow(lows, highs, rows []int32, words []uint64) (kept int) {
	highs, words = highs[:len(lows)], words[:len(rows)]
	low, high, least, shift, starts := d.low, d.high, d.least, d.shift&63, d.starts
	for i, row := range rows {
		word, from, to := words[i], lows[row], highs[row]
		if from == low && to == high {
			offset, below := bits.Sub64(word, least, 0)
			step := offset & (below - 1) >> shift
			over, within := bits.Sub64(step, uint64(len(starts)-2), 0)
			step -= over & (within - 1)
			from, to = starts[step], starts[step+1]
			lows[row], highs[row] = from, to
		}
		rows[kept], words[kept] = row, word
		kept += vector.Bit(from < to)
	}
	return kept
}

// NewLocator returns a locator among count rows of flat columns, which are sorted by the orders and stay unchanged.
func NewLocator(orders []Order, cuts []*vector.Vector, count int) (*Locator, error) {
	l := &Locator{cuts: newColumns(nil, orders), keys: newColumns(nil, orders), count: count, orders: orders,
		cutColumns: cuts}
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
	tied, highs, n := vector.Sized(l.tied, len(l.Low)), l.High[:len(l.Low)], 0
	for row, low := range l.Low {
		tied[n] = int32(row)
		n += vector.Bit(low < highs[row])
	}
	l.tied = tied[:n]
	if n == 0 {
		return nil
	}
	if err := c.load(key); err != nil {
		return err
	}
	for depth := min(c.firstDepth(), l.cuts[index].firstDepth()); len(l.tied) > 0; depth++ {
		if depth == mostLevels {
			l.compareWhole(index, key)
			break
		}
		l.words = vector.Sized(l.words, len(l.tied))
		c.words(l.words, l.tied, depth)
		l.search(l.level(index, depth))
		l.tied = slices.DeleteFunc(l.tied, func(row int32) bool { return !c.goesOn(row, depth) })
	}
	return nil
}

// mostLevels bounds the words of a key that are searched one at a time, since each level takes memory.
const mostLevels = 32

// compareWhole narrows the spans of the tied rows by comparing whole values.
func (l *Locator) compareWhole(index int, key *vector.Vector) {
	orders, cuts, keys := l.orders[index:index+1], l.cutColumns[index:index+1], []*vector.Vector{key}
	for _, row := range l.tied {
		low, n := int(l.Low[row]), int(l.High[row]-l.Low[row])
		order := func(i int) int { return Compare(orders, cuts, low+i, keys, int(row)) }
		l.Low[row] += int32(sort.Search(n, func(i int) bool { return order(i) >= 0 }))
		l.High[row] = int32(low + sort.Search(n, func(i int) bool { return order(i) > 0 }))
	}
}

// search narrows the spans of the tied rows by one word, and keeps those that still tie. All rows take each step of
// their binary searches together, so that no step waits for the one before it, and none branches.
func (l *Locator) search(cuts *level) {
	lows, highs := l.Low, l.High
	if cuts.directory == nil {
		row := slices.MaxFunc(l.tied, func(a, b int32) int { return cmp.Compare(highs[a]-lows[a], highs[b]-lows[b]) })
		cuts.directory = newDirectory(cuts.words, lows[row], highs[row])
	}
	n := cuts.directory.narrow(lows, highs, l.tied, l.words)
	l.found, l.limits = vector.Sized(l.found, n), vector.Sized(l.limits, n)
	rows, words, found, limits := l.tied[:n], l.words[:n], l.found[:n], l.limits[:n]
	var widths int32
	for i, row := range rows {
		found[i], limits[i] = lows[row], highs[row]
		widths |= highs[row] - lows[row]
	}
	for step := int32(1) << bits.Len32(uint32(widths)) >> 1; step > 0; step >>= 1 {
		advance(found, limits, words, cuts.words, step)
	}
	l.tied = rows[:0]
	for i, row := range rows {
		low := found[i]
		lows[row], highs[row] = low, low
		if cuts.words[low-int32(vector.Bit(low == limits[i]))] == words[i] {
			highs[row] = min(cuts.runEnds[low], limits[i])
			l.tied = append(l.tied, row)
		}
	}
}

// advance moves each search on by step cuts, or up to its limit, if the last of them is less than its word.
// Inlined, its loop would run out of registers.
//
//go:noinline
func advance(found, limits []int32, words, cuts []uint64, step int32) {
	found, limits = found[:len(words)], limits[:len(words)]
	for i, word := range words {
		beyond := found[i] + step - limits[i]
		next := limits[i] + beyond&(beyond>>31)
		_, less := bits.Sub64(cuts[next-1], word, 0)
		found[i] += (next - found[i]) & -int32(less)
	}
}

func (l *Locator) level(index, depth int) *level {
	for len(l.levels[index]) <= depth-nullDepth {
		next := level{words: make([]uint64, l.count), runEnds: make([]int32, l.count)}
		l.cuts[index].words(next.words, vector.Sequence(next.runEnds, 0, l.count), len(l.levels[index])+nullDepth)
		for cut := l.count - 1; cut >= 0; cut-- {
			next.runEnds[cut] = int32(cut + 1)
			if cut+1 < l.count && next.words[cut] == next.words[cut+1] {
				next.runEnds[cut] = next.runEnds[cut+1]
			}
		}
		l.levels[index] = append(l.levels[index], next)
	}
	return &l.levels[index][depth-nullDepth]
}
