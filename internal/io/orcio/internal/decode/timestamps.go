package decode

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/io/orcio/internal/meta"
	"github.com/keel/keel/types"
)

var errTimestamp = errors.New("a timestamp is damaged or out of range")

// timestamps reads seconds since the writer's epoch, and nanoseconds. As in Spark, the result is the instant at which
// the reader's clock shows what the writer's did.
type timestamps struct {
	seconds, fractions *intRuns[int64]
	writer, reader     meta.Clock
	epoch              int64
	// isShifted says that the two clocks may differ.
	isShifted, isExact, isJulian bool

	fraction []int64
}

func (r *reader) newTimestamps() (_ *timestamps, err error) {
	t := &timestamps{
		seconds: integers[int64](r, meta.Data, true), fractions: integers[int64](r, meta.Secondary, false),
		isExact: r.Exact, isJulian: r.stripe.IsJulian,
	}
	writer, reader := r.stripe.Zone, r.stripe.Zone
	name := r.stripe.layouts.Zone
	if r.Kind == meta.Instant {
		writer, reader = time.UTC, time.UTC
	} else if name != "" {
		if writer, err = calendar.ParseZone(name); err != nil {
			return t, fmt.Errorf("its times are in the zone %q, which Keel does not know", name)
		}
	}
	if r.As.Kind == types.KindTimestampNTZ {
		reader = time.UTC
	}
	t.writer.Zone, t.reader.Zone = writer, reader
	t.epoch, t.isShifted = t.writer.Epoch(), writer != reader && (!meta.IsUTC(writer) || !meta.IsUTC(reader))
	return t, nil
}

// zeroFactors has what the last three bits of a fraction stand for: the zeros that were cut off its end.
var zeroFactors = [8]int64{1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

func (t *timestamps) read(dst []int64) error {
	t.fraction = vector.Sized(t.fraction, len(dst))
	if err := t.seconds.read(dst); err != nil {
		return err
	}
	if err := t.fractions.read(t.fraction); err != nil {
		return err
	}
	const mostSeconds = math.MaxInt64/calendar.Second + 1
	least, most := simd.Extremes(dst)
	if least < -mostSeconds-t.epoch || most > mostSeconds-t.epoch {
		return errTimestamp
	}
	isOrdinary := least+t.epoch >= 0 && most+t.epoch < mostSeconds/2
	for i, fraction := range t.fraction[:len(dst)] {
		second, nanos := dst[i]+t.epoch, fraction>>3*zeroFactors[fraction&7]
		micros := int64(uint32(nanos) / 1000)
		if isOrdinary && uint64(nanos) < 1e9 && (micros*1000 == nanos || !t.isExact) {
			dst[i] = second*calendar.Second + micros
			continue
		}
		var err error
		if dst[i], err = t.join(second, nanos); err != nil {
			return err
		}
	}
	if t.isShifted || !isOrdinary {
		return t.adjust(dst)
	}
	return nil
}

// join takes the values that are rare. Arrow's writer gives negative nanoseconds to times before 1970.
func (t *timestamps) join(second, nanos int64) (int64, error) {
	switch {
	case nanos <= -1e9 || nanos >= 1e9:
		return 0, errTimestamp
	case t.isExact && nanos%1000 != 0:
		return 0, calendar.ErrNanoseconds
	case second < 0 && nanos >= 1e6:
		second-- // Java's writer divides milliseconds towards zero
	}
	const daySeconds = calendar.Day / calendar.Second
	clock := calendar.FloorMod(second, daySeconds)*calendar.Second + calendar.FloorDiv(nanos, 1000)
	instant, ok := calendar.Join(calendar.FloorDiv(second, daySeconds), clock)
	if !ok {
		return 0, errTimestamp
	}
	return instant, nil
}

// adjust moves instants from the writer's clock and calendar to the reader's.
func (t *timestamps) adjust(instants []int64) error {
	const edge = math.MaxInt64 - 3000*calendar.Day // no shift goes that far
	isPlain := !t.isJulian && meta.IsUTC(t.reader.Zone)
	for i, instant := range instants {
		if (instant < -edge || instant > edge) && (t.isShifted || instant < 0 && !isPlain) {
			return errTimestamp
		}
		if t.isShifted {
			local := instant + t.writer.Offset(instant)
			instant = local - t.reader.Offset(local-t.reader.Offset(instant))
		}
		if instant < meta.ZonedFrom && !isPlain {
			instant = t.reader.FromJava(instant, t.isJulian)
		}
		instants[i] = instant
	}
	return nil
}
