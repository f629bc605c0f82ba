package function

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/types"
)

// directive is a conversion such as %-10.2f, and the text before it. The last of a format has only text.
type directive struct {
	before, flags              string
	argument, width, precision int
	verb                       byte
	isUpper                    bool
}

// The sizes have at most six digits, so that one conversion cannot fill the memory.
var directiveSyntax = lazy.Regexp(`^%(?:(\d{1,6})\$)?([-#+ 0,(<]*)(\d{0,6})(?:\.(\d{1,6}))?([sSdxXofeEgGbBcCn%])`)

func badFormat(format string, args ...any) error {
	return fault.New("INVALID_PARAMETER_VALUE.PATTERN", format, args...)
}

// parseDirectives reads a format that is given so many values.
func parseDirectives(format string, values int) (all []directive, _ error) {
	for next, previous := 0, 0; ; {
		at := strings.IndexByte(format, '%')
		if at < 0 {
			return append(all, directive{before: format}), nil
		}
		match := directiveSyntax().FindStringSubmatch(format[at:])
		if match == nil {
			return nil, badFormat("%.12q does not begin with a conversion that format_string has; write %%%% for a percent sign",
				format[at:])
		}
		d := directive{before: format[:at], flags: match[2], precision: -1, verb: match[5][0] | 0x20}
		d.isUpper = d.verb != match[5][0]
		d.width, _ = strconv.Atoi(match[3])
		if match[4] != "" {
			d.precision, _ = strconv.Atoi(match[4])
		}
		if d.verb != '%' && d.verb != 'n' {
			if match[1] != "" {
				previous, _ = strconv.Atoi(match[1])
			} else if !d.has('<') {
				next++
				previous = next
			}
			if d.argument = previous; d.argument < 1 || d.argument > values {
				return nil, badFormat("%s has no value: there are %d, counted from 1", match[0], values)
			}
		}
		all = append(all, d)
		format = format[at+len(match[0]):]
	}
}

func (d directive) has(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func bindFormatString(c Call) (Bound, error) {
	bound := perWorker(func() Bound {
		parse := func(format string) ([]directive, error) { return parseDirectives(format, len(c.Args)-1) }
		formats := lastParsed[[]directive]{parse: parse}
		return orFail.bound(func(out vec, args []vec) error {
			out.AddNulls(args[0].Nulls)
			return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
				directives, err := formats.get(vector.Values[string](args[0])[row])
				if err != nil {
					return nil, err
				}
				for _, d := range directives {
					converted, err := d.convert(args[d.argument], row)
					if err != nil {
						return nil, err
					}
					text = d.pad(append(text, d.before...), converted)
				}
				return text, nil
			})
		})
	})
	return c.signature(bound.nullAware(), types.String, append([]types.Type{types.String}, c.argTypes()[1:]...)...)
}

func (d directive) pad(text []byte, s string) []byte {
	if d.isUpper {
		s = strings.ToUpper(s)
	}
	spaces := strings.Repeat(" ", max(0, d.width-utf8.RuneCountInString(s)))
	if d.has('-') {
		return append(append(text, s...), spaces...)
	}
	return append(append(text, spaces...), s...)
}

func (d directive) clip(s string) string {
	if d.precision < 0 {
		return s
	}
	return fmt.Sprintf("%.*s", d.precision, s)
}

func (d directive) convert(v vec, row int) (string, error) {
	t := v.Type
	isWhole := t.IsIntegral() || t.IsDatetime() || t.IsInterval()
	switch {
	case d.verb == 0:
		return "", nil
	case d.verb == '%':
		return "%", nil
	case d.verb == 'n':
		return "\n", nil
	case d.verb == 'b':
		return d.clip(strconv.FormatBool(!v.IsNull(row) && (t.Kind != types.KindBoolean || vector.Values[bool](v)[row]))), nil
	case v.IsNull(row):
		return d.clip("null"), nil
	case d.verb == 's':
		return d.clip(heldText(v, row)), nil
	case d.verb == 'c' && isWhole:
		return string(rune(digitsAt(v, row).Int64())), nil
	case d.verb == 'd' && isWhole:
		return d.signed(digitsAt(v, row).Sign() < 0, d.grouped(digitsAt(v, row).Abs().String())), nil
	case (d.verb == 'x' || d.verb == 'o') && isWhole:
		return d.unsigned(digitsAt(v, row).Low & (math.MaxUint64 >> (64 - 8*v.Layout().Width()))), nil
	case 'e' <= d.verb && d.verb <= 'g' && t.IsFloating():
		return d.float(doubleAt(v, row)), nil
	}
	return "", badFormat("%%%c does not take a value of type %s; cast it, or use %%s", d.verb, t)
}

func (d directive) unsigned(n uint64) string {
	base, prefix := 16, "0x"
	if d.verb == 'o' {
		base, prefix = 8, "0"
	}
	if !d.has('#') {
		prefix = ""
	}
	return d.zeroFilled(prefix, strconv.FormatUint(n, base))
}

func (d directive) signed(negative bool, digits string) string {
	switch {
	case negative && d.has('('):
		return d.zeroFilled("(", digits+")")
	case negative:
		return d.zeroFilled("-", digits)
	case d.has('+'):
		return d.zeroFilled("+", digits)
	case d.has(' '):
		return d.zeroFilled(" ", digits)
	}
	return d.zeroFilled("", digits)
}

func (d directive) zeroFilled(prefix, digits string) string {
	if d.has('0') {
		prefix += strings.Repeat("0", max(0, d.width-len(prefix)-len(digits)))
	}
	return prefix + digits
}

func (d directive) grouped(digits string) string {
	if d.has(',') {
		return withCommas(digits, 3)
	}
	return digits
}

// float rounds the digits that x is shown with, half up, as Java does.
func (d directive) float(x float64) string {
	if math.IsNaN(x) {
		return "NaN"
	}
	if math.IsInf(x, 0) {
		d.width = 0
		return d.signed(x < 0, "Infinity")
	}
	places := d.precision
	if places < 0 {
		places = 6
	}
	if d.verb != 'f' {
		if d.verb == 'g' {
			places = max(places-1, 0)
		}
		mantissa, power, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 64), "e")
		exponent, _ := strconv.Atoi(power)
		if mantissa = roundHalfUp(mantissa, places); strings.HasPrefix(mantissa, "10") {
			mantissa, exponent = roundHalfUp("1", places), exponent+1
		}
		if d.verb == 'e' || exponent < -4 || exponent > places {
			return d.signed(math.Signbit(x), fmt.Sprintf("%se%+03d", mantissa, exponent))
		}
		places -= exponent
	}
	return d.signed(math.Signbit(x), d.grouped(roundHalfUp(strconv.FormatFloat(math.Abs(x), 'f', -1, 64), places)))
}

// roundHalfUp gives a number without a sign or an exponent so many places.
func roundHalfUp(number string, places int) string {
	whole, fraction, _ := strings.Cut(number, ".")
	fraction += strings.Repeat("0", max(0, places+1-len(fraction)))
	digits := []byte("0" + whole + fraction[:places])
	if fraction[places] >= '5' {
		i := len(digits) - 1
		for ; digits[i] == '9'; i-- {
			digits[i] = '0'
		}
		digits[i]++
	}
	rounded := strings.TrimPrefix(string(digits), "0")
	point := len(rounded) - places
	if places > 0 {
		return rounded[:point] + "." + rounded[point:]
	}
	return rounded
}

// withCommas divides the digits before a number's point into groups of a size.
func withCommas(number string, size int) string {
	whole, _, _ := strings.Cut(number, ".")
	var grouped []byte
	for i := range len(whole) {
		if i > 0 && (len(whole)-i)%size == 0 {
			grouped = append(grouped, ',')
		}
		grouped = append(grouped, whole[i])
	}
	return string(grouped) + number[len(whole):]
}
