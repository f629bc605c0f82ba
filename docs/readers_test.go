package docs

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// stock makes the table $t with a file for each row. Its folders need escapes, and one is that of null.
const stock = `CREATE TABLE $t USING organized PARTITIONED BY (shop) OPTIONS (key 'id', rowsPerFile 1) LOCATION '$t'
	AS SELECT * FROM VALUES (1, 10, 'a'), (2, 20, 'a'), (3, 30, 'b/c d'), (4, 40, NULL), (5, 50, 'gone') v(id, n, shop);
	MERGE INTO $t t USING VALUES (2, 21), (5, NULL), (6, 60) s(id, n) ON t.id = s.id
	WHEN MATCHED AND s.n IS NULL THEN DELETE WHEN MATCHED THEN UPDATE SET n = s.n
	WHEN NOT MATCHED THEN INSERT (id, n, shop) VALUES (s.id, s.n, 'b/c d');`

// readerCases has, for each table, the arguments of the commands that make it and the rows that it then has.
var readerCases = map[string]struct {
	commands [][]string
	rows     []string
}{
	// Neither the first file nor the last has the new column.
	"added": {
		[][]string{{"sql", stock + "ALTER TABLE $t ADD COLUMN note string; UPDATE $t SET note = 'x' WHERE id = 2"}},
		[]string{
			"id=1 n=10 note=None shop=a", "id=2 n=21 note=x shop=a", "id=3 n=30 note=None shop=b/c d",
			"id=4 n=40 note=None shop=None", "id=6 n=60 note=None shop=b/c d",
		},
	},
	"changed": {
		[][]string{{"sql", stock + `ALTER TABLE $t ADD COLUMN phone string; UPDATE $t SET phone = '555' WHERE id < 3;
			ALTER TABLE $t RENAME COLUMN n TO units; ALTER TABLE $t DROP COLUMN phone;
			ALTER TABLE $t ALTER COLUMN units TYPE bigint; UPDATE $t SET units = 5000000000 WHERE id = 2`}},
		[]string{
			"id=1 shop=a units=10", "id=2 shop=a units=5000000000", "id=3 shop=b/c d units=30", "id=4 shop=None units=40",
			"id=6 shop=b/c d units=60",
		},
	},
	"adopted": {
		[][]string{
			{"sql", `CREATE TABLE $t (id int, n int, shop string) USING parquet PARTITIONED BY (shop) LOCATION '$t';
				INSERT INTO $t VALUES (3, 30, 'a'), (1, 10, 'a'), (4, 40, 'b'); INSERT INTO $t VALUES (2, 20, 'a')`},
			{"adopt", "$t", "--key", "id"},
			{"sql", "MERGE INTO parquet.`$t` t USING VALUES (1, 11, 'a'), (5, 50, 'b') s(id, n, shop) ON t.id = s.id " +
				"WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"},
		},
		[]string{"id=1 n=11 shop=a", "id=2 n=20 shop=a", "id=3 n=30 shop=a", "id=4 n=40 shop=b", "id=5 n=50 shop=b"},
	},
	// Spark writes INT96, and Polars unsigned counts and large strings.
	"foreign": {
		[][]string{
			{"python", `import datetime, os, pyarrow as pa, pyarrow.parquet as pq
os.mkdir("$t")
for id in 1, 2:
    rows = {"id": [id], "at": [datetime.datetime(1969, 7, 20, 20, 17, 40, 5)], "n": pa.array([200], pa.uint8())}
    rows["text"] = pa.array(["x"], pa.large_string())
    pq.write_table(pa.table(rows), f"$t/{id}.parquet", use_deprecated_int96_timestamps=True)`},
			{"adopt", "$t", "--key", "id"},
			{"sql", "UPDATE parquet.`$t` SET n = 201 WHERE id = 2"},
		},
		[]string{"at=1969-07-20 20:17:40.000005 id=1 n=200 text=x", "at=1969-07-20 20:17:40.000005 id=2 n=201 text=x"},
	},
}

func TestOtherReadersOpenATable(t *testing.T) {
	python := os.Getenv("KEEL_TEST_READERS")
	if python == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" || testing.Short() {
		t.Skip("this needs KEEL_TEST_READERS, a Python with Spark, DuckDB, pyarrow and Polars, and is not short")
	} else if python == "" {
		t.Fatal("KEEL_TEST_READERS must name a Python with Spark, DuckDB, pyarrow and Polars, as .ci/run does")
	}
	t.Setenv("TZ", "America/New_York") // in UTC, a local time passes for an instant
	folder, tables := t.TempDir(), slices.Sorted(maps.Keys(readerCases))
	keel := filepath.Join(folder, "keel")
	run(t, ".", "go", "build", "-o", keel, "../cmd/keel")
	for name, c := range readerCases {
		for _, command := range c.commands {
			var args []string
			for _, arg := range command {
				args = append(args, strings.ReplaceAll(arg, "$t", name))
			}
			if args[0] == "python" {
				run(t, folder, python, "-c", args[1])
			} else {
				run(t, folder, keel, args...)
			}
		}
	}

	script, page := must(filepath.Abs("testdata/readers.py"))(t), must(filepath.Abs("other-readers.md"))(t)
	cmd := exec.CommandContext(t.Context(), python, append([]string{script, page}, tables...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = folder, &stderr
	output, err := cmd.Output()
	var got map[string]map[string][]string
	if err != nil || json.Unmarshal(output, &got) != nil {
		t.Fatalf("%v\n%s%s", err, output, &stderr)
	}
	for _, reader := range []string{"Spark", "DuckDB", "pyarrow", "Polars"} {
		for _, name := range tables {
			if rows, want := got[reader][name], readerCases[name].rows; !slices.Equal(rows, want) {
				t.Errorf("%s reads the table %s as\n%q, want\n%q", reader, name, rows, want)
			}
		}
	}
}
