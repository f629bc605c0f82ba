package frame_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/storage"
)

// filesIn returns the names of the files below a folder, with "new" for the name of each that a write made.
func filesIn(t *testing.T, root string) (names []string) {
	t.Helper()
	requireNoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if folder, _, isNew := strings.Cut(name, "part-0000"); isNew {
			names = append(names, folder+"new")
		} else if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	slices.Sort(names)
	return names
}

func TestOnlyADatasetIsOverwritten(t *testing.T) {
	e := startWatched(t)
	for _, c := range []struct {
		files           []string
		target, refusal string
	}{
		{[]string{"t/.git/HEAD", "t/a.csv"}, "t", "repository"},
		{[]string{"t/.git/refs/main"}, "t/.git/refs", "repository"},
		{[]string{"t/p=1/.git:a worktree"}, "t", "repository"},
		{[]string{"t/_catalog/1.json"}, "t", "warehouse"},
		{[]string{"t/a.csv", "t/job.sql"}, "t", "job.sql"},
		{[]string{"t/a.csv", "t/copy/a.csv"}, "t", "copy"},
		{[]string{"t/mon/a.csv", "t/tue/a.csv"}, "t/", "folders such as mon"},
		{[]string{"t/p=1/mon/a.csv", "t/p=1/mon/_SUCCESS"}, "t", "a write of its own"},
		{[]string{"t/base_0000001/a"}, "t/base_0000001", "ACID"},
		{[]string{"t/_delta_log/0.json", "t/a.parquet"}, "t", "Delta"},
		{[]string{"t/_delta_log/0.json", "t/p=1/a.parquet"}, "t/p=1", "Delta"},
		{[]string{"t/deep/er/_delta_log/0.json"}, "t", "Delta"},
		{[]string{"t/metadata/v1.metadata.json", "t/data/a.parquet"}, "t/data", "Iceberg"},
		{[]string{"t/_spark_metadata/0", "t/a.parquet"}, "t", "streaming"},
		{[]string{"t/base_0000001/a"}, "t", "ACID"},
		{[]string{"a.csv"}, ".", "working directory"},
		{[]string{"a.csv"}, "..", "working directory"},
		{[]string{"home/a.csv"}, "home", "home directory"},
	} {
		root := tree(t, c.files...)
		t.Chdir(root)
		t.Setenv("HOME", root+"/home")
		before := filesIn(t, root)
		_, err := e.Range(0, 1).Write(t.Context(), c.target, frame.Overwrite())
		if !strings.Contains(fmt.Sprint(err), c.refusal) || !slices.Equal(filesIn(t, root), before) {
			t.Errorf("%s of %q: got %v, and %q are left", c.target, c.files, err, filesIn(t, root))
		}
	}
}

func TestNothingIsAppendedToAnotherSystemsTable(t *testing.T) {
	e, root := startWatched(t), tree(t, "1/_delta_log/0.json")
	_, err := e.Range(0, 3).SplitBy("id").Write(t.Context(), root+"/{id}", frame.Append())
	requireErrorClass(t, err, "UNSUPPORTED_FEATURE.TABLE_OPERATION")
	requireSame(t, "files", filesIn(t, root), []string{"1/_delta_log/0.json"})
}

func TestAnOverwriteTakesSideFilesAndLeavesOtherHiddenOnes(t *testing.T) {
	root := tree(t, "p=1/000000_0", "p=1/.000000_0.crc", "p=1/_SUCCESS", "p=2/a.csv.gz",
		"_metadata", "_notes.md", ".env", "_temporary/0/a")
	succeed(startWatched(t).Range(0, 1).Write(t.Context(), root, frame.Overwrite()))(t)
	requireSame(t, "files", filesIn(t, root), []string{".env", "_SUCCESS", "_notes.md", "_temporary/0/a", "new"})
	requireSame(t, "entries", len(succeed(os.ReadDir(root))(t)), 5)
}

func TestAPartitionIsWhatReadersTakeForOne(t *testing.T) {
	e := startWatched(t)
	for _, c := range []struct {
		value string
		// left is nil if the write is refused.
		old, left []string
	}{
		{"1", []string{"m=01/s=a%20b/old", "m=01/s=c/old", "m=2/s=a b/old"},
			[]string{"m=01/s=c/old", "m=1/s=a b/new", "m=2/s=a b/old"}},
		{"1", []string{"M=1/s=a b/old"}, []string{"m=1/s=a b/new"}},
		{"'1'", []string{"m=01/s=a b/old"}, []string{"_keel-column-m.string", "m=01/s=a b/old", "m=1/s=a b/new"}},
		{"1", []string{"_keel-column-m.string:", "m=01/s=a b/old"},
			[]string{"_keel-column-m.string", "m=01/s=a b/old", "m=1/s=a b/new"}},
		{"DATE '2024-01-01'", []string{"m=2024/s=a b/old", "m=2024-01-01 copy/s=a b/old"},
			[]string{"m=2024-01-01 copy/s=a b/old", "m=2024-01-01/s=a b/new", "m=2024/s=a b/old"}},
		{"1", []string{"m=001/s=a b/old", "m=01/s=a b/old"}, nil},
	} {
		root := tree(t, c.old...)
		df := e.SQL("SELECT 0 AS id, " + c.value + " AS m, 'a b' AS s")
		_, err := df.Write(t.Context(), root, frame.PartitionBy("m", "s"), frame.OverwritePartitions())
		if c.left == nil {
			requireErrorClass(t, err, "INVALID_FOLDER_NAME")
			requireSame(t, "files", filesIn(t, root), c.old)
		} else {
			requireSame(t, c.value, filesIn(t, root), append([]string{"_SUCCESS"}, c.left...))
		}
	}
}

// unmoving is the local store, on which no data file can be put in its place.
type unmoving struct{ storage.Local }

func (u unmoving) Rename(ctx context.Context, from, to string) error {
	if strings.Contains(to, "part-") {
		return os.ErrPermission
	}
	return u.Local.Rename(ctx, from, to)
}

func TestAFailedAppendLeavesTheMarkOfAType(t *testing.T) {
	root := tree(t, "_keel-column-zip.string:", "zip=007/old")
	before := filesIn(t, root)
	df := engineOn(t, unmoving{}).SQL("SELECT 1 AS id, '007' AS zip")
	_, err := df.Write(t.Context(), root, frame.PartitionBy("zip"), frame.Append())
	if !errors.Is(err, os.ErrPermission) || !slices.Equal(filesIn(t, root), before) {
		t.Errorf("got %v, and %q are left", err, filesIn(t, root))
	}
}

func TestATruncateThatIsRefusedEmptiesNoPartition(t *testing.T) {
	warehouse := t.TempDir()
	e := startWatched(t, "spark.sql.warehouse.dir="+warehouse)
	requireNoError(t, e.Exec(t.Context(),
		"CREATE TABLE t (v int, d int, h int) PARTITIONED BY (d, h); INSERT INTO t VALUES (1, 1, 1), (2, 1, 2)"))
	requireNoError(t, os.WriteFile(warehouse+"/t/d=1/h=2/README.md", nil, 0o666))
	requireErrorClass(t, e.Exec(t.Context(), "TRUNCATE TABLE t PARTITION (d = 1)"), "UNSUPPORTED_OVERWRITE.PATH")
	requireSame(t, "rows", rowsAs[int32](t, e.SQL("SELECT v FROM t ORDER BY v")), []int32{1, 2})
}
