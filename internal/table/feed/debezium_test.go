package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/table"
)

const unavailable = `"__debezium_unavailable_value"`

func envelope(op, source, before, after string) string {
	return fmt.Sprintf(`{"before":%s,"after":%s,"source":{"db":"shop","table":"stock",%s},"op":%q,"ts_ms":1}`,
		before, after, source, op)
}

func lsn(n int) string { return fmt.Sprintf(`"connector":"postgresql","lsn":%d`, n) }

// change is an event of PostgreSQL's, with its row in after, or in before if it is a delete.
func change(op string, at int, row string) string {
	if op == "d" {
		return envelope(op, lsn(at), row, "null")
	}
	return envelope(op, lsn(at), "null", row)
}

// set gives a key some units.
func set(op, source string, id, units int) string {
	return envelope(op, source, "null", fmt.Sprintf(`{"id":%d,"units":%d}`, id, units))
}

func wrapped(payload string, fields ...string) string {
	all := strings.Join(append([]string{`{"type":"int64","field":"id"}`}, fields...), ",")
	return fmt.Sprintf(`{"schema":{"type":"struct","fields":[{"type":"struct","fields":[%s],"field":"before"},`+
		`{"type":"struct","fields":[%[1]s],"field":"after"}]},"payload":%s}`, all, payload)
}

func lines(events ...string) files { return files{"events.jsonl": strings.Join(events, "\n") + "\n"} }

func batch(events ...string) []files { return []files{lines(events...)} }

// apart puts each event in a batch of its own.
func apart(events ...string) (batches []files) {
	for _, event := range events {
		batches = append(batches, lines(event))
	}
	return batches
}

func TestDebeziumEvents(t *testing.T) {
	const units = `{"type":"int32","field":"units"}`
	const articles = `SELECT 1L id, 'one' title, 'long' body`
	update := change("u", 1, `{"id":1,"units":7}`)
	tell(t, table.Debezium, map[string]story{
		"with and without schemas, in any files": {
			batches: []files{{
				"dt=1/topic+0+0000": wrapped(change("r", 1, `{"id":3,"units":1}`), units) + "\r\n\r\nnull\r\n",
				"dt=2/a/b.bin.gz":   change("d", 2, `{"id":2,"units":0}`) + "\n" + `{"schema":null,"payload":null}`,
				"marked.txt":        "\uFEFF" + `{"payload": ` + update + `, "schema": {"type": "struct"}}`,
				"empty":             "",
			}},
			want: []string{"{1, 7}", "{3, 1}"},
		},
		"events that hold no row": {
			batches: batch(`{"ts_ms":1}`, `{"status":"END","id":"5:9","ts_ms":1,"event_count":1,"data_collections":[]}`,
				`{"source":{"snapshot":"true"},"ddl":"DROP TABLE IF EXISTS stock","tableChanges":[]}`,
				`{"source":{"snapshot":"false"},"ddl":"ALTER TABLE stock ADD truncated int"}`,
				`{"op":"m","source":{`+lsn(1)+`},"message":{"prefix":"a","content":"Ymxh"}}`),
			want: []string{"{1, 5}", "{2, 6}"},
		},
		"an update of the key": {
			batches: batch(envelope("u", lsn(1), `{"id":1,"units":5}`, `{"id":9,"units":5}`),
				envelope("u", lsn(2), `{"id":null,"units":6}`, `{"id":2,"units":8}`)),
			want: []string{"{2, 8}", "{9, 5}"},
		},
		"a delete and a create at one position, in two batches": {
			batches: apart(change("d", 5, `{"id":1}`), change("c", 5, `{"id":1,"units":8}`), change("d", 5, `{"id":1}`)),
			want:    []string{"{1, 8}", "{2, 6}"},
		},
		"a truncate": {
			batches: batch(change("c", 3, `{"id":4,"units":4}`), change("t", 2, "null"), change("c", 1, `{"id":3,"units":3}`)),
			want:    []string{"{4, 4}"},
		},
		"a truncate alone": {batches: batch(change("t", 2, "null"))},
		"names in another case": {
			batches: batch(change("u", 1, `{"ID":1,"UNITS":7}`)),
			want:    []string{"{1, 7}", "{2, 6}"},
		},
		"an update that lacks a column which others have": {
			table:   articles,
			batches: batch(change("u", 1, `{"id":1,"title":"uno"}`), change("c", 2, `{"id":2,"title":"two","body":"b"}`)),
			refusal: "OMITTED_COLUMN.*`body`.*--drop-columns.*id=1",
		},
		"events from before the source had a column": {
			table: `SELECT 1L id, 'one' title, string(NULL) body`,
			batches: append(apart(change("u", 1, `{"id":1,"title":"uno"}`)),
				batch(change("r", 2, `{"id":3,"title":"three"}`), change("c", 3, `{"id":2,"title":"two","body":"b"}`))...),
			want: []string{"{1, uno, null}", "{2, two, b}", "{3, three, null}"},
		},
		"the source drops a column": {
			table: articles, feed: table.Feed{DropColumns: true},
			batches: append(batch(change("c", 1, `{"id":2,"title":"two","body":"b"}`), change("u", 2, `{"id":1,"title":"un"}`)),
				apart(change("u", 3, `{"id":2,"title":"dos"}`))...),
			want: []string{"{1, un}", "{2, dos}"},
		},
		"a column that is left out is null, and a withheld one stays": {
			table: articles, feed: table.Feed{OmittedIsNull: true},
			batches: batch(change("u", 1, `{"id":1,"body":`+unavailable+`}`),
				change("c", 2, `{"id":2,"title":"two","body":`+unavailable+`}`)),
			want: []string{"{1, null, long}", "{2, two, null}"},
		},
		"a withheld value of a key that changed": {
			table:   articles,
			batches: batch(change("d", 1, `{"id":1}`), change("c", 1, `{"id":2,"title":"two","body":`+unavailable+`}`)),
			refusal: "UNAVAILABLE_VALUE.*`body`.*id=2",
		},
		"a column is renamed within a file": {
			feed:    table.Feed{RenameColumns: map[string]string{"Units": "amount"}},
			batches: batch(change("u", 1, `{"id":1,"units":7}`), change("u", 2, `{"id":2,"amount":8}`)),
			want:    []string{"{1, 7}", "{2, 8}"}, columns: "id bigint, amount int",
		},
		"a new column is withheld before its value comes": {
			feed: table.Feed{AddColumns: true},
			batches: apart(change("u", 7, `{"id":1,"units":7,"body":`+unavailable+`}`),
				change("u", 6, `{"id":1,"units":6,"body":"long"}`)),
			want: []string{"{1, 7, long}", "{2, 6, null}"},
		},
		"another table in a later batch": {
			batches: apart(update, strings.Replace(change("t", 9, "null"), "stock", "orders", 1)),
			refusal: `OTHER_SEQUENCE.*shop.stock.*shop.orders`,
		},
		"a truncate comes late, and again": {
			batches: apart(change("c", 3, `{"id":4,"units":4}`), change("t", 2, "null"), change("c", 1, `{"id":3,"units":3}`),
				change("c", 4, `{"id":1,"units":9}`), change("t", 2, "null")),
			want: []string{"{1, 9}", "{4, 4}"},
		},
		"a placeholder of the user's": {
			table:   articles,
			options: map[string]string{"unavailableValuePlaceholder": "same"},
			batches: batch(change("u", 1, `{"id":1,"title":`+unavailable+`,"body":"same"}`)),
			want:    []string{"{1, __debezium_unavailable_value, long}"},
		},
		"a column is added within a file": {
			feed: table.Feed{AddColumns: true},
			batches: batch(wrapped(change("c", 1, `{"id":3,"units":1}`), units),
				wrapped(change("u", 2, `{"id":1,"units":2,"day":19844,"rate":{"scale":1,"value":"Dw=="},"none":null}`), units,
					`{"type":"int32","name":"io.debezium.time.Date","field":"day"}`,
					`{"type":"struct","name":"io.debezium.data.VariableScaleDecimal","field":"rate"}`,
					`{"type":"int16","field":"none"}`)),
			want: []string{
				"{1, 2, 2024-05-01, 1.500000000000000000, null}", "{2, 6, null, null, null}", "{3, 1, null, null, null}",
			},
			columns: "id bigint, units int, day date, rate decimal(38,18), none smallint",
		},
		"columns are added with no schema": {
			feed: table.Feed{AddColumns: true},
			batches: batch(change("u", 1, `{"id":1,"units":1,"x":1,"tags":[],"none":null}`),
				change("u", 2, `{"id":2,"units":2,"x":1.5,"tags":["a"],"none":null}`)),
			want:    []string{"{1, 1, 1.0, []}", "{2, 2, 1.5, [a]}"},
			columns: "id bigint, units int, x double, tags array<string>",
		},
		"a unit changes within a file": {
			table: `SELECT 1L id, timestamp_ntz'2000-01-01' seen`,
			batches: batch(
				wrapped(change("u", 1, `{"id":1,"seen":1000}`),
					`{"type":"int64","name":"io.debezium.time.Timestamp","field":"seen"}`),
				wrapped(change("c", 2, `{"id":2,"seen":1000}`),
					`{"type":"int64","name":"io.debezium.time.MicroTimestamp","field":"seen"}`)),
			want: []string{"{1, 1970-01-01 00:00:01}", "{2, 1970-01-01 00:00:00.001}"},
		},
		"a schema widens a column": {
			feed:    table.Feed{WidenColumns: true},
			batches: batch(wrapped(change("u", 1, `{"id":1,"units":5000000000}`), `{"type":"int64","field":"units"}`)),
			want:    []string{"{1, 5000000000}", "{2, 6}"},
			columns: "id bigint, units bigint",
		},
		"values widen only the columns that they outgrow": {
			table:   `SELECT 1L id, 1 a, 1 b, 1.5 c`,
			feed:    table.Feed{WidenColumns: true},
			batches: batch(change("u", 1, `{"id":1,"a":2,"b":5000000000,"c":"12.25"}`)),
			want:    []string{"{1, 2, 5000000000, 12.25}"},
			columns: "id bigint, a int, b bigint, c decimal(4,2)",
		},

		"a line that is cut":     {batches: batch(update, update[:40]), refusal: `events.jsonl: it is not one whole JSON`},
		"two events on a line":   {batches: batch(update + update), refusal: `line of its own`},
		"a cut schema":           {batches: batch(`{"schema":{"type":`), refusal: `not one whole JSON`},
		"a flattened event":      {batches: batch(`{"id":1,"units":7,"__op":"u"}`), refusal: `flattened`},
		"a flattened status":     {batches: batch(`{"id":1,"status":"END","units":1}`), refusal: `flattened`},
		"an unknown op":          {batches: batch(change("x", 1, `{"id":1}`)), refusal: `its op is "x"`},
		"a delete with no row":   {batches: batch(change("d", 1, "null")), refusal: `replica identity`},
		"a delete with no key":   {batches: batch(change("d", 1, `{"units":5}`)), refusal: "no value for `id`"},
		"a column twice":         {batches: batch(change("u", 1, `{"id":1,"units":1,"Units":2}`)), refusal: "`Units` twice"},
		"an extra column":        {batches: batch(change("u", 1, `{"id":1,"units":1,"x":2}`)), refusal: "no column `x`"},
		"a truncate in DDL":      {batches: batch(`{"source":{},"ddl":"truncate table stock"}`), refusal: `may remove rows`},
		"an unknown connector":   {batches: batch(set("u", `"connector":"mongodb","ord":1`, 1, 1)), refusal: `"mongodb"`},
		"an event with no place": {batches: batch(set("u", `"connector":"postgresql"`, 1, 1)), refusal: `source.lsn`},
		"two tables": {
			batches: batch(update, strings.Replace(update, "stock", "orders", 1)),
			refusal: `shop.orders in postgresql and shop.stock`,
		},
		"a type that is not Debezium's": {
			options: map[string]string{"semanticTypes": "units Micros"}, batches: batch(update), refusal: `"units Micros"`,
		},
		"an unknown option": {options: map[string]string{"colour": "red"}, batches: batch(update), refusal: `colour`},
	})
}

// Each list has the sources of one key's events from the oldest to the newest. The last must win over each other.
func TestDebeziumOrder(t *testing.T) {
	postgres := func(lsn, sequence string) string {
		return fmt.Sprintf(`"connector":"postgresql","lsn":%s,"sequence":%q`, lsn, sequence)
	}
	binlog := func(file, pos, row int) string {
		return fmt.Sprintf(`"connector":"mariadb","file":"my.host-bin.%06d","pos":%d,"row":%d`, file, pos, row)
	}
	sqlServer := func(commit, change string, serial int) string {
		return fmt.Sprintf(`"connector":"sqlserver","commit_lsn":%q,"change_lsn":%s,"event_serial_no":%d`,
			commit, change, serial)
	}
	oracle := func(commit, scn int, redo string) string {
		return fmt.Sprintf(`"connector":"oracle","commit_scn":"%d","scn":"%d","rs_id":%q,"ssn":0`, commit, scn, redo)
	}
	for name, history := range map[string][][2]string{
		"PostgreSQL": {
			{"u", postgres("99", `[null,"99"]`)},
			{"r", postgres("500", `[null,"500"]`)},
			{"u", postgres("450", `["520","450"]`)}, // its transaction was open during the snapshot
			{"u", postgres("460", `["520","460"]`)},
			{"r", postgres("null", `["600","700"]`)}, // an incremental snapshot
			{"u", postgres("700", `["600","700"]`)},
			{"u", postgres("9007199254740992", `["800","9007199254740992"]`)},
			{"u", lsn(9007199254740993)},
		},
		"MySQL": {
			{"r", binlog(9, 154, 0)}, {"u", binlog(9, 154, 0)}, {"u", binlog(9, 154, 1)}, {"u", binlog(9, 1000, 0)},
			{"u", binlog(999999, 9, 0)}, {"u", binlog(1000000, 4, 0)},
		},
		"SQL Server": {
			{"r", sqlServer("00000027:00000758:0005", "null", 0)},
			{"u", sqlServer("00000027:00000ac0:0007", `"00000027:00000ac0:0002"`, 1)},
			{"u", sqlServer("00000027:00000ac0:0007", `"00000027:00000ac0:0002"`, 2)},
			{"u", sqlServer("00000027:00000ac0:0007", `"00000027:00000ac0:0003"`, 1)},
			{"u", sqlServer("00000028:00000001:0001", `"00000027:00000001:0001"`, 1)},
		},
		"Oracle": {
			{"r", `"connector":"oracle","scn":"999","commit_scn":null`},
			{"u", oracle(1000, 990, " 0x000009.0000ffff.0010 ")},
			{"u", oracle(1000, 990, "0x00000a.00000001.0010")},
			{"u", oracle(1001, 1000, "0x00000a.00000002.0010")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			// Key n gets the nth event and the one before it, in both orders.
			var newer, older, want []string
			for n := 1; n < len(history); n++ {
				newer = append(newer, set(history[n][0], history[n][1], n, 1))
				older = append(older, set(history[n-1][0], history[n-1][1], n, 0))
				want = append(want, fmt.Sprintf("{%d, 1}", n))
			}
			tell(t, table.Debezium, map[string]story{
				"together": {batches: batch(append(newer[:len(newer):len(newer)], older...)...), want: want},
				"in order": {batches: []files{lines(older...), lines(newer...)}, want: want},
				"late":     {batches: []files{lines(newer...), lines(older...)}, want: want},
			})
		})
	}
}

func TestDebeziumPlaceholders(t *testing.T) {
	const bytes = "95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101"
	const encoded = `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	tell(t, table.Debezium, map[string]story{"each type keeps its value": {
		table: `SELECT 1L id, 0 n, 't' text, binary('b') bytes, binary('h') hex, array('a') texts, array(1) ints,
			array(binary('c')) blobs, array('u') uuids, map('k', 'v') pairs, '{}' hstore`,
		batches: batch(change("u", 1, `{"id":1,"n":1,"text":`+unavailable+`,"bytes":`+encoded+
			`,"hex":"5f5f646562657a69756d5f756e617661696c61626c655f76616c7565","texts":[`+unavailable+`],"ints":[`+bytes+
			`],"blobs":[`+encoded+`],"uuids":["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],"pairs":{`+unavailable+`:`+unavailable+
			`},"hstore":"{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}"}`)),
		want: []string{"{1, 1, t, b, h, [a], [1], [c], [u], {k -> v}, {}}"},
	}})
}

func TestDebeziumInAColumn(t *testing.T) {
	for _, kind := range []string{"string", "binary"} {
		engine := newEngine(t)
		target := organize(t, engine, stock)
		events := engine.SQL(fmt.Sprintf(`SELECT %s(event) value, 1 offset FROM VALUES ('%s'), (NULL) t(event)`,
			kind, change("d", 1, `{"id":1}`)))
		_, err := target.Apply(t.Context(), events, table.Feed{Format: table.Debezium})
		check(t, err)
		requireRows(t, target.Read(), "{2, 6}")
	}
}
