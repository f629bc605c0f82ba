package sqlio

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// argument returns the parameter for a value, unless the column would change it in silence. What the database refuses
// by itself, such as a number that is too large, is left to it.
//
// PostgreSQL gets all but binary as text, which it reads by the column's own type, whatever the driver.
func (d dialect) argument(c column, t types.Type, value types.Value) (any, error) {
	switch {
	case !value.Valid:
		return nil, nil
	case t.Kind == types.KindBoolean:
		return value.Bool(), nil
	case t.Kind == types.KindBinary:
		return []byte(value.Text), nil
	case t.Kind == types.KindString:
		return value.Text, d.checkText(c, value.Text)
	case t.IsDatetime():
		return d.timeArgument(c, t, value.Low)
	case t.IsFloating():
		return d.floatArgument(c, t, value.Float())
	}
	return d.exactArgument(c, t, value)
}

func (d dialect) exactArgument(c column, t types.Type, value types.Value) (any, error) {
	digits := decimal.Int128{Low: uint64(value.Low), High: value.High}
	text := string(digits.Append(nil, t.Scale))
	if t.Scale > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".") // so that an integer column takes 1.00
	}
	switch {
	case !c.keeps(text):
		return nil, c.wouldRound(text)
	case d != postgres && t.IsIntegral():
		return value.Low, nil
	case c.scale == unlimited && t.Scale > 0:
		return string(digits.Append(nil, t.Scale)), nil // such a column shows the zeros that it is given
	}
	return text, nil
}

// keeps reports whether the column gives a number back as it is, which is spelled with no exponent or spare zeros.
func (c column) keeps(number string) bool {
	whole, fraction, _ := strings.Cut(number, ".")
	switch {
	case c.kind == types.KindFloat || c.kind == types.KindDouble:
		f, err := strconv.ParseFloat(number, bitsOf(c.kind))
		return err == nil && plainFloat(f, bitsOf(c.kind)) == number
	case c.scale < 0:
		return fraction == "" && (whole == "0" || strings.HasSuffix(whole, strings.Repeat("0", -c.scale)))
	}
	return len(fraction) <= c.scale
}

func bitsOf(floating types.Kind) int {
	if floating == types.KindFloat {
		return 32
	}
	return 64
}

// plainFloat spells a whole number exactly, and any other by the fewest digits that tell it from its neighbours.
func plainFloat(f float64, bits int) string {
	if f == math.Trunc(f) {
		return strconv.FormatFloat(f, 'f', 0, bits)
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

func (d dialect) floatArgument(c column, t types.Type, f float64) (any, error) {
	text := strconv.FormatFloat(f, 'g', -1, 64)
	switch {
	case math.IsNaN(f):
		if d == sqlite {
			return nil, c.refuse("SQLite would store NaN as null")
		}
	case c.kind == types.KindFloat:
		if float64(float32(f)) != f {
			return nil, c.wouldRound(text)
		}
	case c.kind == types.KindDecimal || c.scale != unlimited:
		text = plainFloat(f, bitsOf(t.Kind))
		if !c.keeps(text) {
			return nil, c.wouldRound(text)
		}
	}
	if d != postgres {
		return f, nil
	}
	return text, nil
}

func (d dialect) timeArgument(c column, t types.Type, count int64) (any, error) {
	moment, layout := time.UnixMicro(count).UTC(), "-01-02 15:04:05.999999"
	switch t.Kind {
	case types.KindDate:
		const secondsPerDay = calendar.Day / 1_000_000
		moment, layout = time.Unix(count*secondsPerDay, 0).UTC(), "-01-02"
	case types.KindTimestamp:
		layout += "-07"
	}
	// PostgreSQL has no year 0.
	year, era := moment.Year(), ""
	if year < 1 {
		year, era = 1-year, " BC"
	}
	text := fmt.Sprintf("%04d%s%s", year, moment.Format(layout), era)
	const nanoDigits = 9
	if c.scale < nanoDigits && moment.Nanosecond()%int(math.Pow10(nanoDigits-max(c.scale, 0))) != 0 {
		return nil, c.wouldRound(text)
	}
	if d != postgres {
		return moment, nil
	}
	return text, nil
}

// checkText also refuses the spaces that a VARCHAR would cut from the end of a string.
func (d dialect) checkText(c column, text string) error {
	switch {
	case d == postgres && !isText(text):
		return c.refuse("PostgreSQL's text holds neither NUL nor invalid UTF-8: remove them, or write binary")
	case len(text) > c.mostBytes || len(text) > c.mostRunes && utf8.RuneCountInString(text) > c.mostRunes:
		return fault.New("EXCEED_LIMIT_LENGTH", "a value is too long for the %s column %s", c.typeName, c.name)
	}
	return nil
}

func (c column) wouldRound(value string) error {
	return c.refuse(fmt.Sprintf("it would round %.60s: round or cast the column first", value))
}

func (c column) refuse(reason string) error {
	return fault.New("INCOMPATIBLE_DATA_FOR_TABLE.VALUE", "the %s column %s cannot take a value, since %s",
		c.typeName, c.name, reason)
}
