package kafka

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/io/internal/connect"
)

// query is what the options ask for.
type query struct {
	cluster cluster
	// Either the pattern or the topics are set. With assigned, only those partitions of the topics are read.
	pattern  *regexp.Regexp
	topics   []string
	assigned map[string][]int32

	start, end bound
	// startsLate lets a starting time that is after a partition's last record mean its end.
	startsLate                bool
	allowsLoss, hasHeaders    bool
	minPartitions, maxRecords int
}

// harmless are the options that tune Java's client or Spark's streams, and those of consumer groups.
var harmless = []string{
	"fetchOffset.numRetries", "fetchOffset.retryIntervalMs", "groupIdPrefix",
	"kafka.group.id", "kafka.client.id", "kafka.client.rack", "kafka.client.dns.lookup", "kafka.check.crcs",
	"kafka.fetch.", "kafka.max.partition.fetch.bytes", "kafka.max.poll.", "kafka.metadata.max.age.ms",
	"kafka.session.timeout.ms", "kafka.heartbeat.interval.ms", "kafka.request.timeout.ms", "kafka.default.api.timeout.ms",
	"kafka.connections.max.idle.ms", "kafka.receive.buffer.bytes", "kafka.send.buffer.bytes", "kafka.reconnect.",
	"kafka.retry.", "kafka.socket.", "kafka.metrics.", "kafka.allow.auto.create.topics",
}

func parseQuery(location string, given map[string]string, resumes bool) (*query, error) {
	o := connect.NewOptions(given)
	u, err := connect.ParseURL(location, o)
	if err != nil {
		return nil, err
	}
	if len(u.Path) > 1 || u.User+u.Password != "" {
		o.Fail("a URL is kafka://HOST:PORT/TOPIC. A user and a password go in the option kafka.sasl.jaas.config")
	}
	o.Add("kafka.bootstrap.servers", u.Hosts)
	o.Add("subscribe", strings.Join(u.Path, ""))
	q := &query{
		cluster: cluster{
			Servers:  connect.List(o.Text("kafka.bootstrap.servers")),
			Patience: time.Duration(o.Count("kafkaConsumer.pollTimeoutMs", 15_000)) * time.Millisecond,
		},
		start: parseBound(o, "starting", earliest), end: parseBound(o, "ending", latest),
		startsLate: o.Choice("startingOffsetsByTimestampStrategy", "error", "latest") == "latest",
		allowsLoss: !o.Bool("failOnDataLoss", true), hasHeaders: o.Bool("includeHeaders", false),
		minPartitions: o.Count("minPartitions", 0), maxRecords: o.Count("maxRecordsPerPartition", 0),
	}
	if len(q.cluster.Servers) == 0 {
		o.Fail("give the option kafka.bootstrap.servers, or a URL such as kafka://HOST:PORT/TOPIC")
	}
	q.cluster.parseSecurity(o)
	q.parseTopics(o)
	levels := []string{"read_uncommitted", "read_committed"}
	if resumes {
		levels = levels[1:]
		if len(q.topics) != 1 || q.assigned != nil {
			o.Fail("a merge reads all of one topic, which the URL or the option subscribe names")
		}
	} else {
		o.Pass("maxOffsetsPerTrigger", "minOffsetsPerTrigger", "maxTriggerDelay") // as in Spark's batch queries
	}
	q.cluster.OnlyCommitted = o.Choice("kafka.isolation.level", levels...) == "read_committed"
	o.Pass(harmless...)
	return q, o.Finish()
}

func (q *query) parseTopics(o *connect.Options) {
	names, pattern, assign := o.Text("subscribe"), strings.TrimSpace(o.Text("subscribePattern")), o.Text("assign")
	var err error
	switch {
	case names != "" && pattern+assign == "":
		q.topics = slices.Compact(slices.Sorted(slices.Values(connect.List(names))))
	case pattern != "" && names+assign == "":
		if q.pattern, err = regexp.Compile("^(?:" + pattern + ")$"); err != nil {
			o.Fail("the option subscribePattern: %w", err)
		}
	case assign != "" && names+pattern == "":
		if json.Unmarshal([]byte(assign), &q.assigned) != nil {
			o.Fail(`the option assign takes JSON such as {"orders":[0,1]}, and not %q`, assign)
		}
		q.topics = slices.Sorted(maps.Keys(q.assigned))
	}
	if len(q.topics) == 0 && q.pattern == nil {
		o.Fail("name the topics in one way: in the URL, or with the option subscribe, subscribePattern or assign")
	}
}

// These stand for the ends of a log, both among Spark's offsets and among Kafka's timestamps.
const latest, earliest = -1, -2

// bound is where the reading of each partition starts, or where it ends.
type bound struct {
	// option is what gave the bound, for messages. It is empty for the offsets that a table has stored.
	option string
	// each has a number for each partition. If it is nil, all have the same.
	each map[string]map[int32]int64
	all  int64
	// isTime makes the numbers milliseconds, and not offsets.
	isTime bool
}

func (b bound) isStored() bool { return b.option == "" }

// parseBound reads the options that start with a word. Of several, Spark takes the first in this order.
func parseBound(o *connect.Options, side string, edge int64) bound {
	var b bound
	text := ""
	for _, name := range []string{side + "Timestamp", side + "OffsetsByTimestamp", side + "Offsets"} {
		given := strings.TrimSpace(o.Text(name))
		if text == "" {
			b.option, text = name, given
		}
	}
	b.isTime = b.option != side+"Offsets"
	word := map[int64]string{earliest: "earliest", latest: "latest"}[edge]
	wanted := `JSON such as {"orders":{"0":23,"1":42}}`
	var err error
	switch {
	case text == "" || !b.isTime && strings.EqualFold(text, word):
		b.all = edge
		return b
	case b.option == side+"Timestamp":
		wanted = "milliseconds since 1970"
		b.all, err = strconv.ParseInt(text, 10, 64)
	default:
		err = json.Unmarshal([]byte(text), &b.each)
	}
	isValid := err == nil && b.all >= 0 && text != "null"
	for _, partitions := range b.each {
		for _, n := range partitions {
			isValid = isValid && (n >= 0 || n == edge && !b.isTime)
		}
	}
	if !b.isTime {
		wanted += ", in which " + strconv.FormatInt(edge, 10) + " is the " + word + ", or the word " + word
	}
	if !isValid {
		o.Fail("the option %s takes %s, and not %q", b.option, wanted, text)
	}
	return b
}
