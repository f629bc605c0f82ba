package formattest

import (
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

const (
	sparkPart0 = "part-00000-0a1b2c3d-1111-4222-8333-444455556666-c000.csv"
	sparkPart1 = "part-00001-0a1b2c3d-1111-4222-8333-444455556666-c000.csv"
)

type files = map[string]string

func TestNoRowIsTakenForAHeader(t *testing.T) {
	header := []string{"option header"}
	checkReadings(t, "csv", []reading{
		{name: "parts that differ", file: sparkPart0, content: "a,x\nb,y\n", beside: files{sparkPart1: "c,x\n"},
			want: "SELECT * FROM VALUES ('a', 'x'), ('b', 'y'), ('c', 'x') t(_c0, _c1)"},
		{name: "a part with a word above numbers", file: sparkPart0,
			content: "a,NULL\nb,2\n", beside: files{sparkPart1: "c,3\n"},
			want: "SELECT * FROM VALUES ('a', 'NULL'), ('b', '2'), ('c', '3') t(_c0, _c1)"},
		{name: "parts that agree", file: sparkPart0, content: "k,v\na,x\n", beside: files{sparkPart1: "k,v\nb,y\n"},
			want: "SELECT * FROM VALUES ('a', 'x'), ('b', 'y') t(k, v)", warns: "option header"},
		{name: "parts that agree by chance", file: sparkPart0, content: "a,x\nb,x\n", beside: files{sparkPart1: "a,x\n"},
			fails: header},
		{name: "parts share a separator", file: sparkPart0, content: "a,1\nb,2\n", beside: files{sparkPart1: "a;b;c,1\n"},
			want: "SELECT * FROM VALUES ('a', 1L), ('b', 2L), ('a;b;c', 1L) t(_c0, _c1)"},
		{name: "parts of one column", file: sparkPart0, content: "a\n", beside: files{sparkPart1: "b;c\n"},
			want: "SELECT * FROM VALUES 'a', 'b;c' t(_c0)"},
		{name: "parts that share none", file: sparkPart0, content: "a,1\n", beside: files{sparkPart1: "b;2\n"},
			fails: []string{"option sep"}},
		{name: "named by a month", file: "202401_1.csv", content: "k,v\na,x\n", want: "SELECT 'a' k, 'x' v"},
		{name: "named by a time", file: "240131_120000.csv", content: "k,n\na,1\nTotal,1\n",
			fails: []string{"option totals"}},
		{name: "a list of parts", file: "part-list.csv", content: "Our parts\n\nk,n\na,1\n", want: "SELECT 'a' k, 1L n"},
		{name: "one part", file: sparkPart0, content: "a,x\nb,y\n", fails: header},
		{name: "one of Hive's", file: "000000_0", content: "a,x\nb,y\n", fails: header},
		{name: "one part with numbers", file: sparkPart0, content: "k,n\na,1\n", want: "SELECT 'a' k, 1L n"},
		{name: "Keel's part", file: "part-00000-abcdefghijklmnop-c000.csv", content: "k,2023,2024\na,1,2\n",
			want: "SELECT 'a' k, 1L `2023`, 2L `2024`"},
		{name: "files that differ", content: "a,x\nb,y\n", beside: files{"other": "c,x\nd,y\n"}, fails: header},
		{name: "one with and one without", content: "k,n\na,1\n", beside: files{"other": "b,2\n"}, fails: header},
		{name: "an added column", content: "k,v\nb,y\n", beside: files{"other": "k\na\n"},
			want: "SELECT * FROM VALUES ('a', NULL), ('b', 'y') t(k, v)"},
		{name: "columns added apart", content: "k,v\nc,z\n", beside: files{"a": "k,v,p\na,x,s\n", "b": "k,v,q\nb,y,t\n"},
			want: "SELECT * FROM VALUES ('a', 'x', 's', NULL), ('b', 'y', NULL, 't'), ('c', 'z', NULL, NULL) t(k, v, p, q)"},
		{name: "a changed column", content: "k,w\nb,y\n", beside: files{"other": "k,v\na,x\n"},
			want: "SELECT * FROM VALUES ('a', 'x', NULL), ('b', NULL, 'y') t(k, v, w)"},
		{name: "a shared value", content: "a,x\na,y\n", beside: files{"other": "a,z\n"}, fails: header},
		{name: "a note", content: "k,n\na,1\n", beside: files{"NOTES": "Sales\nby year\n"}, fails: []string{"NOTES"}},
		{name: "a null above numbers", content: "NA,NA,5\n1,2,3\n", options: options{"nullValue": "NA"},
			want: "SELECT * FROM VALUES (NULL, NULL, 5L), (1L, 2L, 3L) t(_c0, _c1, _c2)"},
		{name: "a gap above numbers", content: "k,v,\nb,y,4\n", want: "SELECT 'b' k, 'y' v, 4L _c2", warns: "option header"},
		{name: "a year among names", content: "k,Q1,2024\na,1,2\n",
			want: "SELECT 'a' k, 1L Q1, 2L `2024`", warns: "option header"},
		{name: "years as names", content: "k,2023,2024\na,1,2\n",
			want: "SELECT 'a' k, 1L `2023`, 2L `2024`", warns: "option header"},
		{name: "hinted names", content: "id,10,20\n1,2,3\n", options: options{"schemaHints": "id int, `10` int, `20` int"},
			want: "SELECT 1 id, 2 `10`, 3 `20`"},
		{name: "an unnamed index", content: ",k\n0,a\n", want: "SELECT 0L _c0, 'a' k"},
		{name: "years in a row", content: "a,2019,2020\nb,2018,2021\n", fails: header},
		{name: "all in quotes", content: "\"1\",\"2\"\n\"3\",\"4\"\n",
			want: "SELECT * FROM VALUES (1L, 2L), (3L, 4L) t(_c0, _c1)"},
	})
}

func TestAStrayFileIsNotReadByAnothersName(t *testing.T) {
	checkReadings(t, "", []reading{
		{name: "note", file: "a.csv", content: "k\na\n", beside: files{"NOTES": "k\nb\n"},
			fails: []string{"NOTES", "pathGlobFilter"}},
		{name: "text", file: "b.csv", content: "k\na\n", beside: files{"a.txt": "About\n"},
			fails: []string{"a.txt", "b.csv"}},
		{name: "kin", file: "a.csv", content: "k,n\na,1\n", beside: files{"b.tsv": "k\tn\nb\t2\n", "done": ""},
			want: "SELECT * FROM VALUES ('a', 1L), ('b', 2L) t(k, n)"},
	})
}

func TestRowsAroundATable(t *testing.T) {
	const table, rows = "k,n\na,1\nb,2\n", "SELECT * FROM VALUES ('a', 1L), ('b', 2L)"
	checkReadings(t, "csv", []reading{
		{name: "a table above", content: "j,m\nz,9\n\n" + table, fails: []string{"j, m", "skipRows"}},
		{name: "a table skipped", content: "j,m\nz,9\n\n" + table, options: options{"skipRows": "3"},
			want: rows + " t(k, n)"},
		{name: "a late remark", content: "k,\na,\nb,x\n", want: "SELECT * FROM VALUES ('a', NULL), ('b', 'x') t(k, _c1)"},
		{name: "a row above the declared names", content: "z,9\n" + table, options: options{"schema": "k string, n bigint"},
			fails: []string{"skipRows"}},
		{name: "totals", content: table + "Total,3\n", fails: []string{"line 4", "option totals"}},
		{name: "totals skipped", content: "k,n\na,1\nSum:,1\nb,2\nTotal,3\n", options: options{"totals": "skip"},
			want: rows + " t(k, n)"},
		{name: "totals kept", content: table + "Total,3\n", options: options{"totals": "keep"},
			want: rows + ", ('Total', 3L) t(k, n)"},
		{name: "totals above empty rows", content: table + "Total,3\n" + strings.Repeat(",\n", 9),
			fails: []string{"line 4", "option totals"}},
		{name: "empty within", content: "k,n\na,1\n,\n\nb,2\n\n", want: rows + " t(k, n)", warns: "keepEmptyRows"},
		{name: "empty at the end", content: table + ",\r\n,\r\n", options: options{"schema": "k string, n bigint"},
			want: rows + " t(k, n)", warns: "keepEmptyRows"},
		{name: "blank among numbers", content: "n\n1\n\n2\n\n",
			want: "SELECT * FROM VALUES 1L, 2L t(n)", warns: "keepEmptyRows"},
		{name: "blank among words", content: "s\n\na\n\n\nb" + strings.Repeat("\r\n", 9),
			want:  "SELECT * FROM VALUES NULL, 'a', NULL, NULL, 'b' t(s)",
			warns: "keepEmptyRows"},
		{name: "blank above a number", content: "s\na\n\nb\n5\n", want: "SELECT * FROM VALUES 'a', NULL, 'b', '5' t(s)"},
		{name: "nulls in a part", file: sparkPart0, content: table + ",\n", want: rows + ", (NULL, NULL) t(k, n)"},
		{name: "nulls below the header", content: "k,v\n,\nx,y\n1,2\n", options: options{"keepEmptyRows": "true"},
			want: "SELECT * FROM VALUES (NULL, NULL), ('x', 'y'), ('1', '2') t(k, v)"},
		{name: "empty kept", content: table + ",\n", options: options{"keepEmptyRows": "true"},
			want: rows + ", (NULL, NULL) t(k, n)"},
		{name: "empty left out", content: "k,n\n,\na,1\nb,2\n,\n", options: options{"keepEmptyRows": "false"},
			want: rows + " t(k, n)"},
	})
}

func TestTitlesAsSpreadsheetsSaveThem(t *testing.T) {
	var readings []reading
	for _, c := range []struct {
		table, want string
		titles      []string
	}{
		{"k,v,n\na,x,1\n", "SELECT 'a' k, 'x' v, 1L n", []string{
			"Stock,,\nExported:,2024-03-01,\n,,\n", ",Stock,\n,,\n", "Stock,,Page 1\n,,\n", "Stock,,Page 1\n",
			"2024,,\n,,\n", "Stock,,\nBy,Ann,\n,,\n",
		}},
		{"k,v,w\na,x,y\n", "SELECT 'a' k, 'x' v, 'y' w", []string{
			"Stock,,\n", "Stock,,\nIn March,,\n", "Stock,,\nBy,Ann,\n,,\n", ",Stock,\n,,\n",
		}},
		{",k,n\n,a,1\n", "SELECT string(NULL) _c0, 'a' k, 1L n", []string{",,\n,Stock,\n,,\n"}},
		{"k,n\na,1\n", "SELECT 'a' k, 1L n", []string{
			"Account:,77\nPeriod:,March\n\n", "Period:,March\nAccount:,77\n,\n", "Account,77\n\n",
		}},
		{"k,v\na,x\n", "SELECT 'a' k, 'x' v", []string{"Stock,\n"}},
		{"k,2023,2024\na,1,2\n", "SELECT 'a' k, 1L `2023`, 2L `2024`", []string{"Stock,,\n,,\n", "Stock\n"}},
		{"k,v,\na,x,y\n", "SELECT 'a' k, 'x' v, 'y' _c2", []string{"Stock\n\n"}},
		{"n\n1\n", "SELECT 1L n", []string{"Stock\n\n", "Stock\n\"\"\n"}},
	} {
		for _, title := range c.titles {
			readings = append(readings, reading{name: title, content: title + c.table, want: c.want, warns: "skipRows"})
		}
	}
	checkReadings(t, "csv", append(readings,
		reading{name: "with the option header", content: "Stock,,\nk,v,w\na,x,y\n", options: options{"header": "true"},
			want: "SELECT 'a' k, 'x' v, 'y' w"}))
}

func TestQuotesAndBackslashesInDoubt(t *testing.T) {
	const stray, doubled = "n\ts\n1\t\"a\n2\tb\"\n", "n,s\n1,\"a\\\\b,\"\n"
	checkReadings(t, "csv", []reading{
		{name: "stray quotes", content: stray, fails: []string{"line 2", "option quote"}},
		{name: "plain quotes", content: stray, options: options{"quote": ""},
			want: `SELECT * FROM VALUES (1L, '"a'), (2L, 'b"') t(n, s)`},
		{name: "real quotes", content: stray, options: options{"quote": `"`}, want: `SELECT 1L n, 'a\n2\tb' s`},
		{name: "lines that are no rows", content: "n\ts\n1\t\"a\nb\"\n", want: `SELECT 1L n, 'a\nb' s`},
		{name: "backslashes", content: doubled, want: `SELECT 1L n, r'a\\b,' s`},
		{name: "Spark's backslashes", file: sparkPart0, content: doubled, fails: []string{"line 2", "option escape"}},
		{name: "shown by another part", file: sparkPart0,
			content: doubled, beside: files{sparkPart1: "n,s\n2,\"\\\"x\\\"\"\n"},
			want: `SELECT * FROM VALUES (1L, r'a\b,'), (2L, '"x"') t(n, s)`},
		{name: "shown to be plain", file: sparkPart0, content: doubled + "2,\"\"\"x\"\"\"\n",
			want: `SELECT * FROM VALUES (1L, r'a\\b,'), (2L, '"x"') t(n, s)`},
	})
}

func TestInferenceChangesNoValue(t *testing.T) {
	decimal := []string{"`a`", "option decimal"}
	checkReadings(t, "csv", []reading{
		{name: "points beside commas", content: "a\tb\n4.500\t0,5\n", fails: decimal},
		{name: "points beside commas, settled", content: "a\tb\n4.500\t0,5\n", options: options{"decimal": ","},
			want: "SELECT 4500L a, 0.5D b"},
		{name: "a sign before points", content: "a\tb\n\u22124\t0,5\n4.500\t1,5\n", fails: decimal},
		{name: "both marks", content: "a,b\n\"4.500,25\",\"0,5\"\n", want: "SELECT 4500.25D a, 0.5D b"},
		{name: "a list", content: "a,b\n\"1,2\",x\n", fails: decimal},
		{name: "thousands in a whole number", content: "a\n4.000\n", options: options{"schema": "a int"}, fails: decimal},
		{name: "a point in a whole number", content: "a\n4.0\n", options: options{"schema": "a int"}, want: "SELECT 4 a"},
		{name: "addresses", content: "a;b;c\n10.100.200.100;4.500.000;0,5\n",
			want: "SELECT '10.100.200.100' a, 4500000L b, 0.5D c"},
		{name: "codes", content: "a,b,c,d\n77E012,2E5,2E5,Nan\n1.5,3E4,1e-2,Inf\n",
			want: "SELECT * FROM VALUES ('77E012', '2E5', 2e5D, 'Nan'), ('1.5', '3E4', 0.01D, 'Inf') t(a, b, c, d)"},
		{name: "the least doubles", content: "a,b\n4.9E-324,1.2345e-323\n", want: "SELECT 4.9E-324D a, '1.2345e-323' b"},
		{name: "versions", content: "a,b\n2024.1.2,2024.01.02\n", want: "SELECT '2024.1.2' a, DATE'2024-01-02' b"},
		{name: "nanoseconds", content: "a,b\n2024-01-02 03:04:05.0000001,2024-01-02T03:04:05.123456000Z\n",
			want: "SELECT '2024-01-02 03:04:05.0000001' a, TIMESTAMP'2024-01-02 03:04:05.123456' b"},
	})
}

// A value a third of the way through a large file is in no sample.
func TestValuesPastTheSample(t *testing.T) {
	e, padding := newEngine(t), strings.Repeat("x", 1000)
	for _, c := range []struct{ format, header, usual, late string }{
		{"csv", "v,p\n", "2024-01-02 03:04:05," + padding, "2024-01-02 03:04:05.123456789,late"},
		{"csv", "v,p\n", "1.5," + padding, "77E012,late"},
		{"csv", "v;p\n", "15;" + padding, "2.000;late"},
		{"json", "", `{"v":[{"n":0.5}],"p":"` + padding + `"}`, `{"v":[{"n":9007199254740993}],"p":"late"}`},
		{"json", "", `{"v":1,"p":"` + padding + `"}`, `{"v":1,"V":2,"p":"late"}`},
	} {
		rows := strings.Repeat(c.usual+"\n", 3000)
		name := save(t, "late", c.header+rows+c.late+"\n"+rows+rows)
		_, err := rowsOf(t, e.Read(c.format, nil, name))
		requireError(t, err, "line 300", "inferSchema")
		// A lenient mode is for bad rows, and this one is sound.
		late := e.Read(c.format, options{"mode": "dropMalformed"}, name).Filter(e.Expr("p = 'late'"))
		requireRows(t, late.Select(e.Expr("p")), [][]any{{"late"}})
	}
}

func TestPrintedCSVIsReadBack(t *testing.T) {
	e := newEngine(t, frame.WithSetting("spark.sql.session.timeZone", "Europe/Paris"))
	for _, query := range []string{
		"SELECT * FROM VALUES NULL, 1L, NULL, 2L, NULL t(n)",
		"SELECT * FROM VALUES 'a', '', NULL, 'b' t(s)",
		"SELECT * FROM VALUES (NULL, NULL), ('x', 1.5D), (NULL, NULL), ('y', NULL), (NULL, NULL) t(a, b)",
		"SELECT * FROM VALUES (NULL, NULL), (DATE'2024-01-02', true), (NULL, NULL) t(a, b)",
		"SELECT * FROM VALUES 'a;b', '1;2', '3;4' t(s)",
		"SELECT 1L `1`",
		"SELECT 'a' k, 1L `2023`, true `true`, DATE'2024-01-02' `2024-01-01`",
		"SELECT * FROM VALUES ('a', 1L), ('Total', 1L) t(k, n)",
		`SELECT * FROM VALUES ('=1+1', r'a\"b\\', ' x '), ('-', r'\', 'a\r\nb') t(a, b, c)`,
		"SELECT * FROM VALUES TIMESTAMP'2024-10-27 00:30:00Z', TIMESTAMP'2024-10-27 01:30:00Z' t(at)",
	} {
		var printed strings.Builder
		if err := e.SQL(query).Print(t.Context(), &printed, frame.PrintCSV); err != nil {
			t.Fatal(err)
		}
		t.Log(printed.String())
		requireSame(t, e, e.ReadCSV(save(t, "printed.csv", printed.String())), query)
		folder := t.TempDir()
		must(e.SQL(query).Coalesce(1).Write(t.Context(), folder, frame.Format("csv")))
		requireSame(t, e, e.ReadCSV(folder), query)
	}
}
