package servertest

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/cassandra"
	"github.com/keel/keel/io/kafka"
)

// address returns the HOST:PORT in a variable. The tests write there, so it must be on this machine.
func address(t *testing.T, variable string) string {
	t.Helper()
	found := os.Getenv(variable)
	if found == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" {
		t.Skipf("%s is not set: run the tests through .ci/with-servers", variable)
	}
	if !strings.HasPrefix(found, "127.0.0.1:") {
		t.Fatalf("%s must be 127.0.0.1:PORT: run the tests through .ci/with-servers", variable)
	}
	return found
}

func laterPort(address string, by int) string {
	host, port, _ := net.SplitHostPort(address)
	return net.JoinHostPort(host, strconv.Itoa(must(strconv.Atoi(port))+by))
}

// closedAddress returns one on which the test has stopped listening.
func closedAddress(t *testing.T) string {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	check(t, listener.Close())
	return listener.Addr().String()
}

func newConnectedEngine(t *testing.T, more ...frame.Option) *frame.Engine {
	t.Helper()
	return newEngine(t, append(more, frame.WithConnector("kafka", kafka.Connector{}),
		frame.WithConnector("cassandra", cassandra.Connector{}),
		frame.WithConnector(cassandra.SparkFormat, cassandra.Connector{}))...)
}

func aloneAndOnACluster(t *testing.T) []*frame.Engine {
	t.Helper()
	return []*frame.Engine{newConnectedEngine(t), newConnectedEngine(t, frame.WithCluster(cluster.InProcess()))}
}

// certificateFile returns the name of a file with a test server's own certificate.
func certificateFile(t *testing.T, address string) string {
	t.Helper()
	connection := must(tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true}))
	defer connection.Close()
	block := &pem.Block{Type: "CERTIFICATE", Bytes: connection.ConnectionState().PeerCertificates[0].Raw}
	name := filepath.Join(t.TempDir(), "server.pem")
	check(t, os.WriteFile(name, pem.EncodeToMemory(block), 0o600))
	return name
}

// buildKeel returns the path of the command.
func buildKeel(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds the keel command")
	}
	keel := filepath.Join(t.TempDir(), "keel")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", keel, "../../../cmd/keel")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return keel
}

// requireLines compares a frame, as CSV with no header, with some lines.
func requireLines(t *testing.T, df frame.DataFrame, want ...string) {
	t.Helper()
	_, got, _ := strings.Cut(text(t, df), "\n")
	if got, want := strings.TrimSuffix(got, "\n"), strings.Join(want, "\n"); got != want {
		t.Fatalf("got\n%.2000s\nwant\n%.2000s", got, want)
	}
}

func failureOf(t *testing.T, df frame.DataFrame) error {
	t.Helper()
	return df.Print(t.Context(), &bytes.Buffer{}, frame.PrintCSV)
}

func requireNoPassword(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if at := strings.Index(text, "test-password"); at >= 0 {
			t.Errorf("the password is in %.300s", text[max(at-200, 0):])
		}
	}
}
