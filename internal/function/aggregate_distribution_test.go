package function

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/keel/keel/internal/kernel"
)

func TestRanksAreThoseOfASortedList(t *testing.T) {
	var d distribution
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var sorted []float64
		d.reset(0)
		for n, kinds := 1+r.IntN(400), 1+r.IntN(300); len(sorted) < n; {
			value, rows := float64(r.IntN(kinds)-kinds/2), r.IntN(4)
			if r.IntN(20) == 0 {
				value = []float64{math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1)}[r.IntN(4)]
			}
			d.add(value, int64(rows))
			sorted = append(sorted, slices.Repeat([]float64{value}, rows)...)
		}
		slices.SortFunc(sorted, kernel.CompareFloats)
		for _, rank := range r.Perm(len(sorted)) {
			if got := d.valueAt(int64(rank)); kernel.CompareFloats(got, sorted[rank]) != 0 {
				t.Fatalf("seed %d: rank %d is %v, want %v", seed, rank, got, sorted[rank])
			}
		}
	}
}
