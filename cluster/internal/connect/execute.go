package connect

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/keel/keel/internal/kernel/arrowconv"
)

// patience is how long a server may be out of reach before a plan fails.
const patience = 2 * time.Minute

// Run runs a plan, and lends use each record of its result, in order. If the stream breaks it takes it up where it
// broke. If it is cancelled or fails, it interrupts the cluster's work.
func (c *Client) Run(ctx context.Context, plan *Plan, use func(arrow.Record) error) (err error) {
	e := &execution{Client: c, id: uuid.NewString(), use: use}
	user := &User{Id: c.user}
	defer func() {
		if err != nil {
			c.tidy(ctx, "Interrupt", &Interrupt{Session: c.session, User: user, By: 3, Operation: e.id})
		}
		c.tidy(ctx, "ReleaseExecute", &Release{Session: c.session, User: user, Operation: e.id, All: &Empty{}})
	}()
	start := &Execute{Session: c.session, User: user, Plan: plan, Client: "keel", Operation: e.id,
		Options: []*Execute_Option{{Reattach: &Execute_Option_Reattach{Reattachable: true}}}}
	broken := e.read(ctx, "ExecutePlan", start)
	for heard := time.Now(); !e.complete && e.refusal == nil; {
		isLost := status.Code(broken) == codes.Unavailable ||
			status.Code(broken) == codes.Internal && strings.Contains(broken.Error(), "INVALID_CURSOR.DISCONNECTED")
		switch {
		case broken == nil: // the server ends a stream now and then, and expects it to be taken up again
			heard = time.Now()
		case e.last == nil && strings.Contains(broken.Error(), "INVALID_HANDLE.OPERATION_NOT_FOUND"):
			// The plan never arrived.
			broken = e.read(ctx, "ExecutePlan", start)
			continue
		case !isLost || time.Since(heard) > patience:
			return c.explain(ctx, broken)
		default:
			select {
			case <-time.After(200 * time.Millisecond):
			case <-ctx.Done():
			}
		}
		before := e.last
		reattach := &Reattach{Session: c.session, User: user, Operation: e.id, LastResponse: e.last}
		broken = e.read(ctx, "ReattachExecute", reattach)
		if e.last != before {
			heard = time.Now()
		}
	}
	return e.refusal
}

type execution struct {
	*Client
	id  string
	use func(arrow.Record) error

	last     *string
	complete bool
	// refusal is the error of use.
	refusal error
}

// read follows one stream to its end, and returns what broke it.
func (e *execution) read(ctx context.Context, method string, request proto.Message) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := e.conn.NewStream(e.signed(ctx), &grpc.StreamDesc{ServerStreams: true}, service+method)
	if err != nil {
		return err
	}
	_ = cmp.Or(stream.SendMsg(request), stream.CloseSend()) // receiving reports the cause
	for unreleased := 0; !e.complete && e.refusal == nil; {
		var response Response
		if err := stream.RecvMsg(&response); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		e.last, e.complete = &response.Id, response.Complete != nil
		if batch := response.GetBatch().GetArrow(); len(batch) > 0 {
			e.refusal, unreleased = ReadRecords(bytes.NewReader(batch), e.use), unreleased+len(batch)
		}
		// The server keeps what it has sent until it is told that this will not be asked for again.
		if unreleased > 32<<20 {
			until := &Release_Until{Response: response.Id}
			e.tidy(ctx, "ReleaseExecute", &Release{Session: e.session, User: &User{Id: e.user}, Operation: e.id, Until: until})
			unreleased = 0
		}
	}
	return nil
}

// ReadRecords lends use each record of an Arrow stream.
func ReadRecords(stream io.Reader, use func(arrow.Record) error) error {
	records, err := ipc.NewReader(stream, ipc.WithAllocator(arrowconv.Recycler{}))
	if err != nil {
		return err
	}
	defer records.Release()
	for records.Next() {
		if err := use(records.Record()); err != nil {
			return err
		}
	}
	return records.Err()
}
