package kafka

import (
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/keel/keel/extend"
	"github.com/keel/keel/types"
)

// source is some spans of records, as plain data. Each is one partition.
type source struct {
	Cluster                cluster
	Spans                  []span
	HasHeaders, AllowsLoss bool
	// GuardsDeletes is set for a merge that goes on from earlier ones, and so may have the rows that tombstones stand for.
	GuardsDeletes bool
}

func (s *source) String() string {
	var topics []string
	for _, span := range s.Spans {
		topics = append(topics, span.Log.Topic)
	}
	return "kafka://" + strings.Join(s.Cluster.Servers, ",") + "/" + strings.Join(slices.Compact(topics), ",")
}

func (s *source) Schema() types.Schema {
	schema := types.Schema{
		{Name: "key", Type: types.Binary}, {Name: "value", Type: types.Binary}, {Name: "topic", Type: types.String},
		{Name: "partition", Type: types.Int}, {Name: "offset", Type: types.Long},
		{Name: "timestamp", Type: types.Timestamp}, {Name: "timestampType", Type: types.Int},
	}
	if s.HasHeaders {
		header := types.Struct(types.Field{Name: "key", Type: types.String}, types.Field{Name: "value", Type: types.Binary})
		schema = append(schema, types.Field{Name: "headers", Type: types.Array(header)})
	}
	return schema
}

func (s *source) Partitions(context.Context, extend.Request) (int, error) { return len(s.Spans), nil }

// Size takes each offset for a record of a kilobyte, if its bytes are wanted.
func (s *source) Size(request extend.Request) (rows, bytes int64) {
	for _, span := range s.Spans {
		rows += span.End - span.Start
	}
	rows = max(rows, 1)
	if slices.Contains(request.Columns.Names(), "value") {
		return rows, rows << 10
	}
	return rows, 0
}

func (s *source) Read(task *extend.Task, request extend.Request) error {
	rest := s.Spans[task.Partition]
	if rest.Start == rest.End {
		return nil
	}
	c, err := s.Cluster.connect()
	if err != nil {
		return err
	}
	defer c.Close()
	f := s.newFetcher(c, task, rest)
	out, row := extend.NewValueWriter(task), make([]types.Value, len(request.Columns))
	for f.Start < f.End {
		records, err := f.next()
		if err != nil {
			return s.Cluster.explain(err)
		}
		for _, record := range records {
			for i, column := range request.Columns {
				row[i] = valueOf(record, column.Name)
			}
			if err := out.Write(row); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

func valueOf(record *kgo.Record, column string) types.Value {
	switch column {
	case "key":
		return bytesValue(record.Key)
	case "value":
		return bytesValue(record.Value)
	case "topic":
		return types.TextValue(record.Topic)
	case "partition":
		return types.IntValue(int64(record.Partition))
	case "offset":
		return types.IntValue(record.Offset)
	case "timestamp":
		return types.IntValue(record.Timestamp.UnixMicro())
	case "timestampType":
		return types.IntValue(int64(record.Attrs.TimestampType()))
	}
	// As in Spark, a record with no headers has null.
	headers := types.Value{Valid: len(record.Headers) > 0}
	for _, header := range record.Headers {
		key := types.TextValue(strings.ToValidUTF8(header.Key, "\uFFFD"))
		headers.Items = append(headers.Items, types.NestedValue(key, bytesValue(header.Value)))
	}
	return headers
}

func bytesValue(bytes []byte) types.Value {
	return types.Value{Valid: bytes != nil, Text: string(bytes)}
}
