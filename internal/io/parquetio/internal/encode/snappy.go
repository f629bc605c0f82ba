package encode

import (
	"encoding/binary"
	"math/bits"

	"github.com/klauspost/compress/s2"
)

// Snappy's search for repeats is most of the cost of writing, and often finds little. So one page is searched, and if a
// quicker way comes within an eighth of its size, the next restPages take that. Small pages are always searched.
const trialBytes, restPages = 4 << 10, 15

// compressor compresses pages that are alike.
type compressor struct {
	resting int
	quick   func(dst, page []byte) []byte
	// share is how much of its size the quick way left of the page that was searched.
	share float64
}

func (c *compressor) snappy(room, page []byte, hasLongs bool) []byte {
	if len(page) < trialBytes {
		return s2.EncodeSnappy(room, page)
	}
	header := func() []byte { return binary.AppendUvarint(room[:0], uint64(len(page))) }
	if c.resting > 0 && !c.repeatsMore(room, page) {
		c.resting--
		return c.quick(header(), page)
	}
	size := len(page)
	c.quick = appendLiteral
	if hasLongs {
		if shared := len(appendSharingHighBytes(header(), page)); shared < size {
			size = shared
			c.quick = appendSharingHighBytes
		}
	}
	body := s2.EncodeSnappy(room, page)
	c.resting = 0
	if size-size/8 <= len(body) {
		c.resting = restPages
		c.share = float64(size) / float64(len(page))
	}
	return body
}

// repeatsMore searches a little of a page, which may be another output's and quite unlike the last.
func (c *compressor) repeatsMore(room, page []byte) bool {
	const sampleBytes = trialBytes / 2
	return float64(len(s2.EncodeSnappy(room, page[len(page)/2:][:sampleBytes]))) < 0.7*c.share*sampleBytes
}

func appendLiteral(dst, page []byte) []byte {
	const ofAnyLength = 63 << 2
	return append(binary.LittleEndian.AppendUint32(append(dst, ofAnyLength), uint32(len(page)-1)), page...)
}

// appendSharingHighBytes takes the page's end for 64-bit integers, and copies each one's high bytes from an earlier
// one. That lies far enough back for a reader not to wait for its own last writes. Dst has room for 9 bytes of every 8.
func appendSharingHighBytes(dst, page []byte) []byte {
	const distance = 256
	first := distance + len(page)%8
	dst = appendLiteral(dst, page[:first])
	n := len(dst)
	dst = dst[:cap(dst)]
	for i := first; i < len(page); i += 8 {
		value := binary.LittleEndian.Uint64(page[i:])
		own := uint(bits.Len64(value^binary.LittleEndian.Uint64(page[i-distance:])|1)+7) / 8
		if own > 4 {
			dst[n] = (8 - 1) << 2
			binary.LittleEndian.PutUint64(dst[n+1:], value)
			n += 9
			continue
		}
		literal := uint64(own-1)<<2 | value&(1<<(8*own&63)-1)<<8
		copied := uint64(distance>>8<<5 | (8-own-4)<<2 | 1)
		binary.LittleEndian.PutUint64(dst[n:], literal|copied<<((8*own+8)&63))
		n += int(own) + 3
	}
	return dst[:n]
}
