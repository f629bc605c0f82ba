package goconv

import (
	"math"
	"reflect"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

const secondsPerDay = 24 * 60 * 60

type (
	signed  interface{ int8 | int16 | int32 | int64 }
	integer interface {
		signed | int | uint8 | uint16 | uint32 | uint64 | uint | uintptr
	}
	number interface{ integer | float32 | float64 }
)

// overflow returns the error for a row that its Go type cannot hold.
type overflow func(v *vector.Vector, row int32) error

// scalar returns the decoder of a type that is not nested, or nil if the Go type does not suit it.
func (d decoders) scalar(name string, from types.Type, to reflect.Type) decoder {
	fail := func(v *vector.Vector, row int32) error {
		return fault.New("CAST_OVERFLOW", "column %s has the value %s, which the Go type %s cannot hold",
			name, textconv.Value(from, v.Value(int(row)), d.zone), to)
	}
	isText := from.Kind == types.KindString || from.Kind == types.KindBinary
	isWhole := from.IsIntegral() || from.Kind == types.KindYearMonthInterval ||
		from.Kind == types.KindDecimal && from.Scale == 0
	switch kind := to.Kind(); {
	case to == durationType:
		if from.Kind == types.KindDayTimeInterval || from.Kind == types.KindTime {
			return durationDecoder(fail)
		}
	case (from.Kind == types.KindVariant || from.Kind == types.KindCalendarInterval) && kind == reflect.String:
		return spellingDecoder[string](d.zone)
	case from.Kind == types.KindVariant && kind == reflect.Slice && isBytes(to):
		return spellingDecoder[[]byte](d.zone)
	case isTime(to):
		return d.timeDecoder(from)
	case isDecimal(to):
		return bigDecimalDecoder(from)
	case from.Kind == types.KindBoolean && kind == reflect.Bool:
		return decodeSame[bool]
	case isWhole && integerDecoders[kind] != nil:
		return integerDecoders[kind](vector.LayoutOf(from), fail)
	case from.Kind == types.KindFloat && kind == reflect.Float32:
		return decodeSame[float32]
	case from.IsNumeric() && kind == reflect.Float64:
		return floatDecoder(from)
	case isText && kind == reflect.String && d.borrow:
		return decodeSame[string]
	case isText && kind == reflect.String:
		return decodeStrings
	case isText && isBytes(to) && kind == reflect.Slice:
		return decodeBytes // never borrowed, since the program may write to them
	case isText && isBytes(to):
		return byteArrayDecoder(to.Len(), fail)
	case from.Kind == types.KindDecimal && kind == reflect.String:
		return decimalTextDecoder(from)
	}
	return nil
}

func decodeSame[T any](_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
	values := vector.Values[T](v)
	for i, row := range rows {
		if row != skipped {
			*at[T](dst, i) = values[row]
		}
	}
	return nil
}

var integerDecoders = map[reflect.Kind]func(vector.Layout, overflow) decoder{
	reflect.Int8:    integerDecoder[int8],
	reflect.Int16:   integerDecoder[int16],
	reflect.Int32:   integerDecoder[int32],
	reflect.Int64:   integerDecoder[int64],
	reflect.Int:     integerDecoder[int],
	reflect.Uint8:   integerDecoder[uint8],
	reflect.Uint16:  integerDecoder[uint16],
	reflect.Uint32:  integerDecoder[uint32],
	reflect.Uint64:  integerDecoder[uint64],
	reflect.Uint:    integerDecoder[uint],
	reflect.Uintptr: integerDecoder[uintptr],
}

func integerDecoder[To integer](from vector.Layout, fail overflow) decoder {
	switch from {
	case vector.Int8:
		return checkedDecoder[int8, To](fail)
	case vector.Int16:
		return checkedDecoder[int16, To](fail)
	case vector.Int32:
		return checkedDecoder[int32, To](fail)
	case vector.Int64:
		return checkedDecoder[int64, To](fail)
	}
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		values := vector.Values[decimal.Int128](v)
		for i, row := range rows {
			if row == skipped {
				continue
			}
			n := To(values[row].Low)
			if widen(n) != values[row] {
				return fail(v, row)
			}
			*at[To](dst, i) = n
		}
		return nil
	}
}

func widen[T integer](n T) decimal.Int128 {
	if n < 0 {
		return decimal.FromInt64(int64(n))
	}
	return decimal.Int128{Low: uint64(n)}
}

func checkedDecoder[From signed, To integer](fail overflow) decoder {
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		values := vector.Values[From](v)
		for i, row := range rows {
			if row == skipped {
				continue
			}
			value := values[row]
			n := To(value)
			if From(n) != value || (n < 0) != (value < 0) {
				return fail(v, row)
			}
			*at[To](dst, i) = n
		}
		return nil
	}
}

func floatDecoder(from types.Type) decoder {
	switch from.Kind {
	case types.KindByte:
		return decodeFloats[int8]
	case types.KindShort:
		return decodeFloats[int16]
	case types.KindInt:
		return decodeFloats[int32]
	case types.KindLong:
		return decodeFloats[int64]
	case types.KindFloat:
		return decodeFloats[float32]
	case types.KindDouble:
		return decodeSame[float64]
	}
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		digits := digitsOf(v)
		for i, row := range rows {
			if row != skipped {
				*at[float64](dst, i) = digits.at(row).Float64(from.Scale)
			}
		}
		return nil
	}
}

func decodeFloats[From number](_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
	values := vector.Values[From](v)
	for i, row := range rows {
		if row != skipped {
			*at[float64](dst, i) = float64(values[row])
		}
	}
	return nil
}

// digitColumn is the unscaled digits of decimals, in either of their layouts.
type digitColumn struct {
	narrow []int64
	wide   []decimal.Int128
}

func digitsOf(v *vector.Vector) digitColumn {
	if v.Layout() == vector.Int128 {
		return digitColumn{wide: vector.Values[decimal.Int128](v)}
	}
	return digitColumn{narrow: vector.Values[int64](v)}
}

func (c *digitColumn) at(row int32) decimal.Int128 {
	if c.wide != nil {
		return c.wide[row]
	}
	return decimal.FromInt64(c.narrow[row])
}

func spellingDecoder[T string | []byte](zone *time.Location) decoder {
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		for i, row := range rows {
			if row != skipped {
				*at[T](dst, i) = T(textconv.Append(nil, v, int(row), zone))
			}
		}
		return nil
	}
}

func durationDecoder(fail overflow) decoder {
	const most = math.MaxInt64 / int64(time.Microsecond)
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		micros := vector.Values[int64](v)
		for i, row := range rows {
			if row == skipped {
				continue
			}
			if micros[row] < -most || micros[row] > most {
				return fail(v, row)
			}
			*at[time.Duration](dst, i) = time.Duration(micros[row]) * time.Microsecond
		}
		return nil
	}
}

// timeDecoder gives a timestamp in the zone, and a date or a timestamp that has no zone in UTC.
func (d decoders) timeDecoder(from types.Type) decoder {
	switch from.Kind {
	case types.KindDate:
		return decodeDates
	case types.KindTimestamp:
		return timestampDecoder(d.zone)
	case types.KindTimestampNTZ:
		return timestampDecoder(time.UTC)
	}
	return nil
}

func decodeDates(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
	days := vector.Values[int32](v)
	for i, row := range rows {
		if row != skipped {
			*at[time.Time](dst, i) = time.Unix(int64(days[row])*secondsPerDay, 0).UTC()
		}
	}
	return nil
}

func timestampDecoder(zone *time.Location) decoder {
	return func(_ *scratch, dst cells, v *vector.Vector, rows []int32) error {
		micros := vector.Values[int64](v)
		for i, row := range rows {
			if row != skipped {
				*at[time.Time](dst, i) = time.UnixMicro(micros[row]).In(zone)
			}
		}
		return nil
	}
}
