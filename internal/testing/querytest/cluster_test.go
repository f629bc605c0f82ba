package querytest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/frame"
)

var clusterFiles = flag.String("cluster.files", "s[eu][tb]*",
	"a glob of the files to run on the cluster, where each stage takes most of a second")

func TestQueriesOnACluster(t *testing.T) {
	address := os.Getenv("KEEL_TEST_CLUSTER")
	if address == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" || testing.Short() {
		t.Skip("this needs KEEL_TEST_CLUSTER, and is not short")
	} else if !strings.HasPrefix(address, "sc://127.0.0.1:") {
		t.Fatal("KEEL_TEST_CLUSTER must name a server on 127.0.0.1: run the tests through .ci/with-servers")
	}
	paths, err := filepath.Glob(filepath.Join(casesFolder, *clusterFiles+".txt"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no cases: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			engine := startEngine(t, frame.WithCluster(cluster.Spark(address)))
			runCases(t, engine, path)
		})
	}
}
