package encode

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
)

// longestBound is the most bytes of a string that statistics keep.
const longestBound = 64

// Bound is a minimum or a maximum, in the form of a footer's statistics.
type Bound struct {
	Value string
	Known bool
	// Exact says that some value equals the bound.
	Exact bool
}

// bounds follows the least and greatest values of a column chunk.
type bounds struct {
	seen                bool
	lowInt, highInt     int64
	lowFloat, highFloat float64 // NaN once one was seen
	// Strings are cut one byte after longestBound, which keeps their order and shows that they were cut.
	low, high []byte
	// unsigned orders values of a fixed length as bytes, and not as decimals.
	unsigned bool
}

// add takes in values in plain form, but with a byte for each boolean. The buffer must have slack.
func (b *bounds) add(kind format.Type, plain []byte) {
	if len(plain) == 0 || kind == format.Int96 { // which has no order that readers agree on
		return
	}
	if !b.seen {
		b.lowInt, b.highInt = math.MaxInt64, math.MinInt64
		b.lowFloat, b.highFloat = math.Inf(1), math.Inf(-1)
	}
	switch kind {
	case format.Boolean:
		addInts(b, memory.Reinterpret[int8](plain))
	case format.Int32:
		addInts(b, memory.Reinterpret[int32](plain))
	case format.Int64:
		addInts(b, memory.Reinterpret[int64](plain))
	case format.Float:
		addFloats(b, memory.Reinterpret[float32](plain))
	case format.Double:
		addFloats(b, memory.Reinterpret[float64](plain))
	case format.ByteArray:
		b.addStrings(plain)
	default:
		b.addWide(plain)
	}
	b.seen = true
}

func addInts[T int8 | int32 | int64](b *bounds, values []T) {
	low, high := simd.Extremes(values)
	b.lowInt, b.highInt = min(b.lowInt, int64(low)), max(b.highInt, int64(high))
}

func addFloats[T float32 | float64](b *bounds, values []T) {
	low, high := T(b.lowFloat), T(b.highFloat)
	for _, value := range values {
		if !(low <= value && value <= high) {
			low, high = min(low, value), max(high, value)
		}
	}
	b.lowFloat, b.highFloat = float64(low), float64(high)
}

func (b *bounds) addStrings(plain []byte) {
	low, high := b.low, b.high
	if !b.seen {
		low = plain[4:][:binary.LittleEndian.Uint32(plain)]
		high = low
	}
	// Most strings fall between the bounds by their first eight bytes.
	var lowPrefix, highPrefix uint64
	for len(plain) > 0 {
		n := int(binary.LittleEndian.Uint32(plain))
		prefix := binary.BigEndian.Uint64(plain[4:12]) &^ (math.MaxUint64 >> (8 * uint(n)))
		if prefix <= lowPrefix || prefix >= highPrefix {
			if s := plain[4 : 4+n]; bytes.Compare(s, low) < 0 {
				low = s
			} else if bytes.Compare(s, high) > 0 {
				high = s
			}
			lowPrefix, highPrefix = prefixOf(low), prefixOf(high)
		}
		plain = plain[4+n:]
	}
	b.low = append(b.low[:0], low[:min(len(low), longestBound+1)]...)
	b.high = append(b.high[:0], high[:min(len(high), longestBound+1)]...)
}

func prefixOf(s []byte) uint64 {
	var word [8]byte
	copy(word[:], s)
	return binary.BigEndian.Uint64(word[:])
}

func (b *bounds) addWide(plain []byte) {
	if !b.seen {
		b.low, b.high = append(b.low[:0], plain[:DecimalWidth]...), append(b.high[:0], plain[:DecimalWidth]...)
	}
	sign := byte(0x80)
	if b.unsigned {
		sign = 0
	}
	less := func(x, y []byte) bool { return x[0]^sign < y[0]^sign || x[0] == y[0] && bytes.Compare(x, y) < 0 }
	for value := range slices.Chunk(plain, DecimalWidth) {
		if less(value, b.low) {
			copy(b.low, value)
		} else if less(b.high, value) {
			copy(b.high, value)
		}
	}
}

// take returns the bounds and forgets them. A chunk that holds a NaN has none: readers that trust bounds to cover
// every row would otherwise skip it in a search for large values.
func (b *bounds) take(kind format.Type) (low, high Bound) {
	if !b.seen {
		return low, high
	}
	b.seen = false
	word := func(bits uint64) Bound {
		return exact(binary.LittleEndian.AppendUint64(nil, bits)[:widthOf(kind)])
	}
	switch kind {
	case format.ByteArray:
		return lowerBound(b.low), upperBound(b.high)
	case format.FixedLenByteArray:
		return exact(b.low), exact(b.high)
	case format.Float, format.Double:
		if math.IsNaN(b.lowFloat) {
			return low, high
		}
		float := func(f, zero float64) Bound {
			isZero := f == 0
			if isZero {
				f = zero // the format asks for the zero that covers both
			}
			bound := word(math.Float64bits(f))
			if kind == format.Float {
				bound = word(uint64(math.Float32bits(float32(f))))
			}
			bound.Exact = !isZero
			return bound
		}
		return float(b.lowFloat, math.Copysign(0, -1)), float(b.highFloat, 0)
	}
	return word(uint64(b.lowInt)), word(uint64(b.highInt))
}

func exact(value []byte) Bound { return Bound{Value: string(value), Known: true, Exact: true} }

// lowerBound cuts a long string between characters, so that the bound of text is text.
func lowerBound(s []byte) Bound {
	if len(s) <= longestBound {
		return exact(s)
	}
	n := longestBound
	for n > longestBound-utf8.UTFMax && !utf8.RuneStart(s[n]) {
		n--
	}
	return Bound{Value: string(s[:n]), Known: true}
}

// upperBound cuts a long string after the last character that has a successor, and puts that in its place.
func upperBound(s []byte) Bound {
	if len(s) <= longestBound {
		return exact(s)
	}
	for rest := []byte(lowerBound(s).Value); len(rest) > 0; {
		last, size := utf8.DecodeLastRune(rest)
		rest = rest[:len(rest)-size]
		if last != utf8.RuneError && utf8.ValidRune(last+1) {
			return Bound{Value: string(utf8.AppendRune(rest, last+1)), Known: true}
		}
	}
	return Bound{}
}
