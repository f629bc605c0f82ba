package function

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func datetimeMovingScalars() []Scalar {
	d, n := types.Date, types.Int
	return []Scalar{
		define("date_add(date, n): the date n days later.", movingDays(1), "dateadd"),
		define("date_sub(date, n): the date n days earlier.", movingDays(-1)),
		define("datediff(end, start): the days from one date to another.",
			fixed(pure2(func(end, start int32) int32 { return end - start }), n, d, d), "date_diff"),
		define("add_months(date, n): the date n months later, or the last day of that month if it is too short.",
			fixed(checked2(orFail, func(date, months int32) (int32, error) {
				return asDate(calendar.AddMonths(int64(date), int64(months)))
			}), d, d, n)),
		define("months_between(end, start[, round]): the months from start to end, with 31 days to a part of one.",
			defaulting(2, bindMonthsBetween, true)),
		define("last_day(date): the last day of the month.", fixed(pure1(lastOfMonth), d, d)),
		define("next_day(date, weekday): the first later date that falls on the weekday, such as 'Mon'.",
			byMode(func(p policy) Bound { return checked2(p, nextWeekday) }, d, d, types.String)),
		define("trunc(date, unit): the first day of the year, quarter, month or week.",
			fixed(perWorker(truncatingDates), d, d, types.String)),
		define("date_trunc(unit, timestamp): the start of the unit, from a year to a microsecond.", bindDateTrunc),
		define("timestampadd(unit, n, timestamp): the timestamp n units later.", taking(3, 3, bindTimestampAdd)),
		define("timestampdiff(unit, start, end): the whole units from start to end.", taking(3, 3, bindTimestampDiff)),
	}
}

func movingDays(sign int32) binder {
	return taking(2, 2, func(c Call) (Bound, error) {
		if days := c.Args[1].Type; days.Kind > types.KindInt && days.Kind != types.KindString {
			return Bound{}, c.unexpected(1, "int")
		}
		if c.ANSIOff && c.Args[1].Type.Kind == types.KindString {
			if err := c.requireWholeText(1); err != nil {
				return Bound{}, err
			}
		}
		return c.signature(pure2(func(date, days int32) int32 { return date + sign*days }), types.Date, types.Date, types.Int)
	})
}

// requireWholeText keeps a string of days from turning into null, or losing its fraction, in silence.
func (c Call) requireWholeText(index int) error {
	value, isConstant := c.Args[index].Constant()
	if !isConstant {
		return c.unexpected(index, "int")
	}
	if _, err := strconv.ParseInt(calendar.Trim(value.Text), 10, 32); err != nil && value.Valid {
		return fault.New("SECOND_FUNCTION_ARGUMENT_NOT_INTEGER", "%.200q is no whole number of days", value.Text)
	}
	return nil
}

func lastOfMonth(date int32) int32 {
	year, month, day := calendar.Civil(int64(date))
	return date + int32(calendar.DaysIn(year, month)-day)
}

var errWeekday = nullUnlessANSI("ILLEGAL_DAY_OF_WEEK", "$2 is not a day of the week")

func nextWeekday(date int32, name string) (int32, error) {
	weekday, ok := calendar.ParseWeekday(name)
	if !ok {
		return 0, errWeekday
	}
	return date + 1 + int32(weekday+6-calendar.Weekday(int64(date)))%7, nil
}

func bindMonthsBetween(c Call) (Bound, error) {
	place := func(instant int64) (months, day int, isLast bool, seconds int64) {
		date, _ := calendar.Split(calendar.ToLocal(instant, c.Zone))
		year, month, day := calendar.Civil(date)
		sinceMidnight := instant - calendar.ToInstant(date*calendar.Day, c.Zone)
		return 12*year + month, day, day == calendar.DaysIn(year, month), int64(day)*86400 + sinceMidnight/calendar.Second
	}
	return c.signature(pure3(func(end, start int64, rounded bool) float64 {
		endMonths, endDay, endIsLast, endSeconds := place(end)
		startMonths, startDay, startIsLast, startSeconds := place(start)
		months := float64(endMonths - startMonths)
		if endDay == startDay || endIsLast && startIsLast {
			return months
		}
		months += float64(endSeconds-startSeconds) / (31 * 86400)
		if rounded {
			return math.Floor(float64(months*1e8)+0.5) / 1e8
		}
		return months
	}), types.Double, types.Timestamp, types.Timestamp, types.Boolean)
}

// period is a unit of time, as either months or microseconds. The zero period is no unit.
type period struct{ months, micros int64 }

const week = 7 * calendar.Day

var periods = map[string]period{
	"YEAR": {months: 12}, "YYYY": {months: 12}, "YY": {months: 12}, "QUARTER": {months: 3},
	"MONTH": {months: 1}, "MON": {months: 1}, "MM": {months: 1}, "WEEK": {micros: week},
	"DAY": {micros: calendar.Day}, "DD": {micros: calendar.Day}, "HOUR": {micros: calendar.Hour},
	"MINUTE": {micros: calendar.Minute}, "SECOND": {micros: calendar.Second},
	"MILLISECOND": {micros: calendar.Millisecond}, "MICROSECOND": {micros: 1},
}

func findPeriod(name string) (period, error) { return periods[strings.ToUpper(name)], nil }

// firstDay returns the date on which the period around a date begins.
func (p period) firstDay(date int64) int64 {
	switch {
	case p.micros == week:
		return date - int64(calendar.Weekday(date))
	case p.months == 0:
		return date
	}
	year, month, _ := calendar.Civil(date)
	return calendar.Date(year, month-int(uint32(month-1)%uint32(p.months)), 1)
}

func truncatingDates() Bound {
	units := lastParsed[period]{parse: findPeriod}
	return checked2(orNull, func(date int32, name string) (int32, error) {
		unit, _ := units.get(name)
		if unit.months == 0 && unit.micros != week {
			return 0, errNull
		}
		return int32(unit.firstDay(int64(date))), nil
	})
}

func bindDateTrunc(c Call) (Bound, error) {
	bound := perWorker(func() Bound { return truncatingInstants(c.Zone) })
	return c.signature(bound, types.Timestamp, types.String, types.Timestamp)
}

func truncatingInstants(zone *time.Location) Bound {
	units := lastParsed[period]{parse: findPeriod}
	return checked2(orNull, func(name string, instant int64) (int64, error) {
		unit, _ := units.get(name)
		local := calendar.ToLocal(instant, zone)
		switch {
		case unit == period{}:
			return 0, errNull
		case unit.months == 0 && unit.micros < week:
			return calendar.ToInstantNear(local-calendar.FloorMod(local, unit.micros), instant, zone), nil
		}
		return instantOf(unit.firstDay(calendar.FloorDiv(local, calendar.Day)), 0, zone)
	})
}

// unit returns the period that a call's first argument names.
func (c Call) unit() (period, error) {
	name, _ := c.constant(0, types.String)
	if strings.EqualFold(name.Text, "DAYOFYEAR") {
		name.Text = "DAY"
	}
	unit, _ := findPeriod(name.Text)
	if unit == (period{}) {
		return unit, fault.New("INVALID_PARAMETER_VALUE.DATETIME_UNIT", "%q is not a constant unit from YEAR to MICROSECOND",
			name.Text)
	}
	return unit, nil
}

func bindTimestampAdd(c Call) (Bound, error) {
	unit, err := c.unit()
	if err != nil {
		return Bound{}, err
	}
	t := c.timestampType(2)
	zone := zoneOf(t, c.Zone)
	overflow := &problem{errDatetimeOverflow.class, "$3 moved by $2 of $1 is beyond the range of $T"}
	return c.signature(checked3(orFail, func(_ string, n, instant int64) (int64, error) {
		months, micros := n*unit.months, decimal.Mul64(n, unit.micros)
		if !micros.IsInt64() || unit.months != 0 && n != int64(int32(n)) {
			return 0, overflow
		}
		// Days follow the clock. Shorter units are elapsed time, however many there are.
		days, elapsed := int64(0), micros.Int64()
		if unit.micros >= calendar.Day {
			days, elapsed = elapsed/calendar.Day, 0
		}
		moved, err := moveInstant(instant, months, days, elapsed, zone)
		if err != nil {
			return 0, overflow
		}
		return moved, nil
	}), t, types.String, types.Long, t)
}

func bindTimestampDiff(c Call) (Bound, error) {
	unit, err := c.unit()
	if err != nil {
		return Bound{}, err
	}
	if unit.micros == 0 && unit.months > 1 {
		return expand(expr.Call("div", c.with(0, expr.Lit("MONTH")), unit.months))
	}
	return c.signature(pure3(func(_ string, start, end int64) int64 {
		start, end = calendar.ToLocal(start, c.Zone), calendar.ToLocal(end, c.Zone)
		if unit.months == 0 {
			return (end - start) / unit.micros
		}
		return wholeMonths(start, end)
	}), types.Long, types.String, types.Timestamp, types.Timestamp)
}

// wholeMonths counts a month once the day and the time of day have come round again.
func wholeMonths(start, end int64) int64 {
	startDate, startClock := calendar.Split(start)
	endDate, endClock := calendar.Split(end)
	if endDate > startDate && endClock < startClock {
		endDate--
	} else if endDate < startDate && endClock > startClock {
		endDate++
	}
	packed := func(date int64) int64 {
		year, month, day := calendar.Civil(date)
		return int64(12*year+month)*32 + int64(day)
	}
	return (packed(endDate) - packed(startDate)) / 32
}
