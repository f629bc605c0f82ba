package join

import (
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
)

// A range join, or inequality join, is a dominance query. Each inequality gives a build row a 64-bit word and a probe
// row a limit, such that it can hold only where word <= limit. For t BETWEEN low AND high, the words are low and the
// complement of high, and the limits are t and its complement.
//
// The build rows are sorted by their first word, and a tree over them holds the least of each word beneath each node.
// A search skips the nodes that are over any limit. That is an augmented interval tree, and answers two inequalities in
// logarithmic time for each row found, however long some intervals are. With ranges on several axes, the rows are
// arranged as in a k-d tree instead, which makes it a packed R-tree.

const (
	// absent is the word of no row, and is over every limit.
	absent  = math.MaxUint64
	topWord = absent - 1

	fanOutBits = 3
	fanOut     = 1 << fanOutBits
)

// minTree is the tree, with no pointers: node i of a level is above the fanOut nodes from i*fanOut on in the one below.
// Any number of workers may search it and remove rows at once.
type minTree struct {
	// levels has the words by level, inequality and node. The nodes of level 0 are the rows.
	levels [][][]uint64
}

// newLevel returns room for n words, which it pads to a multiple of fanOut.
func newLevel(scope *memory.Scope, n int) ([]uint64, error) {
	words, err := memory.Alloc[uint64](scope, (n/fanOut+1)*fanOut)
	if err == nil {
		vector.Fill(words[n:], absent)
	}
	return words, err
}

// newMinTree takes the words of the rows, each list from [newLevel].
func newMinTree(scope *memory.Scope, leaves [][]uint64) (_ *minTree, err error) {
	t := &minTree{levels: [][][]uint64{leaves}}
	for below := leaves; len(below[0]) > fanOut; below = t.levels[len(t.levels)-1] {
		level := make([][]uint64, len(below))
		for d, children := range below {
			if level[d], err = newLevel(scope, len(children)/fanOut); err != nil {
				return nil, err
			}
			for node := range len(children) / fanOut {
				level[d][node] = leastOf(children[node*fanOut:])
			}
		}
		t.levels = append(t.levels, level)
	}
	return t, nil
}

func leastOf(siblings []uint64) uint64 {
	least := uint64(absent)
	for i := range siblings[:fanOut] {
		least = min(least, atomic.LoadUint64(&siblings[i]))
	}
	return least
}

// remove keeps later searches from finding a row. Words only grow, so that the last of several workers has its way.
func (t *minTree) remove(place int) {
	for d := range t.levels[0] {
		word, node := uint64(absent), place
		for _, level := range t.levels {
			if !raise(&level[d][node], word) {
				break
			}
			word, node = leastOf(level[d][node&^(fanOut-1):]), node>>fanOutBits
		}
	}
}

// raise reports whether the word was lower.
func raise(word *uint64, to uint64) bool {
	for old := atomic.LoadUint64(word); old < to; old = atomic.LoadUint64(word) {
		if atomic.CompareAndSwapUint64(word, old, to) {
			return true
		}
	}
	return false
}

// rangeQuery asks for the places from from up to to whose words are all within the limits.
type rangeQuery struct {
	from, to int
	limits   []uint64
	// places gets them in order, and has n so far.
	places []int32
	n      int
}

// search answers a query as far as it has room, and moves its start past what it has seen.
func (t *minTree) search(q *rangeQuery) {
	level := max(bits.Len(uint(q.from^(q.to-1)))-1, 0) / fanOutBits
	if t.visit(q, level, q.from>>(level*fanOutBits)&^(fanOut-1)) {
		q.from = q.to
	}
}

// visit searches beneath the siblings from first on, and reports whether the query had room for all.
func (t *minTree) visit(q *rangeQuery, level, first int) bool {
	shift := level * fanOutBits
	from, last := max(q.from>>shift-first, 0), min((q.to-1)>>shift-first, fanOut-1)
	open := uint(2)<<last - uint(1)<<from
	for d, words := range t.levels[level] {
		open &^= over((*[fanOut]uint64)(words[first:]), q.limits[d])
	}
	for ; open != 0; open &= open - 1 {
		switch node := first + bits.TrailingZeros(open); {
		case level > 0:
			if !t.visit(q, level-1, node*fanOut) {
				return false
			}
		case q.n == len(q.places):
			q.from = node
			return false
		default:
			q.places[q.n] = int32(node)
			q.n++
		}
	}
	return true
}

// over returns a bit for each word that is over the limit. It has no branch to mispredict.
func over(words *[fanOut]uint64, limit uint64) uint {
	bit := func(i int) uint64 {
		_, borrow := bits.Sub64(limit, atomic.LoadUint64(&words[i]), 0)
		return borrow << i
	}
	return uint(bit(0) | bit(1) | bit(2) | bit(3) | bit(4) | bit(5) | bit(6) | bit(7))
}

// arrange orders the entries from from up to to as a k-d tree, by their words on each axis in turn. It cuts where the
// nodes of a [minTree] end.
func arrange(order []int32, from, to int, axes [][]uint64, depth int) {
	bit := bits.Len(uint(from^(to-1))) - 1
	if to <= from || bit < fanOutBits {
		return
	}
	middle := (to - 1) >> bit << bit
	quickselect(order[from:to], middle-from, axes[depth%len(axes)])
	arrange(order, from, middle, axes, depth+1)
	arrange(order, middle, to, axes, depth+1)
}

// quickselect moves the k entries with the least words to the front.
func quickselect(order []int32, k int, words []uint64) {
	for len(order) > 1 {
		pivot := words[order[simd.Mix(uint64(len(order)))%uint64(len(order))]]
		less, greater := 0, len(order)
		for i := 0; i < greater; {
			switch word := words[order[i]]; {
			case word < pivot:
				order[less], order[i] = order[i], order[less]
				less, i = less+1, i+1
			case word > pivot:
				greater--
				order[greater], order[i] = order[i], order[greater]
			default:
				i++
			}
		}
		switch {
		case k < less:
			order = order[:less]
		case k > greater:
			order, k = order[greater:], k-greater
		default:
			return
		}
	}
}

// inequality turns the values of a comparison into words and limits.
type inequality struct {
	// flip complements the words, if the build side's value must be the greater.
	flip   uint64
	strict bool
	// ranks is nil if each value has a word of its own, as numbers of up to 64 bits do.
	ranks *ranks
}

func newInequality(c Comparison, build int) inequality {
	isLess := c.Operator[0] == '<'
	return inequality{flip: -uint64(vector.Bit(isLess == (build == 1))), strict: len(c.Operator) == 1}
}

func fitsWord(c Comparison) bool { return vector.LayoutOf(c.Values[0].Type) <= vector.Float64 }

// word takes a word that sorts as a build row's value does.
func (q *inequality) word(ordered uint64) uint64 { return min(ordered^q.flip, topWord) }

// limit is word for a probe row.
func (q *inequality) limit(ordered uint64) uint64 {
	limit := ordered ^ q.flip
	if q.strict && limit > 0 {
		limit--
	}
	return min(limit, topWord)
}
