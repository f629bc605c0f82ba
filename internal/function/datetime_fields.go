package function

import (
	"slices"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// secondsType holds the seconds of a minute, to the microsecond.
var secondsType = types.Decimal(8, 6)

func datetimeFieldScalars() []Scalar {
	ofDate := func(f func(date int64) int) binder {
		return fixed(pure1(func(date int32) int32 { return int32(f(int64(date))) }), types.Int, types.Date)
	}
	nameOf := func(f func(date int64) string) binder {
		return fixed(pure1(func(date int32) string { return f(int64(date)) }), types.String, types.Date)
	}
	return []Scalar{
		define("year(date): the year.", civilField(0)),
		define("quarter(date): the quarter, from 1 to 4.", civilField(3)),
		define("month(date): the month, from 1 to 12.", civilField(1)),
		define("day(date): the day of the month.", civilField(2), "dayofmonth"),
		define("dayofyear(date): the day of the year, from 1.", ofDate(calendar.DayOfYear)),
		define("dayofweek(date): 1 for Sunday, up to 7 for Saturday.",
			ofDate(func(date int64) int { return calendar.Weekday(date+1) + 1 })),
		define("weekday(date): 0 for Monday, up to 6 for Sunday.", ofDate(calendar.Weekday)),
		define("weekofyear(date): the ISO 8601 week.", ofDate(func(date int64) int {
			_, week := calendar.Week(date)
			return week
		})),
		hidden("year of week", ofDate(func(date int64) int {
			year, _ := calendar.Week(date)
			return year
		})),
		define("dayname(date): the day of the week in three letters.", nameOf(calendar.ShortWeekday)),
		define("monthname(date): the month in three letters.", nameOf(calendar.ShortMonth)),
		define("hour(timestamp): the hour, from 0 to 23.",
			clockField(types.Int, func(clock int64) int32 { return int32(clock / calendar.Hour) })),
		define("minute(timestamp): the minute.",
			clockField(types.Int, func(clock int64) int32 { return int32(clock / calendar.Minute % 60) })),
		define("second(timestamp): the whole second.",
			clockField(types.Int, func(clock int64) int32 { return int32(clock / calendar.Second % 60) })),
		hidden("exact second", clockField(secondsType, func(clock int64) int64 { return clock % calendar.Minute })),
		define("extract(field FROM x): a field of a date, a time, a timestamp or an interval: "+
			"YEAR, YEAROFWEEK, QUARTER, MONTH, WEEK, DAY, DOW, DOW_ISO, DOY, HOUR, MINUTE or SECOND.",
			taking(2, 2, bindExtract), "date_part", "datepart"),
	}
}

// civilField picks the year, the month, the day or the quarter.
func civilField(index int) binder {
	return fixed(Bound{Kernel: func(out vec, args []vec) error {
		results := vector.Values[int32](out)
		for i, date := range vector.Values[int32](args[0])[:len(results)] {
			year, month, day := calendar.Civil(int64(date))
			results[i] = int32([4]int{year, month, day, (month + 2) / 3}[index&3])
		}
		return nil
	}}, types.Int, types.Date)
}

// timestampType returns the kind of timestamp as which an argument is taken.
func (c Call) timestampType(index int) types.Type {
	if t := c.Args[index].Type; t.Kind == types.KindTimestampNTZ {
		return t
	}
	return types.Timestamp
}

func clockField[R integer](result types.Type, f func(clock int64) R) binder {
	return taking(1, 1, func(c Call) (Bound, error) {
		if t := c.Args[0].Type; t.Kind == types.KindTime {
			step := calendar.ClockStep(t.Precision)
			return pure1(func(clock int64) R { return f(clock - clock%step) }).typed(result, t)
		}
		t := c.timestampType(0)
		zone := zoneOf(t, c.Zone)
		return c.signature(pure1(func(instant int64) R {
			_, clock := calendar.Split(calendar.ToLocal(instant, zone))
			return f(clock)
		}), result, t)
	})
}

// extractable lists the spellings of each field, the function that gives it, and its unit if intervals have it.
var extractable = []struct {
	names, function string
	unit            types.Unit
}{
	{"YEAR Y YEARS YR YRS", "year", types.Year},
	{"YEAROFWEEK", "year of week", 0},
	{"QUARTER QTR", "quarter", 0},
	{"MONTH MON MONS MONTHS", "month", types.Month},
	{"WEEK W WEEKS", "weekofyear", 0},
	{"DAY D DAYS", "day", types.Day},
	{"DAYOFWEEK DOW", "dayofweek", 0},
	{"DAYOFWEEK_ISO DOW_ISO", "weekday", 0},
	{"DOY", "dayofyear", 0},
	{"HOUR H HOURS HR HRS", "hour", types.Hour},
	{"MINUTE M MIN MINS MINUTES", "minute", types.Minute},
	{"SECOND S SEC SECONDS SECS", "exact second", types.Second},
}

func bindExtract(c Call) (Bound, error) {
	name, err := c.requireConstant(0)
	if err != nil || !name.Valid {
		return Bound{Expansion: new(literalOf(types.Double, name))}, err
	}
	t := c.Args[1].Type
	for _, field := range extractable {
		switch first, last := t.Units(); {
		case !slices.Contains(strings.Fields(field.names), strings.ToUpper(name.Text)):
		case t.Kind == types.KindCalendarInterval && field.unit > 0:
			return spanField(field.unit, c.argTypes())
		case t.Kind == types.KindCalendarInterval, t.Kind == types.KindTime && field.unit < types.Hour:
		case !t.IsInterval() && field.function == "weekday":
			return expand(expr.Call(field.function, argument(1)).Add(1))
		case !t.IsInterval():
			return expand(expr.Call(field.function, argument(1)))
		case first <= field.unit && field.unit <= last:
			return intervalField(field.unit, c.argTypes(), func(intervals vec, row int) int64 {
				return partOfInterval(digitsAt(intervals, row).Int64(), field.unit)
			})
		}
	}
	return Bound{}, fault.New("INVALID_EXTRACT_FIELD", "a value of type %s has no field %q", t, name.Text)
}

// partOfInterval returns a field of so many months or microseconds. That of seconds is in microseconds.
func partOfInterval(n int64, unit types.Unit) int64 {
	switch unit {
	case types.Year, types.Day:
		return n / calendar.Length(unit)
	case types.Second:
		return n % calendar.Minute
	}
	return n % calendar.Length(unit-1) / calendar.Length(unit)
}

func intervalField(unit types.Unit, params []types.Type, part func(intervals vec, row int) int64) (Bound, error) {
	result := types.Byte
	switch unit {
	case types.Year, types.Day:
		result = types.Int
	case types.Second:
		result = secondsType
	}
	return Bound{Kernel: func(out vec, args []vec) error {
		for i := range out.Len {
			setExact(out, i, decimal.FromInt64(part(args[1], i)))
		}
		return nil
	}}.typed(result, params...)
}
