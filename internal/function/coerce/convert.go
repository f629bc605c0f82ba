package coerce

import (
	"slices"

	"github.com/keel/keel/types"
)

// Castable reports whether CAST takes one type to the other.
func (r Rules) Castable(from, to types.Type) bool {
	isExact := func(t types.Type) bool { return t.IsIntegral() || t.Kind == types.KindDecimal }
	switch {
	case from.IsNested() && from.Kind == to.Kind:
		return fieldwise(from, to, r.Castable)
	case from.Kind == types.KindVariant || to.Kind == types.KindVariant:
		return castableWithVariant(from, to)
	case from.Kind == types.KindTime && isExact(to):
		return true
	case ANSI.Implicit(from, to) || r.ansiOff && castableWithANSIOff(from, to) || to.Kind == types.KindString:
		return true
	case from.IsNumeric():
		return to.Kind == types.KindBoolean || to.Kind == types.KindTimestamp || to.IsInterval() && isExact(from)
	case to.IsNumeric():
		return from.Kind == types.KindBoolean || from.Kind == types.KindTimestamp || from.IsInterval() && isExact(to)
	}
	return false
}

func castableWithANSIOff(from, to types.Type) bool {
	switch to.Kind {
	case types.KindBoolean:
		return from.Kind == types.KindDate || from.Kind == types.KindTimestamp
	case types.KindTimestamp:
		return from.Kind == types.KindBoolean
	case types.KindBinary:
		return from.IsIntegral()
	}
	return from.Kind == types.KindDate && to.IsNumeric()
}

// Implicit reports whether an argument of one type is converted unasked for a function that wants the other.
func (r Rules) Implicit(from, to types.Type) bool {
	switch {
	case r.ansiOff && from.Kind == to.Kind && (to.Kind == types.KindArray || to.Kind == types.KindMap):
		return fieldwise(from, to, r.Implicit)
	case r.ansiOff && from.Kind == types.KindString && (to.Kind == types.KindBoolean || to.IsInterval()):
		return false
	}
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
	case from.Kind == types.KindTime: // Stored tables and views hold Parquet's times of day as intervals since midnight.
		return to.Equal(types.DayTimeInterval)
	}
	return from.IsNumeric() && to.IsNumeric() || from.IsDatetime() && to.IsDatetime()
}

// Orderable reports whether values of the type can be compared and sorted.
func Orderable(t types.Type) bool {
	return !slices.ContainsFunc([]types.Kind{types.KindMap, types.KindVariant, types.KindCalendarInterval}, t.Contains)
}

func fieldwise(from, to types.Type, converts func(from, to types.Type) bool) bool {
	return slices.EqualFunc(from.Fields, to.Fields, func(a, b types.Field) bool { return converts(a.Type, b.Type) })
}
