package sqldriver_test

import (
	"context"
	"database/sql"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/sqldriver"
)

const endless = "SELECT id FROM range(1000000000000000)"

func TestOpenSharesOneEngineAndClosesIt(t *testing.T) {
	db := must(sql.Open("keel", "keel.threads=2&spark.sql.session.timeZone=Asia%2FTokyo"))
	first := must(db.Conn(t.Context()))
	must(first.ExecContext(t.Context(), "CREATE TEMPORARY VIEW v AS SELECT current_timezone()"))
	requireValue(t, db, "Asia/Tokyo", "SELECT * FROM v")
	requireIs(t, first.Close(), nil)

	rows := must(db.QueryContext(t.Context(), endless))
	requireIs(t, db.Close(), nil)
	for rows.Next() { // takes the rows that were computed ahead
	}
	requireIs(t, rows.Err(), frame.ErrClosed)
}

func TestBadDataSourceNames(t *testing.T) {
	for _, name := range []string{
		"memory=2g", "keel.memroy=2g", "keel.threads=x", "keel.threads=1&keel.threads=2", "%", "data.db",
		"postgres://ann:secret@127.0.0.1/shop?a.b=1",
	} {
		if _, err := sql.Open("keel", name); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", name, err)
		}
	}
	db := sql.OpenDB(sqldriver.NewConnector(nil))
	defer db.Close()
	if db.PingContext(t.Context()) == nil {
		t.Error("there is a connection to no engine")
	}
}

func TestTheCallersEngineOutlivesTheDB(t *testing.T) {
	engine := newEngine(t)
	first, second := sql.OpenDB(sqldriver.NewConnector(engine)), sql.OpenDB(sqldriver.NewConnector(engine))
	defer second.Close()
	requireIs(t, first.PingContext(t.Context()), nil)
	requireIs(t, first.Close(), nil)
	requireIs(t, second.PingContext(t.Context()), nil)
	requireIs(t, engine.Close(), nil)
	requireIs(t, second.PingContext(t.Context()), frame.ErrClosed)
}

func TestAStatementRunsOnce(t *testing.T) {
	var calls, jobs atomic.Int64
	db := newDB(t,
		frame.WithExtensions(extend.Scalar("counted", func(int64) int64 { return calls.Add(1) })),
		frame.WithEventHandler(func(event eventlog.Event) {
			if event.Event == "job_start" {
				jobs.Add(1)
			}
		}))
	requireValue(t, db, 6, "SELECT sum(counted(id)) FROM range(3)")
	if jobs.Load() != 1 {
		t.Errorf("a query took %d jobs", jobs.Load())
	}
	must(db.ExecContext(t.Context(), "SELECT counted(id) FROM range(4)"))
	if calls.Load() != 3+4 {
		t.Errorf("the function was called %d times", calls.Load())
	}
	rows := must(db.QueryContext(t.Context(), "CREATE TABLE t (i int); INSERT INTO t VALUES (:i)", sql.Named("i", 5)))
	if columns := must(rows.Columns()); len(columns) > 0 || rows.Next() {
		t.Errorf("an insert has the columns %v, or a row", columns)
	}
	requireValue(t, db, 11, "INSERT INTO t VALUES (6); SELECT sum(i) FROM t")
}

func TestAnEmptyResultHasColumns(t *testing.T) {
	rows := must(newDB(t).QueryContext(t.Context(), "SELECT id, 'a' AS b FROM range(5) WHERE id > 9"))
	if columns := must(rows.Columns()); !slices.Equal(columns, []string{"id", "b"}) || rows.Next() {
		t.Errorf("it has the columns %v, or a row", columns)
	}
	requireIs(t, rows.Err(), nil)
}

func TestRowsAffected(t *testing.T) {
	db := newDB(t)
	const unknown = -1
	for _, c := range []struct {
		script string
		want   int64
	}{
		{"CREATE TABLE p (i bigint)", unknown},
		{"INSERT INTO p SELECT * FROM range(5)", 5},
		{"INSERT INTO p SELECT * FROM range(0)", 0},
		{"INSERT OVERWRITE p VALUES (1), (2); INSERT INTO p VALUES (3); SELECT 1", 3},
		{"CREATE TABLE q AS SELECT * FROM p", 3},
		{"CREATE TABLE o USING organized OPTIONS (key 'id') AS SELECT id, 0 v FROM range(10)", 10},
		{"INSERT INTO o VALUES (10, 0)", 1},
		{"UPDATE o SET v = 1 WHERE id < 4", 4},
		{"DELETE FROM o WHERE id > 8", 2},
		{"MERGE INTO o USING (SELECT id, 7 v FROM range(7, 12)) s ON o.id = s.id " +
			"WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *", 5},
		{"INSERT OVERWRITE o VALUES (1, 1), (2, 2)", 2},
		{"SELECT 1L inserted, 1L updated, 1L deleted", unknown},
		{"EXPLAIN INSERT INTO p VALUES (1)", unknown},
	} {
		result := must(db.ExecContext(t.Context(), c.script))
		got, err := result.RowsAffected()
		if c.want == unknown {
			requireIs(t, err, frame.ErrUnsupportedFeature)
		} else if got != c.want || err != nil {
			t.Errorf("%s affects %d, %v; want %d", c.script, got, err, c.want)
		}
		_, err = result.LastInsertId()
		requireIs(t, err, frame.ErrUnsupportedFeature)
	}
}

func TestErrorsKeepTheirClass(t *testing.T) {
	db := newDB(t)
	for query, class := range map[string]frame.ErrorClass{
		"SELEC 1": frame.ErrParseSyntax, "SELECT * FROM absent": frame.ErrTableOrViewNotFound,
		"SELECT 1 / id FROM range(5)": frame.ErrDivideByZero, "SELECT 1 / 0; SELECT 1": frame.ErrDivideByZero,
		"": "PARSE_EMPTY_STATEMENT",
	} {
		_, err := db.QueryContext(t.Context(), query)
		requireIs(t, err, class)
		_, err = db.ExecContext(t.Context(), query)
		requireIs(t, err, class)
	}
	rows := must(db.QueryContext(t.Context(), "SELECT 1 / (id - 90000) FROM range(0, 100000, 1, 1)"))
	for rows.Next() { // reads up to the error
	}
	requireIs(t, rows.Err(), frame.ErrDivideByZero)

	_, err := db.BeginTx(t.Context(), nil)
	requireIs(t, err, frame.ErrUnsupportedFeature)
}

func TestEndingAQueryLeavesNoGoroutine(t *testing.T) {
	db := newDB(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	// Rows are closed from other goroutines than the caller's, which may be tied to its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	closed := must(db.QueryContext(t.Context(), endless))
	requireIs(t, closed.Close(), nil)

	ctx, cancel := context.WithCancel(t.Context())
	cancelled := must(db.QueryContext(ctx, endless))
	for cancelled.Next() {
		cancel()
	}
	requireIs(t, cancelled.Err(), context.Canceled)

	ctx, cancel = context.WithCancel(t.Context())
	must(db.QueryContext(ctx, endless)) // neither read nor closed
	cancel()

	ctx, cancel = context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := db.QueryContext(ctx, endless+" WHERE hash(id) = 1 AND id < hash(id)")
	requireIs(t, err, context.DeadlineExceeded)

	ctx, cancel = context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = db.ExecContext(ctx, endless+" WHERE hash(id) = 1")
	requireIs(t, err, context.DeadlineExceeded)
}

func TestAQueryInALoopOverAnother(t *testing.T) {
	db := newDB(t, frame.WithThreads(1))
	conn := must(db.Conn(t.Context()))
	defer conn.Close()
	inner := must(conn.PrepareContext(t.Context(), "SELECT count(*) FROM range(100) WHERE id < ?"))
	defer inner.Close()
	outer := must(conn.QueryContext(t.Context(), endless))
	defer outer.Close()
	for want := range 5 {
		var id, count int
		outer.Next()
		requireIs(t, outer.Scan(&id), nil)
		requireIs(t, inner.QueryRowContext(t.Context(), id).Scan(&count), nil)
		if count != want {
			t.Errorf("%d ids are below %d", count, want)
		}
		requireValue(t, db, want+1, "SELECT ? + 1", id)
	}
}

func TestManyCallers(t *testing.T) {
	db := newDB(t)
	var callers sync.WaitGroup
	for n := range 8 {
		callers.Go(func() { requireValue(t, db, n*(n+1)/2, fmt.Sprintf("SELECT sum(id) FROM range(%d)", n+1)) })
	}
	callers.Wait()
}
