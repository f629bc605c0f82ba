package servertest

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/kafka"
)

func valuesOf(df frame.DataFrame) frame.DataFrame {
	return df.SelectExpr("array_join(sort_array(collect_list(string(value))), ' ') AS v")
}

func TestKafkaHasSparksColumns(t *testing.T) {
	k := newTopic(t, 3)
	at := time.Date(2024, 5, 1, 10, 0, 0, 123e6, time.UTC)
	k.send(&kgo.Record{Key: []byte("k"), Value: []byte{0, 0xff}, Timestamp: at,
		Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("1")}, {Key: "a"}}},
		&kgo.Record{Partition: 2, Key: []byte{}, Timestamp: at}, &kgo.Record{Partition: 2, Value: []byte{}, Timestamp: at})
	for _, e := range aloneAndOnACluster(t) {
		check(t, e.Exec(t.Context(), fmt.Sprintf("CREATE TEMPORARY VIEW t USING kafka OPTIONS "+
			"(kafka.bootstrap.servers '%s', subscribe '%s', includeHeaders true)", k.broker, k.name)))
		want := e.SQL(`SELECT k AS key, v AS value, :topic AS topic, p AS partition, o AS offset,
			TIMESTAMP'2024-05-01 10:00:00.123' AS timestamp, 0 AS timestampType, h AS headers FROM VALUES
			(X'6B', X'00FF', 0, 0L, array(named_struct('key', 'a', 'value', X'31'), named_struct('key', 'a', 'value', NULL))),
			(X'', NULL, 2, 0L, NULL), (NULL, X'', 2, 1L, NULL) AS t(k, v, p, o, h)`, frame.Param{Name: "topic", Value: k.name})
		got := e.SQL("SELECT * FROM t ORDER BY partition, offset")
		requireSame(t, got, want)
		if got, want := must(got.Schema(t.Context())).String(), must(want.Schema(t.Context())).String(); got != want {
			t.Errorf("the columns are %s, want %s", got, want)
		}
		requireLines(t, e.SQL("SELECT count(*), count(key), count(value) FROM t"), "3,2,2")
		requireLines(t, e.SQL("SELECT count(*) FROM t WHERE spark_partition_id() = partition"), "3")
	}
}

func TestKafkaBounds(t *testing.T) {
	k, e := newTopic(t, 2), newConnectedEngine(t)
	for i := range 4 { // a0 to a3 and b0 to b3, at the seconds 1 to 4
		for partition, name := range []string{"a", "b"} {
			at := time.Unix(int64(i+1), 0)
			k.send(&kgo.Record{Partition: int32(partition), Value: fmt.Append(nil, name, i), Timestamp: at})
		}
	}
	k.deleteBefore(1, 1)
	read := func(given options) frame.DataFrame {
		all := options{"kafka.bootstrap.servers": k.broker}
		if given["assign"]+given["subscribePattern"] == "" {
			all["subscribe"] = k.name
		}
		for key, value := range given {
			all[key] = strings.ReplaceAll(value, "TOPIC", k.name)
		}
		return e.Read("kafka", all)
	}
	for want, given := range map[string]options{
		"a0 a1 a2 a3 b1 b2 b3": {"subscribePattern": "TOPIC|nothing", "startingOffsets": "Earliest", "kafka.group.id": "g"},
		"b1 b2 b3":             {"assign": `{"TOPIC":[1]}`},
		"a2 a3 b1":             {"startingOffsets": `{"TOPIC":{"0":2,"1":-2}}`, "endingOffsets": `{"TOPIC":{"0":-1,"1":2}}`},
		"a1 a2 b1 b2":          {"startingTimestamp": "1500", "endingTimestamp": "4000", "endingOffsets": "latest"},
		"a3 b2 b3":             {"startingOffsetsByTimestamp": `{"TOPIC":{"0":4000,"1":3000}}`, "endingTimestamp": "9000"},
		"a0 b1 b2":             {"endingOffsetsByTimestamp": `{"TOPIC":{"0":2000,"1":3001}}`},
		"b3": {"startingOffsetsByTimestamp": `{"TOPIC":{"0":9000,"1":4000}}`,
			"startingOffsetsByTimestampStrategy": "latest"},
		"a3 b1 b2 b3": {"startingOffsets": `{"TOPIC":{"0":3,"1":0}}`, "endingOffsets": `{"TOPIC":{"0":9,"1":9}}`,
			"failOnDataLoss": "false"},
	} {
		requireLines(t, valuesOf(read(given)), want)
	}
	requireLines(t, read(options{"subscribePattern": k.name[:9]}).SelectExpr("count(*)"), "0")
	for want, given := range map[string]options{"7,7": {"minPartitions": "7"}, "7,4": {"maxRecordsPerPartition": "2"}} {
		requireLines(t, read(given).SelectExpr("value", "spark_partition_id() p").SelectExpr("count(*)", "max(p) + 1"), want)
	}
	for want, given := range map[string]options{
		"offsets from 0 to 0 of partition 1": {"startingOffsets": `{"TOPIC":{"0":0,"1":0}}`},
		"ends at offset 4, before 9":         {"endingOffsets": `{"TOPIC":{"0":9,"1":4}}`},
		"leaves out partition 1":             {"startingOffsets": `{"TOPIC":{"0":0}}`},
		"names a partition that is not read": {"endingOffsets": `{"TOPIC":{"0":1,"1":1,"2":1}}`},
		"to the earlier 1":                   {"startingTimestamp": "3000", "endingTimestamp": "2000"},
		"no record at or after":              {"startingTimestamp": "9000"},
		"has no partition 2":                 {"assign": `{"TOPIC":[2]}`},
		"there is no topic":                  {"subscribe": "TOPIC,TOPIC-2"},
	} {
		requireError(t, failureOf(t, read(given)), want, k.broker)
	}
}

func TestKafkaTransactions(t *testing.T) {
	k, e := newTopic(t, 1), newConnectedEngine(t)
	k.begin("a", "b")(kgo.TryCommit)
	k.begin("x")(kgo.TryAbort)
	committed := e.Read("", options{"kafka.isolation.level": "read_committed", "minPartitions": "3"}, k.url())
	requireLines(t, valuesOf(committed), "a b")
	requireLines(t, valuesOf(e.Read("", nil, "kafka://"+closedAddress(t)+","+k.broker+"/"+k.name)), "a b x")
	end := k.begin("c")
	k.sendValues(0, "d")
	requireLines(t, valuesOf(committed), "a b")
	end(kgo.TryCommit)
	requireLines(t, valuesOf(committed), "a b c d")
}

var eagerlyCompacted = []string{"cleanup.policy", "compact", "segment.ms", "1", "min.cleanable.dirty.ratio", "0.001"}

func TestKafkaEndsOnACompactedTopic(t *testing.T) {
	k := newTopic(t, 1, eagerlyCompacted...)
	e := newConnectedEngine(t)
	for i, key := range []string{"a", "b", "b", "b", "b", "c"} { // each in a segment of its own
		k.send(&kgo.Record{Key: []byte(key), Value: fmt.Append(nil, key, i), Timestamp: time.Unix(int64(i+1), 0)})
	}
	all := e.Read("", nil, k.url())
	k.await("the cleaner", func() bool { return must(all.Count(t.Context())) == 3 })
	requireLines(t, valuesOf(all), "a0 b4 c5")
	requireLines(t, valuesOf(e.Read("", options{"endingOffsets": `{"` + k.name + `":{"0":3}}`}, k.url())), "a0")
}

func TestKafkaKeepsToTheBudget(t *testing.T) {
	const records, bytes = 400, 500_000 // 200 MB, which compress into a single fetch
	k, e := newTopic(t, 1), newConnectedEngine(t, frame.WithMemoryLimit(64<<20))
	k.producer = k.newClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	value := make([]byte, bytes)
	var all []*kgo.Record
	for range records {
		all = append(all, &kgo.Record{Value: value})
	}
	k.send(all...)
	requireLines(t, e.Read("", nil, k.url()).SelectExpr("count(DISTINCT offset)", "sum(length(value))"),
		fmt.Sprint(records, ",", records*bytes))
}

func TestKafkaFixesItsOffsetsAndSeesALaterLoss(t *testing.T) {
	k, e := newTopic(t, 1), newConnectedEngine(t)
	k.sendValues(0, "a", "b")
	open := func(given options) frame.DataFrame {
		return e.FromSource(must(kafka.Connector{}.Open(t.Context(), k.url(), given)))
	}
	strict, lenient := open(nil), open(options{"failondataloss": "false"})
	k.sendValues(0, "c")
	requireLines(t, valuesOf(strict), "a b")
	k.deleteBefore(0, 1)
	requireError(t, failureOf(t, strict), "offsets from 0 to 0", "are lost", k.broker)
	requireLines(t, valuesOf(lenient), "b")
	k.makeAnew(1)
	k.sendValues(0, "x", "y")
	requireError(t, failureOf(t, lenient), "made anew")
}

func TestKafkaSecurity(t *testing.T) {
	k := newTopic(t, 1)
	k.sendValues(0, "a")
	var events strings.Builder
	e := newConnectedEngine(t, frame.WithEventLog(&events), frame.WithCluster(cluster.InProcess()))
	secured := laterPort(k.broker, 2)
	jaas := func(module, password string) string {
		return "org.apache.kafka.common.security." + module +
			`LoginModule required username = "keel" password = "` + password + `";`
	}
	good := options{
		"kafka.security.protocol": "SASL_SSL", "kafka.ssl.truststore.location": certificateFile(t, secured),
		"kafka.sasl.mechanism": "PLAIN", "kafka.sasl.jaas.config": jaas("plain.Plain", "test-password"),
	}
	read := func(changes options) frame.DataFrame {
		all := maps.Clone(good)
		maps.Copy(all, changes)
		return valuesOf(e.Read("", all, "kafka://"+secured+"/"+k.name))
	}
	requireLines(t, read(nil), "a")
	requireLines(t, read(options{"kafka.sasl.mechanism": "SCRAM-SHA-512",
		"kafka.ssl.endpoint.identification.algorithm": "",
		"kafka.sasl.jaas.config":                      jaas("scram.Scram", "test-password")}), "a")
	wrong := failureOf(t, read(options{"kafka.sasl.jaas.config": jaas("plain.Plain", "other-test-password")}))
	requireError(t, wrong, "SASL_AUTHENTICATION_FAILED", secured)
	requireError(t, failureOf(t, read(options{"kafka.ssl.truststore.location": ""})), "certificate")
	requireError(t, failureOf(t, read(options{"kafka.ssl.truststore.location": "",
		"kafka.ssl.endpoint.identification.algorithm": ""})), "certificate")

	pairs := []string{"kafka.bootstrap.servers '" + secured + "'", "subscribe '" + k.name + "'"}
	for key, value := range good {
		pairs = append(pairs, fmt.Sprintf("'%s' '%s'", key, value))
	}
	view := "CREATE TEMPORARY VIEW t USING kafka OPTIONS (" + strings.Join(pairs, ", ") + ")"
	check(t, e.Exec(t.Context(), view+"; SELECT * FROM t"))
	shown := text(t, e.SQL("EXPLAIN EXTENDED SELECT * FROM t")) + text(t, e.SQL("DESCRIBE EXTENDED t"))
	check(t, e.Close())
	requireNoPassword(t, wrong.Error(), shown, events.String())
}
