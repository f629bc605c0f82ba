package render_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/render"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/types"
)

var india = time.FixedZone("+05:30", 19800)

func TestEachFormatOfAValue(t *testing.T) {
	pair := types.Struct(types.Field{Name: "b", Type: types.Binary}, types.Field{Name: "n", Type: types.Int})
	for _, c := range []struct {
		typ             types.Type
		value           any
		cell, csv, json string
	}{
		{types.String, nil, "NULL", "", "null"},
		{types.String, "", "", `""`, `""`},
		{types.String, "<a,\"é\">\n", "<a,\"é\">\n", "\"<a,\"\"é\"\">\n\"", `"<a,\"é\">\n"`},
		{types.String, "=1+1", "=1+1", "'=1+1", `"=1+1"`},
		{types.Int, -1, "-1", "-1", "-1"},
		{types.Double, 1e7, "1.0E7", "1.0E7", "1.0E7"},
		{types.Float, math.Inf(-1), "-Infinity", "-Infinity", `"-Infinity"`},
		{types.Decimal(5, 2), "0.50", "0.50", "0.50", "0.50"},
		{types.Binary, "\x00\xff", "[00 FF]", "00ff", `"AP8="`},
		{types.Timestamp, 1500, "1970-01-01 05:30:00.0015", "1970-01-01 05:30:00.0015", `"1970-01-01T05:30:00.0015+05:30"`},
		{types.Array(types.Int), []any{1, nil}, "[1, NULL]", `"[1,null]"`, "[1,null]"},
		{types.Map(types.Int, types.Date), []any{1, 0, 2, nil}, "{1 -> 1970-01-01, 2 -> NULL}",
			`"{""1"":""1970-01-01"",""2"":null}"`, `{"1":"1970-01-01","2":null}`},
		{pair, []any{"a", nil}, "{[61], NULL}", `"{""b"":""YQ=="",""n"":null}"`, `{"b":"YQ==","n":null}`},
	} {
		batch := testkit.Batch(testkit.Vector(c.typ, c.value))
		got := [3]string{
			render.Cells(batch, &settings.Semantics{Zone: india})[0][0],
			string(render.CSV{Zone: india, EscapeFormulas: true}.Append(nil, batch)),
			string(render.JSON{Zone: india}.Append(nil, types.Schema{{Name: "c", Type: c.typ}}, batch)),
		}
		if want := [3]string{c.cell, c.csv + "\n", `{"c":` + c.json + "}\n"}; got != want {
			t.Errorf("%s: got %q, want %q", c.typ, got, want)
		}
	}
}

func TestRandomRowsAreValidCSVAndJSON(t *testing.T) {
	const rows = 8
	for seed := range 500 {
		r := testkit.NewRandom(seed)
		schema := types.Schema{{Name: `a"`, Type: r.Type(3)}, {Name: "b", Type: r.Type(0)}}
		batch := testkit.Batch(r.Vector(schema[0].Type, rows), r.Vector(schema[1].Type, rows))
		records, err := csv.NewReader(bytes.NewReader(render.CSV{Zone: india}.Append(nil, batch))).ReadAll()
		if err != nil || len(records) != rows || len(records[0]) != len(schema) {
			t.Fatalf("seed %d: got %q, %v", seed, records, err)
		}
		for line := range bytes.Lines(render.JSON{Zone: india}.Append(nil, schema, batch)) {
			if !json.Valid(line) {
				t.Fatalf("seed %d: not JSON: %s", seed, line)
			}
		}
	}
}

func TestTableAlignsCutsAndEscapes(t *testing.T) {
	rows := [][]string{{"1", "日本"}, {"2", "a\n\x1b"}, {"3", "0123456789é"}}
	table := render.NewTable([]string{"n", "text"}, rows, 10)
	const want = `+---+----------+
|  n|      text|
+---+----------+
|  1|      日本|
|  2|   a\n\x1b|
|  3|0123456...|
+---+----------+
`
	if got := string(table.AppendRule(table.AppendRows(table.AppendHeader(nil), rows))); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestHTMLKeepsTextAsText(t *testing.T) {
	got := string(render.AppendHTML(nil, [][]string{{"<b>&"}}, "td"))
	if want := "<tr><td>&lt;b&gt;&amp;</td></tr>\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
