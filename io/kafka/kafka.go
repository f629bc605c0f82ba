// Package kafka reads Kafka's topics as a bounded source, with the columns and the batch options of Spark's.
//
//	engine, err := frame.NewEngine(frame.WithConnector("kafka", kafka.Connector{}))
//	records := engine.Read("", nil, "kafka://broker:9092/orders")
//
// A query fixes its offsets when it is analyzed. It joins no consumer group and commits nothing to Kafka: a merge keeps
// its offsets in the table. docs/kafka.md is the manual.
package kafka

import (
	"context"

	"github.com/keel/keel/extend"
)

// Connector is for frame.WithConnector.
type Connector struct{}

// Open implements [extend.Connector].
func (Connector) Open(ctx context.Context, location string, options map[string]string) (extend.Source, error) {
	q, err := parseQuery(location, options, false)
	if err != nil {
		return nil, err
	}
	return q.open(ctx, func(c *client, logs []log) ([]span, error) { return q.spans(ctx, c, logs) })
}

// Resume implements [extend.Resumer], for the committed records of one topic.
func (Connector) Resume(
	ctx context.Context, location string, options map[string]string, from extend.Position,
) (extend.Source, extend.Position, error) {
	q, err := parseQuery(location, options, true)
	if err != nil {
		return nil, nil, err
	}
	name, end := "kafka:"+q.topics[0], extend.Position{}
	source, err := q.open(ctx, func(c *client, logs []log) ([]span, error) {
		if stored, ok := from[name]; ok {
			if q.start, err = parsePosition(stored, logs); err != nil {
				return nil, err
			}
		}
		spans, err := q.spans(ctx, c, logs)
		if err == nil {
			end[name] = spellPosition(spans)
		}
		return spans, err
	})
	return source, end, err
}

// Sources implements [extend.Travelling].
func (Connector) Sources() []any { return []any{&source{}} }

// open makes the source of the spans that a function chooses from the query's partitions.
func (q *query) open(ctx context.Context, choose func(*client, []log) ([]span, error)) (extend.Source, error) {
	c, err := q.cluster.connect()
	if err != nil {
		return nil, err
	}
	defer c.Close()
	logs, err := q.findLogs(ctx, c)
	if err != nil {
		return nil, q.cluster.explain(err)
	}
	spans, err := choose(c, logs)
	if err != nil {
		return nil, q.cluster.explain(err)
	}
	spans, err = split(spans, q.minPartitions, q.maxRecords)
	return &source{
		Cluster: q.cluster, Spans: spans, HasHeaders: q.hasHeaders, AllowsLoss: q.allowsLoss,
		GuardsDeletes: q.start.isStored() && !q.allowsLoss,
	}, err
}
