package avroio

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/evolve"
	"github.com/keel/keel/types"
)

type object = map[string]any

// mappedSchema returns a file's schema with the fields that a mapping finds under the wanted names, and all others
// under names that are not wanted. Names are not part of the data, so all later steps can go by them.
func mappedSchema(text string, wanted types.Schema, mapping evolve.Mapping) (string, error) {
	if mapping.IsZero() {
		return text, nil
	}
	var root any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil {
		return "", fmt.Errorf("the Avro schema is not valid: %w", err)
	}
	record, _ := root.(object)
	_, held := fieldsOf(record)
	r := renamer{hasIDs: slices.ContainsFunc(held, func(f evolve.Stored) bool { return f.HasID })}
	if err := r.rename(root, types.Struct(wanted...), mapping); err != nil {
		return "", err
	}
	renamed, err := json.Marshal(root)
	return string(renamed), err
}

func fieldsOf(record object) (fields []object, held []evolve.Stored) {
	items, _ := record["fields"].([]any)
	for _, item := range items {
		if field, ok := item.(object); ok {
			name, _ := field["name"].(string)
			number, _ := field["field-id"].(json.Number)
			id, err := number.Int64()
			fields, held = append(fields, field), append(held, evolve.Stored{Name: name, ID: int32(id), HasID: err == nil})
		}
	}
	return fields, held
}

// renamer changes a parsed schema in place. What does not suit the wanted type is left for the adapter to report.
type renamer struct{ hasIDs bool }

// countingTypes are the logical types that are read as their counts where an integer is wanted.
var countingTypes = []any{"date", "time-micros", "timestamp-micros", "local-timestamp-micros"}

func (r renamer) rename(schema any, wanted types.Type, m evolve.Mapping) (err error) {
	switch node := schema.(type) {
	case string:
		if wanted.IsNested() && node != "null" {
			return fault.Unsupported("the Avro type %s in the place of a %s whose fields go by their IDs", node, wanted)
		}
	case []any:
		for _, branch := range node {
			err = errors.Join(err, r.rename(branch, wanted, m))
		}
	case object:
		switch kind, _ := node["type"].(string); {
		case kind == "":
			return r.rename(node["type"], wanted, m)
		case kind == "record" && wanted.Kind == types.KindStruct:
			return r.renameFields(node, wanted.Fields, m)
		case kind == "array" && wanted.Kind == types.KindArray:
			return r.rename(node["items"], wanted.Fields[0].Type, m.Part(0))
		case kind == "array" && wanted.Kind == types.KindMap:
			return r.rename(node["items"], types.Struct(wanted.Fields...), m)
		case kind == "map" && wanted.Kind == types.KindMap:
			return r.rename(node["values"], wanted.Fields[1].Type, m.Part(1))
		case wanted.IsIntegral() && isCounting(node):
			delete(node, "logicalType")
		}
	}
	return err
}

func isCounting(node object) bool {
	logical, _ := node["logicalType"].(string)
	return slices.Contains(countingTypes, any(logical))
}

func (r renamer) renameFields(record object, wanted []types.Field, m evolve.Mapping) error {
	fields, held := fieldsOf(record)
	positions, err := m.MatchOnce(wanted, held, r.hasIDs)
	if err != nil {
		return err
	}
	unwanted := evolve.UnwantedName(wanted)
	for at, field := range fields {
		field["name"] = fmt.Sprint(unwanted, at)
		delete(field, "aliases")
		delete(field, "default") // it may name fields, and is not used
	}
	for i, at := range positions {
		if at < 0 {
			continue
		}
		fields[at]["name"] = wanted[i].Name
		if err := r.rename(fields[at]["type"], wanted[i].Type, m.Part(i)); err != nil {
			return err
		}
	}
	return nil
}
