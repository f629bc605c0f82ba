package simd

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/golang/snappy"
)

// patterns holds, for each period, the shuffle that repeats so many bytes.
var patterns = sync.OnceValue(func() *[16][64]byte {
	var patterns [16][64]byte
	for period := 1; period < len(patterns); period++ {
		for i := range patterns[period] {
			patterns[period][i] = byte(i % period)
		}
	}
	return &patterns
})

// DecodeSnappy decodes a Snappy block, and fails unless it fills dst exactly.
func DecodeSnappy(dst, src []byte) error {
	size, header := binary.Uvarint(src)
	if header <= 0 || size != uint64(len(dst)) {
		return snappy.ErrCorrupt
	}
	if !hasAVX512 || size > math.MaxInt32 {
		// S2's decoder will not do: it reads a copy of offset 0, which in Snappy is damage, as a repeat of the last one.
		_, err := snappy.Decode(dst, src)
		return err
	}
	if !decodeElements(dst, src[header:]) {
		return snappy.ErrCorrupt
	}
	return nil
}

// decodeElements gives the kernel all that it will take, and reports whether the block is valid.
func decodeElements(dst, src []byte) bool {
	d, s, patterns := 0, 0, patterns()
	for s < len(src) {
		if len(src)-s > 128 {
			d, s = snappyAVX512(dst, src, d, s, patterns)
		}
		length, offset, size, isLiteral := element(src[s:])
		switch s += size; {
		case s > len(src) || length > len(dst)-d:
			return false
		case isLiteral:
			if length > len(src)-s {
				return false
			}
			d, s = d+copy(dst[d:], src[s:s+length]), s+length
		case offset == 0 || offset > d:
			return false
		default:
			for from, end := d-offset, d+length; d < end; {
				d += copy(dst[d:end], dst[from:d])
			}
		}
	}
	return d == len(dst)
}

// element reads the head of a literal or a copy, which takes size bytes.
func element(src []byte) (length, offset, size int, isLiteral bool) {
	var head [5]byte
	copy(head[:], src)
	tag, after := int(head[0]), int(binary.LittleEndian.Uint32(head[1:]))
	switch upper := tag >> 2; {
	case tag&3 == 1:
		return upper&7 + 4, tag>>5<<8 | after&0xff, 2, false
	case tag&3 == 2:
		return upper + 1, after & 0xffff, 3, false
	case tag&3 == 3:
		return upper + 1, after, 5, false
	case upper < 60:
		return upper + 1, 0, 1, true
	default:
		return after&(1<<(8*(upper-59))-1) + 1, 0, upper - 58, true
	}
}
