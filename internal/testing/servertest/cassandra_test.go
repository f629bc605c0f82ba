package servertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

// keyspace is a new one on the test's node. Its name needs quotes.
type keyspace struct {
	t          *testing.T
	node, name string
	session    *gocql.Session
}

func newKeyspace(t *testing.T, statements ...string) *keyspace {
	t.Helper()
	k := &keyspace{t: t, node: address(t, "KEEL_TEST_CASSANDRA"), name: "Keel" + rand.Text()}
	config := gocql.NewCluster(k.node)
	config.Authenticator = gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra"}
	config.Timeout, config.NumConns, config.Metadata.CacheMode = time.Minute, 1, gocql.Disabled
	k.session = must(config.CreateSession())
	t.Cleanup(k.session.Close)
	k.run("CREATE KEYSPACE KS WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
	t.Cleanup(func() { k.run("DROP KEYSPACE KS") })
	k.run(statements...)
	return k
}

func (k *keyspace) run(statements ...string) {
	k.t.Helper()
	for _, statement := range statements {
		statement = strings.ReplaceAll(statement, "KS", `"`+k.name+`"`)
		check(k.t, k.session.Query(statement).ExecContext(context.WithoutCancel(k.t.Context())))
	}
}

func (k *keyspace) url(table string) string {
	return "cassandra://cassandra:cassandra@" + k.node + "/" + k.name + "/" + table
}

func TestCassandraTypes(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	// Each is a type, a value in CQL, the same in SQL, and what no value is read as if that is not null.
	columns := [][4]string{
		{"ascii", "'a'", "'a'"},
		{"text", "'é'", "'é'"},
		{"varchar", "''", "''"},
		{"blob", "0x00ff", "X'00FF'"},
		{"boolean", "true", "true"},
		{"tinyint", "-128", "-128Y"},
		{"smallint", "-300", "-300S"},
		{"int", "-2147483648", "-2147483648"},
		{"int", "blobAsInt(0x)", "NULL::int"},
		{"bigint", "-9223372036854775808", "-9223372036854775808L"},
		{"float", "0.1", "0.1F"},
		{"double", "NaN", "double('NaN')"},
		{"varint", "-" + strings.Repeat("9", 38), "-" + strings.Repeat("9", 38) + "BD"},
		{"decimal", "-12.50000000000000000000000", "-12.5::decimal(38,18)"},
		{"decimal", "1e19", "1e19BD::decimal(38,18)"},
		{"date", "'1500-02-03'", "DATE'1500-02-03'"},
		{"time", "'00:00:01.000000002'", "1000000002L"},
		{"timestamp", "'1969-12-31T23:59:59.999Z'", "TIMESTAMP'1969-12-31 23:59:59.999'"},
		{"duration", "-14mo3d25h7ns", "'-1y2mo3d25h7ns'"},
		{"uuid", id, "'" + id + "'"},
		{"timeuuid", id, "'" + id + "'"},
		{"inet", "'10.0.0.1'", "'10.0.0.1'"},
		{"inet", "'2001:db8::1'", "'2001:db8:0:0:0:0:0:1'"},
		{"list<int>", "[2, 1, 2]", "array(2, 1, 2)", "array()"},
		{"set<text>", "{'b', 'a'}", "array('a', 'b')", "array()"},
		{"map<frozen<list<int>>, frozen<tuple<int>>>", "{[1]: (2)}", "map(array(1), named_struct('0', 2))", "map()"},
		{"tuple<int, text>", "(1, 'a')", "named_struct('0', 1, '1', 'a')"},
		{"tuple<int, int>", "(null, null)", "named_struct('0', NULL::int, '1', NULL::int)"},
		{"frozen<place>", `{"Zip code": 7, tags: {'x'}}`,
			"named_struct('Zip code', 7, 'tags', array('x'), 'late', NULL::int)"},
		{"place", `{"Zip code": 7}`, "named_struct('Zip code', 7, 'tags', array()::array<string>, 'late', NULL::int)"},
		{"vector<float, 2>", "[1.5, -2]", "array(1.5F, -2F)"},
		{"vector<text, 2>", "['a', 'bc']", "array('a', 'bc')"},
		{"vector<smallint, 2>", "[1, 2]", "array(1S, 2S)"},
	}
	var definitions, names, values, full, empty string
	for i, column := range columns {
		name := fmt.Sprintf("c%02d", i)
		definitions, names, values = definitions+", "+name+" "+column[0], names+", "+name, values+", "+column[1]
		full += ", " + column[2] + " AS " + name
		empty += ", " + cmp.Or(column[3], "NULL")
	}
	k := newKeyspace(t, `CREATE TYPE KS.place ("Zip code" int, tags frozen<set<text>>)`,
		`CREATE TABLE KS."All" ("the ""key""" int PRIMARY KEY`+definitions+")",
		`INSERT INTO KS."All" ("the ""key"""`+names+") VALUES (1"+values+")",
		`INSERT INTO KS."All" ("the ""key""") VALUES (2)`, "ALTER TYPE KS.place ADD late int",
		"CREATE TABLE KS.counts (k int PRIMARY KEY, n counter)", "UPDATE KS.counts SET n = n + 5 WHERE k = 1")
	for _, e := range aloneAndOnACluster(t) {
		got := e.Read("", options{"splitCount": "2"}, k.url("All")).OrderBy(expr.Col(`the "key"`).Asc())
		want := e.SQL("SELECT 1 AS `the \"key\"`" + full + " UNION ALL SELECT 2" + empty + " ORDER BY 1")
		if got, want := must(got.Schema(t.Context())).String(), must(want.Schema(t.Context())).String(); got != want {
			t.Errorf("the columns are\n%s, want\n%s", got, want)
		}
		asJSON := "to_json(struct(*), map('ignoreNullFields', 'false')) AS j"
		if got, want := text(t, got.SelectExpr(asJSON)), text(t, want.SelectExpr(asJSON)); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}

	e := newConnectedEngine(t)
	requireLines(t, e.Read("", options{"splitCount": "1"}, k.url("counts")), "1,5")
	const long, fine = "100000000000000000000000000000000000000", "-0.0000000000000000001"
	k.run(`INSERT INTO KS."All" ("the ""key""", c12, c13, c14) VALUES (3, ` + long + ", " + fine + ", 1e20)")
	third := func(given options) frame.DataFrame {
		return e.Read("", given, k.url("All")).Filter(expr.Col(`the "key"`).Eq(3))
	}
	for _, column := range []string{"c12", "c13", "c14"} {
		requireError(t, failureOf(t, third(nil).SelectExpr(column)), column, "does not fit decimal(38,")
	}
	requireLines(t, third(options{"numbersAsText": "true"}).SelectExpr("c12", "c13", "c14"), long+","+fine+",1E+20")
}

// The table has each combination of its key. A row's column poison cannot be read unless its a is 1 or 2 and its at is
// 2 or 3, so a query of it succeeds only if Cassandra left the others out.
func TestCassandraFilters(t *testing.T) {
	k := newKeyspace(t, "CREATE TABLE KS.t (a smallint, b text, c int, at timestamp, s int STATIC, poison decimal, "+
		"PRIMARY KEY ((a, b), c, at)) WITH CLUSTERING ORDER BY (c DESC, at ASC)")
	var batch strings.Builder
	for i := range 20 * 2 * 2 * 5 {
		a, b, c, at := i/20, []string{"x", "it''s"}[i/10%2], i/5%2, i%5
		poison := "1e-30"
		if (a == 1 || a == 2) && (at == 2 || at == 3) {
			poison = "1"
		}
		fmt.Fprintf(&batch, "INSERT INTO KS.t (a, b, c, at, s, poison) VALUES (%d, '%s', %d, %d, %[1]d, %[5]s);",
			a, b, c, at, poison)
	}
	k.run("BEGIN UNLOGGED BATCH " + batch.String() + " APPLY BATCH")
	e := newConnectedEngine(t, frame.WithSetting("spark.cassandra.connection.host", k.node),
		frame.WithSetting("spark.cassandra.auth.username", "cassandra"),
		frame.WithSetting("spark.cassandra.auth.password", "cassandra"))
	check(t, e.Exec(t.Context(), "CREATE TEMPORARY VIEW t USING org.apache.spark.sql.cassandra OPTIONS (keyspace '"+k.name+
		`', table 't', splitCount 3, spark.cassandra.input.fetch.sizeInRows 7, spark.cassandra.input.consistency.level 'ALL');
		CREATE TEMPORARY VIEW model AS SELECT smallint(id DIV 20) AS a, if(id DIV 10 % 2 = 0, 'x', "it's") AS b,
			int(id DIV 5 % 2) AS c, timestamp_millis(id % 5) AS at, int(id DIV 20) AS s FROM range(400)`))
	both := func(columns, filter string) {
		t.Helper()
		query := "SELECT " + columns + " FROM %s WHERE " + filter + " ORDER BY ALL"
		requireSame(t, e.SQL(strings.Replace(query, "%s", "t", 1)), e.SQL(strings.Replace(query, "%s", "model", 1)))
	}
	both("count(*)", "true")
	both("s", "true")
	both("s", "c = 1")
	for _, filter := range []string{
		"true", "a = 3", "a IN (3, 3, 4, 5, 6, NULL) AND b IN ('x', \"it's\", 'y')", "a IN (1, 65537) AND b = 'x'",
		"a = 1 AND b = ''", "a = 1 AND b = 'x' AND 0 < c", "a = 1 AND b = 'x' AND c > 0 AND c >= 0 AND c < 0",
		"c = 0 AND at < timestamp_micros(2500)", "c = 1 AND at >= timestamp_micros(2500) AND at < timestamp_millis(4)",
		"at > timestamp_millis(2)", "c IN (0, 1) AND at = timestamp_millis(1)", "a = 1 AND b = 'x' OR c = 1", "NOT (c = 1)",
	} {
		both("a, b, c, at, s", filter)
	}
	const within = " AND c = 1 AND at > timestamp_millis(1) AND at <= timestamp_millis(3)"
	requireLines(t, e.SQL("SELECT int(sum(poison)) FROM t WHERE a IN (1, 2) AND b = \"it's\""+within), "4")
	requireLines(t, e.SQL("SELECT int(sum(poison)) FROM t WHERE a = 1 AND b IN ('x', 'y')"+within), "2")
	requireError(t, failureOf(t, e.SQL("SELECT sum(poison) FROM t WHERE a = 1"+within)), "does not fit")
	requireLines(t, e.SQL("SELECT count(DISTINCT p) FROM (SELECT spark_partition_id() AS p FROM t)"), "3")
	requireError(t, failureOf(t, e.Read("", nil, k.url("T"))), `no table "`+k.name+`"."T"`, k.node)

	// The proxy ends each connection after some pages.
	cut := strings.Replace(k.url("t"), k.node, newCuttingProxy(t, k.node, 12_000), 1)
	paged := e.Read("", options{"splitCount": "1", "spark.cassandra.input.fetch.sizeInRows": "20"}, cut)
	requireLines(t, paged.SelectExpr("count(*)", "count(DISTINCT a, b, c, at, s)"), "400,400")
}

func TestCassandraKeysOfEachType(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	k := newKeyspace(t, "CREATE TABLE KS.t (u uuid, tu timeuuid, d date, f boolean, y tinyint, n bigint, tm time, "+
		"x blob, s ascii, c text, poison decimal, PRIMARY KEY ((u, tu, d, f, y, n, tm, x, s), c))")
	insert := "INSERT INTO KS.t (u, tu, d, f, y, n, tm, x, s, c, poison) VALUES (" + id + ", " + id +
		", '1969-12-31', true, -1, %d, 5, 0xff, 's', '%s', %s)"
	k.run(fmt.Sprintf(insert, -7, "é", "1"), fmt.Sprintf(insert, -7, "z", "1e-30"), fmt.Sprintf(insert, 7, "é", "1e-30"))
	e := newConnectedEngine(t)
	check(t, e.Read("", options{"splitCount": "1"}, k.url("t")).CreateOrReplaceTempView("t"))
	query := func(column, s, tu string) frame.DataFrame {
		return e.SQL("SELECT " + column + " FROM t WHERE u = '" + id + "' AND d = DATE'1969-12-31' AND f = true AND y = -1 " +
			"AND n = -7 AND tm = 5 AND x = X'FF' AND c > 'z' AND s = '" + s + "' AND tu = '" + tu + "'")
	}
	requireLines(t, query("int(poison)", "s", id), "1")
	// Cassandra would refuse these values.
	requireLines(t, query("count(*)", "é", id), "0")
	requireLines(t, query("count(*)", "s", strings.Replace(id, "-12d3", "-42d3", 1)), "0")
}

func TestCassandraSecurity(t *testing.T) {
	k := newKeyspace(t, "CREATE TABLE KS.t (k int PRIMARY KEY)", "INSERT INTO KS.t (k) VALUES (1)",
		"CREATE ROLE KS WITH LOGIN = true AND PASSWORD = 'test-password'")
	t.Cleanup(func() { k.run("DROP ROLE KS") })
	var events strings.Builder
	e := newConnectedEngine(t, frame.WithEventLog(&events))
	url := "cassandra://" + k.name + ":test-password@" + k.node + "/" + k.name + "/t?splitCount=1"
	const ssl = "spark.cassandra.connection.ssl."
	secured := e.Read("", options{ssl + "enabled": "true", ssl + "trustStore.path": certificateFile(t, k.node)}, url)
	requireLines(t, secured, "1")
	check(t, secured.CreateOrReplaceTempView("t"))
	check(t, e.Exec(t.Context(), fmt.Sprintf("CREATE TEMPORARY VIEW u USING cassandra OPTIONS (keyspace '%s', table 't', "+
		"spark.cassandra.connection.host '%s', spark.cassandra.auth.username '%[1]s', "+
		"spark.cassandra.auth.password 'test-password')", k.name, k.node)))
	shown := text(t, e.SQL("EXPLAIN EXTENDED SELECT * FROM t, u")) + text(t, e.SQL("DESCRIBE EXTENDED u"))
	requireError(t, failureOf(t, e.Read("", options{ssl + "enabled": "true"}, url)), "certificate", k.node)
	wrong := failureOf(t, e.Read("", nil, strings.Replace(url, "test-", "other-test-", 1)))
	requireError(t, wrong, "incorrect", k.node)
	check(t, e.Close())
	requireNoPassword(t, shown, wrong.Error(), events.String())
}
