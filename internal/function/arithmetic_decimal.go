package function

import (
	"errors"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

type int128 = decimal.Int128

var errDecimalRange = nullUnlessANSI("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "$1 does not fit in $T")

func isNarrow(t types.Type) bool { return vector.LayoutOf(t) != vector.Int128 }

func (op arithmetic) bindDecimals(c Call, a, b types.Type) (Bound, error) {
	p := c.policy()
	precision, scale := op.idealDecimal(a, b)
	result := coerce.Adjusted(precision, scale)
	switch {
	case op == wholeOver:
		result = types.Long
	case c.ExactDecimals && op == over:
		result = exactQuotient(precision-scale, scale)
	case c.ExactDecimals:
		result = coerce.Bounded(precision, scale)
	}
	exact := op.exactDecimals(p, a, b, result)
	var bound Bound
	switch {
	case op <= minus && isNarrow(result):
		bound = op.addNarrow(decimal.Pow10(scale-a.Scale).Int64(), decimal.Pow10(scale-b.Scale).Int64())
	case op == times && isNarrow(result):
		bound.Kernel = multiplyNarrow
	case op == times && isNarrow(a) && isNarrow(b):
		bound.Kernel = multiplyToWide
	case op == times && result.Scale == scale:
		bound = multiplySmall(exact)
	case op <= minus && precision <= types.MaxPrecision:
		bound = op.addWide(decimal.Pow10(scale-a.Scale), decimal.Pow10(scale-b.Scale))
	default:
		bound = exact
	}
	bound.Fallible = p == orFail && (op >= over || precision > types.MaxPrecision)
	return bound.typed(result, a, b)
}

// exactQuotient shares the digits that a quotient must give up between both sides of its point.
func exactQuotient(whole, scale int) types.Type {
	whole, scale = min(whole, types.MaxPrecision), min(scale, types.MaxPrecision)
	if excess := whole + scale - types.MaxPrecision; excess > 0 {
		return types.Decimal(types.MaxPrecision, scale-excess/2-1)
	}
	return types.Decimal(whole+scale, scale)
}

// idealDecimal returns the precision and scale that a result would have if there were no limit.
func (op arithmetic) idealDecimal(a, b types.Type) (precision, scale int) {
	aWhole, bWhole := a.Precision-a.Scale, b.Precision-b.Scale
	scale = max(a.Scale, b.Scale)
	switch op {
	case plus, minus:
		return max(aWhole, bWhole) + scale + 1, scale
	case times:
		return a.Precision + b.Precision + 1, a.Scale + b.Scale
	case over:
		scale = max(6, a.Scale+b.Precision+1)
		return aWhole + b.Scale + scale, scale
	}
	return min(aWhole, bWhole) + scale, scale
}

func (op arithmetic) addNarrow(aFactor, bFactor int64) Bound {
	if op == minus {
		bFactor = -bFactor
	}
	return Bound{Kernel: func(out vec, args []vec) error {
		results, a, b := operands[int64, int64, int64](out, args)
		a, b = a[:len(results)], b[:len(results)]
		for i := range results {
			results[i] = a[i]*aFactor + b[i]*bFactor
		}
		return nil
	}}
}

func (op arithmetic) addWide(aFactor, bFactor int128) Bound {
	if op == minus {
		bFactor = bFactor.Neg()
	}
	return Bound{NewKernel: func(*Position) Kernel {
		var left, right widener
		return func(out vec, args []vec) error {
			results, a, b := vector.Values[int128](out), left.widen(args[0]), right.widen(args[1])
			for i := range results {
				results[i] = a[i].WrappingMul(aFactor).Add(b[i].WrappingMul(bFactor))
			}
			return nil
		}
	}}
}

func multiplyNarrow(out vec, args []vec) error {
	results, a, b := operands[int64, int64, int64](out, args)
	a, b = a[:len(results)], b[:len(results)]
	for i := range results {
		results[i] = a[i] * b[i]
	}
	return nil
}

func multiplyToWide(out vec, args []vec) error {
	results, a, b := operands[int128, int64, int64](out, args)
	a, b = a[:len(results)], b[:len(results)]
	for i := range results {
		results[i] = decimal.Mul64(a[i], b[i])
	}
	return nil
}

// multiplySmall expects the digits of wide decimals to fit in 64 bits, as they mostly do, and then a product has at
// most 38 digits. A batch in which they do not is multiplied again exactly.
func multiplySmall(exact Bound) Bound {
	return Bound{NewKernel: func(position *Position) Kernel {
		again := exact.NewKernel(position)
		return func(out vec, args []vec) error {
			x, y := args[0], args[1]
			if isNarrow(x.Type) {
				x, y = y, x
			}
			var excess int64
			results := vector.Values[int128](out)
			a := vector.Values[int128](x)[:len(results)]
			if isNarrow(y.Type) {
				for i, b := range vector.Values[int64](y)[:len(results)] {
					excess |= a[i].High ^ a[i].Int64()>>63
					results[i] = decimal.Mul64(a[i].Int64(), b)
				}
			} else {
				for i, b := range vector.Values[int128](y)[:len(results)] {
					excess |= (a[i].High ^ a[i].Int64()>>63) | (b.High ^ b.Int64()>>63)
					results[i] = decimal.Mul64(a[i].Int64(), b.Int64())
				}
			}
			if excess != 0 {
				return again(out, args)
			}
			return nil
		}
	}}
}

func (op arithmetic) exactDecimals(p policy, aType, bType, result types.Type) Bound {
	compute := op.decimalFunc(aType.Scale, bType.Scale, result.Scale)
	overflow := op.overflow(result)
	cause, _ := errors.AsType[*problem](overflow)
	beyond128Bits := &ansiProblem{problem: cause}
	return Bound{NewKernel: func(*Position) Kernel {
		var left, right widener
		return func(out vec, args []vec) error {
			a, b := left.widen(args[0]), right.widen(args[1])
			return p.eachRow(out, args, func(i int) error {
				if op >= over && b[i].IsZero() {
					return op.byZero()
				}
				switch n, ok := compute(a[i], b[i]); {
				case !ok:
					return beyond128Bits
				case !setDigits(out, i, n):
					return overflow
				}
				return nil
			})
		}
	}}
}

func (op arithmetic) decimalFunc(aScale, bScale, scale int) func(a, b int128) (int128, bool) {
	common := max(aScale, bScale)
	aShift, bShift := common-aScale, common-bScale
	switch op {
	case plus, minus:
		return func(a, b int128) (int128, bool) {
			if op == minus {
				b = b.Neg()
			}
			if aScale == scale && bScale == scale {
				return a.AddChecked(b)
			}
			return decimal.Sum(a, aShift, b, bShift, scale-common)
		}
	case times:
		return func(a, b int128) (int128, bool) { return decimal.Multiply(a, b, scale-aScale-bScale) }
	case over:
		return func(a, b int128) (int128, bool) { return decimal.Divide(a, b, scale-aScale+bScale, decimal.HalfUp) }
	case wholeOver:
		return func(a, b int128) (int128, bool) { return decimal.Divide(a, b, bScale-aScale, decimal.Down) }
	}
	return func(a, b int128) (int128, bool) {
		rest := decimal.Remainder(a, aShift, b, bShift)
		if op == positiveModulo && rest.Sign() < 0 && b.Sign() > 0 {
			return decimal.Sum(rest, 0, b, bShift, 0)
		}
		return rest, true
	}
}

// setDigits stores n in a vector of decimals or bigints, and reports whether it fits.
func setDigits(out vec, row int, n int128) bool {
	if out.Layout() == vector.Int128 {
		vector.Values[int128](out)[row] = n
	} else {
		vector.Values[int64](out)[row] = n.Int64()
	}
	if out.Type.Kind != types.KindDecimal {
		return n.IsInt64()
	}
	return n.Fits(out.Type.Precision)
}

// widener reads decimals of either width as 128 bits.
type widener struct{ scratch []int128 }

func (w *widener) widen(v vec) []int128 {
	if v.Layout() == vector.Int128 {
		return vector.Values[int128](v)
	}
	w.scratch = vector.Sized(w.scratch, v.Len)
	widened := w.scratch
	for i, n := range vector.Values[int64](v) {
		widened[i] = decimal.FromInt64(n)
	}
	return widened
}

// digitsAt reads one row of any type that is held as an integer.
func digitsAt(v vec, row int) int128 {
	switch v.Layout() {
	case vector.Bool, vector.Int8:
		return decimal.FromInt64(int64(vector.Values[int8](v)[row]))
	case vector.Int16:
		return decimal.FromInt64(int64(vector.Values[int16](v)[row]))
	case vector.Int32:
		return decimal.FromInt64(int64(vector.Values[int32](v)[row]))
	case vector.Int64:
		return decimal.FromInt64(vector.Values[int64](v)[row])
	}
	return vector.Values[int128](v)[row]
}

// setExact stores n in a vector of any type that is held as an integer, and reports whether it fits.
func setExact(out vec, row int, n int128) bool {
	switch out.Layout() {
	case vector.Int8:
		return setInteger[int8](out, row, n)
	case vector.Int16:
		return setInteger[int16](out, row, n)
	case vector.Int32:
		return setInteger[int32](out, row, n)
	}
	return setDigits(out, row, n)
}

func setInteger[T integer](out vec, row int, n int128) bool {
	vector.Values[T](out)[row] = T(n.Low)
	return decimal.FromInt64(int64(T(n.Low))) == n
}

// exactly makes a kernel from and to types that are held as integers, of whatever widths.
func exactly(p policy, overflow error, f func(int128) (int128, bool)) Bound {
	return p.bound(func(out vec, args []vec) error {
		return p.eachRow(out, args, func(i int) error {
			if n, ok := f(digitsAt(args[0], i)); !ok || !setExact(out, i, n) {
				return overflow
			}
			return nil
		})
	})
}
