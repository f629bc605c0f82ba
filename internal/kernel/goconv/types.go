// Package goconv converts between Go's values and Keel's.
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
	name  string
	index []int
	typ   reflect.Type
}

// membersOf lists a struct's exported fields, with those of embedded structs in their place. The tag `keel:"name"`
// renames a field, and `keel:"-"` leaves it out.
func membersOf(t reflect.Type) (members []member) {
	var whole []int // the last field that was taken or left out as one, whose own fields are not promoted
	for _, field := range reflect.VisibleFields(t) {
		if whole != nil && len(field.Index) > len(whole) && slices.Equal(field.Index[:len(whole)], whole) {
			continue
		}
		name := field.Tag.Get("keel")
		if field.Anonymous && name == "" && isRecord(field.Type) {
			continue
		}
		whole = field.Index
		if !field.IsExported() || name == "-" {
			continue
		}
		if name == "" {
			name = field.Name
		}
		members = append(members, member{name: name, index: field.Index, typ: field.Type})
	}
	return members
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
