package iceberg_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	cluster.Serve()
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEngine(t *testing.T, options ...frame.Option) *frame.Engine {
	t.Helper()
	e := must(frame.NewEngine(append([]frame.Option{
		frame.WithThreads(2), frame.WithSetting("spark.sql.session.timeZone", "UTC"),
		frame.WithSetting("spark.sql.warehouse.dir", t.TempDir()),
	}, options...)...))
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// sparksTables returns an engine in whose working folder are the tables of testdata/iceberg/tables.sql.
func sparksTables(t *testing.T) *frame.Engine {
	t.Helper()
	folder := t.TempDir()
	testkit.Unpack(t, "../../../testdata/iceberg/tables.tar.xz", folder)
	t.Chdir(folder)
	return newEngine(t)
}

// rowsOf spells each row with spaces between its values, and sorts them.
func rowsOf(t *testing.T, df frame.DataFrame) ([]string, error) {
	t.Helper()
	rows, err := frame.Collect[[]any](t.Context(), df)
	return spelled(rows), err
}

func spelled(rows [][]any) []string {
	return slices.Sorted(slices.Values(list.Map(rows, func(row []any) string {
		return strings.TrimSpace(fmt.Sprintln(row...))
	})))
}

func requireRows(t *testing.T, df frame.DataFrame, want ...string) {
	t.Helper()
	got, err := rowsOf(t, df)
	check(t, err)
	if !slices.Equal(got, want) {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func requireRefusal(t *testing.T, df frame.DataFrame, parts ...string) {
	t.Helper()
	_, err := rowsOf(t, df)
	requireError(t, err, parts...)
}

func writeFile(name string, content []byte) {
	must(0, os.MkdirAll(filepath.Dir(name), 0o700))
	must(0, os.WriteFile(name, content, 0o600))
}

// only returns the one file that a pattern matches.
func only(t *testing.T, pattern string) string {
	t.Helper()
	names := must(filepath.Glob(pattern))
	if len(names) != 1 {
		t.Fatalf("%s matches %q", pattern, names)
	}
	return filepath.ToSlash(names[0])
}
