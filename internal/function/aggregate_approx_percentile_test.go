package function

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

func TestASummaryIsSmallAndMovesFewRows(t *testing.T) {
	const rows, accuracy = 200_000, 100
	r := rand.New(rand.NewPCG(1, 2))
	for name, valueOf := range map[string]func(row int) float64{
		"random":     func(int) float64 { return r.NormFloat64() },
		"few values": func(int) float64 { return float64(r.IntN(300)) },
		"falling":    func(row int) float64 { return float64(-row) },
		"closing in": func(row int) float64 { return math.Copysign(float64(rows-row), float64(row%2*2-1)) },
	} {
		values := make([]float64, rows)
		for row := range values {
			values[row] = valueOf(row)
		}
		s, argument := newSummarizer(nil, accuracy), vector.New(types.Double)
		out := vector.New(types.Array(tupleOf(types.Double, types.Long)))
		err := s.Grow(1)
		for batch := range slices.Chunk(values, 1000) {
			vector.Wrap(argument, batch, nil)
			if err == nil {
				err = s.Update(nil, []vec{argument}, len(batch))
			}
		}
		if err != nil || s.Emit(out, 0, 1) != nil {
			t.Fatal(name, err)
		}
		kept := vector.Values[float64](out.Children[0].Children[0])
		weights := vector.Values[int64](out.Children[0].Children[1])
		if len(kept) > exactRows+leastPending+10*accuracy {
			t.Errorf("%s: %d values are kept", name, len(kept))
		}
		slices.Sort(values)
		for place := 0; place < rows; place += 997 {
			below, _ := slices.BinarySearch(values, values[place])
			for i, value := range kept {
				below -= int(weights[i]) * vector.Bit(value < values[place])
			}
			if below < 0 || below > rows/accuracy {
				t.Fatalf("%s: %d rows have moved across %v", name, below, values[place])
			}
		}
	}
}
