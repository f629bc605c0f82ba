// Package precise has the elementary functions whose versions in package math miss exact answers: there, Log10(1000)
// is below 3, so its floor is 2. These work in pairs of doubles, and are nearly always correctly rounded.
package precise

import "math"

// pair is the number high + low, where low is below high's last bit.
type pair struct{ high, low float64 }

// Constant arithmetic is exact in Go, so each low part is what rounding the high part lost.
var (
	ln2       = pair{math.Ln2, math.Ln2 - 0x1.62e42fefa39efp-1}
	log10OfE  = pair{math.Log10E, math.Log10E - 0x1.bcb7b1526e50ep-2}
	twoThirds = pair{2.0 / 3, 2.0/3 - 0x1.5555555555555p-1}
)

func sum(a, b float64) pair {
	high := a + b
	fromB := high - a
	return pair{high, (a - (high - fromB)) + (b - fromB)}
}

func (a pair) plus(b pair) pair {
	s := sum(a.high, b.high)
	return sum(s.high, s.low+a.low+b.low)
}

func (a pair) times(b pair) pair {
	high := float64(a.high * b.high) // the conversion keeps the product from being fused into what follows
	return sum(high, math.FMA(a.high, b.high, -high)+a.high*b.low+a.low*b.high)
}

// log takes a finite number above 0. With m near 1 and s = (m-1)/(m+1), ln m is 2s + 2s³/3 + 2s⁵/5 + ….
func log(x float64) pair {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = 2*m, exponent-1
	}
	divisor := sum(m, 1)
	s := pair{high: (m - 1) / divisor.high}
	s.low = (math.FMA(-s.high, divisor.high, m-1) - s.high*divisor.low) / divisor.high
	square := s.times(s)
	tail := 0.0
	for _, coefficient := range [...]float64{
		2.0 / 27, 2.0 / 25, 2.0 / 23, 2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11, 2.0 / 9, 2.0 / 7, 2.0 / 5,
	} {
		tail = (tail + coefficient) * square.high
	}
	series := twoThirds.plus(pair{high: tail}).times(square).plus(pair{high: 2}).times(s)
	return ln2.times(pair{high: float64(exponent)}).plus(series)
}

// exp takes the powers of two out of x, and sums the Taylor series of the rest.
func exp(x pair) float64 {
	twos := math.RoundToEven(x.high / math.Ln2)
	r := x.plus(ln2.times(pair{high: -twos}))
	tail := 0.0
	for _, coefficient := range [...]float64{
		1.0 / 1307674368000, 1.0 / 87178291200, 1.0 / 6227020800, 1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800,
		1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6,
	} {
		tail = (tail + coefficient) * r.high
	}
	one := pair{high: 1}
	return math.Ldexp(sum(0.5, tail).times(r).plus(one).times(r).plus(one).high, int(twos))
}

// beyondRange is more than the size of the logarithm of any double.
const beyondRange = 750

// Exp returns e to the power x.
func Exp(x float64) float64 {
	if math.Abs(x) < beyondRange {
		return exp(pair{high: x})
	}
	return math.Exp(x)
}

// Log10 returns the logarithm to base 10.
func Log10(x float64) float64 {
	if x > 0 && x <= math.MaxFloat64 {
		return log(x).times(log10OfE).high
	}
	return math.Log(x)
}

// Pow returns x to the power y. As in Java, 1 and -1 to a power that is not finite are NaN.
func Pow(x, y float64) float64 {
	size := math.Abs(x)
	switch isFinite := math.Abs(y) <= math.MaxFloat64; {
	case y == 2:
		return x * x
	case size == 1 && !isFinite:
		return math.NaN()
	case !isFinite || size == 0 || size > math.MaxFloat64 || math.IsNaN(x) || y == 0.5 || x < 0 && y != math.Trunc(y):
		return math.Pow(x, y)
	}
	var power float64
	if logarithm := log(size); math.Abs(logarithm.high*y) < beyondRange {
		power = exp(logarithm.times(pair{high: y}))
	} else {
		power = math.Exp(logarithm.high * y)
	}
	if x < 0 && math.Mod(y, 2) != 0 {
		return -power
	}
	return power
}
