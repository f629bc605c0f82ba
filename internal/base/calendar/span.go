package calendar

import (
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/decimal"
)

// Span is a value of the type interval. Its parts stay apart, since months and days differ in length.
type Span struct {
	Months, Days int32
	Micros       int64
}

// SpanOf reads what a vector holds for a span.
func SpanOf(held decimal.Int128) Span {
	return Span{int32(held.High >> 32), int32(held.High), int64(held.Low)}
}

// Held returns what a vector holds for the span.
func (s Span) Held() decimal.Int128 {
	return decimal.Int128{Low: uint64(s.Micros), High: int64(s.Months)<<32 | int64(uint32(s.Days))}
}

// NewSpan reports whether the parts fit a span. If not, it has what is left of them after the overflow.
func NewSpan(months, days int64, micros decimal.Int128) (_ Span, fits bool) {
	s := Span{int32(months), int32(days), micros.Int64()}
	return s, int64(s.Months) == months && int64(s.Days) == days && micros.IsInt64()
}

// Append spells the span as 1 years 2 months -3 days 4.5 seconds.
func (s Span) Append(text []byte) []byte {
	start := len(text)
	amounts := [...]int64{
		int64(s.Months / 12), int64(s.Months % 12), int64(s.Days), s.Micros / Hour, s.Micros / Minute % 60,
	}
	for i, unit := range [...]string{" years ", " months ", " days ", " hours ", " minutes "} {
		if amounts[i] != 0 {
			text = append(strconv.AppendInt(text, amounts[i], 10), unit...)
		}
	}
	micros := s.Micros % Minute
	if micros == 0 && len(text) > start {
		return text[:len(text)-1]
	}
	if micros < 0 {
		text, micros = append(text, '-'), -micros
	}
	return append(appendFraction(strconv.AppendInt(text, micros/Second, 10), micros%Second), " seconds"...)
}

var spanUnits = map[string]Span{
	"year": {Months: 12}, "month": {Months: 1}, "week": {Days: 7}, "day": {Days: 1}, "hour": {Micros: Hour},
	"minute": {Micros: Minute}, "second": {Micros: Second}, "millisecond": {Micros: Millisecond},
	"microsecond": {Micros: 1},
}

// ParseSpan reads amounts and units in turn, as a cast does. The word interval may come first.
func ParseSpan(text string) (span Span, ok bool) {
	words := strings.Fields(strings.ToLower(Trim(text)))
	if len(words) > 0 && words[0] == "interval" {
		words = words[1:]
	}
	for ; len(words) >= 2; words = words[2:] {
		s := scanner{words[0]}
		if (s.rest == "+" || s.rest == "-") && len(words) > 2 {
			s.rest, words = s.rest+words[1], words[1:]
		}
		unit, isUnit := spanUnits[strings.TrimSuffix(words[1], "s")]
		sign := int64(s.sign())
		whole, width := s.number()
		fraction, places := int64(0), 0
		if unit.Micros == Second && s.take('.') {
			fraction, places = s.fraction()
		}
		n := sign * int64(whole)
		if !isUnit || !s.done() || width+places == 0 || width > 18 || places > 9 || unit.Micros == 0 && n != int64(int32(n)) {
			return Span{}, false
		}
		micros := decimal.Mul64(n, unit.Micros).Add(decimal.FromInt64(sign * fraction)).Add(decimal.FromInt64(span.Micros))
		span, ok = NewSpan(int64(span.Months)+n*int64(unit.Months), int64(span.Days)+n*int64(unit.Days), micros)
		if !ok {
			return Span{}, false
		}
	}
	return span, ok && len(words) == 0
}
