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

// isRecord reports whether t is a struct that, but for its methods, stands for several columns.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !isTime(t) && !isDecimal(t) && !isSQLNull(t)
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
	for t.Kind() == reflect.Pointer {
		if slices.Contains(seen, t) {
			return false
		}
		seen = append(seen, t)
		t = t.Elem()
		for isSQLNull(t) {
			t = t.Field(0).Type
		}
	}
	return len(seen) > 0
}

// behindNulls returns the type that pointers and sql.Null make nullable.
func behindNulls(t reflect.Type) reflect.Type {
	switch {
	case isPointer(t):
		return behindNulls(t.Elem())
	case isSQLNull(t):
		return behindNulls(t.Field(0).Type)
	}
	return t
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
