package decimal

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

// Why Parse failed.
var (
	ErrSyntax = errors.New("not a number")
	ErrRange  = errors.New("too many digits")
)

// Append spells a at a scale of 0 or more, without an exponent.
func (a Int128) Append(text []byte, scale int) []byte {
	if a.High < 0 {
		text = append(text, '-')
	}
	start, size := len(text), widen(a)
	if size.words[1] == 0 {
		text = strconv.AppendUint(text, size.words[0], 10)
	} else {
		low := size.divideByWord(powersOfTen[wordDigits].Low)
		text = strconv.AppendUint(text, size.words[0], 10)
		middle := len(text)
		text = padWithZeros(strconv.AppendUint(text, low, 10), middle, wordDigits)
	}
	if scale == 0 {
		return text
	}
	text = padWithZeros(text, start, scale+1)
	return slices.Insert(text, len(text)-scale, '.')
}

// padWithZeros widens the digits that begin at start.
func padWithZeros(text []byte, start, width int) []byte {
	for len(text)-start < width {
		text = slices.Insert(text, start, '0')
	}
	return text
}

// String spells a as an integer.
func (a Int128) String() string { return string(a.Append(nil, 0)) }

// Float64 returns the double that is nearest to a at the scale.
func (a Int128) Float64(scale int) float64 {
	// Both operands are then exact, so the division rounds once.
	if n := a.Int64(); a.IsInt64() && -1<<53 <= n && n <= 1<<53 && 0 <= scale && scale <= 22 {
		return float64(n) / math.Pow10(scale)
	}
	return a.float(scale, 64)
}

// Float32 returns the float that is nearest to a at the scale.
func (a Int128) Float32(scale int) float32 {
	if n := a.Int64(); a.IsInt64() && -1<<24 <= n && n <= 1<<24 && 0 <= scale && scale <= 10 {
		return float32(n) / float32(math.Pow10(scale))
	}
	return float32(a.float(scale, 32))
}

func (a Int128) float(scale, bitSize int) float64 {
	var buffer [64]byte
	text := strconv.AppendInt(append(a.Append(buffer[:0], 0), 'e'), int64(-scale), 10)
	f, _ := strconv.ParseFloat(unsafe.String(&text[0], len(text)), bitSize) // out of range, it gives infinity
	return f
}

// Shortest returns the fewest digits that read back as the finite number f, and their scale, which may be negative.
func Shortest(f float64) (digits Int128, scale int) {
	var buffer [32]byte
	text := strconv.AppendFloat(buffer[:0], math.Abs(f), 'e', -1, 64)
	mark := slices.Index(text, 'e')
	var n int64
	for _, c := range text[:mark] {
		if c != '.' {
			n = 10*n + int64(c-'0')
		}
	}
	if f < 0 {
		n = -n
	}
	exponent, _ := strconv.Atoi(string(text[mark+1:]))
	return FromInt64(n), max(mark-2, 0) - exponent
}

// FromFloat returns the finite number f at the scale. Like Spark, it rounds the digits that f is shown with.
func FromFloat(f float64, scale int) (Int128, bool) {
	digits, from := Shortest(f)
	return digits.Rescale(from, scale)
}

// Parse reads a number such as "-12.5" or "1e3" at the scale, rounding half up.
func Parse(text string, scale int) (Int128, error) {
	negative := strings.HasPrefix(text, "-")
	if negative || strings.HasPrefix(text, "+") {
		text = text[1:]
	}
	whole := text[:countDigits(text)]
	text, fractional := text[len(whole):], ""
	if strings.HasPrefix(text, ".") {
		fractional = text[1:][:countDigits(text[1:])]
		text = text[1+len(fractional):]
	}
	var exponent int64
	if text != "" {
		var err error
		if exponent, err = strconv.ParseInt(text[1:], 10, 32); err != nil || text[0]|0x20 != 'e' {
			return Int128{}, ErrSyntax
		}
	}
	count := len(whole) + len(fractional)
	if count == 0 {
		return Int128{}, ErrSyntax
	}
	kept := len(whole) + int(exponent) + scale
	var n Int128
	for i := range min(kept+1, count) {
		var digit uint64
		if i < len(whole) {
			digit = uint64(whole[i] - '0')
		} else {
			digit = uint64(fractional[i-len(whole)] - '0')
		}
		switch {
		case i == kept:
			n = n.Add(Int128{Low: digit / 5})
		case i < MaxInt64Digits:
			n.Low = 10*n.Low + digit
		case n.Fits(MaxDigits - 1):
			n = n.WrappingMul(Int128{Low: 10}).Add(Int128{Low: digit})
		default:
			return Int128{}, ErrRange
		}
	}
	n, ok := n.Shift(max(kept-count, 0), Down)
	if !ok || !n.Fits(MaxDigits) {
		return Int128{}, ErrRange
	}
	if negative {
		n = n.Neg()
	}
	return n, nil
}

func countDigits(text string) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}
