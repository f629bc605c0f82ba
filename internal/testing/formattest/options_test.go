package formattest

import (
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

func TestOptionsOfReadingCSV(t *testing.T) {
	const swapped = "b,a\n1,2\n"
	checkReadings(t, "csv", []reading{
		{name: "emptyValue", content: "a,b\n\"\",\nx,y\n", options: options{"emptyValue": "-"},
			want: "SELECT * FROM VALUES ('-', NULL), ('x', 'y') t(a, b)"},
		{name: "not finite", content: "a\n1.5\n?\nhigh\n-999\n",
			options: options{"nanValue": "?", "positiveInf": "high", "negativeInf": "-999"},
			want:    "SELECT * FROM VALUES 1.5D, double('NaN'), double('Inf'), double('-Inf') t(a)"},
		{name: "schema enforced", content: swapped, options: options{"schema": "a int, b int", "enforceSchema": "true"},
			want: "SELECT 1 a, 2 b"},
		{name: "header checked", content: swapped, options: options{"schema": "a int, b int", "enforceSchema": "false"},
			fails: []string{"enforceSchema"}},
		{name: "header sound", content: swapped, options: options{"schema": "b int, a int", "enforceSchema": "false"},
			want: "SELECT 1 b, 2 a"},
		{name: "what Keel does anyway", content: "d\n2024-01-02\n", want: "SELECT DATE'2024-01-02' d",
			options: options{"dateFormat": "dd.MM.yy", "enableDateTimeParsingFallback": "true", "preferDate": "true",
				"locale": "en-us"}},
		{name: "tuning", content: "a\n1\n", options: options{"maxColumns": "9", "quoteAll": "true"}, want: "SELECT 1L a"},
		{name: "another value", content: swapped, options: options{"preferDate": "false"},
			fails: []string{"preferDate", `"true"`}},
		{name: "lacking", content: swapped, options: options{"columnNameOfCorruptRecord": "c"},
			fails: []string{"columnNameOfCorruptRecord"}},
		{name: "corrupt record", content: swapped,
			options: options{"mode": "permissive", "schema": "b int, _corrupt_record string"},
			fails:   []string{"_corrupt_record"}},
		{name: "Hive's header", content: swapped, options: options{"skip.header.line.count": "1"},
			fails: []string{"skip.header.line.count"}},
		{name: "Hive's separator", content: swapped, options: options{"field.delim": ";"}, fails: []string{"field.delim"}},
		{name: "of any metastore", content: "a\n1\n", options: options{"serialization.format": "1"}, want: "SELECT 1L a"},
		{name: "misspelt", content: swapped, options: options{"nulValue": ""}, fails: []string{"nulvalue", "nullValue"}},
		{name: "of a table", content: swapped, options: options{"versionAsOf": "1"}, fails: []string{"versionAsOf"}},
	})
}

func TestOptionsOfReadingJSON(t *testing.T) {
	checkReadings(t, "json", []reading{
		{name: "primitivesAsString", content: `{"a":1.50,"b":[true],"c":{"d":7}}`,
			options: options{"primitivesAsString": "true"},
			want:    "SELECT '1.50' a, array('true') b, named_struct('d', '7') c"},
		{name: "prefersDecimal", content: `{"a":1.50,"b":7,"c":1e300}`, options: options{"prefersDecimal": "true"},
			want: "SELECT CAST(1.5 AS decimal(38,2)) a, 7L b, 1e300D c"},
		{name: "dropFieldIfAllNull", content: `{"a":null,"b":[],"c":{"d":null,"e":1},"f":"","g":{"h":[null]}}`,
			options: options{"dropFieldIfAllNull": "true"}, want: "SELECT named_struct('e', 1L) c"},
		{name: "what Keel does anyway", content: `{"a":"2024-01-02 03:04:05","b":NaN}`,
			options: options{"inferTimestamp": "false", "allowNonNumericNumbers": "true"},
			want:    "SELECT '2024-01-02 03:04:05' a, double('NaN') b"},
		{name: "lacking", content: `{"a":1}`, options: options{"allowComments": "true"}, fails: []string{"allowComments"}},
	})
}

func TestOptionsOfWriting(t *testing.T) {
	e := newEngine(t)
	for _, c := range []struct {
		format, query string
		options       options
		want          string
	}{
		{"csv", "SELECT '' a, string(NULL) b", options{"emptyValue": "-"}, "a,b\n-,\n"},
		{"csv", "SELECT ' x ' a", options{"ignoreLeadingWhiteSpace": "true", "ignoreTrailingWhiteSpace": "true"}, "a\nx\n"},
		{"json", "SELECT int(NULL) a, named_struct('b', int(NULL)) s, map('k', int(NULL)) m",
			options{"ignoreNullFields": "true"},
			`{"s":{},"m":{"k":null}}` + "\n"},
		{"json", "SELECT array(named_struct('d', DATE'2024-01-02')) a", options{"dateFormat": "dd.MM.yy"},
			`{"a":[{"d":"02.01.24"}]}` + "\n"},
	} {
		if got := must(written(t, e.SQL(c.query), c.format, c.options)); got != c.want {
			t.Errorf("with %v, got %q, want %q", c.options, got, c.want)
		}
	}
	asked := frame.WriterOptions(options{"extension": "tsv", "codec": "gzip"})
	manifest := must(e.SQL("SELECT 1").Write(t.Context(), t.TempDir(), frame.Format("csv"), asked))
	if name := manifest.Outputs[0].Files[0].Path; !strings.HasSuffix(name, ".tsv.gz") {
		t.Errorf("wrote %s", name)
	}
	_, err := written(t, e.SQL("SELECT 1"), "json", options{"pretty": "true"})
	requireError(t, err, "pretty", "writing JSON")
}

func TestOptionsOfRecordFunctions(t *testing.T) {
	e := newEngine(t)
	for call, want := range map[string]string{
		`from_csv('"a,b"', 'x string, y string', map('quote', '')).x`:                                         `"a`,
		`from_csv(r'"a\",b', 'x string, y string', map('escape', '')).x`:                                      `a\`,
		`from_csv('a,  "b,c"', 'x string, y string', map('ignoreLeadingWhiteSpace', 'true')).y`:               "b,c",
		`from_csv(' a ,b', 'x string, y string', map('ignoreTrailingWhiteSpace', 'true')).x`:                  " a",
		`to_csv(struct(1, 'a'), map('quoteAll', 'true'))`:                                                     `"1","a"`,
		`to_csv(struct(' a '), map('ignoreLeadingWhiteSpace', 'false', 'ignoreTrailingWhiteSpace', 'false'))`: " a ",
	} {
		requireRows(t, e.SQL("SELECT "+call), [][]any{{want}})
	}
	for call, want := range map[string]string{
		"to_json(struct(1), map('ignoreNullFields', 'no'))":      "true or false",
		"from_csv('1', 'a int', map('sep', ''))":                 "sep",
		"from_json('{}', 'a int', map('allowComments', 'true'))": "allowComments",
		"to_csv(struct(1), map('quote', ''))":                    "no quote",
	} {
		_, err := rowsOf(t, e.SQL("SELECT "+call))
		requireError(t, err, want)
	}
}
