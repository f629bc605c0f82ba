package cells

import (
	"bytes"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/keel/keel/types"
)

// shape is what inference knows of a number: its digits before and after the point, and what type it needs.
type shape struct {
	Whole, Fraction int
	// Point is set if its spelling shows that it is no integer, and Floating if only a double holds it. 1e5 and Nan
	// are only Floating: they may be a code and a name, and are numbers only beside others.
	Point, Floating bool
	// Long is set if it is beyond a bigint, and Precise if a double would lose digits.
	Long, Precise bool
	// Bare is set if it is only digits.
	Bare bool
}

func (s shape) with(other shape) shape {
	return shape{
		max(s.Whole, other.Whole), max(s.Fraction, other.Fraction), s.Point || other.Point, s.Floating || other.Floating,
		s.Long || other.Long, s.Precise || other.Precise, s.Bare || other.Bare,
	}
}

// numberType returns the first type that changes none of the numbers, or String.
func (s shape) numberType() types.Type {
	switch {
	case !s.Point && !s.Floating && !s.Long:
		return types.Long
	case !s.Precise && (s.Point || s.Floating && s.Bare):
		return types.Double
	}
	t, _ := s.decimalType()
	return t
}

// decimalType returns String if no decimal holds the numbers.
func (s shape) decimalType() (_ types.Type, ok bool) {
	if s.Floating || s.Whole+s.Fraction > types.MaxPrecision {
		return types.String, false
	}
	return types.Decimal(types.MaxPrecision, s.Fraction), true
}

func digitsOf(text string) (digits, rest string) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// shapeOf accepts only spellings that lose nothing as numbers, which 007 and +4930123 would.
func shapeOf(text string) (s shape, ok bool) {
	whole, rest := digitsOf(strings.TrimPrefix(text, "-"))
	fraction := ""
	if rest, s.Point = strings.CutPrefix(rest, "."); s.Point {
		fraction, rest = digitsOf(rest)
	}
	if len(whole) > 1 && whole[0] == '0' || s.Point && fraction == "" {
		return s, false
	}
	if whole == "" && !s.Point {
		return shape{Floating: true}, isNotFinite(text)
	}
	if rest != "" {
		f, err := strconv.ParseFloat(text, 64)
		s.Point = s.Point || strings.ContainsAny(rest, "+-")
		s.Floating = true
		s.Precise = !spells(whole, fraction, f)
		return s, err == nil && rest[0]|0x20 == 'e' && !strings.Contains(rest, "_")
	}
	s.Whole, s.Fraction, s.Bare = len(whole), len(fraction), !s.Point
	if s.Whole+s.Fraction <= exactDigits {
		return s, true
	}
	if s.Point {
		f, _ := strconv.ParseFloat(text, 64)
		s.Precise = len(significant(whole, fraction)) > shortestDigits || !spells(whole, fraction, f)
	} else {
		n, err := strconv.ParseInt(text, 10, 64)
		s.Long, s.Precise = err != nil, err != nil || n > 1<<53 || n < -1<<53
	}
	return s, true
}

// cellShapeOf is shapeOf where nothing but its spelling makes a text a number. An exponent then needs a point, a sign
// or a single digit before it, as programs print one. 32E0134 is a code.
func cellShapeOf(text string) (s shape, ok bool) {
	s, ok = shapeOf(text)
	whole, _ := digitsOf(strings.TrimPrefix(text, "-"))
	return s, ok && !(s.Floating && !s.Point && len(whole) > 1)
}

// A double keeps any number of exactDigits, and is told from all others by shortestDigits.
const exactDigits, shortestDigits = 15, 17

func significant(whole, fraction string) string { return strings.Trim(whole+fraction, "0") }

// spells reports whether the double, printed in as many digits or as few as will do, gives these back.
func spells(whole, fraction string, f float64) bool {
	digits := significant(whole, fraction)
	const leastNormal = 0x1p-1022 // below it, a double has fewer digits
	if digits == "" || len(digits) <= exactDigits && math.Abs(f) >= leastNormal {
		return true
	}
	var room [32]byte
	for _, precision := range [...]int{-1, len(digits) - 1} {
		printed := strconv.AppendFloat(room[:0], math.Abs(f), 'e', precision, 64) // d.ddde+dd
		end := bytes.IndexByte(printed, 'e')
		if end > 0 && printed[0] == digits[0] && string(printed[min(2, end):end]) == digits[1:] {
			return true
		}
	}
	return false
}

func isNotFinite(text string) bool {
	word := strings.TrimLeft(text, "+-")
	return strings.EqualFold(text, "nan") ||
		len(text)-len(word) <= 1 && (strings.EqualFold(word, "inf") || strings.EqualFold(word, "infinity"))
}

// Marks says how a column's numbers are punctuated.
type Marks uint8

// The ways to write twelve hundred and a half.
const (
	Plain        Marks = iota // 1200.5
	DecimalPoint              // 1,200.5
	DecimalComma              // 1.200,5
	marksCount
)

// plain respells a number without its marks. Thousands may also be parted by an apostrophe or a no-break space, and
// the sign may be the typographic one.
func (m Marks) plain(text string) (_ string, ok bool) {
	if m == Plain {
		return text, true
	}
	point, group := ".", ","
	if m == DecimalComma {
		point, group = group, point
	}
	text = strings.Replace(text, "\u2212", "-", 1)
	whole, fraction, hasPoint := strings.Cut(text, point)
	for _, mark := range [...]string{group, "\u00a0", "\u202f", "'"} {
		if !strings.Contains(whole, mark) {
			continue
		}
		groups := strings.Split(whole, mark)
		for i, digits := range groups {
			if n := len(strings.TrimPrefix(digits, "-")); n > 3 || n == 0 || n < 3 && i > 0 {
				return "", false
			}
		}
		whole = strings.Join(groups, "")
		break
	}
	if m == DecimalComma && strings.Contains(whole, ".") {
		return "", false
	}
	if hasPoint {
		return whole + "." + fraction, true
	}
	return whole, true
}

// quickInteger reads the usual spelling of an integer of up to 18 digits.
func quickInteger(text string) (n int64, ok bool) {
	negative := len(text) > 1 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 18 || text[0] == '0' && len(text) > 1 {
		return 0, false
	}
	for i := range len(text) {
		digit := text[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = 10*n + int64(digit)
	}
	if negative {
		n = -n
	}
	return n, true
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// quickDouble reads the usual spelling of a number of up to 15 digits. Both operands of its division are exact, so
// the quotient is rounded correctly.
func quickDouble(text string) (f float64, ok bool) {
	negative := len(text) > 1 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 15 || text[0] == '0' && len(text) > 1 && text[1] != '.' {
		return 0, false
	}
	n, scale := int64(0), 0
	for i := range len(text) {
		if digit := text[i] - '0'; digit <= 9 {
			n = 10*n + int64(digit)
		} else if text[i] == '.' && scale == 0 && i < len(text)-1 {
			scale = len(text) - 1 - i
		} else {
			return 0, false
		}
	}
	f = float64(n) / powersOfTen[scale]
	if negative {
		f = math.Copysign(f, -1)
	}
	return f, true
}

func parseFloat(text string, bits int) (float64, bool) {
	f, err := strconv.ParseFloat(text, bits)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(text, "_xX")
}
