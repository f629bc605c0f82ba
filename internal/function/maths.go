package function

import (
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function/precise"
	"github.com/keel/keel/types"
)

func mathsScalars() []Scalar {
	d := types.Double
	of1 := func(f func(float64) float64) binder { return fixed(pure1(f), d, d) }
	of2 := func(f func(float64, float64) float64) binder { return fixed(pure2(f), d, d, d) }
	reciprocal := func(f func(float64) float64) binder { return of1(func(x float64) float64 { return 1 / f(x) }) }
	return []Scalar{
		define("pi(): the ratio of a circle's circumference to its diameter.", shorthand(0, expr.Lit(math.Pi))),
		define("e(): the base of the natural logarithm.", shorthand(0, expr.Lit(math.E))),
		define("sqrt(x): the square root.", of1(math.Sqrt)),
		define("cbrt(x): the cube root.", of1(math.Cbrt)),
		define("pow(x, y): x to the power y.", of2(precise.Pow), "power"),
		define("exp(x): e to the power x.", of1(precise.Exp)),
		define("expm1(x): exp(x) - 1, accurate near 0.", of1(math.Expm1)),
		define("ln(x): the natural logarithm, or null unless x is above 0.", logarithm(0, naturalLog)),
		define("log([base, ]x): the logarithm to the base, or the natural one.",
			byCount(1, logarithm(0, naturalLog), fixed(checked2(orNull, logarithmTo), d, d, d))),
		define("log10(x): the logarithm to base 10.", logarithm(0, precise.Log10)),
		define("log2(x): the logarithm to base 2.",
			logarithm(0, func(x float64) float64 { return naturalLog(x) / math.Ln2 })),
		define("log1p(x): ln(1 + x), accurate near 0.", logarithm(-1, math.Log1p)),
		define("hypot(x, y): the square root of the sum of the squares.", of2(math.Hypot)),
		define("sin(x): the sine of an angle in radians.", of1(math.Sin)),
		define("cos(x): the cosine.", of1(math.Cos)),
		define("tan(x): the tangent.", of1(math.Tan)),
		define("cot(x): the cotangent.", reciprocal(math.Tan)),
		define("sec(x): the secant.", reciprocal(math.Cos)),
		define("csc(x): the cosecant.", reciprocal(math.Sin)),
		define("asin(x): the inverse sine.", of1(math.Asin)),
		define("acos(x): the inverse cosine.", of1(math.Acos)),
		define("atan(x): the inverse tangent.", of1(math.Atan)),
		// Adding 0 makes -0.0 into 0.0, as Spark does.
		define("atan2(y, x): the angle of the point (x, y).",
			of2(func(y, x float64) float64 { return math.Atan2(y+0, x+0) })),
		define("sinh(x): the hyperbolic sine.", of1(math.Sinh)),
		define("cosh(x): the hyperbolic cosine.", of1(math.Cosh)),
		define("tanh(x): the hyperbolic tangent.", of1(math.Tanh)),
		define("asinh(x): the inverse hyperbolic sine.", of1(math.Asinh)),
		define("acosh(x): the inverse hyperbolic cosine.", of1(math.Acosh)),
		define("atanh(x): the inverse hyperbolic tangent.", of1(math.Atanh)),
		define("degrees(x): radians in degrees.", of1(func(x float64) float64 { return x * (180 / math.Pi) })),
		define("radians(x): degrees in radians.", of1(func(x float64) float64 { return x * (math.Pi / 180) })),
		define("rint(x): the nearest whole double, and the even one of two.", of1(math.RoundToEven)),
		define("sign(x): -1.0, 0.0 or 1.0, as a number or an interval is negative, zero or positive.",
			taking(1, 1, bindSignum), "signum"),
		define("factorial(n): the product of 1 to n, or null unless n is from 0 to 20.",
			fixed(checked1(orNull, factorial), types.Long, types.Int)),
		define("width_bucket(x, from, to, n): which of n equal buckets x is in, or 0 or n + 1 outside them.",
			taking(4, 4, bindWidthBucket)),
	}
}

func logarithm(asymptote float64, f func(float64) float64) binder {
	return fixed(Bound{Kernel: func(out vec, args []vec) error {
		results := vector.Values[float64](out)
		for i, x := range vector.Values[float64](args[0]) {
			results[i] = f(x)
			if x <= asymptote {
				out.OwnNulls()[i] = true
			}
		}
		return nil
	}}, types.Double, types.Double)
}

// naturalLog first scales a subnormal number, which math.Log gets wrong on amd64.
func naturalLog(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

func logarithmTo(base, x float64) (float64, error) {
	if base <= 0 || x <= 0 {
		return 0, errNull
	}
	return naturalLog(x) / naturalLog(base), nil
}

// asNumber is the argument as a number, which for an interval counts its smallest unit.
func (c Call) asNumber(index int) expr.Expr {
	t := c.Args[index].Type
	if !t.IsInterval() {
		return argument(index)
	}
	return argument(index).Cast(types.Type{Kind: t.Kind}).Cast(types.Decimal(19, 6))
}

func bindSignum(c Call) (Bound, error) {
	if c.Args[0].Type.IsInterval() {
		return expand(expr.Call(c.Name, c.asNumber(0)))
	}
	return c.signature(pure1(func(x float64) float64 {
		if x == 0 || math.IsNaN(x) {
			return x
		}
		return math.Copysign(1, x)
	}), types.Double, types.Double)
}

func factorial(n int32) (int64, error) {
	if n < 0 || n > 20 {
		return 0, errNull
	}
	product := int64(1)
	for factor := range int64(n) {
		product *= factor + 1
	}
	return product, nil
}

func bindWidthBucket(c Call) (Bound, error) {
	if t := c.Args[0].Type; t.IsInterval() && c.Args[1].Type.Kind == t.Kind && c.Args[2].Type.Kind == t.Kind {
		return expand(expr.Call(c.Name, c.asNumber(0), c.asNumber(1), c.asNumber(2), argument(3)))
	}
	d := types.Double
	return c.signature(Bound{Kernel: func(out vec, args []vec) error {
		results, values, starts := operands[int64, float64, float64](out, args)
		ends, counts := vector.Values[float64](args[2]), vector.Values[int64](args[3])
		return orNull.eachRow(out, args, func(i int) (err error) {
			results[i], err = widthBucket(values[i], starts[i], ends[i], counts[i])
			return err
		})
	}}, types.Long, d, d, d, types.Long)
}

func widthBucket(x, from, to float64, n int64) (int64, error) {
	if from > to {
		x, from, to = -x, -from, -to
	}
	switch {
	case n <= 0 || n == math.MaxInt64 || math.IsNaN(x) || from == to || !isFinite(from) || !isFinite(to):
		return 0, errNull
	case x < from:
		return 0, nil
	case x >= to:
		return n + 1, nil
	}
	return toLong(float64(n)*(x-from)/(to-from)) + 1, nil
}
