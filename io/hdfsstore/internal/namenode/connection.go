package namenode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/keel/keel/io/hdfsstore/internal/wire"
)

const (
	protocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"
	// longestIdle is a little under the time after which a namenode may close a connection.
	longestIdle = 15 * time.Second

	statusSuccess, statusFatal = 0, 2
)

// call is one attempt at a call.
type call struct {
	id, retries int32
	method      string
	request     wire.Message
}

// header returns an RpcRequestHeaderProto: the kind (Protocol Buffers), the operation, and what tells a repeated call.
func (c *Client) header(id, retries int32) wire.Message {
	return wire.Message{}.WithInt(1, 2).WithInt(2, 0).WithSigned(3, id).With(4, c.id).WithSigned(5, retries)
}

// line keeps a connection to one namenode.
type line struct {
	client  *Client
	address string
	// turn guards the rest. Unlike a mutex, it can be waited for until a context ends.
	turn    chan struct{}
	current *connection
	// failure is that of the last attempt to connect. The calls that waited for the attempt share it.
	failure  error
	failedAt time.Time
}

func (l *line) call(ctx context.Context, c call) (wire.Message, error) {
	conn, err := l.connect(ctx)
	if err != nil {
		return nil, err
	}
	return conn.call(ctx, c)
}

func (l *line) connect(ctx context.Context) (*connection, error) {
	asked := time.Now()
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l.current != nil && l.current.life.Err() == nil {
		return l.current, nil
	}
	if l.failedAt.After(asked) {
		return nil, l.failure
	}
	stream, err := l.client.dial(ctx, l.address)
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	} else if err != nil {
		l.failure, l.failedAt = err, time.Now()
		return nil, err
	}
	if l.client.Kerberos != nil { // the handshake was a namenode's answer
		l.client.isKnown.Store(true)
	}
	l.current = newConnection(l, stream)
	return l.current, nil
}

// connection carries many calls at once, whose answers come in any order.
type connection struct {
	*line
	stream io.ReadWriteCloser
	life   context.Context
	end    context.CancelCauseFunc
	idle   *time.Timer

	writing sync.Mutex
	mu      sync.Mutex
	waiting map[int32]chan []wire.Message
}

func newConnection(l *line, stream io.ReadWriteCloser) *connection {
	c := &connection{line: l, stream: stream, waiting: map[int32]chan []wire.Message{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	context.AfterFunc(c.life, func() { _ = stream.Close() })
	c.idle = time.AfterFunc(longestIdle, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.waiting) == 0 {
			c.end(errors.New("the connection lay idle"))
		}
	})
	go func() { c.end(c.receive()) }()
	return c
}

var errLost = errors.New("the connection was lost")

func (c *connection) receive() error {
	for {
		packet, err := wire.ReadPacket(c.stream)
		if err != nil {
			return fmt.Errorf("%w: %w", errLost, err)
		}
		header := packet[0]
		if header.Int(2) == statusFatal {
			return newError(c.address, header)
		}
		c.mu.Lock()
		select {
		case c.waiting[int32(header.Int(1))] <- packet:
		default: // the call was cancelled
		}
		c.mu.Unlock()
	}
}

// expect returns where the answer to a call arrives, until forget is called.
func (c *connection) expect(id int32) (answer chan []wire.Message, forget func()) {
	answer = make(chan []wire.Message, 1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting[id] = answer
	return answer, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, id)
		c.idle.Reset(longestIdle)
	}
}

func (c *connection) call(ctx context.Context, sent call) (wire.Message, error) {
	answer, forget := c.expect(sent.id)
	defer forget()
	limit := c.client.CallTimeout
	defer time.AfterFunc(limit, func() { c.end(fmt.Errorf("no answer came within %v", limit)) }).Stop()

	method := wire.Message{}.WithText(1, sent.method).WithText(2, protocol).WithInt(3, 1)
	c.writing.Lock()
	_, err := c.stream.Write(wire.Packet(c.client.header(sent.id, sent.retries), method, sent.request))
	c.writing.Unlock()
	if err != nil {
		// A namenode that refuses a client says why and hangs up, so the reason may be there to be read.
		time.AfterFunc(time.Second, func() { c.end(err) })
	}
	select {
	case packet := <-answer:
		if packet[0].Int(2) != statusSuccess {
			return nil, newError(c.address, packet[0])
		}
		return packet[1], nil
	case <-c.life.Done():
	case <-ctx.Done():
	}
	return nil, cmp.Or(ctx.Err(), context.Cause(c.life))
}
