package servertest

import (
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// These tests need no server.

func TestConnectorsNameAServerThatIsGone(t *testing.T) {
	var events strings.Builder
	e, gone := newConnectedEngine(t, frame.WithEventLog(&events)), closedAddress(t)
	requireError(t, failureOf(t, e.Read("", nil, "kafka://"+gone+"/t")), "Kafka at "+gone, "refused")
	err := failureOf(t, e.Read("", nil, "cassandra://ann:test-password@"+gone+"/k/t"))
	requireError(t, err, "Cassandra at "+gone, "refused")
	check(t, e.Close())
	requireNoPassword(t, err.Error(), events.String())
}

func TestConnectorsRefuseOptionsByName(t *testing.T) {
	e, gone := newConnectedEngine(t), closedAddress(t)
	topic, table := "kafka://"+gone+"/t?", "cassandra://"+gone+"/k/t?"
	const sasl = "kafka.security.protocol=SASL_SSL&"
	for url, want := range map[string]string{
		topic + "kafka.auto.offset.reset=latest":       "kafka.auto.offset.reset is not supported",
		topic + "schema=a+int":                         "schema is not supported",
		topic + "startingOffsets=latest":               "startingOffsets takes",
		topic + `endingOffsets={"t":{"0":-2}}`:         "endingOffsets takes",
		topic + "startingTimestamp=-2":                 "startingTimestamp takes milliseconds",
		topic + "subscribe=other":                      "disagree",
		topic + "subscribePattern=t":                   "in one way",
		topic + "minPartitions=0":                      "minPartitions takes a positive",
		topic + "failOnDataLoss=no":                    "failOnDataLoss takes true, false",
		topic + "kafka.ssl.truststore.type=JKS":        "takes PEM",
		topic + "kafka.ssl.truststore.certificates=x":  "TLS is not turned on",
		topic + "kafka.sasl.jaas.config=test-password": "SASL needs",
		topic + sasl: "GSSAPI is not supported",
		topic + sasl + "kafka.sasl.mechanism=OAUTHBEARER":   "takes PLAIN",
		topic + sasl + "kafka.sasl.mechanism=plain":         "PlainLoginModule",
		"kafka://ann:test-password@" + gone + "/t":          "kafka.sasl.jaas.config",
		"cassandra://ann:x/test-password@" + gone + "/k/t":  "special characters",
		"cassandra://" + gone + "/k":                        "keyspace and table",
		table + "ttl.v=age":                                 "ttl.v is not supported",
		table + "spark.cassandra.input.consistency.level=x": "takes LOCAL_ONE",
	} {
		err := failureOf(t, e.Read("", nil, url))
		requireError(t, err, want)
		requireNoPassword(t, err.Error())
	}
	requireError(t, failureOf(t, e.Read("kafka", options{"subscribe": "t"})), "kafka.bootstrap.servers")
	requireError(t, failureOf(t, e.Read("cassandra", options{"keyspace": "k", "table": "t"})), "connection.host")
}
