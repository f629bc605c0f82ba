// Package namenode calls the namenodes of one name service, over Hadoop's RPC.
//
// The client library's connection cannot serve a commit. It has no rename that spares its target, does not repeat a
// call whose answer was lost, cannot be cancelled, and leaves its requests unprotected where privacy is asked for. Here
// a repeated call keeps its number, by which the namenode's retry cache answers it without doing it twice, also after a
// failover.
//
// Fields are numbered as in Hadoop's RpcHeader.proto, ClientNamenodeProtocol.proto and hdfs.proto.
package namenode

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/io/kerberos"
	"github.com/keel/keel/io/hdfsstore/internal/wire"
)

// longestRetrying stays within the ten minutes for which a namenode remembers its answers.
const longestRetrying = 5 * time.Minute

// roundsForStranger is how often a service that has never answered is tried, if it takes connections and loses them.
// That may be a namenode as well as another server's port.
const roundsForStranger = 3

// Options says how the namenodes are reached.
type Options struct {
	Addresses []string
	// User is who calls, if Kerberos is nil.
	User     string
	Kerberos *Kerberos

	ConnectTimeout, CallTimeout time.Duration
	// A call is tried Attempts times. After each round of the namenodes it waits, twice as long as before.
	Attempts                 int
	FirstPause, LongestPause time.Duration
}

// Kerberos says how the client and the namenodes prove who they are.
type Kerberos struct {
	kerberos.Options
	// Service is the namenodes' principal, which may hold _HOST. Or else they name it, and it must match ServicePattern.
	Service, ServicePattern string
	Qualities               kerberos.Quality
	// MayFallBack accepts a namenode that has no Kerberos.
	MayFallBack bool
}

// Client may be used by many goroutines, whose calls share a connection. It closes that when it lies idle.
type Client struct {
	Options
	id    []byte
	calls atomic.Int32
	// active is the namenode that answered last.
	active atomic.Int32
	// isKnown says that the service has answered since a call last gave up. Only then is it waited for.
	isKnown atomic.Bool
	lines   []*line
}

// New returns a client that has not yet connected.
func New(o Options) *Client {
	c := &Client{Options: o, id: make([]byte, 16)}
	_, _ = rand.Read(c.id) // it never fails
	for _, address := range o.Addresses {
		c.lines = append(c.lines, &line{client: c, address: address, turn: make(chan struct{}, 1)})
	}
	return c
}

func (c *Client) call(ctx context.Context, method string, request wire.Message) (wire.Message, error) {
	id := c.calls.Add(1) & math.MaxInt32
	first, pause, started := int(c.active.Load()), c.FirstPause, time.Now()
	failures, rounds := make([]string, len(c.lines)), 1
	for attempt := 0; ; attempt++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		i := (first + attempt) % len(c.lines)
		response, err := c.lines[i].call(ctx, call{id, int32(attempt), method, request})
		remote, isAnswer := errors.AsType[*Error](err)
		if err == nil || isAnswer {
			c.isKnown.Store(true)
		}
		if err == nil || isAnswer && !remote.passes() {
			c.active.Store(int32(i))
			return response, err
		}
		if _, isFinal := errors.AsType[*fault.Error](err); isFinal || ctx.Err() != nil {
			return nil, err
		}
		// The cause is not wrapped, since a caller would take io.EOF for the end of a file.
		failures[i] = fmt.Sprintf("%s: %v", c.lines[i].address, err)
		if errors.Is(err, errLost) {
			rounds = roundsForStranger
		}
		if (attempt+1)%len(c.lines) != 0 {
			continue
		}
		isWorthWaiting := c.isKnown.Load() || attempt+1 < rounds*len(c.lines)
		if attempt+1 >= c.Attempts || !isWorthWaiting || time.Since(started) > longestRetrying {
			c.isKnown.Store(false)
			return nil, fmt.Errorf("no namenode serves the call (%s)", strings.Join(failures, "; "))
		}
		Sleep(ctx, pause)
		pause = min(2*pause, c.LongestPause)
	}
}

// Sleep waits for a while, or until the context ends.
func Sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

// Error is an exception of a namenode.
type Error struct {
	// Class is the name of the Java class, without its package.
	Class            string
	address, message string
}

func newError(address string, header wire.Message) *Error {
	class := header.Text(4)
	message, _, _ := strings.Cut(header.Text(5), "\n") // a stack trace follows
	return &Error{Class: class[strings.LastIndex(class, ".")+1:], address: address, message: message}
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s (%s, from the namenode %s)", e.message, e.Class, e.address)
}

// Unwrap returns what a local disk would have said.
func (e *Error) Unwrap() error {
	switch e.Class {
	case "FileNotFoundException":
		return fs.ErrNotExist
	case "FileAlreadyExistsException", "AlreadyBeingCreatedException", "PathIsNotEmptyDirectoryException":
		return fs.ErrExist
	case "AccessControlException":
		return fs.ErrPermission
	}
	return nil
}

// passes reports whether the call was not carried out, and may be by another namenode or in a moment.
func (e *Error) passes() bool {
	return slices.Contains([]string{
		"StandbyException", "ObserverRetryOnActiveException", "RetriableException", "NotReplicatedYetException",
	}, e.Class)
}

// IsAboutLink reports whether the path is a symbolic link, or leads through one.
func (e *Error) IsAboutLink() bool {
	return e.Class == "UnresolvedPathException" || e.Class == "UnresolvedLinkException"
}

func (e *Error) isBelowFile() bool {
	return e.Class == "ParentNotDirectoryException" ||
		e.Class == "AccessControlException" && strings.Contains(e.message, "is not a directory")
}
