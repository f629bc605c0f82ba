package servertest

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/hdfsstore"
)

// during does the work again and again on some goroutines, from before the mishap until after it.
func during(t *testing.T, mishap func(), workers ...func(round int) error) {
	t.Helper()
	var isOver atomic.Bool
	var started, ended sync.WaitGroup
	started.Add(len(workers))
	for _, work := range workers {
		ended.Go(func() {
			hasStarted := sync.OnceFunc(started.Done)
			defer hasStarted()
			for round, isLast := 0, false; !isLast; round++ {
				isLast = isOver.Load()
				if err := work(round); err != nil {
					t.Error(err)
					return
				}
				hasStarted()
			}
		})
	}
	defer ended.Wait()
	defer isOver.Store(true)
	started.Wait()
	mishap()
}

func TestHDFSOutlivesDatanodes(t *testing.T) {
	root := useHDFS(t)
	if testing.Short() {
		t.Skip("it restarts datanodes")
	}
	store, ctx, content := hdfsstore.New(), withSettings(t, "spark.hadoop.dfs.blocksize=8m"), noise(20<<20)
	write := func(name string) error {
		w := must(store.Create(ctx, name))
		_, _ = w.Write(content)
		return w.Close()
	}
	check(t, write(root+"/read"))
	// Its blocks were located while all datanodes lived.
	file := must(hdfsstore.New().Open(t.Context(), root+"/read"))
	read := func(int) error {
		p := make([]byte, len(content))
		if _, err := file.ReadAt(p, 0); err != nil || !bytes.Equal(p, content) {
			return fmt.Errorf("the read gave other bytes, or an error: %w", err)
		}
		return nil
	}
	var written []string
	nodes := strings.Fields(orderHDFS(t, "datanodes"))
	defer orderHDFS(t, "start")
	during(t, func() {
		orderHDFS(t, "stop?"+nodes[0])
		orderHDFS(t, "stop?"+nodes[1])
	}, read, func(round int) error {
		written = append(written, fmt.Sprint(root, "/", round))
		return write(written[round])
	})
	for _, name := range written {
		p := make([]byte, len(content))
		must(must(store.Open(ctx, name)).ReadAt(p, 0))
		if !bytes.Equal(p, content) || must(store.Stat(ctx, name)).Size != int64(len(content)) {
			t.Errorf("%s has other bytes", name)
		}
		check(t, store.Delete(ctx, name))
	}

	// With none left, a job fails by their names and leaves its target as it was.
	e := hdfsEngine(t)
	must(e.Range(0, 10).Write(t.Context(), root+"/table"))
	before := namesIn(t, store, root+"/table")
	orderHDFS(t, "stop?"+nodes[2])
	var failing sync.WaitGroup
	var readErr error
	failing.Go(func() { readErr = read(0) })
	_, err := e.Range(0, 3).Write(t.Context(), root+"/table", frame.Overwrite())
	failing.Wait()
	requireError(t, readErr, root+"/read", nodes[2])
	requireError(t, err, root+"/table", nodes[2])
	orderHDFS(t, "start")
	requireSame(t, e.ReadParquet(root+"/table").OrderBy("id"), e.Range(0, 10))
	if after := namesIn(t, store, root+"/table"); !slices.Equal(after, before) {
		t.Errorf("the table held %q, and now %q", before, after)
	}
	check(t, store.Delete(ctx, root+"/read"))
}

func TestHDFSOutlivesAFailover(t *testing.T) {
	root := useHDFS(t)
	if testing.Short() {
		t.Skip("it restarts a namenode")
	}
	e, store := hdfsEngine(t), hdfsstore.New()
	var appended, logged int64
	defer orderHDFS(t, "start")
	during(t, func() { orderHDFS(t, "failover") }, func(int) error {
		appended++
		_, err := e.Range(appended-1, appended).Write(t.Context(), root+"/table", frame.Append())
		return err
	}, func(round int) error {
		logged++
		return store.CreateIfAbsent(t.Context(), fmt.Sprint(root, "/log/", round), []byte("entry"))
	})
	requireSame(t, e.ReadParquet(root+"/table").OrderBy("id"), e.Range(0, appended))
	if names := namesIn(t, store, root+"/log"); int64(len(names)) != logged {
		t.Errorf("%d entries were logged, and there are %q", logged, names)
	}
}

func TestHDFSNamenodeThatIsSilentOrGone(t *testing.T) {
	root, store := useHDFS(t), hdfsstore.New()
	var fate atomic.Int64
	proxies := append(throughProxies(t, func(int) int { return int(fate.Load()) }),
		"spark.hadoop.dfs.client.failover.max.attempts=2")
	address := proxies[0][strings.Index(proxies[0], "=")+1:]
	e := hdfsEngine(t, proxies...)
	must(e.Range(0, 10).Write(t.Context(), root))

	fate.Store(holdAnswer)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := store.Stat(withSettings(t, append(proxies, "spark.hadoop.ipc.client.rpc-timeout.ms=100")...), root)
	requireError(t, err, root, address)
	_, err = e.ReadParquet(root).Count(ctx)
	requireIs(t, err, context.DeadlineExceeded)

	fate.Store(dropAnswer)
	_, err = e.Range(0, 3).Write(t.Context(), root, frame.Overwrite())
	requireError(t, err, address)
	fate.Store(passAnswer)
	requireSame(t, e.ReadParquet(root).OrderBy("id"), e.Range(0, 10))
}

func TestHDFSRefusesErasureCoding(t *testing.T) {
	root, store := useHDFS(t), hdfsstore.New()
	orderHDFS(t, "erasure-code?"+strings.TrimPrefix(root, "hdfs://keel"))
	e := hdfsEngine(t)
	_, err := e.Read("csv", nil, root).Count(t.Context())
	requireError(t, err, "erasure coding", "part-0.csv")
	_, err = e.Range(0, 3).Write(t.Context(), root, frame.Format("csv"), frame.Overwrite())
	requireError(t, err, "erasure coding")
	w := must(store.Create(t.Context(), root+"/part-0.csv"))
	must(w.Write([]byte("3")))
	requireError(t, w.Close(), "erasure coding")
	if entries := must(store.List(t.Context(), root)); len(entries) != 1 || entries[0].Size != 4 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestHDFSCallsHaveEachProtection(t *testing.T) {
	root, store := useHDFS(t), hdfsstore.New()
	useKerberos(t)
	long := root + strings.Repeat("/"+strings.Repeat("x", 200), 30)
	for _, protection := range []string{"authentication", "integrity", "privacy"} {
		ctx := withSettings(t, "spark.hadoop.hadoop.rpc.protection="+protection)
		check(t, store.CreateIfAbsent(ctx, long+"/"+protection, []byte(protection)))
		if entry := must(store.Stat(ctx, long+"/"+protection)); entry.Size != int64(len(protection)) {
			t.Errorf("with %s, the file is %+v", protection, entry)
		}
		// This request is longer than one wrapped message.
		err := store.Rename(ctx, long, root+"/"+strings.Repeat("x", 100_000))
		requireError(t, err, "Pathname too long")
	}
	e := hdfsEngine(t, "spark.hadoop.dfs.data.transfer.protection=privacy")
	_, err := e.Read("text", nil, long+"/privacy").Count(t.Context())
	requireError(t, err, "data protection")
}

func TestHDFSKnowsWhoLogsIn(t *testing.T) {
	root, kdc, store := useHDFS(t), useKerberos(t), hdfsstore.New()
	check(t, store.CreateIfAbsent(t.Context(), root+"/of-the-ticket", nil))

	t.Setenv("KRB5CCNAME", t.TempDir()+"/none")
	_, err := hdfsEngine(t).ReadParquet(root).Count(t.Context())
	requireError(t, err, "KERBEROS_FAILED", "run kinit")
	as := func(user, keytab string) context.Context {
		return withSettings(t, "spark.kerberos.principal="+user, "spark.kerberos.keytab="+kdc+"/"+keytab)
	}
	check(t, store.CreateIfAbsent(as("keel@KEEL.TEST", "keel.keytab"), root+"/of-the-keytab", []byte("x")))
	err = store.CreateIfAbsent(as("other", "other.keytab"), root+"/of-another", nil)
	requireIs(t, err, fs.ErrPermission)
	requireError(t, err, "user=other")
	_, err = store.Stat(as("other", "keel.keytab"), root)
	requireError(t, err, "no key of other@KEEL.TEST, only of: keel@KEEL.TEST")

	useKerberos(t)
	const principal = "spark.hadoop.dfs.namenode.kerberos.principal"
	must(store.Stat(withSettings(t, principal+"=hive/localhost", principal+".pattern=*"), root))
	for setting, message := range map[string]string{
		principal + "=hive/localhost":                        "GSS",
		principal + "=nobody/localhost":                      "cannot authenticate to nobody/localhost",
		principal + ".pattern=nn/*":                          "does not match",
		"spark.hadoop.hadoop.security.authentication=simple": "SIMPLE authentication is not enabled",
	} {
		_, err = store.Stat(withSettings(t, setting), root)
		requireError(t, err, message)
	}
}

func TestHDFSRefusesLinks(t *testing.T) {
	root, e := useHDFS(t), hdfsEngine(t)
	must(e.Range(0, 3).Write(t.Context(), root, frame.Format("csv")))
	orderHDFS(t, "link?"+strings.TrimPrefix(root, "hdfs://keel")+"/link.csv")
	for _, name := range []string{root, root + "/link.csv", root + "/link.csv/below"} {
		requireError(t, failureOf(t, e.Read("csv", nil, name)), "symbolic links", "link.csv")
		_, err := e.Range(0, 1).Write(t.Context(), name, frame.Format("csv"), frame.Overwrite())
		requireError(t, err, "symbolic links")
	}
}

func TestHDFSRefusesProxyUsersAndTokens(t *testing.T) {
	root := useHDFS(t)
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", t.TempDir()+"/tokens")
	t.Setenv("KRB5CCNAME", "FILE:"+t.TempDir()+"/none")
	e := hdfsEngine(t, "spark.hadoop.hadoop.security.authentication=kerberos",
		"spark.hadoop.dfs.namenode.kerberos.principal=hdfs/_HOST@KEEL.TEST")
	requireError(t, failureOf(t, e.ReadParquet(root)), "delegation tokens")
	t.Setenv("HADOOP_PROXY_USER", "other")
	requireError(t, failureOf(t, e.ReadParquet(root)), "HADOOP_PROXY_USER")
}
