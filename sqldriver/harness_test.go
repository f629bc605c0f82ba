package sqldriver_test

import (
	"database/sql"
	"errors"
	"reflect"
	"testing"

	"go.uber.org/goleak"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/sqldriver"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newEngine(t *testing.T, more ...frame.Option) *frame.Engine {
	t.Helper()
	engine := must(frame.NewEngine(append([]frame.Option{
		frame.WithThreads(2), frame.WithMemoryLimit(64 << 20), frame.WithSetting("spark.sql.session.timeZone", "UTC"),
		frame.WithSetting("spark.sql.warehouse.dir", t.TempDir()),
	}, more...)...))
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func newDB(t *testing.T, options ...frame.Option) *sql.DB {
	t.Helper()
	db := sql.OpenDB(sqldriver.NewConnector(newEngine(t, options...)))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// requireValue checks the one value of a query, scanned into the type of want.
func requireValue[T any](t *testing.T, db *sql.DB, want T, query string, args ...any) {
	t.Helper()
	var got T
	if err := db.QueryRowContext(t.Context(), query, args...).Scan(&got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s with %v gives %#v, %v; want %#v", query, args, got, err, want)
	}
}

func requireIs(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("the error is %v, want %v", err, want)
	}
}
