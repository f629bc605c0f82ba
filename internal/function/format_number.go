package function

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// numberPattern is a pattern of Java's DecimalFormat, without an exponent.
type numberPattern struct {
	// affixes are what comes before and after a positive number, and a negative one.
	affixes                 [2][2]string
	group, leastWhole       int
	leastPlaces, mostPlaces int
	showsPoint, isPercent   bool
}

// mostPatternPlaces is the most that Java shows of a double.
const mostPatternPlaces = 340

var (
	numberPatternSyntax = func() *regexp.Regexp {
		const affix = `((?:'[^']*'|[^#0,.;'])*)`
		const part = affix + `([#,]*[0,]*)(\.0*#*)?` + affix
		return regexp.MustCompile(`^` + part + `(?:;` + part + `)?$`)
	}()
	quotedAffix = regexp.MustCompile(`'[^']*'`)
	unquoter    = strings.NewReplacer("''", "'", "'", "")
)

func parseNumberPattern(text string) (p numberPattern, _ error) {
	match := numberPatternSyntax.FindStringSubmatch(cmp.Or(text, "#,##0"))
	if match == nil || match[2]+match[3] == "" || strings.HasSuffix(match[2], ",") {
		return p, badFormat("%q is not a pattern such as '#,##0.00'; one with an exponent is not supported", text)
	}
	whole, fraction := match[2], match[3]
	p.affixes[0] = [2]string{unquoter.Replace(match[1]), unquoter.Replace(match[4])}
	p.affixes[1] = [2]string{unquoter.Replace(match[5]), unquoter.Replace(match[8])}
	if match[6]+match[7] == "" || p.affixes[1] == p.affixes[0] {
		p.affixes[1] = [2]string{"-" + p.affixes[0][0], p.affixes[0][1]}
	}
	if comma := strings.LastIndexByte(whole, ','); comma >= 0 {
		p.group = len(whole) - comma - 1
	}
	p.leastWhole = strings.Count(whole, "0")
	p.leastPlaces, p.mostPlaces = strings.Count(fraction, "0"), max(len(fraction)-1, 0)
	// Java reads #.## as 0.##, and .## as .0#.
	if p.leastWhole+p.leastPlaces == 0 && whole != "" {
		p.leastWhole = 1
	} else if p.leastWhole+p.leastPlaces == 0 {
		p.leastPlaces = min(1, p.mostPlaces)
	}
	p.showsPoint = fraction == "."
	p.isPercent = strings.Contains(quotedAffix.ReplaceAllString(match[1]+match[4], ""), "%")
	return p, nil
}

func bindFormatNumber(c Call) (Bound, error) {
	t, err := c.number(0)
	if err != nil {
		return Bound{}, err
	}
	if c.Args[1].Type.Kind == types.KindString {
		return perWorker(func() Bound {
			patterns := lastParsed[numberPattern]{parse: parseNumberPattern}
			return formattingNumbers(patterns.get)
		}).typed(types.String, t, types.String)
	}
	if !c.rules().Implicit(c.Args[1].Type, types.Int) {
		return Bound{}, c.unexpected(1, "int or string")
	}
	return formattingNumbers(func(places int32) (numberPattern, error) {
		if places < 0 {
			return numberPattern{}, errNull
		}
		n := min(int(places), mostPatternPlaces)
		return numberPattern{affixes: [2][2]string{1: {"-"}}, group: 3, leastWhole: 1, leastPlaces: n, mostPlaces: n}, nil
	}).infallible().typed(types.String, t, types.Int)
}

func formattingNumbers[A any](patternOf func(A) (numberPattern, error)) Bound {
	return orFail.bound(func(out vec, args []vec) error {
		return orFail.eachText(out, args, func(text []byte, row int) ([]byte, error) {
			pattern, err := patternOf(vector.Values[A](args[1])[row])
			if err != nil {
				return nil, err
			}
			return append(text, pattern.spell(args[0], row)...), nil
		})
	})
}

func (p numberPattern) spell(v vec, row int) string {
	number := p.rounded(v, row)
	if number == "NaN" {
		return number
	}
	number, negative := strings.CutPrefix(number, "-")
	affixes := p.affixes[vector.Bit(negative)]
	if strings.HasSuffix(number, "Inf") {
		return affixes[0] + "∞" + affixes[1]
	}
	whole, fraction, _ := strings.Cut(number, ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	whole = strings.Repeat("0", max(0, p.leastWhole-len(whole))) + whole
	fraction += strings.Repeat("0", max(0, p.leastPlaces-len(fraction)))
	if p.group > 0 {
		whole = withCommas(whole, p.group)
	}
	if fraction != "" || p.showsPoint {
		whole += "." + fraction
	}
	return affixes[0] + whole + affixes[1]
}

// rounded spells a number with no more places than the pattern has, rounding half to even.
func (p numberPattern) rounded(v vec, row int) string {
	shift := 2 * vector.Bit(p.isPercent)
	if v.Type.IsFloating() {
		x := doubleAt(v, row) * math.Pow10(shift)
		shortest := strconv.FormatFloat(x, 'f', -1, 64)
		if _, fraction, _ := strings.Cut(shortest, "."); len(fraction) > p.mostPlaces {
			return strconv.FormatFloat(x, 'f', p.mostPlaces, 64)
		}
		return shortest
	}
	n, scale := digitsAt(v, row), v.Type.Scale-shift
	sign := strings.Repeat("-", vector.Bit(n.Sign() < 0))
	if scale < 0 {
		return n.String() + strings.Repeat("0", -scale)
	}
	places := min(scale, p.mostPlaces)
	n, _ = n.Abs().Shift(places-scale, decimal.HalfEven)
	return sign + string(n.Append(nil, places))
}
