package decode

import (
	"encoding/binary"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// byteRuns reads runs that each start with a count: of 3 to 130 repeats of one byte, or of up to 128 literals.
type byteRuns struct {
	*stream
	left     int
	isRepeat bool
	repeated byte
}

func (r *byteRuns) read(dst []byte) error {
	for len(dst) > 0 {
		if r.left == 0 {
			if err := r.startRun(); err != nil {
				return err
			}
		}
		n := min(r.left, len(dst))
		if r.isRepeat {
			vector.Fill(dst[:n], r.repeated)
		} else {
			literals, err := r.take(n)
			if err != nil {
				return err
			}
			copy(dst, literals)
		}
		r.left, dst = r.left-n, dst[n:]
	}
	return nil
}

func (r *byteRuns) startRun() error {
	if err := r.want(2); err != nil {
		return err
	}
	if len(r.data) < 2 {
		return errShort
	}
	count := int(int8(r.data[0]))
	if r.isRepeat = count >= 0; r.isRepeat {
		r.left, r.repeated, r.data = count+3, r.data[1], r.data[2:]
	} else {
		r.left, r.data = -count, r.data[1:]
	}
	return nil
}

// mostSkipped is above the values that any writer has pending when it notes a position.
const mostSkipped = 4 * longestRun

func (r *byteRuns) seek(positions []int64) error {
	rest, err := r.stream.seek(positions)
	if err != nil {
		return err
	}
	if rest[0] > mostSkipped {
		return errPosition
	}
	r.left = 0
	return r.read(make([]byte, rest[0]))
}

// bitRuns reads booleans, which are packed into bytes from the highest bit down.
type bitRuns struct {
	bytes byteRuns
	// flip is 0xff to give the opposite of each.
	flip byte
	// pending is the end of last, which has the bits of a byte that was read in part.
	pending []bool
	last    [8]bool
}

// spread returns a word whose bytes, from the lowest, are the bits from the highest.
func spread(bits byte) uint64 { return uint64(bits) * 0x8040201008040201 >> 7 & 0x0101010101010101 }

func (r *bitRuns) read(dst []bool) error {
	var packed [vector.BatchRows / 8]byte
	for len(dst) > 0 {
		n := copy(dst, r.pending)
		r.pending, dst = r.pending[n:], dst[n:]
		some := packed[:min((len(dst)+7)/8, len(packed))]
		if err := r.bytes.read(some); err != nil {
			return err
		}
		out := memory.Reinterpret[byte](dst)
		for _, bits := range some {
			if len(out) < 8 {
				binary.LittleEndian.PutUint64(memory.Reinterpret[byte](r.last[:]), spread(bits^r.flip))
				r.pending = r.last[:]
				break
			}
			binary.LittleEndian.PutUint64(out, spread(bits^r.flip))
			out = out[8:]
		}
		dst = dst[len(dst)-len(out):]
	}
	return nil
}

func (r *bitRuns) seek(positions []int64) error {
	if err := r.bytes.seek(positions); err != nil {
		return err
	}
	bits := positions[r.bytes.slot+r.bytes.stripe.streamPositions()+1]
	if bits > 8 {
		return errPosition
	}
	r.pending = nil
	return r.read(make([]bool, bits))
}
