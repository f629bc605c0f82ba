package formattest

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/keel/keel/internal/testing/testkit"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "id,name,day,price\n1,Ann,2024-03-14,1.5\n2,\"Bo, \"\"B\"\"\",2024-03-15,1200.25\n"
	const want = `SELECT * FROM VALUES (1L, 'Ann', DATE'2024-03-14', 1.5D), (2L, 'Bo, "B"', DATE'2024-03-15', 1200.25D)
		t(id, name, day, price)`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	inUTF16 := func(order unicode.Endianness) string {
		return must(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean))
	}
	readings := []reading{
		{name: "UTF-16", content: inUTF16(unicode.LittleEndian), want: want},
		{name: "UTF-16, big end first", content: inUTF16(unicode.BigEndian), want: want},
		{name: "padded title", content: "Sales,,,\n,,,\n" + clean, want: want},
	}
	for name, content := range map[string]string{
		"clean": clean, "CRLF": with("\n", "\r\n"), "CR": with("\n", "\r"), "byte-order mark": "\uFEFF" + clean,
		"no last line end": strings.TrimSpace(clean), "empty rows": "\n" + with("\n", "\n\n"),
		"leftover rows":       clean + ",,,\n,,,\n",
		"an empty row within": with("1.5\n", "1.5\n,,,\n"), "title": "Sales in March\n\n" + clean,
		"tabs": with(", ", ", ", ",", "\t"), "bars": with(", ", ", ", ",", "|"), "spaces": with(", ", ", ", ",", ", "),
		"separator line": "sep=;\n" + with(", ", ", ", ",", ";"), "separator at the end": with("\n", ",\n"),
		"continental": with(", ", ", ", ",", ";", "1200.25", "1.200,25", "1.5", "1,5",
			"2024-03-14", "14.03.2024", "2024-03-15", "15.03.2024"),
		"american":                      with("2024-03-14", "3/14/2024", "2024-03-15", "3/15/2024", "1200.25", `"1,200.25"`),
		"spaces, but not before quotes": with(", ", ", ", `,"`, `,"`, ",", ", "),
		"backslashes":                   with(`""B""`, `\"B\"`),
	} {
		readings = append(readings, reading{name: name, content: content, want: want})
	}
	checkReadings(t, "csv", readings)
}

func TestCSVValuesAndMistakes(t *testing.T) {
	checkReadings(t, "csv", []reading{
		{name: "ids survive", content: "a,b\n007,12345678901234567890\n",
			want: "SELECT '007' a, CAST(12345678901234567890 AS decimal(38,0)) b"},
		{name: "null and empty", content: "a,b,c\n,\"\",\"x\ny\"\n", want: `SELECT string(NULL) a, '' b, 'x\ny' c`},
		{name: "names", content: "a,,a\nx,y,z\n", want: "SELECT 'x' a, 'y' _c1, 'z' a_1"},
		{name: "no header", content: "1,x\n2,y\n", want: "SELECT * FROM VALUES (1L, 'x'), (2L, 'y') t(_c0, _c1)"},
		{name: "no header, and an id", content: "007,5\n123,6\n",
			want: "SELECT * FROM VALUES ('007', 5L), ('123', 6L) t(_c0, _c1)"},
		{name: "no header, and a gap", content: "n/a,5\n1,6\n",
			want: "SELECT * FROM VALUES ('n/a', 5L), ('1', 6L) t(_c0, _c1)"},
		{name: "a year as a name or a value", content: "id,2024\n1,2019\n", fails: []string{"id, 2024", "option header"}},
		{name: "a year as a name", content: "id,2024\n1,6\n", want: "SELECT 1L id, 6L `2024`", warns: "option header"},
		{name: "blank names", content: "a,,,b\nw,x,y,z\n1,2,3,4\n", options: options{"header": "true"},
			want: "SELECT * FROM VALUES ('w', 'x', 'y', 'z'), ('1', '2', '3', '4') t(a, _c1, _c2, b)"},
		{name: "last digits",
			content: "a,b,c,d\n99999999999999.99,0.30000000000000004,1.2345678901234567891e5,1.000000000000000056e-01\n",
			want:    "SELECT CAST(99999999999999.99 AS decimal(38,2)) a, 0.1D + 0.2D b, '1.2345678901234567891e5' c, 0.1D d"},
		{name: "short year", content: "d\n14-Mar-24\n", fails: []string{"two digits", "dateFormat"}},
		{name: "short year with points", content: "d\n14.03.24\n", fails: []string{"two digits", "dateFormat"}},
		{name: "version", content: "v\n1.2.10\n", want: "SELECT '1.2.10' v"},
		{name: "date in doubt", content: "d,n\n03/04/2024,1\n", fails: []string{"`d`", "line 2", "dateOrder"}},
		{name: "date settled", content: "d\n03/04/2024\n", options: options{"dateOrder": "dmy"},
			want: "SELECT DATE'2024-04-03' d"},
		{name: "number in doubt", content: "n,m\n\"1,234\",1\n", fails: []string{"`n`", "option decimal"}},
		{name: "number settled", content: "n,m\n\"1,234\",1\n", options: options{"decimal": "."},
			want: "SELECT 1234L n, 1L m"},
		{name: "encoding", content: "a\ncaf\xe9\n", options: options{"encoding": "windows-1252"}, want: "SELECT 'café' a"},
		{name: "not UTF-8", content: "a\ncaf\xe9\n", fails: []string{"sample", "line 2", "encoding"}},
		{name: "hints", content: "a,b\n1,2\n", options: options{"schemaHints": "absent date, B string"},
			want: "SELECT 1L a, '2' b"},
		{name: "schema by name", content: "b,a\n1,2\n", options: options{"schema": "a int, b string"},
			want: "SELECT 2 a, '1' b"},
		{name: "misfit", content: "a\n1\nx\n", options: options{"schema": "a int"}, fails: []string{"line 3", "`a`", `"x"`}},
		{name: "short row", content: "a,b\n1,2\n3\n4,5\n", fails: []string{"line 3", "1 cell"}},
		{name: "permissive", content: "a,b\nx,2\n3\n", options: options{"schema": "a int, b int", "mode": "permissive"},
			want: "SELECT * FROM VALUES (NULL, 2), (3, NULL) t(a, b)"},
		{name: "dropped", content: "a,b\nx,2\n3\n4,5\n", options: options{"schema": "a int, b int", "mode": "dropMalformed"},
			want: "SELECT 4 a, 5 b"},
		{name: "open quote", content: "a,b\n1,\"x\n", fails: []string{"line 2", "never closed"}},
		{name: "too wide", content: strings.Repeat("a,", 30000), fails: []string{"limit"}},
		{name: "empty", fails: []string{"is empty"}},
	})
}

func TestCSVInPiecesIsWhatTheStandardLibraryWrote(t *testing.T) {
	random := testkit.NewRandom(1)
	var content bytes.Buffer
	var want [][]any
	w := csv.NewWriter(&content)
	_ = w.Write([]string{"id", "text"})
	for id := 0; content.Len() < 5<<20; id++ {
		parts := []string{"x"}
		for range random.IntN(12) {
			parts = append(parts, testkit.OneOf(random, "\n", `"`, ",", "\n7,a\n", "words and more words", "é", `""`))
		}
		text := strings.Join(parts, "")
		_ = w.Write([]string{fmt.Sprint(id), text})
		want = append(want, []any{id, text})
	}
	w.Flush()
	requireRows(t, newEngine(t).ReadCSV(save(t, "big.csv", content.String())), want)
}

func TestALateValueNeverChanges(t *testing.T) {
	rows := strings.Repeat("12345,abcdefghijklmnopqrstuvwxyz\n", 100_000)
	e, name := newEngine(t), save(t, "late.csv", "n,text\n"+rows+"007,x\n"+rows+rows)
	_, err := rowsOf(t, e.ReadCSV(name))
	requireError(t, err, "late.csv", "line 100002", "`n`", "inferSchema")
	whole := e.Read("csv", options{"inferSchema": "all"}, name)
	requireSame(t, e, whole.Filter(e.Expr("text = 'x'")), "SELECT '007' n, 'x' text")
}

func TestCSVIsWrittenAsTheOptionsSay(t *testing.T) {
	df := newEngine(t).SQL(`SELECT '=1' a, '' b, string(NULL) c, 'x"y\\' d, -1.5 e, TIMESTAMP'2024-03-04 05:06:07' f`)
	for want, o := range map[string]options{
		`=1,"",,"x""y\",-1.5,2024-03-04T05:06:07Z` + "\n": {},
		`'=1,"",,"x\"y\\",-1.5,04.03.24` + "\n": {
			"escapeFormulas": "true", "escape": `\`, "timestampFormat": "dd.MM.yy",
		},
		`=1;"";NA;x"y\;-1,5;2024-03-04T06:06:07+01:00` + "\r\n": {
			"sep": ";", "quote": "'", "nullValue": "NA", "decimal": ",", "lineSep": "\r\n", "timeZone": "Europe/Paris",
		},
	} {
		o["header"] = "false"
		if o["quote"] != "" {
			want = strings.Replace(want, `""`, "''", 1)
		}
		if got := must(written(t, df, "csv", o)); got != want {
			t.Errorf("with %v, got %q, want %q", o, got, want)
		}
	}
	_, err := written(t, df, "csv", options{"compression": "snappy"})
	requireError(t, err, "gzip, zstd or none")
}

func TestOneFilesDecimalMarkIsNotAnothers(t *testing.T) {
	a, b := save(t, "a.csv", "id;price\n1;1,5\n"), save(t, "b.csv", "id,price\n2,1.234\n")
	_, err := rowsOf(t, newEngine(t).ReadCSV(a, b))
	requireError(t, err, "`price`", "option decimal")
}
