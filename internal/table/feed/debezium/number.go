package debezium

import (
	"encoding/base64"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/types"
)

func number(v jsontext.Value, f *form, to types.Type) (types.Value, error) {
	text, err := numberText(v, f)
	switch {
	case err != nil:
		return types.Value{}, err
	case to.IsFloating():
		return floating(text, v, f, to)
	case to.IsIntegral():
		n, ok := integer(text)
		unused := 64 - 8*vector.LayoutOf(to).Width()
		if !ok || n<<unused>>unused != n {
			return types.Value{}, errMisfit
		}
		return types.IntValue(n), nil
	}
	exact, err := decimal.ParseExact(text)
	digits, ok := exact.Exactly(to.Precision, to.Scale)
	if err != nil || !ok {
		return types.Value{}, errMisfit
	}
	return types.Value{Valid: true, Low: int64(digits.Low), High: digits.High}, nil
}

// integer reads a whole number, which may have a point or an exponent.
func integer(text string) (int64, bool) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	exact, err := decimal.ParseExact(text)
	digits, ok := exact.Exactly(decimal.MaxDigits, 0)
	return digits.Int64(), err == nil && ok && digits.IsInt64()
}

// numberText spells a number that is in any of Debezium's encodings.
func numberText(v jsontext.Value, f *form) (string, error) {
	switch text := v.Text(); {
	case f != nil && (f.natural.IsDatetime() || f.natural.IsInterval()):
		return "", errMisfit
	case isNumber(v):
		return text, nil
	case isVariableScale(v):
		return digitsText(textOf(v, "value"), textOf(v, "scale"))
	case v.Kind() != jsontext.String:
		return "", errMisfit
	case f == nil && isBase64(text):
		// Even "1234" is base64.
		return "", unstated("whether that is its digits in base64, or their scale", "Decimal(2) or string")
	case f == nil:
		return text, nil
	case f.isDigits:
		return digitsText(text, strconv.Itoa(f.scale))
	case f.name == bits:
		raw, err := base64.StdEncoding.DecodeString(text)
		if err != nil || len(raw) > mostDigitBytes {
			return "", errMisfit
		}
		slices.Reverse(raw) // they are little-endian
		return new(big.Int).SetBytes(raw).String(), nil
	case f.natural.Kind == types.KindBinary:
		return "", errMisfit
	default:
		return text, nil
	}
}

func isVariableScale(v jsontext.Value) bool {
	scale, value := member(v, "scale"), member(v, "value")
	return scale != nil && value != nil && scale.Kind() == jsontext.Integer && value.Kind() == jsontext.String &&
		hasOnly(v, "scale", "value")
}

func isBase64(text string) bool {
	_, isWord := notFinite[text]
	if len(text)%4 != 0 || isWord {
		return false
	}
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}

// mostDigitBytes is more than any column's numbers take, and bounds the time for spelling one.
const mostDigitBytes = 1024

// digitsText spells a decimal whose unscaled digits are a big-endian two's complement in base64.
func digitsText(encoded, scale string) (string, error) {
	raw, err := base64.StdEncoding.DecodeString(encoded)
	places, badScale := strconv.Atoi(scale)
	if err != nil || badScale != nil || len(raw) == 0 || len(raw) > mostDigitBytes {
		return "", errMisfit
	}
	digits := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return digits.String() + "e" + strconv.Itoa(-places), nil
}

// notFinite has the words of the JSON converter, and those of decimal.handling.mode=string.
var notFinite = map[string]float64{
	"NaN": math.NaN(), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
	"NAN": math.NaN(), "POSITIVE_INFINITY": math.Inf(1), "NEGATIVE_INFINITY": math.Inf(-1),
}

func floating(text string, v jsontext.Value, f *form, to types.Type) (types.Value, error) {
	if special, ok := notFinite[text]; ok {
		return types.FloatValue(special), nil
	}
	size := 64
	if f != nil && f.natural.Kind == types.KindFloat {
		size = 32
	}
	x, err := strconv.ParseFloat(text, size)
	// Java may spell a double with more digits than it needs, up to this many.
	const doubleDigits = 17
	digits := significant(text)
	wasFloating := f != nil && f.natural.IsFloating() ||
		f == nil && v.Kind() == jsontext.Fraction && len(digits) <= doubleDigits
	if err != nil || !wasFloating && significant(strconv.FormatFloat(x, 'e', -1, 64)) != digits {
		return types.Value{}, errMisfit
	}
	if to.Kind == types.KindFloat {
		// The double 0.1 is no float, and yet the float that is spelled 0.1 is what it stands for.
		narrow := float64(float32(x))
		spelled, _ := strconv.ParseFloat(strconv.FormatFloat(narrow, 'e', -1, 32), 64)
		if narrow != x && spelled != x {
			return types.Value{}, errMisfit
		}
		x = narrow
	}
	return types.FloatValue(x), nil
}

// significant returns a number's digits from the first to the last that is not 0.
func significant(text string) string {
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		text = text[:at]
	}
	return strings.Trim(strings.Replace(text, ".", "", 1), "+-0")
}
