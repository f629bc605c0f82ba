package metastore

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/url"
	"os"
	"os/user"
	"strconv"
	"strings"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/hadoopconf"
	"github.com/keel/keel/internal/io/kerberos"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// configuration is where a metastore is, and how it is spoken to.
type configuration struct {
	// servers are HOST:PORT, to be tried in turn.
	servers []string
	wire.Options
}

// properties are those of a hive-site.xml, or of Hive 3's metastore-site.xml, whose names may differ.
type properties map[string]string

func (p properties) text(name string, others ...string) string {
	value := cmp.Or(p["hive.metastore."+name], p["metastore."+name])
	for _, other := range others {
		value = cmp.Or(value, p[other])
	}
	return strings.TrimSpace(value)
}

func (p properties) isSet(name string) bool { return strings.EqualFold(p.text(name), "true") }

func misconfigured(format string, args ...any) error {
	return fault.New("INVALID_METASTORE_CONFIGURATION", format, args...)
}

// configure takes what [New] was given. The job's spark.hadoop.* settings count for more than a file does.
func configure(ctx context.Context, address string) (c configuration, err error) {
	p, uris := properties{}, address
	if !strings.Contains(address, "://") {
		if p, err = hadoopconf.ReadFile(address); err != nil {
			return c, misconfigured("a metastore is thrift://HOST:PORT or the path of a hive-site.xml: %w", err)
		}
		if uris = p.text("uris", "metastore.thrift.uris"); uris == "" {
			return c, misconfigured("%s has no hive.metastore.uris. Keel does not open a metastore's own database", address)
		}
	}
	hadoop, err := hadoopconf.Load(ctx)
	if err != nil {
		return c, err
	}
	maps.Copy(p, hadoop)
	if c.servers, err = serversIn(uris); err != nil {
		return c, err
	}
	c.Options, err = p.options()
	return c, err
}

func serversIn(uris string) (servers []string, _ error) {
	for uri := range strings.SplitSeq(uris, ",") {
		parsed, err := url.Parse(strings.TrimSpace(uri))
		if err != nil || parsed.Scheme != "thrift" || parsed.Hostname() == "" || parsed.User != nil {
			return nil, misconfigured("a metastore's address is thrift://HOST:PORT, and not %q", fault.HidePasswords(uri))
		}
		servers = append(servers, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "9083")))
	}
	return servers, nil
}

func (p properties) options() (o wire.Options, err error) {
	for name, usual := range map[string]string{
		"service.discovery.mode": "", "client.thrift.transport.mode": "binary", "client.transport.mode": "binary",
		"client.auth.mode": "NONE", "catalog.default": "hive",
	} {
		if value := p.text(name); value != "" && !strings.EqualFold(value, usual) && !strings.EqualFold(value, "KERBEROS") {
			return o, fault.Unsupported("a metastore with hive.metastore.%s=%s", name, value)
		}
	}
	o = wire.Options{
		TLS: p.isSet("use.SSL"), Framed: p.isSet("thrift.framed.transport.enabled"),
		Compact: p.isSet("thrift.compact.protocol.enabled"), Timeout: 10 * time.Minute,
	}
	if text := p.text("client.socket.timeout"); text != "" {
		if _, err := strconv.Atoi(text); err == nil {
			text += "s"
		}
		if o.Timeout, err = time.ParseDuration(text); err != nil || o.Timeout <= 0 {
			return o, misconfigured("hive.metastore.client.socket.timeout is a time such as 600s, and not %q", text)
		}
	}
	if !p.isSet("sasl.enabled") {
		return o, nil
	}
	if o.Principal = cmp.Or(p.text("client.kerberos.principal"), p.text("kerberos.principal")); o.Principal == "" {
		return o, misconfigured("hive.metastore.sasl.enabled needs hive.metastore.kerberos.principal")
	}
	qualities, err := kerberos.Qualities(p["hadoop.rpc.protection"])
	o.Quality = qualities.Weakest()
	return o, err
}

// userName is who owns what a statement makes.
func userName(ctx context.Context, c configuration) string {
	if c.Principal != "" {
		if client, err := kerberos.Login(kerberos.OptionsOf(ctx)); err == nil {
			defer client.Destroy()
			name, _, _ := strings.Cut(client.Credentials.UserName(), "/")
			return name
		}
	}
	name := os.Getenv("HADOOP_USER_NAME")
	if current, err := user.Current(); err == nil {
		name = cmp.Or(name, current.Username)
	}
	return name
}
