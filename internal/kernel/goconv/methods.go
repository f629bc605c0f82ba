package goconv

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"fmt"
	"reflect"

	"github.com/keel/keel/types"
)

// This file finds out whether a type converts through its own methods, and to what.

var (
	valuerType      = reflect.TypeFor[driver.Valuer]()
	scannerType     = reflect.TypeFor[sql.Scanner]()
	marshalerType   = reflect.TypeFor[encoding.TextMarshaler]()
	unmarshalerType = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// implements reports whether t, or a pointer to it, has the interface's method for all of itself. A struct that has
// it from one embedded field of several does not, since the method would lose the others.
func implements(t, method reflect.Type) bool {
	if t == timeType || isSQLNull(t) || !reflect.PointerTo(t).Implements(method) {
		return false
	}
	if t.Kind() != reflect.Struct {
		return true
	}
	fields := partsOf(t)
	for _, field := range fields {
		if field.Anonymous && (field.Type.Implements(method) || reflect.PointerTo(field.Type).Implements(method)) {
			return len(fields) == 1
		}
	}
	return true
}

// partsOf returns a struct's own fields that may give columns.
func partsOf(t reflect.Type) (fields []reflect.StructField) {
	for field := range t.Fields() {
		if (field.IsExported() || field.Anonymous) && field.Tag.Get("keel") != "-" {
			fields = append(fields, field)
		}
	}
	return fields
}

func readsItself(t reflect.Type) bool {
	return implements(t, scannerType) || implements(t, unmarshalerType)
}

func hasMethods(t reflect.Type) bool {
	return readsItself(t) || implements(t, valuerType) || implements(t, marshalerType)
}

// wrapped returns the time or the decimal that a struct embeds, if it has no other part.
func wrapped(t reflect.Type) (field reflect.StructField, ok bool) {
	if !isRecord(t) {
		return field, false
	}
	fields := partsOf(t)
	if len(fields) != 1 || !fields[0].Anonymous || fields[0].Tag.Get("keel") != "" {
		return field, false
	}
	inner := fields[0].Type
	if inner.Kind() == reflect.Pointer {
		inner = inner.Elem()
	}
	return fields[0], isTime(inner) || isDecimal(inner)
}

// core returns what a struct wraps, or else t.
func core(t reflect.Type) reflect.Type {
	if field, ok := wrapped(t); ok {
		return behindNulls(field.Type)
	}
	return t
}

// isRow reports whether t, as a whole row, gives a column for each field. Methods do not change that, unless they are
// all that it shows or it is a value with a Valid flag.
func isRow(t reflect.Type) bool {
	if !isRecord(t) || !hasMethods(t) {
		return isRecord(t)
	}
	_, hasFlag := t.FieldByName("Valid")
	return len(membersOf(t)) > 0 && !(hasFlag && zeroIsNull(t))
}

// guard calls a method of the program's. Its panic, as through a nil embedded pointer, becomes an error.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it panicked: %v", cause)
		}
	}()
	return call()
}

// driverValueOf returns nil, or an int64, float64, bool, string, []byte or time.Time.
func driverValueOf(pointer reflect.Value) (value driver.Value, err error) {
	err = guard(func() (err error) {
		if value, err = pointer.Interface().(driver.Valuer).Value(); err == nil {
			value, err = driver.DefaultParameterConverter.ConvertValue(value)
		}
		return err
	})
	return value, err
}

// zeroIsNull reports whether t is a Valuer whose zero value is null.
func zeroIsNull(t reflect.Type) bool {
	if !implements(t, valuerType) {
		return false
	}
	value, err := driverValueOf(reflect.New(t))
	return value == nil && err == nil
}

// valuedType returns the SQL type of what a Valuer gives, or void if that cannot be told. No row is at hand, so it asks
// the zero value, then one that should not be null, and at last goes by the underlying type.
func valuedType(t reflect.Type) types.Type {
	for _, sample := range []reflect.Value{reflect.New(t), notNull(t)} {
		if value, err := driverValueOf(sample); err == nil && value != nil {
			return underlyingType(reflect.TypeOf(value))
		}
	}
	return underlyingType(t)
}

// notNull returns a pointer to a value that is a step away from zero.
func notNull(t reflect.Type) reflect.Value {
	pointer := reflect.New(t)
	switch v := pointer.Elem(); {
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
	case t.Kind() == reflect.Array && isBytes(t) && t.Len() > 0:
		v.Index(0).SetUint(1)
	case t.Kind() == reflect.Struct:
		if field, ok := t.FieldByName("Valid"); ok && field.Type.Kind() == reflect.Bool {
			if flag, err := v.FieldByIndexErr(field.Index); err == nil && flag.CanSet() {
				flag.SetBool(true)
			}
		}
	}
	return pointer
}

// underlyingType returns the SQL type that t has without its methods, or void if that is nested or there is none.
func underlyingType(t reflect.Type) types.Type {
	c, _ := scalarCodec(core(t), types.Void)
	return c.typ
}

// driverType returns the Go type in which database/sql passes a SQL type, or nil if it has none.
func driverType(t types.Type) reflect.Type {
	switch {
	case t.IsIntegral():
		return reflect.TypeFor[int64]()
	case t.IsFloating():
		return reflect.TypeFor[float64]()
	case t.IsNested() || t.IsInterval() || t.Kind == types.KindTime || t.Kind == types.KindVoid:
		return nil
	}
	return naturalType(t)
}
