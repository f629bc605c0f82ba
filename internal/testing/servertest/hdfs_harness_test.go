package servertest

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/io/hdfsstore"
	"github.com/keel/keel/io/storage"
)

// useKerberos gives the test the ticket of the user keel, and returns the folder of tools/servers/kdc.
func useKerberos(t *testing.T) string {
	t.Helper()
	folder := os.Getenv("KEEL_TEST_KDC")
	if folder == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" {
		t.Skip("KEEL_TEST_KDC is not set: run the tests through .ci/with-servers")
	} else if folder == "" {
		t.Fatal("KEEL_TEST_KDC must be the folder of tools/servers/kdc: run the tests through .ci/with-servers")
	}
	t.Setenv("KRB5_CONFIG", filepath.Join(folder, "krb5.conf"))
	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(folder, "keel.ccache"))
	return folder
}

// useHDFS gives the test the environment of an edge node, and returns the URL of a folder that does not yet exist.
func useHDFS(t *testing.T) string {
	t.Helper()
	server(t, "KEEL_TEST_HDFS")
	if os.Getenv("KEEL_TEST_KDC") != "" {
		useKerberos(t)
	}
	t.Setenv("HADOOP_CONF_DIR", os.Getenv("KEEL_TEST_HDFS_CONF"))
	t.Setenv("HADOOP_USER_NAME", "keel")
	return fmt.Sprint("hdfs://keel/tmp/", t.Name(), time.Now().UnixNano())
}

// orderHDFS gives an order to tools/servers/hdfs.
func orderHDFS(t *testing.T, order string) string {
	t.Helper()
	response := must(http.Post(os.Getenv("KEEL_TEST_HDFS")+"/"+order, "", nil))
	defer response.Body.Close()
	answer := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", order, answer)
	}
	return answer
}

// namenodeAddress returns that of the first or the second namenode.
func namenodeAddress(t *testing.T, number int) string {
	t.Helper()
	return fmt.Sprint("localhost:", must(strconv.Atoi(server(t, "KEEL_TEST_HDFS").Port()))+number)
}

// withSettings returns the context of a job that has the settings, each given as KEY=VALUE.
func withSettings(t *testing.T, pairs ...string) context.Context {
	t.Helper()
	var config settings.Settings
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		check(t, config.Set(key, value))
	}
	return config.Within(t.Context())
}

func hdfsOptions(pairs ...string) []frame.Option {
	options := []frame.Option{frame.WithStore("hdfs", hdfsstore.New())}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		options = append(options, frame.WithSetting(key, value))
	}
	return options
}

func hdfsEngine(t *testing.T, pairs ...string) *frame.Engine {
	t.Helper()
	return newEngine(t, hdfsOptions(pairs...)...)
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func contentOf(t *testing.T, store storage.Store, name string) []byte {
	t.Helper()
	file := must(store.Open(t.Context(), name))
	defer file.Close()
	return must(io.ReadAll(io.NewSectionReader(file, 0, 1<<40)))
}

// What a proxy does with an answer of a namenode.
const (
	passAnswer = iota
	dropAnswer // and the connection with it
	holdAnswer
)

// throughProxies returns the settings that put a proxy before each namenode. Choose is given the number of an answer
// within its connection, of which Kerberos takes the first four.
func throughProxies(t *testing.T, choose func(number int) int) (pairs []string) {
	t.Helper()
	for i, name := range []string{"first", "second"} {
		to := namenodeAddress(t, i+1)
		listener := listen(t, func(client net.Conn) { go relayAnswers(client, to, choose) })
		pairs = append(pairs, fmt.Sprint("spark.hadoop.dfs.namenode.rpc-address.keel.", name, "=", listener.Addr()))
	}
	return append(pairs, "spark.hadoop.dfs.client.failover.sleep.base.millis=1",
		"spark.hadoop.dfs.client.failover.sleep.max.millis=5")
}

func relayAnswers(client net.Conn, to string, choose func(number int) int) {
	defer client.Close()
	server, err := net.Dial("tcp", to)
	if err != nil {
		return
	}
	go func() { _, _ = io.Copy(server, client); _ = server.Close() }()
	answer := make([]byte, 1<<20)
	for number := 1; ; number++ {
		n, err := server.Read(answer)
		if err != nil {
			return
		}
		switch choose(number) {
		case dropAnswer:
			return
		case passAnswer:
			_, _ = client.Write(answer[:n])
		}
	}
}

// losingAnswers loses one answer in every few, after the namenode has acted, and counts them.
func losingAnswers(t *testing.T, oneIn int, lost *atomic.Int64) []string {
	t.Helper()
	return append(throughProxies(t, func(number int) int {
		if number > 4 && rand.N(oneIn) == 0 {
			lost.Add(1)
			return dropAnswer
		}
		return passAnswer
	}), "spark.hadoop.dfs.client.failover.max.attempts=200")
}
