package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/table"
)

func TestDebeziumValues(t *testing.T) {
	literal := func(kind string) string { return fmt.Sprintf(`"type":%q`, kind) }
	semantic := func(kind, name string) string { return literal(kind) + `,"name":"io.debezium.` + name + `"` }
	connect := func(kind, name string) string {
		return literal(kind) + `,"name":"org.apache.kafka.connect.data.` + name + `"`
	}
	decimal := func(scale int) string {
		return connect("bytes", "Decimal") + fmt.Sprintf(`,"parameters":{"scale":"%d"}`, scale)
	}
	const clock = "interval day to second"
	// A want that starts with ! is a refusal. A schema that starts with = is the option semanticTypes.
	for _, c := range []struct{ column, schema, value, want string }{
		{"bigint", "", "9223372036854775807", "9223372036854775807"},
		{"bigint", "", "9223372036854775808", "!does not fit the bigint column `v`"},
		{"tinyint", literal("int16"), "-128", "-128"},
		{"tinyint", literal("int16"), "128", "!does not fit"},
		{"int", "", "1.5", "!does not fit"},
		{"int", "", "2.0E1", "20"},
		{"int", "", "true", "!does not fit"},
		{"int", semantic("int32", "time.Year"), "2024", "2024"},
		{"bigint", semantic("int64", "time.Timestamp"), "5", "!the Timestamp 5 does not fit"},
		{"boolean", literal("int16"), "1", "true"},
		{"boolean", "", "2", "!does not fit"},

		{"decimal(9,2)", decimal(2), `"B88="`, "19.99"},
		{"decimal(9,4)", decimal(2), `"/w=="`, "-0.0100"},
		{"decimal(9,2)", decimal(3), `"B88="`, "!does not fit"},
		{"decimal(3,2)", decimal(2), `"B88="`, "!does not fit"},
		{"decimal(9,0)", decimal(-2), `"BQ=="`, "500"},
		{"decimal(38,0)", decimal(0), `"AQAAAAAAAAAAAAAAAA=="`, "79228162514264337593543950336"},
		{"decimal(20,0)", decimal(0), `"AP//////////"`, "18446744073709551615"},
		{"bigint", decimal(0), `"AIA="`, "128"},
		{"decimal(30,2)", decimal(2), "1234567890123456789012.34", "1234567890123456789012.34"},
		{"decimal(9,2)", "", `{"scale":1,"value":"8Q=="}`, "-1.50"},
		{"decimal(9,2)", literal("string"), `"1234"`, "1234.00"},
		{"decimal(9,2)", literal("string"), `"NAN"`, "!does not fit"},
		{"decimal(9,2)", literal("double"), "19.99", "19.99"},
		{"decimal(9,2)", "", `"19.99"`, "19.99"},
		{"decimal(9,2)", "", `"B88="`, "!`v`.*schemas.enable.*semanticTypes"},
		{"decimal(9,2)", "", `"1234"`, "!`v`.*schemas.enable"},
		{"decimal(9,2)", "=Decimal(2)", `"B88="`, "19.99"},
		{"decimal(9,2)", "=string", `"1234"`, "1234.00"},
		{"string", decimal(2), `"B88="`, "!does not fit"},

		{"double", literal("double"), `"-Infinity"`, "-Infinity"},
		{"double", "", `"NaN"`, "NaN"},
		{"double", "", "0.1", "0.1"},
		{"double", "", "9007199254740993", "!does not fit"},
		{"double", decimal(2), `"B88="`, "19.99"},
		{"float", literal("float"), "0.1", "0.1"},
		{"float", literal("double"), "16777217.0", "!does not fit"},

		{"date", semantic("int32", "time.Date"), "-1", "1969-12-31"},
		{"date", connect("int32", "Date"), "19844", "2024-05-01"},
		{"date", semantic("string", "time.IsoDate"), `"2024-05-01Z"`, "2024-05-01"},
		{"date", semantic("int64", "time.Timestamp"), "86400000", "1970-01-02"},
		{"date", semantic("int64", "time.Timestamp"), "86400001", "!does not fit"},
		{"date", "", "19844", "2024-05-01"},
		{"date", "", "1714521600000", "!8,000 years"},
		{"timestamp_ntz", connect("int64", "Timestamp"), "-1", "1969-12-31 23:59:59.999"},
		{"timestamp_ntz", semantic("int64", "time.MicroTimestamp"), "1529507596945104", "2018-06-20 15:13:16.945104"},
		{"timestamp_ntz", semantic("int64", "time.MicroTimestamp"), "9223372036825200000", "!infinity"},
		{"timestamp_ntz", semantic("int64", "time.NanoTimestamp"), "2000", "1970-01-01 00:00:00.000002"},
		{"timestamp_ntz", semantic("int64", "time.NanoTimestamp"), "2100", "!truncateNanoseconds"},
		{"timestamp_ntz", semantic("string", "time.IsoTimestamp"), `"2024-05-01T12:00:00Z"`, "2024-05-01 12:00:00"},
		{"timestamp_ntz", literal("int64"), "1000", "!does not fit"},
		{"timestamp_ntz", "", "1000", "!`v`.*its unit"},
		{"timestamp_ntz", "=MicroTimestamp", "1000", "1970-01-01 00:00:00.001"},
		// The session is at +02:00.
		{"timestamp", semantic("string", "time.ZonedTimestamp"), `"2024-05-01T12:00:00.5Z"`, "2024-05-01 14:00:00.5"},
		{"timestamp", semantic("string", "time.ZonedTimestamp"), `"infinity"`, "!infinity"},
		{"timestamp", "", `"2024-05-01T12:00:00-01:00"`, "2024-05-01 15:00:00"},
		{"timestamp", semantic("int64", "time.Timestamp"), "1000", "1970-01-01 00:00:01"},
		{"string", semantic("string", "time.ZonedTime"), `"10:15:30Z"`, "10:15:30Z"},

		{clock, semantic("int32", "time.Time"), "3600001", "INTERVAL '0 01:00:00.001' DAY TO SECOND"},
		{clock, semantic("int64", "time.MicroTime"), "-60000000", "INTERVAL '-0 00:01:00' DAY TO SECOND"},
		{clock, semantic("int64", "time.NanoTime"), "1000", "INTERVAL '0 00:00:00.000001' DAY TO SECOND"},
		{clock, semantic("string", "time.IsoTime"), `"10:15:30Z"`, "INTERVAL '0 10:15:30' DAY TO SECOND"},
		{clock, semantic("int64", "time.MicroDuration"), "86400000000", "INTERVAL '1 00:00:00' DAY TO SECOND"},
		{clock, semantic("string", "time.Interval"), `"P0Y0M3DT4H5M6.78S"`, "INTERVAL '3 04:05:06.78' DAY TO SECOND"},
		{clock, semantic("string", "time.Interval"), `"P0Y1M0DT0H0M0S"`, "!does not fit"},
		{clock, "", "1000", "!its unit"},
		{"interval year to month", "", `"P1Y2M0DT0H0M0S"`, "INTERVAL '1-2' YEAR TO MONTH"},

		{"binary", literal("bytes"), `"aGk="`, "hi"},
		{"binary", literal("string"), `"686921"`, "hi!"},
		{"binary", literal("string"), `"Pz8_"`, "???"},
		{"binary", "", `"6869"`, "!base64 or hexadecimal"},
		{"binary", semantic("string", "data.Uuid"), `"61626364-6566-6768-696a-6b6c6d6e6f70"`, "abcdefghijklmnop"},
		{"int", semantic("bytes", "data.Bits"), `"AgE="`, "258"},
		{"string", semantic("string", "data.Json"), `"{\"a\": \"\u00e9\"}"`, `{"a": "é"}`},
		{"string", semantic("string", "data.EnumSet"), `"a,b"`, "a,b"},
		{"string", "", "7", "!does not fit"},

		{"array<date>", literal("array") + `,"items":{` + semantic("int32", "time.Date") + "}", "[0,null]",
			"[1970-01-01, null]"},
		{"array<decimal(9,2)>", "=Decimal(2)", `["B88="]`, "[19.99]"},
		{"array<int>", "", "[]", "[]"},
		{"array<int>", "", "1", "!does not fit"},
		{"map<string,string>", literal("map") + `,"values":{"type":"string"}`, `{"a":null}`, "{a -> null}"},
		{"struct<x:double,y:double>", "", `{"y":2.0,"x":1.0,"srid":null}`, "{1.0, 2.0}"},
		{"struct<x:double,y:double>", "", `{"y":2.0,"x":1.0,"srid":4326}`, "!does not fit"},
	} {
		t.Run(c.column+" "+c.value, func(t *testing.T) {
			t.Parallel()
			s := story{
				table: "SELECT 1L id, CAST(NULL AS " + c.column + ") v", feed: table.Feed{Format: table.Debezium}, zone: "+02:00",
				want: []string{"{1, " + c.want + "}"},
			}
			if refusal, ok := strings.CutPrefix(c.want, "!"); ok {
				s.refusal = refusal
			}
			event := change("u", 1, `{"id":1,"v":`+c.value+`}`)
			if name, ok := strings.CutPrefix(c.schema, "="); ok {
				s.options = map[string]string{"semanticTypes": "v " + name}
			} else if c.schema != "" {
				event = wrapped(event, `{"field":"v",`+c.schema+`}`)
			}
			s.batches = batch(event)
			s.run(t)
		})
	}
}

// FuzzDebezium holds that no line causes a panic, which the engine would report as an internal error.
func FuzzDebezium(f *testing.F) {
	f.Add(change("u", 1, `{"id":1,"n":"1.5","at":"2024-05-01T00:00:00Z","list":[1],"part":{"a":"aGk="},"new":[{"b":1}]}`))
	f.Add(wrapped(change("c", 1, `{"id":2,"n":"B88=","list":[],"new":{"k":1}}`),
		`{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"n"}`,
		`{"type":"array","items":{"type":"int32"},"field":"list"}`, `{"type":"map","values":{"type":"int8"},"field":"new"}`))
	engine := newEngine(f)
	target := organize(f, engine, `SELECT 1L id, 1.25 n, now() at, array(1) list, named_struct('a', binary('')) part`)
	f.Fuzz(func(t *testing.T, line string) {
		feed := table.Feed{Format: table.Debezium, AddColumns: true, WidenColumns: true, DryRun: true}
		_, err := target.Apply(t.Context(), engine.Read("", nil, lines(line).write(t, engine)), feed)
		if err != nil && strings.Contains(err.Error(), "[INTERNAL_ERROR]") {
			t.Fatal(err)
		}
	})
}
