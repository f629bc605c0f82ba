// Package connect is a small client of Spark Connect: it sets options, uploads files, and runs plans.
package connect

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"hash/crc32"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/keel/keel/internal/base/fault"
)

//go:generate protoc --go_out=. --go_opt=paths=source_relative connect.proto

const service = "/spark.connect.SparkConnectService/"

// Client is one session of a server. It is safe for concurrent use.
type Client struct {
	address
	conn    *grpc.ClientConn
	session string
}

// Open checks an sc:// URL. The first call connects.
func Open(url string) (*Client, error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	transport := insecure.NewCredentials()
	if a.secure {
		transport = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	conn, err := grpc.NewClient("passthrough:///"+a.host, grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	return &Client{address: a, conn: conn, session: uuid.NewString()}, err
}

// String returns the server's address, without its parameters.
func (c *Client) String() string { return "sc://" + c.host }

func (c *Client) signed(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, c.headers)
}

// tidy makes a call that must be tried even after a cancellation, and whose failure changes nothing for the caller.
func (c *Client) tidy(ctx context.Context, method string, request proto.Message) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_ = c.conn.Invoke(c.signed(ctx), service+method, request, &Empty{})
}

func (c *Client) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return fault.New("CLUSTER_FAILED", "%s: %s", c, status.Convert(err).Message())
}

// Close ends the session, and with it all that the server keeps for it.
func (c *Client) Close() error {
	if c.conn.GetState() != connectivity.Idle {
		c.tidy(context.Background(), "ReleaseSession", &Request{Session: c.session, User: &User{Id: c.user}})
	}
	return c.conn.Close()
}

// ErrExpired reports that the server has closed the session, as it does with one that was idle for an hour.
var ErrExpired = errors.New("the session has expired")

// Renewed returns a client with a new session, which takes over the connection.
func (c *Client) Renewed() *Client {
	return &Client{address: c.address, conn: c.conn, session: uuid.NewString()}
}

// Set changes settings of the session, and returns the server's own name for it. A server that has forgotten the
// session, as after a restart, starts an empty one under another name.
func (c *Client) Set(ctx context.Context, settings map[string]string) (incarnation string, _ error) {
	set := &Configure_Set{}
	for key, value := range settings {
		set.Pairs = append(set.Pairs, &Configure_Pair{Key: key, Value: value})
	}
	request := &Configure{Session: c.session, User: &User{Id: c.user}, Operation: &Configure_Operation{Set: set}}
	var answer Configured
	err := c.conn.Invoke(c.signed(ctx), service+"Config", request, &answer)
	if strings.Contains(status.Convert(err).Message(), "INVALID_HANDLE.SESSION_CLOSED") {
		return "", ErrExpired
	}
	return answer.Incarnation, c.explain(ctx, err)
}

// AddFile gives every executor a file, which SparkFiles knows by its name.
func (c *Client) AddFile(ctx context.Context, name string, content []byte) error {
	const chunkBytes = 1 << 20
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.conn.NewStream(c.signed(ctx), &grpc.StreamDesc{ClientStreams: true}, service+"AddArtifacts")
	if err != nil {
		return c.explain(ctx, err)
	}
	chunks := slices.Collect(slices.Chunk(content, chunkBytes))
	for i, data := range chunks {
		chunk := &Upload_Chunk{Data: data, Crc: int64(crc32.ChecksumIEEE(data))}
		request := &Upload{Session: c.session, User: &User{Id: c.user}}
		if i == 0 {
			request.Begin = &Upload_Begin{
				Name: "files/" + name, Bytes: int64(len(content)), Chunks: int64(len(chunks)), First: chunk,
			}
		} else {
			request.Chunk = chunk
		}
		if stream.SendMsg(request) != nil {
			break // the answer says why
		}
	}
	var answer Uploaded
	err = cmp.Or(stream.CloseSend(), stream.RecvMsg(&answer))
	if err == nil && (len(answer.Files) != 1 || !answer.Files[0].Intact) {
		err = errors.New("the program arrived damaged")
	}
	return c.explain(ctx, err)
}
