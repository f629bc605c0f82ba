package goconv

import (
	"fmt"
	"reflect"

	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/types"
)

// Value converts one Go value. With the value at hand, a decimal has its own precision and scale, and a Valuer the
// type of what it gives.
func Value(value any) (types.Type, types.Value, error) {
	if value == nil {
		return types.Void, types.Value{}, nil
	}
	goType := reflect.TypeOf(value)
	cell := allocator(goType)(1)
	whole := valueAt(goType, cell.base)
	whole.Set(reflect.ValueOf(value))
	if inner := behindNulls(goType); writerOf(inner, types.Void) == valuerType {
		return valuerValue(inner, present(whole))
	}
	c, err := codecOf(goType)
	if err == nil && isDecimal(core(leafOf(goType))) {
		c, err = compile(goType, narrowestDecimal(whole), place{})
	}
	if err != nil {
		return types.Void, types.Value{}, err
	}
	v, err := c.open(viewing)(source{cells: cell})
	if err != nil {
		return types.Void, types.Value{}, err
	}
	return cloneType(c.typ), v.Value(0), nil
}

// present returns what lies behind pointers and sql.Null, which is the zero reflect.Value for null.
func present(v reflect.Value) reflect.Value {
	switch {
	case !v.IsValid():
		return v
	case isPointer(v.Type()):
		return present(v.Elem())
	case !isSQLNull(v.Type()):
		return v
	case v.Field(1).Bool():
		return present(v.Field(0))
	}
	return reflect.Value{}
}

func valuerValue(goType reflect.Type, v reflect.Value) (types.Type, types.Value, error) {
	if v.IsValid() {
		value, err := driverValueOf(v.Addr())
		if err != nil {
			return types.Void, types.Value{}, fmt.Errorf("a value of the Go type %s: %w", goType, err)
		}
		if value != nil {
			return Value(value)
		}
	}
	return valuedType(goType), types.Value{}, nil
}

// narrowestDecimal returns the type that holds all the decimals in v. With none it is as narrow as can be, since a wide
// null would round what it is combined with.
func narrowestDecimal(v reflect.Value) types.Type {
	whole, scale := 0, 0
	visitDecimals(v, func(n decimal.Number) { whole, scale = max(whole, n.Precision()-n.Scale), max(scale, n.Scale) })
	scale = min(scale, types.MaxPrecision-whole) // what that drops must be zeros, or encoding fails
	return types.Decimal(max(whole+scale, 1), scale)
}

func visitDecimals(v reflect.Value, visit func(decimal.Number)) {
	v = present(v)
	switch {
	case !v.IsValid():
	case v.Kind() != reflect.Struct:
		for _, element := range v.Seq2() {
			visitDecimals(element, visit)
		}
	default:
		cell := allocator(v.Type())(1) // an element of a map has no address
		valueAt(v.Type(), cell.base).Set(v)
		if field, ok := wrapped(v.Type()); ok {
			visitDecimals(valueAt(field.Type, cell.field(field.Offset).base), visit)
		} else {
			visit(*at[decimal.Number](cell, 0))
		}
	}
}
