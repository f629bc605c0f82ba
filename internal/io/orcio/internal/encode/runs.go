package encode

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/keel/keel/internal/base/simd"
)

const (
	longestRun = 512
	// shortestSequence is the fewest values with one step that are worth interrupting packed values for.
	shortestSequence = 12
)

// The first two bits of a run's header.
const direct, delta = 1 << 6, 3 << 6

// intBytes returns the most that so many integers take.
func intBytes(n int) int { return 10*n + 32 }

// appendInts appends values in the second run-length encoding. The last run ends with them.
func appendInts(dst []byte, values []int64, isSigned bool) []byte {
	for block := range slices.Chunk(values, longestRun) {
		// Readers take a step to be the true difference, which must then not overflow.
		if least, most := simd.Extremes(block); most-least < 0 {
			dst = appendDirect(dst, block, isSigned)
			continue
		}
		pending := 0
		for start := 0; start+1 < len(block); {
			step, end := block[start+1]-block[start], start+2
			for end < len(block) && block[end]-block[end-1] == step {
				end++
			}
			if end-start < shortestSequence {
				start = end - 1
				continue
			}
			dst = appendPacked(dst, block[pending:start], isSigned)
			dst = appendDeltaHeader(dst, 0, block[start:end], isSigned)
			start, pending = end, end
		}
		dst = appendPacked(dst, block[pending:], isSigned)
	}
	return dst
}

func zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }

func stored(n int64, isSigned bool) uint64 {
	if isSigned {
		return zigzag(n)
	}
	return uint64(n)
}

// widthOf rounds the bits of a number up so that values line up with bytes, in which a codec then finds repeats. It
// also returns the code that a header has for the width.
func widthOf(n uint64) (width int, code byte) {
	switch width = max(bits.Len64(n), 1); {
	case width <= 8:
		width = 1 << bits.Len(uint(width-1))
	default:
		width = (width + 7) &^ 7
	}
	if width <= 24 {
		return width, byte(width - 1)
	}
	return width, byte(23 + width/8)
}

func appendHeader(dst []byte, kind, code byte, count int) []byte {
	return append(dst, kind|code<<1|byte((count-1)>>8), byte(count-1))
}

func appendDeltaHeader(dst []byte, code byte, run []int64, isSigned bool) []byte {
	dst = binary.AppendUvarint(appendHeader(dst, delta, code, len(run)), stored(run[0], isSigned))
	return binary.AppendVarint(dst, run[1]-run[0])
}

// appendPacked stores the steps between values that only rise or only fall, and otherwise the values.
func appendPacked(dst []byte, run []int64, isSigned bool) []byte {
	if len(run) < shortestSequence || run[1] == run[0] {
		return appendDirect(dst, run, isSigned)
	}
	var room [longestRun]uint64
	sizes, sign, all := room[:len(run)-2], max(min(run[1]-run[0], 1), -1), uint64(2) // the code of one bit means none
	for i := range sizes {
		size := (run[i+2] - run[i+1]) * sign
		if size < 0 {
			return appendDirect(dst, run, isSigned)
		}
		sizes[i], all = uint64(size), all|uint64(size)
	}
	width, code := widthOf(all)
	return appendBits(appendDeltaHeader(dst, code, run, isSigned), sizes, width)
}

func appendDirect(dst []byte, run []int64, isSigned bool) []byte {
	if len(run) == 0 {
		return dst
	}
	var room [longestRun]uint64
	var all uint64
	for i, n := range run {
		room[i] = stored(n, isSigned)
		all |= room[i]
	}
	width, code := widthOf(all)
	return appendBits(appendHeader(dst, direct, code, len(run)), room[:len(run)], width)
}

// appendBits packs values from the highest bit down, at a width that widthOf gave.
func appendBits(dst []byte, values []uint64, width int) []byte {
	if width >= 8 {
		for _, value := range values {
			dst = binary.BigEndian.AppendUint64(dst, value<<(64-width))[:len(dst)+width/8]
		}
		return dst
	}
	for some := range slices.Chunk(values, 8/width) {
		var packed byte
		for i, value := range some {
			packed |= byte(value) << (8 - width*(i+1))
		}
		dst = append(dst, packed)
	}
	return dst
}

// appendBytes appends runs of 3 to 130 repeats of one byte, and of up to 128 literals. They take at most 2n+2 bytes.
func appendBytes(dst, values []byte) []byte {
	const fewestRepeats, mostRepeats, mostLiterals = 3, 130, 128
	flush := func(literals []byte) {
		for some := range slices.Chunk(literals, mostLiterals) {
			dst = append(append(dst, byte(-len(some))), some...)
		}
	}
	pending := 0
	for start, end := 0, 0; start < len(values); start = end {
		for end = start + 1; end < min(len(values), start+mostRepeats) && values[end] == values[start]; {
			end++
		}
		if end-start >= fewestRepeats {
			flush(values[pending:start])
			dst, pending = append(dst, byte(end-start-fewestRepeats), values[start]), end
		}
	}
	flush(values[pending:])
	return dst
}
