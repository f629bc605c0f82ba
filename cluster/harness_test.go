package cluster_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/extend"
	"github.com/keel/keel/frame"
)

var extensions = frame.WithExtensions(
	extend.Scalar("kill_executor_once", killExecutorOnce), extend.Scalar("heartbeat", heartbeat),
	extend.Scalar("temporary_folder", func(int64) string { return os.TempDir() }), extend.Portable(running{}))

func TestMain(m *testing.M) {
	cluster.Serve(extensions)
	if os.Getenv("KEEL_TEST_CLUSTER") == "" {
		println("skipping the tests that need KEEL_TEST_CLUSTER (see tools/spark-cluster)")
	}
	m.Run()
}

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

// pair is two engines with the same views. The local one, which the query tests hold to Spark's answers, is the
// reference.
type pair struct {
	local, remote *frame.Engine
	folder        string
}

// onEachCluster runs a test in this process, and on Spark if there is one.
func onEachCluster(t *testing.T, test func(*testing.T, pair)) {
	t.Run("in process", func(t *testing.T) { test(t, startPairOn(t, cluster.InProcess(extensions))) })
	t.Run("on Spark", func(t *testing.T) { test(t, startPair(t)) })
}

// startPair is startPairOn for Spark.
func startPair(t *testing.T) pair {
	t.Helper()
	address := os.Getenv("KEEL_TEST_CLUSTER")
	if address == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" || testing.Short() {
		t.Skip("this needs KEEL_TEST_CLUSTER, and is not short")
	} else if !strings.HasPrefix(address, "sc://127.0.0.1:") {
		t.Fatal("KEEL_TEST_CLUSTER must name a server on 127.0.0.1: run the tests through .ci/with-servers")
	}
	return startPairOn(t, cluster.Spark(address))
}

// startPairOn makes the views l and r, whose keys are skewed on both sides, null, or without a partner.
func startPairOn(t *testing.T, on frame.Cluster) pair {
	t.Helper()
	p := pair{must(frame.NewEngine(extensions)), must(frame.NewEngine(extensions, frame.WithCluster(on))), t.TempDir()}
	t.Cleanup(func() { check(t, cmp.Or(p.local.Close(), p.remote.Close())) })
	for name, query := range map[string]string{
		"l": `SELECT /*+ REPARTITION(3) */ id, CASE WHEN id % 10 < 7 THEN 1 WHEN id % 10 > 7 THEN id END k,
			string(id) s FROM range(20000)`,
		"r": `SELECT /*+ REPARTITION(2) */ id rid,
			CASE WHEN id < 3 THEN 1 WHEN id < 6000 THEN id * 3 WHEN id > 6002 THEN 8 END k FROM range(9000)`,
	} {
		must(p.local.SQL(query).Write(t.Context(), p.folder+"/"+name))
		p.exec(t, "CREATE TEMP VIEW "+name+" AS SELECT * FROM parquet.`"+p.folder+"/"+name+"`")
	}
	return p
}

func (p pair) exec(t *testing.T, script string) {
	t.Helper()
	check(t, cmp.Or(p.local.Exec(t.Context(), script), p.remote.Exec(t.Context(), script)))
}

func lines(t *testing.T, df frame.DataFrame) []string {
	t.Helper()
	var text strings.Builder
	check(t, df.Print(t.Context(), &text, frame.PrintCSV))
	return strings.Split(text.String(), "\n")
}

func requireSameRows(t *testing.T, got, want frame.DataFrame) {
	t.Helper()
	requireSameLines(t, slices.Sorted(slices.Values(lines(t, got))), slices.Sorted(slices.Values(lines(t, want))))
}

func requireSameLines(t *testing.T, got, want []string) {
	t.Helper()
	if len(got) != len(want) || len(want) < 3 {
		t.Fatalf("got %d lines, want %d, and at least one row", len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Fatalf("line %d is %q, want %q", i, got[i], want[i])
		}
	}
}
