package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/lazy"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/types"
)

// field is a column or a part of one. A schema is a field too, without an ID.
type field struct {
	id        int32
	name, doc string
	// own is the field's type, without the Fields of a nested one. Those are its parts.
	own   types.Type
	parts []*field

	isRequired, isUUID bool
	// unsupported is Iceberg's name for the type, if Keel lacks it. own then only stands in for it.
	unsupported string
	// ifMissing is that of [evolve.Mapping].
	ifMissing string
}

func (f *field) dataType() types.Type {
	t := f.own
	for _, part := range f.parts {
		t.Fields = append(t.Fields, types.Field{Name: part.name, Type: part.dataType()})
	}
	return t
}

func (f *field) names() []string { return types.Schema(f.dataType().Fields).Names() }

// mapping finds a schema's columns by their IDs or, if there are fallback names, by those in a file without IDs.
func (f *field) mapping(fallbackNames map[int32][]string) evolve.Mapping {
	m := evolve.Mapping{By: evolve.ByID, ID: f.id, Names: fallbackNames[f.id], UUID: f.isUUID, IfMissing: f.ifMissing}
	if fallbackNames != nil {
		m.By = evolve.ByIDOrNames
	}
	for _, part := range f.parts {
		m.Parts = append(m.Parts, part.mapping(fallbackNames))
	}
	return m
}

// pathTo returns the fields that lead from a struct to one with an ID, through structs alone. It is nil if none do.
func (f *field) pathTo(id int32) []*field {
	if f.own.Kind != types.KindStruct {
		return nil
	}
	for _, part := range f.parts {
		if below := part.pathTo(id); part.id == id || below != nil {
			return append([]*field{part}, below...)
		}
	}
	return nil
}

// checkSupported refuses the first part of a column whose type Keel lacks.
func (f *field) checkSupported(path string) error {
	if f.unsupported != "" {
		return fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
			"column `%s` is of Iceberg's type %s, which Keel does not support. Leave it out", path, f.unsupported)
	}
	for _, part := range f.parts {
		if err := part.checkSupported(path + "." + part.name); err != nil {
			return err
		}
	}
	return nil
}

func structOf(id int32, name string, parts ...*field) *field {
	return &field{id: id, name: name, own: types.Struct(), parts: parts}
}

// newestPathTo is [field.pathTo] in the newest schema that has the ID, where its type is the widest.
func (m *metadata) newestPathTo(id int32) []*field {
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(m.schemas))) {
		if path := m.schemas[number].pathTo(id); path != nil {
			return path
		}
	}
	return nil
}

type schemaJSON struct {
	ID     int   `json:"schema-id"`
	Fields []any `json:"fields"`
}

func (m *metadata) parseSchemas() (err error) {
	if len(m.Schemas) == 0 && m.OnlySchema != nil {
		m.Schemas = []schemaJSON{*m.OnlySchema}
	}
	if m.CurrentSchemaID == nil && m.OnlySchema != nil {
		m.CurrentSchemaID = &m.OnlySchema.ID
	}
	m.schemas = map[int]*field{}
	for _, schema := range m.Schemas {
		root, p := structOf(0, ""), schemaParser{seen: map[int32]bool{}}
		if root.parts, err = p.fields(schema.Fields, 0); err != nil {
			return fmt.Errorf("schema %d: %w", schema.ID, err)
		}
		m.schemas[schema.ID] = root
	}
	if m.CurrentSchemaID == nil || m.schemas[*m.CurrentSchemaID] == nil {
		return errors.New("it lacks its current schema")
	}
	m.schema, m.Schemas, m.OnlySchema = m.schemas[*m.CurrentSchemaID], nil, nil
	return m.parseNameMapping()
}

type schemaParser struct{ seen map[int32]bool }

func (p schemaParser) fields(items []any, depth int) ([]*field, error) {
	fields := make([]*field, len(items))
	for i, item := range items {
		object, _ := item.(map[string]any)
		name, isNamed := object["name"].(string)
		if !isNamed {
			return nil, errors.New("a field has no name")
		}
		f, err := p.field(name, object["id"], object["type"], depth)
		if err != nil {
			return nil, err
		}
		f.doc, _ = object["doc"].(string)
		f.isRequired, _ = object["required"].(bool)
		if object["initial-default"] != nil {
			f.ifMissing = "which has an initial-default. Keel does not support Iceberg's default values"
		}
		fields[i] = f
	}
	return fields, nil
}

// field takes an ID and a type as JSON has them.
func (p schemaParser) field(name string, id, spelled any, depth int) (f *field, err error) {
	const mostDepth = 100
	number, ok := id.(float64)
	f = &field{id: int32(number), name: name}
	switch {
	case !ok || float64(f.id) != number || p.seen[f.id]:
		return nil, fmt.Errorf("the field `%s` has no ID of its own", name)
	case depth > mostDepth:
		return nil, fault.Unsupported("types that nest more than %d deep", mostDepth)
	}
	p.seen[f.id] = true
	if primitive, ok := spelled.(string); ok {
		return f, f.setPrimitive(primitive)
	}
	object, _ := spelled.(map[string]any)
	var parts []string
	switch kind, _ := object["type"].(string); kind {
	case "struct":
		items, _ := object["fields"].([]any)
		f.own.Kind = types.KindStruct
		f.parts, err = p.fields(items, depth+1)
		return f, err
	case "list":
		f.own.Kind, parts = types.KindArray, []string{"element"}
	case "map":
		f.own.Kind, parts = types.KindMap, []string{"key", "value"}
	default:
		return nil, fmt.Errorf("the field `%s` has no valid type", name)
	}
	for _, name := range parts {
		part, err := p.field(name, object[name+"-id"], object[name], depth+1)
		if err != nil {
			return nil, err
		}
		f.parts = append(f.parts, part)
	}
	return f, nil
}

// primitives has Spark's type for each of Iceberg's. Spark lacks a time, which is read as it is from plain Parquet.
var primitives = map[string]types.Type{
	"unknown": types.Void, "boolean": types.Boolean, "int": types.Int, "long": types.Long, "float": types.Float,
	"double": types.Double, "date": types.Date, "time": types.Time(types.MaxTimePrecision),
	"timestamp":   types.TimestampNTZ,
	"timestamptz": types.Timestamp, "string": types.String, "uuid": types.String, "binary": types.Binary,
}

var decimalName = lazy.Regexp(`^decimal\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)$`)

func (f *field) setPrimitive(name string) error {
	name = strings.ToLower(name)
	t, isPlain := primitives[name]
	switch digits := decimalName().FindStringSubmatch(name); {
	case isPlain:
		f.own, f.isUUID = t, name == "uuid"
	case strings.HasPrefix(name, "fixed["):
		f.own = types.Binary
	case digits != nil:
		precision, _ := strconv.Atoi(digits[1])
		scale, _ := strconv.Atoi(digits[2])
		if precision < 1 || precision > types.MaxPrecision || scale > precision {
			return fmt.Errorf("the field `%s` is a %s, which is not valid", f.name, name)
		}
		f.own = types.Decimal(precision, scale)
	case name == "timestamp_ns" || name == "timestamptz_ns":
		f.own, f.unsupported = primitives[strings.TrimSuffix(name, "_ns")], name
	default:
		f.own, f.unsupported = types.Binary, name
	}
	return nil
}

type mappedName struct {
	ID     *int32       `json:"field-id"`
	Names  []string     `json:"names"`
	Fields []mappedName `json:"fields"`
}

func (m *metadata) parseNameMapping() error {
	const property = "schema.name-mapping.default"
	text, ok := m.Properties[property]
	if !ok {
		return nil
	}
	var rest []mappedName
	if err := json.Unmarshal([]byte(text), &rest); err != nil {
		return fmt.Errorf("the property %s: %w", property, err)
	}
	m.fallbackNames = map[int32][]string{}
	for ; len(rest) > 0; rest = append(rest[1:], rest[0].Fields...) {
		if id := rest[0].ID; id != nil {
			m.fallbackNames[*id] = rest[0].Names
		}
	}
	return nil
}
