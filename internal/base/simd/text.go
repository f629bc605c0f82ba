package simd

import (
	"encoding/binary"
	"unsafe"
)

// TextSize returns the bytes of all the strings.
func TextSize(texts []string) (size int) {
	for _, s := range texts {
		size += len(s)
	}
	return size
}

// Concat fills dst, whose length is their [TextSize], with the strings one after another.
func Concat(dst []byte, texts []string) {
	if hasAVX512 && len(dst) > 0 {
		concatAVX512(&dst[0], texts)
		return
	}
	for _, s := range texts {
		dst = dst[copy(dst, s):]
	}
}

// Prefixed is like [Concat], and puts each string's length before it, in four bytes for which dst has room too.
func Prefixed(dst []byte, texts []string) {
	if hasAVX512 && len(dst) > 0 {
		prefixedAVX512(&dst[0], texts)
		return
	}
	for _, s := range texts {
		binary.LittleEndian.PutUint32(dst, uint32(len(s)))
		dst = dst[4+copy(dst[4:], s):]
	}
}

// Heads sets each head to the first 16 bytes of its string, filled up with zeros, as little-endian words.
func Heads(heads [][2]uint64, texts []string) {
	texts = texts[:len(heads)]
	if hasAVX512 && len(heads) > 0 {
		headsAVX512(heads, texts)
		return
	}
	for i, s := range texts {
		heads[i] = [2]uint64{word(s), word(s[min(len(s), 8):])}
	}
}

// word reads a short string with loads that overlap.
func word(s string) uint64 {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	switch n := len(b); {
	case n >= 8:
		return binary.LittleEndian.Uint64(b)
	case n >= 4:
		return uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4))
	case n > 0:
		return uint64(b[0]) | uint64(b[n/2])<<(n/2*8) | uint64(b[n-1])<<(8*(n-1))
	}
	return 0
}

// MarkDifferent sets the marks where a differs from b, and leaves the others. It expects most to be equal.
func MarkDifferent(different []bool, a, b []string) {
	a, b = a[:len(different)], b[:len(different)]
	if hasAVX512 && len(different) > 0 {
		markDifferentAVX512(different, a, b)
		return
	}
	for i := range different {
		if a[i] != b[i] {
			different[i] = true
		}
	}
}
