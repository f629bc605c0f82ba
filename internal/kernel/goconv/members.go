package goconv

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/base/list"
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
	// tagErr is set if the tag's type is misspelt.
	tagErr error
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
		offset, isWithin := offsetOf(t, field.Index)
		if isFlattened(field) || !isWithin {
			continue
		}
		whole = field.Index
		m := member{index: field.Index, offset: offset, typ: field.Type, tag: field.Tag.Get("keel")}
		if !field.IsExported() || m.tag == "-" {
			continue
		}
		m.name, m.want, m.tagErr = parseTag(m.tag)
		if m.name == "" {
			m.name = field.Name
		}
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

// offsetOf returns where a field lies in a struct, through the structs that it embeds. It fails for one that is
// promoted through a pointer.
func offsetOf(t reflect.Type, index []int) (offset uintptr, ok bool) {
	for _, i := range index {
		if t.Kind() != reflect.Struct {
			return 0, false
		}
		field := t.Field(i)
		offset += field.Offset
		t = field.Type
	}
	return offset, true
}

// parseTag splits a tag at its last comma that no bracket encloses. As in "last, first", a comma and a space are part
// of the name unless a type follows.
func parseTag(tag string) (name string, want types.Type, _ error) {
	comma, depth := -1, 0
	for i, r := range tag {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ',' && depth == 0:
			comma = i
		}
	}
	if comma < 0 {
		return tag, types.Void, nil
	}
	name, rest := tag[:comma], tag[comma+1:]
	if want, ok := taggedType(strings.ToLower(strings.TrimSpace(rest))); ok || rest == "" {
		return name, want, nil
	}
	if rest[0] == ' ' {
		return tag, types.Void, nil
	}
	return name, types.Void, fmt.Errorf("the tag %q gives the type %q, which is none of decimal(p,s), %s. "+
		"If that is part of the name, end the tag with a comma", tag, rest, list.Join(taggable))
}

var (
	decimalTag = lazy.Regexp(`^decimal\( *(\d+) *(?:, *(\d+) *)?\)$`)
	taggable   = []types.Type{
		types.Boolean, types.Byte, types.Short, types.Int, types.Long, types.Float, types.Double, types.String,
		types.Binary, types.Date, types.Timestamp, types.TimestampNTZ, types.Time(types.MaxTimePrecision),
	}
)

func taggedType(text string) (_ types.Type, ok bool) {
	if parts := decimalTag().FindStringSubmatch(text); parts != nil {
		precision, _ := strconv.Atoi(parts[1]) // too many digits give the largest int, which is refused later
		scale, _ := strconv.Atoi(parts[2])
		return types.Decimal(precision, scale), true
	}
	for _, t := range taggable {
		if text == t.String() || text == t.Kind.String() {
			return t, true
		}
	}
	return types.Void, false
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
