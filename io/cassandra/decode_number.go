package cassandra

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/types"
)

// number reads a varint or a decimal exactly, or fails. A decimal is a scale and then a varint.
func (d decoder) number(t cqlType, data []byte) (types.Value, error) {
	scale := 0
	if t.Kind == gocql.TypeDecimal {
		if len(data) <= 4 {
			return types.Value{}, errMalformed
		}
		scale, data = int(signed(data[:4])), data[4:]
	}
	digits := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	if d.numbersAsText {
		return types.TextValue(numberText(digits, scale)), nil
	}
	scaled, ok := rescale(digits, t.scale()-scale)
	if !ok {
		return types.Value{}, fmt.Errorf("%.80s does not fit %s. The option numbersAsText reads every digit",
			numberText(digits, scale), t.sqlType(false))
	}
	low := new(big.Int).And(scaled, new(big.Int).SetUint64(math.MaxUint64))
	return types.Value{Valid: true, Low: int64(low.Uint64()), High: new(big.Int).Rsh(scaled, 64).Int64()}, nil
}

// rescale multiplies by a power of ten, unless the result is no whole number of up to 38 digits.
func rescale(digits *big.Int, power int) (_ *big.Int, ok bool) {
	if digits.Sign() == 0 {
		return digits, true
	} else if power > types.MaxPrecision || -power > digits.BitLen() { // before a huge power is computed
		return nil, false
	}
	scaled, rest := new(big.Int), new(big.Int)
	if power >= 0 {
		scaled.Mul(digits, powerOfTen(power))
	} else {
		scaled.QuoRem(digits, powerOfTen(-power), rest)
	}
	return scaled, rest.Sign() == 0 && scaled.CmpAbs(powerOfTen(types.MaxPrecision)) < 0
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// numberText uses an exponent only where a point would not show the scale, or would need many zeros.
func numberText(digits *big.Int, scale int) string {
	const mostZeros = 100
	text, isNegative := strings.CutPrefix(digits.String(), "-")
	if scale < 0 || scale > len(text)+mostZeros {
		return fmt.Sprintf("%sE%+d", digits, -scale)
	} else if scale > 0 {
		text = strings.Repeat("0", max(scale+1-len(text), 0)) + text
		text = text[:len(text)-scale] + "." + text[len(text)-scale:]
	}
	if isNegative {
		return "-" + text
	}
	return text
}
