package calendar

import (
	"strings"

	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// intervalUnits has each unit's length in months or microseconds, and what is written before it after a larger one.
var intervalUnits = [...]struct {
	length    int64
	separator byte
}{
	types.Year: {12, 0}, types.Month: {1, '-'},
	types.Day: {Day, 0}, types.Hour: {Hour, ' '}, types.Minute: {Minute, ':'}, types.Second: {Second, ':'},
}

// Length returns the months or microseconds in a unit.
func Length(unit types.Unit) int64 { return intervalUnits[unit].length }

// ParseInterval reads the months or microseconds of an interval type from fields such as "-1 02:30", which may be
// inside a whole literal: "INTERVAL '-1 02:30' DAY TO MINUTE".
func ParseInterval(text string, t types.Type) (value int64, ok bool) {
	text = Trim(text)
	sign := 1
	if head, rest, quoted := strings.Cut(text, "'"); quoted {
		fields, units, _ := strings.Cut(rest, "'")
		prefix := strings.TrimRight(head, "+-")
		if len(head) > len(prefix)+1 || !strings.EqualFold(strings.Join(strings.Fields(prefix+units), " "), t.String()) {
			return 0, false
		}
		text, sign = fields, (&scanner{head[len(prefix):]}).sign()
	}
	s := scanner{text}
	sign *= s.sign()
	first, last := t.Units()
	var total decimal.Int128
	for unit := first; unit <= last; unit++ {
		if unit > first && !s.take(intervalUnits[unit].separator) {
			return 0, false
		}
		n, width := s.number()
		if width == 0 || width > decimal.MaxInt64Digits || unit > first && int64(n) >= Length(unit-1)/Length(unit) {
			return 0, false
		}
		total = total.Add(decimal.Mul64(int64(sign*n), Length(unit)))
	}
	if last == types.Second && s.take('.') {
		micros, width := s.fraction()
		if width < 1 || width > 9 {
			return 0, false
		}
		total = total.Add(decimal.FromInt64(int64(sign) * micros))
	}
	value = total.Int64()
	return value, s.done() && total.IsInt64() && (first >= types.Day || value == int64(int32(value)))
}

// AppendInterval spells an interval as a literal, such as INTERVAL '1 02' DAY TO HOUR.
func AppendInterval(text []byte, value int64, t types.Type) []byte {
	text = append(text, "INTERVAL '"...)
	rest := uint64(value)
	if value < 0 {
		text, rest = append(text, '-'), -rest
	}
	first, last := t.Units()
	for unit := first; unit <= last; unit++ {
		if unit > first {
			text = append(text, intervalUnits[unit].separator)
		}
		width := 1
		if unit > types.Day {
			width = 2
		}
		text = appendPadded(text, int64(rest/uint64(Length(unit))), width)
		rest %= uint64(Length(unit))
	}
	if last == types.Second {
		text = appendFraction(text, int64(rest))
	}
	return append(append(text, '\''), strings.ToUpper(strings.TrimPrefix(t.String(), "interval"))...)
}

// IntervalNamed returns the type that Spark spells so in a file's metadata, such as "interval day to second".
func IntervalNamed(name string) (_ types.Type, ok bool) {
	for first := types.Year; first <= types.Second; first++ {
		for last := first; last <= types.Second; last++ {
			sameKind := (first <= types.Month) == (last <= types.Month)
			if t := types.Interval(first, last); sameKind && t.String() == name {
				return t, true
			}
		}
	}
	return types.Void, false
}
