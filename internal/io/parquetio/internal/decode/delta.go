package decode

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"
)

const (
	// deltaGroup divides the length of every miniblock.
	deltaGroup    = 8
	maxDeltaBlock = 1 << 24
)

var errBadDeltas = errors.New("a page's delta encoding is malformed")

// deltas decodes DELTA_BINARY_PACKED. Sums wrap, so the low half of a value is right for 32-bit columns too.
type deltas struct {
	data                 []byte
	miniblocks, miniSize int
	// left counts the values that are not yet unpacked, and miniLeft those of the current miniblock.
	left, miniLeft int
	widths         []byte
	width          int
	packed         []byte
	least, last    int64
	// ready is the part of buffer that is not yet read.
	ready  []int64
	buffer [128]int64
}

func (d *deltas) reset(data []byte) error {
	var header [4]uint64
	for i := range header {
		value, size := binary.Uvarint(data)
		if size <= 0 {
			return errBadDeltas
		}
		header[i], data = value, data[size:]
	}
	block, miniblocks, count := header[0], header[1], header[2]
	if block == 0 || block > maxDeltaBlock || miniblocks == 0 || miniblocks > block ||
		block%(miniblocks*deltaGroup) != 0 || count >= 1<<31 {
		return errBadDeltas
	}
	d.data = data
	d.miniblocks, d.miniSize = int(miniblocks), int(block/miniblocks)
	d.last = int64(header[3]>>1) ^ -int64(header[3]&1)
	d.buffer[0] = d.last
	d.ready = d.buffer[:min(count, 1)]
	d.left, d.miniLeft = int(count)-len(d.ready), 0
	d.widths = nil
	return nil
}

func (d *deltas) nextMiniblock() error {
	if len(d.widths) == 0 {
		least, size := binary.Varint(d.data)
		if size <= 0 || d.miniblocks > len(d.data)-size {
			return errBadDeltas
		}
		d.least = least
		d.widths, d.data = d.data[size:size+d.miniblocks], d.data[size+d.miniblocks:]
	}
	d.width, d.widths = int(d.widths[0]), d.widths[1:]
	d.miniLeft = min(d.miniSize, d.left)
	if d.width > 64 || (d.miniLeft*d.width+7)/8 > len(d.data) {
		return errBadDeltas
	}
	size := min(d.miniSize/8*d.width, len(d.data))
	d.packed, d.data = d.data[:size], d.data[size:]
	return nil
}

func (d *deltas) refill() error {
	if d.left == 0 {
		return errShortPage
	}
	if d.miniLeft == 0 {
		if err := d.nextMiniblock(); err != nil {
			return err
		}
	}
	n := min(d.miniLeft, len(d.buffer))
	d.ready = d.buffer[:n]
	d.left -= n
	d.miniLeft -= n
	if d.width == 0 {
		clear(d.ready)
	} else {
		bitpack.Unpack(d.ready, d.packed, uint(d.width))
	}
	d.packed = d.packed[n*d.width/8:]
	last, least, ready := d.last, d.least, d.ready
	for i, delta := range ready {
		last += least + delta
		ready[i] = last
	}
	d.last = last
	return nil
}

func readDeltas[T int32 | int64](d *deltas, dst []T) error {
	for len(dst) > 0 {
		if len(d.ready) == 0 {
			if err := d.refill(); err != nil {
				return err
			}
		}
		n := min(len(dst), len(d.ready))
		for i, value := range d.ready[:n] {
			dst[i] = T(value)
		}
		dst, d.ready = dst[n:], d.ready[n:]
	}
	return nil
}

// start is reset for a run of values that is followed by other data, as lengths are by their bytes. It returns that
// data.
func (d *deltas) start(data []byte) (rest []byte, err error) {
	if err := d.reset(data); err != nil {
		return nil, err
	}
	for ; d.left > 0; d.left -= d.miniLeft {
		if err := d.nextMiniblock(); err != nil {
			return nil, err
		}
	}
	rest = d.data
	return rest, d.reset(data)
}
