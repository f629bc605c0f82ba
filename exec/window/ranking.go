package window

import (
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func (c *consumer) newRanking(call expr.Expr) evaluator {
	var number func(s *step, numbers []int64)
	switch call.Name {
	case "row_number":
		number = rowNumbers
	case "rank":
		number = ranks
		c.steps.findsPeers = true
	case "dense_rank":
		number = newDenseRanks()
		c.steps.findsPeers = true
	default:
		number = newTiles(call.Args[0].Value.Low)
	}
	var numbers []int64
	out := vector.New(types.Int)
	return func(s *step) (*vector.Vector, error) {
		numbers = vector.Sized(numbers, s.rows.Len)
		number(s, numbers)
		out.Reset(len(numbers))
		values, all := vector.Values[int32](out), int64(0)
		for i, n := range numbers {
			values[i], all = int32(n), all|n
		}
		if all > math.MaxInt32 {
			return nil, fault.New("ARITHMETIC_OVERFLOW", "%s overflows INT. Use count(*) over the window, which is a BIGINT",
				call.Name)
		}
		return out, nil
	}
}

func rowNumbers(s *step, numbers []int64) {
	for i, start := range s.starts {
		numbers[i] = s.first + int64(i) - start + 1
	}
}

func ranks(s *step, numbers []int64) {
	for i, start := range s.starts {
		numbers[i] = s.peerStarts[i] - start + 1
	}
}

func newDenseRanks() func(*step, []int64) {
	var rank int64
	return func(s *step, numbers []int64) {
		for i, isBreak := range breaksOf(s.rows) {
			if s.first+int64(i) == s.starts[i] {
				rank = 0
			}
			rank += int64(vector.Bit(isBreak))
			numbers[i] = rank
		}
	}
}

// newTiles gives the rows that are left over to the first tiles, one each.
func newTiles(tiles int64) func(*step, []int64) {
	return func(s *step, numbers []int64) {
		for i, start := range s.starts {
			row, rows := s.first+int64(i)-start, s.ends[i]-start
			if size, larger := rows/tiles, rows%tiles; row < larger*(size+1) {
				numbers[i] = row/(size+1) + 1
			} else {
				numbers[i] = (row-larger)/size + 1
			}
		}
	}
}

// newFraction evaluates percent_rank or cume_dist.
func (c *consumer) newFraction(call expr.Expr) evaluator {
	c.steps.findsPeers = true
	out := vector.New(types.Double)
	cumulative := call.Name == "cume_dist"
	return func(s *step) (*vector.Vector, error) {
		out.Reset(s.rows.Len)
		fractions := vector.Values[float64](out)
		for i, start := range s.starts {
			if cumulative {
				fractions[i] = float64(s.peerEnds[i]-start) / float64(s.ends[i]-start)
			} else {
				fractions[i] = float64(s.peerStarts[i]-start) / float64(max(s.ends[i]-start-1, 1))
			}
		}
		return out, nil
	}
}
