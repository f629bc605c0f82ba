package formattest

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// record returns a schema whose fields are each given as `"name": type`, followed by any other attributes.
func record(fields ...string) string {
	for i, field := range fields {
		name, rest, _ := strings.Cut(field, ": ")
		fields[i] = fmt.Sprintf(`{"name": %s, "type": %s}`, name, rest)
	}
	return `{"type": "record", "name": "r", "fields": [` + strings.Join(fields, ", ") + `]}`
}

// datum spells each int as a zigzag varint and each string behind its length, and takes bytes as they are.
func datum(parts ...any) (out []byte) {
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			out = binary.AppendVarint(out, int64(part))
		case string:
			out = append(binary.AppendVarint(out, int64(len(part))), part...)
		case []byte:
			out = append(out, part...)
		}
	}
	return out
}

// container returns a file with a block for each datum, and with more metadata as keys and values in turn.
func container(schema string, metadata []any, datums ...[]byte) string {
	sync := []byte("0123456789abcdef")
	file := datum([]byte("Obj\x01"), 1+len(metadata)/2, "avro.schema", schema, datum(metadata...), 0, sync)
	for _, d := range datums {
		file = append(file, datum(1, len(d), d, sync)...)
	}
	return string(file)
}

func TestAvroTypes(t *testing.T) {
	one := func(field string, parts ...any) string { return container(record(`"v": `+field), nil, datum(parts...)) }
	list := container(record(`"n": "int"`, `"next": ["null", "r"]`), nil, datum(1, 1, 2, 1, 3, 0))
	union := one(`["null", "string", {"type": "fixed", "name": "two", "size": 2}]`, 2, []byte("ab"))
	huge := container(record(`"v": {"type": "bytes", "logicalType": "decimal", "precision": 50}`, `"n": "int"`), nil,
		datum("\x01", 7))
	checkReadings(t, "avro", []reading{
		{name: "bzip2", content: fixture("bzip2.avro"), want: "SELECT id, concat('row ', id) text FROM range(100)"},
		{name: "enum", content: one(`{"type": "enum", "name": "e", "symbols": ["A", "B"]}`, 1), want: "SELECT 'B' v"},
		{name: "millis", content: one(`{"type": "long", "logicalType": "timestamp-millis"}`, -1),
			want: "SELECT timestamp_millis(-1) v"},
		{name: "local millis", content: one(`{"type": "long", "logicalType": "local-timestamp-millis"}`, 1500),
			want: "SELECT TIMESTAMP_NTZ'1970-01-01 00:00:01.5' v"},
		{name: "too many millis", content: one(`{"type": "long", "logicalType": "timestamp-millis"}`, 1<<62),
			fails: []string{"too large"}},
		{name: "a scale above the precision", want: "SELECT x'05' v",
			content: one(`{"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 5}`, "\x05")},
		{name: "a precision in quotes", want: "SELECT x'05' v",
			content: one(`{"type": "bytes", "logicalType": "decimal", "precision": "9"}`, "\x05")},
		{name: "a fixed that is too small", want: "SELECT x'05' v",
			content: one(`{"type": "fixed", "name": "f", "size": 1, "logicalType": "decimal", "precision": 3}`, []byte{5})},
		{name: "a sound decimal beside a mistake", want: "SELECT CAST(5 AS decimal(2,0)) v",
			content: one(`{"type": "fixed", "name": "f", "size": 1, "logicalType": "decimal", "precision": 2},
				"order": "IGNORE"`, []byte{5})},
		{name: "types that are named as kinds", want: "SELECT struct(1 i) a, struct(2 i) b, 'A' c, 'B' d",
			content: container(record(`"a": {"type": "record", "name": "error", "fields": [{"name": "i", "type": "int"}]}`,
				`"b": "error"`, `"c": {"type": "enum", "name": "map", "symbols": ["A", "B"]}`, `"d": "map"`), nil,
				datum(1, 2, 0, 1))},
		{name: "nanos", content: one(`{"type": "long", "logicalType": "timestamp-nanos"}`, 5), want: "SELECT 5L v"},
		{name: "decimal", content: one(`{"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 2}`, "\xff\x7f"),
			want: "SELECT -1.29 v"},
		{name: "too many digits", content: one(`{"type": "bytes", "logicalType": "decimal", "precision": 2}`, "\x64"),
			fails: []string{"digits"}},
		{name: "a huge decimal", content: huge, fails: []string{"`v`", "50 digits"}},
		{name: "beside a huge decimal", content: huge, options: options{"schema": "n int"}, want: "SELECT 7 n"},
		{name: "a huge decimal's bytes", content: huge, options: options{"fallbackTypes": "true"},
			want: "SELECT x'01' v, 7 n"},
		{name: "int or long", content: one(`["int", "long"]`, 0, 4), want: "SELECT 4L v"},
		{name: "members", content: union, want: "SELECT named_struct('member0', string(NULL), 'member1', x'6162') v"},
		{name: "named members", content: union, options: options{"enableStableIdentifiersForUnionType": "true"},
			want: "SELECT named_struct('member_string', string(NULL), 'member_two', x'6162') v"},
		{name: "blocks with sizes", content: one(`{"type": "array", "items": "int"}`, -2, 2, 1, 2, 1, 3, 0),
			want: "SELECT array(1, 2, 3) v"},
		{name: "recursion", content: list, fails: []string{"recursiveFieldMaxDepth"}},
		{name: "recursion to a depth", content: list, options: options{"recursiveFieldMaxDepth": "2"},
			want: "SELECT 1 n, named_struct('n', 2) next"},
		{name: "an invalid default", content: one(`"string", "default": null`, "a"), want: "SELECT 'a' v"},
		{name: "an empty bucket", options: options{"schema": "n int"}, want: "SELECT 1 n LIMIT 0"},
		{name: "no record", content: container(`"int"`, nil, datum(1)), fails: []string{"not records"}},
		{name: "billions of nulls", content: one(`{"type": "array", "items": "null"}`, 1<<31-1, 0),
			fails: []string{"too large"}},
		{name: "bytes left over", content: one(`"int"`, 1, 2), fails: []string{"beyond its last row"}},
		{name: "a wrong marker", content: strings.TrimSuffix(one(`"int"`, 1), "f") + "x", fails: []string{"sync marker"}},
		{name: "an unknown codec", content: container(record(`"v": "int"`), []any{"avro.codec", "lzo"}),
			fails: []string{"lzo"}},
	})
}

func TestAvroSchemasThatChanged(t *testing.T) {
	const enum = `"e": {"type": "enum", "name": "e", "symbols": `
	old := container(record(`"id": "int"`, `"was": "string"`, enum+`["A", "B"]}`), nil, datum(1, "x", 1))
	price := func(scale int) string {
		return record(fmt.Sprintf(`"v": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": %d}`, scale))
	}
	at := func(unit string) string {
		return record(`"v": {"type": "long", "logicalType": "timestamp-` + unit + `"}`)
	}
	as := func(fields ...string) options { return options{"avroSchema": record(fields...)} }
	later := map[string]string{"z": container(record(`"added": "boolean"`, `"ID": "long"`), nil, datum([]byte{1}, 2))}
	checkReadings(t, "avro", []reading{
		{name: "merged", content: old, beside: later,
			want: "SELECT * FROM VALUES (1L, 'x', 'B', NULL), (2L, NULL, NULL, true) t(id, was, e, added)"},
		{name: "promoted, renamed and defaulted", content: old, want: "SELECT 'x' now, 1D id, map('k', 2L) m, 'A' e",
			options: as(`"now": "string", "aliases": ["was"]`, `"id": ["null", "double"]`,
				`"m": {"type": "map", "values": "long"}, "default": {"k": 2}`, enum+`["A"], "default": "A"}`)},
		{name: "Hive's name", content: old, options: options{"avro.schema.literal": record(`"id": "long"`)},
			want: "SELECT 1L id"},
		{name: "a wrong default that is not needed", content: old,
			options: as(`"was": "string", "default": null`, `"big": "long", "default": 9007199254740993`,
				`"b": ["null", "bytes"], "default": null`, `"s": `+strings.Replace(record(`"default": "bytes"`), `"r"`, `"s"`, 1)+
					`, "default": {"default": "\u00ff"}`, enum+`["A"], "default": "A"}`),
			want: "SELECT 'x' was, 9007199254740993 big, binary(NULL) b, named_struct('default', x'ff') s, 'A' e"},
		{name: "a wrong default that is needed", content: old, options: as(`"new": "int", "default": "a"`),
			fails: []string{"`new`", "default"}},
		{name: "no default", content: old, options: as(`"new": "int"`), fails: []string{"`new`", "default"}},
		{name: "no symbol", content: old, options: as(enum + `["A"]}`), fails: []string{"symbol B"}},
		{name: "no promotion", content: old, options: as(`"was": "int"`), fails: []string{"`was`", "string"}},
		{name: "a null where none may be", content: container(record(`"v": ["null", "int"]`), nil, datum(1, 5), datum(0)),
			options: as(`"v": "int"`), fails: []string{"null cannot be read"}},
		{name: "another scale", content: container(price(2), nil, datum("\x01")), options: options{"avroSchema": price(3)},
			fails: []string{"decimal(9,2)", "decimal(9,3)"}},
		{name: "another unit", content: container(at("millis"), nil, datum(7)), options: options{"avroSchema": at("micros")},
			want: "SELECT timestamp_millis(7) v"},
		{name: "by position", content: old, options: options{"positionalFieldMatching": "true"},
			fails: []string{"positionalFieldMatching"}},
	})
}

func TestAvroSchemasAreReadFromURLs(t *testing.T) {
	schema := record(`"id": "long", "doc": "a \" // b"`, `"added": ["null", "string"], "default": null`)
	store := &oneFile{content: []byte("\uFEFF/* A \"licence\n*/ " + schema + " // the end\n")}
	e := newEngine(t, frame.WithStore("test", store))
	old := save(t, "old.avro", container(record(`"id": "int"`), nil, datum(1)))
	for _, o := range []options{
		{"avroSchemaUrl": oneFileName},
		{"avro.schema.url": "file:" + save(t, "a.avsc", schema), "avro.schema.literal": "none"},
		{"avroSchemaUrl": "absent.avsc", "avroSchema": schema},
	} {
		requireSame(t, e, e.Read("", o, old), "SELECT 1L id, string(NULL) added")
		file := must(written(t, e.SQL("SELECT 2L id"), "avro", o))
		requireSame(t, e, e.Read("", nil, save(t, "new.avro", file)), "SELECT 2L id, string(NULL) added")
	}
	for location, want := range map[string]string{
		"http://127.0.0.1/a.avsc": "on the web", t.TempDir(): "folder", save(t, "b.avsc", "{"): "b.avsc",
		save(t, "empty.avsc", ""): "empty.avsc",
	} {
		_, err := rowsOf(t, e.Read("", options{"avroSchemaUrl": location}, old))
		requireError(t, err, "avroSchemaUrl", want)
	}
}

func TestAvroCalendars(t *testing.T) {
	// The day that the Gregorian calendar calls 0001-01-01 is the third of January in the Julian one.
	const gregorian, julian = "SELECT DATE'0001-01-01' v", "SELECT DATE'0001-01-03' v"
	const version = "org.apache.spark.version"
	file := func(metadata ...any) string {
		return container(record(`"v": {"type": "int", "logicalType": "date"}`), metadata, datum(-719162))
	}
	mode := func(mode string) options { return options{"datetimeRebaseMode": mode} }
	checkReadings(t, "avro", []reading{
		{name: "unmarked", content: file(), want: gregorian},
		{name: "said to be legacy", content: file(), options: mode("LEGACY"), want: julian},
		{name: "in doubt", content: file(), options: mode("EXCEPTION"), fails: []string{"datetimeRebaseMode"}},
		{name: "Spark 2", content: file(version, "2.4.8"), options: mode("EXCEPTION"), want: julian},
		{name: "Spark 3", content: file(version, "3.5.0"), options: mode("LEGACY"), want: gregorian},
		{name: "marked", content: file(version, "3.5.0", "org.apache.spark.legacyDateTime", ""), want: julian},
	})
}

func FuzzAvro(f *testing.F) {
	list := container(record(`"id": ["int", "string"]`, `"next": ["null", "r"]`), nil, datum(0, 1, 1, 1, "a", 0))
	choices := []options{
		{"recursiveFieldMaxDepth": "2"}, {"schema": "at timestamp", "datetimeRebaseMode": "LEGACY"},
		{"avroSchema": record(`"id": ["null", "double"]`, `"few": "bytes", "default": "a"`)},
	}
	fuzzText(f, "avro", choices, append(samples(f, "avro"), list, fixture("bzip2.avro"))...)
}
