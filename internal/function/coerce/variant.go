package coerce

import (
	"slices"

	"github.com/keel/keel/types"
)

// FitsVariant reports whether a variant can stand for values of the type.
func FitsVariant(t types.Type) bool {
	if t.IsInterval() || t.Kind == types.KindTime || t.Kind == types.KindCalendarInterval ||
		t.Kind == types.KindMap && t.Fields[0].Type.Kind != types.KindString {
		return false
	}
	return !slices.ContainsFunc(t.Fields, func(field types.Field) bool { return !FitsVariant(field.Type) })
}

// castableWithVariant is [Rules.Castable] where one of the types is a variant. An object keeps neither the order of a
// struct's fields nor that of a map's keys, so those take to_variant_object.
func castableWithVariant(from, to types.Type) bool {
	if from.Kind == types.KindVariant {
		return FitsVariant(to) && !to.Contains(types.KindVoid)
	}
	return FitsVariant(from) && !from.Contains(types.KindStruct) && !from.Contains(types.KindMap)
}
