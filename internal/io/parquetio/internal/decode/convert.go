package decode

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/io/parquetio/internal/meta"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// values is a flat vector without nulls, and the buffers behind it.
type values struct {
	*vector.Vector
	// scope is nil for a batch's worth.
	scope *memory.Scope
	words []uint64
	texts []string
	text  memory.Arena
}

func newValues(t types.Type, scope *memory.Scope) *values {
	return &values{Vector: vector.New(t), scope: scope, text: memory.Arena{Scope: scope}}
}

// decode makes v the next n values of a page.
func (v *values) decode(d *valueDecoder, n int) (err error) {
	if d.leaf.Physical == format.ByteArray || v.Layout() == vector.String {
		if v.texts, err = memory.Resize(v.scope, v.texts, n); err != nil {
			return err
		}
	}
	if v.Layout() == vector.String {
		vector.Wrap(v.Vector, v.texts, nil)
	} else {
		if v.words, err = memory.Scratch(v.scope, v.words, (n*v.Layout().Width()+7)/8); err != nil {
			return err
		}
		v.WrapBytes(memory.Reinterpret[byte](v.words), n, nil)
	}
	src, err := d.next(n, v.texts)
	if err != nil || n == 0 {
		return err
	}
	if err := v.convert(d.leaf, src); err != nil || !d.leaf.Julian {
		return err
	}
	return rebase(v.Vector, d.leaf)
}

// Bound decodes a minimum or a maximum of a leaf, and reports whether it is one that can be trusted to bound the
// decoded values.
func Bound(leaf *meta.Node, plain []byte) (types.Value, bool) {
	if plain == nil || leaf.Width > 0 && len(plain) != leaf.Width {
		return types.Value{}, false
	}
	data := make([]byte, 0, 4+len(plain)+padding)
	if leaf.Width == 0 {
		data = binary.LittleEndian.AppendUint32(data, uint32(len(plain)))
	}
	v := newValues(leaf.Type, nil)
	if v.decode(&valueDecoder{leaf: leaf, data: append(data, plain...)}, 1) != nil {
		return types.Value{}, false
	}
	value := v.Value(0)
	return value, !leaf.Julian || !mayBeRebased(leaf.Type, value.Low)
}

func (v *values) convert(leaf *meta.Node, src stored) error {
	if leaf.Exact && hasNanoseconds(leaf, src.bytes) {
		return calendar.ErrNanoseconds
	}
	switch layout := v.Layout(); {
	case v.Type.Kind == types.KindVoid:
		return errors.New("a column whose type is null holds a value")
	case leaf.Physical == format.Int96:
		fromInt96(vector.Values[int64](v.Vector), src.bytes)
	case layout == vector.String:
		if leaf.Width > 0 {
			for i := range v.texts {
				v.texts[i] = memory.View(src.bytes[i*leaf.Width:][:leaf.Width])
			}
		}
		if leaf.IsDecimal {
			return v.spellDecimals(leaf.Scale)
		}
	case leaf.IsDecimal && leaf.Physical >= format.ByteArray:
		return fromBigEndian(v.Vector, src, leaf.Width)
	case leaf.Physical == format.FixedLenByteArray:
		fromFloat16(vector.Values[float32](v.Vector), src.bytes)
	case layout.Width() == leaf.Width && !leaf.Julian && (leaf.Unit == 0 || leaf.Unit == time.Microsecond):
		v.WrapBytes(src.bytes, v.Len, nil)
	case layout.Width() == leaf.Width:
		copy(v.Bytes(), src.bytes)
	case leaf.Width == 4 && leaf.Unsigned:
		resize(v.Vector, memory.Reinterpret[uint32](src.bytes))
	case leaf.Width == 4:
		resize(v.Vector, memory.Reinterpret[int32](src.bytes))
	case leaf.Unsigned:
		resize(v.Vector, memory.Reinterpret[uint64](src.bytes))
	default:
		resize(v.Vector, memory.Reinterpret[int64](src.bytes))
	}
	if leaf.Unit != 0 {
		return toMicroseconds(vector.Values[int64](v.Vector), leaf.Unit)
	}
	return nil
}

// hasNanoseconds reports whether any value has digits below a microsecond. An INT96 starts with its nanoseconds.
func hasNanoseconds(leaf *meta.Node, plain []byte) bool {
	if leaf.Physical != format.Int96 && leaf.Unit != time.Nanosecond {
		return false
	}
	for ; len(plain) > 0; plain = plain[leaf.Width:] {
		if int64(binary.LittleEndian.Uint64(plain))%1000 != 0 {
			return true
		}
	}
	return false
}

type integer interface {
	int8 | int16 | int32 | int64 | uint32 | uint64
}

func resize[From integer](dst *vector.Vector, src []From) {
	switch dst.Layout() {
	case vector.Int8:
		castIntegers(vector.Values[int8](dst), src)
	case vector.Int16:
		castIntegers(vector.Values[int16](dst), src)
	case vector.Int64:
		castIntegers(vector.Values[int64](dst), src)
	default:
		wide := vector.Values[decimal.Int128](dst)
		for i, n := range src {
			wide[i] = decimal.Int128{Low: uint64(n), High: -int64(vector.Bit(n < 0))}
		}
	}
}

func castIntegers[To, From integer](dst []To, src []From) {
	dst = dst[:len(src)]
	for i, n := range src {
		dst[i] = To(n)
	}
}

func toMicroseconds(times []int64, unit time.Duration) error {
	switch unit {
	case time.Millisecond:
		for i, t := range times {
			if t > math.MaxInt64/1000 || t < math.MinInt64/1000 {
				return errors.New("a timestamp is beyond the range of 292,000 years around 1970")
			}
			times[i] = t * 1000
		}
	case time.Nanosecond:
		for i, t := range times {
			times[i] = t/1000 + t%1000>>63
		}
	}
	return nil
}

// fromInt96 decodes nanoseconds of a Julian day. Like Spark, it lets the arithmetic wrap.
func fromInt96(dst []int64, src []byte) {
	for i := range dst {
		value := src[12*i:][:12]
		nanos, day := int64(binary.LittleEndian.Uint64(value)), int32(binary.LittleEndian.Uint32(value[8:]))
		dst[i] = int64(day-calendar.JulianDayOfEpoch)*calendar.Day + nanos/1000
	}
}

func fromFloat16(dst []float32, src []byte) {
	for i := range dst {
		dst[i] = kernel.FromFloat16(binary.LittleEndian.Uint16(src[2*i:]))
	}
}

var errWideDecimal = errors.New("a decimal has more digits than its type allows")

// fromBigEndian decodes decimals in two's complement, of the given width or, if that is 0, of any.
func fromBigEndian(dst *vector.Vector, src stored, width int) error {
	if dst.Layout() == vector.Int64 && 0 < width && width <= 8 {
		narrow, padded := vector.Values[int64](dst), src.bytes[:len(src.bytes)+padding]
		for i := range narrow {
			narrow[i] = int64(binary.BigEndian.Uint64(padded[i*width:])) >> ((64 - 8*width) & 63)
		}
		return nil
	}
	words := memory.Reinterpret[int64](dst.Bytes())
	isWide := dst.Layout() == vector.Int128
	for i := range dst.Len {
		var digits decimal.Int128
		fits := true
		switch {
		case 8 < width && width <= 16:
			value := src.bytes[i*width:][:width]
			digits.High = int64(binary.BigEndian.Uint64(value)) >> ((128 - 8*width) & 63)
			digits.Low = binary.BigEndian.Uint64(value[width-8:])
		case width > 0:
			digits, fits = bigEndian(memory.View(src.bytes[i*width:][:width]))
		default:
			digits, fits = bigEndian(src.texts[i])
		}
		switch {
		case !fits || !isWide && !digits.IsInt64():
			return errWideDecimal
		case isWide:
			words[2*i], words[2*i+1] = int64(digits.Low), digits.High
		default:
			words[i] = digits.Int64()
		}
	}
	return nil
}

func bigEndian(value string) (digits decimal.Int128, fits bool) {
	if value == "" {
		return digits, true
	}
	digits = decimal.FromInt64(int64(int8(value[0])))
	for _, b := range []byte(value[1:]) {
		if digits.High>>55 != digits.High>>63 {
			return digits, false
		}
		digits = decimal.Int128{High: digits.High<<8 | int64(digits.Low>>56), Low: digits.Low<<8 | uint64(b)}
	}
	return digits, true
}

// spellDecimals replaces numbers in two's complement by their exact text.
func (v *values) spellDecimals(scale int) (err error) {
	const maxBytes = 512
	v.text.Reset()
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	for i, value := range v.texts {
		if len(value) > maxBytes {
			return errWideDecimal
		}
		digits := new(big.Int).SetBytes([]byte(value))
		if value != "" && value[0] >= 0x80 {
			digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		if v.texts[i], err = v.text.Clone(new(big.Rat).SetFrac(digits, unit).FloatString(scale)); err != nil {
			return err
		}
	}
	return nil
}
