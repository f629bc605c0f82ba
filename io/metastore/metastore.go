// Package metastore makes a Hive metastore the catalog of an engine. It speaks Thrift to Hive 2.3 to 4, with or without
// Kerberos, and keeps tables as Spark does, so that each reads the other's.
//
//	engine, err := frame.NewEngine(frame.WithCatalog(metastore.New("thrift://metastore:9083")))
package metastore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/io/kerberos"
	"github.com/keel/keel/io/catalog"
	"github.com/keel/keel/io/metastore/internal/wire"
)

// Metastore is a [catalog.Catalog]. It keeps nothing but its connections, so it sees other programs' changes at once.
type Metastore struct {
	address string

	mu   sync.Mutex
	idle []*connection
	// next counts the servers that have failed, so that a new connection starts at the last one that worked.
	next int
}

var _ catalog.Catalog = (*Metastore)(nil)

// New returns the metastore at thrift://HOST:PORT, at any of several such addresses with commas between them, or the
// one that the hive-site.xml at a path names. Nothing is read or reached before a statement needs the catalog.
func New(address string) *Metastore { return &Metastore{address: strings.TrimSpace(address)} }

// Close ends the connections that are not in use.
func (m *Metastore) Close() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.idle {
		err = errors.Join(err, c.Close())
	}
	m.idle = nil
	return err
}

type connection struct {
	*wire.Connection
	server, user string
	lastUsed     time.Time
}

const (
	classUnreachable = "METASTORE_UNREACHABLE"
	classRefused     = "METASTORE_ERROR"

	// attempts is how often a call is tried, with firstPause and then twice as long between.
	attempts   = 4
	firstPause = 100 * time.Millisecond
	// freshFor is how long an idle connection is trusted with a change, which cannot be sent again if it is found dead.
	freshFor = time.Second
)

// call returns a method's result, in field 0. A lost connection is retried unless the method may have run and cannot
// run twice.
func (m *Metastore) call(ctx context.Context, method method, arguments ...any) (wire.Struct, error) {
	if wanted := settings.Of(ctx).Hadoop[settings.MetastoreProperty]; wanted != "" && wanted != m.address {
		return nil, misconfigured("%s%s is %s, but this engine started with the metastore %s",
			settings.HadoopPrefix, settings.MetastoreProperty, wanted, m.address)
	}
	fields := wire.Struct{}
	for i, argument := range arguments {
		fields[int16(i+1)] = argument
	}
	for attempt := 1; ; attempt++ {
		c, err := m.connect(ctx, method.isRepeatable)
		if err == nil {
			var result wire.Struct
			if result, err = c.Call(ctx, method.name, fields); err == nil {
				m.release(c)
				return result, method.thrown(c.server, result)
			}
			err = m.discard(c, method, err)
		}
		if !fault.HasClass(err, classUnreachable) || errors.Is(err, catalog.ErrUncertain) || attempt == attempts {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(firstPause << (attempt - 1)):
		}
	}
}

func (m *Metastore) release(c *connection) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c.lastUsed = time.Now()
	m.idle = append(m.idle, c)
}

// discard closes a connection whose call failed, and those that were likely lost with it, and explains the failure.
func (m *Metastore) discard(c *connection, method method, cause error) error {
	_, _ = c.Close(), m.Close()
	if !method.isRepeatable {
		cause = fmt.Errorf("%w, and %w", cause, catalog.ErrUncertain)
	}
	if _, isAnswer := errors.AsType[wire.Fault](cause); isAnswer {
		return fault.New(classRefused, "the metastore at %s failed in %s: %w", c.server, method.name, cause)
	} else if errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.next++
	return fault.New(classUnreachable, "lost the metastore at %s in %s: %w", c.server, method.name, cause)
}

func (m *Metastore) takeIdle(mayBeDead bool) (c *connection, next int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if last := len(m.idle) - 1; last >= 0 {
		c, m.idle = m.idle[last], m.idle[:last]
		if !mayBeDead && time.Since(c.lastUsed) > freshFor {
			_ = c.Close() // nothing is under way on it
			c = nil
		}
	}
	return c, m.next
}

func (m *Metastore) connect(ctx context.Context, mayBeDead bool) (*connection, error) {
	idle, next := m.takeIdle(mayBeDead)
	if idle != nil {
		return idle, nil
	}
	config, err := configure(ctx, m.address)
	if err != nil {
		return nil, err
	}
	var failures []string
	for i := range config.servers {
		server := config.servers[(next+i)%len(config.servers)]
		c, err := dial(ctx, server, config)
		switch {
		case err == nil:
			m.mu.Lock()
			defer m.mu.Unlock()
			m.next = next + i
			return c, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case fault.HasClass(err, kerberos.ClassFailed):
			return nil, fault.New(kerberos.ClassFailed, "cannot log in to the metastore at %s: %s", server, messageOf(err))
		}
		failures = append(failures, server+": "+err.Error())
	}
	return nil, fault.New(classUnreachable, "cannot reach the metastore at %s", strings.Join(failures, "; nor at "))
}

func messageOf(err error) string {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known.Message
	}
	return err.Error()
}

func dial(ctx context.Context, server string, config configuration) (*connection, error) {
	opened, err := wire.Dial(ctx, server, config.Options)
	if err != nil {
		return nil, err
	}
	c := &connection{Connection: opened, server: server, user: userName(ctx, config)}
	if config.Principal != "" {
		return c, nil
	}
	// The server then makes and deletes folders as this user. One that does not offer that says so, and serves on.
	_, err = c.Call(ctx, "set_ugi", wire.Struct{1: c.user, 2: wire.ListOf[string]()})
	if _, isAnswer := errors.AsType[wire.Fault](err); err != nil && !isAnswer {
		_ = c.Close()
		return nil, fmt.Errorf("%w. If it uses Kerberos or TLS, give its hive-site.xml in place of its address", err)
	}
	return c, nil
}

// owner returns the name under which the server knows this user.
func (m *Metastore) owner(ctx context.Context) (string, error) {
	c, err := m.connect(ctx, false)
	if err != nil {
		return "", err
	}
	defer m.release(c)
	return c.user, nil
}
