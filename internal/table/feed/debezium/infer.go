package debezium

import (
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/function/jsontext"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/types"
)

// typeOf returns the type for a value of a column that the table lacks. It is void where nothing tells.
func typeOf(v jsontext.Value, f *form) types.Type {
	natural := f.naturalType()
	isDecimal := f != nil && (f.isDigits || f.name == variableScale) || f == nil && isVariableScale(v)
	switch {
	case isDecimal && natural.Kind == types.KindVoid && v.Kind() != jsontext.Array:
		return openDecimal(v, f)
	case v.Kind() == jsontext.Null, !natural.Contains(types.KindVoid) && natural.IsNested() == isNested(v):
		return natural
	}
	switch v.Kind() {
	case jsontext.Boolean:
		return types.Boolean
	case jsontext.String:
		return types.String
	case jsontext.Integer:
		if _, fits := integer(v.Text()); !fits {
			return types.Decimal(types.MaxPrecision, 0)
		}
		return types.Long
	case jsontext.Array:
		element := types.Void
		for _, item := range v.Items() {
			if wider, ok := evolve.Widen(element, typeOf(item, f.item())); ok { // the others fail when they are decoded
				element = wider
			}
		}
		return types.Array(element)
	case jsontext.Object:
		var fields []types.Field
		for name, item := range v.Items() {
			fields = append(fields, types.Field{Name: strings.Clone(name), Type: typeOf(item, f.field(len(fields), name))})
		}
		return types.Struct(fields...)
	}
	return types.Double
}

func isNested(v jsontext.Value) bool {
	return v.Kind() == jsontext.Array || v.Kind() == jsontext.Object
}

// openDecimal returns the type for a decimal whose precision is not stated, with room for the values to come.
func openDecimal(v jsontext.Value, f *form) types.Type {
	const usualScale = 18
	if f != nil && f.isDigits {
		return types.Decimal(types.MaxPrecision, min(max(f.scale, 0), types.MaxPrecision))
	}
	if v.Kind() == jsontext.Null {
		return types.Decimal(types.MaxPrecision, usualScale)
	}
	n := measure(v, f)
	return types.Decimal(types.MaxPrecision, max(n.Scale, min(usualScale, types.MaxPrecision-n.Precision+n.Scale)))
}

// measure returns the narrowest decimal type of a number, or void.
func measure(v jsontext.Value, f *form) types.Type {
	text, err := numberText(v, f)
	if err != nil {
		return types.Void
	}
	n, err := decimal.ParseExact(text)
	if err != nil {
		return types.Void
	}
	return types.Decimal(n.Precision(), n.Scale)
}

// widened returns the type that a table's column needs for a value. That is the schema's, if it is of the same family.
func (d *decoder) widened(column types.Type, v jsontext.Value, f *form) types.Type {
	needed := f.naturalType()
	isAlike := column.IsIntegral() && needed.IsIntegral() || column.IsFloating() && needed.IsFloating() ||
		column.Kind == needed.Kind
	if column.IsNumeric() && !isAlike {
		if _, err := d.value(v, f, column); err == nil {
			return column
		}
		needed = measure(v, f)
		switch _, err := number(v, f, types.Long); {
		case column.IsFloating():
			needed = types.Double
		case column.IsIntegral() && err == nil:
			needed = types.Long
		}
	}
	wider, ok := evolve.Widen(column, needed)
	if !ok || column.IsFloating() != needed.IsFloating() || column.Kind == types.KindString {
		return column
	}
	return wider
}

// settled makes strings of the parts of a type that nothing told.
func settled(t types.Type) types.Type {
	if t.Kind == types.KindVoid {
		return types.String
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i].Type = settled(field.Type)
	}
	return t
}
