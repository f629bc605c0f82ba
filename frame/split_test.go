package frame_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

func TestSplitWritesEachPartInOnePass(t *testing.T) {
	inEachMode(t, func(t *testing.T, e *watched) {
		df := scores(e, 6000)
		want := map[string][]score{}
		for _, row := range sortedScores(rowsAs[score](t, df), byPointsDown) {
			folder := fmt.Sprintf("%d/t%d", row.Points, row.Team%3)
			want[folder] = append(want[folder], row)
		}
		split := df.SplitBy("points", expr.Col("team").Mod(3).As("third"))
		for _, options := range [][]frame.WriteOption{nil, {frame.SortBy("id"), frame.MaxRowsPerFile(500)}} {
			root := filepath.ToSlash(t.TempDir())
			e.effort()
			written := succeed(split.Write(t.Context(), root+"/{points}/t{third}", options...))(t)
			if spent := e.effort(); options == nil && len(spent.stages) != 2 {
				t.Fatalf("the split ran the stages %q", spent.stages)
			}
			requireSame(t, "outputs", len(written.Outputs), len(want))
			requireSame(t, "rows", written.Rows, 6000)
			for _, output := range written.Outputs {
				folder := fmt.Sprintf("%d/t%d", output.Values["points"], output.Values["third"])
				requireSame(t, "folder", output.Folder, root+"/"+folder)
				var got []score
				for _, file := range output.Files {
					requireSame(t, "bytes", succeed(os.Stat(file.Path))(t).Size(), file.Bytes)
					got = append(got, rowsAs[score](t, e.ReadParquet(file.Path))...)
				}
				files := (len(got) + 499) / 500
				if options == nil {
					got, files = sortedScores(got, func(a, b score) int { return int(a.ID - b.ID) }), 1
				}
				requireSame(t, folder, got, want[folder])
				requireSame(t, folder+", files", len(output.Files), files)
			}
			requireSame(t, "columns", len(succeed(e.ReadParquet(written.Outputs[0].Folder).Schema(t.Context()))(t)), 4)
		}
	})
}

func TestAnyValueIsASafeFolder(t *testing.T) {
	type row struct {
		Key *string
		ID  int64
	}
	rows := []row{{}}
	for i, key := range []string{
		"", "a", "/", "..", ".", "../x", "/etc", "%", "%2F", "%null", "a=b", " ", "a b", "я", "_x", ".x", "_SUCCESS",
		"*", "a\nb", "null", "a._COPYING_", "a_$folder$", "_$folder$",
	} {
		rows = append(rows, row{&key, int64(i + 1)})
	}
	e, root := startWatched(t, "keel.files.emptyPartitionIsNull=true"), t.TempDir()
	df := frame.FromSlice(e.Engine, rows)
	written := succeed(df.SplitBy("key").Write(t.Context(), root+"/plain/{key}"))(t)
	requireSame(t, "folders and _SUCCESS", len(succeed(os.ReadDir(root+"/plain"))(t)), len(rows)+1)
	for _, output := range written.Outputs {
		name := filepath.Base(output.Folder)
		if filepath.Dir(output.Folder) != filepath.Join(root, "plain") || strings.ContainsAny(name[:1], "_.") {
			t.Errorf("%q is written to %s", output.Values["Key"], output.Folder)
		}
	}
	requireSame(t, "plain", rowsAs[row](t, e.ReadParquet(root+"/plain/*").OrderBy("id")), rows)

	succeed(df.Write(t.Context(), root+"/hive", frame.PartitionBy("key")))(t)
	rows[1].Key = nil
	requireSame(t, "Hive", rowsAs[row](t, e.ReadParquet(root+"/hive").OrderBy("id")), rows)
	requireSame(t, "beside them", len(succeed(os.ReadDir(root))(t)), 2)
}

func TestSplitModes(t *testing.T) {
	e, root := startWatched(t), t.TempDir()
	write := func(df frame.DataFrame, options ...frame.WriteOption) error {
		_, err := df.SplitBy(e.Expr("id div 10").As("tens")).Write(t.Context(), root+"/{tens}", options...)
		return err
	}
	all := e.ReadParquet(root + "/*")
	for _, step := range []struct {
		df   frame.DataFrame
		mode frame.WriteOption
		want []int64
	}{
		{e.Range(8, 12), frame.Append(), []int64{8, 9, 10, 11}},
		{e.Range(19, 21), frame.Append(), []int64{8, 9, 10, 11, 19, 20}},
		{e.Range(15, 16), frame.Overwrite(), []int64{8, 9, 15, 20}},
		{all.Select(expr.Col("id").Add(1).As("id")), frame.Overwrite(), []int64{9, 10, 16, 21}},
		{e.Range(0, 0), frame.Overwrite(), []int64{9, 10, 16, 21}},
	} {
		if err := write(step.df, step.mode); err != nil {
			t.Fatal(err)
		}
		requireErrorClass(t, write(step.df), "PATH_ALREADY_EXISTS")
		requireErrorClass(t, write(e.Range(0, 30).Filter(e.Expr("1 / (id - 29) < 9")), frame.Overwrite()), "DIVIDE_BY_ZERO")
		requireSame(t, "ids", rowsAs[int64](t, all.OrderBy("id")), step.want)
	}
}

func TestPartsAreFramesOverOnePass(t *testing.T) {
	inEachMode(t, func(t *testing.T, e *watched) {
		for _, count := range []int64{3, 1500} {
			parts := succeed(e.Range(0, 4*count).SplitBy(expr.Col("id").Mod(count).As("rest")).Parts(t.Context()))(t)
			requireSame(t, "parts", len(parts.All), int(count))
			e.effort()
			picked := []int64{0, 1, count - 1}
			for _, rest := range picked {
				part := parts.All[rest]
				requireSame(t, "values", part.Values, map[string]any{"rest": rest})
				requireSame(t, "ids", rowsAs[int64](t, part.Frame), []int64{rest, rest + count, rest + 2*count, rest + 3*count})
			}
			requireSame(t, "rows read", e.effort().rowsIn, int64(4*len(picked)))
			parts.Close()
			_, err := parts.All[0].Frame.Count(t.Context())
			requireErrorClass(t, err, "PARTS_CLOSED")
		}
	})
}

func TestSplitIntoThousandsWithinASmallBudget(t *testing.T) {
	const rows, outputs = 1_500_000, 2500
	e, root := startWatched(t, "keel.memory=24MiB"), t.TempDir()
	df := e.Range(0, rows).
		Select("id", e.Expr("if(id % 2 = 0, 0, pmod(hash(id), 2500))").As("n"), e.Expr("xxhash64(id)").As("noise"))
	written := succeed(df.SplitBy("n").Write(t.Context(), root+"/n={n}"))(t)
	hasSeveralFiles := func(o frame.Output) bool { return len(o.Files) != 1 }
	if len(written.Outputs) != outputs || e.effort().spilled == 0 ||
		slices.ContainsFunc(written.Outputs, hasSeveralFiles) {
		t.Fatalf("there are %d outputs, one has several files, or nothing was spilled", len(written.Outputs))
	}
	sums := []expr.Expr{expr.Count("*"), e.Expr("sum(hash(id, bigint(n), noise))")}
	requireSame(t, "sums", rowsAs[[]any](t, e.ReadParquet(root).Agg(sums...)), rowsAs[[]any](t, df.Agg(sums...)))
}

func TestAnOverwriteFollowsNoLink(t *testing.T) {
	e, root, outside := startWatched(t), t.TempDir(), t.TempDir()
	succeed(e.Range(0, 1).Write(t.Context(), outside))(t)
	if err := os.Symlink(outside, root+"/0"); err != nil {
		t.Skip(err)
	}
	_, err := e.Range(0, 2).SplitBy("id").Write(t.Context(), root+"/{id}", frame.Overwrite())
	requireErrorClass(t, err, "INVALID_FOLDER_NAME")
	requireSame(t, "outside", len(succeed(os.ReadDir(outside))(t)), 2)
}

func TestTheHourThatComesTwice(t *testing.T) {
	e, root := startWatched(t, "spark.sql.session.timeZone=Europe/Paris"), t.TempDir()
	hours := e.SQL("SELECT id, TIMESTAMP'2024-10-27 00:00:00Z' + id * INTERVAL 1 HOUR AS hour FROM range(3)")
	var folders []string
	for _, output := range succeed(hours.SplitBy("hour").Write(t.Context(), root+"/a/{hour}"))(t).Outputs {
		folders = append(folders, filepath.Base(output.Folder))
	}
	slices.Sort(folders)
	requireSame(t, "folders", folders,
		[]string{"2024-10-27 02%3A00%3A00", "2024-10-27 02%3A00%3A00+0100", "2024-10-27 03%3A00%3A00"})
	_, err := hours.Filter(e.Expr("id = 1")).Write(t.Context(), root+"/b", frame.PartitionBy("hour"))
	requireErrorClass(t, err, "INVALID_FOLDER_NAME")
}

func TestBlanksAndNullsAreSortedTogether(t *testing.T) {
	e, root := startWatched(t, "keel.files.emptyPartitionIsNull=true"), t.TempDir()
	df := e.SQL("SELECT id, array('', NULL, '__HIVE_DEFAULT_PARTITION__', 'A')[int(id % 4)] AS key FROM range(8)")
	succeed(df.Write(t.Context(), root, frame.PartitionBy("key"), frame.SortBy("id")))(t)
	nullKey := e.ReadParquet(root + "/key=__HIVE_DEFAULT_PARTITION__")
	requireSame(t, "ids", rowsAs[int64](t, nullKey), []int64{0, 1, 2, 4, 5, 6})
}

func TestNoFolderPassesForAColumn(t *testing.T) {
	_, err := startWatched(t).Range(0, 2).SplitBy("id").Write(t.Context(), t.TempDir()+"/id=p{id}")
	requireErrorClass(t, err, "INVALID_PATH_TEMPLATE")
}
