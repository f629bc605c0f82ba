package coerce

import (
	"slices"

	"github.com/keel/keel/types"
)

// Castable reports whether CAST takes one type to the other.
func Castable(from, to types.Type) bool {
	isExact := func(t types.Type) bool { return t.IsIntegral() || t.Kind == types.KindDecimal }
	switch {
	case from.IsNested() && from.Kind == to.Kind:
		return fieldwise(from, to, Castable)
	case Implicit(from, to) || to.Kind == types.KindString:
		return true
	case from.IsNumeric():
		return to.Kind == types.KindBoolean || to.Kind == types.KindTimestamp || to.IsInterval() && isExact(from)
	case to.IsNumeric():
		return from.Kind == types.KindBoolean || from.Kind == types.KindTimestamp || from.IsInterval() && isExact(to)
	}
	return false
}

// Implicit reports whether an argument of one type is converted unasked for a function that wants the other.
func Implicit(from, to types.Type) bool {
	return Assignable(from, to) || from.Kind == types.KindString && !to.IsNested() && to.Kind != types.KindVoid
}

// Assignable reports whether values of one type may be inserted into a column of the other.
func Assignable(from, to types.Type) bool {
	switch {
	case from.Kind == types.KindVoid:
		return true
	case from.Kind == to.Kind:
		return fieldwise(from, to, Assignable)
	case to.Kind == types.KindString:
		return !from.IsNested()
	}
	return from.IsNumeric() && to.IsNumeric() || from.IsDatetime() && to.IsDatetime()
}

// Orderable reports whether values of the type can be compared and sorted.
func Orderable(t types.Type) bool { return !t.Contains(types.KindMap) }

func fieldwise(from, to types.Type, converts func(from, to types.Type) bool) bool {
	return slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return converts(a.Type, b.Type) })
}
