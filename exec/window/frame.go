package window

import (
	"cmp"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel/sortkey"
)

// edge gives one end of the frame of each row of a step. It lies within the row's partition, and never moves back.
type edge func(s *step) ([]int64, error)

// frame gives each row the rows from its start up to its end, which are none if the end is not the greater.
type frame struct{ start, end edge }

func (f frame) locate(s *step) (starts, ends []int64, err error) {
	if starts, err = f.start(s); err == nil {
		ends, err = f.end(s)
	}
	return starts, ends, err
}

func partitionStart(s *step) ([]int64, error) { return s.starts, nil }
func partitionEnd(s *step) ([]int64, error)   { return s.ends, nil }
func peerStart(s *step) ([]int64, error)      { return s.peerStarts, nil }
func peerEnd(s *step) ([]int64, error)        { return s.peerEnds, nil }

func (c *consumer) newFrame(f expr.Frame) frame {
	return frame{start: c.newEdge(f.Start, f.Range, false), end: c.newEdge(f.End, f.Range, true)}
}

// farthest is beyond any partition, and leaves room to add a position.
const farthest = 1 << 61

func (c *consumer) newEdge(bound expr.Bound, isRange, isEnd bool) edge {
	switch {
	case bound.Kind == expr.UnboundedPreceding:
		return partitionStart
	case bound.Kind == expr.UnboundedFollowing:
		return partitionEnd
	case !isRange:
		offset := min(max(bound.Offset.Value.Low, -farthest), farthest)
		return rowEdge(offset*int64(cmp.Compare(bound.Kind, expr.CurrentRow)) + int64(vector.Bit(isEnd)))
	case bound.Kind != expr.CurrentRow:
		return c.newValueEdge(bound.Offset, isEnd).locate
	}
	c.steps.findsPeers = true
	if isEnd {
		return peerEnd
	}
	return peerStart
}

// rowEdge lies a number of rows after the current one.
func rowEdge(offset int64) edge {
	var positions []int64
	return func(s *step) ([]int64, error) {
		positions = vector.Sized(positions, s.rows.Len)
		for i := range positions {
			positions[i] = min(max(s.first+int64(i)+offset, s.starts[i]), s.ends[i])
		}
		return positions, nil
	}
}

// valueEdge is an end of a RANGE frame. It lies at the first row whose key does not sort before the current row's
// target or, for an end, sorts after it. For 5 PRECEDING over the key 12, the target is 7.
type valueEdge struct {
	*cursor
	key, target argument
	orders      []sortkey.Order
	isEnd       bool

	keyWords, targetWords *sortkey.Summarizer
	// words summarizes keys, which are the rows from wordsFirst on.
	keys       *vector.Vector
	words      []uint64
	wordsFirst int64
	position   int64
	positions  []int64
}

func (c *consumer) newValueEdge(target expr.Expr, isEnd bool) *valueEdge {
	orders := scalar.OrdersOf(c.OrderBy[:1])
	return &valueEdge{
		cursor: c.buffer.newCursor(), key: c.argument(c.OrderBy[0].Expr), target: c.argument(target),
		orders: orders, isEnd: isEnd,
		keyWords: sortkey.NewSummarizer(orders[0]), targetWords: sortkey.NewSummarizer(orders[0]),
	}
}

func (e *valueEdge) locate(s *step) ([]int64, error) {
	if s.first == 0 {
		e.position, e.words, e.wordsFirst = 0, nil, 0
	}
	targets := e.target.of(s.rows).Flat()
	words, err := e.targetWords.Words(targets)
	if err != nil {
		return nil, err
	}
	e.positions = vector.Sized(e.positions, s.rows.Len)
	for i, word := range words {
		for e.position = max(e.position, s.starts[i]); e.position < s.ends[i]; e.position++ {
			if e.position-e.wordsFirst >= int64(len(e.words)) {
				if err := e.summarize(); err != nil {
					return nil, err
				}
			}
			if row := int(e.position - e.wordsFirst); e.words[row] > word || e.words[row] == word && e.stopsAt(row, targets, i) {
				break
			}
		}
		e.positions[i] = e.position
	}
	return e.positions, nil
}

func (e *valueEdge) summarize() (err error) {
	if err := e.seek(e.position); err != nil {
		return err
	}
	e.keys = e.key.of(e.batch).Flat()
	e.wordsFirst = e.first
	e.words, err = e.keyWords.Words(e.keys)
	return err
}

// stopsAt decides for a key that has the word of the target.
func (e *valueEdge) stopsAt(row int, targets *vector.Vector, i int) bool {
	// One word is all that there is to a value of up to 64 bits.
	if targets.Layout() < vector.Int128 && e.keys.IsNull(row) == targets.IsNull(i) {
		return !e.isEnd
	}
	return sortkey.Compare(e.orders, []*vector.Vector{e.keys}, row, []*vector.Vector{targets}, i) >= vector.Bit(e.isEnd)
}
