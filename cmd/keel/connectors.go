package main

import (
	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/cassandra"
	"github.com/keel/keel/io/kafka"
)

// connectorOptions gives an engine the connectors that a library user opts into.
func connectorOptions() []frame.Option {
	return []frame.Option{
		frame.WithConnector("kafka", kafka.Connector{}),
		frame.WithConnector("cassandra", cassandra.Connector{}),
		frame.WithConnector(cassandra.SparkFormat, cassandra.Connector{}),
	}
}
