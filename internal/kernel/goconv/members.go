package goconv

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/types"
)

// member is a field of a Go struct that stands for a column.
type member struct {
	name   string
	index  []int
	offset uintptr
	typ    reflect.Type
	// tag is the whole tag, and want the SQL type that it gives, or void.
	tag  string
	want types.Type
	// optional is set for an embedded struct that is a column only by its methods. It may have been embedded for other
	// ends, so it needs no column to be read from.
	optional bool
}

// membersOf lists a struct's exported fields, with those of embedded structs in their place. The tag `keel:"name"`
// renames a field, `keel:"name,type"` also gives its SQL type, and `keel:"-"` leaves it out.
func membersOf(t reflect.Type) (members []member) {
	var whole []int // the last field that was taken or left out as one, whose own fields are not promoted
	for _, field := range reflect.VisibleFields(t) {
		if whole != nil && len(field.Index) > len(whole) && slices.Equal(field.Index[:len(whole)], whole) {
			continue
		}
		if isFlattened(field) {
			continue
		}
		whole = field.Index
		m := member{index: field.Index, typ: field.Type, tag: field.Tag.Get("keel")}
		if !field.IsExported() || m.tag == "-" {
			continue
		}
		m.name, m.want = parseTag(m.tag, field.Type)
		if m.name == "" {
			m.name = field.Name
		}
		m.offset = offsetOf(t, field.Index)
		m.optional = field.Anonymous && m.tag == "" && isRecord(field.Type)
		members = append(members, m)
	}
	return members
}

// isFlattened reports whether a field is an embedded struct whose own fields take its place.
func isFlattened(field reflect.StructField) bool {
	return field.Anonymous && field.Tag.Get("keel") == "" && isRecord(field.Type) &&
		(!hasMethods(field.Type) || len(membersOf(field.Type)) > 0)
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

// parseTag splits a tag into a name and a type. A name may hold commas, so what follows the last is a type only if it
// spells one that the field could be.
func parseTag(tag string, goType reflect.Type) (name string, want types.Type) {
	name, want = cutType(tag)
	if want.Kind == types.KindVoid || name == "" {
		return name, want
	}
	leaf := leafOf(goType)
	if _, err := scalarCodec(leaf, want); err != nil && !isDecimal(leaf) && !hasMethods(leaf) {
		return tag, types.Void
	}
	return name, want
}

var (
	decimalTag = regexp.MustCompile(`^(.*),decimal\((\d+)(?:, ?(\d+))?\)$`)
	taggable   = []types.Type{
		types.Boolean, types.Byte, types.Short, types.Int, types.Long, types.Float, types.Double, types.String,
		types.Binary, types.Date, types.Timestamp, types.TimestampNTZ,
	}
)

func cutType(tag string) (name string, t types.Type) {
	if !strings.Contains(tag, ",") {
		return tag, types.Void
	}
	if parts := decimalTag.FindStringSubmatch(tag); parts != nil {
		precision, _ := strconv.Atoi(parts[2]) // too many digits give the largest int, which is refused later
		scale, _ := strconv.Atoi(parts[3])
		return parts[1], types.Decimal(precision, scale)
	}
	for _, t := range taggable {
		if name, ok := strings.CutSuffix(tag, ","+t.String()); ok {
			return name, t
		}
	}
	return tag, types.Void
}

// leafOf returns the type that a field's tag is about: what lies behind its pointers, slices and maps.
func leafOf(t reflect.Type) reflect.Type {
	var seen []reflect.Type
	for !slices.Contains(seen, t) && !hasMethods(t) && !isBytes(t) {
		seen = append(seen, t)
		switch kind := t.Kind(); {
		case isSQLNull(t):
			t = t.Field(0).Type
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
			t = t.Elem()
		}
	}
	return t
}
