// Package kernel hashes and compares rows of any type, so that joins, aggregates and sorts need to know none.
//
// All of it follows Spark's ordering: NaN is greatest and equal to itself, -0.0 equals 0.0, and within a nested
// value null is least and equal to itself.
package kernel

import (
	"cmp"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
)

// Compare orders row i of a against row j of b, both flat and of one type, with null least.
// It goes by layout on every call, so it is for nested values and other cold paths.
func Compare(a *vector.Vector, i int, b *vector.Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return vector.Bit(bNull) - vector.Bit(aNull)
	}
	switch a.Layout() {
	case vector.Bool, vector.Int8:
		return compareAt(a, i, b, j, cmp.Compare[int8])
	case vector.Int16:
		return compareAt(a, i, b, j, cmp.Compare[int16])
	case vector.Int32:
		return compareAt(a, i, b, j, cmp.Compare[int32])
	case vector.Int64:
		return compareAt(a, i, b, j, cmp.Compare[int64])
	case vector.Float32:
		return compareAt(a, i, b, j, CompareFloats[float32])
	case vector.Float64:
		return compareAt(a, i, b, j, CompareFloats[float64])
	case vector.Int128:
		return compareAt(a, i, b, j, decimal.Int128.Compare)
	case vector.String:
		return compareAt(a, i, b, j, strings.Compare)
	case vector.List:
		x, y := vector.Values[vector.Span](a)[i], vector.Values[vector.Span](b)[j]
		for k := range min(x.Len, y.Len) {
			if order := CompareRows(a.Children, int(x.Start+k), b.Children, int(y.Start+k)); order != 0 {
				return order
			}
		}
		return cmp.Compare(x.Len, y.Len)
	default:
		return CompareRows(a.Children, i, b.Children, j)
	}
}

// CompareRows is Compare over several columns, of which the first that differs decides.
func CompareRows(a []*vector.Vector, i int, b []*vector.Vector, j int) int {
	for c := range a {
		if order := Compare(a[c], i, b[c], j); order != 0 {
			return order
		}
	}
	return 0
}

func compareAt[T any](a *vector.Vector, i int, b *vector.Vector, j int, compare func(T, T) int) int {
	return compare(vector.Values[T](a)[i], vector.Values[T](b)[j])
}

// CompareFloats orders numbers with NaN greatest.
func CompareFloats[T float32 | float64](a, b T) int {
	// cmp.Compare has NaN least, so compare the negations the other way round.
	return cmp.Compare(-b, -a)
}
