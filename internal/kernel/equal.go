package kernel

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/simd"
)

// MarkDifferent sets different[k] where row aRows[k] of a differs from row bRows[k] of b, and leaves the other marks.
// Both are flat and of one type. Null equals null.
func MarkDifferent(different []bool, a *vector.Vector, aRows []int32, b *vector.Vector, bRows []int32) {
	p := pairs{different, a, b, aRows, bRows}
	switch a.Layout() {
	case vector.Bool, vector.Int8:
		markDifferent[int8](p)
	case vector.Int16:
		markDifferent[int16](p)
	case vector.Int32:
		markDifferent[int32](p)
	case vector.Int64:
		markDifferent[int64](p)
	case vector.Int128:
		markDifferent[decimal.Int128](p)
	case vector.String:
		markDifferentStrings(p)
	case vector.Float32:
		markDifferentFloats[float32](p)
	case vector.Float64:
		markDifferentFloats[float64](p)
	default:
		for k, i := range aRows {
			different[k] = different[k] || Compare(a, int(i), b, int(bRows[k])) != 0
		}
	}
}

type pairs struct {
	different    []bool
	a, b         *vector.Vector
	aRows, bRows []int32
}

func markDifferent[T comparable](p pairs) {
	x, y := vector.Values[T](p.a), vector.Values[T](p.b)
	if p.a.Nulls == nil && p.b.Nulls == nil {
		different, bRows := p.different[:len(p.aRows)], p.bRows[:len(p.aRows)]
		for k, i := range p.aRows {
			if x[i] != y[bRows[k]] {
				different[k] = true
			}
		}
		return
	}
	for k, i := range p.aRows {
		j := p.bRows[k]
		if aNull := p.a.IsNull(int(i)); aNull != p.b.IsNull(int(j)) || !aNull && x[i] != y[j] {
			p.different[k] = true
		}
	}
}

func markDifferentFloats[T float32 | float64](p pairs) {
	x, y := vector.Values[T](p.a), vector.Values[T](p.b)
	for k, i := range p.aRows {
		j := p.bRows[k]
		if aNull := p.a.IsNull(int(i)); aNull != p.b.IsNull(int(j)) || !aNull && CompareFloats(x[i], y[j]) != 0 {
			p.different[k] = true
		}
	}
}

// markDifferentStrings first fetches some headers, and then their bytes, so that the cache misses of each step overlap.
func markDifferentStrings(p pairs) {
	if p.a.Nulls != nil || p.b.Nulls != nil {
		markDifferent[string](p)
		return
	}
	var left, right [128]string
	x, y := vector.Values[string](p.a), vector.Values[string](p.b)
	simd.Prefetch(y, p.bRows[:len(p.aRows)])
	for from := 0; from < len(p.aRows); from += len(left) {
		n := min(len(p.aRows)-from, len(left))
		for k, i := range p.aRows[from:][:n] {
			left[k], right[k] = x[i], y[p.bRows[from+k]]
		}
		simd.PrefetchTexts(right[:n])
		simd.MarkDifferent(p.different[from:][:n], left[:], right[:])
	}
}
