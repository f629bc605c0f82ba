// Package coerce holds Spark's ANSI rules for which types meet in which, and which convert to which.
package coerce

import (
	"strings"

	"github.com/keel/keel/types"
)

// Common returns the type in which values of all the types meet, as the branches of a CASE or the inputs of a union do.
func Common(all ...types.Type) (common types.Type, ok bool) {
	for _, t := range all {
		if common, ok = wider(common, t); !ok {
			return types.Void, false
		}
	}
	return common, true
}

func wider(a, b types.Type) (types.Type, bool) {
	if a.IsNested() && a.Kind == b.Kind {
		return widerNested(a, b)
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindVoid || a.Equal(b):
		return b, true
	case a.IsNumeric() && b.IsNumeric():
		return widerNumber(a, b), true
	case a.IsDatetime() && b.IsDatetime():
		if a.Kind == types.KindTimestamp {
			return a, true
		}
		return b, true
	case a.IsInterval() && a.Kind == b.Kind:
		aFirst, aLast := a.Units()
		bFirst, bLast := b.Units()
		return types.Interval(min(aFirst, bFirst), max(aLast, bLast)), true
	case a.Kind == types.KindString:
		return withString(b)
	case b.Kind == types.KindString:
		return withString(a)
	}
	return types.Void, false
}

// widerNumber takes two different types, in the order of their kinds.
func widerNumber(a, b types.Type) types.Type {
	switch {
	case a.IsFloating() || b.IsFloating():
		return types.Double
	case b.Kind != types.KindDecimal:
		return b
	}
	a = AsDecimal(a)
	whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
	scale := min(max(a.Scale, b.Scale), types.MaxPrecision-whole)
	return types.Decimal(whole+scale, scale)
}

func withString(t types.Type) (types.Type, bool) {
	switch {
	case t.IsIntegral():
		return types.Long, true
	case t.IsNumeric():
		return types.Double, true
	}
	return t, !t.IsNested() && !t.IsInterval()
}

func widerNested(a, b types.Type) (types.Type, bool) {
	if len(a.Fields) != len(b.Fields) {
		return types.Void, false
	}
	fields := make([]types.Field, len(a.Fields))
	for i, field := range a.Fields {
		t, ok := wider(field.Type, b.Fields[i].Type)
		if !ok || !strings.EqualFold(field.Name, b.Fields[i].Name) {
			return types.Void, false
		}
		fields[i] = types.Field{Name: field.Name, Type: t}
	}
	return types.Type{Kind: a.Kind, Fields: fields}, true
}

// Comparable returns the type in which values of all the types are compared. It is Common, except that structs
// are matched by position, whatever their fields are called.
func Comparable(all ...types.Type) (common types.Type, ok bool) {
	for _, t := range all {
		if common, ok = wider(common, namedLike(t, common)); !ok {
			return types.Void, false
		}
	}
	return common, true
}

func namedLike(t, model types.Type) types.Type {
	if !t.IsNested() || t.Kind != model.Kind || len(t.Fields) != len(model.Fields) {
		return t
	}
	fields := make([]types.Field, len(t.Fields))
	for i, field := range model.Fields {
		fields[i] = types.Field{Name: field.Name, Type: namedLike(t.Fields[i].Type, field.Type)}
	}
	return types.Type{Kind: t.Kind, Fields: fields}
}

// AsDecimal returns the decimal type that stands for a numeric type.
func AsDecimal(t types.Type) types.Type {
	switch t.Kind {
	case types.KindByte:
		return types.Decimal(3, 0)
	case types.KindShort:
		return types.Decimal(5, 0)
	case types.KindInt:
		return types.Decimal(10, 0)
	case types.KindLong:
		return types.Decimal(20, 0)
	case types.KindFloat:
		return types.Decimal(14, 7)
	case types.KindDouble:
		return types.Decimal(30, 15)
	case types.KindDecimal:
		return t
	}
	return types.Decimal(types.MaxPrecision, 18)
}

// Adjusted returns the type of a decimal result that would ideally have the precision and scale. Past 38 digits it
// gives up digits after the point, but keeps six.
func Adjusted(precision, scale int) types.Type {
	if precision <= types.MaxPrecision {
		return types.Decimal(precision, scale)
	}
	return types.Decimal(types.MaxPrecision, max(types.MaxPrecision-(precision-scale), min(scale, 6)))
}
