package goconv

import (
	"reflect"
	"slices"

	"github.com/keel/keel/types"
)

// Fields returns the names and Go types of the columns that a struct stands for, or nothing for any other type.
func Fields(goType reflect.Type) (fields []reflect.StructField) {
	if isRow(goType) {
		for _, m := range membersOf(goType) {
			fields = append(fields, reflect.StructField{Name: m.name, Type: m.typ, Index: m.index})
		}
	}
	return fields
}

// LostField names a part, at any depth, that a value of the type loses on its way through a vector. That times keep
// only their microseconds does not count.
func LostField(goType reflect.Type) string { return lostPart(goType, types.Void, nil) }

func lostPart(t reflect.Type, want types.Type, enclosing []reflect.Type) string {
	if slices.Contains(enclosing, t) {
		return ""
	}
	enclosing = append(enclosing, t)
	switch kind := t.Kind(); {
	case writerOf(t, want) != nil:
		if !readsItself(t) {
			return t.String() + " (which has no Scan or UnmarshalText)"
		}
	case isSQLNull(t):
		return lostPart(t.Field(0).Type, want, enclosing)
	case kind == reflect.Map:
		if lost := lostPart(t.Key(), types.Void, enclosing); lost != "" {
			return lost
		}
		return lostPart(t.Elem(), want, enclosing)
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array:
		return lostPart(t.Elem(), want, enclosing)
	case isRecord(t):
		return lostMember(t, nil, membersOf(t), enclosing)
	}
	return ""
}

// lostMember looks in a struct that lies at an index of the one that has the members.
func lostMember(t reflect.Type, index []int, members []member, enclosing []reflect.Type) string {
	for field := range t.Fields() {
		path := slices.Concat(index, field.Index)
		lost := field.Name // unexported, left out, or hidden by another field of its name
		if i := slices.IndexFunc(members, func(m member) bool { return slices.Equal(m.index, path) }); i >= 0 {
			lost = lostPart(field.Type, members[i].want, enclosing)
		} else if isFlattened(field) {
			lost = lostMember(field.Type, path, members, enclosing)
		}
		if lost != "" {
			return lost
		}
	}
	return ""
}
