package frame_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// recorder is a database of no known make, which has no tables and notes what it is told to do.
type recorder struct{ log []string }

func (r *recorder) Connect(context.Context) (driver.Conn, error) { return r, nil }
func (r *recorder) Open(string) (driver.Conn, error)             { return r, nil }
func (r *recorder) Driver() driver.Driver                        { return r }
func (r *recorder) Close() error                                 { return nil }
func (r *recorder) Prepare(text string) (driver.Stmt, error)     { return recorded{r, text}, nil }
func (r *recorder) Begin() (driver.Tx, error)                    { return r, r.note("BEGIN") }
func (r *recorder) Commit() error                                { return r.note("COMMIT") }
func (r *recorder) Rollback() error                              { return r.note("ROLLBACK") }

func (r *recorder) note(text string) error {
	r.log = append(r.log, text)
	return nil
}

type recorded struct {
	*recorder
	text string
}

func (recorded) NumInput() int                             { return -1 }
func (recorded) Query([]driver.Value) (driver.Rows, error) { return nil, errors.New("no such thing") }

func (s recorded) Exec(args []driver.Value) (driver.Result, error) {
	return driver.ResultNoRows, s.note(fmt.Sprint(s.text, " ", args))
}

// unreachable fails to connect, in the words of a driver.
type unreachable struct {
	*recorder
	message string
}

func (u unreachable) Connect(context.Context) (driver.Conn, error) { return nil, errors.New(u.message) }

func TestADriversErrorShowsNoPassword(t *testing.T) {
	e := startWatched(t)
	for _, message := range []string{
		"cannot reach postgres://ann:secret@db/shop", "cannot reach host=db password=secret",
		"hostname resolving error: lookup secret@db: no such host",
		"cannot parse `postgres://ann:xxxxx@db`: invalid port \":secret\" after host",
	} {
		db := sql.OpenDB(unreachable{&recorder{}, message})
		_, err := e.Range(0, 1).WriteDatabase(t.Context(), db, "t")
		requireErrorClass(t, errors.Join(err, db.Close()), "FAILED_JDBC")
		if strings.Contains(err.Error(), "secret") {
			t.Error(err)
		}
	}
}

func TestAnUnknownDatabaseGetsStandardSQL(t *testing.T) {
	e, r := startWatched(t), &recorder{}
	db := sql.OpenDB(r)
	defer db.Close()
	df := e.SQL("SELECT id, id * 1.5BD AS `a\"b` FROM range(3)")
	succeed(df.WriteDatabase(t.Context(), db, "shop.Sales", frame.WriterOptions(map[string]string{"batchSize": "2"})))(t)
	requireSame(t, "the statements", r.log, []string{
		"BEGIN",
		`CREATE TABLE "shop"."Sales" ("id" BIGINT, "a""b" DECIMAL(23,1)) []`,
		`INSERT INTO "shop"."Sales" ("id", "a""b") VALUES (?, ?), (?, ?) [0 0.0 1 1.5]`,
		`INSERT INTO "shop"."Sales" ("id", "a""b") VALUES (?, ?) [2 3.0]`,
		"COMMIT",
	})

	r.log = nil
	succeed(e.Range(0, 1000).WriteDatabase(t.Context(), db, "t"))(t)
	requireSame(t, "the parameters of a full batch", strings.Count(r.log[2], "?"), 990)
}
