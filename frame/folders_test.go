package frame_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/storage"
)

// tree makes a folder of files, given as name or as name:content. A file with no content holds its own name.
func tree(t *testing.T, files ...string) (root string) {
	t.Helper()
	root = t.TempDir()
	for _, file := range files {
		name, content, hasContent := strings.Cut(file, ":")
		if !hasContent {
			content = name
		}
		name = filepath.Join(root, name)
		requireNoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		requireNoError(t, os.WriteFile(name, []byte(content), 0o666))
	}
	return root
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func linesOf(e *frame.Engine, path string, options map[string]string) frame.DataFrame {
	return e.Read("text", options, path).Select("value").OrderBy("value")
}

func TestWhichFilesAreRows(t *testing.T) {
	const commitOfA = `v1` + "\n" + `{"path":"file:///elsewhere/t/a%20b","action":"add"}`
	e := startWatched(t)
	for _, c := range []struct {
		files        []string
		path, option string
		// want is the files that are read, or else words of the refusal.
		want    []string
		refusal string
	}{
		{files: []string{"t/a", "t/_delta_log/0.json"}, path: "t", refusal: "Delta Lake"},
		{files: []string{"t/p=1/a", "t/_delta_log/0.json"}, path: "t/p=1", refusal: "Delta Lake"},
		{files: []string{"t/a", "t/_delta_log/0.json"}, path: "t/*", refusal: "Delta Lake"},
		{files: []string{"t/x/a", "t/y/a", "t/y/_delta_log/0.json"}, path: "t", refusal: "Delta Lake"},
		{files: []string{"t/a", "t/_delta_log/0.json"}, path: "t/a", want: []string{"t/a"}},
		{files: []string{"t/a", "t/.hoodie/x"}, path: "t", refusal: "Hudi"},
		{files: []string{"t/data/a", "t/metadata/00001-ab12.metadata.json"}, path: "t/data", refusal: "Iceberg"},
		{files: []string{"t/data/a", "t/metadata/b"}, path: "t", want: []string{"t/data/a", "t/metadata/b"}},
		{files: []string{"t/p=1/base_0000002/a", "t/p=1/delta_0000001_0000001_0000/a"}, path: "t", refusal: "ACID"},
		{files: []string{"t/base_20240501/a"}, path: "t", want: []string{"t/base_20240501/a"}},
		{files: []string{"t/a b", "t/failed", "t/_spark_metadata/0:" + commitOfA}, path: "t", want: []string{"t/a b"}},
		{files: []string{
			"t/a b", "t/c", "t/_spark_metadata/9.compact:" + commitOfA, `t/_spark_metadata/8:v1` + "\n" + `{"path":"c"}`,
		}, path: "t", want: []string{"t/a b"}},

		{files: []string{"t/a", "t/old/a"}, path: "t", refusal: "recursiveFileLookup"},
		{files: []string{"t/p=1/a", "t/old/p=1/a"}, path: "t", refusal: "recursiveFileLookup"},
		{files: []string{"t/a", "t/old/a"}, path: "t", option: "recursiveFileLookup=false", want: []string{"t/a"}},
		{files: []string{"t/a", "t/old/a"}, path: "t", option: "recursiveFileLookup=true", want: []string{"t/a", "t/old/a"}},
		{files: []string{"t/a", "t/old/a"}, path: "t/**", want: []string{"t/a", "t/old/a"}},
		{files: []string{"t/a", "t/HIVE_UNION_SUBDIR_1/a"}, path: "t", want: []string{"t/HIVE_UNION_SUBDIR_1/a", "t/a"}},
		{files: []string{"t/a", "t/old/_hidden"}, path: "t", want: []string{"t/a"}},
		{files: []string{"t/x/a", "t/y/a", "t/empty:"}, path: "t", want: []string{"t/x/a", "t/y/a"}},

		{files: []string{"t/a"}, path: "t", option: "pathGlobFiltr=b", refusal: "pathGlobFilter"},
		{files: []string{"t/a"}, path: "t", option: "timestampAsOf=2020-01-01", refusal: "timestampAsOf"},
		{files: []string{"t/a"}, path: "t", option: "modifiedAfter=yesterday noon", refusal: "modifiedAfter"},
	} {
		options := map[string]string{}
		if key, value, ok := strings.Cut(c.option, "="); ok {
			options[key] = value
		}
		got, err := frame.Collect[string](t.Context(), linesOf(e.Engine, tree(t, c.files...)+"/"+c.path, options))
		if !slices.Equal(got, c.want) || (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s of %q with %q: got %q and %v", c.path, c.files, c.option, got, err)
		}
	}
}

func TestFilesAreChosenByTheirTime(t *testing.T) {
	e, root := startWatched(t, "spark.sql.session.timeZone=Asia/Tokyo"), tree(t, "early", "late")
	noon := time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)
	requireNoError(t, os.Chtimes(root+"/early", noon, noon.Add(-time.Hour)))
	requireNoError(t, os.Chtimes(root+"/late", noon, noon.Add(time.Hour)))
	for option, want := range map[string]string{"modifiedAfter": "late", "modifiedBefore": "early"} {
		lines := linesOf(e.Engine, root, map[string]string{option: "2024-05-01T21:00:00"})
		requireSame(t, option, rowsAs[string](t, lines), []string{want})
	}
}

func TestSchemesAreNotFolders(t *testing.T) {
	e, root := startWatched(t), t.TempDir()
	t.Chdir(root)
	for _, url := range []string{"file:" + root + "/a", "file://" + root + "/b", "FILE://localhost" + root + "/c"} {
		succeed(e.Range(0, 1).Write(t.Context(), url))(t)
		requireSame(t, url, rowsAs[int64](t, e.ReadParquet(url)), []int64{0})
	}
	for _, url := range []string{"hdfs:/x", "dbfs:/x", "abfss://c@a/x", "file://other/x"} {
		_, err := e.Range(0, 1).Write(t.Context(), url)
		requireErrorClass(t, err, "UNSUPPORTED_FEATURE")
	}
	requireSame(t, "folders", len(succeed(os.ReadDir(root))(t)), 3)
}

func TestFolderNamesGiveBackTheirValues(t *testing.T) {
	e := startWatched(t)
	for value, want := range map[string]string{
		"'00123'": "string 00123", "'1e5'": "string 1e5", "'2024-05-01'": "string 2024-05-01", "'1.10'": "string 1.10",
		"true": "boolean true", "1.10": "decimal(3,2) 1.10", "float(0.1)": "float 0.1", "X'3031'": "binary 01",
		"12345678901234567890.5":                 "decimal(21,1) 12345678901234567890.5",
		"TIMESTAMP_NTZ '2024-03-31 02:30:00.25'": "timestamp_ntz 2024-03-31 02:30:00.25",
	} {
		root := t.TempDir()
		succeed(e.SQL("SELECT 1 AS id, "+value+" AS k").Write(t.Context(), root+"/t", frame.PartitionBy("k")))(t)
		for _, path := range []string{root, root + "/t", root + "/t/*"} {
			typed := e.ReadParquet(path).Select(e.Expr("typeof(k) || ' ' || string(k)"))
			requireSame(t, value, rowsAs[string](t, typed), []string{want})
		}
	}
	nested := t.TempDir()
	succeed(e.SQL("SELECT 1 AS id, 2024 AS y, '007' AS k").Write(t.Context(), nested, frame.PartitionBy("y", "k")))(t)
	requireSame(t, "from below", rowsAs[string](t, e.ReadParquet(nested+"/y=2024").Select("k")), []string{"007"})
	others := tree(t, "k=007/a")
	requireSame(t, "inferred", rowsAs[int32](t, e.Read("text", nil, others).Select("k")), []int32{7})
	hinted := e.Read("text", map[string]string{"schemaHints": "k string"}, others)
	requireSame(t, "hinted", rowsAs[string](t, hinted.Select("k")), []string{"007"})
}

// meddling is the local store, which calls a function once, just before it lists a folder or opens a file.
type meddling struct {
	storage.Local
	before string
	meddle func()
}

func (m *meddling) at(name string) {
	if strings.HasSuffix(name, m.before) && m.meddle != nil {
		meddle := m.meddle
		m.meddle = nil
		meddle()
	}
}

func (m *meddling) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	m.at(folder)
	return m.Local.List(ctx, folder)
}

func (m *meddling) Open(ctx context.Context, name string) (storage.Reader, error) {
	m.at(name)
	return m.Local.Open(ctx, name)
}

func engineOn(t *testing.T, store storage.Store) *frame.Engine {
	e := succeed(frame.NewEngine(frame.WithStore("", store)))(t)
	t.Cleanup(func() { requireNoError(t, e.Close()) })
	return e
}

func TestAFileThatIsReplacedAfterTheListingFailsTheQuery(t *testing.T) {
	root := tree(t, "a:old", "_next:the new one")
	store := &meddling{before: "/a", meddle: func() { _ = os.Rename(root+"/_next", root+"/a") }}
	_, err := frame.Collect[string](t.Context(), linesOf(engineOn(t, store), root, nil))
	requireErrorClass(t, err, "FAILED_READ_FILE.FILE_CHANGED")
}

// versioned is the local store as an object store, whose files are of a later version when they are opened.
type versioned struct{ storage.Local }

func (v versioned) Stat(ctx context.Context, name string) (storage.Entry, error) {
	entry, err := v.Local.Stat(ctx, name)
	entry.Version = "1"
	return entry, err
}

func (v versioned) Open(ctx context.Context, name string) (storage.Reader, error) {
	reader, err := v.Local.Open(ctx, name)
	return secondVersion{reader}, err
}

type secondVersion struct{ storage.Reader }

func (secondVersion) Version() string { return "2" }

func TestAnotherVersionOfAnObjectFailsTheQuery(t *testing.T) {
	_, err := frame.Collect[string](t.Context(), linesOf(engineOn(t, versioned{}), tree(t, "a")+"/a", nil))
	requireErrorClass(t, err, "FAILED_READ_FILE.FILE_CHANGED")
}

func TestACommitDuringAListingIsSeenWhole(t *testing.T) {
	e, root := startWatched(t), t.TempDir()
	write := func(query string) error {
		_, err := e.SQL(query).Write(t.Context(), root, frame.Append(), frame.PartitionBy("k"), frame.Format("text"))
		return err
	}
	requireNoError(t, write("SELECT 'old', 1 AS k"))
	requireNoError(t, os.Chtimes(root+"/_SUCCESS", time.Time{}, time.Now().Add(-time.Hour)))
	store := &meddling{before: "/k=1", meddle: func() {
		if err := write("SELECT * FROM VALUES ('new in 1', 1), ('new in 2', 2) AS t(v, k)"); err != nil {
			t.Error(err)
		}
	}}
	lines := linesOf(engineOn(t, store), root, nil)
	requireSame(t, "rows", rowsAs[string](t, lines), []string{"new in 1", "new in 2", "old"})
}

func TestAnInsertDuringAListingIsSeenWhole(t *testing.T) {
	warehouse := "spark.sql.warehouse.dir=" + t.TempDir()
	writer := startWatched(t, warehouse)
	requireNoError(t, writer.Exec(t.Context(),
		"CREATE TABLE t (v int, k int) PARTITIONED BY (k); INSERT INTO t VALUES (1, 1)"))
	reader := engineOn(t, &meddling{before: "/k=1", meddle: func() {
		if err := writer.Exec(t.Context(), "INSERT INTO t VALUES (2, 1), (3, 2)"); err != nil {
			t.Error(err)
		}
	}})
	requireNoError(t, reader.Exec(t.Context(), "SET "+warehouse))
	requireSame(t, "rows", rowsAs[int32](t, reader.SQL("SELECT v FROM t ORDER BY v")), []int32{1, 2, 3})
}

// busy is the local store, on which something happens each time that a folder is about to be listed.
type busy struct {
	storage.Local
	folder string
	happen func()
}

func (b busy) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	if folder == b.folder {
		b.happen()
	}
	return b.Local.List(ctx, folder)
}

func TestAFolderThatIsAlwaysAppendedToCanBeRead(t *testing.T) {
	e, root := startWatched(t), t.TempDir()
	add := func() {
		rows := e.SQL("SELECT id, id AS k FROM range(3)")
		if _, err := rows.Write(t.Context(), root, frame.Append(), frame.PartitionBy("k")); err != nil {
			t.Error(err)
		}
	}
	add()
	reader := engineOn(t, busy{folder: root + "/k=1", happen: add})
	counts := reader.ReadParquet(root).GroupBy("k").Agg(expr.Count("*").As("n"))
	if got := rowsAs[int64](t, counts.Select("n")); len(got) != 3 || slices.Min(got) != slices.Max(got) {
		t.Errorf("the partitions have %v rows", got)
	}
}

// readOnly is the local store to a user who may not write.
type readOnly struct{ storage.Local }

func (readOnly) Create(context.Context, string) (storage.Writer, error) { return nil, os.ErrPermission }

func TestAReaderFinishesAKilledCommitOrRefuses(t *testing.T) {
	halfDone := map[string]string{
		"k=1/old": "old", "k=1/new": "new 1", "k=2/old": "old",
		"_keel-write-killed/2": "new 2", "_keel-commit/_keel-write-killed": "",
		"_keel-write-killed/_commit": `{"version":1,"moves":[{"from":"_keel-write-killed/1","to":"k=1/new"},` +
			`{"from":"_keel-write-killed/2","to":"k=2/new"}],"removals":[{"name":"k=1/old"},{"name":"k=2/old"}]}`,
	}
	for path, want := range map[string][]string{"": {"new 1", "new 2"}, "/*/*": {"new 1", "new 2"}, "/k=1": {"new 1"}} {
		var files []string
		for _, name := range slices.Sorted(maps.Keys(halfDone)) {
			files = append(files, name+":"+halfDone[name])
		}
		root := tree(t, files...)
		requireNoError(t, os.Chtimes(root+"/_keel-commit/_keel-write-killed", time.Time{}, time.Now().Add(-time.Hour)))
		_, err := frame.Collect[string](t.Context(), linesOf(engineOn(t, readOnly{}), root+path, nil))
		requireErrorClass(t, err, "COMMIT_INTERRUPTED")
		requireSame(t, path, rowsAs[string](t, linesOf(startWatched(t).Engine, root+path, nil)), want)
	}
}
