package goconv

import (
	"database/sql/driver"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/types"
)

// An unsigned integer takes the next wider type, as it does when Spark reads one from Parquet.
var basicCodecs = map[reflect.Kind]codec{
	reflect.Bool:    plainCodec[bool](types.Boolean),
	reflect.Int8:    plainCodec[int8](types.Byte),
	reflect.Int16:   plainCodec[int16](types.Short),
	reflect.Int32:   plainCodec[int32](types.Int),
	reflect.Int64:   plainCodec[int64](types.Long),
	reflect.Int:     intCodec(),
	reflect.Uint8:   leaf(types.Short, encodeWider[uint8, int16]),
	reflect.Uint16:  leaf(types.Int, encodeWider[uint16, int32]),
	reflect.Uint32:  leaf(types.Long, encodeWider[uint32, int64]),
	reflect.Uint64:  leaf(types.Decimal(20, 0), encodeUnsigned[uint64]),
	reflect.Uint:    leaf(types.Decimal(20, 0), encodeUnsigned[uint]),
	reflect.Float32: plainCodec[float32](types.Float),
	reflect.Float64: plainCodec[float64](types.Double),
	reflect.String:  sameCodec[string](types.String),
}

func scalarCodec(t reflect.Type, want types.Type) (codec, error) {
	c, ok := basicCodecs[t.Kind()]
	isWhole := want.IsIntegral() || isValidDecimal(want) && want.Scale == 0
	switch {
	case t == durationType && want.Kind == types.KindTime:
		c = leaf(want, encodeClocks)
	case t == durationType:
		c = leaf(types.DayTimeInterval, encodeDurations)
	case isTime(t) && want.IsDatetime():
		c = leaf(want, encodeTimes)
	case isTime(t):
		c = leaf(types.Timestamp, encodeTimes)
	case isDecimal(t) && isValidDecimal(want):
		c = leaf(want, encodeDecimals)
	case isDecimal(t):
		c = leaf(defaultDecimal, encodeDecimals)
	case isBytes(t) && want.Kind == types.KindString:
		c = bytesCodec(t, want)
	case isBytes(t):
		c = bytesCodec(t, types.Binary)
	case t.Kind() == reflect.String && want.Kind == types.KindBinary:
		c = sameCodec[string](want)
	case t.Kind() == reflect.String && isValidDecimal(want):
		c = storingCodec(t, want, func(p reflect.Value) (driver.Value, error) { return p.Elem().String(), nil })
	case integerDecoders[t.Kind()] != nil && ok && isWhole && !want.Equal(c.typ):
		c = storingCodec(t, want, integerValue)
	case !ok:
		return codec{}, fmt.Errorf("the Go type %s has no SQL type", t)
	}
	if want.Kind != types.KindVoid && !want.Equal(c.typ) {
		return codec{}, cannotStand(t, want)
	}
	return c, nil
}

// leaf returns a codec whose fill gets a vector of the right length, with the source's nulls marked.
func leaf(t types.Type, fill func(out *vector.Vector, src source, mode mode) error) codec {
	return codec{typ: t, open: func(mode mode) encoder {
		out := vector.New(t)
		return func(src source) (*vector.Vector, error) {
			out.Reset(src.n)
			out.AddNulls(src.nulls)
			return out, fill(out, src, mode)
		}
	}}
}

// sameCodec is for a Go type that lies as a vector's value does.
func sameCodec[T any](t types.Type) codec {
	return codec{typ: t, open: func(mode mode) encoder {
		out := vector.New(t)
		return func(src source) (*vector.Vector, error) {
			if values, ok := adjacent[T](&src); ok && mode == viewing {
				vector.Wrap(out, values, nil)
				return out, nil
			}
			out.Reset(src.n)
			out.AddNulls(src.nulls)
			values := vector.Values[T](out)
			for row := range values {
				if p := src.address(row); p != nil {
					values[row] = *(*T)(p)
				}
			}
			return out, nil
		}
	}}
}

func plainCodec[T any](t types.Type) codec {
	c := sameCodec[T](t)
	c.plain = true
	return c
}

func intCodec() codec {
	if math.MaxInt == math.MaxInt64 {
		return plainCodec[int64](types.Long)
	}
	return leaf(types.Long, encodeWider[int, int64])
}

func encodeWider[From integer, To signed](out *vector.Vector, src source, _ mode) error {
	values := vector.Values[To](out)
	for row := range values {
		if p := src.address(row); p != nil {
			values[row] = To(*(*From)(p))
		}
	}
	return nil
}

func encodeUnsigned[From uint | uint64](out *vector.Vector, src source, _ mode) error {
	values := vector.Values[decimal.Int128](out)
	for row := range values {
		if p := src.address(row); p != nil {
			values[row] = widen(*(*From)(p))
		}
	}
	return nil
}

func encodeDurations(out *vector.Vector, src source, _ mode) error {
	micros := vector.Values[int64](out)
	for row := range micros {
		if p := src.address(row); p != nil {
			micros[row] = (*time.Duration)(p).Microseconds()
		}
	}
	return nil
}

// encodeClocks takes durations for the time since midnight.
func encodeClocks(out *vector.Vector, src source, mode mode) error {
	if err := encodeDurations(out, src, mode); err != nil {
		return err
	}
	for row, micros := range vector.Values[int64](out) {
		if !out.IsNull(row) && (micros < 0 || micros >= calendar.Day) {
			return fault.New("DATETIME_OVERFLOW", "%s after midnight is no time of day", time.Duration(micros)*time.Microsecond)
		}
	}
	return nil
}

func encodeTimes(out *vector.Vector, src source, _ mode) error {
	for row := range src.n {
		p := src.address(row)
		if p == nil {
			continue
		}
		if err := storeTime(out, row, *(*time.Time)(p)); err != nil {
			return err
		}
	}
	return nil
}

var earliest, latest = time.UnixMicro(math.MinInt64), time.UnixMicro(math.MaxInt64)

// storeTime sets a row of any datetime type. One that has no zone gets what a clock shows in the time's own zone.
func storeTime(out *vector.Vector, row int, t time.Time) error {
	shown := t
	if out.Type.Kind != types.KindTimestamp {
		_, offset := t.Zone()
		shown = t.Add(time.Duration(offset) * time.Second)
	}
	if shown.Before(earliest) || shown.After(latest) {
		return fmt.Errorf("the time %s is outside the range of a %s", t, out.Type)
	}
	if out.Type.Kind == types.KindDate {
		vector.Values[int32](out)[row] = int32(decimal.DivideInt64(shown.Unix(), secondsPerDay, decimal.Floor))
	} else {
		vector.Values[int64](out)[row] = shown.UnixMicro()
	}
	return nil
}

func bytesCodec(goType reflect.Type, t types.Type) codec {
	listAt := listReader(goType)
	return leaf(t, func(out *vector.Vector, src source, mode mode) error {
		texts := vector.Values[string](out)
		for row := range texts {
			switch bytes := listAt.read(src.address(row)); {
			case bytes.data == nil:
				out.OwnNulls()[row] = true
			case mode == viewing:
				texts[row] = memory.View(bytesAt(bytes.data, bytes.len))
			default:
				texts[row] = out.KeepText(bytesAt(bytes.data, bytes.len))
			}
		}
		return nil
	})
}
