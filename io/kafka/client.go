package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/keel/keel/io/internal/connect"
)

// cluster says how to reach the brokers, and how to read from them.
type cluster struct {
	Servers []string
	TLS     connect.TLS
	Login   login
	// Patience is how long a request is tried again.
	Patience      time.Duration
	OnlyCommitted bool
}

func (c cluster) String() string { return "Kafka at " + strings.Join(c.Servers, ",") }

// explain puts the servers' names to an error.
func (c cluster) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s: %w", c, connect.Hide(err, c.Login.Password))
}

// isolationLevel is as requests spell it.
func (c cluster) isolationLevel() int8 {
	if c.OnlyCommitted {
		return 1
	}
	return 0
}

type client struct {
	*kgo.Client
	cluster
}

func (c cluster) connect() (*client, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(c.Servers...), kgo.ClientID("keel"), kgo.DisableClientMetrics(),
		kgo.DialTimeout(c.Patience / 3), // so that there is time to try another broker
	}
	config, err := c.TLS.Config()
	if err != nil {
		return nil, err
	} else if config != nil {
		options = append(options, kgo.DialTLSConfig(config))
	}
	if c.Login.Mechanism != "" {
		options = append(options, kgo.SASL(c.Login.mechanism()))
	}
	connected, err := kgo.NewClient(options...)
	return &client{connected, c}, c.explain(err)
}

// errNotYet is within the error for an answer that may be another the next time.
var errNotYet = errors.New("the broker is not ready")

// mayPass reports whether a failure may be one of a lost connection, or of a change of leaders.
func mayPass(err error) bool {
	if known, ok := errors.AsType[*kerr.Error](err); ok {
		return known.Retriable
	}
	_, isOfNetwork := errors.AsType[net.Error](err)
	return isOfNetwork || kgo.IsRetryableBrokerErr(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, errNotYet)
}

func (c *client) retry(ctx context.Context, try func(context.Context) error) error {
	return connect.Retry(ctx, c.Patience, mayPass, try)
}

// retryFirst is retry for a query's first request. It gives up once each server may have refused to connect twice,
// since the address is then more likely wrong than the broker about to be back.
func (c *client) retryFirst(ctx context.Context, try func(context.Context) error) error {
	refusals := 0
	return connect.Retry(ctx, c.Patience, func(err error) bool {
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			refusals++
		}
		return refusals < 2*len(c.Servers) && mayPass(err)
	}, try)
}

// describe returns some topics, or all for none.
func (c *client) describe(ctx context.Context, topics ...string) ([]kmsg.MetadataResponseTopic, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	return response.Topics, nil
}

// offsetsAt returns the offset of each log's first record that is not older than a time, or -1 if it has none. The time
// may be [earliest] or [latest].
func (c *client) offsetsAt(ctx context.Context, logs []log, timeOf func(log) int64) ([]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = c.isolationLevel()
	for i, l := range logs {
		if i == 0 || logs[i-1].Topic != l.Topic {
			request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: l.Topic})
		}
		asked := kmsg.NewListOffsetsRequestTopicPartition()
		asked.Partition, asked.Timestamp = l.Partition, timeOf(l)
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, asked)
	}
	offsets := make([]int64, len(logs))
	if len(logs) == 0 {
		return offsets, nil
	}
	return offsets, c.retry(ctx, func(ctx context.Context) error {
		response, err := request.RequestWith(ctx, c)
		if err != nil {
			return err
		}
		answers := map[log]kmsg.ListOffsetsResponseTopicPartition{}
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				answers[log{Topic: topic.Topic, Partition: answer.Partition}] = answer
			}
		}
		for i, l := range logs {
			answer, ok := answers[log{Topic: l.Topic, Partition: l.Partition}]
			if !ok {
				return fmt.Errorf("%s: %w", l, errNotYet)
			} else if err := kerr.ErrorForCode(answer.ErrorCode); err != nil {
				return fmt.Errorf("%s: %w", l, err)
			}
			offsets[i] = answer.Offset
		}
		return nil
	})
}

func (c *client) edges(ctx context.Context, logs []log, edge int64) ([]int64, error) {
	return c.offsetsAt(ctx, logs, func(log) int64 { return edge })
}
