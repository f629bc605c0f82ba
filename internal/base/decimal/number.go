package decimal

import (
	"strconv"
	"strings"
)

// Number is a decimal that carries its scale. It has at most MaxDigits digits, and a scale from 0 to MaxDigits.
type Number struct {
	Digits Int128
	Scale  int
}

// ParseExact reads a number at the scale that it is written with. It drops zeros from the end only if they do not
// fit, and never rounds.
func ParseExact(text string) (Number, error) {
	mantissa, exponent := text, int64(0)
	if mark := strings.IndexAny(text, "eE"); mark >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(text[mark+1:], 10, 32); err != nil {
			return Number{}, ErrSyntax
		}
		mantissa = text[:mark]
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(mantissa, "+-"), ".")
	all := whole + fraction
	if countDigits(all) < len(all) {
		return Number{}, ErrSyntax
	}
	written := int64(len(fraction)) - exponent
	least := int64(0)
	if significant := strings.TrimRight(all, "0"); significant != "" {
		least = max(written-int64(len(all)-len(significant)), 0)
	}
	for scale := min(max(written, 0), MaxDigits); scale >= least; scale-- {
		digits, err := Parse(text, int(scale))
		if err != ErrRange { //nolint:errorlint // Parse wraps nothing
			return Number{digits, int(scale)}, err
		}
	}
	return Number{}, ErrRange
}

// Precision returns the digits of the narrowest type that holds n at its scale.
func (n Number) Precision() int { return max(n.Digits.Digits(), n.Scale) }

// Exactly returns the digits of n in a type, and whether it fits there with no rounding.
func (n Number) Exactly(precision, scale int) (Int128, bool) {
	if scale == n.Scale {
		return n.Digits, n.Digits.Fits(precision)
	}
	digits, ok := n.Digits.Shift(scale-n.Scale, Down)
	if scale < n.Scale {
		back, _ := digits.Shift(n.Scale-scale, Down)
		ok = back == n.Digits
	}
	return digits, ok && digits.Fits(precision)
}

// String spells n with all the digits of its scale, and no exponent.
func (n Number) String() string { return string(n.Digits.Append(nil, n.Scale)) }
