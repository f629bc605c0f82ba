package debezium

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

// mostDays reaches past the year 9999. What lies beyond is PostgreSQL's infinity, or a count of another unit.
const mostDays = 3_000_000

var errFar = errors.New("that is infinity, or over 8,000 years from 1970")

// datetime converts between dates, local times and instants as a cast does, in the session's zone.
func (d *decoder) datetime(v jsontext.Value, f *form, to types.Type) (types.Value, error) {
	micros, isInstant, err := d.moment(v, f, to)
	switch {
	case err != nil:
		return types.Value{}, err
	case micros < -mostDays*calendar.Day || micros > mostDays*calendar.Day:
		return types.Value{}, errFar
	case to.Kind == types.KindTimestamp && isInstant:
		return types.IntValue(micros), nil
	case to.Kind == types.KindTimestamp:
		instant := calendar.ToInstant(micros, d.zone)
		return fitting(instant, calendar.ToLocal(instant, d.zone) == micros)
	case isInstant:
		local := calendar.ToLocal(micros, d.zone)
		if calendar.ToInstant(local, d.zone) != micros {
			return types.Value{}, errMisfit
		}
		micros = local
	}
	if to.Kind == types.KindDate {
		return fitting(micros/calendar.Day, micros%calendar.Day == 0)
	}
	return types.IntValue(micros), nil
}

func fitting(n int64, fits bool) (types.Value, error) {
	if !fits {
		return types.Value{}, errMisfit
	}
	return types.IntValue(n), nil
}

// moment returns the microseconds since 1970 of an instant, or on a wall clock.
func (d *decoder) moment(v jsontext.Value, f *form, to types.Type) (micros int64, isInstant bool, err error) {
	switch {
	case !f.is(types.KindDate, types.KindTimestamp, types.KindTimestampNTZ, types.KindString):
		return 0, false, errMisfit
	case v.Kind() == jsontext.String:
		// Debezium puts a Z after a wall clock too.
		zIsLocal := f == nil && to.Kind != types.KindTimestamp || f != nil && f.is(types.KindDate, types.KindTimestampNTZ)
		return d.isoMoment(v.Text(), zIsLocal)
	case v.Kind() != jsontext.Integer:
		return 0, false, errMisfit
	case f == nil && to.Kind != types.KindDate:
		return 0, false, unstated("its unit", "Timestamp for milliseconds, MicroTimestamp or NanoTimestamp")
	case f.is(types.KindDate):
		micros, err = d.count(v, 1000*calendar.Day)
	default:
		micros, err = d.count(v, f.nanos)
	}
	return micros, false, err
}

// count returns the microseconds in a number of some unit.
func (d *decoder) count(v jsontext.Value, unitNanos int64) (int64, error) {
	n, ok := integer(v.Text())
	switch {
	case !ok || unitNanos == 0:
		return 0, errMisfit
	case unitNanos == 1 && n%1000 != 0 && !d.truncatesNanos:
		return 0, calendar.ErrNanoseconds
	case unitNanos == 1:
		return calendar.FloorDiv(n, 1000), nil
	}
	micros := decimal.Mul64(n, unitNanos/1000)
	if !micros.IsInt64() {
		return 0, errFar
	}
	return micros.Int64(), nil
}

func (d *decoder) isoMoment(text string, zIsLocal bool) (micros int64, isInstant bool, err error) {
	if strings.HasSuffix(text, "infinity") {
		return 0, false, errFar
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02Z", "2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			if t.Nanosecond()%1000 != 0 && !d.truncatesNanos {
				return 0, false, calendar.ErrNanoseconds
			}
			return t.UnixMicro(), layout == time.RFC3339 && !(zIsLocal && strings.HasSuffix(text, "Z")), nil
		}
	}
	return 0, false, errMisfit
}

func (d *decoder) clock(v jsontext.Value, f *form, to types.Type) (types.Value, error) {
	elapsed, err := d.interval(v, f, types.DayTimeInterval)
	if err != nil {
		return elapsed, err
	}
	micros := elapsed.Low
	return fitting(micros, 0 <= micros && micros < calendar.Day && micros%calendar.ClockStep(to.Precision) == 0)
}

// interval reads a time of day as the time since midnight, or a duration.
func (d *decoder) interval(v jsontext.Value, f *form, to types.Type) (_ types.Value, err error) {
	var months, micros int64
	switch {
	case !f.is(types.KindDayTimeInterval, types.KindString):
		err = errMisfit
	case v.Kind() == jsontext.String && strings.HasPrefix(v.Text(), "P"):
		months, micros, err = isoDuration(v.Text())
	case v.Kind() == jsontext.String:
		micros, _, err = d.isoMoment("1970-01-01T"+v.Text(), true)
	case f == nil:
		err = unstated("its unit", "Time for milliseconds, MicroTime, NanoTime or MicroDuration")
	default:
		micros, err = d.count(v, f.nanos)
	}
	if err != nil {
		return types.Value{}, err
	}
	_, last := to.Units()
	if to.Kind == types.KindYearMonthInterval {
		return fitting(months, micros == 0 && months%calendar.Length(last) == 0 && months == int64(int32(months)))
	}
	return fitting(micros, months == 0 && (last == types.Second || micros%calendar.Length(last) == 0))
}

// durationParts matches interval.handling.mode=string, in which each part has a sign of its own.
var durationParts = lazy.Regexp(
	`^P(-?\d{1,9})Y(-?\d{1,9})M(-?\d{1,7})DT(-?\d{1,9})H(-?\d{1,9})M(-?\d{1,9}(?:\.\d+)?)S$`)

func isoDuration(text string) (months, micros int64, err error) {
	match := durationParts().FindStringSubmatch(text)
	if match == nil {
		return 0, 0, errMisfit
	}
	part := func(i int) int64 {
		n, _ := strconv.ParseInt(match[i], 10, 64) // the pattern admits only what fits
		return n
	}
	micros, ok := integer(match[6] + "e6")
	if !ok {
		return 0, 0, errMisfit
	}
	return 12*part(1) + part(2), micros + part(3)*calendar.Day + part(4)*calendar.Hour + part(5)*calendar.Minute, nil
}
