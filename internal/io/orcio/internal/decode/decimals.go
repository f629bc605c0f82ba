package decode

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/types"
)

var errDecimal = errors.New("a decimal is damaged, or has more digits than its type")

// mostDecimalBytes hold 128 bits, at seven each.
const mostDecimalBytes = 19

// decimals reads zigzag varints, each with a scale of its own: Java drops the zeros at the end of a fraction.
type decimals struct {
	t      types.Type
	digits *stream
	scales *intRuns[int32]

	scale []int32
	longs []int64
}

func (d *decimals) prepare(n int) error {
	d.scale = vector.Sized(d.scale, n)
	if err := d.scales.read(d.scale); err != nil {
		return err
	}
	return d.digits.want(n * mostDecimalBytes)
}

func (d *decimals) readNarrow(dst []int64) error {
	if err := d.prepare(len(dst)); err != nil || d.readSmall(dst) {
		return err
	}
	for i, scale := range d.scale {
		n, err := d.next(scale)
		if err != nil {
			return err
		}
		dst[i] = n.Int64()
	}
	return nil
}

func (d *decimals) readWide(dst []vector.Digits) (err error) {
	if err := d.prepare(len(dst)); err != nil {
		return err
	}
	if d.longs = vector.Sized(d.longs, len(dst)); d.readSmall(d.longs) {
		for i, n := range d.longs {
			dst[i] = decimal.FromInt64(n)
		}
		return nil
	}
	for i := 0; i < len(dst) && err == nil; i++ {
		dst[i], err = d.next(d.scale[i])
	}
	return err
}

var powersOfTen = [vector.NarrowPrecision + 1]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// readSmall is the quick way, for values of up to eight bytes that need no rounding. If it fails it has read nothing.
func (d *decimals) readSmall(dst []int64) bool {
	end := shortVarints(dst, d.digits.data)
	if end < 0 {
		return false
	}
	precision := min(d.t.Precision, vector.NarrowPrecision)
	if least, most := simd.Extremes(d.scale); int(least) != d.t.Scale || most != least {
		if int(most) > d.t.Scale || d.t.Scale-int(least) > precision {
			return false
		}
		for i, scale := range d.scale[:len(dst)] {
			zeros := d.t.Scale - int(scale)
			if limit := powersOfTen[precision-zeros]; uint64(dst[i]+limit-1) >= uint64(2*limit-1) {
				return false
			}
			dst[i] *= powersOfTen[zeros]
		}
	} else if least, most := simd.Extremes(dst); max(-least, most) >= powersOfTen[precision] {
		return false
	}
	d.digits.data = d.digits.data[end:]
	return true
}

// shortVarints reads zigzag varints of up to eight bytes from a padded slice, and returns where they end, or -1.
func shortVarints(dst []int64, src []byte) (at int) {
	const highBits = 0x8080808080808080
	for i := range dst {
		if at >= len(src) {
			return -1
		}
		word := binary.LittleEndian.Uint64(src[at : at+8])
		ends := ^word & highBits
		if ends == 0 {
			return -1
		}
		at += bits.TrailingZeros64(ends)>>3 + 1
		// The groups of seven bits are closed up in pairs, then in fours, and then all.
		word &= (ends ^ (ends - 1)) &^ highBits
		word -= word & 0x7f007f007f007f00 >> 1
		word -= 3 * (word & 0x3fff00003fff0000 >> 2)
		dst[i] = unzigzag(uint64(uint32(word)) | word>>32<<28)
	}
	if at > len(src) {
		return -1
	}
	return at
}

// next reads one value of any size, and rounds it to the type's scale.
func (d *decimals) next(scale int32) (decimal.Int128, error) {
	var low, high uint64
	for i, b := range d.digits.data[:min(len(d.digits.data), mostDecimalBytes)] {
		group, shift := uint64(b&0x7f), uint(7*i)
		if shift < 64 {
			low, high = low|group<<shift, high|group>>(64-shift)
		} else {
			high |= group << (shift - 64)
		}
		if b >= 0x80 {
			continue
		}
		const mostScale = 2 * types.MaxPrecision
		if i == mostDecimalBytes-1 && b > 3 || scale < -mostScale || scale > mostScale {
			break
		}
		d.digits.data = d.digits.data[i+1:]
		sign := -(low & 1)
		n := decimal.Int128{Low: (low>>1 | high<<63) ^ sign, High: int64(high>>1 ^ sign)}
		if n, ok := n.Rescale(int(scale), d.t.Scale); ok && n.Fits(d.t.Precision) {
			return n, nil
		}
		break
	}
	return decimal.Int128{}, errDecimal
}
