package formattest

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	cluster.Serve()
	debug.SetGCPercent(400) // these tests hold little and run many small jobs, so the collector would never rest
	m.Run()
}

type options = map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newEngine(t testing.TB, more ...frame.Option) *frame.Engine {
	t.Helper()
	e := must(frame.NewEngine(append([]frame.Option{
		frame.WithThreads(3), frame.WithMemoryLimit(256 << 20),
		frame.WithSetting("spark.sql.session.timeZone", "UTC"), frame.WithSetting("spark.sql.warehouse.dir", t.TempDir()),
	}, more...)...))
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func save(t testing.TB, name, content string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return name
}

// written returns the content of the one file that a write makes.
func written(t testing.TB, df frame.DataFrame, format string, o options) (string, error) {
	t.Helper()
	manifest, err := df.Coalesce(1).Write(t.Context(), t.TempDir(), frame.Format(format), frame.WriterOptions(o))
	if err != nil {
		return "", err
	}
	return string(must(os.ReadFile(manifest.Outputs[0].Files[0].Path))), nil
}

func rowsOf(t testing.TB, df frame.DataFrame) (rows [][]any, _ error) {
	t.Helper()
	for record, err := range df.Batches(t.Context()) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, testkit.Rows(must(arrowconv.Import(must(arrowconv.ImportSchema(record.Schema())), record)))...)
	}
	return rows, nil
}

func requireRows(t testing.TB, df frame.DataFrame, want [][]any) {
	t.Helper()
	got, err := rowsOf(t, df)
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %d rows and the error %v, want %d rows\n%.500s", len(got), err, len(want), testkit.Spell(got))
	}
	for i := range got {
		if !testkit.Same(got[i], want[i]) {
			t.Fatalf("row %d is\n%.900s, want\n%.900s", i, testkit.Spell(got[i]), testkit.Spell(want[i]))
		}
	}
}

// requireSame compares the columns and the rows of a frame with those of a query.
func requireSame(t testing.TB, e *frame.Engine, df frame.DataFrame, query string) {
	t.Helper()
	want := e.SQL(query)
	requireRows(t, df, must(rowsOf(t, want)))
	if got, want := must(df.Schema(t.Context())).String(), must(want.Schema(t.Context())).String(); got != want {
		t.Fatalf("the columns are %s, want %s", got, want)
	}
}

func requireError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, want one with %q", err, part)
		}
	}
}

// reading is a file, and either the query that gives its rows or the parts of its error.
type reading struct {
	name, content string
	// file is its name if that matters, and beside has the other files of its folder, which is then what is read.
	file    string
	beside  map[string]string
	options options
	want    string
	fails   []string
	// warns is a part of a warning that comes with the rows.
	warns string
}

func checkReadings(t *testing.T, format string, readings []reading) {
	t.Helper()
	engines := enginesOf(t, 0, 1, 7)
	for _, r := range readings {
		t.Run(r.name, func(t *testing.T) {
			name := save(t, cmp.Or(r.file, "sample"), r.content)
			for other, content := range r.beside {
				if err := os.WriteFile(filepath.Join(filepath.Dir(name), other), []byte(content), 0o666); err != nil {
					t.Fatal(err)
				}
			}
			if r.beside != nil {
				name = filepath.Dir(name)
			}
			if r.warns != "" {
				requireWarning(t, func(e *frame.Engine) frame.DataFrame { return e.Read(format, r.options, name) }, r.warns)
			}
			for _, e := range engines {
				df := e.Read(format, r.options, name)
				if r.fails == nil {
					requireSame(t, e, df, r.want)
				} else {
					_, err := rowsOf(t, df)
					requireError(t, err, r.fails...)
				}
			}
		})
	}
}

func requireWarning(t *testing.T, read func(*frame.Engine) frame.DataFrame, part string) {
	t.Helper()
	var found atomic.Bool
	e := newEngine(t, frame.WithEventHandler(func(event eventlog.Event) {
		if event.Event == "warning" && strings.Contains(event.Message, part) {
			found.Store(true)
		}
	}))
	if _, err := rowsOf(t, read(e)); err != nil || !found.Load() {
		t.Fatalf("got the error %v, want a warning with %q", err, part)
	}
}

// enginesOf returns engines that read text in blocks and pieces of so many bytes, or of the usual size for 0.
func enginesOf(t testing.TB, sizes ...int) (engines []*frame.Engine) {
	t.Helper()
	for _, size := range sizes {
		engines = append(engines, newEngine(t, frame.WithSetting("keel.test.textBytes", strconv.Itoa(size))))
	}
	return engines
}

func run(t testing.TB, e *frame.Engine, script string) error {
	t.Helper()
	return e.Script(t.Context(), script, func(r frame.Result) error { return r.Discard(t.Context()) })
}
