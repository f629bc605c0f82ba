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
		watched := &watchedConn{Conn: conn, timeout: o.Timeout}
		return bufferedConn{watched, bufio.NewReaderSize(watched, 1024)}, nil
	}
}

// IsReachable reports whether a datanode takes connections.
func (o Options) IsReachable(ctx context.Context, node namenode.Datanode) bool {
	const patience = 5 * time.Second
	conn, err := (&net.Dialer{Timeout: min(o.Timeout, patience)}).DialContext(ctx, "tcp", node.Address(o.ByName))
	return err == nil && conn.Close() == nil
}

// watchedConn fails when its peer falls silent.
type watchedConn struct {
	net.Conn
	timeout time.Duration
	// readBy spares most reads the cost of moving the deadline.
	readBy time.Time
}

func (c *watchedConn) Read(p []byte) (int, error) {
	if time.Until(c.readBy) < c.timeout {
		c.readBy = time.Now().Add(c.timeout + c.timeout/8)
		if err := c.SetReadDeadline(c.readBy); err != nil {
			return 0, err
		}
	}
	n, err := c.Conn.Read(p)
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

// SetDeadline keeps the library from lifting the deadlines.
func (c *watchedConn) SetDeadline(time.Time) error { return nil }

// bufferedConn takes a packet's header and checksums in one system call. The data mostly bypasses its buffer.
type bufferedConn struct {
	net.Conn
	incoming *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.incoming.Read(p) }
