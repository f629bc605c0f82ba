package cells

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/calendar"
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

// exactFloat refuses a number whose digits its nearest float does not give back, such as 16777217 or 1e40 in 32 bits.
func exactFloat[F float32 | float64](s *valueParser, parse func(string) (F, bool), bits int) func(string) (F, bool) {
	alwaysKept, leastNormal := 15, 0x1p-1022
	if bits == 32 {
		alwaysKept, leastNormal = 6, 0x1p-126
	}
	return func(text string) (F, bool) {
		f, ok := parse(text)
		size := math.Abs(float64(f))
		isNormal := leastNormal <= size && size <= math.MaxFloat64
		if !ok || isNormal && len(text) <= alwaysKept || text == "0" {
			return f, ok
		}
		number, _ := s.number(text)
		digits := significantDigits(number)
		spells := func(precision int) bool {
			return significantDigits(strconv.FormatFloat(float64(f), 'e', precision, bits)) == digits
		}
		if digits == "" || isNormal && len(digits) <= alwaysKept || isNotFinite(number) {
			return f, true
		}
		return f, spells(-1) || spells(len(digits)-1)
	}
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
}

// exactDate refuses a time of day other than midnight.
func (s *valueParser) exactDate(text string) (int32, bool) {
	date, ok := s.date(text)
	if !ok || len(text) == len("2024-03-04") && isISO(text) {
		return date, ok
	}
	local := valueParser{Style: s.Style, rules: s.rules, t: types.TimestampNTZ}
	moment, ok := local.exactTimestamp(text)
	return date, ok && moment%calendar.Day == 0
}

func (s *valueParser) exactTimestamp(text string) (int64, bool) {
	moment, ok := s.timestamp(text)
	return moment, ok && !isBelowMicros(text)
}

// exactLocal refuses a time that names a zone, since that would be dropped.
func (s *valueParser) exactLocal() func(string) (int64, bool) {
	in := func(zone *time.Location) *valueParser {
		rules := *s.rules
		rules.Zone = zone
		return &valueParser{s.Style, &rules, types.Timestamp}
	}
	here, there := in(time.UTC), in(time.FixedZone("", 3600))
	hasPattern := s.rules.Local != nil || s.rules.Timestamp != nil
	return func(text string) (int64, bool) {
		moment, ok := s.exactTimestamp(text)
		_, clock, _ := strings.Cut(text, ":")
		if !ok || !hasPattern && strings.TrimLeft(clock, "0123456789:.") == "" {
			return moment, ok
		}
		// Only a time with a zone of its own is the same instant wherever it is read.
		a, _ := here.timestamp(text)
		b, _ := there.timestamp(text)
		return moment, a != b
	}
}

// isOnlyInexact reports whether the column would take a text that it refused, were it not for [Rules.Exact].
func (c *Column) isOnlyInexact(text string) bool {
	rules := *c.rules
	rules.Exact = false
	lax := NewColumn(types.Field{Type: c.Type}, c.style, &rules)
	if !c.Type.IsNested() {
		lax.Add(text)
	} else if !lax.addJSON(text) {
		return false
	}
	_, err := lax.build(func(int, string, func(string) string) error { return strconv.ErrSyntax })
	return err == nil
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
