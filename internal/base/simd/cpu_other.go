//go:build !amd64 || purego

package simd

var hasAVX2, hasAVX512 bool

// No kernel is called here, since no instructions are chosen.
var (
	lessInt32AVX2, equalInt32AVX2     func(marks []bool, a, b []int32, spread *[256]uint64)
	lessInt64AVX2, equalInt64AVX2     func(marks []bool, a, b []int64, spread *[256]uint64)
	lessFloat64AVX2, equalFloat64AVX2 func(marks []bool, a, b []float64, spread *[256]uint64)
	pickAVX2                          func(dst, rows []int32, marks []bool, flip uint32, positions *[256]uint64) int
	whereAVX2                         func(dst []int32, marks []bool, flip uint32, positions *[256]uint64) int
	addAVX2, subtractAVX2             func(dst, a, b []int64) uint32
	absAVX2                           func(dst, a []int64) uint32
	sumAVX2                           func(values []int64, halves *[2][4]uint64)
	extremesInt32AVX2                 func(values []int32, lanes *[2][8]int32)
	extremesInt64AVX2                 func(values []int64, lanes *[2][4]int64)
	mixAVX512, mixIntoAVX512          func(hashes, words []uint64)
	concatAVX512, prefixedAVX512      func(dst *byte, texts []string)
	headsAVX512                       func(heads [][2]uint64, texts []string)
	markDifferentAVX512               func(different []bool, a, b []string)
	prefetchElements                  func(table *byte, width int, places []uint32)
	prefetchTexts                     func(texts []string)
	snappyAVX512                      func(dst, src []byte, d, s int, patterns *[16][64]byte) (written, read int)

	seekAVX2 func(values []uint64, open []int32, places []uint32, slots *uint64, keys []uint64) int

	unpackInt32AVX2 func(dst []int32, src *byte, width int, zigzag uint64, layout *[2][32]byte)
	unpackInt64AVX2 func(dst []int64, src *byte, width int, zigzag uint64, layout *[2][32]byte)
)
