package function

import (
	"math"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/types"
)

var (
	errIntervalByZero   = &problem{"INTERVAL_DIVIDED_BY_ZERO", errDivideByZero.message}
	errIntervalOverflow = &problem{"INTERVAL_ARITHMETIC_OVERFLOW.WITHOUT_SUGGESTION", "the result overflows $T"}
)

// bindTemporal binds arithmetic of which an operand is a date, a timestamp or an interval.
func (op arithmetic) bindTemporal(c Call) (Bound, error) {
	a, b := c.Args[0].Type, c.Args[1].Type
	isLoose := func(t types.Type) bool { return t.Kind == types.KindVoid || t.Kind == types.KindString }
	switch {
	case c.ANSIOff && op <= minus && takesTextForNumber(a, b):
		return Bound{}, c.mismatch("UNEXPECTED_INPUT_TYPE", "with ANSI off a string here is a double, so cast it")
	case op == plus && b.IsDatetime() && !a.IsDatetime(),
		op == plus && a.IsInterval() && b.Kind == types.KindString,
		op == times && b.IsInterval() && !a.IsInterval():
		return expand(expr.Call(c.Name, argument(1), argument(0)))
	case op <= minus && a.IsDatetime() && b.IsInterval():
		return op.bindMove(c, a, b)
	case op <= minus && a.Kind == types.KindString && b.Kind == types.KindDayTimeInterval:
		return expand(expr.Call(c.Name, argument(0).Cast(types.Timestamp), argument(1)).Cast(types.String))
	case op == plus && a.IsDatetime() && b.Kind == types.KindVoid:
		return op.bindMove(c, a, types.DayTimeInterval)
	case op == minus && (a.IsDatetime() || isLoose(a)) && (b.IsDatetime() || isLoose(b)):
		return bindElapsed(c)
	case op <= minus && a.Kind == types.KindDate && !b.IsDatetime():
		return op.bindAddDays(c)
	case (op == times || op == over) && a.IsInterval() && (b.IsNumeric() || isLoose(b)):
		return op.bindScaleInterval(c)
	}
	t, ok := c.rules().Operands(a, b)
	switch {
	case !ok:
		return Bound{}, c.mismatch("BINARY_OP_DIFF_TYPES", "the operands have no common type")
	case t.IsInterval() && op <= minus:
		return op.onIntegers(t, c.policy()).typed(t, t, t)
	case t.IsInterval() && (op == over || op == wholeOver):
		return op.bindIntervalRatio(c.policy(), t)
	}
	return Bound{}, c.mismatch("BINARY_OP_WRONG_TYPE", op.String()+" does not take these types")
}

// takesTextForNumber reports whether a string is added to a time or subtracted from one, or the other way round.
// Only a date can be subtracted from a string.
func takesTextForNumber(a, b types.Type) bool {
	return a.IsDatetime() && b.Kind == types.KindString ||
		a.Kind == types.KindString && b.IsDatetime() && b.Kind != types.KindDate
}

func (op arithmetic) sign() int64 { return 1 - 2*int64(op-plus) }

func (op arithmetic) bindAddDays(c Call) (Bound, error) {
	days := c.Args[1].Type
	if days.Kind > types.KindInt && days.Kind != types.KindString || days.Kind == types.KindBoolean {
		return Bound{}, c.unexpected(1, "int")
	}
	bound := op.onIntegers(types.Int, c.policy())
	return c.signature(bound, types.Date, types.Date, types.Int)
}

func (op arithmetic) bindMove(c Call, t, interval types.Type) (Bound, error) {
	p, sign := c.policy(), op.sign()
	first, last := interval.Units()
	switch {
	case t.Kind != types.KindDate:
	case first <= types.Month:
		return checked2(p, func(date, months int32) (int32, error) {
			return asDate(calendar.AddMonths(int64(date), sign*int64(months)))
		}).typed(t, t, interval)
	case last == types.Day:
		return checked2(p, func(date int32, micros int64) (int32, error) {
			return asDate(int64(date) + sign*(micros/calendar.Day))
		}).typed(t, t, interval)
	default:
		t = types.Timestamp
	}
	zone := zoneOf(t, c.Zone)
	if first <= types.Month {
		return checked2(p, func(instant int64, months int32) (int64, error) {
			return moveInstant(instant, sign*int64(months), 0, 0, zone)
		}).typed(t, t, interval)
	}
	return checked2(p, func(instant, micros int64) (int64, error) {
		return moveInstant(instant, 0, sign*(micros/calendar.Day), sign*(micros%calendar.Day), zone)
	}).typed(t, t, interval)
}

func asDate(days int64) (int32, error) {
	if days != int64(int32(days)) {
		return 0, errOverflow
	}
	return int32(days), nil
}

// moveInstant adds months and days on the zone's calendar, and then microseconds as they pass.
func moveInstant(instant, months, days, micros int64, zone *time.Location) (int64, error) {
	if months != 0 || days != 0 {
		date, clock := calendar.Split(calendar.ToLocal(instant, zone))
		if months != 0 {
			date = calendar.AddMonths(date, months)
		}
		local, ok := calendar.Join(date+days, clock)
		if !ok {
			return 0, errDatetimeOverflow
		}
		instant = calendar.ToInstantNear(local, instant, zone)
	}
	if moved := instant + micros; (moved < instant) == (micros < 0) {
		return moved, nil
	}
	return 0, errDatetimeOverflow
}

func bindElapsed(c Call) (Bound, error) {
	t, _ := coerce.ANSI.Common(c.argTypes()...)
	if t.Kind == types.KindDate {
		return checked2(c.policy(), func(end, start int32) (int64, error) {
			return asLong(decimal.Mul64(int64(end)-int64(start), calendar.Day))
		}).typed(types.Interval(types.Day, types.Day), t, t)
	}
	zone := zoneOf(t, c.Zone)
	return checked2(c.policy(), func(end, start int64) (int64, error) {
		return asLong(decimal.FromInt64(calendar.ToLocal(end, zone)).Sub(decimal.FromInt64(calendar.ToLocal(start, zone))))
	}).typed(types.DayTimeInterval, t, t)
}

func asLong(n int128) (int64, error) {
	if !n.IsInt64() {
		return 0, errOverflow
	}
	return n.Int64(), nil
}

func (op arithmetic) bindScaleInterval(c Call) (Bound, error) {
	p, result := c.policy(), types.Type{Kind: c.Args[0].Type.Kind}
	factor, _ := c.number(1)
	if factor.IsFloating() {
		factor = types.Double
	}
	return p.bound(func(out vec, args []vec) error {
		return p.eachRow(out, args, func(i int) error {
			n, err := op.scaleInterval(digitsAt(args[0], i), args[1], i)
			if err == nil && !setExact(out, i, n) {
				return errIntervalOverflow
			}
			return err
		})
	}).typed(result, c.Args[0].Type, factor)
}

func (op arithmetic) scaleInterval(n int128, factors vec, row int) (int128, error) {
	var ok bool
	if factors.Type.IsFloating() {
		factor := vector.Values[float64](factors)[row]
		scaled := float64(n.Int64()) * factor
		if op == over {
			scaled = float64(n.Int64()) / factor
			if factor == 0 {
				return n, errIntervalByZero
			}
		}
		n = decimal.FromInt64(toLong(math.Round(scaled)))
		ok = math.Abs(scaled) < 1<<63
	} else {
		factor := digitsAt(factors, row)
		switch {
		case op == times:
			n, ok = decimal.Multiply(n, factor, -factors.Type.Scale)
		case factor.IsZero():
			return n, errIntervalByZero
		default:
			n, ok = decimal.Divide(n, factor, factors.Type.Scale, decimal.HalfUp)
		}
	}
	if !ok {
		return n, errIntervalOverflow
	}
	return n, nil
}

func (op arithmetic) bindIntervalRatio(p policy, t types.Type) (Bound, error) {
	result := types.Long
	if op == over {
		result = types.Double
	}
	return p.bound(func(out vec, args []vec) error {
		return p.eachRow(out, args, func(i int) error {
			switch a, b := digitsAt(args[0], i).Int64(), digitsAt(args[1], i).Int64(); {
			case b == 0 && op == wholeOver:
				return errDivideByZero
			case b == 0:
				return errIntervalByZero
			case op == over:
				vector.Values[float64](out)[i] = float64(a) / float64(b)
			case a == math.MinInt64 && b == -1:
				return errOverflow
			default:
				vector.Values[int64](out)[i] = a / b
			}
			return nil
		})
	}).typed(result, t, t)
}
