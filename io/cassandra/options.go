package cassandra

import (
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/io/internal/connect"
)

const prefix = "spark.cassandra."

// harmless are the options that tune Java's driver, Spark's joins, or writes.
var harmless = []string{
	"confirm.truncate", "directJoinSetting", "directJoinSizeRatio",
	prefix + "output.", prefix + "concurrent.reads", prefix + "input.metrics", prefix + "query.retry.count",
	prefix + "sql.inClauseToJoinConversionThreshold", prefix + "sql.inClauseToFullScanConversionThreshold",
	prefix + "connection.compression", prefix + "connection.keepAliveMS", prefix + "connection.reconnectionDelayMS.",
	prefix + "connection.localConnectionsPerExecutor", prefix + "connection.remoteConnectionsPerExecutor",
	prefix + "connection.quietPeriodBeforeCloseMS", prefix + "connection.timeoutBeforeCloseMS",
	prefix + "connection.resolveContactPoints",
}

// parseOptions returns a source that has yet to be described, and the bytes that a range of tokens should hold.
func parseOptions(location string, given map[string]string) (_ *source, splitBytes int64, _ error) {
	o := connect.NewOptions(given)
	u, err := connect.ParseURL(location, o)
	if err != nil {
		return nil, 0, err
	}
	if len(u.Path) > 2 {
		o.Fail("a URL is cassandra://HOST:PORT/KEYSPACE/TABLE")
	}
	for i, name := range []string{"keyspace", "table"}[:min(len(u.Path), 2)] {
		o.Add(name, u.Path[i])
	}
	if u.Hosts != "" { // the option may be a setting of the whole engine, which a URL overrides
		o.Pass(prefix + "connection.host")
		o.Add(prefix+"connection.host", u.Hosts)
	}
	s := &source{
		Cluster: parseCluster(o), Keyspace: o.Text("keyspace"), Table: o.Text("table"),
		Ranges: o.Count("splitCount", 0), PageRows: o.Count(prefix+"input.fetch.sizeInRows", 1000),
		Pushes: o.Bool("pushdown", true), NumbersAsText: o.Bool("numbersAsText", false),
	}
	if u.User != "" {
		s.Cluster.User = u.User
	}
	if u.Password != "" {
		s.Cluster.Password = u.Password
	}
	if s.Keyspace == "" || s.Table == "" {
		o.Fail("give the options keyspace and table, or a URL such as cassandra://HOST:PORT/KEYSPACE/TABLE")
	}
	splitBytes = int64(o.Count(prefix+"input.split.sizeInMB", 64)) << 20
	o.Pass(harmless...)
	return s, splitBytes, o.Finish()
}

func parseCluster(o *connect.Options) cluster {
	const connection = prefix + "connection."
	c := cluster{
		Hosts: connect.List(o.Text(connection + "host")), Port: o.Count(connection+"port", 9042),
		DataCenter: o.Text(connection + "localDC"),
		User:       o.Text(prefix + "auth.username"), Password: o.Text(prefix + "auth.password"),
		ConnectTimeout: time.Duration(o.Count(connection+"timeoutMS", 5000)) * time.Millisecond,
		Patience:       time.Duration(o.Count(prefix+"read.timeoutMS", 30_000)) * time.Millisecond,
		Consistency: gocql.ParseConsistency(o.Choice(prefix+"input.consistency.level",
			"LOCAL_ONE", "ONE", "TWO", "THREE", "LOCAL_QUORUM", "QUORUM", "EACH_QUORUM", "ALL")),
		TLS: connect.TLS{
			IsOn: o.Bool(connection+"ssl.enabled", false), AnyName: !o.Bool("verifyHostname", true),
			Trusted: o.File(connection + "ssl.trustStore.path"), Identity: o.File(connection + "ssl.keyStore.path"),
		},
	}
	o.Choice(connection+"ssl.trustStore.type", "PEM")
	o.Choice(connection+"ssl.keyStore.type", "PEM")
	if hasIdentity := c.TLS.Identity != nil; o.Bool(connection+"ssl.clientAuth.enabled", hasIdentity) != hasIdentity {
		o.Fail("the options %[1]sssl.clientAuth.enabled and %[1]sssl.keyStore.path go together", connection)
	}
	if len(c.Hosts) == 0 {
		o.Fail("give the option %shost, or a URL such as cassandra://HOST:PORT/KEYSPACE/TABLE", connection)
	}
	return c
}
