package servertest

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// topic is a new one on the test's broker.
type topic struct {
	t            *testing.T
	broker, name string
	producer     *kgo.Client
	admin        *kadm.Client
}

func newTopic(t *testing.T, partitions int32, settings ...string) *topic {
	t.Helper()
	k := &topic{t: t, broker: address(t, "KEEL_TEST_KAFKA"), name: "keel-" + rand.Text()}
	k.create(partitions, settings...)
	t.Cleanup(func() { _, _ = k.admin.DeleteTopic(context.WithoutCancel(t.Context()), k.name) })
	return k
}

func (k *topic) url() string { return "kafka://" + k.broker + "/" + k.name }

func (k *topic) newClient(more ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(more, kgo.SeedBrokers(k.broker), kgo.DefaultProduceTopic(k.name),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(20*time.Millisecond))...))
	k.t.Cleanup(client.Close)
	return client
}

// create takes the topic's settings as names and values in turn.
func (k *topic) create(partitions int32, settings ...string) {
	configs := map[string]*string{"retention.ms": new("-1")}
	for i := 0; i < len(settings); i += 2 {
		configs[settings[i]] = &settings[i+1]
	}
	k.admin = kadm.NewClient(k.newClient())
	must(k.admin.CreateTopic(k.t.Context(), partitions, 1, configs, k.name))
	k.awaitPartitions(int(partitions))
}

func (k *topic) awaitPartitions(count int) {
	k.await("the partitions", func() bool {
		ends, err := k.admin.ListEndOffsets(k.t.Context(), k.name)
		return err == nil && ends.Error() == nil && len(ends[k.name]) == count
	})
	k.producer = k.newClient()
}

func (k *topic) await(what string, isDone func() bool) {
	k.t.Helper()
	for start := time.Now(); !isDone(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			k.t.Fatal("waited in vain for", what)
		}
	}
}

func (k *topic) grow(partitions int) {
	check(k.t, must(k.admin.UpdatePartitions(k.t.Context(), partitions, k.name)).Error())
	k.awaitPartitions(partitions)
}

func (k *topic) deleteBefore(partition int32, offset int64) {
	offsets := kadm.Offsets{}
	offsets.AddOffset(k.name, partition, offset, -1)
	check(k.t, must(k.admin.DeleteRecords(k.t.Context(), offsets)).Error())
}

func (k *topic) send(records ...*kgo.Record) {
	k.t.Helper()
	check(k.t, k.producer.ProduceSync(k.t.Context(), records...).FirstErr())
}

func recordsOf(partition int32, values ...string) (records []*kgo.Record) {
	for _, value := range values {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(value)})
	}
	return records
}

func (k *topic) sendValues(partition int32, values ...string) {
	k.t.Helper()
	k.send(recordsOf(partition, values...)...)
}

// begin sends values to the first partition in a transaction. The function ends it, and waits for its marker.
func (k *topic) begin(values ...string) (end func(kgo.TransactionEndTry)) {
	ctx, client := k.t.Context(), k.newClient(kgo.TransactionalID(rand.Text()))
	check(k.t, client.BeginTransaction())
	sent := client.ProduceSync(ctx, recordsOf(0, values...)...)
	check(k.t, sent.FirstErr())
	return func(commits kgo.TransactionEndTry) {
		check(k.t, client.EndTransaction(ctx, commits))
		k.await("the marker", func() bool {
			return must(k.admin.ListCommittedOffsets(ctx, k.name))[k.name][0].Offset > sent[len(sent)-1].Record.Offset
		})
	}
}

func (k *topic) makeAnew(partitions int32) {
	must(k.admin.DeleteTopic(k.t.Context(), k.name))
	k.await("the deletion", func() bool { return !must(k.admin.ListTopics(k.t.Context())).Has(k.name) })
	k.create(partitions)
}
