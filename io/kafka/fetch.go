package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keel/keel/extend"
)

// A fetcher sends its own fetch requests, where a consumer would poll. A consumer shows only records, so it cannot tell
// that it is at the end of a span whose last offsets were compacted away, aborted or taken by a transaction's marker.
// It would also fetch ahead, outside the memory budget.
type fetcher struct {
	// span is what is left to read.
	span
	client     *client
	task       *extend.Task
	allowsLoss bool
	// guardsDeletes has each tombstone checked. following is the offset after the last record or marker that was seen.
	guardsDeletes bool
	following     int64
	// leader is nil until it is known, and after a failure.
	leader       *kgo.Broker
	decompressor kgo.Decompressor
	// reserved is the bytes of the last fetch, and inflated those that it took to decompress it.
	reserved, inflated int64
}

// A broker sends one batch of records even if it is larger than fetchBytes, and one is decompressed whatever its size.
const fetchBytes, mostInflated = 1 << 20, 4 << 20

func (s *source) newFetcher(c *client, task *extend.Task, part span) *fetcher {
	return &fetcher{
		span: part, client: c, task: task, allowsLoss: s.AllowsLoss, guardsDeletes: s.GuardsDeletes, following: part.Start,
		decompressor: kgo.DefaultDecompressor(),
	}
}

// next returns some more records, perhaps none, and moves the start on.
func (f *fetcher) next() (records []*kgo.Record, _ error) {
	err := f.client.retry(f.task.Context(), func(ctx context.Context) error {
		answer, err := f.fetch(ctx)
		if errors.Is(err, kerr.OffsetOutOfRange) {
			err = f.skipLost(ctx)
		} else if err == nil {
			records, err = f.take(ctx, answer)
		}
		if err != nil {
			f.leader = nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s from offset %d: %w", f.Log, f.Start, err)
	}
	return records, nil
}

func (f *fetcher) findLeader(ctx context.Context) error {
	topics, err := f.client.describe(ctx, f.Log.Topic)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return err
		} else if topic.TopicID != f.Log.TopicID {
			return errors.New("the topic was made anew while it was read")
		}
		for _, p := range topic.Partitions {
			if p.Partition == f.Log.Partition && p.Leader >= 0 {
				f.leader = f.client.Broker(int(p.Leader))
				return nil
			}
		}
	}
	return kerr.LeaderNotAvailable
}

func (f *fetcher) fetch(ctx context.Context) (*kmsg.FetchResponseTopicPartition, error) {
	if f.leader == nil {
		if err := f.findLeader(ctx); err != nil {
			return nil, err
		}
	}
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = f.Log.Partition, f.Start, fetchBytes
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionEpoch = -1, -1 // a consumer, with no session
	request.MinBytes, request.MaxBytes, request.MaxWaitMillis = 1, fetchBytes, 500
	request.IsolationLevel = f.client.isolationLevel()
	request.Topics = []kmsg.FetchRequestTopic{
		{Topic: f.Log.Topic, TopicID: f.Log.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{asked}},
	}
	response, err := request.RequestWith(ctx, f.leader)
	if err != nil {
		return nil, err
	} else if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	} else if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return nil, fmt.Errorf("%w: it holds the client to a quota", errNotYet)
	}
	answer := &response.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}

// take returns the records of an answer that lie in the span.
func (f *fetcher) take(ctx context.Context, answer *kmsg.FetchResponseTopicPartition) ([]*kgo.Record, error) {
	how := kgo.ProcessFetchPartitionOpts{
		Offset: f.Start, Topic: f.Log.Topic, Partition: f.Log.Partition, KeepControlRecords: true,
	}
	readable := answer.HighWatermark
	if f.client.OnlyCommitted {
		how.IsolationLevel, readable = kgo.ReadCommitted(), answer.LastStableOffset
	}
	f.inflated = 0
	fetched, next := kgo.ProcessFetchPartition(how, answer, f, nil)
	if fetched.Err != nil && !errors.Is(fetched.Err, errEnough) {
		return nil, fetched.Err
	}
	if next == f.Start {
		if len(answer.RecordBatches) > 0 || readable < f.End || !f.isCompacted(ctx) {
			return nil, fmt.Errorf("%w: it gives no records, though there were some up to offset %d", errNotYet, f.End)
		}
		next = f.End // the cleaner has removed all that follows
	}
	const recordBytes = 200
	held := int64(len(answer.RecordBatches)+recordBytes*len(fetched.Records)) + f.inflated
	if err := f.task.Reserve(held - f.reserved); err != nil {
		return nil, err
	}
	records := slices.DeleteFunc(fetched.Records, func(r *kgo.Record) bool { return r.Offset >= f.End })
	if err := f.checkTombstones(records); err != nil {
		return nil, err
	}
	f.Start, f.reserved = next, held
	return slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() }), nil
}

// checkTombstones fails at one that follows a gap. A change feed sends a delete and then a tombstone of the same key,
// so compaction removes the delete, and a merge that skips the tombstone would keep the row.
func (f *fetcher) checkTombstones(records []*kgo.Record) error {
	for _, r := range records {
		if f.guardsDeletes && r.Value == nil && r.Offset > f.following {
			return fmt.Errorf("compaction has removed the record before the tombstone at offset %d, so a delete seems "+
				"to be lost. TRUNCATE the table to load the topic again, or set failOnDataLoss to false", r.Offset)
		}
		f.following = r.Offset + 1
	}
	return nil
}

var errEnough = errors.New("enough was decompressed")

// Decompress implements [kgo.Decompressor]. The batches that it declines are fetched again.
func (f *fetcher) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if f.inflated >= mostInflated {
		return nil, errEnough
	}
	batch, err := f.decompressor.Decompress(compressed, codec)
	f.inflated += int64(len(batch))
	return batch, err
}

// isCompacted tells a log with a gap at its end from one whose records are slow to come from remote storage, which
// compacted topics cannot use.
func (f *fetcher) isCompacted(ctx context.Context) bool {
	request := kmsg.NewPtrDescribeConfigsRequest()
	request.Resources = []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: f.Log.Topic, ConfigNames: []string{"cleanup.policy"}},
	}
	response, err := request.RequestWith(ctx, f.client)
	return err == nil && len(response.Resources) == 1 &&
		slices.ContainsFunc(response.Resources[0].Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
			return c.Value != nil && strings.Contains(*c.Value, "compact")
		})
}

// skipLost moves past the records that were deleted since the query began, if that is allowed.
func (f *fetcher) skipLost(ctx context.Context) error {
	first, err := f.client.edges(ctx, []log{f.Log}, earliest)
	switch {
	case err != nil:
		return err
	case first[0] <= f.Start: // a new leader may be catching up
		return fmt.Errorf("%w: its log no longer reaches that far", errNotYet)
	case !f.allowsLoss:
		return errLost(f.Log, f.Start, first[0])
	}
	f.Start = first[0]
	return nil
}
