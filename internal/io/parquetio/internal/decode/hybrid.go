package decode

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
)

// padding is the capacity that every page has beyond its length, so that decoders can load whole words.
const padding = 64

var errShortPage = errors.New("a page holds fewer values than it claims")

// hybrid decodes Parquet's RLE/bit-packing hybrid, which holds levels and dictionary codes.
type hybrid struct {
	data  []byte
	width int
	// left counts the values that remain of the current run. They are all value, or start at bit of packed.
	left   int
	value  int32
	packed []byte
	bit    int
}

func (h *hybrid) reset(data []byte, width int) { *h = hybrid{data: data, width: width} }

func (h *hybrid) nextRun() error {
	header, size := binary.Uvarint(h.data)
	if size <= 0 || header > math.MaxUint32 {
		return errShortPage
	}
	h.data = h.data[size:]
	h.left = int(header >> 1)
	h.packed, h.bit, h.value = nil, 0, 0
	switch {
	case header&1 == 0:
		size := (h.width + 7) / 8
		if size > len(h.data) {
			return errShortPage
		}
		h.value = int32(uint64(binary.LittleEndian.Uint32(h.data[:4])) & (1<<(8*size) - 1))
		h.data = h.data[size:]
	case h.width == 0:
		h.left *= 8
	default:
		// Some writers do not fill up the last group.
		size := min(h.left*h.width, len(h.data))
		h.packed, h.data = h.data[:size], h.data[size:]
		h.left = size * 8 / h.width
	}
	return nil
}

// take claims up to n values of one run.
func (h *hybrid) take(n int) (int, error) {
	for h.left == 0 {
		if err := h.nextRun(); err != nil {
			return 0, err
		}
	}
	n = min(n, h.left)
	h.left -= n
	return n, nil
}

func (h *hybrid) read(dst []int32) error {
	for len(dst) > 0 {
		n, err := h.take(len(dst))
		if err != nil {
			return err
		}
		h.unpackTaken(dst[:n])
		dst = dst[n:]
	}
	return nil
}

// unpackTaken reads the values that take has just claimed.
func (h *hybrid) unpackTaken(dst []int32) {
	if h.packed == nil {
		vector.Fill(dst, h.value)
		return
	}
	unpack(dst, h.packed, h.bit, h.width)
	h.bit += len(dst) * h.width
}

// unpack reads values of up to 32 bits, starting at any bit.
func unpack(dst []int32, src []byte, bit, width int) {
	src = src[:len(src)+padding]
	mask := uint64(1)<<width - 1
	for len(dst) > 0 {
		if whole := len(dst) &^ 7; whole > 0 && bit&7 == 0 {
			bitpack.Unpack(dst[:whole], src[bit>>3:], uint(width))
			dst, bit = dst[whole:], bit+whole*width
			continue
		}
		dst[0] = int32(binary.LittleEndian.Uint64(src[bit>>3:]) >> (bit & 7) & mask)
		dst, bit = dst[1:], bit+width
	}
}

// skipOnes passes n values if it can tell at once that all are 1.
func (h *hybrid) skipOnes(n int) bool {
	if h.left == 0 && h.nextRun() != nil || h.packed != nil || h.value != 1 || h.left < n {
		return false
	}
	h.left -= n
	return true
}

// readFlags reads values of one bit, each flipped if invert is set, and returns how many were 1.
func (h *hybrid) readFlags(dst []bool, invert bool) (ones int, err error) {
	for len(dst) > 0 {
		n, err := h.take(len(dst))
		if err != nil {
			return 0, err
		}
		if h.packed == nil {
			vector.Fill(dst[:n], (h.value != 0) != invert)
			ones += n * vector.Bit(h.value != 0)
		} else {
			ones += unpackFlags(dst[:n], h.packed, h.bit, invert)
			h.bit += n
		}
		dst = dst[n:]
	}
	return ones, nil
}

func unpackFlags(dst []bool, src []byte, bit int, invert bool) (ones int) {
	const lowBits, diagonal = 0x0101010101010101, 0x8040201008040201
	src = src[:len(src)+padding]
	out, flip := memory.Reinterpret[byte](dst), uint64(vector.Bit(invert))*lowBits
	for ; len(out) >= 8; out, bit = out[8:], bit+8 {
		eight := uint8(binary.LittleEndian.Uint16(src[bit>>3:]) >> (bit & 7))
		ones += bits.OnesCount8(eight)
		// Byte i keeps bit i of its copy, and the addition carries that to the byte's top.
		binary.LittleEndian.PutUint64(out, (uint64(eight)*lowBits&diagonal+0x7f*lowBits)>>7&lowBits^flip)
	}
	for i := range out {
		one := src[(bit+i)>>3] >> ((bit + i) & 7) & 1
		out[i] = one ^ byte(flip)
		ones += int(one)
	}
	return ones
}

// allBelow reports whether every code is from 0 up to limit.
func allBelow(codes []int32, limit int) bool {
	low, high := simd.Extremes(codes)
	return low >= 0 && int(high) < limit
}
