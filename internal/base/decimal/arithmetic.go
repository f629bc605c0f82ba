package decimal

// Rounding says what becomes of the digits that are dropped.
type Rounding uint8

// The roundings. HalfUp, which takes a tie away from zero, is the one that Spark's arithmetic uses.
const (
	HalfUp Rounding = iota
	HalfEven
	Down // toward zero
	Floor
	Ceiling
)

// Rescale moves a from one scale to another, rounding half up.
func (a Int128) Rescale(from, to int) (Int128, bool) { return a.Shift(to-from, HalfUp) }

// Shift returns a × 10^digits. The digits may be negative, and of any size.
func (a Int128) Shift(digits int, rounding Rounding) (Int128, bool) {
	if a.IsInt64() && -MaxInt64Digits <= digits && digits <= MaxInt64Digits {
		if digits >= 0 {
			return Mul64(a.Int64(), powersOfTen[digits].Int64()), true
		}
		return FromInt64(DivideInt64(a.Int64(), powersOfTen[-digits].Int64(), rounding)), true
	}
	return widen(a).shift(digits, rounding)
}

// DivideInt64 returns a / b, for b above 0.
func DivideInt64(a, b int64, rounding Rounding) int64 {
	quotient, rest := a/b, max(a%b, -(a%b))
	if rounding.away(a < 0, quotient&1 != 0, fractionOf(rest == 0, rest-(b-rest))) {
		quotient += a>>63 | 1
	}
	return quotient
}

// Multiply returns a × b × 10^shift, rounding half up.
func Multiply(a, b Int128, shift int) (Int128, bool) {
	if a.IsInt64() && b.IsInt64() {
		product := Mul64(a.Int64(), b.Int64())
		if shift == 0 {
			return product, true
		}
		return product.Shift(shift, HalfUp)
	}
	return widen(a).times(b).shift(shift, HalfUp)
}

// Sum returns (a × 10^aShift + b × 10^bShift) × 10^shift, rounding half up. The first two shifts are from 0 to
// MaxDigits.
func Sum(a Int128, aShift int, b Int128, bShift, shift int) (Int128, bool) {
	return widen(a).times(powersOfTen[aShift]).plus(widen(b).times(powersOfTen[bShift])).shift(shift, HalfUp)
}

// Divide returns a × 10^shift / b. The shift may be negative, and b must not be 0.
func Divide(a, b Int128, shift int, rounding Rounding) (Int128, bool) {
	dividend := widen(a)
	dividend.negative = a.High^b.High < 0
	if shift > 0 && !dividend.scaleUp(shift) {
		return Int128{}, false
	}
	divisor := b.Abs()
	rest := dividend.divide(divisor)
	if shift < 0 {
		return dividend.scaleDown(-shift, !rest.IsZero(), rounding)
	}
	return dividend.round(fractionOf(rest.IsZero(), int64(rest.Compare(divisor.Sub(rest)))), rounding)
}

// Remainder returns what is left, with the sign of a, when a × 10^aShift is divided by b × 10^bShift. One shift is 0
// and the other at most MaxDigits, and b must not be 0.
func Remainder(a Int128, aShift int, b Int128, bShift int) Int128 {
	divisor, ok := b.Abs().Shift(bShift, Down)
	if !ok {
		return a
	}
	dividend := widen(a).times(powersOfTen[aShift])
	rest := dividend.divide(divisor)
	if a.High < 0 {
		return rest.Neg()
	}
	return rest
}

// fraction is how much was dropped from a number.
type fraction uint8

const (
	nothing fraction = iota
	belowHalf
	half
	aboveHalf
)

func fractionOf(isZero bool, againstHalf int64) fraction {
	switch {
	case isZero:
		return nothing
	case againstHalf < 0:
		return belowHalf
	case againstHalf == 0:
		return half
	}
	return aboveHalf
}

// away reports whether a truncated number must take a step away from zero.
func (r Rounding) away(negative, odd bool, dropped fraction) bool {
	switch r {
	case HalfUp:
		return dropped >= half
	case HalfEven:
		return dropped > half || dropped == half && odd
	case Down:
		return false
	}
	return dropped != nothing && negative == (r == Floor)
}
