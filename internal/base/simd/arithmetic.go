package simd

import (
	"math/bits"
	"slices"
)

type integer interface{ int8 | int16 | int32 | int64 }

// longs returns the first values of dst that fill vectors, if they are int64s, and otherwise none.
func longs[T integer](dst []T) []int64 {
	values, _ := any(dst).([]int64)
	return values[:whole(len(values), 4, hasAVX2)]
}

// Add sets dst to a plus b, and reports whether none overflowed.
func Add[T integer](dst, a, b []T) bool {
	a, b = a[:len(dst)], b[:len(dst)]
	first := longs(dst)
	fits := len(first) == 0 || addAVX2(first, longs(a), longs(b)) == 0
	var signs T
	for i := len(first); i < len(dst); i++ {
		sum := a[i] + b[i]
		signs |= (a[i] ^ sum) & (b[i] ^ sum)
		dst[i] = sum
	}
	return fits && signs >= 0
}

// Subtract sets dst to a minus b, and reports whether none overflowed.
func Subtract[T integer](dst, a, b []T) bool {
	a, b = a[:len(dst)], b[:len(dst)]
	first := longs(dst)
	fits := len(first) == 0 || subtractAVX2(first, longs(a), longs(b)) == 0
	var signs T
	for i := len(first); i < len(dst); i++ {
		difference := a[i] - b[i]
		signs |= (a[i] ^ b[i]) & (a[i] ^ difference)
		dst[i] = difference
	}
	return fits && signs >= 0
}

// Abs sets dst to the magnitudes of a, and reports whether none overflowed.
func Abs[T integer](dst, a []T) bool {
	a = a[:len(dst)]
	first := longs(dst)
	fits := len(first) == 0 || absAVX2(first, longs(a)) == 0
	var signs T
	for i := len(first); i < len(dst); i++ {
		dst[i] = max(a[i], -a[i])
		signs |= dst[i]
	}
	return fits && signs >= 0
}

// Sum returns the exact total of fewer than 2^31 values, as the words of a 128-bit number.
func Sum[T integer](values []T) (low uint64, high int64) {
	first := longs(values)
	var lows uint64
	var highs int64
	if len(first) > 0 {
		var halves [2][4]uint64
		sumAVX2(first, &halves)
		for lane := range halves[0] {
			lows, highs = lows+halves[0][lane], highs+int64(halves[1][lane])
		}
		highs -= int64(len(first)) << 31
	}
	for _, value := range values[len(first):] {
		lows, highs = lows+uint64(uint32(value)), highs+int64(value)>>32
	}
	low, carry := bits.Add64(lows, uint64(highs)<<32, 0)
	return low, highs>>32 + int64(carry)
}

// Extremes returns the least and the greatest of the values, of which there must be one.
func Extremes[T integer](values []T) (low, high T) {
	low, high = values[0], values[0]
	if n := whole(len(values), 16, hasAVX2); n > 0 {
		switch first := any(values[:n]).(type) {
		case []int32:
			var lanes [2][8]int32
			extremesInt32AVX2(first, &lanes)
			low, high, values = T(slices.Min(lanes[0][:])), T(slices.Max(lanes[1][:])), values[n:]
		case []int64:
			var lanes [2][4]int64
			extremesInt64AVX2(first, &lanes)
			low, high, values = T(slices.Min(lanes[0][:])), T(slices.Max(lanes[1][:])), values[n:]
		}
	}
	for _, value := range values {
		low, high = min(low, value), max(high, value)
	}
	return low, high
}
