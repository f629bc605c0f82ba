package cluster_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
)

// listen serves each connection to a new port of this machine, until the test ends.
func listen(t *testing.T, serve func(net.Conn)) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return "sc://" + listener.Addr().String()
}

func TestTLSIsNeverDowngraded(t *testing.T) {
	const handshake = 22
	for _, parameters := range []string{"/;use_ssl=true", "/;token=secret", "/;use_ssl=false;token=secret"} {
		var handshakes, others atomic.Int64
		address := listen(t, func(conn net.Conn) {
			first := make([]byte, 1)
			if _, err := io.ReadFull(conn, first); err == nil && first[0] == handshake {
				handshakes.Add(1)
			} else if err == nil {
				others.Add(1)
			}
		})
		engine := must(frame.NewEngine(frame.WithCluster(cluster.Spark(address + parameters))))
		_, err := engine.Range(0, 10).Count(t.Context())
		check(t, engine.Close())
		if err == nil || strings.Contains(err.Error(), "secret") || handshakes.Load() == 0 || others.Load() > 0 {
			t.Errorf("%s: %d handshakes, %d plain connections, and the error %v",
				parameters, handshakes.Load(), others.Load(), err)
		}
	}
}

func TestABrokenStreamIsTakenUpAgain(t *testing.T) {
	p := startPair(t)
	// Only a result is this long, and each connection breaks within one.
	const bytesPerConnection = 5 << 20
	var breaks atomic.Int64
	address := listen(t, func(client net.Conn) {
		server := must(net.Dial("tcp", strings.TrimPrefix(os.Getenv("KEEL_TEST_CLUSTER"), "sc://")))
		defer server.Close()
		go io.Copy(server, client) //nolint:errcheck // it ends when either is closed
		if _, err := io.CopyN(client, server, bytesPerConnection); err == nil && breaks.Add(1) > 2 {
			_, _ = io.Copy(client, server)
		}
	})
	engine := must(frame.NewEngine(frame.WithCluster(cluster.Spark(address))))
	defer engine.Close()
	const query = "SELECT id, md5(string(id)) FROM range(0, 400000, 1, 8)"
	requireSameRows(t, engine.SQL(query), p.local.SQL(query))
	if breaks.Load() == 0 {
		t.Error("no connection broke")
	}
}

// sessionSpy finds the session's id, which is the first field of each request, in what a client sends.
type sessionSpy struct{ id atomic.Pointer[string] }

var sessionField = regexp.MustCompile(`\n\$([0-9a-f-]{36})\x12`)

func (s *sessionSpy) Write(p []byte) (int, error) {
	if s.id.Load() == nil {
		if match := sessionField.FindSubmatch(p); match != nil {
			s.id.Store(new(string(match[1])))
		}
	}
	return len(p), nil
}

func TestAnEngineOutlivesItsSession(t *testing.T) {
	p, host := startPair(t), strings.TrimPrefix(os.Getenv("KEEL_TEST_CLUSTER"), "sc://")
	var spy sessionSpy
	engine := must(frame.NewEngine(frame.WithCluster(cluster.Spark(listen(t, func(client net.Conn) {
		server := must(net.Dial("tcp", host))
		defer server.Close()
		go io.Copy(client, server) //nolint:errcheck // it ends when either is closed
		_, _ = io.Copy(io.MultiWriter(&spy, server), client)
	})))))
	defer engine.Close()
	const query = "SELECT id % 3 k, count(*) n FROM range(0, 100, 1, 2) GROUP BY 1"
	check(t, engine.Exec(t.Context(), "CACHE TABLE counts AS "+query))

	// The server ends an idle session in the same way.
	conn := must(grpc.NewClient("passthrough:///"+host, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	release := &connect.Request{Session: *spy.id.Load(), User: &connect.User{Id: "keel"}}
	check(t, conn.Invoke(t.Context(), "/spark.connect.SparkConnectService/ReleaseSession", release, &connect.Empty{}))
	for range 2 {
		requireSameRows(t, engine.Table("counts"), p.local.SQL(query))
	}
}

func TestTasksKeepTheirFilesInSparksLocalFolders(t *testing.T) {
	folder := lines(t, startPair(t).remote.SQL("SELECT temporary_folder(id) FROM range(1)"))[1]
	if !strings.HasPrefix(filepath.Base(filepath.Dir(folder)), "blockmgr-") {
		t.Errorf("a task's temporary folder is %s", folder)
	}
	if _, err := os.Stat(folder); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("after the task, its folder gives %v", err)
	}
}

// heartbeat appends to a file for as long as its process lives.
func heartbeat(_ int64, path string) int64 {
	for file := must(os.Create(path)); ; time.Sleep(50 * time.Millisecond) {
		must(file.WriteString("."))
	}
}

func TestCancellingStopsTheExecutors(t *testing.T) {
	p := startPair(t)
	path := p.folder + "/beats"
	beats := func() int {
		content, _ := os.ReadFile(path) // there are none before the task starts
		return len(content)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for beats() == 0 && ctx.Err() == nil {
			time.Sleep(50 * time.Millisecond)
		}
		cancel()
	}()
	query := "SELECT heartbeat(id, '" + path + "') FROM range(0, 1, 1, 1)"
	if err := p.remote.Exec(ctx, query); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	for before, seconds := -1, 0; before != beats(); seconds++ {
		before = beats()
		if seconds == 60 {
			t.Fatal("the task goes on")
		}
		time.Sleep(time.Second)
	}
	requireSameRows(t, p.remote.Table("r"), p.local.Table("r"))
}

func TestAClosureIsRefusedWithTheCure(t *testing.T) {
	p := startPair(t)
	ids := p.remote.SQL("SELECT id FROM l")
	mapped := ids.MapBatches(extend.SchemaOf[total](), func(record arrow.Record) (arrow.Record, error) {
		t.Error("the closure ran on the client")
		return record, nil
	})
	_, err := mapped.Count(t.Context())
	if err == nil || !strings.Contains(err.Error(), t.Name()) || !strings.Contains(err.Error(), "extend.Portable") {
		t.Errorf("got %v", err)
	}
}
