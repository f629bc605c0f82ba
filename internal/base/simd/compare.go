package simd

type number interface{ integer | float32 | float64 }

// For each set of eight bits, spread has a byte for each bit, and positions lists the bits that are set.
var spread, positions = func() (spread, positions [256]uint64) {
	for bits := 1; bits < 256; bits++ {
		spread[bits] = spread[bits>>1]<<8 | uint64(bits&1)
		positions[bits] = (positions[bits>>1] + 0x0101010101010101) << (8 * (bits & 1))
	}
	return spread, positions
}()

// Less marks where a is less than b. NaN is the greatest number.
func Less[T number](marks []bool, a, b []T) {
	a, b = a[:len(marks)], b[:len(marks)]
	for i := compareWhole(marks, a, b, lessInt32AVX2, lessInt64AVX2, lessFloat64AVX2); i < len(marks); i++ {
		marks[i] = !isNaN(a[i]) && !(a[i] >= b[i]) // unlike <, this holds where b is NaN
	}
}

// Equal marks where a equals b. NaN equals itself.
func Equal[T number](marks []bool, a, b []T) {
	a, b = a[:len(marks)], b[:len(marks)]
	for i := compareWhole(marks, a, b, equalInt32AVX2, equalInt64AVX2, equalFloat64AVX2); i < len(marks); i++ {
		marks[i] = a[i] == b[i]
		if isNaN(a[i]) {
			marks[i] = isNaN(b[i])
		}
	}
}

func isNaN[T number](x T) bool { return x != x } //nolint:gocritic // only NaN differs from itself

type comparer[T any] func(marks []bool, a, b []T, spread *[256]uint64)

// compareWhole returns how many values it compared.
func compareWhole[T any](
	marks []bool, a, b []T, ints comparer[int32], longs comparer[int64], doubles comparer[float64],
) int {
	n := whole(len(marks), 8, hasAVX2)
	if n == 0 {
		return 0
	}
	switch a := any(a).(type) {
	case []int32:
		ints(marks[:n], a, any(b).([]int32), &spread)
	case []int64:
		longs(marks[:n], a, any(b).([]int64), &spread)
	case []float64:
		doubles(marks[:n], a, any(b).([]float64), &spread)
	default:
		return 0
	}
	return n
}

// Pick returns, in dst, the rows whose mark equals want. Dst is as long as rows, and may be the same slice.
func Pick(dst, rows []int32, marks []bool, want bool) []int32 {
	dst, marks = dst[:len(rows)], marks[:len(rows)]
	i, n := whole(len(rows), 8, hasAVX2), 0
	if i > 0 {
		n = pickAVX2(dst, rows, marks[:i], uint32(255*bit(!want)), &positions)
	}
	for ; i < len(rows); i++ {
		dst[n] = rows[i]
		n += bit(marks[i] == want)
	}
	return dst[:n]
}

// Where returns, in dst, the positions at which marks equals want. Dst is as long as marks.
func Where(dst []int32, marks []bool, want bool) []int32 {
	dst = dst[:len(marks)]
	i, n := whole(len(marks), 8, hasAVX2), 0
	if i > 0 {
		n = whereAVX2(dst, marks[:i], uint32(255*bit(!want)), &positions)
	}
	for ; i < len(marks); i++ {
		dst[n] = int32(i)
		n += bit(marks[i] == want)
	}
	return dst[:n]
}
