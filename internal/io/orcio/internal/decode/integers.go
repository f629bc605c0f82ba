package decode

import (
	"encoding/binary"
	"errors"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/simd"
)

const (
	longestRun = 512
	// mostRunBytes is above what a run takes in either encoding, with its header and its patches.
	mostRunBytes = 8*longestRun + 8*32 + 32
)

var errRun = errors.New("a run of integers is damaged")

type integer interface{ int16 | int32 | int64 }

// intRuns reads integers in either run-length encoding. A run is decoded whole, straight to its place if it fits.
type intRuns[T integer] struct {
	*stream
	isV2, isSigned bool
	// pending is the end of spare, which has a run that was read in part.
	pending, spare []T
}

func (r *intRuns[T]) read(dst []T) error {
	for {
		n := copy(dst, r.pending)
		r.pending, dst = r.pending[n:], dst[n:]
		for len(r.pending) == 0 {
			if len(dst) == 0 {
				return nil
			}
			if len(r.data) < mostRunBytes {
				if err := r.want(mostRunBytes); err != nil {
					return err
				}
				if len(r.data) < 2 {
					return errShort
				}
			}
			var run []T
			if n = r.runLength(); n <= len(dst) {
				run, dst = dst[:n], dst[n:]
			} else {
				r.spare = vector.Sized(r.spare, n)
				run, r.pending = r.spare, r.spare
			}
			if n = r.decode(run, r.data); n < 0 {
				return errRun
			}
			r.data = r.data[n:]
		}
		if len(dst) == 0 {
			return nil
		}
	}
}

// peek returns the next n values without taking them, or fewer where the stream ends. It leaves damage for read.
func (r *intRuns[T]) peek(n int) ([]T, error) {
	if len(r.pending) < n {
		r.spare = vector.Sized(r.spare, n+longestRun)
		r.pending = r.spare[:copy(r.spare, r.pending)]
	}
	for len(r.pending) < n {
		if err := r.want(mostRunBytes); err != nil {
			return nil, err
		}
		if len(r.data) < 2 {
			break
		}
		held, length := len(r.pending), r.runLength()
		size := r.decode(r.spare[held:held+length], r.data)
		if size < 0 {
			break
		}
		r.pending, r.data = r.spare[:held+length], r.data[size:]
	}
	return r.pending[:min(n, len(r.pending))], nil
}

func (r *intRuns[T]) seek(positions []int64) error {
	rest, err := r.stream.seek(positions)
	if err != nil {
		return err
	}
	if rest[0] > mostSkipped {
		return errPosition
	}
	r.pending = nil
	return r.read(make([]T, rest[0]))
}

// The kinds of run in the second encoding, which the first two bits name.
const (
	shortRepeat = iota
	direct
	patchedBase
	delta
)

func (r *intRuns[T]) runLength() int {
	switch first := int(r.data[0]); {
	case !r.isV2 && first < 0x80:
		return first + 3
	case !r.isV2:
		return 0x100 - first
	case first>>6 == shortRepeat:
		return first&7 + 3
	default:
		return (first&1<<8 | int(r.data[1])) + 1
	}
}

// decode fills dst with a run, and returns the bytes that it took, or -1.
func (r *intRuns[T]) decode(dst []T, src []byte) int {
	if !r.isV2 {
		return r.decodeV1(dst, src)
	}
	switch src[0] >> 6 {
	case shortRepeat:
		size := int(src[0]>>3) + 1
		if size >= len(src) {
			return -1
		}
		value := T(r.value(bigEndian(src[1:], size)))
		for i := range dst {
			dst[i] = value
		}
		return 1 + size
	case direct:
		return unpack(dst, src, 2, widths[src[0]>>1&31], r.isSigned)
	case patchedBase:
		return decodePatched(dst, src)
	}
	return r.decodeDeltas(dst, src)
}

// widths has the bits of a value for each code in a header.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

func (r *intRuns[T]) value(stored uint64) int64 {
	if r.isSigned {
		return unzigzag(stored)
	}
	return int64(stored)
}

// bigEndian reads up to 8 bytes of a padded slice.
func bigEndian(src []byte, size int) uint64 { return binary.BigEndian.Uint64(src[:8]) >> (64 - 8*size) }

// unpack reads values that start at a byte of a padded slice, and returns the byte at which they end, or -1.
func unpack[T integer](dst []T, src []byte, at, width int, isSigned bool) int {
	end := at + (len(dst)*width+7)/8
	if end > len(src) {
		return -1
	}
	simd.UnpackBigEndian(dst, src[at:], width, isSigned)
	return end
}

func fillSequence[T integer](dst []T, first, step T) {
	if step == 0 {
		vector.Fill(dst, first)
		return
	}
	for i := range dst {
		dst[i] = first
		first += step
	}
}

// decodeDeltas reads a first value, a first step, and the sizes of the other steps unless all are alike.
func (r *intRuns[T]) decodeDeltas(dst []T, src []byte) int {
	stored, n := binary.Uvarint(src[2:])
	if n <= 0 {
		return -1
	}
	step, m := binary.Varint(src[2+n:])
	if m <= 0 {
		return -1
	}
	value, code := T(r.value(stored)), src[0]>>1&31
	if code == 0 {
		fillSequence(dst, value, T(step))
		return 2 + n + m
	}
	if len(dst) < 2 {
		return -1
	}
	dst[0], dst[1] = value, value+T(step)
	value, rest := dst[1], dst[2:]
	end := unpack(rest, src, 2+n+m, widths[code], false)
	if step < 0 {
		for i, size := range rest {
			value -= size
			rest[i] = value
		}
		return end
	}
	for i, size := range rest {
		value += size
		rest[i] = value
	}
	return end
}

// decodePatched reads a base, each value's distance from it, and a list of the high bits of the few that are far away.
func decodePatched[T integer](dst []T, src []byte) int {
	const headerBytes = 4
	if len(src) < headerBytes {
		return -1
	}
	width, baseBytes, patchWidth := widths[src[0]>>1&31], int(src[2]>>5)+1, widths[src[2]&31]
	entryWidth := int(src[3]>>5) + 1 + patchWidth
	end := unpack(dst, src, headerBytes+baseBytes, width, false)
	if end < 0 || entryWidth > 64 {
		return -1
	}
	code := min(entryWidth, 24) - 1
	for widths[code] < entryWidth {
		code++
	}
	var room [31]int64
	patches, at := room[:src[3]&31], uint64(0)
	if end = unpack(patches, src, end, widths[code], false); end < 0 {
		return -1
	}
	for _, patch := range patches {
		if at += uint64(patch) >> patchWidth; at >= uint64(len(dst)) {
			return -1
		}
		dst[at] |= T(patch & (1<<patchWidth - 1) << width)
	}
	// The base has a sign and a magnitude.
	stored, sign := bigEndian(src[headerBytes:], baseBytes), uint64(1)<<(8*baseBytes-1)
	base := T(stored &^ sign)
	if stored&sign != 0 {
		base = -base
	}
	for i := range dst {
		dst[i] += base
	}
	return end
}

// decodeV1 reads either a step and a first value, or literals.
func (r *intRuns[T]) decodeV1(dst []T, src []byte) int {
	if src[0] < 0x80 {
		stored, n := binary.Uvarint(src[2:])
		if n <= 0 {
			return -1
		}
		fillSequence(dst, T(r.value(stored)), T(int8(src[1])))
		return 2 + n
	}
	at := 1
	for i := range dst {
		stored, n := binary.Uvarint(src[at:])
		if n <= 0 {
			return -1
		}
		dst[i], at = T(r.value(stored)), at+n
	}
	return at
}
