package sqldriver

import (
	"database/sql/driver"
	"fmt"
	"reflect"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

// arguments returns a statement's arguments as an engine takes them.
func arguments(args []driver.NamedValue) []any {
	values := make([]any, len(args))
	for i, arg := range args {
		values[i] = arg.Value
		if arg.Name != "" {
			values[i] = frame.Param{Name: arg.Name, Value: arg.Value}
		}
	}
	return values
}

// literalOf converts an argument as a frame does, once its Valuers have had their say.
func literalOf(value any) (expr.Expr, error) {
	value, err := valueOf(value)
	if err != nil {
		return expr.Expr{}, err
	}
	if slice := reflect.ValueOf(value); slice.Kind() == reflect.Slice && hidesItsType(slice.Type().Elem()) {
		if value, err = typedSlice(slice); err != nil {
			return expr.Expr{}, err
		}
	}
	switch literal := expr.Lit(value); literal.Kind {
	case expr.KindLiteral:
		return literal, nil
	case expr.KindInvalid:
		return expr.Expr{}, invalidArgument("%s", literal.Name)
	}
	return expr.Expr{}, invalidArgument("an expression is not a value")
}

// valueOf asks a Valuer for its value, unless a frame takes it for a decimal, which a Valuer can only give as text.
func valueOf(value any) (any, error) {
	if _, isValuer := value.(driver.Valuer); !isValuer {
		return value, nil
	}
	literal := expr.Lit(value)
	isDecimal := literal.Type.Kind == types.KindDecimal && literal.Value.Valid
	// A frame takes any 64-bit unsigned integer for a decimal too, whatever it stands for.
	if isDecimal && !reflect.Indirect(reflect.ValueOf(value)).CanUint() {
		return value, nil
	}
	return driver.DefaultParameterConverter.ConvertValue(value)
}

// hidesItsType reports whether the SQL type of a Go type's values is known only from each value.
func hidesItsType(t reflect.Type) bool {
	return t.Kind() == reflect.Interface || t.Implements(reflect.TypeFor[driver.Valuer]())
}

// typedSlice returns the values of a slice's elements as a slice of pointers to their one type.
func typedSlice(slice reflect.Value) (any, error) {
	if slice.IsNil() {
		return nil, nil
	}
	var typed reflect.Value
	for i := range slice.Len() {
		value, err := valueOf(slice.Index(i).Interface())
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		element := reflect.New(reflect.TypeOf(value))
		element.Elem().Set(reflect.ValueOf(value))
		if !typed.IsValid() {
			typed = reflect.MakeSlice(reflect.SliceOf(element.Type()), slice.Len(), slice.Len())
		}
		if first := typed.Type().Elem(); first != element.Type() {
			return nil, invalidArgument("an array has one type, and the slice holds %s and %T", first.Elem(), value)
		}
		typed.Index(i).Set(element)
	}
	if !typed.IsValid() {
		nulls := types.NestedValue(make([]types.Value, slice.Len())...)
		return expr.Expr{Kind: expr.KindLiteral, Type: types.Array(types.Void), Value: nulls}, nil
	}
	return typed.Interface(), nil
}

func invalidArgument(format string, args ...any) error {
	return &frame.Error{Class: "INVALID_SQL_ARG", Message: fmt.Sprintf(format, args...)}
}
