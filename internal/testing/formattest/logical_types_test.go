package formattest

import (
	"strings"
	"testing"
)

func TestAColumnOfATypeThatKeelLacksIsRefusedByName(t *testing.T) {
	e := newEngine(t)
	for _, c := range []struct{ file, column, naming string }{
		{"lacking-spark.parquet", "c", "collation UTF8_LCASE"},
		{"lacking-spark.parquet", "a", "collation UNICODE"},
		{"lacking-spark.parquet", "m", "collation UTF8_LCASE"},
		{"lacking-duckdb.parquet", "span", "INTERVAL"},
		{"lacking-duckdb.parquet", "spans", "INTERVAL"},
		{"lacking-duckdb.parquet", "place", "GEOMETRY"},
		{"lacking-pyarrow.parquet", "wide", "decimal(50,1)"},
		{"lacking.arrow", "flag", "arrow.bool8"},
		{"lacking.arrow", "flags", "arrow.bool8"},
	} {
		t.Run(c.file+" "+c.column, func(t *testing.T) {
			df := e.Read("", nil, "testdata/"+c.file)
			_, err := rowsOf(t, df.Select(c.column))
			requireError(t, err, c.file, "column `"+c.column, c.naming, "fallbackTypes=true")
			_, err = rowsOf(t, df.Filter(e.Expr(c.column+" IS NULL")).SelectExpr("count(*)"))
			requireError(t, err, c.naming)
			plain := e.Read("", options{"fallbackTypes": "true"}, "testdata/"+c.file)
			requireRows(t, plain.SelectExpr("count("+c.column+")"), [][]any{{1}})
		})
	}
	_, err := rowsOf(t, e.Read("", options{"fallbackTypes": "true"}, "testdata/lacking.arrow").Select("wide"))
	requireError(t, err, "column `wide`", "decimal256")
	_, err = rowsOf(t, e.Read("", options{"schema": "c string"}, "testdata/lacking-spark.parquet"))
	requireError(t, err, "collation")
}

func TestTheOtherColumnsOfSuchAFileAreRead(t *testing.T) {
	e := newEngine(t)
	for _, c := range []struct{ file, columns, want string }{
		{"lacking-spark.parquet", "id, b, string(d) d, string(mo) mo",
			`1 id, 'b' b, "INTERVAL '3' DAY" d, "[INTERVAL '2' MONTH]" mo`},
		{"lacking-duckdb.parquet", "k", "1L k"},
		{"lacking-pyarrow.parquet", "half, doc", "float(pow(2, -24)) half, '{}' doc"},
		{"lacking.arrow", "half, doc", "float(pow(2, -24)) half, '{}' doc"},
	} {
		requireSame(t, e, e.Read("", nil, "testdata/"+c.file).SelectExpr(strings.Split(c.columns, ", ")...), "SELECT "+c.want)
	}
}
