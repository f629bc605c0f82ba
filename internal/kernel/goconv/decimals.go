package goconv

import (
	"reflect"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// A types.BigDecimal lies as a decimal.Number does, and is read and written as one.

var (
	bigDecimalType = reflect.TypeFor[types.BigDecimal]()
	// defaultDecimal is the type that Spark gives to Java's BigDecimal.
	defaultDecimal = types.Decimal(types.MaxPrecision, 18)
)

func isDecimal(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(bigDecimalType)
}

func isValidDecimal(t types.Type) bool {
	return t.Kind == types.KindDecimal && 0 < t.Precision && t.Precision <= types.MaxPrecision &&
		0 <= t.Scale && t.Scale <= t.Precision
}

func encodeDecimals(out *vector.Vector, src source, _ mode) error {
	for row := range src.n {
		p := src.address(row)
		if p == nil {
			continue
		}
		if err := storeDecimal(out, row, *(*decimal.Number)(p)); err != nil {
			return err
		}
	}
	return nil
}

func storeDecimal(out *vector.Vector, row int, n decimal.Number) error {
	digits, ok := n.Exactly(out.Type.Precision, out.Type.Scale)
	switch {
	case !ok:
		return inexact(n.String(), out.Type)
	case out.Layout() == vector.Int128:
		vector.Values[decimal.Int128](out)[row] = digits
	default:
		vector.Values[int64](out)[row] = digits.Int64()
	}
	return nil
}

func inexact(number string, t types.Type) error {
	return fault.New("NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION", "%s does not fit %s exactly: round it, or declare a "+
		"type that holds it, as the tag `keel:\",decimal(precision,scale)\"` does", number, t)
}

// bigDecimalDecoder returns nil for a type that is neither a decimal nor an integer.
func bigDecimalDecoder(from types.Type) decoder {
	switch from.Kind {
	case types.KindByte:
		return decodeWholeDecimals[int8]
	case types.KindShort:
		return decodeWholeDecimals[int16]
	case types.KindInt:
		return decodeWholeDecimals[int32]
	case types.KindLong:
		return decodeWholeDecimals[int64]
	case types.KindDecimal:
		return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
			digits := digitsOf(v)
			for i, row := range rows {
				if row != skipped {
					*at[decimal.Number](dst, i) = decimal.Number{Digits: digits.at(row), Scale: from.Scale}
				}
			}
			return nil
		}
	}
	return nil
}

func decodeWholeDecimals[From signed](_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
	values := vector.Values[From](v)
	for i, row := range rows {
		if row != skipped {
			*at[decimal.Number](dst, i) = decimal.Number{Digits: decimal.FromInt64(int64(values[row]))}
		}
	}
	return nil
}
