package hive

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// Null is the value in a name=value folder that stands for null.
const Null = "__HIVE_DEFAULT_PARTITION__"

// ParseFolder splits a name=value folder. The value is text, or null.
func ParseFolder(folder string) (column string, value types.Value, ok bool) {
	column, text, ok := strings.Cut(folder, "=")
	if text != Null {
		value = types.TextValue(Unescape(text))
	}
	return Unescape(column), value, ok && column != ""
}

// Unescape undoes [Escape], and the escapes of other writers. A % that starts no escape stands for itself.
func Unescape(name string) string {
	if !strings.Contains(name, "%") {
		return name
	}
	text := make([]byte, 0, len(name))
	for i := 0; i < len(name); i++ {
		b := name[i]
		if b == '%' && i+2 < len(name) {
			if code, err := strconv.ParseUint(name[i+1:i+3], 16, 8); err == nil {
				b, i = byte(code), i+2
			}
		}
		text = append(text, b)
	}
	return string(text)
}

var (
	wholeForm = regexp.MustCompile(`^[-+]?\d+$`)
	// An exponent needs a point before it, as every writer gives it one: 1e5 is more likely hexadecimal.
	doubleForm = regexp.MustCompile(`^([-+]?(\d{1,15}|\d*\.\d+([eE][-+]?\d+)?|Infinity)|NaN)$`)
	dateForm   = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	timeForm   = regexp.MustCompile(`^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?$`)
)

// InferType returns the first type that all of a column's distinct texts have, in Spark's order. A type that would
// make two of them one value, as int would of 7 and 007, is passed over.
func InferType(texts []string, zone *time.Location) types.Type {
	digits := 1
	for _, text := range texts {
		digits = max(digits, len(strings.TrimLeft(text, "+-0")))
	}
	for _, candidate := range []struct {
		form *regexp.Regexp
		t    types.Type
	}{
		{wholeForm, types.Int}, {wholeForm, types.Long}, {wholeForm, types.Decimal(min(digits, types.MaxPrecision), 0)},
		{doubleForm, types.Double}, {dateForm, types.Date}, {timeForm, types.Timestamp},
	} {
		seen := map[[2]int64]bool{}
		for _, text := range texts {
			value, ok := ParseValue(text, candidate.t, zone)
			if !ok || !value.Valid || !candidate.form.MatchString(text) {
				break
			}
			seen[[2]int64{value.Low, value.High}] = true
		}
		if len(texts) > 0 && len(seen) == len(texts) {
			return candidate.t
		}
	}
	return types.String
}

// ParseValue reads the text of a folder as a value of the type.
func ParseValue(text string, t types.Type, zone *time.Location) (value types.Value, ok bool) {
	var n int64
	switch {
	case t.Kind == types.KindString || t.Kind == types.KindBinary:
		return types.TextValue(text), true
	case text == "":
		return types.Value{}, true
	case t.Kind == types.KindBoolean:
		b, err := strconv.ParseBool(text)
		return types.BoolValue(b), err == nil
	case t.IsIntegral():
		n, err := strconv.ParseInt(text, 10, 8*vector.LayoutOf(t).Width())
		return types.IntValue(n), err == nil
	case t.IsFloating():
		f, err := strconv.ParseFloat(text, 8*vector.LayoutOf(t).Width())
		return types.FloatValue(f), err == nil
	case t.Kind == types.KindDecimal:
		digits, err := decimal.Parse(text, t.Scale)
		return types.Value{Valid: true, Low: int64(digits.Low), High: digits.High}, err == nil && digits.Fits(t.Precision)
	case t.Kind == types.KindDate:
		day, ok := calendar.ParseDate(text)
		return types.IntValue(int64(day)), ok
	case t.Kind == types.KindTimestamp:
		n, ok = calendar.ParseTimestamp(text, zone)
	case t.Kind == types.KindTimestampNTZ:
		n, ok = calendar.ParseLocal(text)
	case t.Kind == types.KindTime:
		n, ok = calendar.ParseStoredClock(text)
	case t.IsInterval():
		n, ok = calendar.ParseInterval(text, t)
	}
	return types.IntValue(n), ok
}
