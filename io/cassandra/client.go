package cassandra

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	gocql "github.com/apache/cassandra-gocql-driver/v2"

	"github.com/keel/keel/io/internal/connect"
)

// cluster says how to reach the nodes, and how to read from them.
type cluster struct {
	// Hosts may have ports of their own.
	Hosts          []string
	Port           int
	DataCenter     string
	User, Password string
	TLS            connect.TLS
	Consistency    gocql.Consistency
	// Patience is how long a page is asked for.
	ConnectTimeout, Patience time.Duration
}

func (c cluster) addresses() (addresses []string) {
	for _, host := range c.Hosts {
		if _, _, err := net.SplitHostPort(host); err != nil {
			host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(c.Port))
		}
		addresses = append(addresses, host)
	}
	return addresses
}

// explain puts the servers' names to an error.
func (c cluster) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("Cassandra at %s: %w", //nolint:staticcheck // a name
		strings.Join(c.addresses(), ","), connect.Hide(err, c.Password))
}

// client asks for pages, and connects again when it must.
type client struct {
	cluster
	// spreads has it ask all nodes of the data center, and not only the given ones.
	spreads bool
	session *gocql.Session
}

func (c cluster) connect(spreads bool) (*client, error) {
	connected := &client{cluster: c, spreads: spreads}
	return connected, connected.open()
}

func (c *client) open() error {
	config := gocql.NewCluster(c.addresses()...)
	// The nodes that it discovers may not tell their port.
	_, port, _ := net.SplitHostPort(config.Hosts[0])
	config.Port, _ = strconv.Atoi(port)
	config.Consistency, config.ConnectTimeout, config.Timeout = c.Consistency, c.ConnectTimeout, c.Patience
	config.NumConns, config.Metadata.CacheMode = 1, gocql.Disabled
	config.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	config.DisableSkipMetadata = true // so that a table which was made anew shows in the types
	config.Events.DisableSchemaEvents, config.DisableInitialHostLookup = true, !c.spreads
	if c.spreads {
		config.HostFilter = gocql.DataCenterHostFilter(c.DataCenter)
	}
	if c.User != "" {
		config.Authenticator = gocql.PasswordAuthenticator{Username: c.User, Password: c.Password}
	}
	secure, err := c.TLS.Config()
	if err != nil {
		return err
	} else if secure != nil {
		config.SslOpts = &gocql.SslOptions{Config: secure}
	}
	c.session, err = config.CreateSession()
	return err
}

func (c *client) close() {
	if c.session != nil {
		c.session.Close()
		c.session = nil
	}
}

// mayPass is true for all but a server's refusals, since the driver does not tell its other errors apart.
func mayPass(err error) bool {
	refusal, ok := errors.AsType[gocql.RequestError](err)
	return !ok || slices.Contains([]int{
		gocql.ErrCodeUnavailable, gocql.ErrCodeOverloaded, gocql.ErrCodeBootstrapping, gocql.ErrCodeReadTimeout,
	}, refusal.Code())
}

// statement is CQL, and the values of its markers.
type statement struct {
	text   string
	values []any
}

// page returns the rows that follow a paging state, which is nil at first. They are all in memory, so it is safe to ask
// again for a page that fails.
func (c *client) page(ctx context.Context, s statement, state []byte, rows int) (page *gocql.Iter, _ error) {
	err := connect.Retry(ctx, c.Patience, mayPass, func(ctx context.Context) error {
		if c.session == nil {
			if err := c.open(); err != nil {
				return err
			}
		}
		page = c.session.Query(s.text, s.values...).PageSize(rows).PageState(state).IterContext(ctx)
		if page.NumRows() > 0 {
			return nil
		}
		err := page.Close()
		if _, isAnswer := errors.AsType[gocql.RequestError](err); err != nil && !isAnswer {
			c.close()
		}
		return err
	})
	return page, err
}

// each scans every row of a statement into the same places, and then calls visit.
func (c *client) each(ctx context.Context, s statement, visit func(), into ...any) error {
	const pageRows = 5000
	for state := []byte(nil); ; {
		page, err := c.page(ctx, s, state, pageRows)
		if err != nil {
			return err
		}
		for page.Scan(into...) {
			visit()
		}
		if state = page.PageState(); page.Close() != nil || len(state) == 0 {
			return page.Close()
		}
	}
}

// raw is a value in Cassandra's own encoding, or nil for null.
type raw []byte

func (r raw) MarshalCQL(gocql.TypeInfo) ([]byte, error) { return r, nil }

func (r *raw) UnmarshalCQL(_ gocql.TypeInfo, data []byte) error {
	*r = data
	return nil
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
