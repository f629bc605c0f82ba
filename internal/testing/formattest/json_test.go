package formattest

import (
	"fmt"
	"strings"
	"testing"
)

func TestJSONAsPeopleSaveIt(t *testing.T) {
	const a, b = `{"id":1,"p":{"x":1.5,"tags":["a","\u00e9"]}}`, `{"p":null, "id":2, "ok":true}`
	const want = `SELECT * FROM VALUES (1L, NULL, named_struct('tags', array('a', 'é'), 'x', 1.5D)), (2L, true, NULL)
		t(id, ok, p)`
	var readings []reading
	for name, content := range map[string]string{
		"lines": a + "\n" + b + "\n", "Windows": "\uFEFF" + a + "\r\n\r\n" + b, "array": "[" + a + "," + b + "]",
		"indented":         strings.ReplaceAll("[\n"+a+",\n"+b+"\n]\n", ",", ",\n  "),
		"indented objects": strings.ReplaceAll(a+"\n"+b, ":", ":\n  "),
	} {
		readings = append(readings, reading{name: name, content: content, want: want})
	}
	checkReadings(t, "json", readings)
}

func TestJSONValuesAndMistakes(t *testing.T) {
	const broken = "{\"a\":1}\n{\"a\":2,\"b\":\n{\"a\":3}\n"
	checkReadings(t, "json", []reading{
		{name: "widening",
			content: `{"a":1,"b":1,"c":"007","d":12345678901234567890,"e":1}` + "\n" + `{"a":2.5,"b":{"x":1},"e":"NaN"}`,
			want: `SELECT * FROM VALUES (1D, '1', '007', CAST(12345678901234567890 AS decimal(38,0)), 1D),
				(2.5D, '{"x":1}', NULL, NULL, double('NaN')) t(a, b, c, d, e)`},
		{name: "schema", content: `{"M":{"1":"2024-03-04"},"other":[]}`, options: options{"schema": "m map<int,date>"},
			want: "SELECT map(1, DATE'2024-03-04') m"},
		{name: "hints", content: `{"d":"2024-03-04"}`, options: options{"schemaHints": "d date, absent int"},
			want: "SELECT DATE'2024-03-04' d"},
		{name: "exponents", content: `{"a":32E0134,"b":[1e5]}`, want: "SELECT 3.2e135D a, array(1e5D) b"},
		{name: "digits at depth", content: `{"a":[{"b":0.12345678901234567890,"c":9007199254740993},{"c":0.5}],"d":[1e-400]}`,
			want: `SELECT CAST(array(struct(0.12345678901234567890, 9007199254740993), struct(NULL, 0.5))
				AS array<struct<b:decimal(38,20),c:decimal(38,1)>>) a, array('1e-400') d`},
		{name: "tabs in strings", content: "{\"a\":\"\t\",\"b\":\"\t\\n\"}", want: `SELECT '\t' a, '\t\n' b`},
		{name: "UTF-16", content: "\xFE\xFF\x00[\x00{\x00\"\x00a\x00\"\x00:\x001\x00}\x00]", want: "SELECT 1L a"},
		{name: "broken", content: broken, fails: []string{"sample", "line 2"}},
		{name: "permissive", content: broken, options: options{"mode": "permissive"},
			want: "SELECT * FROM VALUES 1L, NULL, 3L t(a)"},
		{name: "dropped", content: broken, options: options{"mode": "dropMalformed"},
			want: "SELECT * FROM VALUES 1L, 3L t(a)"},
		{name: "misfit", content: "{\"a\":1}\n{\"a\":\"x\"}", options: options{"schema": "a int"},
			fails: []string{"line 2", "`a`"}},
		{name: "cut array", content: "[{\"a\":1},\n{\"a\":2}\n", fails: []string{"ends within"}},
		{name: "no comma", content: `[{"a":1} {"a":2}]`, fails: []string{"a comma"}},
		{name: "no object", content: "1\n2\n", fails: []string{"an object"}},
		{name: "too deep", content: `{"a":` + strings.Repeat("[", 1000), fails: []string{"limit"}},
	})
}

func TestLargeJSONKeepsEveryRowInOrder(t *testing.T) {
	var objects []string
	var want [][]any
	for id := range 60_000 {
		objects = append(objects, fmt.Sprintf(`{"id": %d, "list": ["a text that makes the file large", "%d"]}`, id, id))
		want = append(want, []any{id, []any{"a text that makes the file large", fmt.Sprint(id)}})
	}
	e := newEngine(t)
	requireRows(t, e.ReadJSON(save(t, "lines.json", strings.Join(objects, "\r\n"))), want)
	array := strings.ReplaceAll("["+strings.Join(objects, ",")+"]", ", ", ",\n")
	requireRows(t, e.ReadJSON(save(t, "array.json", array)), want)
}

func TestJSONRefusesWhatItWouldLose(t *testing.T) {
	e := newEngine(t)
	for query, want := range map[string]string{
		"SELECT 1 a, 2 a": "COLUMN_ALREADY_EXISTS",
		"SELECT array(named_struct('a', 1, 'a', 2))": "COLUMN_ALREADY_EXISTS",
		"SELECT map(array(1), 2)":                    "keys",
	} {
		_, err := written(t, e.SQL(query), "json", nil)
		requireError(t, err, want)
	}
}
