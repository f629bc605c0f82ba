package goconv

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

// storingCodec is for values whose Go type is known only row by row. Get has a pointer to a value of goType.
func storingCodec(goType reflect.Type, t types.Type, get func(pointer reflect.Value) (driver.Value, error)) codec {
	return leaf(t, func(out *vector.Vector, src source, _ mode) error {
		for row := range src.n {
			p := src.address(row)
			if p == nil {
				continue
			}
			value, err := get(reflect.NewAt(goType, p))
			if err == nil {
				err = store(out, row, value)
			}
			if err != nil {
				return fmt.Errorf("a value of the Go type %s: %w", goType, err)
			}
		}
		return nil
	})
}

// integerValue gives an integer of any kind, as text if it is beyond an int64.
func integerValue(pointer reflect.Value) (driver.Value, error) {
	v := pointer.Elem()
	switch {
	case v.CanInt():
		return v.Int(), nil
	case v.Uint() <= math.MaxInt64:
		return int64(v.Uint()), nil
	}
	return strconv.FormatUint(v.Uint(), 10), nil
}

// store sets a row to a value of database/sql's, if the vector's type holds it.
func store(out *vector.Vector, row int, value driver.Value) error {
	t := out.Type
	isText := t.Kind == types.KindString || t.Kind == types.KindBinary
	switch value := value.(type) {
	case nil:
		out.OwnNulls()[row] = true
		return nil
	case bool:
		if t.Kind == types.KindBoolean {
			vector.Values[bool](out)[row] = value
			return nil
		}
	case time.Time:
		if t.IsDatetime() {
			return storeTime(out, row, value)
		}
	case int64:
		if t.IsNumeric() {
			return storeInteger(out, row, value)
		}
	case float64:
		if t.IsFloating() || t.Kind == types.KindDecimal {
			return storeFloat(out, row, value)
		}
	case string:
		if isText {
			vector.Values[string](out)[row] = value
			return nil
		}
		if t.Kind == types.KindDecimal {
			return storeDecimalText(out, row, value)
		}
	case []byte:
		if isText {
			vector.Values[string](out)[row] = out.KeepText(value)
			return nil
		}
		if t.Kind == types.KindDecimal {
			return storeDecimalText(out, row, string(value))
		}
	}
	return fmt.Errorf("it gave a %T, and its SQL type is %s: give one that suits every row in a tag, such as "+
		"`keel:\",%s\"`", value, t, underlyingType(reflect.TypeOf(value)))
}

func storeInteger(out *vector.Vector, row int, n int64) error {
	fits := true
	switch out.Type.Kind {
	case types.KindDecimal:
		return storeDecimal(out, row, decimal.Number{Digits: decimal.FromInt64(n)})
	case types.KindByte:
		fits = storeExactly[int8](out, row, n)
	case types.KindShort:
		fits = storeExactly[int16](out, row, n)
	case types.KindInt:
		fits = storeExactly[int32](out, row, n)
	case types.KindLong:
		vector.Values[int64](out)[row] = n
	case types.KindFloat:
		fits = storeExactly[float32](out, row, n) && float32(n) < 1<<63
	default:
		fits = storeExactly[float64](out, row, n) && float64(n) < 1<<63
	}
	if !fits {
		return tooWide(n, out.Type)
	}
	return nil
}

func storeExactly[To, From number](out *vector.Vector, row int, n From) bool {
	vector.Values[To](out)[row] = To(n)
	return From(To(n)) == n
}

func storeFloat(out *vector.Vector, row int, f float64) error {
	switch {
	case out.Type.Kind == types.KindDecimal:
		return storeDecimalText(out, row, strconv.FormatFloat(f, 'g', -1, 64))
	case out.Type.Kind == types.KindDouble:
		vector.Values[float64](out)[row] = f
	case !storeExactly[float32](out, row, f) && !math.IsNaN(f):
		return tooWide(f, out.Type)
	}
	return nil
}

func tooWide(value any, t types.Type) error {
	return fault.New("CAST_OVERFLOW", "%v does not fit the SQL type %s: give a wider one in the tag", value, t)
}

func storeDecimalText(out *vector.Vector, row int, text string) error {
	n, err := decimal.ParseExact(text)
	if errors.Is(err, decimal.ErrRange) {
		return inexact(text, out.Type)
	}
	if err != nil {
		return fault.New("CAST_INVALID_INPUT", "%q is not a number, and its SQL type is %s", text, out.Type)
	}
	return storeDecimal(out, row, n)
}
