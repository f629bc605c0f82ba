package formattest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// variants has values that suit the first rows of shreddable, that suit them in part, and that do not.
const variants = `SELECT id, v, array(v, NULL) list, named_struct('v', v) record, map('k', v) entries FROM (
	SELECT posexplode(array(
		parse_json('{"n": 1, "tags": ["a", null, 2], "in": {"x": 1.25, "y": []}, "other": true}'),
		parse_json('{"n": "one", "tags": {}, "in": null}'), parse_json('{"n": null, "tags": [], "N": 5000000000}'),
		parse_json('{}'), parse_json('null'), NULL, parse_json('[1, {"n": 2}]'), repeat('é', 70)::variant,
		to_variant_object(named_struct('day', DATE'2024-02-29', 'at', TIMESTAMP'2024-02-29 01:02:03.000004',
			'local', TIMESTAMP_NTZ'1969-12-31 23:59:59.5', 'bytes', X'00FF', 'f', 0.5F, 'd', 1e300, 'ok', false,
			'wide', 12345678901234567890123.45)))) AS (id, v))`

// shreddable begins with the rows by which Spark chooses the typed columns.
const shreddable = `SELECT /*+ COALESCE(1) */ * FROM (
	SELECT -1 id, v, array(v) list, named_struct('v', v) record, map('k', v) entries
	FROM (SELECT to_variant_object(named_struct('n', 1, 'tags', array('a'), 'in', named_struct('x', 1.25),
		'day', DATE'2000-01-01', 'at', TIMESTAMP'2000-01-01', 'local', TIMESTAMP_NTZ'2000-01-01', 'bytes', X'00',
		'f', 1F, 'd', 1D, 'ok', true, 'wide', 12345678901234567890123.45)) v FROM range(0, 4096, 1, 1))
	UNION ALL ` + variants + `)`

// asJSON spells the rows of variants, whose bytes depend on their writer.
func asJSON(table string) string {
	return "SELECT id, to_json(v) v, schema_of_variant(v) type, to_json(list) list, to_json(record) record, " +
		"to_json(entries) entries FROM " + table + " WHERE id >= 0 ORDER BY id"
}

func TestShreddedVariantsOfOtherWriters(t *testing.T) {
	e := newEngine(t)
	requireSame(t, e, e.SQL(asJSON("parquet.`testdata/shredded.parquet`")), asJSON("("+variants+")"))
	requireRows(t, e.SQL("SELECT id FROM parquet.`testdata/shredded.parquet` WHERE v IS NULL OR v:other::int = 1"),
		[][]any{{0}, {5}})
	requireRows(t, e.SQL("SELECT count(to_json(v)) FROM parquet.`testdata/lacking-duckdb.parquet`"), [][]any{{1}})
}

func TestVariantsAndTimesGoThroughFiles(t *testing.T) {
	e := newEngine(t)
	for _, format := range []string{"parquet", "arrow"} {
		file := save(t, "rows."+format, must(written(t, e.SQL(variants), format, nil)))
		requireSame(t, e, e.Read("", nil, file), variants)
	}
	const plain = `SELECT * FROM VALUES (TIME'00:00', parse_json('{"a": [1.5, "x,\\"y"]}')),
		(TIME'23:59:59.999999', parse_json('"1"')), (NULL, parse_json('7')) AS rows(t, v)`
	for format, o := range map[string]options{"parquet": nil, "arrow": nil, "json": nil, "csv": {"header": "true"}} {
		file := save(t, "rows."+format, must(written(t, e.SQL(plain), format, o)))
		requireSame(t, e, e.Read("", options{"schema": "t time, v variant"}, file), plain)
	}
	for _, format := range []string{"orc", "avro"} {
		for column, name := range map[string]string{"t": "time(6)", "v": "variant"} {
			_, err := written(t, e.SQL(plain).Select(column), format, nil)
			requireError(t, err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", "`"+column+"` is "+name)
		}
	}
}

func TestAStructOfAVariantsPartsIsReadAsOneIfDeclaredSo(t *testing.T) {
	e := newEngine(t)
	read := func(value string) frame.DataFrame {
		parts := e.SQL("SELECT named_struct('value', X'" + value + "', 'metadata', X'010000') v")
		return e.Read("", options{"schema": "v variant"}, save(t, "v.parquet", must(written(t, parts, "parquet", nil))))
	}
	requireRows(t, read("0C2A").SelectExpr("v::int"), [][]any{{42}})
	_, err := rowsOf(t, read("0C"))
	requireError(t, err, "v.parquet", "variant are damaged")
}

func TestADamagedVariantInAFileIsAnError(t *testing.T) {
	e := newEngine(t)
	content := must(written(t, e.SQL("SELECT 'marker'::variant v"), "arrow", nil))
	const shortStringOf = "\x19marker"
	_, err := rowsOf(t, e.Read("", nil, save(t, "v.arrow", strings.Replace(content, shortStringOf, "\x1dmarker", 1))))
	requireError(t, err, "variant are damaged")
}

func TestSparkAndKeelReadEachOthersVariantsAndTimes(t *testing.T) {
	python, e, folder := sparkPython(t), newEngine(t), t.TempDir()
	t.Setenv("TZ", "UTC")
	in := func(name string) string { return filepath.Join(folder, name) }
	table := func(name string) string { return "parquet.`" + in(name) + "`" }
	const times = `SELECT t, CAST(t AS time(2)) coarse, array(t) list
		FROM VALUES (TIME'00:00'), (TIME'23:59:59.999999'), (NULL) AS rows(t)`
	must(e.SQL(variants).Write(t.Context(), in("keel")))
	must(e.SQL(times).Write(t.Context(), in("keel-times")))
	withTimes := options{"spark.sql.timeType.enabled": "true"}
	steps := []sparkStep{
		{Query: variants, Target: in("inferred")},
		{Query: variants, Target: in("whole"), Settings: options{"spark.sql.variant.writeShredding.enabled": "false"}},
		{Query: shreddable, Target: in("shredded")},
		{Query: asJSON(table("keel")), Target: in("spelled")},
		{Query: times, Target: in("times"), Settings: withTimes},
		{Query: "SELECT * FROM " + table("keel-times"), Target: in("copied-times"), Settings: withTimes},
	}
	for i := range steps {
		steps[i].Format = "parquet"
	}
	runSpark(t, python, folder, steps)
	want := asJSON("(" + variants + ")")
	for _, name := range []string{"inferred", "whole", "shredded"} {
		requireSame(t, e, e.SQL(asJSON(table(name))), want)
	}
	requireSame(t, e, e.Read("", nil, in("spelled")), want)
	for _, name := range []string{"times", "copied-times"} {
		requireRows(t, e.SQL("SELECT string(struct(*)), typeof(coarse) FROM "+table(name)+" ORDER BY 1"), [][]any{
			{"{00:00:00, 00:00:00, [00:00:00]}", "time(2)"}, {"{23:59:59.999999, 23:59:59.99, [23:59:59.999999]}", "time(2)"},
			{"{null, null, [null]}", "time(2)"},
		})
	}
}
