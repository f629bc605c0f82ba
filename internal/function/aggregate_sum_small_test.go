package function

import (
	"math"
	"slices"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

func TestSmallSumsAreCarriedWhole(t *testing.T) {
	values, out := vector.New(types.Int), vector.New(types.Decimal(types.MaxPrecision, 0))
	vector.Wrap(values, []int32{math.MinInt32, 5, math.MinInt32, -5, math.MaxInt32}, nil)
	groups := []int32{0, 1, 0, 1, 3}
	want := []decimal.Int128{decimal.FromInt64(6 * math.MinInt32), {}, {}, decimal.FromInt64(3 * math.MaxInt32)}
	for _, earlierRows := range []int{0, rowsPerCarry - 7} {
		s := &smallSums{rows: earlierRows, carried: &exactSums{}}
		for range 3 {
			if s.Grow(4) != nil || s.Update(groups, []*vector.Vector{values}, len(groups)) != nil {
				t.Fatal("no memory")
			}
		}
		if err := s.Emit(out, 0, 4); err != nil {
			t.Fatal(err)
		}
		got := vector.Values[decimal.Int128](out)
		if !slices.Equal(got, want) || !slices.Equal(out.Nulls, []bool{false, false, true, false}) {
			t.Errorf("after %d rows: got %v with nulls %v, want %v with the third null", earlierRows, got, out.Nulls, want)
		}
	}
}
