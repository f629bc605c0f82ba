package calendar

import (
	"strings"

	"github.com/keel/keel/types"
)

// ParseClock reads a time of day as a cast does, such as 13:05, 13:05:09.25 or 1:05 PM. It gives the microseconds since
// midnight.
func ParseClock(text string) (clock int64, ok bool) {
	text = Trim(text)
	end := max(len(text)-2, 0)
	isAfternoon := strings.EqualFold(text[end:], "PM")
	hasHalf := isAfternoon || strings.EqualFold(text[end:], "AM")
	if hasHalf {
		text = Trim(text[:end])
	}
	s := scanner{text}
	if !s.take('T') && !strings.Contains(text, ":") {
		return 0, false
	}
	clock, zone, ok := s.clock(nil)
	if !ok || zone != nil {
		return 0, false
	}
	if !hasHalf {
		return clock, true
	}
	ok = Hour <= clock && clock < 13*Hour
	clock %= 12 * Hour
	if isAfternoon {
		clock += 12 * Hour
	}
	return clock, ok
}

// AppendClock spells a time of day as 13:00:05.25. A file may hold one that lies outside the day, such as 24:00:00.
func AppendClock(text []byte, clock int64) []byte {
	hours, rest := clock/Hour, clock%Hour
	if clock < 0 {
		text, hours, rest = append(text, '-'), -hours, -rest
	}
	text = appendPair(appendPair(appendPadded(text, hours, 2), ':', rest/Minute), ':', rest/Second%60)
	return appendFraction(text, rest%Second)
}

// ParseStoredClock also reads a time outside the day, as [AppendClock] spells it.
func ParseStoredClock(text string) (clock int64, ok bool) {
	if clock, ok = ParseClock(text); ok {
		return clock, true
	}
	return ParseInterval(text, types.Interval(types.Hour, types.Second))
}

// ClockStep returns the microseconds between the times that have so many digits after the second.
func ClockStep(precision int) int64 { return [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}[precision] }
