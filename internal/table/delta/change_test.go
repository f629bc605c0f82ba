package delta_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/delta"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/table"
)

// desk is one table, whose statements and rows a test gives as text.
type desk struct {
	frame.DeltaTable
	t      *testing.T
	engine *frame.Engine
	path   string
	// meanwhile runs once, just before the next commit is proposed.
	meanwhile atomic.Pointer[func()]
}

func newDesk(t *testing.T, script string) *desk {
	t.Helper()
	d := &desk{t: t, path: filepath.ToSlash(t.TempDir())}
	d.engine = start(t, frame.WithStore("", testkit.Hooked{Before: func(operation, name string) error {
		if operation == "propose" && strings.HasSuffix(name, ".json") {
			if work := d.meanwhile.Swap(nil); work != nil {
				(*work)()
			}
		}
		return nil
	}}))
	d.DeltaTable = d.engine.DeltaTable(d.path)
	d.run(script)
	return d
}

// spell puts the table in the place of each {t}.
func (d *desk) spell(sql string) string { return strings.ReplaceAll(sql, "{t}", "delta.`"+d.path+"`") }

func (d *desk) run(script string) {
	d.t.Helper()
	run(d.t, d.engine, d.spell(script))
}

// gives takes the rows as in "{1, 5} {2, null}".
func (d *desk) gives(query, want string) {
	d.t.Helper()
	rows := d.engine.SQL(d.spell(query)).SelectExpr("string(struct(*)) AS row").OrderBy("row")
	if got := strings.Join(must(frame.Collect[string](d.t.Context(), rows))(d.t), " "); got != want {
		d.t.Fatalf("%s gave %s, want %s", query, got, want)
	}
}

func (d *desk) holds(want string) {
	d.t.Helper()
	d.gives("SELECT * FROM {t}", want)
}

func (d *desk) files() (names []string) {
	must(0, fs.WalkDir(os.DirFS(d.path), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))(d.t)
	return names
}

// refuses checks that a statement fails with some text, and leaves no trace.
func (d *desk) refuses(statement, text string) {
	d.t.Helper()
	before := d.files()
	if err := d.engine.Exec(d.t.Context(), d.spell(statement)); err == nil || !strings.Contains(err.Error(), text) {
		d.t.Fatalf("%s gave the error %v, want one with %q", statement, err, text)
	}
	requireItems(d.t, "the files after "+statement, d.files(), before)
}

// commitByHand makes the next version of lines as another program would write them.
func (d *desk) commitByHand(lines ...string) {
	commits := must(filepath.Glob(d.path + "/_delta_log/*.json"))(d.t)
	name := fmt.Sprintf("%s/_delta_log/%020d.json", d.path, len(commits))
	must(0, os.WriteFile(name, []byte(strings.Join(lines, "\n")+"\n"), 0o666))(d.t)
}

// declare gives the table columns that no statement of Keel's declares.
func (d *desk) declare(fields string) {
	schema := must(json.Marshal(`{"type":"struct","fields":[` + fields + `]}`))(d.t)
	d.commitByHand(`{"protocol":{"minReaderVersion":1,"minWriterVersion":4}}`, `{"metaData":{"id":"1",`+
		`"format":{"provider":"parquet"},"partitionColumns":[],"configuration":{},"schemaString":`+string(schema)+`}}`)
}

func (d *desk) result(sql string) table.Result {
	d.t.Helper()
	how := table.Feed{Key: []string{"id"}, OpColumn: "op"}
	return must(d.Apply(d.t.Context(), d.engine.SQL(sql), how))(d.t)
}

func TestAChangeDecodesOnlyItsRowGroups(t *testing.T) {
	delta.Shrink(t, 10, 1<<20)
	d := newDesk(t, "CREATE TABLE {t} USING delta AS SELECT id, 0 AS n FROM range(0, 300, 1, 3)")
	r := d.result("VALUES (115, 1, 'U'), (116, 1, 'D'), (1000, 1, 'I') AS v(id, n, op)")
	if r.FilesKept != 2 || r.FilesRewritten != 1 || r.FilesWritten != 2 || r.RowGroupsCopied != 9 {
		t.Errorf("got %+v", r)
	}
	d.gives("SELECT count(*), sum(id), sum(n) FROM {t}", fmt.Sprintf("{300, %d, 2}", 299*300/2-116+1000))

	// The other files are ruled out by their statistics, so they need not even be there.
	for _, name := range list.Filter(d.files(), func(name string) bool { return strings.HasSuffix(name, ".parquet") }) {
		rows := d.engine.ReadParquet(d.path + "/" + name).Filter(expr.Col("id").Eq(250))
		if must(rows.Count(t.Context()))(t) == 0 {
			must(0, os.Remove(d.path+"/"+name))(t)
		}
	}
	d.run("MERGE INTO {t} t USING (SELECT 250 AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = 7")
	d.gives("SELECT * FROM {t} WHERE id = 250", "{250, 7}")
}

func TestChangesOfAnyDensityKeepTheirPlaces(t *testing.T) {
	delta.Shrink(t, 1500, 1<<20)
	for _, every := range []int{1, 2, 7, 300} {
		d := newDesk(t, `CREATE TABLE {t} USING delta AS
			SELECT id, nullif(string(id % 3), '0') AS v FROM range(0, 5000, 1, 1)`)
		d.run(fmt.Sprintf(`MERGE INTO {t} t USING range(400, 4600, %d) s ON t.id = s.id
			WHEN MATCHED AND (t.id %% 5 = 0 OR t.id DIV 500 = 3) THEN DELETE
			WHEN MATCHED THEN UPDATE SET v = nullif('new ' || t.id %% 4, 'new 1')`, every))
		var want []string
		for id := range 5000 {
			v := []string{"null", "1", "2"}[id%3]
			if 400 <= id && id < 4600 && (id-400)%every == 0 {
				if id%5 == 0 || id/500 == 3 {
					continue
				}
				v = []string{"new 0", "null", "new 2", "new 3"}[id%4]
			}
			want = append(want, fmt.Sprintf("{%d, %s}", id, v))
		}
		got := must(frame.Collect[string](t.Context(), d.Read().SelectExpr("string(struct(*))")))(t)
		requireItems(t, fmt.Sprint("one in ", every), got, want)
	}
}

// The table is Spark's, and its files have deletion vectors. The rows that it has before are checked elsewhere.
func TestAChangeBringsNoDeletedRowBack(t *testing.T) {
	d := &desk{t: t, engine: start(t), path: sparkTable(t, "deletion_vectors")}
	rows := func(query string) []string {
		return must(frame.Collect[string](t.Context(), d.engine.SQL(d.spell(query+" ORDER BY 1"))))(t)
	}
	want := rows("SELECT concat(id, v, if(id % 3 > 0, '+', '')) FROM {t}")
	d.run("UPDATE {t} SET v = v || '+' WHERE id % 3 > 0")
	requireItems(t, "the rows", rows("SELECT concat(id, v) FROM {t}"), want)
}

func TestAChangeThatDoesNotAddUpIsRefused(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta AS SELECT id FROM range(0, 5, 1, 1)")
	first := d.path + "/_delta_log/00000000000000000000.json"
	commit := strings.Replace(string(must(os.ReadFile(first))(t)), `numRecords\":5`, `numRecords\":6`, 1)
	must(0, os.WriteFile(first, []byte(commit), 0o666))(t)
	d.refuses("DELETE FROM {t} WHERE id = 1", "its log counts 6 in the files to rewrite, which hold 5")
}

func TestEveryWayOfAddingRowsKeepsTheConstraints(t *testing.T) {
	d := newDesk(t, `CREATE TABLE {t} (id INT NOT NULL, n INT, v VARCHAR(2), p STRING NOT NULL)
		USING delta PARTITIONED BY (p);
		ALTER TABLE {t} ADD CONSTRAINT counted CHECK (n >= 0);
		INSERT INTO {t} VALUES (1, 1, 'a', 'x')`)
	for row, text := range map[string]string{
		"2, -1, 'a', 'x'": "counted", "2, NULL, 'a', 'x'": "counted", "NULL, 1, 'a', 'x'": "NOT NULL",
		"2, 1, 'abc', 'x'": "too long", "2, 1, 'a', ''": "NOT NULL",
	} {
		source := "(SELECT * FROM VALUES (" + row + "), (3, 3, 'b', 'y') AS v(id, n, v, p))"
		d.refuses("INSERT INTO {t} "+source, text)
		d.refuses("INSERT OVERWRITE {t} "+source, text)
		d.refuses("INSERT INTO {t} REPLACE WHERE id IS NULL OR id > 0 "+source, text)
		d.refuses("MERGE INTO {t} USING "+source+" s ON false WHEN NOT MATCHED THEN INSERT *", text)
		d.refuses("MERGE INTO {t} USING "+source+" s ON s.p <> 'y' WHEN MATCHED THEN UPDATE SET *", text)
	}
	d.refuses("UPDATE {t} SET n = n - 2", "a row has n=-1")
	d.refuses("INSERT INTO {t} REPLACE WHERE p = 'x' VALUES (2, 2, 'a', 'y')", "all new rows must meet")
	d.holds("{1, 1, a, x}")
}

func TestGeneratedColumnsAndNestedNullsAreEnforced(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} (n INT) USING delta")
	d.declare(`{"name":"n","type":"integer","nullable":true,"metadata":{}},
		{"name":"twice","type":"integer","nullable":true,"metadata":{"delta.generationExpression":"2 * n"}},
		{"name":"l","nullable":true,"metadata":{},"type":{"type":"array","containsNull":false,"elementType":
			{"type":"struct","fields":[{"name":"x","type":"integer","nullable":false,"metadata":{}}]}}}`)
	d.run("INSERT INTO {t} (n) VALUES (1); INSERT INTO {t} VALUES (2, 4, array(named_struct('x', 1)))")
	d.refuses("INSERT INTO {t} VALUES (3, 7, NULL)", "is generated as 2 * n")
	d.refuses("UPDATE {t} SET twice = 5", "is generated as 2 * n")
	d.refuses("INSERT INTO {t} VALUES (3, 6, array(NULL))", "NOT NULL")
	d.refuses("INSERT INTO {t} VALUES (3, 6, array(named_struct('x', NULL)))", "NOT NULL")
	d.run("UPDATE {t} SET n = 5 WHERE n = 1")
	d.run("MERGE INTO {t} USING (SELECT 6 AS n, NULL AS l) ON false WHEN NOT MATCHED THEN INSERT *")
	d.run("APPLY CHANGES INTO {t} FROM (SELECT 7 AS n, NULL AS l) OPTIONS (key 'n', upsert true)")
	d.holds("{2, 4, [{1}]} {5, 10, null} {6, 12, null} {7, 14, null}")
}

func TestACharThatWasStoredShortIsPadded(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta AS VALUES 'a', 'b', 'c' AS v(c)")
	d.declare(`{"name":"c","type":"string","nullable":true,"metadata":{"__CHAR_VARCHAR_TYPE_STRING":"char(3)"}}`)
	d.gives("SELECT c || '.' FROM {t} WHERE c = 'a'", "{a  .}")
	d.run("CREATE TEMP VIEW v AS SELECT * FROM {t}; DELETE FROM v WHERE c = 'b'")
	d.holds("{a  } {c  }")
}

func TestOnlyACommitInWhatAChangeReadStartsItAgain(t *testing.T) {
	const merge = "MERGE INTO {t} t USING (SELECT 3 AS id, 0 AS n, 'a' AS p) s ON t.id = s.id " +
		"WHEN MATCHED THEN UPDATE SET n = t.n + 1 WHEN NOT MATCHED THEN INSERT *"
	const insertInA, updateInB = "INSERT INTO {t} VALUES (3, 5, 'a')", "UPDATE {t} SET n = 9 WHERE id = 2"
	for _, c := range []struct {
		own, other, want string
		restarts         bool
	}{
		{merge, "INSERT INTO {t} VALUES (3, 5, 'b')", "{1, 1, a} {2, 2, b} {3, 6, b}", true},
		{merge, "INSERT INTO {t} VALUES (4, 5, 'a')", "{1, 1, a} {2, 2, b} {3, 0, a} {4, 5, a}", false},
		{"DELETE FROM {t} WHERE p = 'a'", insertInA, "{2, 2, b}", true},
		{"DELETE FROM {t} WHERE p = 'a'", updateInB, "{2, 9, b}", false},
		{"INSERT OVERWRITE {t} PARTITION (p = 'a') VALUES (7, 7)", insertInA, "{2, 2, b} {7, 7, a}", true},
		{"INSERT OVERWRITE {t} SELECT * FROM {t} WHERE id > 1", insertInA, "{2, 2, b} {3, 5, a}", true},
		{"INSERT INTO {t} SELECT max(id) + 1, 0, 'c' FROM {t}", "UPDATE {t} SET id = 8 WHERE id = 2",
			"{1, 1, a} {8, 2, b} {9, 0, c}", true},
		{"UPDATE {t} SET n = (SELECT max(n) FROM {t}) WHERE p = 'a'", updateInB, "{1, 9, a} {2, 9, b}", true},
		{"OPTIMIZE {t}; INSERT INTO {t} VALUES (3, 3, 'a')", "DELETE FROM {t}", "{3, 3, a}", false},
	} {
		d := newDesk(t, "CREATE TABLE {t} USING delta PARTITIONED BY (p) AS VALUES (1, 1, 'a'), (2, 2, 'b') AS v(id, n, p)")
		other := start(t)
		d.meanwhile.Store(new(func() { run(t, other, d.spell(c.other)) }))
		d.run(c.own)
		d.holds(c.want)
		d.gives("SELECT readVersion FROM (DESCRIBE HISTORY {t}) WHERE version = 2",
			fmt.Sprintf("{%d}", vector.Bit(c.restarts)))
	}
}

func TestANewTableNeedsAFolderWithNoOtherData(t *testing.T) {
	d := newDesk(t, "SELECT 1")
	must(d.engine.Range(0, 2).SelectExpr("id", "1 AS p").Write(t.Context(), d.path, frame.PartitionBy("p")))(t)
	d.refuses("CREATE TABLE {t} USING delta AS SELECT 1 AS n", "needs an empty folder")
}

func TestMergeSchemaAddsFieldsAtAnyDepth(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta AS SELECT named_struct('a', 1) AS s, array(named_struct('x', 1)) AS l")
	rows := d.engine.SQL("SELECT array(named_struct('y', 2)) AS l, named_struct('b', 3) AS s, 4 AS n")
	must(rows.Write(t.Context(), d.path, frame.Append(), frame.WriterOptions(map[string]string{"mergeSchema": "true"})))(t)
	d.holds("{{1, null}, [{1, null}], null} {{null, 3}, [{null, 2}], 4}")
	d.run("UPDATE {t} SET n = 0; OPTIMIZE {t}")
	d.holds("{{1, null}, [{1, null}], 0} {{null, 3}, [{null, 2}], 0}")
}

func TestKeysAndRulesGoByValuesAsTheyAreStored(t *testing.T) {
	d := newDesk(t, `CREATE TABLE {t} (c CHAR(3), v VARCHAR(2), p STRING, n INT) USING delta PARTITIONED BY (c, p);
		ALTER TABLE {t} ADD CONSTRAINT known CHECK (c IN ('a', 'b'))`)
	upsert := func(row string) string {
		return "APPLY CHANGES INTO {t} FROM (VALUES (" + row + ") AS v(c, v, p, n)) OPTIONS (key 'c, v, p', upsert true);"
	}
	d.run(upsert("'a', 'xy', 'p', 1") + upsert("'a', 'xy ', 'p', 2"))
	d.holds("{a  , xy, p, 2}")
	d.refuses(upsert("'a', 'xy', '', 3"), "never null")
	d.run("INSERT INTO {t} REPLACE WHERE c = 'a' VALUES ('a', 'z', 'q', 4)")
	d.holds("{a  , z, q, 4}")
}

func TestNotNullInsideAListChecksTheRows(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta AS SELECT array(named_struct('p', int(NULL), 'q', 1)) AS items")
	d.refuses("ALTER TABLE {t} ALTER COLUMN items.element.p SET NOT NULL", "1 row")
	d.run("ALTER TABLE {t} ALTER COLUMN items.element.q SET NOT NULL")
}

func TestARewriteKeepsAPartitionThatNamesNoZone(t *testing.T) {
	d := newDesk(t, `SET TIME ZONE 'UTC'; CREATE TABLE {t} USING delta PARTITIONED BY (at) AS
		SELECT id, TIMESTAMP'2024-01-01 12:00:00' AS at FROM range(3)`)
	first := d.path + "/_delta_log/00000000000000000000.json"
	commit := strings.ReplaceAll(string(must(os.ReadFile(first))(t)), "01T12:00:00.000000Z", "01 12:00:00")
	must(0, os.WriteFile(first, []byte(commit), 0o666))(t)
	d.run("SET TIME ZONE 'America/New_York'; DELETE FROM {t} WHERE id = 0; OPTIMIZE {t}; SET TIME ZONE 'UTC'")
	d.holds("{1, 2024-01-01 12:00:00} {2, 2024-01-01 12:00:00}")
}

func TestAPartitionKeepsTheSignOfItsZero(t *testing.T) {
	for _, kind := range []string{"float", "double"} {
		d := newDesk(t, "CREATE TABLE {t} (id int, p "+kind+") USING delta PARTITIONED BY (p);"+
			"INSERT INTO {t} VALUES (1, double('-0.0')), (2, 0), (3, double('-0.0')), (4, double('NaN')), (5, NULL)")
		d.holds("{1, -0.0} {2, 0.0} {3, -0.0} {4, NaN} {5, null}")
		d.run("UPDATE {t} SET p = -p WHERE id <> 3; OPTIMIZE {t}")
		d.holds("{1, 0.0} {2, -0.0} {3, -0.0} {4, NaN} {5, null}")
		d.gives("SELECT id FROM {t} WHERE p = 0", "{1} {2} {3}")
	}
}

func TestAReplacedTableStaysADeltaTableInItsFolder(t *testing.T) {
	d := newDesk(t, "SELECT 1")
	d.engine = start(t, frame.WithSetting("spark.sql.warehouse.dir", d.path))
	d.run("CREATE TABLE m USING delta AS SELECT 1 AS a; CREATE OR REPLACE TABLE m AS SELECT 2 AS b")
	d.gives("SELECT * FROM m, m VERSION AS OF 0 AS old", "{2, 1}")
	for _, other := range []string{"USING parquet", "LOCATION '" + d.path + "/m'", "LOCATION '" + d.path + "/other'"} {
		d.refuses("CREATE OR REPLACE TABLE m "+other+" AS SELECT 3 AS c", "drop it first")
	}
}

func TestAVacuumKeepsAFileWhoseRemovalHasNoTime(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta AS SELECT 1 AS a")
	file := list.Filter(d.files(), func(name string) bool { return strings.HasSuffix(name, ".parquet") })[0]
	d.age(30 * 24 * time.Hour)
	d.commitByHand(`{"remove":{"path":"` + file + `","dataChange":true}}`)
	d.run("VACUUM {t}")
	d.gives("SELECT * FROM {t} VERSION AS OF 0", "{1}")
}
