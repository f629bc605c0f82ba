package cassandra

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// describe asks the cluster for the table's key and columns, and chooses the ranges of tokens.
func (s *source) describe(ctx context.Context, c *client, splitBytes int64) error {
	var partitioner, dataCenter string
	local := statement{text: "SELECT partitioner, data_center FROM system.local"}
	if err := c.each(ctx, local, func() {}, &partitioner, &dataCenter); err != nil {
		return err
	}
	s.Cluster.DataCenter = cmp.Or(s.Cluster.DataCenter, dataCenter)
	s.HasTokens = strings.HasSuffix(partitioner, ".Murmur3Partitioner")
	if err := s.findKey(ctx, c); err != nil {
		return err
	}
	if err := s.findColumns(ctx, c); err != nil {
		return err
	}
	if !s.HasTokens {
		s.Ranges = 1
	} else if s.Ranges == 0 {
		const fewest, most = 8, 1 << 14
		s.Ranges = int(min(max(s.estimateBytes(ctx, c)/float64(splitBytes), fewest), most))
	}
	return nil
}

func (s *source) about(text string) statement {
	return statement{text + " WHERE keyspace_name = ? AND table_name = ?", []any{s.Keyspace, s.Table}}
}

func (s *source) findKey(ctx context.Context, c *client) error {
	var name, kind string
	var position int
	byKind := map[string]map[int]string{"partition_key": {}, "clustering": {}}
	err := c.each(ctx, s.about("SELECT column_name, kind, position FROM system_schema.columns"), func() {
		if names, ok := byKind[kind]; ok {
			names[position] = name
		}
	}, &name, &kind, &position)
	for i := range len(byKind["partition_key"]) {
		s.PartitionKey = append(s.PartitionKey, byKind["partition_key"][i])
	}
	for i := range len(byKind["clustering"]) {
		s.Clustering = append(s.Clustering, byKind["clustering"][i])
	}
	if err == nil && s.PartitionKey == nil {
		return fmt.Errorf("there is no table %s. Cassandra keeps a name in lower case unless it was made in quotes", s.name())
	}
	return err
}

// findColumns takes the types from an answer, where user types are spelled out.
func (s *source) findColumns(ctx context.Context, c *client) error {
	text := "SELECT * FROM " + s.name()
	if s.HasTokens {
		text += " WHERE " + s.token() + " = 0"
	}
	page, err := c.page(ctx, statement{text: text + " LIMIT 1"}, nil, 1)
	if err != nil {
		return err
	}
	for _, column := range page.Columns() {
		s.Columns = append(s.Columns, field{column.Name, typeOf(column.TypeInfo)})
	}
	return page.Close()
}

// estimateBytes scales a node's estimates for its own ranges to the whole ring. They only guide the number of
// partitions, so it gives 0 if they cannot be read.
func (s *source) estimateBytes(ctx context.Context, c *client) float64 {
	var start, end string
	var partitions, size int64
	var bytes, tokens float64
	query := s.about("SELECT range_start, range_end, partitions_count, mean_partition_size FROM system.size_estimates")
	err := c.each(ctx, query, func() {
		first, _ := strconv.ParseInt(start, 10, 64)
		last, _ := strconv.ParseInt(end, 10, 64)
		bytes += float64(partitions) * float64(size)
		tokens += float64(uint64(last-first-1)) + 1 // a range may wrap around, or be the whole ring
	}, &start, &end, &partitions, &size)
	if err != nil || tokens == 0 {
		return 0
	}
	return bytes * math.MaxUint64 / tokens
}
