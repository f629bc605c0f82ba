package avro

import (
	"encoding/json"
	"math"
	"strings"
	"unicode"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/types"
)

type object = map[string]any

// Describe returns, in JSON, the schema with which Spark writes records of the columns. Every value may be null.
func Describe(columns types.Schema, name, namespace string) (string, error) {
	schema, err := describeRecord(columns, name, namespace)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(schema)
	return string(text), err
}

func checkName(name string) error {
	isStray := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if name == "" || strings.ContainsFunc(name, isStray) || unicode.IsDigit([]rune(name)[0]) {
		return fault.New("INVALID_COLUMN_NAME_AS_PATH",
			"Avro cannot have the name `%s`: it takes letters, _ and, after the first, digits. Give it another with AS", name)
	}
	return nil
}

func describeRecord(columns []types.Field, name, namespace string) (object, error) {
	fields := []object{}
	for _, column := range columns {
		if err := checkName(column.Name); err != nil {
			return nil, err
		}
		t, err := describeNullable(column.Type, column.Name, FullName(namespace, name))
		if err != nil {
			return nil, err
		}
		fields = append(fields, object{"name": column.Name, "type": t})
	}
	record := object{"type": "record", "name": name, "fields": fields}
	if namespace != "" {
		record["namespace"] = namespace
	}
	return record, checkName(name)
}

// describeNullable names a record or a fixed by the path to it, which no other has.
func describeNullable(t types.Type, name, namespace string) (any, error) {
	if t.Kind == types.KindVoid {
		return "null", nil
	}
	schema, err := describe(t, name, namespace)
	return []any{schema, "null"}, err
}

// decimalBytes returns the size of the smallest fixed that holds so many digits and a sign.
func decimalBytes(precision int64) float64 {
	return math.Ceil((float64(precision)*math.Log2(10) + 1) / 8)
}

var primitives = map[types.Kind]any{
	types.KindBoolean: "boolean", types.KindByte: "int", types.KindShort: "int", types.KindInt: "int",
	types.KindLong: "long", types.KindFloat: "float", types.KindDouble: "double", types.KindString: "string",
	types.KindBinary: "bytes",
}

func describe(t types.Type, name, namespace string) (any, error) {
	switch t.Kind {
	case types.KindDate:
		return object{"type": "int", "logicalType": "date"}, nil
	case types.KindTimestamp:
		return object{"type": "long", "logicalType": "timestamp-micros"}, nil
	case types.KindTimestampNTZ:
		return object{"type": "long", "logicalType": "local-timestamp-micros"}, nil
	case types.KindYearMonthInterval:
		return object{"type": "int", sparkTypeProperty: t.String()}, nil
	case types.KindDayTimeInterval:
		return object{"type": "long", sparkTypeProperty: t.String()}, nil
	case types.KindDecimal:
		return object{
			"type": "fixed", "name": "fixed", "namespace": FullName(namespace, name), "logicalType": "decimal",
			"size": decimalBytes(int64(t.Precision)), "precision": t.Precision, "scale": t.Scale,
		}, nil
	case types.KindArray:
		items, err := describeNullable(t.Fields[0].Type, name, namespace)
		return object{"type": "array", "items": items}, err
	case types.KindMap:
		if t.Fields[0].Type.Kind != types.KindString {
			return nil, fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
				"`%s` has a %s, and the keys of Avro's maps are strings", name, t)
		}
		values, err := describeNullable(t.Fields[1].Type, name, namespace)
		return object{"type": "map", "values": values}, err
	case types.KindStruct:
		return describeRecord(t.Fields, name, namespace)
	}
	if primitive, ok := primitives[t.Kind]; ok {
		return primitive, nil
	}
	return nil, fault.New("UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
		"`%s` is %s, which Keel does not write to Avro. Cast it to another type", name, t)
}
