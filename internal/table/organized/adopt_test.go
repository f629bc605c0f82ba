package organized_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/table/organized"
	"github.com/keel/keel/table"
)

// plainFolder writes the rows of each query as a file, in the folder that comes before it.
func plainFolder(t *testing.T, engine *frame.Engine, foldersAndQueries ...string) stock {
	s := stock{t: t, engine: engine, path: filepath.ToSlash(t.TempDir())}
	for pair := range slices.Chunk(foldersAndQueries, 2) {
		written := filepath.Join(t.TempDir(), "rows")
		must(engine.SQL(pair[1]).Coalesce(1).Write(t.Context(), written))(t)
		file := must(filepath.Glob(written + "/*.parquet"))(t)[0]
		must(0, os.MkdirAll(filepath.Join(s.path, pair[0]), 0o777))(t)
		must(0, os.Rename(file, filepath.Join(s.path, pair[0], filepath.Base(filepath.Dir(written))+".parquet")))(t)
	}
	s.OrganizedTable = engine.OrganizedTable(s.path)
	return s
}

func TestAnAdoptedFolderTakesChanges(t *testing.T) {
	engine, since := watching(t)
	s, ctx := plainFolder(t, engine,
		"month=01", "SELECT * FROM VALUES (9, 90), (1, 10) AS v(id, units)",
		"month=01", "SELECT * FROM VALUES (50L, 5, 'new') AS v(units, id, note)",
		"month=02", "SELECT 3 AS id, 30 AS units",
		"month=03", "SELECT 4 AS id, 40 AS units WHERE false"), t.Context()
	since()
	must(s.Adopt(ctx, byID(10)))(t)
	if count := since(); count("create", "month=")+count("rename", "month=")+count("delete", "month=") > 0 {
		t.Error("an adoption changed the data")
	}
	changes := s.values("op, id, units, note, month",
		"('U', 9, 91, NULL, '01'), ('D', 3, 0, '', ''), ('I', 2, 20, NULL, '04')")
	r := must(s.Apply(ctx, changes, byOp))(t)
	if got := fmt.Sprint(r.PartitionsCreated, r.PartitionsEmptied, r.FilesKept); got != "[month=04] [month=02] 1" {
		t.Errorf("got %+v", r)
	}
	sorted := must(frame.Collect[int](ctx, s.Read().OrderBy("month", "id").Select("id")))(t)
	if !slices.Equal(sorted, []int{1, 5, 9, 2}) {
		t.Errorf("the sorted ids are %v", sorted)
	}
	folders := must(filepath.Glob(s.path + "/month=*"))(t)
	if len(folders) != 2 || !strings.HasSuffix(folders[0], "=01") {
		t.Errorf("the folders are %v", folders)
	}
	must(0, os.RemoveAll(s.path+"/_keel/map"))(t)
	must(s.Rebuild(ctx))(t)
	must(s.Optimize(ctx, table.Optimization{}))(t)
	want := s.values("id, units, note, month",
		"(1, 10, NULL, '01'), (5, 50, 'new', '01'), (9, 91, NULL, '01'), (2, 20, NULL, '04')")
	if report := must(s.VerifyAgainst(ctx, want, table.Check{}))(t); len(report.Problems) > 0 || report.Files != 2 {
		t.Errorf("got %+v", report)
	}
}

func TestAnAdoptedFileGetsItsChecksumAtItsFirstVerify(t *testing.T) {
	s, ctx := plainFolder(t, start(t), ".", "SELECT 1 AS id, 5 AS units"), t.Context()
	other := plainFolder(t, s.engine, ".", "SELECT 1 AS id, 6 AS units")
	must(s.Adopt(ctx, byID(10)))(t)
	if report := must(s.VerifyAgainst(ctx, s.values("id, units", "(1, 5)"), table.Check{}))(t); len(report.Problems) > 0 {
		t.Fatal(report.Problems)
	}
	first := func(s stock) string { return must(filepath.Glob(s.path + "/*.parquet"))(t)[0] }
	must(0, os.Rename(first(other), first(s)))(t)
	report := must(s.Verify(ctx, table.Check{}))(t)
	if len(report.Problems) != 1 || !strings.Contains(report.Problems[0].Detail, "checksum") {
		t.Errorf("got %+v", report)
	}
	s.refused("TABLE_DAMAGED", "")(s.Optimize(ctx, table.Optimization{}))
	s.refused("TABLE_DAMAGED", "")(s.RenameColumn(ctx, "units", "amount"))
}

func TestAnotherFileUnderAnAdoptedNameIsNotTakenForIt(t *testing.T) {
	s, ctx := plainFolder(t, start(t), ".", "SELECT 1 AS id, 5 AS units"), t.Context()
	other := plainFolder(t, s.engine, ".", "SELECT 8 AS id, 5 AS units")
	first := func(s stock) string { return must(filepath.Glob(s.path + "/*.parquet"))(t)[0] }
	name, own, stray := first(s), must(os.ReadFile(first(s)))(t), must(os.ReadFile(first(other)))(t)
	must(s.Adopt(ctx, byID(10)))(t)
	must(0, os.WriteFile(name, stray, 0o666))(t)
	if report := must(s.Verify(ctx, table.Check{}))(t); len(report.Problems) != 1 {
		t.Errorf("got %+v", report)
	}
	must(0, os.WriteFile(name, own, 0o666))(t)
	must(s.merge(bySeq, "('U', 1, 6, 1)"))(t)
	must(0, os.WriteFile(name, stray, 0o666))(t)
	must(s.Restore(ctx, 1))(t)
	must(0, os.Remove(name))(t)
	s.holds("{1, 5}")
}

func TestAFolderThatCannotBeATableIsLeftAsItWas(t *testing.T) {
	engine, one := start(t), "SELECT 1 AS id, 5 AS units"
	inner := plainFolder(t, engine, "a=1", one)
	must(engine.OrganizedTable(inner.path+"/a=1").Adopt(t.Context(), byID(10)))(t)
	inner.refused("INVALID_TABLE_LAYOUT.ADOPTION", "another organized table")(inner.Adopt(t.Context(), byID(10)))
	for text, files := range map[string][]string{
		"empty value": {"a=", one, "a=x", "SELECT 2 AS id"},
		"timestamp":   {"a=2024-05-01", "SELECT 1 AS id, TIMESTAMP'2024-05-01 05:00' AS a"},
	} {
		s := plainFolder(t, engine, files...)
		s.refused("INVALID_TABLE_LAYOUT.ADOPTION", text)(s.Adopt(t.Context(), byID(10)))
	}
	for class, files := range map[string][]string{
		"DUPLICATE_TABLE_KEY":                {"a=1", one, "a=2", one},
		"NULL_TABLE_KEY":                     {".", one, ".", "SELECT 6 AS units"},
		"INVALID_TABLE_LAYOUT.ADOPTION":      {"backup", one},
		"CONFLICTING_PARTITION_COLUMN_NAMES": {"a=1", one, "b=1", one},
		"UNSUPPORTED_FEATURE":                {".", one, "_delta_log", one},
		"UNABLE_TO_INFER_SCHEMA":             nil,
	} {
		s := plainFolder(t, engine, files...)
		s.refused(class, "")(s.Adopt(t.Context(), byID(10)))
		if _, err := os.Stat(s.path + "/_keel"); err == nil {
			t.Errorf("%s left records behind", class)
		}
	}
}

func TestOptimizeSortsFilesThatAllOverlapInBoundedSteps(t *testing.T) {
	const files, rowsPerFile, stepFiles = 16, 10, 4
	organized.Shrink(t, stepFiles, 10)
	var contents []string
	for i := range files {
		contents = append(contents, ".", fmt.Sprintf("SELECT id FROM range(%d, %d, %d)", i, files*rowsPerFile, files))
	}
	s, ctx := plainFolder(t, start(t, unsynced()), contents...), t.Context()
	must(s.Adopt(ctx, byID(rowsPerFile)))(t)
	total := must(s.Optimize(ctx, table.Optimization{}))(t)
	for _, commit := range must(s.History(ctx))(t)[1:] {
		if commit.FilesRewritten > 2*stepFiles {
			t.Errorf("a step rewrote %d files", commit.FilesRewritten)
		}
	}
	ids := must(frame.Collect[int](ctx, s.Read()))(t)
	loose := must(s.Files().Filter(expr.Col("loose")).Count(ctx))(t)
	if len(ids) != files*rowsPerFile || !slices.IsSorted(ids) || loose > 0 || total.FilesRewritten > 5*files {
		t.Errorf("after %+v, %d files are loose and the ids are %v", total, loose, ids)
	}
	if again := must(s.Optimize(ctx, table.Optimization{}))(t); again.Version != total.Version {
		t.Errorf("a tidy table gave %+v", again)
	}
}
