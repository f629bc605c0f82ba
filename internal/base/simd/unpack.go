package simd

import (
	"encoding/binary"
	"sync"
)

// UnpackPadding is the capacity that [UnpackBigEndian] needs beyond the bytes of its values.
const UnpackPadding = 16

// unpackLayouts has, for each width, the bytes that each of eight lanes takes and the bits that come before its value.
// It is nil for a width at which a value may reach into a fifth byte.
var unpackLayouts = sync.OnceValue(func() *[65]*[2][32]byte {
	var layouts [65]*[2][32]byte
	for width := 1; width <= 32; width++ {
		layout, fits := new([2][32]byte), true
		for lane := range 8 {
			start := lane*width - lane/4*(width/2*8) // the upper half is loaded from its own first byte
			binary.BigEndian.PutUint32(layout[0][4*lane:], uint32(0x03020100+start/8*0x01010101))
			layout[1][4*lane], fits = byte(start%8), fits && start%8+width <= 32
		}
		if fits {
			layouts[width] = layout
		}
	}
	return &layouts
})

// UnpackBigEndian fills dst with values that are packed from the highest bit down, each of a width of up to 56 bits or
// of 64. With isZigzag, the lowest bit of each is its sign.
func UnpackBigEndian[T int16 | int32 | int64](dst []T, src []byte, width int, isZigzag bool) {
	src = src[:(len(dst)*width+7)/8+UnpackPadding]
	zigzag, done := uint64(bit(isZigzag)), 0
	// The kernels work in signed lanes of 32 bits.
	if n, layout := whole(len(dst), 8, hasAVX2), unpackLayouts()[width]; n > 0 && layout != nil {
		switch first := any(dst[:n]).(type) {
		case []int32:
			unpackInt32AVX2(first, &src[0], width, zigzag, layout)
			done = n
		case []int64:
			if width < 32 || isZigzag {
				unpackInt64AVX2(first, &src[0], width, zigzag, layout)
				done = n
			}
		}
	}
	at, after := uint(done*width), uint(64-width)&63
	for i := done; i < len(dst); i++ {
		value := binary.BigEndian.Uint64(src[at/8:at/8+8]) << (at % 8) >> after
		dst[i] = T(value>>(zigzag&1) ^ -(value & zigzag))
		at += uint(width)
	}
}
