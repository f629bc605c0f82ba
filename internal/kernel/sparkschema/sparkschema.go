// Package sparkschema reads and writes the JSON in which Spark stores a schema: in Parquet footers, in the metastore
// and in the logs of Delta tables. Unlike [types.Type], it keeps nullability and the metadata of fields.
package sparkschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// The names of the types that hold others.
const (
	Struct      = "struct"
	Array       = "array"
	Map         = "map"
	UserDefined = "udt"
)

// Keys of a field's metadata.
const (
	CommentKey = "comment"
	DefaultKey = "CURRENT_DEFAULT"
	// CharTypeKey has the declared type of a column that holds CHAR or VARCHAR.
	CharTypeKey   = "__CHAR_VARCHAR_TYPE_STRING"
	CollationsKey = "__COLLATIONS"
)

// Type is a type of Spark's.
type Type struct {
	// Name is that of a type that holds others, or else a whole type, such as "long" or "decimal(9,2)".
	Name string
	// Fields are a struct's fields, an array's element, a map's key and value, or how a user-defined type is stored.
	Fields []Field
	// Class implements a user-defined type.
	Class string
	// verbatim is the JSON of an object of which Fields do not tell all.
	verbatim json.RawMessage
}

// Field is a part of a nested type. Only those of a struct have metadata.
type Field struct {
	Name     string                     `json:"name"`
	Type     Type                       `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

// Parse reads a schema, or any other type.
func Parse(text string) (t Type, err error) {
	err = json.Unmarshal([]byte(text), &t)
	return t, err
}

var plainNames = map[types.Kind]string{
	types.KindByte: "byte", types.KindShort: "short", types.KindInt: "integer", types.KindLong: "long",
}

// Of returns a type in which all may be null but the keys of maps.
func Of(t types.Type) Type {
	fields := list.Map(t.Fields, func(f types.Field) Field {
		return Field{Name: f.Name, Type: Of(f.Type), Nullable: true}
	})
	switch t.Kind {
	case types.KindArray:
		return Type{Name: Array, Fields: fields}
	case types.KindMap:
		fields[0].Nullable = false
		return Type{Name: Map, Fields: fields}
	case types.KindStruct:
		return Type{Name: Struct, Fields: fields}
	}
	return Type{Name: cmp.Or(plainNames[t.Kind], t.String())}
}

// JSON spells the type as Spark's DataType.json does.
func (t Type) JSON() string {
	switch {
	case t.verbatim != nil:
		return string(t.verbatim)
	case t.Name == Array:
		return `{"type":"array","elementType":` + t.Fields[0].Type.JSON() +
			`,"containsNull":` + encode(t.Fields[0].Nullable) + "}"
	case t.Name == Map:
		return `{"type":"map","keyType":` + t.Fields[0].Type.JSON() + `,"valueType":` + t.Fields[1].Type.JSON() +
			`,"valueContainsNull":` + encode(t.Fields[1].Nullable) + "}"
	case t.Name == Struct:
		return `{"type":"struct","fields":[` + strings.Join(list.Map(t.Fields, Field.json), ",") + "]}"
	}
	return encode(t.Name)
}

func (f Field) json() string {
	metadata := "{}"
	if len(f.Metadata) > 0 {
		metadata = encode(f.Metadata)
	}
	return `{"name":` + encode(f.Name) + `,"type":` + f.Type.JSON() + `,"nullable":` + encode(f.Nullable) +
		`,"metadata":` + metadata + "}"
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // it is plain data
	return string(encoded)
}

var errNoType = errors.New("a part of a nested type has no type")

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Type) UnmarshalJSON(data []byte) error {
	*t = Type{}
	if data[0] != '{' {
		err := json.Unmarshal(data, &t.Name)
		if t.Name == Array || t.Name == Map || t.Name == UserDefined {
			return errNoType
		}
		return err
	}
	var object struct {
		Type, Class, PyClass                     string
		Fields                                   []Field
		ElementType, KeyType, ValueType, SQLType Type
		ContainsNull, ValueContainsNull          bool
	}
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	switch t.Name = object.Type; t.Name {
	case Struct:
		t.Fields = object.Fields
	case Array:
		t.Fields = []Field{{Name: "element", Type: object.ElementType, Nullable: object.ContainsNull}}
	case Map:
		t.Fields = []Field{
			{Name: "key", Type: object.KeyType}, {Name: "value", Type: object.ValueType, Nullable: object.ValueContainsNull},
		}
	case UserDefined:
		t.Fields, t.Class = []Field{{Type: object.SQLType}}, cmp.Or(object.Class, object.PyClass)
		fallthrough
	default:
		t.verbatim = slices.Clone(data)
	}
	if slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Name == "" }) && t.Name != UserDefined {
		return errNoType
	}
	return nil
}

// Clone returns a copy that shares nothing that can be changed.
func (t Type) Clone() Type {
	t.Fields = list.Map(t.Fields, func(f Field) Field {
		f.Type, f.Metadata = f.Type.Clone(), maps.Clone(f.Metadata)
		return f
	})
	return t
}

// Noted returns the text that the field's metadata has for a key, or "".
func (f Field) Noted(key string) (text string) {
	_ = json.Unmarshal(f.Metadata[key], &text) // what is missing, or no text, notes nothing
	return text
}

// Note puts plain data in the field's metadata.
func (f *Field) Note(key string, value any) {
	if f.Metadata == nil {
		f.Metadata = map[string]json.RawMessage{}
	}
	f.Metadata[key] = json.RawMessage(encode(value))
}

// Collation returns a collation of the field's strings, also in its arrays and maps, that does not compare bytes. It
// returns "" if there is none.
func (f Field) Collation() string {
	var byPath map[string]string
	_ = json.Unmarshal(f.Metadata[CollationsKey], &byPath) // most fields have none
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if _, name, _ := strings.Cut(byPath[path], "."); !strings.EqualFold(name, "UTF8_BINARY") {
			return name
		}
	}
	return ""
}
