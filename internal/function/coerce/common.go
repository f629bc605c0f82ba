package coerce

import (
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Common returns the type in which values of all the types meet, as the branches of a CASE or the inputs of a union do.
func (r Rules) Common(all ...types.Type) (common types.Type, ok bool) {
	for _, t := range r.inOrderOfMeeting(all) {
		if common, ok = r.wider(common, t); !ok {
			return types.Void, false
		}
	}
	return common, true
}

// inOrderOfMeeting puts strings first with ANSI off, since a date and a number meet only in a string.
func (r Rules) inOrderOfMeeting(all []types.Type) []types.Type {
	if !r.ansiOff {
		return all
	}
	return slices.Concat(list.Filter(all, isText), list.Filter(all, func(t types.Type) bool { return !isText(t) }))
}

func isText(t types.Type) bool {
	return t.Kind == types.KindString || t.Kind == types.KindArray && isText(t.Fields[0].Type)
}

func (r Rules) wider(a, b types.Type) (types.Type, bool) {
	if a.IsNested() && a.Kind == b.Kind {
		return r.widerNested(a, b)
	}
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindVoid || a.Equal(b):
		return b, true
	case a.IsNumeric() && b.IsNumeric():
		return r.widerNumber(a, b), true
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
		return r.withString(b)
	case b.Kind == types.KindString:
		return r.withString(a)
	}
	return types.Void, false
}

// widerNumber takes two different types, in the order of their kinds.
func (r Rules) widerNumber(a, b types.Type) types.Type {
	switch {
	case r.ansiOff && b.Kind == types.KindFloat:
		return b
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

func (r Rules) withString(t types.Type) (types.Type, bool) {
	switch {
	case r.ansiOff:
		return types.String, !t.IsNested() && t.Kind != types.KindBoolean && t.Kind != types.KindBinary
	case t.IsIntegral():
		return types.Long, true
	case t.IsNumeric():
		return types.Double, true
	}
	return t, !t.IsNested() && !t.IsInterval() && t.Kind != types.KindCalendarInterval
}

func (r Rules) widerNested(a, b types.Type) (types.Type, bool) {
	if len(a.Fields) != len(b.Fields) {
		return types.Void, false
	}
	fields := make([]types.Field, len(a.Fields))
	for i, field := range a.Fields {
		t, ok := r.wider(field.Type, b.Fields[i].Type)
		if !ok || !r.sameName(field.Name, b.Fields[i].Name) {
			return types.Void, false
		}
		fields[i] = types.Field{Name: field.Name, Type: t}
	}
	return types.Type{Kind: a.Kind, Fields: fields}, true
}

// Comparable returns the type in which values of all the types are compared. It is Common, except that structs
// are matched by position, whatever their fields are called.
func (r Rules) Comparable(all ...types.Type) (common types.Type, ok bool) {
	for _, t := range r.inOrderOfMeeting(all) {
		if common, ok = r.wider(common, namedLike(t, common)); !ok {
			return types.Void, false
		}
	}
	return common, true
}

// Compared returns the type in which an operator such as < compares two values.
func (r Rules) Compared(a, b types.Type) (types.Type, bool) {
	if b.Kind == types.KindString {
		a, b = b, a
	}
	switch {
	case !r.ansiOff || a.Kind != types.KindString || b.Kind == types.KindVoid:
		return r.withoutNestedText(a, b)
	case b.Kind == types.KindDecimal:
		return types.Double, true
	}
	return b, !b.IsNested() && !b.IsInterval()
}

// withoutNestedText keeps array<string> from being compared with array<int> as text.
func (r Rules) withoutNestedText(a, b types.Type) (types.Type, bool) {
	t, ok := r.Comparable(a, b)
	return t, ok && !(r.ansiOff && (MakesText(a, t) || MakesText(b, t)))
}

// Equated is Compared for = and <=>, which with ANSI off take a boolean for the number 0 or 1.
func (r Rules) Equated(a, b types.Type) (types.Type, bool) {
	switch {
	case r.ansiOff && a.Kind == types.KindBoolean && b.IsNumeric():
		return b, true
	case r.ansiOff && b.Kind == types.KindBoolean && a.IsNumeric():
		return a, true
	}
	return r.Compared(a, b)
}

// Operands returns the type in which the operands of arithmetic meet.
func (r Rules) Operands(a, b types.Type) (types.Type, bool) {
	if r.ansiOff && a.Kind == types.KindString {
		a = types.Double
	}
	if r.ansiOff && b.Kind == types.KindString {
		b = types.Double
	}
	return r.Common(a, b)
}

// MakesText reports whether a cast turns some value into a string, or a string into some value, at any depth.
func MakesText(from, to types.Type) bool {
	if from.IsNested() && from.Kind == to.Kind {
		return !fieldwise(from, to, func(a, b types.Type) bool { return !MakesText(a, b) })
	}
	return from.Kind != types.KindVoid && (from.Kind == types.KindString) != (to.Kind == types.KindString)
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

// Bounded is Adjusted for arithmetic that gives up no digits after the point.
func Bounded(precision, scale int) types.Type {
	return types.Decimal(min(precision, types.MaxPrecision), min(scale, types.MaxPrecision))
}

// Adjusted returns the type of a decimal result that would ideally have the precision and scale. Past 38 digits it
// gives up digits after the point, but keeps six.
func Adjusted(precision, scale int) types.Type {
	if precision <= types.MaxPrecision {
		return types.Decimal(precision, scale)
	}
	return types.Decimal(types.MaxPrecision, max(types.MaxPrecision-(precision-scale), min(scale, 6)))
}
