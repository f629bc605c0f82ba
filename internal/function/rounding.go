package function

import (
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

func roundingScalars() []Scalar {
	return []Scalar{
		define("round(x[, digits]): x to so many digits after the point, with halves away from zero.",
			defaulting(1, rounder(decimal.HalfUp), 0)),
		define("bround(x[, digits]): x to so many digits after the point, with halves to the even digit.",
			defaulting(1, rounder(decimal.HalfEven), 0)),
		define("floor(x[, digits]): x rounded down.", directed(decimal.Floor, math.Floor)),
		define("ceil(x[, digits]): x rounded up.", directed(decimal.Ceiling, math.Ceil), "ceiling"),
	}
}

func rounder(mode decimal.Rounding) binder {
	return func(c Call) (Bound, error) {
		t, err := c.number(0)
		if err != nil {
			return Bound{}, err
		}
		return c.bindRounding(t, mode)
	}
}

func directed(mode decimal.Rounding, whole func(float64) float64) binder {
	return taking(1, 2, func(c Call) (Bound, error) {
		t, err := c.number(0)
		switch {
		case err != nil:
			return Bound{}, err
		case len(c.Args) == 2 && !c.Args[0].Type.IsNumeric():
			return c.bindRounding(coerce.AsDecimal(c.Args[0].Type), mode)
		case len(c.Args) == 2:
			return c.bindRounding(coerce.AsDecimal(t), mode)
		case t.IsIntegral():
			return unchanged.typed(types.Long, types.Long)
		case t.IsFloating():
			return pure1(func(x float64) int64 { return toLong(whole(x)) }).typed(types.Long, types.Double)
		case t.Scale == 0:
			return unchanged.typed(t, t)
		}
		result := roundedDecimal(t, 0)
		return roundExact(c.policy(), t, result, 0, mode).typed(result, t)
	})
}

func (c Call) bindRounding(t types.Type, mode decimal.Rounding) (Bound, error) {
	value, err := c.requireConstant(1)
	if err != nil {
		return Bound{}, err
	}
	if given := c.Args[1].Type; given.Kind != types.KindInt {
		if !c.rules().Implicit(given, types.Int) {
			return Bound{}, c.unexpected(1, "int")
		}
		return expand(c.with(1, argument(1).Cast(types.Int)))
	}
	digits, result := int(value.Low), t
	if t.Kind == types.KindDecimal {
		result = roundedDecimal(t, digits)
	}
	var bound Bound
	switch {
	case !value.Valid:
		return expand(literalOf(result, types.Value{}))
	case t.IsFloating():
		bound = byFloat(t, roundFloats[float32], roundFloats[float64])(digits, mode)
	case t.IsIntegral() && digits >= 0:
		bound = unchanged
	default:
		bound = roundExact(c.policy(), t, result, min(digits, t.Scale), mode)
	}
	return bound.consuming(1).typed(result, t, types.Int)
}

func roundedDecimal(t types.Type, digits int) types.Type {
	scale := min(t.Scale, max(digits, 0))
	return types.Decimal(min(max(t.Precision-t.Scale, -digits)+1+scale, types.MaxPrecision), scale)
}

func roundExact(p policy, t, result types.Type, digits int, mode decimal.Rounding) Bound {
	if t.Kind == types.KindDecimal && digits >= 0 && isNarrow(t) && isNarrow(result) {
		divisor := decimal.Pow10(t.Scale - digits).Int64()
		return pure1(func(n int64) int64 { return decimal.DivideInt64(n, divisor, mode) })
	}
	overflow := errIntegerOverflow
	if t.Kind == types.KindDecimal {
		overflow = errDecimalRange
	}
	bound := exactly(p, overflow, func(n int128) (int128, bool) {
		rounded, _ := n.Shift(digits-t.Scale, mode)
		return rounded.Shift(result.Scale-digits, mode)
	})
	bound.Fallible = digits < 0 && p == orFail
	return bound
}

// roundFloats rounds the digits with which a number is shown, so 1.005 goes up although the nearest double is below
// it. Those digits only matter near a half, and elsewhere scaling gives the same answer.
func roundFloats[T float](digits int, mode decimal.Rounding) Bound {
	const largestExactPower = 22
	factor := math.NaN()
	if 0 <= digits && digits <= largestExactPower {
		factor = math.Pow10(digits)
	}
	return Bound{Kernel: func(out vec, args []vec) error {
		results := vector.Values[T](out)
		for i, value := range vector.Values[T](args[0]) {
			x := float64(value)
			scaled := x * factor
			switch whole := math.RoundToEven(scaled); {
			case math.Abs(scaled) < 1<<40 && math.Abs(scaled-whole) < 0.499:
				results[i] = T(whole/factor + 0) // the sum is never -0.0
			case isFinite(x):
				results[i] = T(roundShown(x, digits, mode))
			default:
				results[i] = value
			}
		}
		return nil
	}}
}

func roundShown(x float64, digits int, mode decimal.Rounding) float64 {
	shown, scale := decimal.Shortest(x)
	if scale <= digits {
		return x + 0
	}
	rounded, _ := shown.Shift(digits-scale, mode)
	return rounded.Float64(digits)
}
