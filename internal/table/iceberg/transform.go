package iceberg

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/kernel/sparkhash"
	"github.com/keel/keel/types"
)

// sourceBounds returns bounds of the values of a type whose partition values lie from low to high. Any of the four is
// null if it is not known.
func (p *partitionField) sourceBounds(t types.Type, low, high types.Value) (least, most types.Value) {
	if !low.Valid || !high.Valid {
		return least, most
	}
	switch p.transform {
	case identity:
		return low, high
	case truncate:
		return p.truncatedBounds(t, low, high)
	case year, month, day, hour:
		return p.periodBounds(t, low.Low, high.Low)
	default:
		return least, most
	}
}

func (p *partitionField) truncatedBounds(t types.Type, low, high types.Value) (least, most types.Value) {
	rest := p.width - 1
	switch {
	case t.Kind == types.KindString:
		return low, types.TextValue(high.Text + "\xff") // UTF-8 has no such byte
	case t.Kind == types.KindBinary:
		return low, most
	case t.Kind == types.KindDecimal:
		return low, decimalValue(digitsOf(high).Add(decimal.FromInt64(rest)))
	case !t.IsIntegral():
		return least, most
	}
	// The least integers wrap around when they are truncated, and a long may have been an int then.
	for _, greatest := range []int64{math.MaxInt32, math.MaxInt64} {
		if low.Low <= greatest && high.Low > greatest-rest {
			return least, most
		}
	}
	return low, types.IntValue(high.Low + rest)
}

func (p *partitionField) periodBounds(t types.Type, first, last int64) (least, most types.Value) {
	if first <= 0 {
		first-- // until Iceberg 0.11, a time before 1970 could be put in the period after its own
	}
	start, hasStart := p.periodStart(first)
	end, hasEnd := p.periodStart(last + 1)
	switch {
	case !hasStart || !hasEnd:
	case t.Kind == types.KindDate && p.transform != hour:
		return types.IntValue(start / calendar.Day), types.IntValue(end/calendar.Day - 1)
	case t.Kind == types.KindTimestamp || t.Kind == types.KindTimestampNTZ:
		return types.IntValue(start), types.IntValue(end - 1)
	}
	return least, most
}

// periodStart returns the first microsecond of a period, which counts from 1970.
func (p *partitionField) periodStart(n int64) (micros int64, ok bool) {
	const mostYears = 200_000 // the microseconds of more might overflow
	within := func(perYear int64) bool { return -mostYears*perYear < n && n < mostYears*perYear }
	switch p.transform {
	case year:
		return time.Date(1970+int(n), 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro(), within(1)
	case month:
		return time.Date(1970, time.Month(1+n), 1, 0, 0, 0, 0, time.UTC).UnixMicro(), within(12)
	case day:
		return n * calendar.Day, within(365)
	default:
		return n * calendar.Hour, within(365 * 24)
	}
}

// bucketOf reports false for a type that has no hash.
func (p *partitionField) bucketOf(t types.Type, value types.Value) (_ int64, ok bool) {
	hashed := value.Text
	switch {
	case t.IsIntegral() || t.IsDatetime() || t.Kind == types.KindTime:
		hashed = string(binary.LittleEndian.AppendUint64(nil, uint64(value.Low)))
	case t.Kind == types.KindDecimal:
		hashed = shortestBigEndian(value)
	case t.Kind != types.KindString && t.Kind != types.KindBinary:
		return 0, false
	}
	return int64(sparkhash.StandardMurmur3(hashed)&math.MaxInt32) % p.width, true
}

// shortestBigEndian spells a decimal's digits in two's complement.
func shortestBigEndian(value types.Value) string {
	b := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(value.High)), uint64(value.Low))
	for len(b) > 1 && int8(b[0]) == int8(b[1])>>7 {
		b = b[1:]
	}
	return string(b)
}

func digitsOf(value types.Value) decimal.Int128 {
	return decimal.Int128{Low: uint64(value.Low), High: value.High}
}

func decimalValue(digits decimal.Int128) types.Value {
	return types.Value{Valid: true, Low: int64(digits.Low), High: digits.High}
}
