package formattest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// allAnnotations are those of the files named "annotated".
const allAnnotations = "at:TIME id:UUID lookup.value:UUID millis:TIME records.at:TIME records.id:UUID"

// requireAnnotations has parquet-go list the TIME and UUID columns of each data file below a folder.
func requireAnnotations(t *testing.T, folder, want string) {
	t.Helper()
	names := slices.Concat(must(filepath.Glob(folder+"/*.parquet")), must(filepath.Glob(folder+"/[^_]*/*.parquet")))
	if len(names) == 0 {
		t.Fatalf("%s has no files", folder)
	}
	wrappers := strings.NewReplacer(".list.element", "", ".key_value", "")
	for _, name := range names {
		content := must(os.ReadFile(name))
		schema := must(parquet.OpenFile(bytes.NewReader(content), int64(len(content)))).Schema()
		var got []string
		for _, path := range schema.Columns() {
			leaf, _ := schema.Lookup(path...)
			if logical := leaf.Node.Type().LogicalType(); logical != nil {
				switch logical.Value.(type) {
				case *format.TimeType:
					got = append(got, wrappers.Replace(strings.Join(path, "."))+":TIME")
				case *format.UUIDType:
					got = append(got, wrappers.Replace(strings.Join(path, "."))+":UUID")
				}
			}
		}
		slices.Sort(got)
		if strings.Join(got, " ") != want {
			t.Fatalf("%s has the annotations %q, want %q", name, got, want)
		}
	}
}

func newEngineWith(t *testing.T, file string) *frame.Engine {
	t.Helper()
	e := newEngine(t, frame.WithSetting("keel.test.serializeStages", "true"))
	view := fmt.Sprintf("CREATE TEMPORARY VIEW t USING %s OPTIONS (path 'testdata/%s')", filepath.Ext(file)[1:], file)
	if err := run(t, e, view); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestOnlyColumnsThatPassUnchangedKeepTheirAnnotations(t *testing.T) {
	for _, file := range []string{"annotated.parquet", "annotated.arrow"} {
		e := newEngineWith(t, file)
		requireSame(t, e, e.SQL("SELECT hex(id) id, at, millis FROM t WHERE k = 1"),
			"SELECT repeat('10', 16) id, TIME'13:02:03.000456' at, TIME'01:02:03.004' millis")
		for query, want := range map[string]string{
			"SELECT * FROM t": allAnnotations,
			"SELECT id AS x, at AS y FROM t WHERE k < 3 ORDER BY k LIMIT 9":                     "x:UUID y:TIME",
			"SELECT r FROM t LATERAL VIEW explode(records) AS r":                                "r.at:TIME r.id:UUID",
			"WITH u AS (SELECT * FROM t) SELECT a.id, b.at FROM u a JOIN u b USING (k)":         "at:TIME id:UUID",
			"SELECT DISTINCT id FROM t":                                                         "id:UUID",
			"SELECT id, row_number() OVER (ORDER BY k) n FROM t":                                "id:UUID",
			"SELECT id, at FROM t UNION ALL SELECT NULL, millis FROM t":                         "at:TIME id:UUID",
			"SELECT id, at FROM t UNION ALL SELECT plain, at FROM t":                            "at:TIME",
			"SELECT concat(id, id) id, at - TIME'00:00' at FROM t":                              "",
			"SELECT plain id, coalesce(id, X'00') b, concat(records.id, array(X'00')) c FROM t": "",

			"SELECT records[0].id a, records.at b, lookup['a'] c, struct(id) d FROM t": "a:UUID b:TIME c:UUID d.id:UUID",
		} {
			t.Run(file+" "+query, func(t *testing.T) {
				folder := t.TempDir()
				must(e.SQL(query).Coalesce(1).Write(t.Context(), folder))
				requireAnnotations(t, folder, want)
				requireSame(t, e, e.ReadParquet(folder), query)
			})
		}
	}
}

func TestEachKindOfCopyKeepsAnnotations(t *testing.T) {
	e, folder := newEngineWith(t, "annotated.parquet"), t.TempDir()
	must(e.SQL("SELECT * FROM t").Cache().Write(t.Context(), folder+"/cached"))
	must(e.SQL("SELECT * FROM t").Write(t.Context(), folder+"/arrow", frame.Format("arrow")))
	must(e.Read("arrow", nil, folder+"/arrow").Write(t.Context(), folder+"/back"))
	err := run(t, e, strings.ReplaceAll(`
		INSERT OVERWRITE DIRECTORY '@/split/{k}' USING parquet SPLIT BY (k) SELECT * FROM t;
		CREATE TABLE made USING parquet PARTITIONED BY (k) LOCATION '@/made' AS SELECT * FROM t;
		INSERT INTO made SELECT * FROM made;
		CREATE TABLE again USING parquet LOCATION '@/again' AS SELECT * FROM made`, "@", folder))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"cached", "back", "split", "made", "again"} {
		requireAnnotations(t, folder+"/"+name, allAnnotations)
	}
	requireSame(t, e, e.ReadParquet(folder+"/back"), "SELECT * FROM t")
	// The bounds of UUIDs are unsigned, so neither value is skipped.
	requireRows(t, e.ReadParquet(folder+"/back").Filter(e.Expr("id = unhex(repeat('10', 16))")).Select("k"), [][]any{{1}})
	requireRows(t, e.ReadParquet(folder+"/back").Filter(e.Expr("id = unhex(repeat('F0', 16))")).Select("k"), [][]any{{2}})
}

func TestAnAnnotationIsKeptIfAllFilesWithTheColumnHaveIt(t *testing.T) {
	e, folder := newEngineWith(t, "annotated.parquet"), t.TempDir()
	for i, query := range []string{"SELECT k FROM t", "SELECT at, id FROM t", "SELECT plain id FROM t"} {
		must(e.SQL(query).Write(t.Context(), fmt.Sprint(folder, "/in/", i)))
	}
	must(e.ReadParquet(folder+"/in/*").Write(t.Context(), folder+"/out"))
	requireAnnotations(t, folder+"/out", "at:TIME")
}

func TestAnOrganizedTableKeepsAnnotationsThroughItsChanges(t *testing.T) {
	e, ctx, folder := newEngineWith(t, "annotated.parquet"), t.Context(), t.TempDir()
	book, layout := e.OrganizedTable(folder+"/book"), table.Layout{Key: []string{"k"}, RowsPerFile: 2}
	// The table holds `at` as an interval, as those of the last release do, and is then given times.
	const columns = "k bigint, id binary, at interval day to second"
	must(e.Read("", options{"schema": columns}, "testdata/annotated.parquet").Organize(ctx, folder+"/book", layout))
	must(book.Apply(ctx, e.SQL("SELECT * FROM t"), table.Feed{Upsert: true, AddColumns: true}))
	must(book.Apply(ctx, e.SQL("SELECT * FROM t").WithColumn("k", e.Expr("k + 3")), table.Feed{Upsert: true}))
	must(book.Delete(ctx, e.Expr("k IN (1, 4)")))
	if err := os.RemoveAll(folder + "/book/_keel"); err != nil {
		t.Fatal(err)
	}
	must(book.Rebuild(ctx))
	must(book.Update(ctx, e.Expr("k = 2"), map[string]expr.Expr{"at": e.Expr("INTERVAL '1' HOUR")}))
	requireAnnotations(t, folder+"/book", allAnnotations)
	must(book.Read().Write(ctx, folder+"/copy"))
	requireAnnotations(t, folder+"/copy", allAnnotations)

	_, err := book.Update(ctx, e.Expr("k = 2"), map[string]expr.Expr{"id": e.Expr("X'00'")})
	requireError(t, err, "`id` holds UUIDs")
	_, err = book.Update(ctx, e.Expr("k = 2"), map[string]expr.Expr{"at": e.Expr("INTERVAL '25' HOUR")})
	requireError(t, err, "`at` holds times of day")
	requireRows(t, book.Read().OrderBy("k").SelectExpr("k", "length(id)"), [][]any{{2, 16}, {3, nil}, {5, 16}, {6, nil}})
}

func TestNanosecondsAreNotLostInACopy(t *testing.T) {
	for _, file := range []string{"nanoseconds.parquet", "nanoseconds.arrow", "int96.parquet"} {
		e := newEngineWith(t, file)
		requireRows(t, e.SQL("SELECT unix_micros(fine) FROM t"), [][]any{{1000002}, {nil}})
		refused := []string{
			"SELECT fine FROM t", "SELECT nested FROM t", "SELECT explode(nested.at) FROM t", "SELECT max(fine) FROM t",
			"SELECT timestamp(coalesce(fine, whole)) FROM t", "SELECT whole FROM t UNION SELECT fine FROM t",
			"WITH u AS (SELECT k, fine FROM t) SELECT b.fine FROM u a JOIN u b USING (k) WHERE a.fine IS NOT NULL",
		}
		if file != "int96.parquet" {
			refused = append(refused, "SELECT local FROM t", "SELECT clock FROM t")
		}
		for _, query := range refused {
			t.Run(file+" "+query, func(t *testing.T) {
				_, err := written(t, e.SQL(query), "json", nil)
				requireError(t, err, file, "nanoseconds", "truncateNanoseconds=true")
			})
		}
		for _, query := range []string{
			"SELECT whole FROM t", "SELECT k FROM t WHERE fine > timestamp_micros(0)",
			"SELECT date(fine), date_trunc('microsecond', fine) FROM t",
		} {
			folder := t.TempDir()
			must(e.SQL(query).Write(t.Context(), folder))
			requireSame(t, e, e.ReadParquet(folder), query)
		}
		folder := t.TempDir()
		must(e.Read("", options{"truncateNanoseconds": "true"}, "testdata/"+file).Write(t.Context(), folder))
		requireRows(t, e.ReadParquet(folder).SelectExpr("unix_micros(fine)"), [][]any{{1000002}, {nil}})
	}
}

func TestNanosecondsAreNotLostOnTheWayIntoATable(t *testing.T) {
	e, folder := newEngineWith(t, "nanoseconds.parquet"), t.TempDir()
	fine, layout := e.SQL("SELECT k, fine at FROM t"), table.Layout{Key: []string{"k"}}
	_, err := fine.Organize(t.Context(), folder, layout)
	requireError(t, err, "column `fine`", "nanoseconds")
	must(e.SQL("SELECT k, whole at FROM t").Organize(t.Context(), folder, layout))
	_, err = e.OrganizedTable(folder).Apply(t.Context(), fine, table.Feed{Upsert: true})
	requireError(t, err, "nanoseconds")
	_, err = fine.Cache().Write(t.Context(), t.TempDir())
	requireError(t, err, "nanoseconds")
	for _, script := range []string{
		"CREATE TABLE made USING parquet AS SELECT * FROM t",
		"CREATE TABLE declared (at timestamp_ntz) USING parquet; INSERT INTO declared SELECT fine FROM t",
		"MERGE INTO parquet.`" + folder + "` b USING t ON b.k = t.k WHEN MATCHED THEN UPDATE SET at = fine",
	} {
		requireError(t, run(t, e, script), "nanoseconds")
	}
}

func TestNanosecondsOfAProgramsRecordsAreNotLost(t *testing.T) {
	file := must(ipc.NewFileReader(bytes.NewReader(must(os.ReadFile("testdata/nanoseconds.arrow")))))
	df := newEngine(t).FromRecords(must(file.Record(0)))
	for _, column := range []string{"fine", "local", "clock", "nested"} {
		_, err := written(t, df.Select(column), "parquet", nil)
		requireError(t, err, "`"+column+"`", "nanoseconds")
	}
	rounded := df.SelectExpr("whole", "date_trunc('microsecond', fine) fine").Limit(1)
	text := must(written(t, rounded, "csv", options{"header": "false"}))
	if want := "1970-01-01T00:00:01.000002Z"; strings.Count(text, want) != 2 {
		t.Errorf("got %q, want %s twice", text, want)
	}
}
