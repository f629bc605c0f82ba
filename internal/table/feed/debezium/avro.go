package debezium

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/keel/keel/internal/kernel/avro"
)

// FromAvro lets events in Avro be read as JSON. Kafka Connect's converters for the two write the same numbers and
// bytes, and Avro's keeps the semantic types as properties of its schema.
//
// It returns the schema without the logical types that would change those numbers, and the text that makes an event
// with a schema of a datum's JSON and a closing brace.
func FromAvro(avroSchema string) (plain, start string, _ error) {
	var tree any
	decoder := json.NewDecoder(strings.NewReader(avroSchema))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return "", "", fmt.Errorf("it is not JSON: %w", err)
	}
	envelope, err := avroNames{}.convert(tree, "")
	if err != nil {
		return "", "", err
	}
	for _, field := range envelope.Fields {
		if field.Field == "after" {
			text, _ := json.Marshal(tree) // both hold only what came from JSON
			own, _ := json.Marshal(schema{Fields: []schema{field}})
			return string(text), schemaStart + string(own) + `,"payload":`, nil
		}
	}
	return "", "", errors.New("it is no record with the field after, as Debezium's envelopes are")
}

// avroNames holds the named types so far, by their full names.
type avroNames map[string]schema

var literalTypes = map[string]string{
	"boolean": "boolean", "int": "int32", "long": "int64", "float": "float", "double": "double", "bytes": "bytes",
	"string": "string", "enum": "string", "fixed": "bytes", "null": "string",
}

// semanticTypes serve a schema that has logical types, and none of Kafka Connect's names.
var semanticTypes = map[string]string{
	"date": "Date", "time-millis": "Time", "time-micros": "MicroTime", "local-timestamp-millis": "Timestamp",
	"local-timestamp-micros": "MicroTimestamp", "local-timestamp-nanos": "NanoTimestamp", "decimal": "Decimal",
	"timestamp-millis": "ZonedTimestamp", "timestamp-micros": "ZonedTimestamp",
}

func (n avroNames) convert(node any, namespace string) (schema, error) {
	switch node := node.(type) {
	case string:
		for _, name := range []string{avro.FullName(namespace, node), node} {
			if known, ok := n[name]; ok {
				return known, nil
			}
		}
		if literalTypes[node] != "" {
			return schema{Type: literalTypes[node]}, nil
		}
	case []any:
		if len(node) == 1 || len(node) == 2 && node[1] == "null" {
			return n.convert(node[0], namespace)
		} else if len(node) == 2 && node[0] == "null" {
			return n.convert(node[1], namespace)
		}
		return schema{}, errors.New("it has a union of several types, which no column has")
	case map[string]any:
		return n.convertObject(node, namespace)
	}
	return schema{}, fmt.Errorf("it has the type %v, which it does not define first", node)
}

func (n avroNames) convertObject(node map[string]any, namespace string) (s schema, err error) {
	name, isNamed := node["name"].(string)
	if own, ok := node["namespace"].(string); ok {
		namespace = own
	}
	if isNamed {
		name = avro.FullName(namespace, name)
		namespace = name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	switch node["type"] {
	case "record":
		s.Type, s.Name = "struct", name
		fields, _ := node["fields"].([]any)
		for _, field := range fields {
			field, _ := field.(map[string]any)
			part, err := n.convert(field["type"], namespace)
			if err != nil {
				return s, err
			}
			part.Field, _ = field["name"].(string)
			s.Fields = append(s.Fields, part)
		}
	case "array":
		s.Type, s.Items = "array", new(schema)
		*s.Items, err = n.convert(node["items"], namespace)
	case "map":
		s.Type, s.Values = "map", new(schema)
		*s.Values, err = n.convert(node["values"], namespace)
	default:
		s, err = n.convert(node["type"], namespace)
	}
	s.takeProperties(node)
	if isNamed {
		n[name] = s
	}
	return s, err
}

// takeProperties moves the meaning of a logical type to the schema. Only that of an instant stays, to give text.
func (s *schema) takeProperties(node map[string]any) {
	text := func(key string) string {
		value, _ := node[key].(string)
		return value
	}
	semantic := semanticTypes[text("logicalType")]
	if parameters, ok := node["connect.parameters"].(map[string]any); ok {
		s.Parameters = parameters
	} else if semantic == "Decimal" {
		s.Parameters = map[string]any{"scale": cmp.Or(node["scale"], any(0)), "connect.decimal.precision": node["precision"]}
	}
	if semantic != "" {
		s.Name = "io.debezium.data." + semantic
	}
	s.Type, s.Name = cmp.Or(text("connect.type"), s.Type), cmp.Or(text("connect.name"), s.Name)
	if semantic != "ZonedTimestamp" || text("connect.name") != "" {
		delete(node, "logicalType")
	}
}
