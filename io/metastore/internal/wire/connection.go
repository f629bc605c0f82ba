package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/keel/keel/internal/io/kerberos"
)

// Options say how a server is spoken to.
type Options struct {
	TLS, Framed, Compact bool
	// Principal is the server's, if it wants Kerberos. It may hold _HOST.
	Principal string
	Quality   kerberos.Quality
	// Timeout bounds each call.
	Timeout time.Duration
}

const (
	connectTimeout = 10 * time.Second
	// largestAnswer leaves room for the names of millions of partitions.
	largestAnswer = 1 << 30
)

// Connection is used by one goroutine at a time, and not after a call has failed.
type Connection struct {
	socket   net.Conn
	protocol thrift.TProtocol
	timeout  time.Duration
	calls    int32
}

// Dial connects to HOST:PORT.
func Dial(ctx context.Context, address string, o Options) (_ *Connection, err error) {
	c, dialer := &Connection{timeout: o.Timeout}, &net.Dialer{Timeout: connectTimeout}
	if o.TLS {
		c.socket, err = (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", address)
	} else {
		c.socket, err = dialer.DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, err
	}
	var stream io.ReadWriter = c.socket
	if o.Principal != "" {
		err := c.bounded(ctx, connectTimeout, func() (err error) {
			stream, err = authenticate(ctx, c.socket, kerberos.ServicePrincipal(o.Principal, address), o.Quality)
			return err
		})
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	config := &thrift.TConfiguration{MaxMessageSize: largestAnswer, MaxFrameSize: largestAnswer}
	config.TBinaryStrictRead = new(true)
	var transport thrift.TTransport = thrift.NewStreamTransportRW(stream)
	if o.Framed && o.Principal == "" {
		transport = thrift.NewTFramedTransportConf(transport, config)
	}
	c.protocol = thrift.NewTBinaryProtocolConf(transport, config)
	if o.Compact {
		c.protocol = thrift.NewTCompactProtocolConf(transport, config)
	}
	return c, nil
}

// Close ends the connection.
func (c *Connection) Close() error { return c.socket.Close() }

// bounded does work on the socket, which it closes if the time runs out or the context ends.
func (c *Connection) bounded(ctx context.Context, limit time.Duration, work func() error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it gave no answer in %s", limit))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	err := work()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

// Fault is a server's answer that it lacks a method, or that the method broke.
type Fault struct{ error }

// Call returns a method's result in field 0, or else what it threw in the field of that exception.
func (c *Connection) Call(ctx context.Context, method string, arguments Struct) (result Struct, err error) {
	p := c.protocol
	c.calls++
	err = c.bounded(ctx, c.timeout, func() error {
		ctx := context.Background() // with a deadline, the library would retry a read that timed out
		if err := p.WriteMessageBegin(ctx, method, thrift.CALL, c.calls); err != nil {
			return err
		}
		if err := errors.Join(write(ctx, p, arguments), p.WriteMessageEnd(ctx), p.Flush(ctx)); err != nil {
			return err
		}
		_, kind, number, err := p.ReadMessageBegin(ctx)
		if err != nil {
			return err
		}
		if result, err = readStruct(ctx, p, 0); err != nil {
			return err
		}
		switch {
		case kind == thrift.EXCEPTION:
			return Fault{errors.New(result.Text(1))}
		case number != c.calls:
			return errors.New("it answered another call")
		}
		return p.ReadMessageEnd(ctx)
	})
	return result, err
}
