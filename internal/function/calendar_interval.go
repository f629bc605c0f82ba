package function

import (
	"math"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

func calendarIntervalScalars() []Scalar {
	return []Scalar{
		define("make_interval([years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]]): "+
			"an interval of months, days and time.", defaulting(0, bindMakeSpan, 0, 0, 0, 0, 0, 0, 0)),
		define("try_make_interval(years[, months[, weeks[, days[, hours[, minutes[, seconds]]]]]]): make_interval, "+
			"or null on overflow.", defaulting(1, bindMakeSpan, 0, 0, 0, 0, 0, 0)),
	}
}

var (
	errSpanTooLong  = nullUnlessANSI(errOverflow.class, "the interval is too long")
	errSpanOverflow = wrapsUnlessANSI(errOverflow.class, errOverflow.message)
	errSpanByZero   = nullUnlessANSI(errIntervalByZero.class, "$1 is divided by zero; try_divide gives null instead")
	errTimeOnDate   = &problem{"INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
		"the hours, minutes and seconds of $2 cannot be added to a date; cast it to a timestamp"}
)

func bindMakeSpan(c Call) (Bound, error) {
	n, p := types.Int, c.policy()
	return c.signature(p.ansiOnly(p.bound(func(out vec, args []vec) error {
		return p.eachRow(out, args, func(i int) error {
			field := func(index int) int64 { return int64(vector.Values[int32](args[index])[i]) }
			micros := decimal.Mul64(60*field(4)+field(5), calendar.Minute).Add(digitsAt(args[6], i))
			span, fits := calendar.NewSpan(12*field(0)+field(1), 7*field(2)+field(3), micros)
			if !fits {
				return errSpanTooLong
			}
			vector.Values[int128](out)[i] = span.Held()
			return nil
		})
	})), types.CalendarInterval, n, n, n, n, n, n, types.Decimal(18, 6))
}

// parseSpan gives null for other text in either mode, as Spark does.
func parseSpan(text string) (int128, error) {
	span, ok := calendar.ParseSpan(text)
	if !ok {
		return int128{}, errNull
	}
	return span.Held(), nil
}

// bindSpans binds arithmetic of which an operand is an interval of months, days and time.
func (op arithmetic) bindSpans(c Call) (Bound, error) {
	a, b, p := c.Args[0].Type, c.Args[1].Type, c.policy()
	span, isFirst := types.CalendarInterval, a.Kind == types.KindCalendarInterval
	isLoose := func(t types.Type) bool { return t.Kind == types.KindVoid || t.Kind == types.KindString }
	switch {
	case op == plus && (b.IsDatetime() || b.Kind == types.KindString), op == times && !isFirst:
		return expand(expr.Call(c.Name, argument(1), argument(0)))
	case op <= minus && a.Kind == types.KindString:
		return expand(expr.Call(c.Name, argument(0).Cast(types.Timestamp), argument(1)).Cast(types.String))
	case op <= minus && a.Kind == types.KindDate:
		return op.moveDateBySpan(p, c.ANSIOff, c.Zone).typed(a, a, span)
	case op <= minus && a.IsDatetime():
		zone := zoneOf(a, c.Zone)
		return checked2(p, func(instant int64, held int128) (int64, error) {
			return op.moveBySpan(instant, calendar.SpanOf(held), zone)
		}).typed(a, a, span)
	case op <= minus && (a.Kind == b.Kind || a.Kind == types.KindVoid || b.Kind == types.KindVoid):
		return p.ansiOnly(checked2(p, op.addSpans)).typed(span, span, span)
	case (op == times || op == over) && isFirst && (b.IsNumeric() || isLoose(b)):
		return p.ansiOnly(checked2(p, op.scaleSpan)).typed(span, span, types.Double)
	}
	return Bound{}, c.mismatch("UNEXPECTED_INPUT_TYPE", op.String()+" does not take these types")
}

func (op arithmetic) moveBySpan(instant int64, s calendar.Span, zone *time.Location) (int64, error) {
	sign := op.sign()
	// The months may end in an hour that the clocks skip, and the days then count from the hour after it.
	instant, err := moveInstant(instant, sign*int64(s.Months), 0, 0, zone)
	if err != nil {
		return 0, err
	}
	return moveInstant(instant, 0, sign*int64(s.Days), sign*s.Micros, zone)
}

func (op arithmetic) moveDateBySpan(p policy, takesTime bool, zone *time.Location) Bound {
	return checked2(p, func(date int32, held int128) (int32, error) {
		s := calendar.SpanOf(held)
		if s.Micros == 0 {
			return asDate(calendar.AddMonths(int64(date), op.sign()*int64(s.Months)) + op.sign()*int64(s.Days))
		}
		if !takesTime {
			return 0, errTimeOnDate
		}
		instant, err := instantOf(int64(date), 0, zone)
		if err == nil {
			instant, err = op.moveBySpan(instant, s, zone)
		}
		return int32(calendar.FloorDiv(calendar.ToLocal(instant, zone), calendar.Day)), err
	})
}

func (op arithmetic) addSpans(x, y int128) (int128, error) {
	a, b, sign := calendar.SpanOf(x), calendar.SpanOf(y), op.sign()
	sum, fits := calendar.NewSpan(int64(a.Months)+sign*int64(b.Months), int64(a.Days)+sign*int64(b.Days),
		decimal.FromInt64(a.Micros).Add(decimal.Mul64(sign, b.Micros)))
	if !fits {
		return sum.Held(), errSpanOverflow
	}
	return sum.Held(), nil
}

// scaleSpan drops the fraction of a month, and adds that of a day to the time.
func (op arithmetic) scaleSpan(held int128, factor float64) (int128, error) {
	if op == over && factor == 0 {
		return held, errSpanByZero
	}
	scale := func(n int64) float64 {
		if op == over {
			return float64(n) / factor
		}
		return float64(n) * factor
	}
	s := calendar.SpanOf(held)
	months, monthsErr := truncated[int32](scale(int64(s.Months)))
	exactDays := scale(int64(s.Days))
	days, daysErr := truncated[int32](exactDays)
	micros := scale(s.Micros) + float64(float64(calendar.Day)*(exactDays-float64(days)))
	held = calendar.Span{Months: months, Days: days, Micros: toLong(math.Floor(micros + 0.5))}.Held()
	if monthsErr != nil || daysErr != nil {
		return held, errSpanOverflow
	}
	return held, nil
}

func bindSpanSign(c Call) (Bound, error) {
	bound := unchanged
	if c.Name == "negative" {
		bound = c.policy().ansiOnly(checked1(c.policy(), func(held int128) (int128, error) {
			return minus.addSpans(int128{}, held)
		}))
	}
	return bound.typed(types.CalendarInterval, types.CalendarInterval)
}

// spanField is extract, for which each 24 hours count as a day.
func spanField(unit types.Unit, params []types.Type) (Bound, error) {
	return intervalField(unit, params, func(spans vec, row int) int64 {
		s := calendar.SpanOf(vector.Values[int128](spans)[row])
		switch unit {
		case types.Year:
			return int64(s.Months / 12)
		case types.Month:
			return int64(s.Months % 12)
		case types.Day:
			return int64(s.Days) + s.Micros/calendar.Day
		}
		return partOfInterval(s.Micros, unit)
	})
}
