// Package cassandra reads Cassandra's tables, with the types and the options of Spark's connector.
//
//	engine, err := frame.NewEngine(frame.WithConnector("cassandra", cassandra.Connector{}))
//	orders := engine.Read("", nil, "cassandra://node:9042/shop/orders")
//
// Each partition is a range of tokens, or some of the keys that a filter names. docs/cassandra.md is the manual.
package cassandra

import (
	"context"

	"github.com/keel/keel/extend"
)

// SparkFormat is the name that Spark's scripts use. Give an engine the connector under that name too.
const SparkFormat = "org.apache.spark.sql.cassandra"

// Connector is for frame.WithConnector.
type Connector struct{}

// Open implements [extend.Connector].
func (Connector) Open(ctx context.Context, location string, options map[string]string) (extend.Source, error) {
	s, splitBytes, err := parseOptions(location, options)
	if err != nil {
		return nil, err
	}
	c, err := s.Cluster.connect(false)
	if err != nil {
		return nil, s.Cluster.explain(err)
	}
	defer c.close()
	return s, s.Cluster.explain(s.describe(ctx, c, splitBytes))
}

// Sources implements [extend.Travelling].
func (Connector) Sources() []any { return []any{&source{}} }

// SettingPrefix implements [extend.Configured].
func (Connector) SettingPrefix() string { return prefix }
