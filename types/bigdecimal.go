package types

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/keel/keel/internal/base/decimal"
)

// ErrDecimalOverflow is the cause when a [BigDecimal] cannot hold a number exactly.
var ErrDecimalOverflow = errors.New("a decimal holds at most 38 digits")

// BigDecimal is an exact number of up to [MaxPrecision] digits, of which its scale follow the point. The zero value
// is 0. It is the Go type of every SQL decimal.
//
// Only Round rounds. A result that needs more digits loses the zeros at the end of its fraction, or else is an
// [ErrDecimalOverflow]. The operator == tells 1.5 from 1.50, and [BigDecimal.Cmp] does not.
type BigDecimal struct {
	n decimal.Number // the only field, since the engine reads and writes a BigDecimal as one
}

// NewBigDecimal returns digits × 10^-scale, so that 1999 and 2 make 19.99.
func NewBigDecimal(digits int64, scale int) (BigDecimal, error) {
	if 0 <= scale && scale <= MaxPrecision {
		return BigDecimal{decimal.Number{Digits: decimal.FromInt64(digits), Scale: scale}}, nil
	}
	return BigDecimalFromDigits(big.NewInt(digits), scale)
}

// BigDecimalFromDigits is [NewBigDecimal] for more digits than an int64 holds.
func BigDecimalFromDigits(digits *big.Int, scale int) (BigDecimal, error) {
	if digits == nil {
		return BigDecimal{}, errors.New("the digits of a decimal cannot be nil")
	}
	text := fmt.Sprintf("%se%d", digits, -int64(scale))
	n, err := decimal.ParseExact(text)
	if err != nil {
		return BigDecimal{}, fmt.Errorf("%s: %w", text, ErrDecimalOverflow)
	}
	return BigDecimal{n}, nil
}

// ParseBigDecimal reads a number such as "-12.50" or "1e3", and keeps the scale that it is written with.
func ParseBigDecimal(text string) (BigDecimal, error) {
	n, err := decimal.ParseExact(text)
	if errors.Is(err, decimal.ErrRange) {
		err = ErrDecimalOverflow
	}
	if err != nil {
		return BigDecimal{}, fmt.Errorf("%q: %w", text, err)
	}
	return BigDecimal{n}, nil
}

// String spells d with all the digits of its scale, and no exponent.
func (d BigDecimal) String() string { return d.n.String() }

// Digits returns d without its point: 1999 for 19.99.
func (d BigDecimal) Digits() *big.Int {
	digits := big.NewInt(d.n.Digits.High)
	digits.Lsh(digits, 64)
	return digits.Add(digits, new(big.Int).SetUint64(d.n.Digits.Low))
}

// Scale returns how many digits follow the point.
func (d BigDecimal) Scale() int { return d.n.Scale }

// Type returns the narrowest SQL type that holds d at its scale, which is the type of its literal.
func (d BigDecimal) Type() Type { return Decimal(d.n.Precision(), d.n.Scale) }

// Rat returns d exactly.
func (d BigDecimal) Rat() *big.Rat { return new(big.Rat).SetFrac(d.Digits(), powerOfTen(d.n.Scale)) }

func powerOfTen(n int) *big.Int { return BigDecimal{decimal.Number{Digits: decimal.Pow10(n)}}.Digits() }

// Float64 returns the nearest float64.
func (d BigDecimal) Float64() float64 { return d.n.Digits.Float64(d.n.Scale) }

// Sign returns -1, 0 or 1.
func (d BigDecimal) Sign() int { return d.n.Digits.Sign() }

// Neg returns -d.
func (d BigDecimal) Neg() BigDecimal {
	d.n.Digits = d.n.Digits.Neg()
	return d
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than other, whatever their scales.
func (d BigDecimal) Cmp(other BigDecimal) int {
	if d.n.Scale > other.n.Scale {
		return -other.Cmp(d)
	}
	digits, ok := d.n.Digits.Rescale(d.n.Scale, other.n.Scale)
	if !ok {
		return d.Sign() // it is further from 0 than any decimal of that scale
	}
	return digits.Compare(other.n.Digits)
}

// Add returns d + other, at the larger of their scales.
func (d BigDecimal) Add(other BigDecimal) (BigDecimal, error) {
	scale := max(d.n.Scale, other.n.Scale)
	shift, otherShift := scale-d.n.Scale, scale-other.n.Scale
	if sum, ok := decimal.Sum(d.n.Digits, shift, other.n.Digits, otherShift, 0); ok && sum.Fits(MaxPrecision) {
		return BigDecimal{decimal.Number{Digits: sum, Scale: scale}}, nil
	}
	a, b := d.Digits(), other.Digits()
	a.Mul(a, powerOfTen(shift))
	b.Mul(b, powerOfTen(otherShift))
	return BigDecimalFromDigits(a.Add(a, b), scale)
}

// Sub returns d - other, at the larger of their scales.
func (d BigDecimal) Sub(other BigDecimal) (BigDecimal, error) { return d.Add(other.Neg()) }

// Mul returns d × other, at the sum of their scales.
func (d BigDecimal) Mul(other BigDecimal) (BigDecimal, error) {
	scale := d.n.Scale + other.n.Scale
	if product, ok := d.n.Digits.Mul(other.n.Digits); ok && product.Fits(MaxPrecision) && scale <= MaxPrecision {
		return BigDecimal{decimal.Number{Digits: product, Scale: scale}}, nil
	}
	return BigDecimalFromDigits(new(big.Int).Mul(d.Digits(), other.Digits()), scale)
}

// Round returns d with scale digits after the point. A tie goes away from zero, as in SQL's round. A negative scale
// rounds to tens, hundreds and so on.
func (d BigDecimal) Round(scale int) (BigDecimal, error) {
	if scale <= MaxPrecision {
		position := max(scale, -MaxPrecision-1) // from there on, all rounds to 0
		rounded, ok := d.n.Digits.Rescale(d.n.Scale, position)
		digits, fits := rounded.Rescale(position, max(scale, 0))
		if ok && fits && digits.Fits(MaxPrecision) {
			return BigDecimal{decimal.Number{Digits: digits, Scale: max(scale, 0)}}, nil
		}
	}
	return BigDecimal{}, fmt.Errorf("%s at the scale %d: %w", d, scale, ErrDecimalOverflow)
}
