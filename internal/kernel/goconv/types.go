// Package goconv converts between Go's values and Keel's.
//
// A codec is compiled once for a Go type, as a tree of functions that each convert one column in a typed loop. For
// struct{ ID int; Tags []string }, one loop fills the ID of every row, one cuts the Tags of every row from a single
// slab, and one fills that slab. Only maps, any and types that convert through their methods use reflection for each
// row.
package goconv

import (
	"reflect"
	"slices"
	"strings"
	"time"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

// member is a field of a Go struct that stands for a column.
type member struct {
	name   string
	index  []int
	offset uintptr
	typ    reflect.Type
}

// membersOf lists a struct's exported fields, with those of embedded structs in their place. The tag `keel:"name"`
// renames a field, and `keel:"-"` leaves it out.
func membersOf(t reflect.Type) (members []member) {
	var whole []int // the last field that was taken or left out as one, whose own fields are not promoted
	for _, field := range reflect.VisibleFields(t) {
		if whole != nil && len(field.Index) > len(whole) && slices.Equal(field.Index[:len(whole)], whole) {
			continue
		}
		if isFlattened(field) {
			continue
		}
		name := field.Tag.Get("keel")
		whole = field.Index
		if !field.IsExported() || name == "-" {
			continue
		}
		if name == "" {
			name = field.Name
		}
		members = append(members, member{name: name, index: field.Index, offset: offsetOf(t, field.Index), typ: field.Type})
	}
	return members
}

// isFlattened reports whether a field is an embedded struct whose own fields take its place.
func isFlattened(field reflect.StructField) bool {
	return field.Anonymous && field.Tag.Get("keel") == "" && isRecord(field.Type)
}

// offsetOf returns where a field lies in a struct, through the structs that it embeds.
func offsetOf(t reflect.Type, index []int) (offset uintptr) {
	for _, i := range index {
		field := t.Field(i)
		offset += field.Offset
		t = field.Type
	}
	return offset
}

// isRecord reports whether t is a struct that stands for several columns.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !isTime(t) && !isSQLNull(t)
}

func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

// isSQLNull recognizes sql.Null, sql.NullString and their kin, which are all a value followed by a Valid flag.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && strings.HasPrefix(t.Name(), "Null")
}

func isBytes(t reflect.Type) bool {
	return (t.Kind() == reflect.Slice || t.Kind() == reflect.Array) && t.Elem().Kind() == reflect.Uint8
}

// isPointer reports whether t is a pointer that leads to something, unlike type P *P.
func isPointer(t reflect.Type) bool {
	var seen []reflect.Type
	for ; t.Kind() == reflect.Pointer; t = t.Elem() {
		if slices.Contains(seen, t) {
			return false
		}
		seen = append(seen, t)
	}
	return len(seen) > 0
}

// holdsNull reports whether the zero value of t stands for null.
func holdsNull(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || kind == reflect.Interface || kind == reflect.Slice || kind == reflect.Map ||
		isSQLNull(t)
}

// IsSelfContained reports whether a shallow copy of a value cannot change later.
func IsSelfContained(t reflect.Type) bool {
	return consistsOf(t, func(t reflect.Type) bool { return isNumberOrBool(t) || t.Kind() == reflect.String || isTime(t) })
}

func isPointerFree(t reflect.Type) bool { return consistsOf(t, isNumberOrBool) }

func isNumberOrBool(t reflect.Type) bool {
	return reflect.Bool <= t.Kind() && t.Kind() <= reflect.Complex128
}

// consistsOf reports whether t is accepted, or is made of accepted types by arrays and structs.
func consistsOf(t reflect.Type, accept func(reflect.Type) bool) bool {
	switch {
	case accept(t):
		return true
	case t.Kind() == reflect.Array:
		return consistsOf(t.Elem(), accept)
	case t.Kind() != reflect.Struct:
		return false
	}
	for field := range t.Fields() {
		if !consistsOf(field.Type, accept) {
			return false
		}
	}
	return true
}
