package parser

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

func literalOf(t types.Type, value types.Value) expr.Expr { return expr.Expr{Type: t, Value: value} }

// literal reads a literal or a parameter, if one comes next.
func (p *parser) literal() (expr.Expr, bool) {
	switch t := p.peek(0); {
	case t.kind == tokenNumber || p.atNegativeNumber():
		return p.number(), true
	case t.kind == tokenString || p.atParameter() && p.atParameterInString():
		return literalOf(types.String, types.TextValue(p.stringLiteral())), true
	case p.atParameter():
		// The call keeps a number from being taken for the position of a column.
		return call(t.origin, "parameter", p.parameter()), true
	case p.accept("NULL"):
		return expr.Expr{}, true
	case t.is("TRUE", "FALSE"):
		return literalOf(types.Boolean, types.BoolValue(p.take().is("TRUE"))), true
	case p.atInterval():
		return p.interval(), true
	case t.is("DATE", "TIMESTAMP", "TIMESTAMP_LTZ", "TIMESTAMP_NTZ", "TIME", "X") && p.atString(1):
		return p.typedLiteral(), true
	}
	return expr.Expr{}, false
}

func (p *parser) typedLiteral() expr.Expr {
	prefix := p.take()
	text := p.stringLiteral()
	var e expr.Expr
	var ok bool
	if prefix.is("X") {
		bytes, err := hex.DecodeString(strings.Repeat("0", len(text)%2) + text)
		e, ok = literalOf(types.Binary, types.TextValue(string(bytes))), err == nil
	} else {
		t, _ := p.plainType(prefix.key)
		if prefix.is("TIMESTAMP") && calendar.NamesZone(text) {
			t = types.Timestamp
		}
		e, ok = p.timeLiteral(t, text)
	}
	if !ok {
		p.failAt(prefix.origin, "INVALID_TYPED_LITERAL", "%q is not a valid %s literal", excerpt(text), prefix.key)
	}
	return e
}

var integerSuffixes = map[string]struct {
	of   types.Type
	bits int
}{"Y": {types.Byte, 8}, "S": {types.Short, 16}, "L": {types.Long, 64}}

func (p *parser) number() expr.Expr {
	origin := p.origin()
	text := p.acceptAny("-") + strings.ToUpper(p.textOf(p.take()))
	digits := strings.TrimRight(text, "YSLFBD")
	suffix := text[len(digits):]
	outOfRange := func(t types.Type) {
		p.failAt(origin, "INVALID_NUMERIC_LITERAL_RANGE", "%s is outside the range of %s", excerpt(text), t)
	}
	if integer, ok := integerSuffixes[suffix]; ok {
		n, err := strconv.ParseInt(digits, 10, integer.bits)
		if err != nil {
			outOfRange(integer.of)
		}
		return literalOf(integer.of, types.IntValue(n))
	}
	if suffix == "F" || suffix == "D" || suffix == "" && strings.Contains(digits, "E") && !p.env.DecimalExponents {
		t, bits := types.Double, 64
		if suffix == "F" {
			t, bits = types.Float, 32
		}
		f, err := strconv.ParseFloat(digits, bits)
		if err != nil {
			outOfRange(t)
		}
		return literalOf(t, types.FloatValue(f))
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if math.MinInt32 <= n && n <= math.MaxInt32 {
			return literalOf(types.Int, types.IntValue(n))
		}
		return literalOf(types.Long, types.IntValue(n))
	}
	e, ok := decimalLiteral(digits)
	if !ok {
		p.failAt(origin, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", "%s has more than %d digits",
			excerpt(text), types.MaxPrecision)
	}
	return e
}

// decimalLiteral gives a number the narrowest decimal type that holds all its written digits.
func decimalLiteral(text string) (expr.Expr, bool) {
	mantissa, power, hasPower := strings.Cut(text, "E")
	exponent, err := strconv.ParseInt(power, 10, 16)
	if hasPower && err != nil {
		return expr.Expr{}, false
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	scale := len(fraction) - int(exponent)
	precision := max(len(strings.TrimLeft(whole+fraction, "-0")), 1)
	if scale < 0 {
		precision, scale = precision-scale, 0
	}
	if precision = max(precision, scale); precision > types.MaxPrecision {
		return expr.Expr{}, false
	}
	digits, err := decimal.Parse(text, scale)
	value := types.Value{Valid: true, Low: int64(digits.Low), High: digits.High}
	return literalOf(types.Decimal(precision, scale), value), err == nil
}

// atString reports whether a string or a parameter starts that far ahead.
func (p *parser) atString(ahead int) bool {
	t := p.peek(ahead)
	return t.kind == tokenString || t.is("?") || t.is(":") && p.peek(ahead+1).isName()
}

// atParameterInString reports whether the marker that comes next is followed by more of a string.
func (p *parser) atParameterInString() bool {
	if p.at("?") {
		return p.atString(1)
	}
	return p.atString(2)
}

// stringLiteral reads strings and parameters that stand side by side, as one string.
func (p *parser) stringLiteral() string {
	if !p.atString(0) {
		p.unexpected("a string")
	}
	var text strings.Builder
	for p.atString(0) {
		if p.peek(0).kind == tokenString {
			p.unquote(&text, p.textOf(p.take()))
			continue
		}
		origin := p.origin()
		value := p.parameter()
		if value.Type.Kind != types.KindString {
			value = p.constant(value.Cast(types.String), origin)
		}
		if !value.Value.Valid {
			p.failAt(origin, "INVALID_PARAMETER_VALUE.NULL", "a parameter that stands for a string must not be null")
		}
		text.WriteString(value.Value.Text)
	}
	return text.String()
}

var escapes = map[byte]string{
	'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a",
	// These keep their backslash, for LIKE.
	'%': `\%`, '_': `\_`,
}

func (p *parser) unquote(out *strings.Builder, quoted string) {
	quote := quoted[0]
	if quote|0x20 == 'r' {
		out.WriteString(quoted[2 : len(quoted)-1])
		return
	} else if p.env.RawStrings {
		out.WriteString(quoted[1 : len(quoted)-1])
		return
	}
	for rest := quoted[1 : len(quoted)-1]; rest != ""; {
		length := 1
		switch rest[0] {
		case quote:
			out.WriteByte(quote)
			length = 2
		case '\\':
			length = unescape(out, rest)
		default:
			out.WriteByte(rest[0])
		}
		rest = rest[length:]
	}
}

// unescape writes the escape at the start of text, and returns its length.
func unescape(out *strings.Builder, text string) int {
	if r, ok := codePoint(text, `\u`, 4, 16); ok {
		if low, ok := codePoint(text[6:], `\u`, 4, 16); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			out.WriteRune(utf16.DecodeRune(r, low))
			return 12
		}
		if utf16.IsSurrogate(r) {
			r = '?'
		}
		out.WriteRune(r)
		return 6
	}
	if r, ok := codePoint(text, `\U`, 8, 16); ok {
		out.WriteRune(r)
		return 10
	}
	if r, ok := codePoint(text, `\`, 3, 8); ok && r < utf8.RuneSelf {
		out.WriteRune(r)
		return 4
	}
	if escaped, ok := escapes[text[1]]; ok {
		out.WriteString(escaped)
	} else {
		out.WriteByte(text[1])
	}
	return 2
}

func codePoint(text, prefix string, digits, base int) (rune, bool) {
	rest, ok := strings.CutPrefix(text, prefix)
	if !ok || len(rest) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(rest[:digits], base, 32)
	return rune(n), err == nil
}
