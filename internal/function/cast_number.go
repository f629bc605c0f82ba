package function

import (
	"math"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

// castExact converts from a boolean, an integer, a decimal, a timestamp or an interval.
func castExact(p policy, from, to types.Type) Bound {
	if from.Kind == types.KindBoolean {
		from = types.Byte // which is held alike
	}
	switch {
	case to.Kind == types.KindBoolean:
		return Bound{Kernel: markNonZero}
	case from.IsIntegral() && to.IsNumeric() && to.Kind != types.KindDecimal:
		bound := byInteger(from, castIntegers[int8], castIntegers[int16], castIntegers[int32], castIntegers[int64])(p, to)
		bound.Fallible = p == orFail && to.Kind < from.Kind
		return bound
	case to.IsFloating():
		return exactToFloat(from, to)
	case from.IsNumeric() && to.Kind == types.KindDecimal && holdsAll(to, coerce.AsDecimal(from)):
		return widenDigits(from, to)
	}
	var overflow error = errCastOverflow
	switch {
	case to.Kind == types.KindDecimal && from.IsInterval():
		overflow = errDecimalRange.problem
	case from.IsInterval() || to.IsInterval():
		overflow = errCastOverflow.problem
	case to.Kind == types.KindDecimal:
		overflow = errDecimalRange
	case from.Kind == types.KindTimestamp || to.Kind == types.KindTimestamp:
		overflow = errTimeOverflow
	}
	return exactly(p, overflow, exactConversion(from, to))
}

func holdsAll(wider, t types.Type) bool {
	return wider.Scale >= t.Scale && wider.Precision-wider.Scale >= t.Precision-t.Scale
}

func markNonZero(out vec, args []vec) error {
	marks := vector.Values[bool](out)
	for i := range marks {
		marks[i] = !digitsAt(args[0], i).IsZero()
	}
	return nil
}

// unitOf returns how many of the steps in which a type is held make 1, when it is read as a number.
func unitOf(t types.Type) int128 {
	switch {
	case t.Kind == types.KindTimestamp:
		return decimal.FromInt64(calendar.Second)
	case t.IsInterval():
		_, last := t.Units()
		return decimal.FromInt64(calendar.Length(last))
	}
	return decimal.Pow10(t.Scale)
}

func exactConversion(from, to types.Type) func(int128) (int128, bool) {
	fromUnit, toUnit := unitOf(from), unitOf(to)
	hasFraction := func(t types.Type) bool {
		return t.Kind == types.KindTimestamp || t.Kind == types.KindDayTimeInterval && unitOf(t).Int64() == calendar.Second
	}
	switch {
	case from.IsInterval() && hasFraction(to) && to.IsInterval():
		return func(n int128) (int128, bool) { return n, true }
	case from.IsInterval() && to.IsInterval():
		return func(n int128) (int128, bool) { return decimal.FromInt64(n.Int64() - n.Int64()%toUnit.Int64()), true }
	case from.IsIntegral() && to.Kind == types.KindTimestamp:
		return func(n int128) (int128, bool) { return saturated(decimal.Mul64(n.Int64(), calendar.Second)), true }
	case to.Kind == types.KindTimestamp:
		return func(n int128) (int128, bool) { return n.Shift(6-from.Scale, decimal.Down) }
	case from.Kind == types.KindTimestamp && to.IsIntegral():
		return func(n int128) (int128, bool) { return n.Shift(-6, decimal.Floor) }
	case to.IsIntegral():
		return func(n int128) (int128, bool) { return decimal.Divide(n, fromUnit, 0, decimal.Down) }
	case hasFraction(from):
		return func(n int128) (int128, bool) { return n.Rescale(6, to.Scale) }
	case from.IsInterval():
		return func(n int128) (int128, bool) { return decimal.Divide(n, fromUnit, to.Scale, decimal.Down) }
	case to.IsInterval():
		// As in Spark, 1.5 days are 36 hours, though the type shows only whole days.
		return func(n int128) (int128, bool) { return decimal.Multiply(n, toUnit, -from.Scale) }
	}
	return func(n int128) (int128, bool) { return n.Rescale(from.Scale, to.Scale) }
}

// saturated returns the int64 that is nearest to n.
func saturated(n int128) int128 {
	if n.IsInt64() {
		return n
	}
	return decimal.FromInt64(math.MaxInt64 ^ n.High>>63)
}

// widenDigits converts to a decimal type that holds every value of the other.
func widenDigits(from, to types.Type) Bound {
	factor := decimal.Pow10(to.Scale - from.Scale)
	switch {
	case from.Scale == to.Scale && vector.LayoutOf(from) == vector.LayoutOf(to):
		return unchanged
	case !isNarrow(from):
		return pure1(func(n int128) int128 { return n.WrappingMul(factor) })
	}
	return byInteger(from, scaleIntegers[int8], scaleIntegers[int16], scaleIntegers[int32], scaleIntegers[int64])(factor)
}

func scaleIntegers[T integer](factor int128) Bound {
	return Bound{Kernel: func(out vec, args []vec) error {
		values := vector.Values[T](args[0])
		if isNarrow(out.Type) {
			results := vector.Values[int64](out)[:len(values)]
			for i, n := range values {
				results[i] = int64(n) * factor.Int64()
			}
			return nil
		}
		results := vector.Values[int128](out)[:len(values)]
		for i, n := range values {
			results[i] = decimal.FromInt64(int64(n)).WrappingMul(factor)
		}
		return nil
	}}
}

func exactToFloat(from, to types.Type) Bound {
	toDouble := func(n int128) float64 { return n.Float64(from.Scale) }
	toFloat := func(n int128) float32 { return n.Float32(from.Scale) }
	if from.Kind == types.KindTimestamp {
		toDouble = func(n int128) float64 { return float64(n.Int64()) / float64(calendar.Second) }
		toFloat = func(n int128) float32 { return float32(toDouble(n)) }
	}
	return byFloat(to, fromDigits(from, toFloat), fromDigits(from, toDouble))
}

func fromDigits[R any](from types.Type, f func(int128) R) Bound {
	if isNarrow(from) {
		return pure1(func(n int64) R { return f(decimal.FromInt64(n)) })
	}
	return pure1(f)
}

func castIntegers[From integer](p policy, to types.Type) Bound {
	if to.IsFloating() {
		return Bound{Kernel: byFloat(to, convertAll[From, float32], convertAll[From, float64])}
	}
	return byInteger(to, resize[From, int8], resize[From, int16], resize[From, int32], resize[From, int64])(p)
}

func convertAll[From, To numeric](out vec, args []vec) error {
	values := vector.Values[From](args[0])
	results := vector.Values[To](out)[:len(values)]
	for i, x := range values {
		results[i] = To(x)
	}
	return nil
}

func resize[From, To integer](p policy) Bound {
	return p.bound(func(out vec, args []vec) error {
		values := vector.Values[From](args[0])
		results := vector.Values[To](out)[:len(values)]
		var lost From
		for i, n := range values {
			results[i] = To(n)
			lost |= n ^ From(To(n))
		}
		if lost == 0 {
			return nil
		}
		return p.eachRow(out, args, func(i int) error {
			if From(results[i]) != values[i] {
				return errCastOverflow
			}
			return nil
		})
	})
}

func castFloats[From float](p policy, to types.Type) Bound {
	switch {
	case to.Kind == types.KindBoolean:
		return pure1(func(x From) bool { return x != 0 })
	case to.IsFloating():
		return Bound{Kernel: byFloat(to, convertAll[From, float32], convertAll[From, float64])}
	case to.IsIntegral():
		return byInteger(to, truncate[From, int8], truncate[From, int16], truncate[From, int32], truncate[From, int64])(p)
	case to.Kind == types.KindTimestamp:
		return checked1(p, func(x From) (int64, error) {
			if !isFinite(float64(x)) {
				return 0, errMalformed
			}
			return truncated[int64](float64(x) * float64(calendar.Second))
		})
	}
	return p.bound(func(out vec, args []vec) error {
		values := vector.Values[From](args[0])
		return p.eachRow(out, args, func(i int) error {
			if !isFinite(float64(values[i])) {
				return errNull
			}
			if n, ok := decimal.FromFloat(float64(values[i]), to.Scale); !ok || !setDigits(out, i, n) {
				return errDecimalRange
			}
			return nil
		})
	})
}

func isFinite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func truncate[From float, To integer](p policy) Bound {
	return checked1(p, func(x From) (To, error) { return truncated[To](float64(x)) })
}

func truncated[To integer](x float64) (To, error) {
	n := toLong(x)
	if math.Abs(x) <= 1<<63 && int64(To(n)) == n {
		return To(n), nil
	}
	// Java narrows a float to the nearest int, and only then lets it wrap.
	if _, isLong := any(To(0)).(int64); !isLong {
		n = min(max(n, math.MinInt32), math.MaxInt32)
	}
	return To(n), errCastOverflow
}

// toLong converts as Java does: NaN is 0, and a number out of range is the nearest that is in it.
func toLong(x float64) int64 {
	switch {
	case x >= 1<<63:
		return math.MaxInt64
	case x <= -1<<63:
		return math.MinInt64
	case math.IsNaN(x):
		return 0
	}
	return int64(x)
}
