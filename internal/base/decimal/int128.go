// Package decimal does exact arithmetic on the unscaled digits of decimals.
//
// A result that can outgrow its type comes with a bool, which is false if it does not fit in 127 bits. Whether it
// fits a decimal's precision is a further question, for [Int128.Fits].
package decimal

import (
	"cmp"
	"math/bits"
)

// MaxDigits is the most digits that a decimal holds, and MaxInt64Digits the most that an int64 always does.
const (
	MaxDigits      = 38
	MaxInt64Digits = 18
)

// Int128 is a signed 128-bit integer, laid out as Arrow's decimal128.
type Int128 struct {
	Low  uint64
	High int64
}

var powersOfTen = func() (powers [MaxDigits + 1]Int128) {
	powers[0].Low = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].WrappingMul(Int128{Low: 10})
	}
	return powers
}()

// Pow10 returns 10 to the n, for n from 0 to MaxDigits.
func Pow10(n int) Int128 { return powersOfTen[n] }

// FromInt64 widens n.
func FromInt64(n int64) Int128 { return Int128{Low: uint64(n), High: n >> 63} }

// Int64 returns the low half of a, which is all of it if IsInt64.
func (a Int128) Int64() int64 { return int64(a.Low) }

// IsInt64 reports whether a fits in an int64.
func (a Int128) IsInt64() bool { return a.High == int64(a.Low)>>63 }

// IsZero reports whether a is 0.
func (a Int128) IsZero() bool { return a.Low|uint64(a.High) == 0 }

// Sign returns -1, 0 or 1.
func (a Int128) Sign() int { return a.Compare(Int128{}) }

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Int128) Compare(b Int128) int {
	if a.High != b.High {
		return cmp.Compare(a.High, b.High)
	}
	return cmp.Compare(a.Low, b.Low)
}

// Less reports whether a < b, without a branch.
func (a Int128) Less(b Int128) bool {
	_, borrow := bits.Sub64(a.Low, b.Low, 0)
	_, borrow = bits.Sub64(uint64(a.High)^1<<63, uint64(b.High)^1<<63, borrow)
	return borrow != 0
}

// Fits reports whether a has at most precision digits.
func (a Int128) Fits(precision int) bool {
	a, limit := a.Abs(), powersOfTen[precision]
	_, borrow := bits.Sub64(a.Low, limit.Low, 0)
	_, borrow = bits.Sub64(uint64(a.High), uint64(limit.High), borrow)
	return borrow != 0
}

// Digits returns how many digits a has. Zero has one.
func (a Int128) Digits() int {
	n := 1
	for n <= MaxDigits && !a.Fits(n) {
		n++
	}
	return n
}

// Add returns a + b, and wraps around.
func (a Int128) Add(b Int128) Int128 {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	high, _ := bits.Add64(uint64(a.High), uint64(b.High), carry)
	return Int128{low, int64(high)}
}

// AddChecked returns a + b.
func (a Int128) AddChecked(b Int128) (Int128, bool) {
	sum := a.Add(b)
	return sum, (a.High^sum.High)&(b.High^sum.High) >= 0
}

// Sub returns a - b, and wraps around.
func (a Int128) Sub(b Int128) Int128 {
	low, borrow := bits.Sub64(a.Low, b.Low, 0)
	high, _ := bits.Sub64(uint64(a.High), uint64(b.High), borrow)
	return Int128{low, int64(high)}
}

// Neg returns -a.
func (a Int128) Neg() Int128 { return Int128{}.Sub(a) }

// Abs returns a without its sign.
func (a Int128) Abs() Int128 {
	sign := a.High >> 63
	return Int128{a.Low ^ uint64(sign), a.High ^ sign}.Sub(Int128{uint64(sign), sign})
}

// Mul64 returns a × b, which always fits.
func Mul64(a, b int64) Int128 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return Int128{low, int64(high) - a>>63&b - b>>63&a}
}

// WrappingMul returns the low 128 bits of a × b.
func (a Int128) WrappingMul(b Int128) Int128 {
	high, low := bits.Mul64(a.Low, b.Low)
	return Int128{low, int64(high) + a.High*int64(b.Low) + b.High*int64(a.Low)}
}

// Mul returns a × b.
func (a Int128) Mul(b Int128) (Int128, bool) { return Multiply(a, b, 0) }
