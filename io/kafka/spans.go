package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
)

// log is one partition of a topic.
type log struct {
	Topic string
	// TopicID tells the topic from an earlier one of its name. It is zero before Kafka 2.8.
	TopicID   [16]byte
	Partition int32
}

func (l log) String() string { return fmt.Sprintf("partition %d of %s", l.Partition, l.Topic) }

// span is the records of a log from Start up to End, which is left out.
type span struct {
	Log        log
	Start, End int64
}

// findLogs returns the partitions that a query reads, in order.
func (q *query) findLogs(ctx context.Context, c *client) (logs []log, _ error) {
	err := c.retryFirst(ctx, func(ctx context.Context) error {
		topics, err := c.describe(ctx, q.topics...)
		logs = nil
		for _, topic := range topics {
			name := *topic.Topic
			if q.pattern != nil && (topic.IsInternal || !q.pattern.MatchString(name)) {
				continue
			}
			if err := kerr.ErrorForCode(topic.ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
				return fmt.Errorf("there is no topic %s", name)
			} else if err != nil {
				return fmt.Errorf("the topic %s: %w", name, err)
			}
			for _, partition := range q.assigned[name] {
				if partition < 0 || int(partition) >= len(topic.Partitions) {
					return fmt.Errorf("the topic %s has no partition %d", name, partition)
				}
			}
			for _, p := range topic.Partitions {
				if q.assigned == nil || slices.Contains(q.assigned[name], p.Partition) {
					logs = append(logs, log{name, topic.TopicID, p.Partition})
				}
			}
		}
		return err
	})
	slices.SortFunc(logs, func(a, b log) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return logs, err
}

// spans turns the query's bounds into offsets that the logs have now.
func (q *query) spans(ctx context.Context, c *client, logs []log) ([]span, error) {
	first, err := c.edges(ctx, logs, earliest)
	if err != nil {
		return nil, err
	}
	last, err := c.edges(ctx, logs, latest)
	if err != nil {
		return nil, err
	}
	starts, err := q.start.offsets(ctx, c, logs)
	if err != nil {
		return nil, err
	}
	ends, err := q.end.offsets(ctx, c, logs)
	if err != nil {
		return nil, err
	}
	spans := make([]span, len(logs))
	for i, l := range logs {
		if spans[i], err = q.within(span{l, first[i], last[i]}, starts[i], ends[i]); err != nil {
			return nil, err
		}
	}
	return spans, nil
}

// within returns the part of a whole log that lies between two offsets.
func (q *query) within(whole span, start, end int64) (span, error) {
	l, isStored := whole.Log, q.start.isStored()
	if start == latest && !q.startsLate {
		return span{}, fmt.Errorf("%s has no record at or after the time in %s. "+
			"To read none of it, set startingOffsetsByTimestampStrategy to latest", l, q.start.option)
	}
	// A time may find a record that came after the log's end was asked for.
	if start == latest || q.start.isTime && start > whole.End {
		start = whole.End
	}
	if end == latest || q.end.isTime && end > whole.End {
		end = whole.End
	}
	if start == earliest {
		start = whole.Start
		end = max(end, start)
	}
	switch {
	case isStored && start > whole.End:
		return span{}, fmt.Errorf("the table has taken %s up to offset %d, and it now ends at %d. %s",
			l, start, whole.End, restartAdvice)
	case isStored:
		end = max(end, start) // an ending that an earlier merge has passed
	case start > end && start <= whole.End:
		return span{}, fmt.Errorf("%s would be read from offset %d to the earlier %d", l, start, end)
	}
	switch {
	case q.allowsLoss:
	case start < whole.Start && start < end:
		return span{}, errLost(l, start, whole.Start)
	case max(start, end) > whole.End:
		return span{}, fmt.Errorf("%s ends at offset %d, before %d. To read what there is, set failOnDataLoss to false",
			l, whole.End, max(start, end))
	}
	end = min(end, whole.End)
	return span{l, min(max(start, whole.Start), end), end}, nil
}

func errLost(l log, from, to int64) error {
	return fmt.Errorf("the offsets from %d to %d of %s are lost: Kafka has deleted them. "+
		"To go on without those records, set failOnDataLoss to false", from, to-1, l)
}

// offsets returns an offset, [earliest] or [latest] for each log. A time after its last record gives the latest.
func (b bound) offsets(ctx context.Context, c *client, logs []log) ([]int64, error) {
	numberOf := func(log) int64 { return b.all }
	if b.each != nil {
		numberOf = func(l log) int64 { return b.each[l.Topic][l.Partition] }
		if err := b.checkCovers(logs); err != nil {
			return nil, err
		}
	}
	if b.isTime {
		return c.offsetsAt(ctx, logs, numberOf)
	}
	offsets := make([]int64, len(logs))
	for i, l := range logs {
		offsets[i] = numberOf(l)
	}
	return offsets, nil
}

func (b bound) checkCovers(logs []log) error {
	named := 0
	for _, partitions := range b.each {
		named += len(partitions)
	}
	for _, l := range logs {
		if _, ok := b.each[l.Topic][l.Partition]; !ok {
			return fmt.Errorf("the option %s leaves out %s", b.option, l)
		}
	}
	if named > len(logs) {
		return fmt.Errorf("the option %s names a partition that is not read", b.option)
	}
	return nil
}

// split cuts spans into at least so many, each of at most so many offsets. Either is 0 for no demand.
func split(spans []span, atLeast, mostOffsets int) (parts []span, _ error) {
	const mostParts = 1 << 20
	var total int64
	for _, s := range spans {
		total += s.End - s.Start
	}
	for _, s := range spans {
		size, count := s.End-s.Start, int64(1)
		if atLeast > len(spans) && total > 0 {
			count = (size-1)/max(total/int64(atLeast), 1) + 1
		}
		if mostOffsets > 0 {
			count = max(count, (size-1)/int64(mostOffsets)+1)
		}
		if int64(len(parts))+count > mostParts {
			return nil, errors.New("the options minPartitions and maxRecordsPerPartition ask for too many partitions")
		}
		for left := max(count, 1); left > 0; left-- {
			end := s.Start + (s.End-s.Start)/left
			parts, s.Start = append(parts, span{s.Log, s.Start, end}), end
		}
	}
	return parts, nil
}
