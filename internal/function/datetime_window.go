package function

import (
	"strconv"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func timeWindowScalars() []Scalar {
	return []Scalar{
		analyzed("window(timestamp, length[, slide[, offset]]): a row for each span, such as '15 minutes', " +
			"that holds the time, as a struct of start and end."),
		define("window_time(window): the last microsecond of a window.",
			shorthand(1, expr.Call("-", argument(0).GetField("end"), literalOf(types.DayTimeInterval, types.IntValue(1))))),
		hidden("time windows", taking(2, 4, bindTimeWindows)),
	}
}

var fixedUnits = map[string]int64{
	"week": 7 * calendar.Day, "day": calendar.Day, "hour": calendar.Hour, "minute": calendar.Minute,
	"second": calendar.Second, "millisecond": calendar.Millisecond, "microsecond": 1,
}

// duration reads a constant such as '1 hour 30 minutes' as microseconds.
func (c Call) duration(index int) (int64, error) {
	value, err := c.requireConstant(index)
	if err != nil || c.Args[index].Type.Kind == types.KindDayTimeInterval {
		return value.Low, err
	}
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(value.Text), "interval "))
	var total float64
	for len(words) >= 2 {
		count, err := strconv.ParseFloat(words[0], 64)
		unit := fixedUnits[strings.TrimSuffix(words[1], "s")]
		if err != nil || unit == 0 {
			break
		}
		total += count * float64(unit)
		words = words[2:]
	}
	if len(words) > 0 || value.Text == "" || !(-1<<53 < total && total < 1<<53) {
		return 0, fault.New("CANNOT_PARSE_INTERVAL", "%q is not a length such as '15 minutes', in weeks or smaller units",
			value.Text)
	}
	return int64(total), nil
}

// mostOverlapping bounds the windows that hold one time.
const mostOverlapping = 10_000

// bindTimeWindows gives the array of the windows that hold a time.
func bindTimeWindows(c Call) (_ Bound, err error) {
	var settings [3]int64
	for i := range c.Args[1:] {
		if settings[i], err = c.duration(i + 1); err != nil {
			return Bound{}, err
		}
	}
	length, slide, offset := settings[0], settings[min(1, len(c.Args)-2)], settings[2]
	if slide <= 0 || slide > length || length/slide > mostOverlapping || offset <= -slide || offset >= slide {
		return Bound{}, c.mismatch("PARAMETER_CONSTRAINT_VIOLATION",
			"a window needs offset < slide <= length <= 10,000 slides")
	}
	t := c.timestampType(0)
	bound := perWorker(func() Bound {
		var starts, ends []int64
		fields := []vec{vector.New(t), vector.New(t)}
		return Bound{Consumed: len(c.Args) - 1, Kernel: func(out vec, args []vec) error {
			starts, ends = starts[:0], ends[:0]
			for row, at := range vector.Values[int64](args[0]) {
				first := len(starts)
				for age := calendar.FloorMod(at-offset, slide); age < length && !out.IsNull(row); age += slide {
					starts, ends = append(starts, at-age), append(ends, at-age+length)
				}
				spansOf(out)[row] = spanFrom(first, len(starts))
			}
			vector.Wrap(fields[0], starts, nil)
			vector.Wrap(fields[1], ends, nil)
			setRecords(out.Children[0], len(starts), fields...)
			return nil
		}}
	})
	window := types.Struct(types.Field{Name: "start", Type: t}, types.Field{Name: "end", Type: t})
	return c.signature(bound, types.Array(window), append([]types.Type{t}, c.argTypes()[1:]...)...)
}
