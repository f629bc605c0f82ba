package organized_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/testing/testkit"
	"github.com/keel/keel/table"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // these tests hold little and run many small jobs, so the collector would never rest
	goleak.VerifyTestMain(m)
}

type account struct {
	ID      int64
	Day     int32
	Region  *string
	Rank    *int64
	Balance int64
	Notes   []string
}

type change struct {
	account
	Op  string
	Seq int
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func start(t testing.TB, options ...frame.Option) *frame.Engine {
	engine := must(frame.NewEngine(append([]frame.Option{frame.WithThreads(2)}, options...)...))(t)
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// accounts returns n rows with the even ids, in four days.
func accounts(n int) []account {
	rows := make([]account, n)
	for i := range rows {
		rows[i] = account{ID: int64(2 * i), Day: int32(4 * i / n), Balance: int64(i)}
	}
	return rows
}

func newOrganized(
	t testing.TB, engine *frame.Engine, rows []account, layout table.Layout,
) (frame.OrganizedTable, string) {
	t.Helper()
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "accounts"))
	must(frame.FromSlice(engine, rows).Organize(t.Context(), path, layout))(t)
	return engine.OrganizedTable(path), path
}

func byID(rows int64) table.Layout { return table.Layout{Key: []string{"id"}, RowsPerFile: rows} }

func byDay() table.Layout { return table.Layout{Key: []string{"id"}, PartitionBy: []string{"day"}} }

func feed(engine *frame.Engine, changes ...change) frame.DataFrame {
	return frame.FromSlice(engine, changes).Drop("seq")
}

var byOp = table.Feed{OpColumn: "op"}

func spell(rows []account) []string {
	return slices.Sorted(slices.Values(list.Map(rows, func(a account) string {
		text, _ := json.Marshal(a) // an account holds nothing that JSON cannot
		return string(text)
	})))
}

func rowsOf(t testing.TB, df frame.DataFrame) []string {
	t.Helper()
	return spell(must(frame.Collect[account](t.Context(), df))(t))
}

// outside reads a table as a program does that knows nothing of its map.
func outside(engine *frame.Engine, path string) frame.DataFrame {
	return engine.Read("parquet", map[string]string{"basePath": path}, path+"/**/*.parquet")
}

func requireRows(t testing.TB, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("got %d rows, want %d; from the first that differs:\n got %.300s\nwant %.300s",
				len(got), len(want), fmt.Sprint(got[i:]), fmt.Sprint(want[i:]))
		}
	}
}

func requireSound(t testing.TB, tbl frame.OrganizedTable) {
	t.Helper()
	if report := must(tbl.Verify(t.Context(), table.Check{}))(t); len(report.Problems) > 0 {
		t.Fatal(report.Problems)
	}
}

func requireError(t testing.TB, err error, class, text string) {
	t.Helper()
	if !fault.HasClass(err, class) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one of class %s that has %q", err, class, text)
	}
}

// unsynced gives an engine a hooked store that never fails.
func unsynced() frame.Option {
	return frame.WithStore("", testkit.Hooked{Before: func(string, string) error { return nil }})
}
