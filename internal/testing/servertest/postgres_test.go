package servertest

import (
	"bytes"
	"database/sql"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/keel/keel/frame"
)

type options = map[string]string

// newSchema runs statements in a schema of their own, and returns a URL that searches it.
func newSchema(t *testing.T, statements string) string {
	t.Helper()
	schema := fmt.Sprint("test_", time.Now().UnixNano())
	address := server(t, "KEEL_TEST_POSTGRES").String() + "&search_path=" + schema
	db := must(sql.Open("pgx", address))
	t.Cleanup(func() { _, _ = db.Exec("DROP SCHEMA " + schema + " CASCADE"); _ = db.Close() })
	_, err := db.ExecContext(t.Context(), "CREATE SCHEMA "+schema+";"+statements)
	check(t, err)
	return address
}

func TestPostgresTypes(t *testing.T) {
	e, address := newEngine(t), newSchema(t, `CREATE TABLE t (b bool, s int2, i int4, l int8, f float4, d float8,
		n numeric(20,2), open numeric, "a ""name" text, c char(3), bin bytea, day date, at timestamptz, local timestamp,
		u uuid, j jsonb, a int[]);
		INSERT INTO t VALUES (true, -1, 2, 9223372036854775807, 0.1, 'NaN', -123456789012345678.05, 1.5, 'é', 'x',
			'\x00ff', '0001-01-01', '2024-03-04 05:06:07.123456+02', '1969-12-31 23:59:59.5',
			'00000000-0000-0000-0000-000000000001', '{"a": 1}', '{1,2}');
		INSERT INTO t DEFAULT VALUES`)
	got := e.Read("", nil, address+"&table=t")
	const columns = "b boolean, s smallint, i int, l bigint, f float, d double, n decimal(20,2), " +
		`open decimal(38,18), a "name string, c string, ` +
		"bin binary, day date, at timestamp, local timestamp_ntz, u string, j string, a string"
	if schema := strings.ReplaceAll(must(got.Schema(t.Context())).String(), "`", ""); schema != columns {
		t.Errorf("the columns are %s", schema)
	}
	const rows = `true,-1,2,9223372036854775807,0.1,NaN,-123456789012345678.05,1.500000000000000000,` +
		`é,"x  ",00ff,0001-01-01,2024-03-04 03:06:07.123456,` +
		`1969-12-31 23:59:59.5,00000000-0000-0000-0000-000000000001,"{""a"": 1}","{1,2}"` + "\n" +
		`"",,,,,,,,,,,,,,,,` + "\n"
	if _, body, _ := strings.Cut(text(t, got), "\n"); body != rows {
		t.Errorf("the rows are\n%s", body)
	}
	for query, want := range map[string]string{
		"SELECT 1e-20 x": "schemaHints", "SELECT 'NaN'::numeric(5, 2)": "NaN", "SELECT 'Infinity'::numeric": "Infinity",
		"SELECT 1e30": "does not fit", "SELECT '294276-01-01'::timestamp": "294276",
		"SELECT '5874897-01-01'::date": "5874897", "SELECT * FROM absent": "absent",
	} {
		df := e.Read("", options{"query": query}, address)
		requireError(t, df.Print(t.Context(), &bytes.Buffer{}, frame.PrintCSV), want)
	}
	hinted := e.Read("", options{"query": "SELECT 1e-20 x -- tiny", "schemaHints": "x double, y int"}, address)
	requireSame(t, hinted, e.SQL("SELECT 1e-20 x"))
}

func TestTheEndsOfTime(t *testing.T) {
	e, address := newEngine(t), newSchema(t, `CREATE TABLE t AS
		SELECT i, v::date AS day, v::timestamptz AS at, v::timestamp AS local
		FROM (VALUES (1, '-infinity'), (2, '0044-03-15 00:00Z BC'), (3, '1582-10-10 00:00Z'), (4, 'infinity')) x(i, v)`)
	df := e.Read("", nil, address+"&table=t")
	want := e.SQL(`SELECT i, date(v) day, timestamp(v) at, cast(v AS timestamp_ntz) local
		FROM VALUES (1, '0001-01-01'), (2, '-0043-03-15'), (3, '1582-10-10'), (4, '9999-12-31 23:59:59.999') x(i, v)`)
	for _, filter := range []string{
		"true", "day = '9999-12-31'", "day <= '9999-12-31'", "day >= '0001-01-01'",
		"at > '2000-01-01'", "local < '9999-12-31 23:59:59.9999'",
	} {
		requireSame(t, df.Filter(e.Expr(filter)).OrderBy("i"), want.Filter(e.Expr(filter)).OrderBy("i"))
	}
}

func TestTheSettingsOfADatabaseChangeNoValue(t *testing.T) {
	address, name := *server(t, "KEEL_TEST_POSTGRES"), fmt.Sprint("test_", time.Now().UnixNano())
	db := must(sql.Open("pgx", address.String()))
	t.Cleanup(func() { _, _ = db.Exec("DROP DATABASE " + name + " WITH (FORCE)"); _ = db.Close() })
	for _, statement := range []string{
		"CREATE DATABASE %s ENCODING 'LATIN1' TEMPLATE template0", "ALTER DATABASE %s SET extra_float_digits = -5",
		"ALTER DATABASE %s SET DateStyle = 'SQL, DMY'", "ALTER DATABASE %s SET TimeZone = 'Asia/Tokyo'",
	} {
		must(db.ExecContext(t.Context(), fmt.Sprintf(statement, name)))
	}
	address.Path = "/" + name
	e := newEngine(t)
	df := e.Read("", options{"query": `SELECT 'Ren' || chr(233) AS "né", array[0.1234567890123::float8] f,
		array[date '2024-02-03'] d, timestamptz '2024-02-03 04:00Z' AS at`}, address.String())
	want := e.SQL("SELECT 'René' `né`, '{0.1234567890123}' f, '{2024-02-03}' d, '2024-02-03 04:00:00' at")
	for _, filter := range []string{"true", "`né` = 'René'", "`né` IN ('René', '日本')"} {
		requireSame(t, df.Filter(e.Expr(filter)), want)
	}
}

func TestPropertiesOfTheJDBCDriver(t *testing.T) {
	e, address := newEngine(t), newSchema(t, "CREATE TABLE t AS SELECT 1 i")
	bare, schema, _ := strings.Cut("jdbc:"+address, "?sslmode=disable&search_path=")
	const query = "SELECT i, current_setting('application_name') app FROM t"
	for _, given := range []options{
		{"url": bare + "?currentSchema=" + schema + "&ApplicationName=a+b" +
			"&connectTimeout=9&tcpKeepAlive=true&targetServerType=master"},
		{"url": bare, "currentSchema": schema, "ApplicationName": "a b", "socketTimeout": "9", "ssl": "false"},
	} {
		given["query"] = query
		requireSame(t, e.Read("jdbc", given), e.SQL("SELECT 1 i, 'a b' app"))
	}
	// The server has no TLS.
	for parameters, want := range map[string]string{
		"ssl=true": "TLS", "ssl": "TLS", "sslMode=require": "TLS", "ssl=yes": "true or false",
		"sslfactory=com.shop.Trust": "com.shop.Trust", "gssEncMode=require": "gssEncMode",
		"sslmode=require&sslmode=disable": "more than one", "table=a&dbtable=b": "one of the options",
	} {
		requireError(t, e.Read("", nil, bare+"?table=a&"+parameters).Show(t.Context()), want)
	}
	requireError(t, e.Read("", options{"sslmode": "require"}, address+"&table=t").Show(t.Context()), "TLS")
	requireError(t, e.Read("", options{"url": bare}, address+"&table=t").Show(t.Context()), "one URL")
}

const numbers = `CREATE TYPE pair AS (a int, b int);
	CREATE TABLE t AS SELECT i, nullif(i % 7, 0)::int2 s, (i / 4.0)::numeric(9,2) n, i % 2 = 0 b,
		(array['a', 'B', 'it''s', NULL])[i % 4 + 1] COLLATE "und-x-icu" txt, date '2024-01-01' + i AS day,
		row(NULL, nullif(i % 2, 0))::pair p, timestamptz '2024-01-01 00:00Z' + i * interval '1 hour' AS at,
		timestamp '2024-01-01' + i * interval '1 hour' AS local FROM generate_series(1, 3000) i;`

func TestPartitionsAndFiltersLoseNoRow(t *testing.T) {
	e, address := newEngine(t), newSchema(t, numbers)
	folder := t.TempDir()
	must(e.Read("", nil, address+"&table=t").Write(t.Context(), folder))
	for _, cut := range [][4]string{
		{"s", "2", "5", "9"}, {"i", "100", "2000", "4"}, {"n", "-9223372036854775808", "9223372036854775807", "3"},
		{"day", "2024-02-01", "2030-01-01", "3"}, {"at", "2024-01-02", "2024-03-01", "2"},
		{"local", "2024-01-02", "2024-01-02", "2"},
	} {
		df := e.Read("jdbc", options{"url": "jdbc:" + address, "dbtable": "(SELECT * FROM t) x", "partitionColumn": cut[0],
			"lowerBound": cut[1], "upperBound": cut[2], "numPartitions": cut[3]})
		requireSame(t, df.OrderBy("i"), e.ReadParquet(folder).OrderBy("i"))
	}
	df := e.Read("", nil, address+"&table=t&partitionColumn=i&lowerBound=0&upperBound=3000&numPartitions=3")
	firsts := df.GroupBy(e.Expr("spark_partition_id() p")).Agg(e.Expr("min(i) i")).OrderBy("p")
	requireSame(t, firsts, e.SQL("SELECT * FROM VALUES (0, 1), (1, 1000), (2, 2000) t(p, i)"))
	for _, filter := range []string{
		"i < 5 OR 2990 <= i", "s = 100000 OR s IS NULL", "s != 3 AND i % 2 = 0", "i IN (1, 2, NULL)",
		"i < 9 OR i % 100 = 0", "n > 700.25", "b = true",
		"txt = 'it\\'s'", "txt < 'a'", "txt IN ('a', 'b')", "txt = '\\0'", "NOT (s IN (1, 2))",
		"day >= '2032-01-01'", "day < DATE'+100000-01-01'", "at < '2024-01-01 05:00:00+01'",
		"local >= TIMESTAMP_NTZ'2024-05-01'", "p IS NOT NULL", "(i < 4 AND txt > 'B') OR i = 9",
	} {
		requireSame(t, df.Filter(e.Expr(filter)).OrderBy("i"), e.ReadParquet(folder).Filter(e.Expr(filter)).OrderBy("i"))
	}
	requireSame(t, df.Select(e.Expr("count(*) n")), e.SQL("SELECT 3000 n"))
}

func TestTheDatabaseGetsOnlyWhatIsWanted(t *testing.T) {
	e, address := newEngine(t), newSchema(t, numbers+"CREATE SEQUENCE counter")
	seen := e.Read("", options{"query": "SELECT i, txt, 1 / (i - i) AS unwanted, current_query() q FROM t"}, address)
	got := text(t, seen.Filter(e.Expr("i = 1234 AND txt = 'it\\'s'")).Select("q"))
	if !strings.Contains(got, `""i"" = $`) || !strings.Contains(got, `""txt"" = $`) || strings.Contains(got, "1234") {
		t.Errorf("the statement was %s", got)
	}
	endless := e.Read("", options{"query": "SELECT generate_series(1, 1e12::int8) i"}, address)
	requireSame(t, endless.Limit(1), e.SQL("SELECT 1 i"))
	requireError(t, e.Read("", options{"query": "SELECT nextval('counter')"}, address).Show(t.Context()), "read-only")
	requireError(t, e.Read("", options{"table": "t; DROP TABLE t"}, address).Show(t.Context()), "a name such as")
}

func TestACutConnectionIsAnError(t *testing.T) {
	e, address, host := newEngine(t), newSchema(t, numbers), server(t, "KEEL_TEST_POSTGRES").Host
	cutting := strings.Replace(address, host, newCuttingProxy(t, host, 20_000), 1)
	_, err := e.Read("", nil, cutting+"&table=t").Count(t.Context())
	requireError(t, err, "cannot read t of postgres://127.0.0.1")
}

func TestNoPasswordIsShown(t *testing.T) {
	var shown bytes.Buffer
	e, address := newEngine(t, frame.WithEventLog(&shown)), newSchema(t, numbers)
	bare := strings.Replace(address, "keel:test-password@", "", 1)
	var texts []any
	for _, df := range []frame.DataFrame{
		e.Read("", nil, address+"&table=t"),
		e.Read("", options{"user": "keel", "password": "test-password"}, bare+"&table=t"),
		e.Read("", nil, bare+"&table=t&user=keel&password=test-password"),
	} {
		texts = append(texts, must(df.ExplainExtended(t.Context())), must(df.Count(t.Context())))
	}
	// Where a password would cut the URL in two, the user and its start spell the server, so that either reading stays
	// here.
	host := server(t, "KEEL_TEST_POSTGRES").Host
	for _, wrong := range []string{
		"keel:test-password2", "keel:test-password%", "keel:a@test-password", "keel:test-password b",
		host + "/test-password", host + "?test-password", host + "#test-password",
	} {
		_, err := e.Read("", nil, strings.Replace(address, "keel:test-password", wrong, 1)+"&table=t").Count(t.Context())
		requireError(t, err, "postgres://")
		texts = append(texts, err)
	}
	_, badMode := e.Read("", nil, address+"&table=t&connect_timeout=x").Count(t.Context())
	_, asTarget := e.Range(0, 1).Write(t.Context(), address)
	script := fmt.Sprintf("CREATE TEMPORARY VIEW v USING jdbc OPTIONS (url '%s', dbtable 't')", address)
	const uses = "; EXPLAIN EXTENDED SELECT * FROM v; DESCRIBE EXTENDED v; SELECT count(*) FROM v"
	for _, rest := range []string{" nonsense", uses} {
		err := e.Script(t.Context(), script+rest, func(r frame.Result) error {
			texts = append(texts, text(t, r.Frame))
			return nil
		})
		texts = append(texts, err)
		if (err == nil) == (rest == " nonsense") {
			t.Errorf("%s: %v", rest, err)
		}
	}
	check(t, e.Close())
	for line := range strings.Lines(fmt.Sprintln(texts, badMode, asTarget, shown.String())) {
		if strings.Contains(line, "test-pass") {
			t.Errorf("a password is in %s", line)
		}
	}
}

func TestTheCommandLineChecksACopyOnS3AgainstItsSource(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a build")
	}
	_, root := newStore(t, healthy)
	address, keel := newSchema(t, numbers), filepath.Join(t.TempDir(), "keel.exe")
	check(t, exec.Command("go", "build", "-o", keel, "../../../cmd/keel").Run())
	run := func(succeeds bool, want string, args ...string) {
		t.Helper()
		out, err := exec.Command(keel, args...).CombinedOutput()
		if (err == nil) != succeeds || !bytes.Contains(out, []byte(want)) || bytes.Contains(out, []byte("test-password")) {
			t.Fatalf("keel %s: %v\n%s", args[0], err, out)
		}
	}
	run(true, "3000", "organize", address+"&table=t", root, "--key", "i", "--order-by", "i")
	run(true, "3000 rows", "verify", root, "--against", address+"&table=t")
	run(false, "1 problem", "verify", root, "--against", address, "--option", "query=SELECT * FROM t WHERE i <> 7")
	run(false, "unexpected argument", "verify", root, address)
}
