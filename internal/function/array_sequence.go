package function

import (
	"cmp"
	"slices"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

func sequenceScalars() []Scalar {
	return []Scalar{
		define("sequence(start, stop[, step]): the integers, dates or timestamps from start to stop, "+
			"by 1 or a day unless given.",
			taking(2, 3, bindSequence)),
	}
}

var errSequenceStep = &problem{"ILLEGAL_SEQUENCE_BOUNDARIES", "steps of $3 do not lead from $1 to $2"}

func bindSequence(c Call) (Bound, error) {
	if t, ok := c.rules().Common(c.argTypes()...); ok && t.IsIntegral() {
		return byInteger(t, integerSequence[int8], integerSequence[int16], integerSequence[int32], integerSequence[int64])().
			typed(types.Array(t), c.forAll(t)...)
	}
	t, ok := c.rules().Common(c.argTypes()[:2]...)
	step := types.DayTimeInterval
	if len(c.Args) == 3 && c.Args[2].Type.Kind != types.KindVoid {
		step = c.Args[2].Type
	}
	if step.Kind == types.KindCalendarInterval {
		return Bound{}, fault.Unsupported("make_interval as the step of a sequence; use make_ym_interval or make_dt_interval")
	}
	if !ok || !t.IsDatetime() || !step.IsInterval() {
		return Bound{}, c.mismatch("SEQUENCE_WRONG_INPUT_TYPES",
			"a sequence is of integers, or of dates or timestamps with an interval as its step")
	}
	bound := timeSequence[int64](1, zoneOf(t, c.Zone))
	if t.Kind == types.KindDate {
		bound = timeSequence[int32](calendar.Day, time.UTC)
	}
	return bound.typed(types.Array(t), c.given(t, t, step)...)
}

// stepOf returns a row's step, which is the unit towards stop if the call gives none.
func stepOf(args []vec, row int, start, stop, unit int64) (int64, error) {
	direction := int64(cmp.Compare(stop, start))
	if len(args) == 2 {
		return cmp.Or(direction, 1) * unit, nil
	}
	step := digitsAt(args[2], row).Int64()
	if direction != 0 && int64(cmp.Compare(step, 0)) != direction {
		return 0, errSequenceStep
	}
	return cmp.Or(step, 1), nil
}

// stepsBetween counts the whole steps from start to stop, and claims room for them.
func stepsBetween(out vec, start, stop, step int64, made int) (int64, error) {
	distance := decimal.FromInt64(stop).Sub(decimal.FromInt64(start)).Abs()
	steps := distance.Low / decimal.FromInt64(step).Abs().Low
	if steps >= maxElements {
		return 0, errTooManyElements
	}
	return int64(steps), claimElements(out, out.Type, made+int(steps)+1)
}

func integerSequence[T integer]() Bound {
	return listing(orFail, func(values []T, out vec, args []vec, row int) ([]T, error) {
		start, stop := int64(vector.Values[T](args[0])[row]), int64(vector.Values[T](args[1])[row])
		step, err := stepOf(args, row, start, stop, 1)
		if err != nil {
			return nil, err
		}
		steps, err := stepsBetween(out, start, stop, step, len(values))
		if err != nil {
			return nil, err
		}
		values = slices.Grow(values, int(steps)+1)
		for i := range steps + 1 {
			values = append(values, T(start+i*step))
		}
		return values, nil
	})
}

// timeSequence takes each element from start, so that a short month does not pull back those after it.
func timeSequence[T int32 | int64](scale int64, zone *time.Location) Bound {
	return listing(orFail, func(values []T, out vec, args []vec, row int) ([]T, error) {
		first, last := int64(vector.Values[T](args[0])[row]), int64(vector.Values[T](args[1])[row])
		if !productFits(first, scale) || !productFits(last, scale) {
			return nil, errDatetimeOverflow
		}
		start, stop := first*scale, last*scale
		step, err := stepOf(args, row, start, stop, calendar.Day)
		if err != nil {
			return nil, err
		}
		var unit period
		if len(args) == 3 && args[2].Type.Kind == types.KindYearMonthInterval {
			unit.months = step
		} else {
			unit.micros = step
			if start != stop && max(step, -step) < scale {
				return nil, errSequenceStep
			}
			if _, err = stepsBetween(out, start, stop, step, len(values)); err != nil {
				return nil, err
			}
		}
		days, micros := unit.micros/calendar.Day, unit.micros%calendar.Day
		for i := int64(0); ; i++ {
			moved, err := moveInstant(start, i*unit.months, i*days, i*micros, zone)
			if err != nil || cmp.Compare(moved, stop) == cmp.Compare(step, 0) {
				return values, nil //nolint:nilerr // what is out of range is past the stop
			}
			values = append(values, T(calendar.FloorDiv(moved, scale)))
		}
	})
}
