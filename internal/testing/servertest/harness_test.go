package servertest

import (
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// server returns the URL in a variable. The tests write there, so it must be on this machine.
func server(t *testing.T, variable string) *url.URL {
	t.Helper()
	address := os.Getenv(variable)
	if address == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" {
		t.Skipf("%s is not set: run the tests through .ci/with-servers", variable)
	}
	found, err := url.Parse(address)
	if err != nil || found.Hostname() != "127.0.0.1" {
		t.Fatalf("%s must be the URL of a server on 127.0.0.1: run the tests through .ci/with-servers", variable)
	}
	return found
}

func TestMain(m *testing.M) {
	for name := range strings.FieldsSeq("S3 POSTGRES KDC HDFS HIVE2 HIVE4 KAFKA CASSANDRA") {
		variable := "KEEL_TEST_" + name
		if os.Getenv(variable) == "" {
			println("skipping the tests that need", variable, "(see .ci/with-servers)")
		}
	}
	m.Run()
}

func newEngine(t *testing.T, more ...frame.Option) *frame.Engine {
	t.Helper()
	e := must(frame.NewEngine(append([]frame.Option{
		frame.WithThreads(3), frame.WithMemoryLimit(256 << 20), frame.WithSetting("spark.sql.session.timeZone", "UTC"),
	}, more...)...))
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func text(t *testing.T, df frame.DataFrame) string {
	t.Helper()
	var out strings.Builder
	check(t, df.Print(t.Context(), &out, frame.PrintCSV))
	return out.String()
}

func requireSame(t *testing.T, got, want frame.DataFrame) {
	t.Helper()
	if got, want := text(t, got), text(t, want); got != want {
		t.Fatalf("got\n%.600s\nwant\n%.600s", got, want)
	}
}

func requireError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, want one with %q", err, part)
		}
	}
}
