package decimal

import "math/bits"

// wordDigits is the most digits that a uint64 always holds.
const wordDigits = 19

// wide is a sign and 256 bits, least significant first: room for the product of two decimals.
type wide struct {
	words    [4]uint64
	negative bool
}

func widen(a Int128) wide {
	size := a.Abs()
	return wide{[4]uint64{size.Low, uint64(size.High)}, a.High < 0}
}

// times multiplies a number of at most 128 bits.
func (w wide) times(b Int128) wide {
	size := b.Abs()
	upper := wide{words: [4]uint64{0, w.words[0], w.words[1]}, negative: w.negative != (b.High < 0)}
	w.negative = upper.negative
	w.multiply(size.Low)
	upper.multiply(uint64(size.High))
	return w.plus(upper)
}

func (w wide) plus(other wide) wide {
	var carry uint64
	if w.negative == other.negative {
		for i := range w.words {
			w.words[i], carry = bits.Add64(w.words[i], other.words[i], carry)
		}
		return w
	}
	difference := w
	for i := range w.words {
		difference.words[i], carry = bits.Sub64(w.words[i], other.words[i], carry)
	}
	if carry != 0 {
		return other.plus(w)
	}
	return difference
}

// multiply reports whether the product fits.
func (w *wide) multiply(factor uint64) bool {
	var carry uint64
	for i, word := range &w.words {
		high, low := bits.Mul64(word, factor)
		w.words[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
	return carry == 0
}

func (w *wide) divideByWord(divisor uint64) (rest uint64) {
	for i := len(w.words) - 1; i >= 0; i-- {
		if rest != 0 || w.words[i] != 0 {
			w.words[i], rest = bits.Div64(rest, w.words[i], divisor)
		}
	}
	return rest
}

// divide leaves the quotient in w, and returns the size of the remainder. The divisor is above 0.
func (w *wide) divide(divisor Int128) Int128 {
	if divisor.High == 0 {
		return Int128{Low: w.divideByWord(divisor.Low)}
	}
	// Long division by two words, both numbers shifted so that the divisor's top bit is set.
	shift := uint(bits.LeadingZeros64(uint64(divisor.High)))
	top, bottom := uint64(divisor.High)<<shift|divisor.Low>>(64-shift), divisor.Low<<shift
	var high, low uint64 = 0, w.words[3] >> (64 - shift)
	for i := len(w.words) - 1; i >= 0; i-- {
		next := w.words[i] << shift
		if i > 0 {
			next |= w.words[i-1] >> (64 - shift)
		}
		w.words[i], high, low = divideStep(high, low, next, top, bottom)
	}
	return Int128{low>>shift | high<<(64-shift), int64(high >> shift)}
}

// divideStep divides three words by two, given that the quotient is one word.
func divideStep(high, middle, low, top, bottom uint64) (quotient, restHigh, restLow uint64) {
	quotient = ^uint64(0)
	if high < top {
		quotient, _ = bits.Div64(high, middle, top)
	}
	product := wide{words: [4]uint64{bottom, top}}
	product.multiply(quotient)
	restLow, borrow := bits.Sub64(low, product.words[0], 0)
	restHigh, borrow = bits.Sub64(middle, product.words[1], borrow)
	// The estimate is at most 2 too large, which shows as a remainder below zero.
	for sign := high - product.words[2] - borrow; sign != 0; quotient-- {
		var carry uint64
		restLow, carry = bits.Add64(restLow, bottom, 0)
		restHigh, carry = bits.Add64(restHigh, top, carry)
		sign += carry
	}
	return quotient, restHigh, restLow
}

func (w wide) shift(digits int, rounding Rounding) (Int128, bool) {
	if digits < 0 {
		return w.scaleDown(-digits, false, rounding)
	}
	if !w.scaleUp(digits) {
		return Int128{}, false
	}
	return w.round(nothing, rounding)
}

func (w *wide) scaleUp(digits int) bool {
	for ; digits > 0 && w.words != [4]uint64{}; digits -= wordDigits {
		if !w.multiply(powersOfTen[min(digits, wordDigits)].Low) {
			return false
		}
	}
	return true
}

// scaleDown drops digits. Inexact says that something was dropped before.
func (w wide) scaleDown(digits int, inexact bool, rounding Rounding) (Int128, bool) {
	for digits = min(digits, 5*wordDigits); digits > MaxInt64Digits; digits -= MaxInt64Digits {
		inexact = w.divideByWord(powersOfTen[MaxInt64Digits].Low) != 0 || inexact
	}
	unit := powersOfTen[digits].Int64()
	rest := 2 * int64(w.divideByWord(uint64(unit)))
	if inexact {
		rest++
	}
	return w.round(fractionOf(rest == 0, rest-unit), rounding)
}

func (w wide) round(dropped fraction, rounding Rounding) (Int128, bool) {
	result := Int128{w.words[0], int64(w.words[1])}
	fits := w.words[2]|w.words[3] == 0 && result.High >= 0
	if rounding.away(w.negative, result.Low&1 != 0, dropped) {
		result = result.Add(Int128{Low: 1})
		fits = fits && result.High >= 0
	}
	if w.negative {
		result = result.Neg()
	}
	return result, fits
}
