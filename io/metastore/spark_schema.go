package metastore

// Spark keeps a table's columns as JSON among its parameters, since Hive's lack capitals and some types.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/types"
)

const (
	schemaKey = "spark.sql.sources.schema"
	// longestParameter is what a metastore's database is sure to hold.
	longestParameter = 4000
)

// sparkType is a nested type. Any other is a string.
type sparkType struct {
	Type    string          `json:"type"`
	Fields  []sparkField    `json:"fields"`
	Element json.RawMessage `json:"elementType"`
	Key     json.RawMessage `json:"keyType"`
	Value   json.RawMessage `json:"valueType"`
	// Stored is how a type that a user defined is stored.
	Stored json.RawMessage `json:"sqlType"`
}

type sparkField struct {
	Name     string                     `json:"name"`
	Type     json.RawMessage            `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

func (f sparkField) noted(key string) (text string) {
	_ = json.Unmarshal(f.Metadata[key], &text) // what is missing, or no text, notes nothing
	return text
}

// numbered returns the values of prefix+"0", prefix+"1" and so on, as many as there are.
func numbered(parameters map[string]string, prefix string) (values []string) {
	for {
		value, ok := parameters[prefix+strconv.Itoa(len(values))]
		if !ok {
			return values
		}
		values = append(values, value)
	}
}

func putNumbered(parameters map[string]string, countKey, prefix string, values []string) {
	parameters[countKey] = strconv.Itoa(len(values))
	for i, value := range values {
		parameters[prefix+strconv.Itoa(i)] = value
	}
}

// sparkFields returns nothing for a table that Spark did not make.
func sparkFields(parameters map[string]string) ([]sparkField, error) {
	text := cmp.Or(parameters[schemaKey], strings.Join(numbered(parameters, schemaKey+".part."), ""))
	if text == "" {
		return nil, nil
	}
	var schema sparkType
	err := json.Unmarshal([]byte(text), &schema)
	return schema.Fields, err
}

func (f sparkField) column() catalog.Column {
	column := catalog.Column{
		Name: f.Name, Type: cmp.Or(f.noted("__CHAR_VARCHAR_TYPE_STRING"), f.typeText()), Comment: f.noted("comment"),
		Default: f.noted("CURRENT_DEFAULT"), NotNull: !f.Nullable,
	}
	column.FillsOldRows = !slices.Contains([]string{"", "NULL"}, strings.ToUpper(f.noted("EXISTS_DEFAULT")))
	return column
}

// typeText gives a collation, which changes how text compares, a type that Keel will refuse.
func (f sparkField) typeText() string {
	if f.Metadata["__COLLATIONS"] != nil {
		return "collated " + typeText(f.Type)
	}
	return typeText(f.Type)
}

// typeText spells a type as SQL. Spark's names of plain types are SQL already.
func typeText(encoded json.RawMessage) string {
	var name string
	if json.Unmarshal(encoded, &name) == nil {
		return name
	}
	var nested sparkType
	_ = json.Unmarshal(encoded, &nested) // what is not understood gives no type
	switch nested.Type {
	case "array":
		return "array<" + typeText(nested.Element) + ">"
	case "map":
		return "map<" + typeText(nested.Key) + "," + typeText(nested.Value) + ">"
	case "struct":
		return "struct<" + strings.Join(list.Map(nested.Fields, func(f sparkField) string {
			return parser.QuoteName(f.Name) + ":" + f.typeText()
		}), ",") + ">"
	case "udt":
		return typeText(nested.Stored)
	}
	return nested.Type
}

func toJSON(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) // strings, booleans and JSON cannot fail
	return encoded
}

var sparkNames = map[types.Kind]string{
	types.KindByte: "byte", types.KindShort: "short", types.KindInt: "integer", types.KindLong: "long",
}

func sparkTypeOf(t types.Type) json.RawMessage {
	of := func(field int) json.RawMessage { return sparkTypeOf(t.Fields[field].Type) }
	switch t.Kind {
	case types.KindArray:
		return toJSON(map[string]any{"type": "array", "elementType": of(0), "containsNull": true})
	case types.KindMap:
		return toJSON(map[string]any{"type": "map", "keyType": of(0), "valueType": of(1), "valueContainsNull": true})
	case types.KindStruct:
		return structOf(list.Map(t.Fields, func(f types.Field) sparkField {
			return sparkField{f.Name, sparkTypeOf(f.Type), true, map[string]json.RawMessage{}}
		}))
	}
	return toJSON(cmp.Or(sparkNames[t.Kind], t.String()))
}

func structOf(fields []sparkField) json.RawMessage {
	return toJSON(map[string]any{"type": "struct", "fields": append([]sparkField{}, fields...)})
}

func sparkFieldOf(column catalog.Column) (sparkField, error) {
	parsed, err := parser.ParseColumnType(column.Type)
	if err != nil {
		return sparkField{}, fmt.Errorf("the column %s: %w", column.Name, err)
	}
	f := sparkField{column.Name, sparkTypeOf(parsed.Type), !column.NotNull, map[string]json.RawMessage{}}
	if parsed.Length > 0 {
		f.Type = toJSON(parsed.TypeText())
	}
	for key, value := range map[string]string{"comment": column.Comment, "CURRENT_DEFAULT": column.Default} {
		if value != "" {
			f.Metadata[key] = toJSON(value)
		}
	}
	return f, nil
}

// putSparkSchema leaves as they are the fields of the columns that have not changed, with all that Spark noted there.
func putSparkSchema(parameters map[string]string, t *catalog.Table) error {
	old, _ := sparkFields(parameters) // a table whose schema is damaged is refused before this
	fields, err := list.TryMap(t.Columns, func(column catalog.Column) (sparkField, error) {
		if at := slices.IndexFunc(old, func(f sparkField) bool { return f.column() == column }); at >= 0 {
			return old[at], nil
		}
		return sparkFieldOf(column)
	})
	maps.DeleteFunc(parameters, func(key, _ string) bool {
		return key == schemaKey || key == schemaKey+".numParts" || strings.HasPrefix(key, schemaKey+".part.")
	})
	var parts []string
	for part := range slices.Chunk([]rune(string(structOf(fields))), longestParameter/2) { // Java counts some twice
		parts = append(parts, string(part))
	}
	putNumbered(parameters, schemaKey+".numParts", schemaKey+".part.", parts)
	if t.PartitionColumns > 0 {
		names := list.Map(partitionColumns(t), func(column catalog.Column) string { return column.Name })
		putNumbered(parameters, schemaKey+".numPartCols", schemaKey+".partCol.", names)
	}
	return err
}
