package function

import (
	"math"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

func arithmeticScalars() []Scalar {
	return []Scalar{
		operator("+", "a + b: the sum of numbers or intervals, or a date or timestamp moved forward.", plus.binder()),
		operator("-", "a - b: the difference of numbers, intervals, dates or timestamps.", minus.binder()),
		operator("*", "a * b: the product of numbers, or of an interval and a number.", times.binder()),
		operator("/", "a / b: the quotient, as a double unless it is of decimals or of an interval.", over.binder()),
		operator("%", "a % b: the remainder, with the sign of a.", modulo.binder(), "mod"),
		operator("div", "a div b: the whole part of the quotient, as a bigint.", wholeOver.binder()),
		define("pmod(a, b): the remainder, moved up by b if it is negative.", positiveModulo.binder()),
		define("try_add(a, b): a + b, or null on overflow.", plus.binder()),
		define("try_subtract(a, b): a - b, or null on overflow.", minus.binder()),
		define("try_multiply(a, b): a * b, or null on overflow.", times.binder()),
		define("try_divide(a, b): a / b, or null if b is 0.", over.binder()),
		define("try_mod(a, b): a % b, or null if b is 0.", modulo.binder()),
		define("negative(x): -x.", taking(1, 1, bindSign)),
		define("positive(x): +x, which is x.", taking(1, 1, bindSign)),
		define("abs(x): a number or an interval without its sign.", taking(1, 1, bindSign)),
	}
}

type arithmetic uint8

const (
	plus arithmetic = iota
	minus
	times
	over
	wholeOver
	modulo
	positiveModulo
)

func (op arithmetic) String() string { return [...]string{"+", "-", "*", "/", "div", "%", "pmod"}[op] }

var (
	errDivideByZero    = nullUnlessANSI("DIVIDE_BY_ZERO", "$1 is divided by zero; try_divide gives null instead")
	errRemainderByZero = nullUnlessANSI("REMAINDER_BY_ZERO", "$1 has no remainder by zero; try_mod gives null instead")
	errOverflow        = &problem{"ARITHMETIC_OVERFLOW", "the result for $1 overflows $T"}
	errIntegerOverflow = wrapsUnlessANSI(errOverflow.class, errOverflow.message)
)

func (op arithmetic) overflow(t types.Type) error {
	message := "$1 " + op.String() + " $2 overflows $T; cast to a wider type, or use a try_ function to get null"
	switch {
	case t.IsInterval():
		return &problem{"INTERVAL_ARITHMETIC_OVERFLOW.WITH_SUGGESTION", message}
	case t.Kind == types.KindDecimal:
		return nullUnlessANSI(errDecimalRange.class, message)
	case t.Kind < types.KindInt:
		return wrapsUnlessANSI("BINARY_ARITHMETIC_OVERFLOW", message)
	}
	return wrapsUnlessANSI(errOverflow.class, message)
}

func (op arithmetic) binder() binder { return taking(2, 2, op.bind) }

func (op arithmetic) bind(c Call) (Bound, error) {
	a, b := c.Args[0].Type, c.Args[1].Type
	if a.Kind == types.KindCalendarInterval || b.Kind == types.KindCalendarInterval {
		return op.bindSpans(c)
	}
	if a.Kind == types.KindTime || b.Kind == types.KindTime {
		return op.bindTimes(c)
	}
	if a.IsDatetime() || b.IsDatetime() || a.IsInterval() || b.IsInterval() {
		return op.bindTemporal(c)
	}
	t, ok := c.rules().Operands(a, b)
	if t.Kind == types.KindVoid {
		t = types.Double
		if op == wholeOver {
			t = types.Long
		}
	}
	switch {
	case !ok:
		return Bound{}, c.mismatch("BINARY_OP_DIFF_TYPES", "the operands have no common type")
	case !t.IsNumeric() || op == wholeOver && t.IsFloating():
		return Bound{}, c.mismatch("BINARY_OP_WRONG_TYPE", op.String()+" does not take these types")
	case t.Kind == types.KindDecimal:
		return op.bindDecimals(c, c.Args[0].asDecimal(t), c.Args[1].asDecimal(t))
	case op == over && t.IsIntegral() && (a.Kind == types.KindString || b.Kind == types.KindString):
		// The string must first read as an integer.
		return expand(expr.Call(c.Name, argument(0).Cast(t), argument(1).Cast(t)))
	case op == over:
		t = types.Double
	case op == wholeOver:
		t = types.Long
	}
	var bound Bound
	if t.IsFloating() {
		bound = byFloat(t, floatArithmetic[float32], floatArithmetic[float64])(op, c.policy())
	} else {
		bound = c.policy().ansiOnly(op.onIntegers(t, c.policy()))
	}
	if op >= over && c.Args[1].isSafeDivisor() {
		bound.Fallible = false
	}
	return bound.typed(t, t, t)
}

// isSafeDivisor reports whether the argument is a literal above zero.
func (a Arg) isSafeDivisor() bool {
	if !a.IsLiteral {
		return false
	}
	value, _ := a.Constant()
	return value.Low > 0
}

// asDecimal returns the type of an argument among decimals. An integer literal has only the digits that it needs.
func (a Arg) asDecimal(ifVoid types.Type) types.Type {
	if a.Type.Kind == types.KindVoid {
		return ifVoid
	}
	if a.IsLiteral && a.Type.IsIntegral() && a.Type.Kind != types.KindByte {
		if value, _ := a.Constant(); value.Valid {
			return types.Decimal(decimal.FromInt64(value.Low).Digits(), 0)
		}
	}
	return coerce.AsDecimal(a.Type)
}

func (op arithmetic) onIntegers(t types.Type, p policy) Bound {
	build := byInteger(t,
		integerArithmetic[int8], integerArithmetic[int16], integerArithmetic[int32], integerArithmetic[int64])
	return build(op, p, op.overflow(t))
}

// integerArithmetic computes a whole batch without a branch, and only if something may have overflowed goes over it
// again to find the rows.
func integerArithmetic[T integer](op arithmetic, p policy, overflow error) Bound {
	if op >= over {
		return integerDivision[T](op, p, overflow)
	}
	loop := [...]func(results, a, b []T) bool{simd.Add[T], simd.Subtract[T], multiplyIntegers[T]}[op]
	return p.bound(func(out vec, args []vec) error {
		results, a, b := operands[T, T, T](out, args)
		if loop(results, a, b) {
			return nil
		}
		return p.eachRow(out, args, func(i int) error {
			if !loop(results[i:i+1], a[i:], b[i:]) && (op != times || !productFits(a[i], b[i])) {
				return overflow
			}
			return nil
		})
	})
}

// multiplyIntegers reports whether bounds on the sizes of the operands rule out an overflow.
func multiplyIntegers[T integer](results, a, b []T) bool {
	var aBits, bBits int64
	a, b = a[:len(results)], b[:len(results)]
	for i := range results {
		x, y := int64(a[i]), int64(b[i])
		aBits |= x ^ x>>63
		bBits |= y ^ y>>63
		results[i] = T(x * y)
	}
	return T(aBits+1) > 0 && T(bBits+1) > 0 && productFits(T(aBits+1), T(bBits+1))
}

func productFits[T integer](a, b T) bool {
	return decimal.Mul64(int64(a), int64(b)) == decimal.FromInt64(int64(a*b))
}

func integerDivision[T integer](op arithmetic, p policy, overflow error) Bound {
	return p.bound(func(out vec, args []vec) error {
		results, a, b := operands[T, T, T](out, args)
		for i, x := range a {
			var err error
			switch y := b[i]; {
			case y == 0:
				err = op.byZero()
			case op == wholeOver:
				if results[i] = x / y; x&y&results[i] < 0 {
					err = overflow
				}
			case op == positiveModulo && x < 0:
				results[i] = positiveRemainder(x%y, y)
			default:
				results[i] = x % y
			}
			if err != nil {
				if err = p.reject(out, args, i, err); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// positiveRemainder adds as Java does, which widens small integers to 32 bits and lets larger ones wrap.
func positiveRemainder[T integer](rest, divisor T) T {
	if wide := int64(rest) + int64(divisor); wide >= 2*math.MinInt16 && wide < 0 {
		return T(wide % int64(divisor))
	}
	return (rest + divisor) % divisor
}

func (op arithmetic) byZero() error {
	if op >= modulo {
		return errRemainderByZero
	}
	return errDivideByZero
}

func floatArithmetic[T float](op arithmetic, p policy) Bound {
	return Bound{Fallible: op >= over && p == orFail, Kernel: func(out vec, args []vec) error {
		results, a, b := operands[T, T, T](out, args)
		computeFloats(op, results, a, b)
		if op < over || !slices.Contains(b, 0) {
			return nil
		}
		return p.eachRow(out, args, func(i int) error {
			if b[i] == 0 {
				return op.byZero()
			}
			return nil
		})
	}}
}

func computeFloats[T float](op arithmetic, results, a, b []T) {
	a, b = a[:len(results)], b[:len(results)]
	switch op {
	case plus:
		for i := range results {
			results[i] = a[i] + b[i]
		}
	case minus:
		for i := range results {
			results[i] = a[i] - b[i]
		}
	case times:
		for i := range results {
			results[i] = a[i] * b[i]
		}
	case over:
		for i := range results {
			results[i] = a[i] / b[i]
		}
	default:
		for i := range results {
			if results[i] = T(math.Mod(float64(a[i]), float64(b[i]))); op == positiveModulo && results[i] < 0 {
				results[i] = T(math.Mod(float64(results[i]+b[i]), float64(b[i])))
			}
		}
	}
}

func bindSign(c Call) (Bound, error) {
	if c.Args[0].Type.Kind == types.KindCalendarInterval && c.Name != "abs" {
		return bindSpanSign(c)
	}
	t, err := c.number(0)
	if c.Args[0].Type.IsInterval() {
		t = c.Args[0].Type
	} else if err != nil {
		return Bound{}, err
	}
	var bound Bound
	switch negate := c.Name == "negative"; {
	case c.Name == "positive":
		bound = unchanged
	case t.IsFloating():
		bound = byFloat(t, floatSign[float32], floatSign[float64])(negate)
	case vector.LayoutOf(t) != vector.Int128:
		var overflow error = errIntegerOverflow
		if t.IsInterval() {
			overflow = errOverflow
		}
		build := byInteger(t, integerSign[int8], integerSign[int16], integerSign[int32], integerSign[int64])
		bound = build(negate, c.policy(), overflow)
		bound.Fallible = t.IsInterval() || t.IsIntegral() && !c.ANSIOff
	case negate:
		bound = pure1(decimal.Int128.Neg)
	default:
		bound = pure1(decimal.Int128.Abs)
	}
	return bound.typed(t, t)
}

func floatSign[T float](negate bool) Bound {
	if negate {
		return pure1(func(x T) T { return -x })
	}
	return pure1(func(x T) T { return T(math.Abs(float64(x))) })
}

func integerSign[T integer](negate bool, p policy, overflow error) Bound {
	return p.bound(func(out vec, args []vec) error {
		results := vector.Values[T](out)
		if !negate && simd.Abs(results, vector.Values[T](args[0])) {
			return nil
		}
		for i, x := range vector.Values[T](args[0]) {
			results[i] = -x
			if !negate {
				results[i] = max(x, -x)
			}
			if x&-x >= 0 {
				continue
			}
			if err := p.reject(out, args, i, overflow); err != nil {
				return err
			}
		}
		return nil
	})
}
