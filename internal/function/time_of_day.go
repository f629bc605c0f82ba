package function

import (
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// timeType is what TIME means with no precision.
var timeType = types.Time(types.MaxTimePrecision)

func timeOfDayScalars() []Scalar {
	const units = "HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND"
	return []Scalar{
		define("current_time([precision]): the time of day at which the query began.",
			defaulting(0, bindCurrentTime, types.MaxTimePrecision)),
		define("make_time(hour, minute, second): a time of day.",
			fixed(checked3(orFail, makeTime), timeType, types.Int, types.Int, types.Decimal(16, 6))),
		define("to_time(text[, pattern]): the text read as a time of day.", taking(1, 2, bindToTime)),
		define("try_to_time(text[, pattern]): the text read as a time of day, or null if it is none.",
			taking(1, 2, bindToTime)),
		define("time_diff(unit, start, end): the whole units from one time of day to another: "+units+".",
			taking(3, 3, bindTimeDiff)),
		define("time_trunc(unit, time): the time of day, rounded down to a whole "+units+".", taking(2, 2, bindTimeTrunc)),
	}
}

// time returns the type as which an argument is taken that must be a time of day.
func (c Call) time(index int) (types.Type, error) {
	switch t := c.Args[index].Type; t.Kind {
	case types.KindTime:
		return t, nil
	case types.KindVoid:
		return timeType, nil
	}
	return types.Void, c.unexpected(index, "time")
}

func bindCurrentTime(c Call) (Bound, error) {
	precision, err := c.requireConstant(0)
	if err != nil {
		return Bound{}, err
	}
	if !c.Args[0].Type.IsIntegral() {
		return Bound{}, c.unexpected(0, "int")
	}
	if !precision.Valid || precision.Low < 0 || precision.Low > types.MaxTimePrecision {
		return Bound{}, fault.New("DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE", "a time has 0 to %d digits after the second",
			types.MaxTimePrecision)
	}
	t := types.Time(int(precision.Low))
	_, clock := calendar.Split(calendar.ToLocal(c.Now.UnixMicro(), c.Zone))
	return expand(literalOf(t, types.IntValue(clock-clock%calendar.ClockStep(t.Precision))))
}

var errNoSuchClock = &problem{"DATETIME_FIELD_OUT_OF_BOUNDS.WITHOUT_SUGGESTION",
	"hour $1, minute $2 and second $3 are not a time of day"}

func makeTime(hour, minute int32, micros int64) (int64, error) {
	clock, err := makeClock(hour, minute, micros)
	if err != nil || micros == calendar.Minute {
		return 0, errNoSuchClock
	}
	return clock, nil
}

var errUnreadableClock = &problem{"CANNOT_PARSE_TIME", "$1 is not a time of day; try_to_time gives null instead"}

func bindToTime(c Call) (Bound, error) {
	for i, arg := range c.Args {
		if arg.Type.Kind != types.KindString && arg.Type.Kind != types.KindVoid {
			return Bound{}, c.unexpected(i, "string")
		}
	}
	if len(c.Args) == 1 {
		return checked1(c.policy(), func(text string) (int64, error) {
			if clock, ok := calendar.ParseClock(text); ok {
				return clock, nil
			}
			return 0, errUnreadableClock
		}).typed(timeType, types.String)
	}
	bound, _, err := c.patterned(calendar.Current.NewParser, func(patterns *lastParsed[*calendar.Pattern]) Bound {
		return checked2(c.policy(), func(text, format string) (int64, error) {
			pattern, err := patterns.get(format)
			if err != nil {
				return 0, err
			}
			local, ok := pattern.ReadLocal(text)
			if !ok {
				return 0, errUnreadableClock
			}
			_, clock := calendar.Split(local)
			return clock, nil
		})
	})
	if err != nil {
		return Bound{}, err
	}
	return bound.typed(timeType, types.String, types.String)
}

var (
	clockUnits = map[string]int64{
		"HOUR": calendar.Hour, "MINUTE": calendar.Minute, "SECOND": calendar.Second,
		"MILLISECOND": calendar.Millisecond, "MICROSECOND": 1,
	}
	errClockUnit = &problem{"INVALID_PARAMETER_VALUE.TIME_UNIT",
		"$1 is none of HOUR, MINUTE, SECOND, MILLISECOND and MICROSECOND"}
)

func clockUnit(name string) (int64, error) {
	if length, ok := clockUnits[strings.ToUpper(name)]; ok {
		return length, nil
	}
	return 1, errClockUnit
}

func bindTimeDiff(c Call) (Bound, error) {
	start, err := c.time(1)
	if err != nil {
		return Bound{}, err
	}
	end, err := c.time(2)
	if err != nil {
		return Bound{}, err
	}
	return c.signature(perWorker(func() Bound {
		units := lastParsed[int64]{parse: clockUnit}
		return checked3(orFail, func(unit string, start, end int64) (int64, error) {
			length, err := units.get(unit)
			return (end - start) / length, err
		})
	}), types.Long, types.String, start, end)
}

func bindTimeTrunc(c Call) (Bound, error) {
	t, err := c.time(1)
	if err != nil {
		return Bound{}, err
	}
	return c.signature(perWorker(func() Bound {
		units := lastParsed[int64]{parse: clockUnit}
		return checked2(orFail, func(unit string, clock int64) (int64, error) {
			length, err := units.get(unit)
			return clock - clock%length, err
		})
	}), t, types.String, t)
}

// bindDateAtTime binds make_timestamp and its like, of a date, a time of day and a zone.
func bindDateAtTime(c Call, result types.Type) (Bound, error) {
	if len(c.Args) == 1 {
		return expand(expr.Call(c.Name, argument(0), literalOf(timeType, types.IntValue(0))))
	}
	if kind := c.Args[0].Type.Kind; kind != types.KindDate && kind != types.KindVoid {
		return Bound{}, c.unexpected(0, "date")
	}
	t, err := c.time(1)
	if err != nil {
		return Bound{}, err
	}
	return c.signature(perWorker(func() Bound {
		zones := newZones()
		// As in Spark, an unknown zone fails the try_ forms too.
		return orFail.bound(func(out vec, args []vec) error {
			instants, dates, clocks := operands[int64, int32, int64](out, args)
			return orFail.eachRow(out, args, func(i int) (err error) {
				zone := zoneOf(result, c.Zone)
				if len(args) == 3 && result.Kind == types.KindTimestamp {
					if zone, err = zones.get(vector.Values[string](args[2])[i]); err != nil {
						return err
					}
				}
				instants[i], err = instantOf(int64(dates[i]), clocks[i], zone)
				return err
			})
		})
	}), result, []types.Type{types.Date, t, types.String}[:len(c.Args)]...)
}

// bindTimes binds arithmetic of which an operand is a time of day.
func (op arithmetic) bindTimes(c Call) (Bound, error) {
	a, b := c.Args[0].Type, c.Args[1].Type
	asTime := func(t types.Type) types.Type {
		if t.Kind == types.KindVoid || t.Kind == types.KindString {
			return timeType
		}
		return t
	}
	switch {
	case op == plus && a.Kind != types.KindTime && !a.IsDatetime():
		return expand(expr.Call(c.Name, argument(1), argument(0)))
	case op == plus && b.Kind == types.KindVoid:
		return op.bindMoveClock(c, a, types.DayTimeInterval)
	case op <= minus && b.Kind == types.KindDayTimeInterval:
		return op.bindMoveClock(c, a, b)
	case op == minus && asTime(a).Kind == asTime(b).Kind:
		elapsed := pure2(func(end, start int64) int64 { return end - start })
		return elapsed.typed(types.Interval(types.Hour, types.Second), asTime(a), asTime(b))
	case a.IsDatetime() || b.IsDatetime():
		return Bound{}, c.mismatch("UNEXPECTED_INPUT_TYPE", "use make_timestamp to join a date and a time")
	case a.Kind == b.Kind:
		return Bound{}, c.mismatch("BINARY_OP_WRONG_TYPE", op.String()+" does not take these types")
	}
	return Bound{}, c.mismatch("BINARY_OP_DIFF_TYPES", "the operands have no common type")
}

func (op arithmetic) bindMoveClock(c Call, t, interval types.Type) (Bound, error) {
	result, sign := t, op.sign()
	if _, last := interval.Units(); last == types.Second {
		result = timeType
	}
	anotherDay := &problem{"DATETIME_OVERFLOW", "$1 " + op.String() + " $2 lies in another day"}
	step := calendar.ClockStep(result.Precision)
	return checked2(c.policy(), func(clock, micros int64) (int64, error) {
		moved := clock + sign*micros
		if moved < 0 || moved >= calendar.Day {
			return 0, anotherDay
		}
		return moved - moved%step, nil
	}).typed(result, t, interval)
}

// castTime converts a time of day to another precision, or to a number of seconds.
func castTime(p policy, to types.Type) Bound {
	switch to.Kind {
	case types.KindTime:
		step := calendar.ClockStep(to.Precision)
		return pure1(func(clock int64) int64 { return clock - clock%step })
	case types.KindDayTimeInterval:
		return unchanged
	case types.KindDecimal:
		return exactly(p, errDecimalRange, func(n int128) (int128, bool) { return n.Rescale(6, to.Scale) })
	}
	return exactly(p, errTimeOverflow, func(n int128) (int128, bool) { return n.Shift(-6, decimal.Floor) })
}
