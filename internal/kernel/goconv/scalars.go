package goconv

import (
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/kernel/textconv"
	"github.com/keel/keel/types"
)

const secondsPerDay = 24 * 60 * 60

// scalar returns the decoder of a type that is not nested, or nil if the Go type does not suit it.
func (d decoders) scalar(name string, from types.Type, to reflect.Type) decoder {
	overflow := func(v *vector.Vector, row int) error {
		return fault.New("CAST_OVERFLOW", "column %s has the value %s, which the Go type %s cannot hold",
			name, textconv.Value(from, v.Value(row), d.zone), to)
	}
	zero := reflect.Zero(to)
	isText := from.Kind == types.KindString || from.Kind == types.KindBinary
	isWhole := from.IsIntegral() || from.Kind == types.KindYearMonthInterval ||
		from.Kind == types.KindDecimal && from.Scale == 0
	switch {
	case to == durationType:
		if from.Kind == types.KindDayTimeInterval {
			return checked(overflow, setDuration)
		}
	case isTime(to):
		if read := d.timeReader(from); read != nil {
			return always(func(v *vector.Vector, row int, dst reflect.Value) {
				dst.Set(reflect.ValueOf(read(v, row)).Convert(to))
			})
		}
	case from.Kind == types.KindBoolean && to.Kind() == reflect.Bool:
		return always(func(v *vector.Vector, row int, dst reflect.Value) { dst.SetBool(vector.Values[bool](v)[row]) })
	case isWhole && zero.CanInt():
		return checked(overflow, setInt)
	case isWhole && zero.CanUint():
		return checked(overflow, setUint)
	case from.Kind == types.KindFloat && zero.CanFloat(), from.IsNumeric() && to.Kind() == reflect.Float64:
		return always(setFloat)
	case isText && to.Kind() == reflect.String:
		return always(func(v *vector.Vector, row int, dst reflect.Value) {
			dst.SetString(strings.Clone(vector.Values[string](v)[row]))
		})
	case isText && isBytes(to):
		return checked(overflow, setBytes)
	case from.Kind == types.KindDecimal && to.Kind() == reflect.String:
		return always(func(v *vector.Vector, row int, dst reflect.Value) {
			dst.SetString(string(digitsAt(v, row).Append(nil, from.Scale)))
		})
	}
	return nil
}

func always(set func(*vector.Vector, int, reflect.Value)) decoder {
	return func(v *vector.Vector, row int, dst reflect.Value) error {
		set(v, row, dst)
		return nil
	}
}

func checked(
	overflow func(*vector.Vector, int) error, set func(*vector.Vector, int, reflect.Value) (fits bool),
) decoder {
	return func(v *vector.Vector, row int, dst reflect.Value) error {
		if !set(v, row, dst) {
			return overflow(v, row)
		}
		return nil
	}
}

// digitsAt reads an integer of any width, or a decimal's unscaled digits.
func digitsAt(v *vector.Vector, row int) decimal.Int128 {
	switch v.Layout() {
	case vector.Int8:
		return decimal.FromInt64(int64(vector.Values[int8](v)[row]))
	case vector.Int16:
		return decimal.FromInt64(int64(vector.Values[int16](v)[row]))
	case vector.Int32:
		return decimal.FromInt64(int64(vector.Values[int32](v)[row]))
	case vector.Int64:
		return decimal.FromInt64(vector.Values[int64](v)[row])
	}
	return vector.Values[decimal.Int128](v)[row]
}

func setInt(v *vector.Vector, row int, dst reflect.Value) bool {
	digits := digitsAt(v, row)
	dst.SetInt(digits.Int64())
	return digits.IsInt64() && !dst.OverflowInt(digits.Int64())
}

func setUint(v *vector.Vector, row int, dst reflect.Value) bool {
	digits := digitsAt(v, row)
	dst.SetUint(digits.Low)
	return digits.High == 0 && !dst.OverflowUint(digits.Low)
}

func setFloat(v *vector.Vector, row int, dst reflect.Value) {
	switch v.Layout() {
	case vector.Float32:
		dst.SetFloat(float64(vector.Values[float32](v)[row]))
	case vector.Float64:
		dst.SetFloat(vector.Values[float64](v)[row])
	default:
		dst.SetFloat(digitsAt(v, row).Float64(v.Type.Scale))
	}
}

func setDuration(v *vector.Vector, row int, dst reflect.Value) bool {
	const most = math.MaxInt64 / int64(time.Microsecond)
	micros := vector.Values[int64](v)[row]
	dst.SetInt(micros * int64(time.Microsecond))
	return -most <= micros && micros <= most
}

func setBytes(v *vector.Vector, row int, dst reflect.Value) bool {
	text := vector.Values[string](v)[row]
	if dst.Kind() == reflect.Slice {
		dst.SetBytes(make([]byte, len(text)))
	}
	copy(dst.Bytes(), text)
	return dst.Len() == len(text)
}

// timeReader gives a timestamp in the zone, and a date or a timestamp that has no zone in UTC.
func (d decoders) timeReader(from types.Type) func(*vector.Vector, int) time.Time {
	switch from.Kind {
	case types.KindDate:
		return func(v *vector.Vector, row int) time.Time {
			return time.Unix(int64(vector.Values[int32](v)[row])*secondsPerDay, 0).UTC()
		}
	case types.KindTimestamp:
		return func(v *vector.Vector, row int) time.Time {
			return time.UnixMicro(vector.Values[int64](v)[row]).In(d.zone)
		}
	case types.KindTimestampNTZ:
		return func(v *vector.Vector, row int) time.Time { return time.UnixMicro(vector.Values[int64](v)[row]).UTC() }
	}
	return nil
}
