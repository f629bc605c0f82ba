package goconv

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/keel/keel/types"
)

// StateOf returns a column for values that nobody sees, and that must come back as they were. Since a method or a tag's
// type may round, as one that spells dollars with two digits does, they serve only what has no other way, such as a
// big.Int. A decimal keeps its own scale.
func StateOf(goType reflect.Type) (Column, error) {
	c, err := compile(goType, types.Void, place{inState: true})
	column := newColumn(goType, c)
	column.isState = true
	return column, err
}

// storedDecimal lies as a decimal.Number does.
type storedDecimal struct {
	Low, High int64
	Scale     int
}

// storedAs returns the type of the same layout as which a state holds t.
func storedAs(t reflect.Type) reflect.Type {
	if isDecimal(t) {
		return reflect.TypeFor[storedDecimal]()
	}
	return t
}

// needsMethods reports whether a state can hold t only through its methods.
func needsMethods(t reflect.Type) bool { return convertsBothWays(t) && lostWithin(t, nil) != "" }

// convertsBothWays reports whether t has the method that reads what it writes.
func convertsBothWays(t reflect.Type) bool {
	writer := writerOf(t, types.Void)
	return writer == valuerType && implements(t, scannerType) || writer == marshalerType && readsItself(t)
}

// LostField names a part, at any depth, that a value of the type loses on its way through [StateOf]. That times keep
// only their microseconds does not count.
func LostField(goType reflect.Type) string { return lostPart(goType, nil) }

func lostPart(t reflect.Type, enclosing []reflect.Type) string {
	if convertsBothWays(t) && !slices.Contains(enclosing, t) {
		return ""
	}
	return lostWithin(t, enclosing)
}

// lostWithin is lostPart, with no regard for the methods of t itself.
func lostWithin(t reflect.Type, enclosing []reflect.Type) string {
	if slices.Contains(enclosing, t) {
		return t.String()
	}
	enclosing = append(enclosing, t)
	switch kind := t.Kind(); {
	case isSQLNull(t):
		return lostPart(t.Field(0).Type, enclosing)
	case kind == reflect.Map:
		return cmp.Or(lostPart(t.Key(), enclosing), lostPart(t.Elem(), enclosing))
	case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array:
		return lostPart(t.Elem(), enclosing)
	case isRecord(t):
		return lostMember(t, nil, membersOf(t), enclosing)
	case underlyingType(t).Kind == types.KindVoid:
		return t.String()
	}
	return ""
}

// lostMember looks in a struct that lies at an index of the one that has the members.
func lostMember(t reflect.Type, index []int, members []member, enclosing []reflect.Type) string {
	for field := range t.Fields() {
		path := slices.Concat(index, field.Index)
		lost := field.Name // unexported, left out, or hidden by another field of its name
		if slices.ContainsFunc(members, func(m member) bool { return slices.Equal(m.index, path) }) {
			lost = lostPart(field.Type, enclosing)
		} else if isFlattened(field) {
			lost = lostMember(field.Type, path, members, enclosing)
		}
		if lost != "" {
			return lost
		}
	}
	return ""
}
