package datanode

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/keel/keel/io/hdfsstore/internal/namenode"
)

// The library takes io.EOF for the end of a block, and would ask the same datanode again without end.
var errClosed = errors.New("the datanode closed the connection")

// dialer makes connections that close when life ends.
func (o Options) dialer(life context.Context) func(context.Context, string, string) (net.Conn, error) {
	return func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: o.Timeout}).DialContext(life, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(life, func() { _ = conn.Close() })
		return &watchedConn{Conn: conn, incoming: bufio.NewReaderSize(conn, 1024), timeout: o.Timeout}, nil
	}
}

// IsReachable reports whether a datanode takes connections.
func (o Options) IsReachable(ctx context.Context, node namenode.Datanode) bool {
	const patience = 5 * time.Second
	conn, err := (&net.Dialer{Timeout: min(o.Timeout, patience)}).DialContext(ctx, "tcp", node.Address(o.ByName))
	return err == nil && conn.Close() == nil
}

// watchedConn fails when its peer falls silent. Its buffer holds a packet's header and checksums, and data bypasses it.
type watchedConn struct {
	net.Conn
	incoming *bufio.Reader
	timeout  time.Duration
}

func (c *watchedConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	n, err := c.incoming.Read(p)
	if errors.Is(err, io.EOF) {
		err = errClosed
	}
	return n, err
}

func (c *watchedConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.timeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// SetDeadline keeps the library from lifting the deadline of a read that is under way.
func (c *watchedConn) SetDeadline(time.Time) error { return nil }
