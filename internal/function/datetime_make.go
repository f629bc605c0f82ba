package function

import (
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

func datetimeMakingScalars() []Scalar {
	d, n, ts := types.Date, types.Int, types.Timestamp
	zonedMaker := func(t types.Type) binder { return timestampMaker(t, 7) }
	now := taking(0, 0, func(c Call) (Bound, error) { return expand(literalOf(ts, types.IntValue(c.Now.UnixMicro()))) })
	return []Scalar{
		define("current_timestamp(): when the query began.", now, "now"),
		define("localtimestamp(): when the query began, as a timestamp_ntz.",
			shorthand(0, expr.Call("now").Cast(types.TimestampNTZ))),
		define("current_date(): the date on which the query began.", shorthand(0, expr.Call("now").Cast(d)), "curdate"),
		define("current_timezone(): the session's time zone.",
			taking(0, 0, func(c Call) (Bound, error) { return expand(expr.Lit(c.Zone.String())) })),
		define("make_date(year, month, day): a date.",
			byMode(func(p policy) Bound { return checked3(p, makeDate) }, d, n, n, n)),
		define("make_timestamp(year, month, day, hour, minute, second[, zone]): a timestamp. "+
			"It and the five below also take a date and a time of day for the six numbers.",
			ofTimestampType(zonedMaker)),
		define("make_timestamp_ltz(year, month, day, hour, minute, second[, zone]): a timestamp with the session's zone.",
			zonedMaker(ts)),
		define("try_make_timestamp(year, month, day, hour, minute, second[, zone]): a timestamp, "+
			"or null if there is none such.",
			ofTimestampType(zonedMaker)),
		define("try_make_timestamp_ltz(year, month, day, hour, minute, second[, zone]): make_timestamp_ltz, "+
			"or null if there is none such.",
			zonedMaker(ts)),
		define("make_timestamp_ntz(year, month, day, hour, minute, second): a timestamp_ntz.",
			timestampMaker(types.TimestampNTZ, 6)),
		define("try_make_timestamp_ntz(year, month, day, hour, minute, second): a timestamp_ntz, "+
			"or null if there is none such.",
			timestampMaker(types.TimestampNTZ, 6)),
		define("make_ym_interval([years[, months]]): an interval of years and months.",
			defaulting(0, fixed(checked2(orFail, makeMonths), types.YearMonthInterval, n, n), 0, 0)),
		define("make_dt_interval([days[, hours[, minutes[, seconds]]]]): an interval of days to seconds.",
			defaulting(0, fixed(orFail.bound(makeDuration), types.DayTimeInterval, n, n, n, types.Decimal(18, 6)), 0, 0, 0, 0)),
		define("unix_date(date): the days since 1970.", exactlyOf(unchanged, n, d)),
		define("date_from_unix_date(days): the date so many days after 1970-01-01.", fixed(unchanged, d, n)),
		define("unix_seconds(timestamp): the seconds since 1970, rounded down.",
			exactlyOf(countingIn(calendar.Second), types.Long, ts)),
		define("unix_millis(timestamp): the milliseconds since 1970, rounded down.",
			exactlyOf(countingIn(calendar.Millisecond), types.Long, ts)),
		define("unix_micros(timestamp): the microseconds since 1970.", exactlyOf(unchanged, types.Long, ts)),
		define("timestamp_seconds(n): the timestamp n seconds after 1970 began.", taking(1, 1, bindFromSeconds)),
		define("timestamp_millis(n): the timestamp n milliseconds after 1970 began.", fromCount(calendar.Millisecond)),
		define("timestamp_micros(n): the timestamp n microseconds after 1970 began.", fromCount(1)),
		define("from_utc_timestamp(timestamp, zone): the timestamp moved by the zone's offset.",
			shiftingByZone(calendar.ToLocal)),
		define("to_utc_timestamp(timestamp, zone): the timestamp moved back by the zone's offset.",
			shiftingByZone(calendar.ToInstant)),
		define("convert_timezone([from, ]to, timestamp_ntz): what the clocks show in one zone, "+
			"when in another they show the timestamp.",
			byCount(2,
				shorthand(2, expr.Call("convert_timezone", expr.Call("current_timezone"), argument(0), argument(1))),
				fixed(perWorker(convertingZones), types.TimestampNTZ, types.String, types.String, types.TimestampNTZ))),
	}
}

// exactlyOf binds a function whose one argument takes no implicit cast.
func exactlyOf(bound Bound, result, param types.Type) binder {
	return taking(1, 1, func(c Call) (Bound, error) {
		if t := c.Args[0].Type; t.Kind != param.Kind && t.Kind != types.KindVoid {
			return Bound{}, c.unexpected(0, param.String())
		}
		return bound.typed(result, param)
	})
}

var errNoSuchDate = nullUnlessANSI("DATETIME_FIELD_OUT_OF_BOUNDS.WITH_SUGGESTION",
	"year $1, month $2 and day $3 are not a date")

func makeDate(year, month, day int32) (int32, error) {
	date, ok := calendar.ValidDate(int(year), int(month), int(day))
	if !ok {
		return 0, errNoSuchDate
	}
	return int32(date), nil
}

var (
	errNoSuchTime = nullUnlessANSI(errNoSuchDate.class, "the hour, minute or second of a time on $1-$2-$3 is out of range")
	errLeapSecond = nullUnlessANSI("INVALID_FRACTION_OF_SECOND", "second 60 of a time on $1-$2-$3 cannot have a fraction")
)

func makeClock(hour, minute int32, micros int64) (int64, error) {
	switch {
	case micros/calendar.Second == 60 && micros != calendar.Minute:
		return 0, errLeapSecond
	case uint32(hour) > 23 || uint32(minute) > 59 || micros < 0 || micros > calendar.Minute:
		return 0, errNoSuchTime
	}
	return int64(hour)*calendar.Hour + int64(minute)*calendar.Minute + micros, nil
}

func newZones() *lastParsed[*time.Location] {
	return &lastParsed[*time.Location]{parse: calendar.ParseZone}
}

func timestampMaker(result types.Type, most int) binder {
	return func(c Call) (Bound, error) {
		isDateAlone := len(c.Args) == 1 && strings.HasSuffix(c.Name, "make_timestamp")
		if isDateAlone || len(c.Args) == 2 || len(c.Args) == 3 && most == 7 {
			if most == 7 { // Spark's setting for the word TIMESTAMP does not reach these forms
				return bindDateAtTime(c, types.Timestamp)
			}
			return bindDateAtTime(c, result)
		}
		return timestampOfFields(result, most)(c)
	}
}

func timestampOfFields(result types.Type, most int) binder {
	return taking(6, most, func(c Call) (Bound, error) {
		n, p := types.Int, c.policy()
		params := []types.Type{n, n, n, n, n, types.Decimal(16, 6), types.String}[:len(c.Args)]
		return c.signature(perWorker(func() Bound {
			zones := newZones()
			return p.bound(func(out vec, args []vec) error {
				return p.eachRow(out, args, func(i int) error {
					field := func(index int) int32 { return vector.Values[int32](args[index])[i] }
					date, err := makeDate(field(0), field(1), field(2))
					if err != nil {
						return err
					}
					clock, err := makeClock(field(3), field(4), vector.Values[int64](args[5])[i])
					zone := zoneOf(result, c.Zone)
					if err == nil && len(args) == 7 && result.Kind == types.KindTimestamp {
						zone, err = zones.get(vector.Values[string](args[6])[i])
					}
					if err == nil {
						vector.Values[int64](out)[i], err = instantOf(int64(date), clock, zone)
					}
					return err
				})
			})
		}), result, params...)
	})
}

func makeMonths(years, months int32) (int32, error) {
	total := 12*int64(years) + int64(months)
	if total != int64(int32(total)) {
		return 0, errIntervalOverflow
	}
	return int32(total), nil
}

func makeDuration(out vec, args []vec) error {
	return orFail.eachRow(out, args, func(i int) error {
		total := digitsAt(args[3], i)
		for index, unit := range [...]int64{calendar.Day, calendar.Hour, calendar.Minute} {
			total = total.Add(decimal.Mul64(int64(vector.Values[int32](args[index])[i]), unit))
		}
		if !setExact(out, i, total) {
			return errIntervalOverflow
		}
		return nil
	})
}

func countingIn(unit int64) Bound {
	return pure1(func(instant int64) int64 { return calendar.FloorDiv(instant, unit) })
}

func fromCount(unit int64) binder {
	return taking(1, 1, func(c Call) (Bound, error) {
		if _, err := c.integral(0); err != nil {
			return Bound{}, err
		}
		if unit == 1 {
			return unchanged.typed(types.Timestamp, types.Long)
		}
		return checked1(orFail, func(n int64) (int64, error) {
			if !productFits(n, unit) {
				return 0, errDatetimeOverflow
			}
			return n * unit, nil
		}).typed(types.Timestamp, types.Long)
	})
}

func bindFromSeconds(c Call) (Bound, error) {
	t, err := c.number(0)
	switch {
	case err != nil:
		return Bound{}, err
	case t.IsIntegral():
		return fromCount(calendar.Second)(c)
	case t.IsFloating():
		return checked1(orNull, func(seconds float64) (int64, error) {
			if !isFinite(seconds) {
				return 0, errNull
			}
			return toLong(seconds * float64(calendar.Second)), nil
		}).typed(types.Timestamp, types.Double)
	}
	inexact := &problem{errDatetimeOverflow.class,
		"$1 seconds are not a whole number of microseconds within the range of $T"}
	return exactly(orFail, inexact, func(n int128) (int128, bool) {
		micros, ok := n.Shift(6-t.Scale, decimal.Floor)
		back, _ := micros.Shift(t.Scale-6, decimal.Floor)
		return micros, ok && back == n
	}).typed(types.Timestamp, t)
}

func shiftingByZone(shift func(int64, *time.Location) int64) binder {
	return taking(2, 2, func(c Call) (Bound, error) {
		if name, ok := c.constant(1, types.String); ok {
			if zone, err := calendar.ParseZone(name.Text); err == nil {
				bound := pure1(func(instant int64) int64 { return shift(instant, zone) })
				return c.signature(bound.consuming(1), types.Timestamp, types.Timestamp, types.String)
			}
		}
		return c.signature(perWorker(func() Bound {
			zones := newZones()
			return checked2(orFail, func(instant int64, name string) (int64, error) {
				zone, err := zones.get(name)
				if err != nil {
					return 0, err
				}
				return shift(instant, zone), nil
			})
		}), types.Timestamp, types.Timestamp, types.String)
	})
}

func convertingZones() Bound {
	sources, targets := newZones(), newZones()
	return checked3(orFail, func(from, to string, local int64) (int64, error) {
		source, err := sources.get(from)
		if err != nil {
			return 0, err
		}
		target, err := targets.get(to)
		if err != nil {
			return 0, err
		}
		return calendar.ToLocal(calendar.ToInstant(local, source), target), nil
	})
}
