package metastore

import (
	"strconv"
	"strings"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/types"
)

// writeOptionsOf returns the options under which Hive can read what Keel writes to one of its tables.
func writeOptionsOf(t *catalog.Table) map[string]string {
	switch {
	case !t.IsHive:
	case t.Format == "orc" && t.Properties["orc.compress"] == "":
		return map[string]string{"compression": "zlib"} // Hive 2 and 3 lack Zstandard
	case t.Format == "avro" && t.Options["avroschema"] == "" && t.Options["avroschemaurl"] == "":
		return map[string]string{"avroschema": string(toJSON(new(avroSchema).table(dataColumns(t))))}
	}
	return nil
}

// avroSchema makes the schema that Hive derives from a table's columns, and reads each file by. It differs from
// Spark's: Hive takes any timestamp for milliseconds, wants a decimal as bytes, and finds a nested record by its
// number.
type avroSchema struct{ records int }

type object = map[string]any

func (s *avroSchema) table(columns []catalog.Column) object {
	return s.record(list.Map(columns, func(column catalog.Column) object {
		parsed, _ := parser.ParseColumnType(column.Type) // a table with such a column is refused
		if parsed.Length == 0 {
			return member(column.Name, s.nullable(parsed.Type))
		}
		kind, _, _ := strings.Cut(parsed.TypeText(), "(")
		return member(column.Name, []any{"null", object{"type": "string", "logicalType": kind, "maxLength": parsed.Length}})
	}))
}

func member(name string, union []any) object {
	return object{"name": name, "type": union, "default": nil}
}

func (s *avroSchema) record(members []object) object {
	s.records++
	return object{"type": "record", "name": "record_" + strconv.Itoa(s.records-1), "fields": members}
}

func (s *avroSchema) nullable(t types.Type) []any { return []any{"null", s.of(t)} }

func (s *avroSchema) of(t types.Type) any {
	switch t.Kind {
	case types.KindStruct:
		return s.record(list.Map(t.Fields, func(f types.Field) object {
			return member(strings.ToLower(f.Name), s.nullable(f.Type))
		}))
	case types.KindArray:
		return object{"type": "array", "items": s.nullable(t.Fields[0].Type)}
	case types.KindMap:
		return object{"type": "map", "values": s.nullable(t.Fields[1].Type)}
	case types.KindDecimal:
		return object{"type": "bytes", "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	case types.KindDate:
		return object{"type": "int", "logicalType": "date"}
	case types.KindTimestamp:
		return object{"type": "long", "logicalType": "timestamp-millis"}
	case types.KindByte, types.KindShort:
		return "int"
	case types.KindLong:
		return "long"
	case types.KindBinary:
		return "bytes"
	}
	return t.String()
}
