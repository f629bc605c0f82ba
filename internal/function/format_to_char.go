package function

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// picture is a format of to_char and to_number, which has a character for each of the text's.
type picture struct {
	// before and after are signs: S, MI, PR (after only) or nothing.
	before, currency, after string
	// whole and fraction are made of 0 and 9, and whole may have commas.
	whole, fraction string
	hasPoint        bool
}

var (
	pictureSyntax = regexp.MustCompile(`^(S|MI)?(\$)?((?:[09]+,)*[09]+)?(\.)?([09]*)(S|MI|PR)?$`)
	pictureMarks  = strings.NewReplacer("G", ",", "D", ".")
)

func digitCount(groups string) int { return len(groups) - strings.Count(groups, ",") }

func (p picture) decimal() types.Type {
	return types.Decimal(digitCount(p.whole)+digitCount(p.fraction), digitCount(p.fraction))
}

// picture reads the second argument.
func (c Call) picture() (picture, error) {
	format, err := c.setting(1, types.String, types.TextValue("9"))
	if err != nil {
		return picture{}, err
	}
	if m := pictureSyntax.FindStringSubmatch(pictureMarks.Replace(strings.ToUpper(format.Text))); m != nil {
		p := picture{before: m[1], currency: m[2], whole: m[3], hasPoint: m[4] != "", fraction: m[5], after: m[6]}
		digits := p.decimal().Precision
		if digits > 0 && digits <= types.MaxPrecision && (p.before == "" || p.before != p.after) {
			return p, nil
		}
	}
	return picture{}, fault.New("INVALID_FORMAT.UNEXPECTED_TOKEN",
		"%q is not a number format, which has in this order: S or MI; $; "+
			"1 to 38 of 0 and 9, with commas and then a point among them; S, MI or PR", format.Text)
}

func bindToChar(c Call) (Bound, error) {
	t := c.Args[0].Type
	switch {
	case t.IsDatetime():
		return expand(expr.Call("date_format", c.arguments()...))
	case t.Kind == types.KindBinary:
		return bindBinaryToChar(c)
	case t.IsIntegral():
		t = types.Decimal(20, 0)
	case t.IsFloating():
		t = byFloat(t, types.Decimal(14, 7), types.Decimal(30, 15))
	case t.Kind != types.KindDecimal:
		t = types.Decimal(38, 18)
	}
	p, err := c.picture()
	if err != nil {
		return Bound{}, err
	}
	return c.signature(Bound{Consumed: 1, Kernel: func(out vec, args []vec) error {
		return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			return p.spell(text, digitsAt(args[0], row), t.Scale), nil
		})
	}}, types.String, t, types.String)
}

func bindBinaryToChar(c Call) (Bound, error) {
	format, err := c.setting(1, types.String, types.Value{})
	switch name := strings.ToLower(format.Text); {
	case err != nil:
		return Bound{}, err
	case name == "hex" || name == "base64":
		return expand(expr.Call(name, argument(0)))
	case name == "utf-8":
		return expand(expr.Call("decode", c.arguments()...))
	}
	return Bound{}, fault.New("INVALID_PARAMETER_VALUE.BINARY_FORMAT",
		"the format of binary is 'hex', 'base64' or 'utf-8', not %q", format.Text)
}

// spell writes a number into an empty buffer. One that does not fit has # for each digit.
func (p picture) spell(text []byte, n int128, scale int) []byte {
	whole, fraction, _ := strings.Cut(string(n.Abs().Append(nil, scale)), ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if lead, trail := digitCount(p.whole)-len(whole), digitCount(p.fraction)-len(fraction); lead >= 0 && trail >= 0 {
		whole, fraction = strings.Repeat(" ", lead)+whole, fraction+strings.Repeat("0", trail)
	} else {
		whole, fraction = strings.Repeat("#", digitCount(p.whole)), strings.Repeat("#", digitCount(p.fraction))
	}
	number := appendGroups(nil, p.whole, whole)
	if last := len(number) - 1; p.hasPoint && last >= 0 && number[last] == ' ' {
		number[last] = '0'
	}
	if p.fraction != "" {
		number = append(append(number, '.'), fraction...)
	} else if p.hasPoint {
		number = append(number, ' ')
	}
	before, after := spellSign(p.before, n.Sign() < 0), spellSign(p.after, n.Sign() < 0)
	if after == ">" {
		before += "<"
	}
	// Signs lie against the digits, and the spaces outside them.
	number = append([]byte(p.currency), number...)
	inner := bytes.Trim(number, " ")
	spaces := len(number) - len(bytes.TrimLeft(number, " "))
	if len(inner) == 0 && before == "" {
		spaces = 0
	}
	leading, trailing := number[:spaces], number[spaces+len(inner):]
	return append(text, slices.Concat(leading, []byte(before), inner, []byte(after), trailing)...)
}

func spellSign(mark string, negative bool) string {
	spellings := [...][2]string{{"", ""}, {"+", "-"}, {" ", "-"}, {"  ", ">"}} // of a positive and a negative number
	return spellings[slices.Index([]string{"", "S", "MI", "PR"}, mark)][vector.Bit(negative)]
}

// appendGroups lays digits out in groups. A group that begins with 0 has zeros for spaces.
func appendGroups(text []byte, groups, digits string) []byte {
	for i, group := range strings.Split(groups, ",") {
		if i > 0 && unicode.IsDigit(rune(text[len(text)-1])) {
			text = append(text, ',')
		} else if i > 0 {
			text = append(text, ' ')
		}
		part := digits[:len(group)]
		digits = digits[len(group):]
		if strings.HasPrefix(group, "0") {
			part = strings.ReplaceAll(part, " ", "0")
		}
		text = append(text, part...)
	}
	return text
}

var errFormatMismatch = &problem{"INVALID_FORMAT.MISMATCH_INPUT",
	"$1 does not match the format; try_to_number gives null instead"}

func bindToNumber(c Call) (Bound, error) {
	p, err := c.picture()
	if err != nil {
		return Bound{}, err
	}
	bound := parseExact(c.policy(), errFormatMismatch, p.read).consuming(1)
	return c.signature(bound, p.decimal(), types.String, types.String)
}

func (p picture) read(text string) (int128, error) {
	text = strings.Join(strings.Fields(text), "")
	negative := false
	takeSign := func(mark string, cut func(text, sign string) (string, bool)) {
		if mark != "S" && mark != "MI" {
			return
		}
		if rest, ok := cut(text, "-"); ok {
			text, negative = rest, !negative
		} else if mark == "S" {
			text, _ = cut(text, "+")
		}
	}
	if p.after == "PR" && strings.HasPrefix(text, "<") && strings.HasSuffix(text, ">") {
		text, negative = text[1:len(text)-1], true
	}
	takeSign(p.before, strings.CutPrefix)
	takeSign(p.after, strings.CutSuffix)
	text, hasCurrency := strings.CutPrefix(text, p.currency)
	whole, fraction, hasPoint := strings.Cut(text, ".")
	digitsFit := fitsGroups(whole, p.whole) && fitsGroups(fraction, strings.ReplaceAll(p.fraction, "0", "9"))
	if !hasCurrency || hasPoint && !p.hasPoint || !digitsFit {
		return int128{}, errFormatMismatch
	}
	n, err := decimal.Parse(strings.ReplaceAll(text, ",", ""), digitCount(p.fraction))
	if err != nil {
		return n, errFormatMismatch
	}
	if negative {
		n = n.Neg()
	}
	return n, nil
}

// fitsGroups matches groups of digits from the right. One of the format's that begins with 0 must be full.
func fitsGroups(text, groups string) bool {
	given, wanted := strings.Split(text, ","), strings.Split(groups, ",")
	if len(given) > len(wanted) || strings.Trim(text, "0123456789,") != "" {
		return false
	}
	given = append(make([]string, len(wanted)-len(given)), given...)
	for i, group := range wanted {
		if len(given[i]) > len(group) || strings.HasPrefix(group, "0") && len(given[i]) < len(group) {
			return false
		}
	}
	return true
}
