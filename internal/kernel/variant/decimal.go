package variant

import (
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

func digitsOf(bytes string) decimal.Int128 {
	if len(bytes) <= 8 {
		return decimal.FromInt64(signed(bytes))
	}
	return decimal.Int128{Low: unsigned(bytes[:8]), High: signed(bytes[8:])}
}

// narrowestDecimal drops the zeros that end a fraction, as Spark does when it reads a variant.
func narrowestDecimal(digits decimal.Int128, scale int) (types.Type, types.Value) {
	for ; scale > 0; scale-- {
		tenth, _ := digits.Shift(-1, decimal.Down)
		if tenth.WrappingMul(decimal.Pow10(1)) != digits {
			break
		}
		digits = tenth
	}
	value := types.Value{Valid: true, Low: digits.Int64(), High: digits.High}
	return types.Decimal(max(digits.Digits(), scale, 1), scale), value
}

// Decimal adds a number of at most 38 digits.
func (b *Builder) Decimal(digits decimal.Int128, scale int) {
	p := decimal16
	if precision := max(digits.Digits(), scale); precision <= 9 {
		p = decimal4
	} else if precision <= 18 {
		p = decimal8
	}
	width := primitives[p].width - 1
	b.data = appendNumber(append(b.data, byte(p)<<2, byte(scale)), digits.Low, min(width, 8))
	b.data = appendNumber(b.data, uint64(digits.High), width-8)
}
