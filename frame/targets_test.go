package frame_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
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
		{[]string{"t/mon/a.csv", "t/mon/_SUCCESS", "t/tue/a.csv"}, "t", "a write of its own"},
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
	root := tree(t, "p=1/000000_0", "p=1/.000000_0.crc", "p=1/_SUCCESS", "p=2/a.csv.gz", "_metadata", "_notes.md", ".env", "_temporary/0/a")
	succeed(startWatched(t).Range(0, 1).Write(t.Context(), root, frame.Overwrite()))(t)
	requireSame(t, "files", filesIn(t, root), []string{".env", "_SUCCESS", "_notes.md", "_temporary/0/a", "new"})
	requireSame(t, "entries", len(succeed(os.ReadDir(root))(t)), 5)
}

func TestAPartitionIsReplacedHoweverItIsSpelled(t *testing.T) {
	e := startWatched(t)
	root := tree(t, "m=01/s=a%20b/old", "M=1/s=a b/old", "m=01/s=other/old", "m=2/s=a b/old", "m=+1/s=a b/old")
	succeed(e.SQL("SELECT 0 AS id, 1 AS m, 'a b' AS s").Write(t.Context(), root, frame.PartitionBy("m", "s"), frame.OverwritePartitions()))(t)
	requireSame(t, "files", filesIn(t, root), []string{"_SUCCESS", "m=01/s=other/old", "m=1/s=a b/new", "m=2/s=a b/old"})

	texts := tree(t, "m=01/old")
	succeed(e.SQL("SELECT 0 AS id, '1' AS m").Write(t.Context(), texts, frame.PartitionBy("m"), frame.OverwritePartitions()))(t)
	requireSame(t, "files", filesIn(t, texts), []string{"_SUCCESS", "_keel-column-m.string", "m=01/old", "m=1/new"})
}
