package metastore

// Spark keeps a table's columns as JSON among its parameters, since Hive's lack capitals and some types.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sparkschema"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
)

const (
	schemaKey = "spark.sql.sources.schema"
	// longestParameter is what a metastore's database is sure to hold.
	longestParameter = 4000
)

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
func sparkFields(parameters map[string]string) ([]sparkschema.Field, error) {
	text := cmp.Or(parameters[schemaKey], strings.Join(numbered(parameters, schemaKey+".part."), ""))
	if text == "" {
		return nil, nil
	}
	schema, err := sparkschema.Parse(text)
	return schema.Fields, err
}

func columnOfSpark(f sparkschema.Field) catalog.Column {
	column := catalog.Column{
		Name: f.Name, Type: cmp.Or(f.Noted(sparkschema.CharTypeKey), fieldTypeText(f)), NotNull: !f.Nullable,
		Comment: f.Noted(sparkschema.CommentKey), Default: f.Noted(sparkschema.DefaultKey),
	}
	column.FillsOldRows = !slices.Contains([]string{"", "NULL"}, strings.ToUpper(f.Noted("EXISTS_DEFAULT")))
	return column
}

// fieldTypeText gives a collation, which changes how text compares, a type that Keel will refuse.
func fieldTypeText(f sparkschema.Field) string {
	if f.Metadata[sparkschema.CollationsKey] != nil {
		return "collated " + typeText(f.Type)
	}
	return typeText(f.Type)
}

// typeText spells a type as SQL. Spark's names of plain types are SQL already.
func typeText(t sparkschema.Type) string {
	switch t.Name {
	case sparkschema.Array, sparkschema.Map:
		return t.Name + "<" + strings.Join(list.Map(t.Fields, fieldTypeText), ",") + ">"
	case sparkschema.Struct:
		return "struct<" + strings.Join(list.Map(t.Fields, func(f sparkschema.Field) string {
			return parser.QuoteName(f.Name) + ":" + fieldTypeText(f)
		}), ",") + ">"
	case sparkschema.UserDefined:
		return typeText(t.Fields[0].Type)
	}
	return t.Name
}

func sparkFieldOf(column catalog.Column) (sparkschema.Field, error) {
	parsed, err := parser.ParseColumnType(column.Type)
	if err != nil {
		return sparkschema.Field{}, fmt.Errorf("the column %s: %w", column.Name, err)
	}
	f := sparkschema.Field{Name: column.Name, Type: sparkschema.Of(parsed.Type), Nullable: !column.NotNull}
	if parsed.Length > 0 {
		f.Type = sparkschema.Type{Name: parsed.TypeText()}
	}
	return withNotes(f, column), nil
}

func withNotes(f sparkschema.Field, column catalog.Column) sparkschema.Field {
	notes := map[string]string{sparkschema.CommentKey: column.Comment, sparkschema.DefaultKey: column.Default}
	for key, value := range notes {
		switch {
		case value == f.Noted(key):
		case value == "":
			delete(f.Metadata, key)
		default:
			f.Note(key, value)
		}
	}
	return f
}

// putSparkSchema leaves as they are the fields of the columns that have not changed, with all that Spark noted there.
func putSparkSchema(parameters map[string]string, t *catalog.Table) error {
	old, _ := sparkFields(parameters) // a table whose schema is damaged is refused before this
	fields, err := list.TryMap(t.Columns, func(column catalog.Column) (sparkschema.Field, error) {
		// A field keeps its other notes, such as the default of the rows that are older than it.
		at := slices.IndexFunc(old, func(f sparkschema.Field) bool {
			was := columnOfSpark(f)
			was.Comment, was.Default = column.Comment, column.Default
			return was == column
		})
		if at >= 0 {
			return withNotes(old[at], column), nil
		}
		return sparkFieldOf(column)
	})
	maps.DeleteFunc(parameters, func(key, _ string) bool {
		return key == schemaKey || key == schemaKey+".numParts" || strings.HasPrefix(key, schemaKey+".part.")
	})
	var parts []string
	schema := sparkschema.Type{Name: sparkschema.Struct, Fields: fields}.JSON()
	for part := range slices.Chunk([]rune(schema), longestParameter/2) { // Java counts some twice
		parts = append(parts, string(part))
	}
	putNumbered(parameters, schemaKey+".numParts", schemaKey+".part.", parts)
	if t.PartitionColumns > 0 {
		names := list.Map(partitionColumns(t), func(column catalog.Column) string { return column.Name })
		putNumbered(parameters, schemaKey+".numPartCols", schemaKey+".partCol.", names)
	}
	return err
}
