package formattest

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/testing/testkit"
)

// runShapes has integers for each kind of run, and dates on both sides of a change of calendars.
const runShapes = `SELECT id, if(id % 97 = 0, 1125899906842624 + id, id % 13 - 6) outlier,
	int(5000 - id * id DIV 7) falling, smallint(id DIV 5) repeats, tinyint(id % 200 - 100) byte,
	if(id % 11 = 0, NULL, id % 3 = 0) flag, concat('k', id % 5) few, if(id % 7 = 0, NULL, concat('row ', id)) many,
	CAST(id / 4 AS decimal(9,3)) price, date_add(DATE'1582-09-01', int(id % 30)) day, array(id % 4, NULL) list
	FROM range(0, 2500, 1, 1)`

func fixture(name string) string { return string(must(os.ReadFile("testdata/" + name))) }

func TestJavasEncodingsAreReadAndSought(t *testing.T) {
	e := newEngine(t)
	for _, name := range []string{"v1-lzo.orc", "v2-zlib.orc"} {
		for _, filter := range []string{"true", "id >= 2000", "id = 1500 OR id = 2499", "price = 1", "day < '1582-09-02'"} {
			df := e.Read("", nil, save(t, "000000_0", fixture(name))).Filter(e.Expr(filter))
			requireSame(t, e, df, "SELECT * FROM ("+runShapes+") WHERE "+filter)
		}
	}
}

func TestORCReadings(t *testing.T) {
	e := newEngine(t)
	orc := func(query string) string { return must(written(t, e.SQL(query), "orc", nil)) }
	hive, unnamed := fixture("hive-types.orc"), orc("SELECT 1 _col0, 'a' _col1")
	events := orc("SELECT 0 operation, 1L originalTransaction, 0 bucket, 0L rowId, 1L currentTransaction, struct(1 a) row")
	checkReadings(t, "orc", []reading{
		{name: "by position", content: unnamed, options: options{"schema": "_col1 bigint, name string, added date"},
			want: "SELECT 1L _col1, 'a' name, date(NULL) added"},
		{name: "no schema", content: unnamed, want: "SELECT 1 _col0, 'a' _col1"},
		{name: "a dropped position", content: unnamed, options: options{"schema": "name string"}, fails: []string{"dropped"}},
		{name: "names beside positions", content: unnamed, beside: map[string]string{"z": orc("SELECT 2 id, 'b' name")},
			fails: []string{"CANNOT_MERGE_SCHEMAS", "schema"}},
		{name: "names beside positions, with a schema", content: unnamed, options: options{"schema": "id int, name string"},
			beside: map[string]string{"z": orc("SELECT 'b' NAME, 2 id")},
			want:   "SELECT * FROM VALUES (1, 'a'), (2, 'b') t(id, name)"},
		{name: "forced positions", content: orc("SELECT 1 b, 2 a"), want: "SELECT 1 a, 2 b",
			options: options{"schema": "a int, b int", "orc.force.positional.evolution": "true"}},
		{name: "forced positions, no schema", content: orc("SELECT 1 a"),
			options: options{"orc.force.positional.evolution": "true"},
			beside:  map[string]string{"z": orc("SELECT 2 b, 3 c")}, want: "SELECT * FROM VALUES (1, NULL), (2, 3) t(a, c)"},
		{name: "widened", content: orc("SELECT 1 n, 1.5 d, array(named_struct('a', 1)) s"),
			beside: map[string]string{"z": orc("SELECT 2L n, 10.25 d, array(named_struct('b', 'x')) s")},
			want: `SELECT * FROM VALUES (1L, 1.5, array(named_struct('a', 1, 'b', string(NULL)))),
				(2L, 10.25, array(named_struct('a', int(NULL), 'b', 'x'))) t(n, d, s)`},
		{name: "a clash", content: orc("SELECT 1 n"), options: options{"schema": "n array<int>"}, fails: []string{"`n`"}},
		{name: "an empty bucket", options: options{"schema": "n int"}, want: "SELECT 1 n LIMIT 0"},
		{name: "events", content: events, fails: []string{"ACID"}},
		{name: "events, with a schema", content: events, options: options{"schema": "a int"}, fails: []string{"ACID"}},
		{name: "CHAR as a string", content: hive, options: options{"schema": "c string, v string"},
			want: "SELECT * FROM VALUES ('ab', 'ab'), ('é', 'é ') t(c, v)"},
		{name: "a union", content: hive, fails: []string{"`u`", "union"}},
		{name: "encrypted", content: hive, options: options{"schema": "secret string"},
			fails: []string{"`secret`", "encrypted"}},
		{name: "an option that is lacking", content: unnamed, options: options{"orc.force.positional.evolution.level": "2"},
			fails: []string{"orc.force.positional.evolution.level"}},
		{name: "cut short", content: unnamed[:len(unnamed)-5], fails: []string{"cut short"}},
		{name: "C++ knows no old calendar", content: fixture("pyarrow.orc"),
			options: options{"schema": "at timestamp_ntz, day date"},
			want: `SELECT to_timestamp_ntz(timestamp_micros(n)) at, DATE'0001-01-01' day
				FROM VALUES -500000, -1, -1500000, 1000000 t(n)`},
		{name: "the old calendar, by an option", content: fixture("pyarrow.orc"),
			options: options{"schema": "day date", "orc.proleptic.gregorian.default": "false"},
			want:    "SELECT DATE'0001-01-03' day FROM range(4)"},
	})
	df := e.Read("", options{"fallbackTypes": "true"}, "testdata/hive-types.orc").Drop("secret")
	requireSame(t, e, df, `SELECT c, v, timestamp_seconds(at) at, named_struct('member0', n, 'member1', s) u
		FROM VALUES ('ab   ', 'ab', 1700000000, 7, NULL), ('é    ', 'é ', 0, NULL, 'x') t(c, v, at, n, s)`)
}

func TestWritesThatWouldChangeAValueFail(t *testing.T) {
	e := newEngine(t)
	for _, c := range []struct {
		format, query string
		options       options
		want          string
	}{
		{"orc", "SELECT timestamp_millis(-500) at", nil, "1969-12-31 23:59:59.5"},
		{"orc", "SELECT * FROM orc.`testdata/pyarrow.orc` WHERE year(at) = 1970", nil, "truncateNanoseconds"},
		{"orc", "SELECT array(NULL) a", nil, "void"},
		{"orc", "SELECT 1 a", options{"orc.encrypt": "key:a"}, "orc.encrypt"},
		{"orc", "SELECT 1 a", options{"compression": "lzo"}, "lzo"},
		{"avro", "SELECT map(1, 2) m", nil, "keys"},
		{"avro", "SELECT 1 `a b`", nil, "`a b`"},
		{"avro", "SELECT int(NULL) a", options{"avroSchema": record(`"a": "int"`)}, "null"},
		{"avro", "SELECT 1 a, 2 b", options{"avroSchema": record(`"a": "int"`)}, "`b`"},
		{"avro", "SELECT 1L a", options{"avroSchema": record(`"a": "int"`)}, "bigint"},
		{"avro", "SELECT 1 a", options{"avroSchemaUrl": "testdata/absent.avsc"}, "absent.avsc"},
	} {
		_, err := written(t, e.SQL(c.query), c.format, c.options)
		requireError(t, err, c.want)
	}
}

// The machine's zone decides, and not the session's.
func TestORCKeepsInstantsAndClocks(t *testing.T) {
	if !isInZone(t, "America/Los_Angeles") {
		return
	}
	e := newEngine(t)
	query := "SELECT explode(" + awkwardTimes + ") at"
	name := save(t, "times.orc", must(written(t, e.SQL(query), "orc", nil)))
	requireSame(t, e, e.Read("", nil, name), query)
	requireSame(t, e, e.Read("", options{"schema": "at timestamp_ntz"}, name),
		"SELECT convert_timezone('UTC', 'America/Los_Angeles', to_timestamp_ntz(at)) at FROM ("+query+")")
	// The file's clock is in GMT, and shows one second after midnight.
	requireSame(t, e, e.SQL("SELECT max(at) at FROM orc.`testdata/pyarrow.orc` WHERE at > '1970-01-01 08:00:00'"),
		"SELECT TIMESTAMP'1970-01-01 08:00:01Z' at")
}

// sortedRows rise with the id, so that statistics rule rows out. Nulls come both in stretches and scattered.
const sortedRows = `SELECT id, if(id DIV 1500 %% 3 = 1, NULL, int(id DIV 10)) n, id DIV 2100 %% 2 = 0 flag,
	tinyint(id DIV 200 - 50) byte, if(id %% 4001 = 0, double('NaN'), id / 2D) real, CAST(id / 8 AS decimal(20,3)) wide,
	if(id %% 7 = 0, NULL, concat(lpad(string(id), 5, '0'), repeat('é', int(id %% 3 * 100)))) text,
	concat('k', lpad(string(id DIV 900), 2, '0')) few, date_from_unix_date(int(id)) day,
	timestamp_micros(id * 1000001) at, array_repeat(id %% 2 = 0, int(id %% 4)) list,
	if(id DIV 700 %% 4 = 0, NULL, named_struct('n', id, 'm', map('k', string(id %% 3)))) s FROM range(0, %d, 1, 1)`

func TestSkippingORCLosesNoRow(t *testing.T) {
	const rows = 12_000
	e, query := newEngine(t), fmt.Sprintf(sortedRows, rows)
	all := e.SQL(query).Cache()
	for seed, codec := range []string{"none", "zstd"} {
		name := save(t, "a.orc", must(written(t, all, "orc", options{"compression": codec, "orc.row.index.stride": "1000"})))
		r := testkit.NewRandom(seed)
		condition := func() string {
			id := testkit.OneOf(r, r.IntN(rows), r.IntN(13)*1000, r.IntN(13)*1000-1)
			term := testkit.OneOf(r, [2]string{"id", "%d"}, [2]string{"n", "%d DIV 10"}, [2]string{"flag", "(%d > 6000)"},
				[2]string{"byte", "%d DIV 200 - 50"}, [2]string{"real", "%d / 2D"}, [2]string{"text", "'%05d'"},
				[2]string{"wide", "CAST(%d / 8 AS decimal(20,3))"}, [2]string{"few", "concat('k0', %d DIV 1300)"},
				[2]string{"day", "date_from_unix_date(%d)"}, [2]string{"at", "timestamp_micros(%d * 1000001L)"},
				[2]string{"s.n", "%d"})
			if r.IntN(5) == 0 {
				return term[0] + testkit.OneOf(r, " IS NULL", " IS NOT NULL")
			}
			return term[0] + testkit.OneOf(r, " = ", " = ", " < ", " >= ", " <= ", " > ") + fmt.Sprintf(term[1], id)
		}
		for range 60 {
			filter := condition() + testkit.OneOf(r, " AND ", " AND ", " OR ") + condition()
			digest := func(df frame.DataFrame) frame.DataFrame {
				return df.Filter(e.Expr(filter)).Select(e.Expr("count(*)"), e.Expr(
					"bit_xor(xxhash64(id, n, flag, byte, real, wide, text, few, day, at, list, s.n, s.m['k']))"))
			}
			t.Log(filter)
			requireRows(t, digest(e.Read("", nil, name)), must(rowsOf(t, digest(all))))
		}
	}
}

func TestRemoteFilesTakeFewRequests(t *testing.T) {
	store := &oneFile{}
	e := newEngine(t, frame.WithStore("test", store), frame.WithThreads(1))
	const rows = "SELECT id, xxhash64(id) a, hex(xxhash64(id, 1)) b, hash(id) c FROM range(0, 200000, 1, 1)"
	read := func(format, query string, mostRequests int64, mostShare float64) {
		t.Helper()
		store.requests.Store(0)
		store.bytes.Store(0)
		requireSame(t, e, e.SQL(fmt.Sprintf(query, format+".`"+oneFileName+"`")), fmt.Sprintf(query, "("+rows+")"))
		share := float64(store.bytes.Load()) / float64(len(store.content))
		if requests := store.requests.Load(); requests > mostRequests || share > mostShare {
			t.Errorf("%s took %d requests for %.2f of the file", query, requests, share)
		}
	}
	// The tail is read for the rows and again for the schema, and each of two stripes takes its footer and its streams.
	const everything = "SELECT bit_xor(xxhash64(id, a, b, c)) x FROM %s"
	store.content = []byte(must(written(t, e.SQL(rows), "orc", nil)))
	read("orc", everything, 6, 1.1)
	read("orc", "SELECT max(c) x FROM %s", 6, 0.25)
	read("orc", "SELECT * FROM %s WHERE id = 100000", 7, 0.6)
	read("orc", "SELECT * FROM %s WHERE id < 0", 2, 0.05)
	store.content = []byte(must(written(t, e.SQL(rows), "avro", nil)))
	read("avro", everything, 12, 1.2)
}

// The files are cut into several pieces, which on a cluster other processes read.
func TestPiecesOfLargeFilesMeet(t *testing.T) {
	const rows = `SELECT id, if(id % 9 = 0, NULL, hash(id) % 3 = 0) flag, string(id % 100) few, hex(xxhash64(id)) text,
		array_repeat(id, int(id % 3)) list FROM range(0, 524288, 1, 1)`
	const digest = "SELECT count(*) n, bit_xor(xxhash64(*)) x FROM "
	for _, format := range []string{"orc", "avro"} {
		e := newEngine(t, frame.WithMemoryLimit(1<<30), frame.WithCluster(cluster.InProcess()))
		folder := t.TempDir()
		must(e.SQL(rows).Write(t.Context(), folder, frame.Format(format)))
		requireSame(t, e, e.SQL(digest+format+".`"+folder+"`"), digest+"("+rows+")")
	}
}

func TestWideRowsStayWithinTheBudget(t *testing.T) {
	const rows = "SELECT id, repeat(hex(xxhash64(id)), 4000) text FROM range(0, 2000, 1, 1)" // 128 MB
	e := newEngine(t, frame.WithMemoryLimit(48<<20), frame.WithSetting("keel.test.batchRows", "64"))
	for _, format := range []string{"orc", "avro"} {
		folder := t.TempDir()
		must(e.SQL(rows).Write(t.Context(), folder, frame.Format(format)))
		df := newEngine(t, frame.WithMemoryLimit(48<<20)).Read("", nil, folder)
		if n := must(df.Filter(e.Expr("text = repeat(hex(xxhash64(id)), 4000)")).Count(t.Context())); n != 2000 {
			t.Errorf("%s has %d of the rows", format, n)
		}
	}
}

// samples returns small files of all types, which are not compressed, so that damage reaches their values.
func samples(t testing.TB, format string) []string {
	t.Helper()
	e, o := newEngine(t), options{"compression": "none"}
	few := e.SQL(strings.Replace(everyType, "2500", "14", 1))
	return []string{
		must(written(t, few.Select(e.Expr("id"), e.Expr("flag"), e.Expr("byte"), e.Expr("narrow"), e.Expr("wide"),
			e.Expr("few"), e.Expr("day"), e.Expr("at")), format, o)),
		must(written(t, few.Select(e.Expr("real"), e.Expr("bytes"), e.Expr("list"), e.Expr("nested")), format, o)),
	}
}

func TestEveryDamagedByteIsSurvived(t *testing.T) {
	for _, format := range []string{"orc", "avro"} {
		read, failures := newReader(t, format), 0
		for _, sound := range samples(t, format) {
			for at := range len(sound) {
				damaged := bytes.Clone([]byte(sound))
				damaged[at] ^= []byte{0x7f, 0x80, 0x01}[at%3]
				if read(t, damaged, nil) != nil {
					failures++
				}
			}
			requireError(t, read(t, []byte(sound[:len(sound)-7]), nil), oneFileName, "cut short")
		}
		if failures == 0 {
			t.Errorf("no damage to %s was noticed", format)
		}
	}
}

// FuzzORC also filters, which reads statistics and row indexes.
func FuzzORC(f *testing.F) {
	store := &oneFile{}
	e := newEngine(f, frame.WithStore("test", store))
	groups := must(written(f, e.SQL("SELECT id, nullif(id % 2 = 0, id > 9) b, array('a') a FROM range(0, 2100, 1, 1)"),
		"orc", options{"compression": "none", "orc.row.index.stride": "1000"}))
	seeds := append(samples(f, "orc"), groups, fixture("hive-types.orc"), fixture("pyarrow.orc"), fixture("v1-lzo.orc"))
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		store.content = content
		df := e.Read("orc", options{"fallbackTypes": "true"}, oneFileName).Drop("secret")
		for _, df := range []frame.DataFrame{df, df.Filter(e.Expr("id > 1500"))} {
			err := df.Limit(3000).Print(t.Context(), &bytes.Buffer{}, frame.PrintJSONL)
			if err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR") {
				t.Fatal(err)
			}
		}
	})
}
