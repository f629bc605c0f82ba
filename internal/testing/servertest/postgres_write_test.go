package servertest

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
)

func connect(t *testing.T, address string) *sql.DB {
	t.Helper()
	db := must(sql.Open("pgx", address))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// requireAnswer compares the rows of a query, as PostgreSQL itself spells them.
func requireAnswer(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	var got sql.NullString
	check(t, db.QueryRowContext(t.Context(), "SELECT string_agg(r::text, ' ') FROM ("+query+") r").Scan(&got))
	if got.String != want {
		t.Errorf("%s gives\n%.600s\nwant\n%.600s", query, got.String, want)
	}
}

func writeTo(t *testing.T, df frame.DataFrame, db *sql.DB, table string, options ...frame.WriteOption) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := df.WriteDatabase(ctx, db, table, options...)
	return err
}

func batchSize(rows int) frame.WriteOption {
	return frame.WriterOptions(options{"batchsize": fmt.Sprint(rows)})
}

func TestWrittenValuesLoseNothing(t *testing.T) {
	e, address := newEngine(t, frame.WithSetting("spark.sql.session.timeZone", "Asia/Tokyo")), newSchema(t, "")
	df := e.SQL(`SELECT * FROM VALUES
		(1, true, -32768S, -9223372036854775808L, 0.1F, double('nan'), -1234567890123456789012345678.0123456780,
			'é\'\\', X'00ff', DATE'-0043-03-15', TIMESTAMP'2024-03-04 05:06:07.123456+02',
			TIMESTAMP_NTZ'1969-12-31 23:59:59.5'),
		(2, false, 0S, 0L, float('-inf'), 4.9E-324, 0.0000000001, '', X'', DATE'+12345-01-01',
			TIMESTAMP'0000-12-31 00:00:00Z', TIMESTAMP_NTZ'1582-10-10 00:00:00'),
		(3, NULL, NULL, NULL, NULL, -0.0D, NULL, NULL, NULL, NULL, NULL, NULL)
		t(i, b, s, l, f, d, n, txt, bin, day, at, local)`)
	for i, parameters := range []string{"", "&default_query_exec_mode=simple_protocol&TimeZone=EST&DateStyle=SQL,DMY"} {
		table := fmt.Sprint("t", i)
		if rows := must(df.WriteDatabase(t.Context(), connect(t, address+parameters), table)); rows != 3 {
			t.Errorf("it wrote %d rows", rows)
		}
		requireAnswer(t, connect(t, address+"&TimeZone=UTC"), "TABLE "+table,
			`(1,t,-32768,-9223372036854775808,0.1,NaN,-1234567890123456789012345678.0123456780,"é'\\","\\x00ff",`+
				`"0044-03-15 BC","2024-03-04 03:06:07.123456+00","1969-12-31 23:59:59.5") `+
				`(2,f,0,0,-Infinity,5e-324,0.0000000001,"","\\x",12345-01-01,"0001-12-31 00:00:00+00 BC","1582-10-10 00:00:00") `+
				`(3,,,,,-0,,,,,,)`)
		back := e.Read("", nil, address+"&table="+table)
		requireSame(t, back, df)
		if got, want := must(back.Schema(t.Context())), must(df.Schema(t.Context())); got.String() != want.String() {
			t.Errorf("the columns are %s, want %s", got, want)
		}
	}
}

func TestAValueIsKeptOrRefused(t *testing.T) {
	e := newEngine(t)
	db := connect(t, newSchema(t, "CREATE DOMAIN cents AS numeric(9,2); CREATE DOMAIN price AS cents;"+
		"CREATE TYPE mood AS ENUM ('ok')")+"&TimeZone=UTC")
	for i, c := range []struct{ column, value, want, refusal string }{
		{"numeric(5,2)", "1.2500", "1.25", ""}, {"numeric(5,2)", "1.255", "", "would round 1.255"},
		{"numeric(5,2)", "1000", "", "overflow"}, {"numeric(5,2)", "0.1D", "0.10", ""},
		{"numeric(5,2)", "1 / 3D", "", "would round"}, {"numeric(5,2)", "'1.255'", "", "cast it"},
		{"numeric(5,-2)", "1200", "1200", ""}, {"numeric(5,-2)", "1250", "", "would round"},
		{"numeric", "1.50", "1.50", ""}, {"numeric", "'1e-3'", "0.001", ""}, {"numeric", "double('nan')", "NaN", ""},
		{"price", "1.255", "", "would round"},
		{"int", "100.00", "100", ""}, {"int", "0.00", "0", ""}, {"int", "3D", "3", ""}, {"int", "2.5", "", "would round"},
		{"int2", "70000", "", "out of range"}, {"int", "true", "", "cast it"}, {"int", "NULL", "", ""},
		{"float4", "0.5D", "0.5", ""}, {"float4", "0.1D", "", "would round"}, {"float4", "16777217", "", "would round"},
		{"float8", "0.1F", "0.10000000149011612", ""}, {"float8", "0.10", "0.1", ""},
		{"float8", "double('inf')", "Infinity", ""}, {"float8", "9007199254740993", "", "would round"},
		{"varchar(2)", "'éé'", "éé", ""}, {"varchar(2)", "'ab '", "", "too long"}, {`"char"`, "'ab'", "", "too long"},
		{"name", "repeat('a', 64)", "", "too long"}, {"text", `'a\0'`, "", "NUL"}, {"text", "1", "", "cast it"},
		{"timestamp(3)", "TIMESTAMP_NTZ'1960-01-01 00:00:00.123'", `"1960-01-01 00:00:00.123"`, ""},
		{"timestamp(3)", "TIMESTAMP_NTZ'1960-01-01 00:00:00.1234'", "", "would round"},
		{"timestamptz(0)", "TIMESTAMP'2024-01-01 00:00:00.5'", "", "would round"},
		{"timestamp", "TIMESTAMP'2024-01-01'", "", "cast it"}, {"date", "TIMESTAMP_NTZ'2024-01-01'", "", "cast it"},
		{"date", "DATE'-9999-01-01'", "", "out of range"}, {"bytea", "'a'", "", "cast it"},
		{"mood", "'ok'", "ok", ""}, {"jsonb", "to_json(array(1))", "[1]", ""}, {"int[]", "'{1}'", "{1}", ""},
		{"jsonb", "array(1)", "", "column V is of type array<int>"}, {"interval", "INTERVAL 1 DAY", "", "interval day"},
	} {
		t.Run(c.value+" in "+c.column, func(t *testing.T) {
			table := fmt.Sprint("t", i)
			must(db.ExecContext(t.Context(), fmt.Sprintf("CREATE TABLE %s (v %s)", table, c.column)))
			err := writeTo(t, e.SQL("SELECT "+c.value+" AS V"), db, table, frame.Append())
			if c.refusal != "" {
				requireError(t, err, c.refusal)
				requireAnswer(t, db, "TABLE "+table, "")
				return
			}
			check(t, err)
			requireAnswer(t, db, "TABLE "+table, "("+c.want+")")
		})
	}
}

func TestModesOfAWrite(t *testing.T) {
	e, db := newEngine(t), connect(t, newSchema(t, `CREATE TABLE t (n serial, b text, id int8 PRIMARY KEY);
		CREATE VIEW v AS TABLE t; CREATE TABLE bare ();
		CREATE TABLE parent (id int8 PRIMARY KEY); CREATE TABLE child (id int8 REFERENCES parent ON DELETE CASCADE)`))
	if err := writeTo(t, e.Range(0, 1), db, "t"); !errors.Is(err, frame.ErrTableOrViewAlreadyExists) {
		t.Errorf("the error is %v", err)
	}
	check(t, writeTo(t, e.SQL("SELECT 7 ID, 'x' b"), db, "T", frame.Append()))
	check(t, writeTo(t, e.Range(8, 9), db, "v", frame.Append()))
	requireAnswer(t, db, "TABLE t", "(1,x,7) (2,,8)")
	check(t, writeTo(t, e.Range(0, 2), db, "t", frame.Overwrite()))
	requireAnswer(t, db, "TABLE v", "(3,,0) (4,,1)")
	check(t, writeTo(t, e.Range(0, 0), db, "t", frame.Overwrite()))
	requireAnswer(t, db, "TABLE t", "")
	for i, mode := range []frame.WriteOption{batchSize(1), frame.Append(), frame.Overwrite()} {
		check(t, writeTo(t, e.Range(0, 0), db, fmt.Sprint("new", i), mode))
		requireAnswer(t, db, fmt.Sprint("SELECT count(id) FROM new", i), "(0)")
	}
	requireError(t, writeTo(t, e.Range(0, 1), db, "v", frame.Overwrite()), "no table")
	requireError(t, writeTo(t, e.Range(0, 1), db, "parent", frame.Overwrite()), "would also change child")
	requireError(t, writeTo(t, e.SQL("SELECT 1 id, 2 other"), db, "t", frame.Append()), "no column for other")
	requireError(t, writeTo(t, e.Range(0, 1), db, "bare", frame.Append()), "no column for id")
	requireError(t, writeTo(t, e.SQL("SELECT 1 id, 2 id"), db, "t", frame.Append()), "two columns")
	requireError(t, writeTo(t, e.SQL("SELECT NULL id"), db, "u"), "void")
	requireError(t, writeTo(t, e.Range(0, 1).Drop("id"), db, "u"), "no columns")
	requireError(t, writeTo(t, e.Range(0, 1), nil, "u"), "needs a database")
	for want, option := range map[string]frame.WriteOption{
		"partitions": frame.PartitionBy("id"), "compression": frame.Compression("zstd"), "csv": frame.Format("csv"),
		"batchsize": batchSize(0), "buckets": frame.OverwritePartitions(),
	} {
		requireError(t, writeTo(t, e.Range(0, 1), db, "u", option), want)
	}
	requireAnswer(t, db, "SELECT to_regclass('u')", "()")
}

func TestAnyNameStaysAName(t *testing.T) {
	e, address := newEngine(t), newSchema(t, "")
	db := connect(t, address)
	_, schema, _ := strings.Cut(address, "search_path=")
	df := e.Range(5, 6).Select(expr.Col("id").As(`a") $1 ?; --`), expr.Col("id").As("Select"))
	for name, quoted := range map[string]string{
		"Order": `"order"`, `x"; DROP TABLE y; --`: `"x""; DROP TABLE y; --"`, schema + `."A.b ""c"`: `"A.b ""c"`,
	} {
		check(t, writeTo(t, df, db, name))
		check(t, writeTo(t, df, db, name, frame.Overwrite()))
		requireAnswer(t, db, `SELECT "a"") $1 ?; --", "Select" FROM `+quoted, "(5,5)")
	}
	long := strings.Repeat("a", 64)
	for _, name := range []string{"", "a\x00", "a.b c", long} {
		requireError(t, writeTo(t, df, db, name), "INVALID_IDENTIFIER")
	}
	requireError(t, writeTo(t, e.SQL("SELECT 1 "+long), db, "t"), "would cut")
}

func TestBatchesAreBoundedAndInOrder(t *testing.T) {
	e, db := newEngine(t), connect(t, newSchema(t, "CREATE TABLE t (n serial, id int8, txt text)"))
	// The rows of one statement share their command's number.
	const sizes = "SELECT count(*) FROM t GROUP BY cmin::text ORDER BY min(n)"
	check(t, writeTo(t, e.RangeBy(1, 2501, 1, 7), db, "t", frame.Append()))
	requireAnswer(t, db, sizes, "(1000) (1000) (500)")
	requireAnswer(t, db, "SELECT count(*) FROM t WHERE n = id", "(2500)")

	large := e.SQL("SELECT repeat('a', if(id = 3, 2000000, 400000)) txt FROM range(5)")
	check(t, writeTo(t, large, db, "t", frame.Overwrite()))
	requireAnswer(t, db, sizes, "(2) (1) (1) (1)")

	check(t, writeTo(t, e.SQL("SELECT id, NULL txt FROM range(40000)"), db, "t", frame.Overwrite(), batchSize(1<<30)))
	requireAnswer(t, db, "SELECT max(count) * 2 <= 65535, sum(count) FROM ("+sizes+") s", "(t,40000)")
}

func TestAFailedWriteLeavesTheTableAsItWas(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	db := connect(t, newSchema(t, `CREATE TABLE t (id int8 CHECK (id <> -5)); INSERT INTO t VALUES (-1);
		CREATE TABLE late (id int8 UNIQUE DEFERRABLE INITIALLY DEFERRED)`))
	e := newEngine(t, frame.WithExtensions(extend.Scalar("cancel_late", func(id int64) int64 {
		if id == 5000 {
			cancel()
		}
		return id
	})))
	late := func(value string) frame.DataFrame {
		return e.SQL("SELECT if(id < 5000, id, " + value + ") id FROM range(0, 6000, 1, 1)")
	}
	for _, table := range []string{"t", "new"} {
		if err := writeTo(t, late("id div 0"), db, table, frame.Overwrite()); !errors.Is(err, frame.ErrDivideByZero) {
			t.Errorf("the error is %v", err)
		}
	}
	for table, code := range map[string]string{"t": "23514", "late": "23505"} {
		err := writeTo(t, late("-5"), db, table, frame.Overwrite())
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != code {
			t.Errorf("the error is %v", err)
		}
	}
	endless := e.SQL("SELECT cancel_late(id) id FROM range(0, 1000000000000, 1, 1)")
	if _, err := endless.WriteDatabase(ctx, db, "t", frame.Overwrite()); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	if held := db.Stats().InUse; held > 0 {
		t.Errorf("%d connections are still held", held)
	}
	requireAnswer(t, db, "SELECT id, to_regclass('new'), (SELECT count(*) FROM late) FROM t", "(-1,,0)")
}

func TestAWriteThatWaitsForALockCanBeCancelled(t *testing.T) {
	e, db := newEngine(t), connect(t, newSchema(t, "CREATE TABLE t AS SELECT -1 id"))
	holder := must(db.BeginTx(t.Context(), nil))
	must(holder.ExecContext(t.Context(), "LOCK TABLE t IN EXCLUSIVE MODE"))
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := e.Range(0, 1).WriteDatabase(ctx, db, "t", frame.Overwrite()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the error is %v", err)
	}
	check(t, holder.Rollback())
	requireAnswer(t, db, "TABLE t", "(-1)")
}

// cutAtCommit ends a connection in place of passing on a COMMIT.
type cutAtCommit struct{ server net.Conn }

func (c cutAtCommit) Write(message []byte) (int, error) {
	if strings.Contains(string(message), "commit") {
		return 0, io.ErrClosedPipe
	}
	return c.server.Write(message)
}

func TestAnUnconfirmedCommitSaysSo(t *testing.T) {
	e, address, host := newEngine(t), newSchema(t, ""), server(t, "KEEL_TEST_POSTGRES").Host
	listener := listen(t, func(client net.Conn) {
		server := must(net.Dial("tcp", host))
		go func() { _, _ = io.Copy(cutAtCommit{server}, client); _ = server.Close() }()
		go func() { _, _ = io.Copy(client, server); _ = client.Close() }()
	})
	db := connect(t, strings.Replace(address, host, listener.Addr().String(), 1))
	if err := writeTo(t, e.Range(0, 1), db, "t"); !errors.Is(err, frame.ErrCommitInterrupted) {
		t.Errorf("the error is %v", err)
	}
}

func TestAFrameMayReadWhatItWrites(t *testing.T) {
	address := newSchema(t, "CREATE TABLE t AS SELECT generate_series(1, 3000)::int8 id")
	db, single := connect(t, address), connect(t, address)
	single.SetMaxOpenConns(1)
	e := newEngine(t, frame.WithExtensions(extend.Scalar("asked", func(id int64) (_ int64, err error) {
		if id%1000 == 0 {
			err = single.QueryRowContext(t.Context(), "SELECT count(*) FROM t").Scan(&id)
		}
		return id, err
	})))
	df := e.Read("", nil, address+"&table=t&partitionColumn=id&lowerBound=0&upperBound=3000&numPartitions=6")
	check(t, writeTo(t, df, db, "t", frame.Append()))
	check(t, writeTo(t, df.Select(e.Expr("id + 1 AS id")), single, "t", frame.Overwrite()))
	requireAnswer(t, db, "SELECT count(*), min(id), max(id) FROM t", "(6000,2,3001)")

	check(t, writeTo(t, e.SQL("SELECT asked(id) id FROM range(0, 4000, 1, 1)"), single, "t", frame.Overwrite()))
	requireAnswer(t, db, "SELECT count(*), count(*) FILTER (WHERE id = 6000) FROM t", "(4000,4)")
}

func TestOfOverwritesAtOnceOneWins(t *testing.T) {
	e, db := newEngine(t), connect(t, newSchema(t, "CREATE TABLE t (id int8)"))
	var writers sync.WaitGroup
	for n := range 3 {
		writers.Go(func() {
			if err := writeTo(t, e.SQL("SELECT ? id FROM range(2000)", n), db, "t", frame.Overwrite()); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	requireAnswer(t, db, "SELECT count(*), count(DISTINCT id) FROM t", "(2000,1)")
}

// traced stands for a driver that wraps another.
type traced struct{ address string }

func (c traced) Connect(context.Context) (driver.Conn, error) { return c.Open(c.address) }
func (c traced) Driver() driver.Driver                        { return c }
func (traced) Open(name string) (driver.Conn, error)          { return stdlib.GetDefaultDriver().Open(name) }

func TestPostgresIsKnownBehindAnotherDriver(t *testing.T) {
	db := sql.OpenDB(traced{newSchema(t, "")})
	defer db.Close()
	check(t, writeTo(t, newEngine(t).SQL("SELECT X'01' b"), db, "t"))
	requireAnswer(t, db, "SELECT length(b) FROM t", "(1)")
}

func TestWritingByURL(t *testing.T) {
	e, address := newEngine(t), newSchema(t, "CREATE TABLE t (a int, b text DEFAULT 'none', c numeric(3,1))")
	db := connect(t, address)
	if written := must(e.Range(0, 2).Write(t.Context(), address+"&table=u&batchsize=1")); written.Rows != 2 {
		t.Errorf("it wrote %d rows", written.Rows)
	}
	_, err := e.Range(0, 2).Write(t.Context(), address+"&table=u")
	requireError(t, err, "exists")
	_, err = e.Range(0, 2).Write(t.Context(), address+"&query=SELECT+1", frame.Append())
	requireError(t, err, "name one table")

	check(t, e.Exec(t.Context(), fmt.Sprintf(`CREATE TEMPORARY VIEW v USING jdbc OPTIONS (url '%s', dbtable 't');
		INSERT INTO v VALUES (1, 'x', 0.5); INSERT INTO v (c, a) VALUES (1.5, 2); INSERT INTO v BY NAME SELECT 3 a;
		EXPLAIN INSERT INTO v (a) VALUES (4);
		INSERT OVERWRITE v SELECT a * 10, b, c FROM v ORDER BY a;
		INSERT OVERWRITE DIRECTORY '%[1]s&table=copy' USING jdbc SELECT count(*) n FROM v`, address)))
	requireError(t, e.Exec(t.Context(), "INSERT INTO v VALUES (1)"), "INSERT_COLUMN_ARITY_MISMATCH")
	requireError(t, e.Exec(t.Context(), "INSERT INTO v (c) VALUES (0.25)"), "would round")
	requireAnswer(t, db, "TABLE t", "(10,x,0.5) (20,none,1.5) (30,none,)")
	requireAnswer(t, db, "SELECT n, (SELECT count(*) FROM u) FROM copy", "(3,2)")
}

func TestAWriteShowsNoPassword(t *testing.T) {
	var log strings.Builder
	e, address, host := newEngine(t, frame.WithEventLog(&log)), newSchema(t, ""), server(t, "KEEL_TEST_POSTGRES").Host
	var errs []error
	for _, wrong := range []string{
		"keel:test-password2", "keel:test-password%", "keel:a@test-password", "keel:test-password b",
		host + "/test-password", host + "?test-password",
	} {
		url := strings.Replace(address, "keel:test-password", wrong, 1)
		_, err := e.Range(0, 1).Write(t.Context(), url+"&table=t")
		errs = append(errs, err, e.Exec(t.Context(), "INSERT OVERWRITE DIRECTORY '"+url+"&table=t' USING jdbc SELECT 1 a"))
		// Given the others as they are, the driver might look for another host.
		if strings.HasPrefix(wrong, "keel:test-password") {
			errs = append(errs, writeTo(t, e.Range(0, 1), connect(t, url), "t"))
		}
	}
	errs = append(errs, writeTo(t, e.Range(0, 1), connect(t, address), address))
	check(t, e.Close())
	for _, err := range append(errs, errors.New(log.String())) {
		if err == nil || strings.Contains(err.Error(), "test-pass") {
			t.Errorf("the error is %.600v", err)
		}
	}
}
