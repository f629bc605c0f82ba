package parser

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// timeLiteral reads the text of a date, time or timestamp literal.
func (p *parser) timeLiteral(t types.Type, text string) (expr.Expr, bool) {
	if t.Kind == types.KindTime {
		clock, ok := calendar.ParseClock(text)
		return literalOf(t, types.IntValue(clock)), ok
	}
	value, ok := p.namedTime(t, strings.ToLower(calendar.Trim(text)))
	switch {
	case ok:
	case t.Kind == types.KindDate:
		var date int32
		date, ok = calendar.ParseDate(text)
		value = int64(date)
	case t.Kind == types.KindTimestamp:
		value, ok = calendar.ParseTimestamp(text, p.env.Zone)
	default:
		value, ok = calendar.ParseLocal(text)
	}
	return literalOf(t, types.IntValue(value)), ok
}

var daysFromToday = map[string]int64{"now": 0, "today": 0, "tomorrow": 1, "yesterday": -1}

func (p *parser) namedTime(t types.Type, name string) (int64, bool) {
	days, ok := daysFromToday[name]
	if !ok {
		return 0, name == "epoch"
	}
	now := p.env.Now.UnixMicro()
	local := calendar.ToLocal(now, p.env.Zone)
	today, _ := calendar.Split(local)
	switch {
	case t.Kind == types.KindDate:
		return today + days, true
	case name == "now" && t.Kind == types.KindTimestamp:
		return now, true
	case name == "now":
		return local, true
	case t.Kind == types.KindTimestamp:
		return calendar.ToInstant((today+days)*calendar.Day, p.env.Zone), true
	}
	return (today + days) * calendar.Day, true
}

// intervalUnit is a unit as a literal may write it: its length in months or microseconds, and the field that holds it.
type intervalUnit struct {
	field  types.Unit
	length int64
}

var intervalUnits = map[string]intervalUnit{
	"YEAR": {types.Year, 12}, "MONTH": {types.Month, 1},
	"WEEK": {types.Day, 7 * calendar.Day}, "DAY": {types.Day, calendar.Day},
	"HOUR": {types.Hour, calendar.Hour}, "MINUTE": {types.Minute, calendar.Minute},
	"SECOND":      {types.Second, calendar.Second},
	"MILLISECOND": {types.Second, calendar.Millisecond}, "MICROSECOND": {types.Second, 1},
}

func isIntervalUnit(word string) bool {
	_, ok := intervalUnits[strings.TrimSuffix(word, "S")]
	return ok || strings.TrimSuffix(word, "S") == "NANOSECOND"
}

func (p *parser) atInterval() bool {
	return p.at("INTERVAL") && (p.atString(1) || p.atIntervalAmount(1))
}

// atIntervalAmount reports whether a number or a string with a unit after it starts that far ahead.
func (p *parser) atIntervalAmount(ahead int) bool {
	if p.peek(ahead).is("+", "-") {
		ahead++
	}
	if p.peek(ahead).kind != tokenNumber && !p.atString(ahead) {
		return false
	}
	if p.peek(ahead).is(":") {
		ahead++
	}
	return isIntervalUnit(p.peek(ahead + 1).key)
}

func (p *parser) interval() expr.Expr {
	origin := p.take().origin
	if !p.atIntervalAmount(0) {
		words := strings.Fields(signAndSpace.ReplaceAllString(strings.ToUpper(p.stringLiteral()), "$1"))
		if len(words) > 0 && words[0] == "INTERVAL" {
			words = words[1:]
		}
		return p.sumOfUnits(origin, words)
	}
	var words []string
	for p.atIntervalAmount(0) {
		negative := p.acceptAny("+", "-") == "-"
		var amount string
		if p.atString(0) {
			amount = strings.TrimSpace(p.stringLiteral())
		} else {
			amount = p.textOf(p.take())
		}
		if unsigned, wasNegative := strings.CutPrefix(amount, "-"); negative && wasNegative {
			amount = unsigned
		} else if negative {
			amount = "-" + strings.TrimPrefix(amount, "+")
		}
		if words == nil && p.peek(1).is("TO") {
			return p.unitToUnit(origin, amount)
		}
		words = append(words, signAndSpace.ReplaceAllString(amount, "$1"), p.take().key)
	}
	return p.sumOfUnits(origin, words)
}

var (
	signAndSpace   = regexp.MustCompile(`([+-])\s+`)
	intervalAmount = regexp.MustCompile(`^[+-]?(\d+|(\d+\.\d{0,9}|\.\d{1,9}))$`)
)

// sumOfUnits makes a literal of amounts and units in turn. Its type spans the units that are written.
func (p *parser) sumOfUnits(origin expr.Origin, words []string) expr.Expr {
	fail := func(class, reason string) expr.Expr {
		p.failAt(origin, class, "the interval %q %s", excerpt(strings.Join(words, " ")), reason)
		return expr.Expr{}
	}
	if len(words) == 0 || len(words)%2 != 0 {
		return fail("INVALID_TYPED_LITERAL", "needs amounts and units in turn, as in '1 day 2 hours'")
	}
	first, last := types.Second, types.Year
	var total decimal.Int128
	for i := 0; i < len(words); i += 2 {
		unit, isUnit := intervalUnits[strings.TrimSuffix(words[i+1], "S")]
		match := intervalAmount.FindStringSubmatch(words[i])
		if !isUnit || match == nil || match[2] != "" && unit.length != calendar.Second {
			return fail("INVALID_INTERVAL_FORMAT",
				"needs units from years to microseconds, and whole numbers of all but seconds")
		}
		whole, fraction, _ := strings.Cut(words[i], ".")
		if match[2] != "" {
			whole, unit.length = whole+(fraction + "000000")[:6], 1
		}
		amount, err := strconv.ParseInt(whole, 10, 64)
		total = total.Add(decimal.Mul64(amount, unit.length))
		if err != nil || total != decimal.FromInt64(int64(total.Low)) {
			return fail("INVALID_INTERVAL_FORMAT.ARITHMETIC_EXCEPTION", "is too long")
		}
		first, last = min(first, unit.field), max(last, unit.field)
	}
	value := int64(total.Low)
	switch {
	case first <= types.Month && last > types.Month:
		return fail("INVALID_INTERVAL_FORMAT", "mixes years or months with days or shorter units; add two intervals in turn")
	case first <= types.Month && (value < math.MinInt32 || value > math.MaxInt32):
		return fail("INVALID_INTERVAL_FORMAT.ARITHMETIC_EXCEPTION", "is too long")
	}
	return literalOf(types.Interval(first, last), types.IntValue(value))
}

func (p *parser) unitToUnit(origin expr.Origin, text string) expr.Expr {
	t := p.intervalType()
	if p.err != nil {
		return expr.Expr{}
	}
	value, ok := calendar.ParseInterval(text, t)
	if !ok {
		p.failAt(origin, "INVALID_INTERVAL_FORMAT", "%q is not a valid %s", excerpt(text), t)
	}
	return literalOf(t, types.IntValue(value))
}

// intervalType reads the units that follow the word INTERVAL.
func (p *parser) intervalType() types.Type {
	origin := p.origin()
	fields := []string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}
	first := intervalUnits[p.expectAny(fields...)].field
	if !p.accept("TO") {
		return types.Interval(first, first)
	}
	last := intervalUnits[p.expectAny(fields...)].field
	if last <= first || first <= types.Month && last > types.Month {
		p.failAt(origin, "INVALID_INTERVAL_FORMAT.UNSUPPORTED_FROM_TO_EXPRESSION",
			"there is no interval from %s to %s", first, last)
	}
	return types.Interval(first, last)
}
