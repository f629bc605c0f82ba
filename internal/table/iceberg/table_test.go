package iceberg_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

func editMetadata(t *testing.T, table string, change func(metadata object)) {
	t.Helper()
	name, metadata := only(t, table+"/metadata/*.metadata.json"), object{}
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(name))))
	decoder.UseNumber()
	check(t, decoder.Decode(&metadata))
	change(metadata)
	writeFile(name, must(json.Marshal(metadata)))
}

func TestSnapshotsAreFoundByIDNameAndTime(t *testing.T) {
	e := sparksTables(t)
	var first, second any
	editMetadata(t, "orders", func(metadata object) {
		snapshots := metadata["snapshots"].([]any)
		first, second = snapshots[0].(object)["snapshot-id"], snapshots[1].(object)["snapshot-id"]
		// At the third second, the table was rolled back for a while.
		metadata["snapshot-log"] = []object{
			{"timestamp-ms": 1000, "snapshot-id": first}, {"timestamp-ms": 2000, "snapshot-id": second},
			{"timestamp-ms": 3000, "snapshot-id": first}, {"timestamp-ms": 4000, "snapshot-id": second},
		}
	})
	check(t, e.Exec(t.Context(), "CREATE TABLE o USING iceberg LOCATION 'orders'"))
	check(t, e.ReadParquet("orders").CreateOrReplaceTempView("v"))
	table := e.IcebergTable("orders")
	with := func(key string, value any) frame.DataFrame {
		return e.Read("iceberg", map[string]string{key: fmt.Sprint(value)}, "orders")
	}
	requireState := func(df frame.DataFrame, columns int, ids ...string) {
		t.Helper()
		requireRows(t, df.Select("id"), ids...)
		if got := must(df.Schema(t.Context())); len(got) != columns {
			t.Errorf("got the columns %s, want %d", got, columns)
		}
	}
	for _, old := range []frame.DataFrame{
		table.ReadSnapshot(must(first.(json.Number).Int64())), table.ReadRef("audited"), table.ReadAsOf(time.UnixMilli(1999)),
		with("versionAsOf", first), with("versionAsOf", "audited"), with("snapshot-id", first), with("tag", "audited"),
		with("as-of-timestamp", 1000), with("timestampAsOf", "1970-01-01 00:00:03.5"),
		e.SQL(fmt.Sprint("SELECT * FROM iceberg.`orders` VERSION AS OF ", first)),
		e.SQL("SELECT * FROM o TIMESTAMP AS OF '1970-01-01 00:00:03'"), e.SQL("SELECT * FROM v VERSION AS OF 'audited'"),
	} {
		requireState(old, 3, "1", "2")
	}
	for _, current := range []frame.DataFrame{
		table.Read(), table.ReadRef("main"), with("branch", "main"), with("as-of-timestamp", 2000), e.SQL("TABLE o"),
		e.Read("", nil, only(t, "orders/metadata/*.metadata.json")), e.SQL("TABLE v"),
	} {
		requireState(current, 4, "1", "2", "3")
	}
	requireRefusal(t, table.ReadSnapshot(77), "TABLE_VERSION_NOT_FOUND", "ID 77")
	requireRefusal(t, table.ReadRef("Audited"), "TABLE_VERSION_NOT_FOUND", "audited, main")
	requireRefusal(t, table.ReadRef(""), "needs the name")
	requireRefusal(t, table.ReadAsOf(time.UnixMilli(999)), "TABLE_VERSION_NOT_FOUND", "00:00:01 UTC")
	requireRefusal(t, with("snapshot-id", "audited"), "whole number")
	requireRefusal(t, with("start-snapshot-id", first), "start-snapshot-id")
	requireRefusal(t, e.Read("", map[string]string{"tag": "audited", "versionAsOf": "1"}, "orders"), "excludes")
	requireRefusal(t, e.Read("parquet", map[string]string{"tag": "x"}, only(t, "imported/plain/part=0/*")), "tag")
	requireRefusal(t, e.SQL("SELECT * FROM table_changes('o', 1)"), "UNSUPPORTED_FEATURE", "changes")

	described := e.Expr("concat_ws(' ', refs, operation, version, parent, is_current_ancestor)")
	requireRows(t, table.Snapshots().Select(described, e.Expr("summary['added-records']")),
		fmt.Sprintf("audited append %v true 2", first), fmt.Sprintf("main append %v %v true 1", second, first))
	requireRows(t, e.SQL("DESCRIBE HISTORY o LIMIT 1").Select("version"), fmt.Sprint(second))
}

func TestAViewOfATableWithEqualityDeletesHasItsHistory(t *testing.T) {
	e := sparksTables(t)
	rows := e.ReadParquet("equality")
	check(t, rows.CreateOrReplaceTempView("whole"))
	requireRows(t, e.SQL("SELECT count(*) FROM whole VERSION AS OF 'local'"), "9")
	for _, other := range []frame.DataFrame{
		rows.Select("key"), rows.Limit(1),
		rows.Select("key", expr.Col("v").As("part"), expr.Col("part").As("v"), "s", "gone"),
		e.SQL("SELECT * FROM whole ANTI JOIN whole w ON whole.key = w.gone"), e.IcebergTable("equality").ReadRef("local"),
	} {
		check(t, other.CreateOrReplaceTempView("other"))
		requireRefusal(t, e.SQL("SELECT * FROM other VERSION AS OF 'local'"), "TIME_TRAVEL")
	}
}

func TestAFolderIsReadOnlyIfItShowsItsCurrentFile(t *testing.T) {
	b, e := newBuilder(t), newEngine(t)
	b.addManifest(0, 1, added(fileOf(b, dataRows, nil, []row{{}})))
	full := must(os.ReadFile(b.finish(nil) + "/metadata/v1.metadata.json"))
	empty := must(os.ReadFile(b.finish(object{"current-snapshot-id": -1}) + "/metadata/v1.metadata.json"))
	for _, c := range []struct {
		older, newest, hint string
		isRefused           bool
	}{
		{older: "v9", newest: "v10"},
		{older: "v9", newest: "v10", hint: "9"},
		{newest: "00003-ab"},
		{older: "00002-ff", newest: "00003-ab", hint: "3\n"},
		{older: "00002-ff", newest: "00003-ab", hint: "00003-ab"},
		{older: "00002-ff", newest: "00003-ab", isRefused: true},
		{older: "00002-ff", newest: "00003-ab", hint: "2", isRefused: true},
		{older: "v9", newest: "00000-ab", hint: "9", isRefused: true},
	} {
		folder := t.TempDir()
		newest := folder + "/metadata/" + c.newest + ".metadata.json"
		writeFile(newest, full)
		if c.older != "" {
			writeFile(folder+"/metadata/"+c.older+".metadata.json", empty)
		}
		if c.hint != "" {
			writeFile(folder+"/metadata/version-hint.text", []byte(c.hint))
		}
		if c.isRefused {
			requireRefusal(t, e.ReadParquet(folder), "AMBIGUOUS_TABLE_VERSION", newest)
			folder = newest
		}
		requireRows(t, e.ReadParquet(folder).Select("serial"), "0")
	}
	requireRefusal(t, e.IcebergTable(t.TempDir()).Read(), "PATH_NOT_FOUND", "not an Iceberg table")
	requireRefusal(t, e.IcebergTable(b.folder+"/v1.metadata.json").Read(), "PATH_NOT_FOUND")
}

func TestFormatVersion1MayLackItsLists(t *testing.T) {
	b := newBuilder(t)
	first := b.addManifest(0, 0, added(fileOf(b, dataRows, nil, []row{{Part: new("in the file")}})))
	second := b.addManifest(1, 0, added(fileOf(b, dataRows, new("in the manifest"), []row{{}})))
	snapshot := func(manifests ...any) []object { return []object{{"snapshot-id": 7, "manifests": manifests}} }
	changes := object{
		"format-version": 1, "schemas": nil, "current-schema-id": nil, "schema": object{"fields": columns},
		"snapshots": snapshot(first["manifest_path"], second["manifest_path"]),
	}
	e := newEngine(t)
	requireRows(t, e.IcebergTable(b.finish(changes)).Read().Select("part"), "in the file", "in the manifest")
	maps.Copy(changes, object{"partition-specs": nil, "partition-spec": []object{}})
	changes["snapshots"] = snapshot(first["manifest_path"])
	requireRows(t, e.IcebergTable(b.finish(changes)).Read().Select("part"), "in the file")
}

func TestNothingChangesATable(t *testing.T) {
	e := sparksTables(t)
	contents := func() map[string]string {
		all := map[string]string{}
		check(t, fs.WalkDir(os.DirFS("."), "orders", func(name string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(name) // a folder has none
			all[name] = string(content)
			return err
		}))
		return all
	}
	before := contents()
	check(t, e.Exec(t.Context(), "CREATE TABLE o USING iceberg LOCATION 'orders'"))
	check(t, e.ReadParquet("orders").CreateOrReplaceTempView("v"))
	for _, statement := range []string{
		"INSERT INTO %s SELECT * FROM o", "INSERT OVERWRITE %s SELECT * FROM o", "DELETE FROM %s", "UPDATE %s SET id = 1",
		"MERGE INTO %s t USING o s ON t.id = s.id WHEN MATCHED THEN DELETE", "TRUNCATE TABLE %s", "OPTIMIZE %s",
		"VACUUM %s", "RESTORE TABLE %s TO VERSION AS OF 1",
	} {
		for _, name := range []string{"o", "iceberg.`orders`"} {
			requireError(t, e.Exec(t.Context(), fmt.Sprintf(statement, name)), "UNSUPPORTED_FEATURE", "Iceberg")
		}
	}
	for _, statement := range []string{
		"DELETE FROM v", "ALTER TABLE o ADD COLUMNS (z int)", "ALTER TABLE o DROP COLUMN note",
		"ALTER TABLE o SET TBLPROPERTIES ('a' = 'b')", "CREATE TABLE n (id int) USING iceberg", "CREATE TABLE n LIKE o",
		"CREATE OR REPLACE TABLE o USING iceberg LOCATION 'orders' AS SELECT 1 AS id",
		"CREATE OR REPLACE TABLE o USING parquet LOCATION 'orders' AS SELECT 1 AS id",
		"INSERT OVERWRITE DIRECTORY 'orders' USING csv SELECT 1",
		"INSERT OVERWRITE DIRECTORY 'orders/data' USING parquet SELECT 1 a",
		"INSERT OVERWRITE DIRECTORY 'new' USING iceberg SELECT 1 a",
		"CREATE TABLE n USING delta LOCATION 'orders' AS SELECT 1 a",
	} {
		requireError(t, e.Exec(t.Context(), statement), "Iceberg")
	}
	_, err := e.VersionedTable("orders").Vacuum(t.Context(), 0)
	requireError(t, err, "Iceberg")
	check(t, e.Exec(t.Context(), "ALTER TABLE o RENAME TO p; DROP TABLE p"))
	if !maps.Equal(contents(), before) {
		t.Error("the table's folder has changed")
	}
}

func TestTheCatalogShowsWhatTheMetadataSays(t *testing.T) {
	e := sparksTables(t)
	check(t, e.Exec(t.Context(), "CREATE TABLE e USING iceberg LOCATION 'empty'"))
	requireRows(t, e.SQL("DESCRIBE e").Select("col_name", "data_type"), "id int", "v string")
	comment := e.SQL("DESCRIBE EXTENDED e").Filter(expr.Col("col_name").Eq("Comment"))
	requireRows(t, comment.Select("data_type"), "nothing yet")
	shown := must(frame.Collect[[]any](t.Context(), e.SQL("SHOW CREATE TABLE e")))[0][0].(string)
	check(t, e.Exec(t.Context(), "DROP TABLE e;"+shown))
	editMetadata(t, "empty", func(metadata object) { metadata["schemas"] = []object{schemaOf(0, column(3, "w", "date"))} })
	requireRows(t, e.SQL("DESCRIBE e").Select("col_name", "data_type"), "w date")
	requireError(t, e.Exec(t.Context(), "CREATE TABLE n (id int) USING iceberg LOCATION 'empty'"), "w date")
	requireError(t, e.Exec(t.Context(), "CREATE TABLE n USING iceberg LOCATION 'nowhere'"), "PATH_NOT_FOUND")
}
