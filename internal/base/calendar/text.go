package calendar

import (
	"bytes"
	"strconv"
	"strings"
	"time"
)

// Trim removes the spaces and control characters that a cast from a string ignores at both ends.
func Trim(text string) string {
	for text != "" && (text[0] <= ' ' || text[0] == 0x7f) {
		text = text[1:]
	}
	for text != "" && (text[len(text)-1] <= ' ' || text[len(text)-1] == 0x7f) {
		text = text[:len(text)-1]
	}
	return text
}

// ParseDate reads a date as a cast does: a year, a year and month, or a whole date, after which a space or T may
// begin anything.
func ParseDate(text string) (date int32, ok bool) {
	s := scanner{Trim(text)}
	days, ok := s.date(7)
	return int32(days), ok && (s.done() || s.take(' ') || s.take('T'))
}

// ParseTimestamp reads an instant as a cast does. The zone applies if the text names none.
func ParseTimestamp(text string, zone *time.Location) (instant int64, ok bool) {
	s := scanner{Trim(text)}
	timeOnly := s.take('T') || strings.IndexByte(s.rest[:min(len(s.rest), 3)], ':') > 0
	var date, clock int64
	if timeOnly {
		clock, zone, ok = s.clock(zone)
	} else {
		date, clock, zone, ok = s.timestamp(zone)
	}
	if !ok {
		return 0, false
	}
	if timeOnly {
		date, _ = Split(ToLocal(time.Now().UnixMicro(), zone))
	}
	local, ok := Join(date, clock)
	return ToInstant(local, zone), ok
}

// ParseLocal reads a timestamp_ntz as a cast does, which ignores a zone in the text.
func ParseLocal(text string) (local int64, ok bool) {
	s := scanner{Trim(text)}
	date, clock, _, valid := s.timestamp(nil)
	local, ok = Join(date, clock)
	return local, valid && ok
}

// NamesZone reports whether the text of a timestamp ends with a zone or an offset.
func NamesZone(text string) bool {
	s := scanner{Trim(text)}
	_, _, zone, ok := s.timestamp(nil)
	return ok && zone != nil
}

type scanner struct{ rest string }

func (s *scanner) done() bool { return s.rest == "" }

func (s *scanner) take(c byte) bool {
	if s.done() || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) sign() int {
	if s.take('-') {
		return -1
	}
	s.take('+')
	return 1
}

// number reads all the digits ahead. Its value means nothing if there are more than 18.
func (s *scanner) number() (value, width int) { return s.digits(len(s.rest)) }

func (s *scanner) digits(most int) (value, width int) {
	for ; width < min(most, len(s.rest)) && s.rest[width]-'0' <= 9; width++ {
		value = 10*value + int(s.rest[width]-'0')
	}
	s.rest = s.rest[width:]
	return value, width
}

// fraction reads the digits after a point as microseconds, and drops any beyond the sixth.
func (s *scanner) fraction() (micros int64, width int) {
	value, width := s.digits(6)
	for range 6 - width {
		value *= 10
	}
	_, dropped := s.number()
	return int64(value), width + dropped
}

func (s *scanner) date(yearDigits int) (int64, bool) {
	sign := s.sign()
	year, width := s.number()
	if width < 4 || width > yearDigits {
		return 0, false
	}
	fields := [2]int{1, 1}
	for i := 0; i < len(fields) && !s.done(); i++ {
		if !s.take('-') {
			return 0, false
		}
		if fields[i], width = s.number(); width > 2 {
			return 0, false
		}
	}
	return ValidDate(sign*year, fields[0], fields[1])
}

func (s *scanner) timestamp(zone *time.Location) (date, clock int64, _ *time.Location, ok bool) {
	if date, ok = s.date(6); !ok || s.done() {
		return date, 0, zone, ok
	}
	if !s.take(' ') && !s.take('T') {
		return 0, 0, nil, false
	}
	clock, zone, ok = s.clock(zone)
	return date, clock, zone, ok
}

// clock reads hours and then optionally minutes and seconds. Only seconds can have a fraction and a zone after them.
func (s *scanner) clock(zone *time.Location) (clock int64, _ *time.Location, ok bool) {
	for i, field := range [...]struct{ unit, limit int64 }{{Hour, 24}, {Minute, 60}, {Second, 60}} {
		if i > 0 && s.done() {
			return clock, zone, true
		}
		if i > 0 && !s.take(':') {
			return 0, nil, false
		}
		value, width := s.number()
		if width < 1 || width > 2 || int64(value) >= field.limit {
			return 0, nil, false
		}
		clock += int64(value) * field.unit
	}
	if s.take('.') {
		micros, _ := s.fraction()
		clock += micros
	}
	if s.done() {
		return clock, zone, true
	}
	zone = findZone(Trim(s.rest))
	return clock, zone, zone != nil
}

// AppendDate spells a date as 2024-02-29.
func AppendDate(text []byte, date int64) []byte {
	year, month, day := Civil(date)
	switch {
	case year < 0:
		text, year = append(text, '-'), -year
	case year > 9999:
		text = append(text, '+')
	}
	text = appendPadded(text, int64(year), 4)
	return appendPair(appendPair(text, '-', int64(month)), '-', int64(day))
}

// AppendLocal spells a local time as 2024-02-29 13:00:05.25.
func AppendLocal(text []byte, local int64) []byte {
	date, clock := Split(local)
	return AppendClock(append(AppendDate(text, date), ' '), clock)
}

func appendFraction(text []byte, micros int64) []byte {
	if micros == 0 {
		return text
	}
	return bytes.TrimRight(appendPadded(append(text, '.'), micros, 6), "0")
}

func appendPair(text []byte, separator byte, n int64) []byte {
	return append(text, separator, '0'+byte(n/10), '0'+byte(n%10))
}

func appendPadded(text []byte, n int64, width int) []byte {
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	for ; width > 1; width-- {
		text = append(text, '0')
	}
	return strconv.AppendInt(text, n, 10)
}
