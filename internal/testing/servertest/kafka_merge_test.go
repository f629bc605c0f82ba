package servertest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// mirror is a table of an id and a name, which follows a topic.
type mirror struct {
	*topic
	frame.OrganizedTable
	engine *frame.Engine
	path   string
}

func newMirror(t *testing.T, partitions int32, more ...frame.Option) mirror {
	t.Helper()
	m := mirror{topic: newTopic(t, partitions), engine: newConnectedEngine(t, more...), path: t.TempDir()}
	m.start("SELECT 0L AS id, '' AS name LIMIT 0")
	return m
}

func (m *mirror) start(query string) {
	must(m.engine.SQL(query).Organize(m.t.Context(), m.path, table.Layout{Key: []string{"id"}}, frame.Overwrite()))
	m.OrganizedTable = m.engine.OrganizedTable(m.path)
}

func (m mirror) merge(given options, feed table.Feed) (table.Result, error) {
	feed.Format = table.Debezium
	return m.Apply(m.t.Context(), m.engine.Read("", given, m.url()), feed)
}

// mergesTo merges, and checks the rows. No change may have come twice.
func (m mirror) mergesTo(rows ...string) table.Result {
	m.t.Helper()
	result, err := m.merge(nil, table.Feed{})
	check(m.t, err)
	if result.Skipped > 0 {
		m.t.Fatalf("%d changes were skipped", result.Skipped)
	}
	m.holds(rows...)
	return result
}

func (m mirror) holds(rows ...string) {
	m.t.Helper()
	requireLines(m.t, m.engine.SQL("SELECT * FROM parquet.`"+m.path+"` ORDER BY id"), rows...)
}

// event is one of PostgreSQL at a position in its log or, at 0, one of a connector whose positions Keel does not know.
func event(op string, id int, name string, lsn int) string {
	image, source := "after", `"connector":"db2"`
	if op == "d" {
		image = "before"
	}
	if lsn > 0 {
		source = fmt.Sprint(`"connector":"postgresql","lsn":`, lsn)
	}
	return fmt.Sprintf(`{"op":%q,%q:{"id":%d,"name":%q},"source":{%s,"table":"t"}}`, op, image, id, name, source)
}

func TestKafkaMergeGoesOnWhereItEnded(t *testing.T) {
	m := newMirror(t, 1, frame.WithCluster(cluster.InProcess()))
	m.sendValues(0, event("r", 1, "a", 10), event("c", 2, "b", 11), event("d", 1, "", 12))
	m.send(&kgo.Record{Key: []byte("1")})
	must(m.merge(nil, table.Feed{DryRun: true}))
	first := m.mergesTo("2,b").Version
	if again := m.mergesTo("2,b").Version; again != first {
		t.Errorf("a merge of nothing made version %d after %d", again, first)
	}
	m.begin(event("u", 2, "aborted", 20))(kgo.TryAbort)
	end := m.begin(event("c", 3, "c", 21))
	m.mergesTo("2,b")
	end(kgo.TryCommit)
	m.grow(2)
	m.sendValues(1, event("u", 2, "B", 22))
	check(t, m.engine.Exec(t.Context(),
		"APPLY CHANGES INTO parquet.`"+m.path+"` FROM '"+m.url()+"' OPTIONS (feed 'debezium')"))
	m.holds("2,B", "3,c")
	m.mergesTo("2,B", "3,c")

	must(m.Restore(t.Context(), first))
	m.holds("2,b")
	m.mergesTo("2,B", "3,c")
	must(m.Vacuum(t.Context(), 0))
	m.mergesTo("2,B", "3,c")
	check(t, m.engine.Exec(t.Context(), "TRUNCATE TABLE parquet.`"+m.path+"`"))
	m.mergesTo("2,B", "3,c")

	m.sendValues(1, "no event")
	_, err := m.merge(nil, table.Feed{})
	requireError(t, err, "partition 1 at offset 1")
	_, err = m.merge(options{"kafka.isolation.level": "read_uncommitted"}, table.Feed{})
	requireError(t, err, "takes read_committed")
	_, err = m.merge(nil, table.Feed{BatchID: "b"})
	requireError(t, err, "takes each record once")
}

func TestKafkaMergeRefusesToLoseRecords(t *testing.T) {
	m := newMirror(t, 1)
	refuses := func(part string) {
		t.Helper()
		_, err := m.merge(nil, table.Feed{})
		requireError(t, err, part, m.broker)
	}
	m.mergesTo()
	m.sendValues(0, event("c", 1, "lost", 1), event("c", 2, "b", 2))
	m.deleteBefore(0, 1)
	refuses("offsets from 0 to 0 of partition 0")
	must(m.merge(options{"failOnDataLoss": "false"}, table.Feed{}))
	m.deleteBefore(0, 2)
	m.mergesTo("2,b")

	m.grow(2)
	m.sendValues(1, event("c", 3, "lost", 3))
	m.deleteBefore(1, 1)
	refuses("offsets from 0 to 0 of partition 1")

	m.makeAnew(2)
	m.sendValues(0, event("c", 4, "d", 4), event("c", 5, "e", 5), event("c", 6, "f", 6))
	refuses("made anew")
	must(m.merge(nil, table.Feed{RestartOffsets: true}))
	m.mergesTo("2,b", "4,d", "5,e", "6,f")
}

func TestKafkaMergeSeesADeleteThatWasCompactedAway(t *testing.T) {
	m := mirror{topic: newTopic(t, 1, eagerlyCompacted...), engine: newConnectedEngine(t), path: t.TempDir()}
	m.start("SELECT 0L AS id, '' AS name LIMIT 0")
	send := func(second int64, key string, value []byte) {
		m.send(&kgo.Record{Key: []byte(key), Value: value, Timestamp: time.Now().Add(time.Duration(second-60) * time.Second)})
	}
	send(1, "1", []byte(event("c", 1, "a", 1)))
	m.mergesTo("1,a")
	send(2, "1", []byte(event("d", 1, "", 2)))
	send(3, "1", nil)
	send(4, "2", []byte(event("c", 2, "b", 3)))
	m.await("the cleaner", func() bool { return must(m.engine.Read("", nil, m.url()).Count(t.Context())) == 2 })
	_, err := m.merge(nil, table.Feed{})
	requireError(t, err, "tombstone at offset 2")
	check(t, m.engine.Exec(t.Context(), "TRUNCATE TABLE parquet.`"+m.path+"`"))
	m.mergesTo("2,b")
}

func TestKafkaOffsetsOrderEventsThatHaveNoPosition(t *testing.T) {
	m := newMirror(t, 2)
	m.sendValues(1, event("c", 1, "a", 0), event("d", 1, "", 0), event("c", 1, "b", 0), event("u", 1, "c", 0))
	m.mergesTo("1,c")
	m.sendValues(0, event("u", 1, "moved to a lower offset", 0))
	m.mergesTo("1,moved to a lower offset")
	between := time.Now().Add(time.Hour)
	m.sendValues(1, event("u", 1, "d", 0))
	m.send(&kgo.Record{Value: []byte(event("u", 1, "e", 0)), Timestamp: between.Add(-time.Minute)})
	_, err := m.merge(nil, table.Feed{})
	requireError(t, err, "more than one partition")
	must(m.merge(options{"endingTimestamp": fmt.Sprint(between.Add(-2 * time.Minute).UnixMilli())}, table.Feed{}))
	m.holds("1,d")
	m.mergesTo("1,e")
}

// envelope is an Avro schema as Kafka Connect makes it, with some fields in its rows.
func envelope(fields string) string {
	return `{"type":"record","name":"Envelope","namespace":"shop.t","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value",
			"fields":[{"name":"id","type":"long"},` + fields + `]}]},
		{"name":"after","type":["null","Value"]},
		{"name":"source","type":{"type":"record","name":"Source","namespace":"io.debezium.connector.postgresql",
			"fields":[{"name":"connector","type":"string"},{"name":"lsn","type":["null","long"]}]}},
		{"name":"op","type":"string"}]}`
}

// datum spells numbers and strings as Avro does.
func datum(values ...any) (encoded []byte) {
	for _, value := range values {
		if text, ok := value.(string); ok {
			encoded = append(binary.AppendVarint(encoded, int64(len(text))), text...)
		} else {
			encoded = binary.AppendVarint(encoded, int64(value.(int)))
		}
	}
	return encoded
}

func TestKafkaMergesAvro(t *testing.T) {
	m := newMirror(t, 1)
	m.start("SELECT 0L AS id, 0.00BD::decimal(9,2) AS price, localtimestamp() AS seen, now() AS at LIMIT 0")
	const price = `{"name":"price","type":["null",{"type":"bytes","logicalType":"decimal","scale":2,"precision":9,
		"connect.name":"org.apache.kafka.connect.data.Decimal","connect.parameters":{"scale":"2"}}]}`
	const at = `{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}}`
	inMicros := envelope(price + `,{"name":"seen","type":{"type":"long",
		"connect.name":"io.debezium.time.MicroTimestamp"}},` + at)
	inMillis := envelope(price + `,{"name":"seen","type":{"type":"long","logicalType":"timestamp-millis",
		"connect.name":"org.apache.kafka.connect.data.Timestamp"}},` + at)
	framed := func(id byte, values ...any) *kgo.Record {
		return &kgo.Record{Value: append([]byte{0, 0, 0, 0, id}, datum(values...)...)}
	}
	m.send(framed(7, 0, 1, 1, 1, "\xfe\x0c", 1_000_001, 5, "postgresql", 1, 10, "c"), // -500 hundredths
		framed(7, 0, 1, 2, 0, 0, 0, "postgresql", 1, 11, "c"),
		framed(7, 1, 2, 0, 0, 0, 0, "postgresql", 1, 12, "d"), &kgo.Record{},
		framed(8, 0, 1, 3, 0, 2_500, 0, "postgresql", 1, 13, "c"))
	for want, given := range map[string]options{
		"offset 4 was written with the Avro schema 8": {"avroSchema": inMicros, "avroSchemaId": "7"},
		"go together":            {"avroSchema": inMicros},
		"MALFORMED_AVRO_MESSAGE": {"avroSchema": inMicros, "avroSchemaId": "none"},
		"option avroSchema":      nil,
	} {
		_, err := m.merge(given, table.Feed{})
		requireError(t, err, want)
	}
	must(m.merge(options{"avroSchema": inMicros, "avroSchemaId": "7", "avroSchema.8": inMillis}, table.Feed{}))
	m.send(&kgo.Record{Value: datum(0, 1, 4, 1, "\x01", 0, 0, "postgresql", 1, 14, "c")})
	must(m.merge(options{"avroSchema": inMicros, "avroSchemaId": "none"}, table.Feed{}))
	requireLines(t, m.engine.SQL("SELECT id, price, string(seen), unix_micros(at) FROM parquet.`"+m.path+"` ORDER BY id"),
		"1,-5.00,1970-01-01 00:00:01.000001,5", "3,,1970-01-01 00:00:02.5,0", "4,0.01,1970-01-01 00:00:00,0")
}

// Each round sends changes, starts two merges at once, and kills them at random moments.
// A change that was lost would show in the rows, and one that came twice in the history, as skipped.
func TestKafkaMergeSurvivesKills(t *testing.T) {
	const partitions, rounds = 3, 15
	m, keel := newMirror(t, partitions), buildKeel(t)
	seed := rand.Uint64()
	t.Log("seed", seed)
	random, model, lastID, lsn := rand.New(rand.NewPCG(seed, 0)), map[int]string{}, 0, 0
	sendChanges := func() {
		var records []*kgo.Record
		add := func(op string, id int) {
			lsn++
			model[id] = fmt.Sprint("name ", lsn)
			records = append(records, recordsOf(int32(id%partitions), event(op, id, model[id], lsn))...)
		}
		for range 100 {
			lastID++
			add("c", lastID)
			if id := 1 + random.IntN(lastID); model[id] != "" && id%2 == 0 {
				add("d", id)
				records = append(records, &kgo.Record{Partition: int32(id % partitions)})
				delete(model, id)
			} else if model[id] != "" {
				add("u", id)
			}
		}
		m.send(records...)
	}
	newMerge := func() *exec.Cmd {
		return exec.CommandContext(t.Context(), keel, "merge", m.path, m.url(), "--feed", "debezium", "--threads", "2")
	}
	finish := func() time.Duration {
		start := time.Now()
		if output, err := newMerge().CombinedOutput(); err != nil || strings.Contains(string(output), "skipped") {
			t.Fatalf("%v\n%s", err, output)
		}
		took := time.Since(start)
		var rows []string
		for _, id := range slices.Sorted(maps.Keys(model)) {
			rows = append(rows, fmt.Sprint(id, ",", model[id]))
		}
		m.holds(rows...)
		return took
	}
	var usual time.Duration
	killed := 0
	for round := range rounds {
		sendChanges()
		if round%5 == 0 {
			usual = finish()
			continue
		}
		merges := []*exec.Cmd{newMerge(), newMerge()}
		for _, merge := range merges {
			merge.Stdout, merge.Stderr = &strings.Builder{}, &strings.Builder{}
			check(t, merge.Start())
			time.AfterFunc(time.Duration(random.Int64N(int64(2*usual))), func() { _ = merge.Process.Kill() })
		}
		for _, merge := range merges {
			if err := merge.Wait(); err != nil && merge.ProcessState.Exited() {
				t.Fatalf("%v\n%s", err, merge.Stderr)
			} else if err != nil {
				killed++
			} else if strings.Contains(fmt.Sprint(merge.Stdout), "skipped") {
				t.Errorf("a merge met changes again: %s", merge.Stdout)
			}
		}
	}
	finish()
	t.Log(killed, "merges were killed")

	if report := must(m.Verify(t.Context(), table.Check{})); len(report.Problems) > 0 || killed == 0 {
		t.Errorf("after %d kills: %v", killed, report.Problems)
	}
	for _, commit := range must(m.History(t.Context())) {
		if commit.Skipped > 0 {
			t.Errorf("version %d met %d changes again", commit.Version, commit.Skipped)
		}
	}
}

func TestKafkaMergeRefusesATombstoneWithNoDelete(t *testing.T) {
	m := newMirror(t, 1)
	send := func(op string, id int) {
		record := &kgo.Record{Key: fmt.Append(nil, id)}
		if op != "tombstone" {
			record.Value = []byte(event(op, id, "a", 0))
		}
		m.send(record)
	}
	refuses := func(offset string) {
		t.Helper()
		_, err := m.merge(nil, table.Feed{})
		requireError(t, err, "tombstone of partition 0 at offset "+offset)
	}
	send("tombstone", 1)
	m.start("SELECT 1L AS id, 'from a snapshot' AS name")
	refuses("0")
	m.start("SELECT 0L AS id, '' AS name LIMIT 0")
	send("c", 2)
	send("c", 3)
	send("d", 3)
	m.mergesTo("2,a")
	send("tombstone", 3) // the last merge took its delete
	send("d", 2)
	send("c", 4)
	send("tombstone", 2)
	m.mergesTo("4,a")
	send("c", 5)
	send("tombstone", 4)
	refuses("9")
	must(m.merge(options{"ignoreTombstones": "true"}, table.Feed{}))
	send("u", 5)
	send("tombstone", 5)
	refuses("11")
	send("c", 5)
	m.mergesTo("4,a", "5,a")
}

func TestKafkaMergeThroughAViewNeedsASequence(t *testing.T) {
	m := newMirror(t, 1)
	m.sendValues(0, event("c", 1, "a", 1))
	check(t, m.engine.Read("", nil, m.url()).CreateOrReplaceTempView("topic"))
	applies := func(query string, feed table.Feed) error {
		_, err := m.Apply(t.Context(), m.engine.SQL(query), feed)
		return err
	}
	const rows = "SELECT offset AS id, 'a' AS name FROM topic"
	requireError(t, applies("SELECT * FROM topic", table.Feed{Format: table.Debezium}), "cannot keep its offsets")
	requireError(t, applies(rows, table.Feed{Upsert: true}), "cannot keep its offsets")
	check(t, m.engine.Exec(t.Context(), "CACHE TABLE topic"))
	requireError(t, applies("WITH r AS ("+rows+") SELECT * FROM r UNION SELECT * FROM r", table.Feed{Upsert: true}),
		"cannot keep its offsets")
	check(t, applies(rows, table.Feed{Upsert: true, SequenceColumn: "id"}))
	m.holds("0,a")
}
