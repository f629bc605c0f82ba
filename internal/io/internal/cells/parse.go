package cells

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/kernel/variant"
	"github.com/keel/keel/types"
)

func trim(text string) string {
	if text != "" && text[0]-'!' < 0x5e && text[len(text)-1]-'!' < 0x5e {
		return text
	}
	return strings.TrimSpace(text)
}

// usualWord replaces the user's word for NaN or an infinity.
func (r *Rules) usualWord(text string) string { return cmp.Or(r.NotFinite[text], text) }

func parseBoolean(text string) (value, ok bool) {
	value = strings.EqualFold(text, "true")
	return value, value || strings.EqualFold(text, "false")
}

// parser fills out from the texts, beginning at a row, and returns the first row that it cannot read, or -1. It may
// mark more rows null.
type parser func(out *vector.Vector, texts []string, nulls []bool, from int) (bad int)

// each makes a parser of the function that reads one text. One that is blank is null.
func each[T any](parse func(string) (T, bool)) parser {
	return func(out *vector.Vector, texts []string, nulls []bool, from int) int {
		values := vector.Values[T](out)
		for row := from; row < len(texts); row++ {
			if nulls[row] {
				continue
			}
			var ok bool
			if text := trim(texts[row]); text == "" {
				nulls[row] = true
			} else if values[row], ok = parse(text); !ok {
				return row
			}
		}
		return -1
	}
}

// valueParser reads the values of one column.
type valueParser struct {
	Style
	rules *Rules
	t     types.Type
}

func newParser(t types.Type, style Style, rules *Rules) parser {
	style.Marks, style.Order = cmp.Or(style.Marks, rules.Marks), cmp.Or(style.Order, rules.Order)
	s := &valueParser{style, rules, t}
	switch t.Kind {
	case types.KindBoolean:
		return each(s.boolean)
	case types.KindByte:
		return each(narrow[int8](s.integer))
	case types.KindShort:
		return each(narrow[int16](s.integer))
	case types.KindInt:
		return each(narrow[int32](s.integer))
	case types.KindLong:
		return each(s.integer)
	case types.KindFloat:
		if rules.Exact {
			return each(exactFloat(s, s.float, 32))
		}
		return each(s.float)
	case types.KindDouble:
		if rules.Exact {
			return each(exactFloat(s, s.double, 64))
		}
		return each(s.double)
	case types.KindDecimal:
		if vector.LayoutOf(t) == vector.Int128 {
			return each(s.decimal)
		}
		return each(func(text string) (int64, bool) {
			n, ok := s.decimal(text)
			return n.Int64(), ok
		})
	case types.KindBinary:
		return s.binaries
	case types.KindDate:
		if rules.Exact {
			return each(s.exactDate)
		}
		return each(s.date)
	case types.KindTimestamp, types.KindTimestampNTZ:
		if rules.Exact && !style.Inferred && t.Kind == types.KindTimestampNTZ {
			return each(s.exactLocal())
		}
		if rules.Exact || style.Inferred {
			return each(s.exactTimestamp)
		}
		return each(s.timestamp)
	case types.KindTime:
		return each(s.clock)
	case types.KindCalendarInterval:
		return each(func(text string) (decimal.Int128, bool) {
			span, ok := calendar.ParseSpan(text)
			return span.Held(), ok
		})
	case types.KindVariant:
		return variants()
	case types.KindYearMonthInterval:
		return each(narrow[int32](s.interval))
	case types.KindDayTimeInterval:
		return each(s.interval)
	}
	return each(func(string) (bool, bool) { return false, false })
}

func narrow[T int8 | int16 | int32](parse func(string) (int64, bool)) func(string) (T, bool) {
	return func(text string) (T, bool) {
		n, ok := parse(text)
		return T(n), ok && int64(T(n)) == n
	}
}

func (s *valueParser) boolean(text string) (value, ok bool) {
	if value, ok = parseBoolean(text); ok || s.Inferred {
		return value, ok
	}
	switch strings.ToLower(text) {
	case "t", "y", "yes", "1":
		return true, true
	case "f", "n", "no", "0":
		return false, true
	}
	return false, false
}

// number returns a number without its marks, unless the column's inferred type would change it.
func (s *valueParser) number(text string) (string, bool) {
	text, ok := s.Marks.plain(s.rules.usualWord(text))
	if !ok || !s.Inferred {
		return text, ok
	}
	shapeOf := shapeOf
	if s.rules.Punctuated {
		shapeOf = cellShapeOf
	}
	found, ok := shapeOf(text)
	if s.t.Kind == types.KindDecimal {
		return text, ok && !found.Floating && found.Fraction <= s.t.Scale
	}
	return text, ok && !(found.Precise && s.t.Kind == types.KindDouble)
}

func (s *valueParser) integer(text string) (int64, bool) {
	if n, ok := quickInteger(text); ok {
		return n, true
	}
	text, ok := s.number(text)
	whole, fraction, _ := strings.Cut(text, ".")
	// 2.0 is two, but 2.000 may be two thousand.
	mayBeThousands := s.rules.Punctuated && s.Marks == Plain &&
		len(fraction) == 3 && len(strings.TrimLeft(whole, "+-")) <= 3
	if strings.Trim(fraction, "0") == "" && !mayBeThousands {
		text = whole
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, ok && err == nil
}

func (s *valueParser) double(text string) (float64, bool) {
	if f, ok := quickDouble(text); ok && s.Marks != DecimalComma && s.rules.NotFinite == nil {
		return f, true
	}
	if text, ok := s.number(text); ok {
		return parseFloat(text, 64)
	}
	return 0, false
}

func (s *valueParser) float(text string) (float32, bool) {
	text, isNumber := s.number(text)
	f, ok := parseFloat(text, 32)
	return float32(f), ok && isNumber
}

func (s *valueParser) decimal(text string) (decimal.Int128, bool) {
	text, ok := s.number(text)
	n, err := decimal.Parse(text, s.t.Scale)
	return n, ok && err == nil && n.Fits(s.t.Precision) && (!s.rules.Exact || fitsScale(text, s.t.Scale))
}

func (s *valueParser) interval(text string) (int64, bool) { return calendar.ParseInterval(text, s.t) }

func (s *valueParser) clock(text string) (int64, bool) {
	if text == "24:00:00" { // which PostgreSQL and DuckDB write
		return calendar.Day, true
	}
	clock, ok := calendar.ParseClock(text)
	_, fraction, _ := strings.Cut(strings.TrimRight(text, " AaPpMm"), ".")
	isCut := len(strings.TrimRight(fraction, "0")) > s.t.Precision
	return clock - clock%calendar.ClockStep(s.t.Precision), ok && !(isCut && s.rules.Exact)
}

// variants reads JSON.
func variants() parser {
	json := jsontext.Parser{NonFinite: true, OnlyDoubleQuotes: true}
	var builder variant.Builder
	return each(func(text string) (string, bool) {
		value, ok := json.Parse(text)
		if !ok || json.Rest() != "" {
			return "", false
		}
		held, err := value.AppendVariant(nil, &builder)
		return memory.View(held), err == nil
	})
}

func (s *valueParser) date(text string) (int32, bool) {
	if s.rules.Date != nil {
		if local, ok := s.rules.Date.ReadLocal(text); ok {
			return int32(calendar.FloorDiv(local, calendar.Day)), true
		}
	}
	if len(text) == len("2024-03-04") && isISO(text) {
		return calendar.ParseDate(text)
	}
	if m, ok := momentOf(text, s.Order); ok || s.Inferred {
		return int32(m.date), ok && (m.clock == "" || !s.Inferred)
	}
	// A cast would take a spreadsheet's serial number for a year.
	date, ok := calendar.ParseDate(text)
	return date, ok && strings.Count(text, "-") >= 2
}

func (s *valueParser) timestamp(text string) (int64, bool) {
	isLocal := s.t.Kind == types.KindTimestampNTZ
	for _, pattern := range [...]*calendar.Pattern{s.rules.Local, s.rules.Timestamp, s.rules.Date} {
		if !matches(pattern, text) {
			continue
		}
		if isLocal {
			return pattern.ReadLocal(text)
		}
		return pattern.ReadInstant(text, s.rules.Zone)
	}
	read := func(text string) (int64, bool) {
		if isLocal {
			return calendar.ParseLocal(text)
		}
		return calendar.ParseTimestamp(text, s.rules.Zone)
	}
	if isISO(text) || !s.Inferred && (text[0] == '+' || text[0] == '-') {
		if n, ok := read(text); ok {
			return n, true
		}
	}
	if m, ok := momentOf(text, s.Order); ok {
		return read(m.iso())
	}
	return 0, false
}

func (s *valueParser) binaries(out *vector.Vector, texts []string, nulls []bool, from int) int {
	decode, values := hex.AppendDecode, vector.Values[string](out)
	if s.rules.Base64 {
		decode = base64.StdEncoding.AppendDecode
	}
	var value []byte
	for row := from; row < len(texts); row++ {
		if nulls[row] {
			continue
		}
		var err error
		if value, err = decode(value[:0], []byte(texts[row])); err != nil {
			return row
		}
		values[row] = out.KeepText(value)
	}
	return -1
}
