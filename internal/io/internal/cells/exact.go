package cells

import (
	"math"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/calendar"
	"github.com/keel/keel/types"
)

// fitsScale reports whether a well-formed number has only zeros beyond a scale.
func fitsScale(number string, scale int) bool {
	mantissa, power, _ := strings.Cut(strings.ToLower(strings.TrimLeft(number, "+-")), "e")
	exponent, _ := strconv.Atoi(power)
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	return digits == "" || len(digits) <= len(whole)+exponent+scale
}

// exactFloat refuses a number whose digits its nearest float does not give back, such as 16777217 in 32 bits.
func exactFloat[F float32 | float64](s *spelling, parse func(string) (F, bool), bits int) func(string) (F, bool) {
	alwaysKept := map[int]int{32: 6, 64: 15}[bits]
	return func(text string) (F, bool) {
		f, ok := parse(text)
		if !ok || len(text) <= alwaysKept || math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
			return f, ok
		}
		number, _ := s.number(text)
		digits := significantDigits(number)
		spells := func(precision int) bool {
			return significantDigits(strconv.FormatFloat(float64(f), 'e', precision, bits)) == digits
		}
		return f, len(digits) <= alwaysKept || spells(-1) || spells(len(digits)-1)
	}
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
}

// exactDate refuses a time of day other than midnight.
func (s *spelling) exactDate(text string) (int32, bool) {
	date, ok := s.date(text)
	if !ok || len(text) == len("2024-03-04") && isISO(text) {
		return date, ok
	}
	local := spelling{Style: s.Style, rules: s.rules, t: types.TimestampNTZ}
	moment, ok := local.exactTimestamp(text)
	return date, ok && moment%calendar.Day == 0
}

func (s *spelling) exactTimestamp(text string) (int64, bool) {
	moment, ok := s.timestamp(text)
	return moment, ok && !isBelowMicros(text)
}

// isBelowMicros reports whether a time has more digits after its seconds than a timestamp holds.
func isBelowMicros(text string) bool {
	const microDigits = 6
	if len(text) <= len("24-3-4 1:2:3.123456") {
		return false
	}
	_, clock, _ := strings.Cut(text, ":")
	at := strings.IndexAny(clock, ".,")
	if at < 0 {
		return false
	}
	fraction, _ := digitsOf(clock[at+1:])
	return len(strings.TrimRight(fraction, "0")) > microDigits
}
