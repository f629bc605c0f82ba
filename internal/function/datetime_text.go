package function

import (
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/types"
)

const defaultPattern = "yyyy-MM-dd HH:mm:ss"

func datetimeTextScalars() []Scalar {
	x, y := argument(0), argument(1)
	return []Scalar{
		define("date_format(timestamp, pattern): the timestamp as text, in a pattern such as 'yyyy-MM-dd HH:mm'.",
			taking(2, 2, bindDateFormat)),
		define("from_unixtime(seconds[, pattern]): the time so many seconds after 1970 began, as text.",
			defaulting(1, bindFromUnixTime, defaultPattern)),
		define("to_timestamp(x[, pattern]): x read as a timestamp.", ofTimestampType(timestampReader)),
		define("to_timestamp_ltz(x[, pattern]): x read as a timestamp with the session's zone.",
			timestampReader(types.Timestamp)),
		define("try_to_timestamp(x[, pattern]): x read as a timestamp, or null if it is none.",
			ofTimestampType(timestampReader)),
		hidden("try_to_timestamp ltz", timestampReader(types.Timestamp)),
		define("to_timestamp_ntz(x[, pattern]): x read as a timestamp_ntz.", timestampReader(types.TimestampNTZ)),
		define("to_date(x[, pattern]): x read as a date.",
			byCount(1, bindToDate, shorthand(2, expr.Call("to_timestamp_ltz", x, y).Cast(types.Date)))),
		define("try_to_date(x[, pattern]): x read as a date, or null if it is none.",
			byCount(1, bindToDate, shorthand(2, expr.Call("try_to_timestamp ltz", x, y).Cast(types.Date)))),
		define("unix_timestamp([x[, pattern]]): the whole seconds from 1970 to x, or to when the query began.",
			defaulting(0, bindUnixTimestamp, expr.Call("now"), defaultPattern), "to_unix_timestamp"),
	}
}

// ofTimestampType binds a function whose result is of the type that the word TIMESTAMP stands for.
func ofTimestampType(binderOf func(types.Type) binder) binder {
	return func(c Call) (Bound, error) {
		if c.TimestampIsNTZ {
			return binderOf(types.TimestampNTZ)(c)
		}
		return binderOf(types.Timestamp)(c)
	}
}

// patterned makes each worker a kernel that finds the pattern of its second argument. A constant one is checked now.
func (c Call) patterned(
	compile func(string) (*calendar.Pattern, error), build func(*lastParsed[*calendar.Pattern]) Bound,
) (_ Bound, isConstant bool, _ error) {
	text, isConstant := c.constant(1, types.String)
	if isConstant {
		if _, err := compile(text.Text); err != nil {
			return Bound{}, false, err
		}
	}
	return perWorker(func() Bound { return build(&lastParsed[*calendar.Pattern]{parse: compile}) }), isConstant, nil
}

func (c Call) formatting(t types.Type, unit int64) (Bound, error) {
	bound, isConstant, err := c.patterned(c.Patterns().NewFormat, func(patterns *lastParsed[*calendar.Pattern]) Bound {
		return spelling2(orFail, func(text []byte, n int64, format string) ([]byte, error) {
			pattern, err := patterns.get(format)
			if err != nil {
				return nil, err
			}
			return pattern.Append(text, n*unit, c.Zone), nil
		})
	})
	if err != nil {
		return Bound{}, err
	}
	bound.Fallible = !isConstant
	return c.signature(bound, types.String, t, types.String)
}

func bindDateFormat(c Call) (Bound, error)   { return c.formatting(types.Timestamp, 1) }
func bindFromUnixTime(c Call) (Bound, error) { return c.formatting(types.Long, calendar.Second) }

// casting is the expansion that casts the first argument under the call's policy.
func (c Call) casting(to types.Type) (Bound, error) {
	cast := argument(0).Cast(to)
	if c.policy() == orNull {
		cast.Name = "try_cast"
	}
	return expand(cast)
}

func bindToDate(c Call) (Bound, error) {
	if c.Args[0].Type.IsNumeric() {
		return expand(expr.Call(c.Name, argument(0).Cast(types.String)))
	}
	return c.casting(types.Date)
}

var errUnreadableTime = nullUnlessANSI("CANNOT_PARSE_TIMESTAMP",
	"$1 is not a time of the pattern $2; try_to_timestamp gives null instead")

var errReadBySpark2 = &problem{"INCONSISTENT_BEHAVIOR_CROSS_VERSION.PARSE_DATETIME_BY_NEW_PARSER",
	"$1 is a time of the pattern $2 only as Spark 2 reads it. Set " + settings.TimeParserKey +
		" to LEGACY to read it so, or to CORRECTED to take it for no time"}

func whyUnreadable(legacy *lastParsed[*calendar.Pattern], text, format string, zone *time.Location) error {
	if pattern, err := legacy.get(format); err == nil {
		if _, ok := pattern.ReadInstant(text, zone); ok {
			return errReadBySpark2
		}
	}
	return errUnreadableTime
}

func timestampReader(result types.Type) binder {
	return taking(1, 2, func(c Call) (Bound, error) {
		if len(c.Args) == 1 {
			return c.casting(result)
		}
		if c.Args[0].Type.IsDatetime() {
			return expand(argument(0).Cast(result))
		}
		read, dialect := (*calendar.Pattern).ReadInstant, c.Patterns()
		if result.Kind == types.KindTimestampNTZ {
			dialect = calendar.Current // Spark 2 had no such type
			read = func(pattern *calendar.Pattern, text string, _ *time.Location) (int64, bool) {
				return pattern.ReadLocal(text)
			}
		}
		p, comparesParsers := c.policy(), c.TimeParser == settings.Exception && result.Kind == types.KindTimestamp
		if p == orNull && comparesParsers {
			p = ansiOff // so that errReadBySpark2 is not lost
		}
		bound, isConstant, err := c.patterned(dialect.NewParser, func(patterns *lastParsed[*calendar.Pattern]) Bound {
			legacy := lastParsed[*calendar.Pattern]{parse: calendar.Legacy.NewParser}
			return checked2(p, func(text, format string) (int64, error) {
				pattern, err := patterns.get(format)
				if err != nil {
					return 0, err
				}
				if instant, ok := read(pattern, text, c.Zone); ok {
					return instant, nil
				}
				if comparesParsers {
					return 0, whyUnreadable(&legacy, text, format, c.Zone)
				}
				return 0, errUnreadableTime
			})
		})
		if isConstant && !comparesParsers {
			bound = p.ansiOnly(bound)
		}
		if err != nil {
			return Bound{}, err
		}
		return c.signature(bound, result, types.String, types.String)
	})
}

func bindUnixTimestamp(c Call) (Bound, error) {
	t := c.timestampType(0)
	if given := c.Args[0].Type; !given.IsDatetime() {
		return expand(c.with(0, expr.Call("to_timestamp_ltz", argument(0), argument(1))))
	}
	toSeconds := pure1(func(instant int64) int64 { return instant / calendar.Second })
	return c.signature(toSeconds.consuming(1), types.Long, t, types.String)
}
