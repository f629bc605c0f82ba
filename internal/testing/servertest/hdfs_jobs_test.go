package servertest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/cluster"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/hdfsstore"
	"github.com/keel/keel/table"
)

func runScript(t *testing.T, e *frame.Engine, script string) error {
	return e.Script(t.Context(), script, func(r frame.Result) error { return r.Discard(t.Context()) })
}

func TestHDFSTakesASplitIntoHundredsOfFiles(t *testing.T) {
	root, e := useHDFS(t), hdfsEngine(t)
	outputs := 300
	if testing.Short() {
		outputs = 30
	}
	rows := e.SQL(fmt.Sprintf("SELECT id, md5(string(id)) text, int(id %% %d) k FROM range(200000)", outputs))
	manifest := must(rows.SplitBy(expr.Col("k")).Write(t.Context(), root+"/k={k}"))
	if len(manifest.Outputs) != outputs {
		t.Errorf("there are %d outputs", len(manifest.Outputs))
	}
	requireSame(t, e.ReadParquet(root).Select("id", "text", "k").OrderBy("id"), rows)
}

func TestHDFSKeepsEachFormatOverABadNetwork(t *testing.T) {
	root := useHDFS(t)
	var lost atomic.Int64
	e := hdfsEngine(t, append(losingAnswers(t, 40, &lost), "spark.hadoop.dfs.blocksize=128k")...)
	for _, format := range []string{"parquet", "csv", "arrow"} {
		folder := root + "/" + format
		must(e.SQL("SELECT 1 id, 'old' kind").Write(t.Context(), folder, frame.PartitionBy("kind"), frame.Format(format)))
		hostless := strings.Replace(folder, "//keel", "", 1)
		must(e.SQL(events).Write(t.Context(), hostless, frame.PartitionBy("kind"), frame.Format(format), frame.Overwrite()))
		stored := e.Read(format, map[string]string{"basePath": folder}, hostless)
		requireSame(t, stored.Select("id", "kind", "day", "text").OrderBy("id"), e.SQL(events))
	}
	requireSame(t, e.ReadParquet(root+"/parq*/kind=a b").Select(expr.Count("*").As("n")), e.SQL("SELECT 7500 n"))
	_, err := e.Range(0, 1).Write(t.Context(), root+"/csv")
	requireError(t, err, "PATH_ALREADY_EXISTS")
	if lost.Load() == 0 {
		t.Error("no answer was lost")
	}
}

func TestHDFSLosesNoRacingMerge(t *testing.T) {
	root := useHDFS(t)
	var lost atomic.Int64
	engines := []*frame.Engine{hdfsEngine(t), hdfsEngine(t, losingAnswers(t, 30, &lost)...)}
	e := engines[0]
	layout := table.Layout{Key: []string{"id"}, OrderBy: "id", RowsPerFile: 300}
	must(e.SQL("SELECT id, 0L n FROM range(1000)").Organize(t.Context(), root, layout))
	for round := range 3 {
		var racers sync.WaitGroup
		for i, racer := range engines {
			racers.Go(func() {
				id := 2*round + i
				const changes = "SELECT * FROM VALUES (%dL, 1L, 'U'), (%dL, 0L, 'D'), (%dL, 2L, 'I') t(id, n, op)"
				feed := racer.SQL(fmt.Sprintf(changes, id, 500+id, 1000+id))
				if _, err := racer.OrganizedTable(root).Apply(t.Context(), feed, table.Feed{OpColumn: "op"}); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
	}
	want := e.SQL("SELECT id, CASE WHEN id < 6 THEN 1 WHEN id >= 1000 THEN 2 ELSE 0 END n " +
		"FROM range(1006) WHERE id NOT BETWEEN 500 AND 505")
	requireSame(t, e.Read("", nil, root).OrderBy("id"), want)
	report := must(e.OrganizedTable(root).Verify(t.Context(), table.Check{}))
	if len(report.Problems) > 0 || report.Version != 7 {
		t.Errorf("%+v", report)
	}
	_, err := e.Range(0, 1).Write(t.Context(), strings.Replace(root, "//keel", "", 1)+"/within")
	requireError(t, err, "ORGANIZED_TABLE_WRITE")
}

func TestAWarehouseOnHDFS(t *testing.T) {
	root := useHDFS(t)
	e := hdfsEngine(t, "spark.sql.warehouse.dir="+strings.Replace(root, "//keel", "", 1))
	check(t, runScript(t, e, `CREATE TABLE t (a int, p int) USING csv PARTITIONED BY (p);
		INSERT INTO t VALUES (1, 1), (2, 2);
		INSERT OVERWRITE t PARTITION (p = 1) VALUES (3); CREATE TABLE u AS SELECT * FROM t; DROP TABLE t`))
	requireSame(t, e.SQL("SELECT * FROM u ORDER BY a"), e.SQL("SELECT * FROM VALUES (2, 2), (3, 1) t(a, p)"))
	_, err := hdfsstore.New().Stat(t.Context(), root+"/t")
	requireIs(t, err, fs.ErrNotExist)
}

func TestBarePathsAreLocalUntilASettingSaysOtherwise(t *testing.T) {
	relative, local := path.Base(useHDFS(t)), t.TempDir()
	t.Chdir(local)
	store := hdfsstore.New()
	for _, onCluster := range []bool{false, true} {
		options := hdfsOptions()
		if onCluster {
			options = append(options, frame.WithCluster(cluster.InProcess(hdfsOptions()...)))
		}
		e := newEngine(t, options...)
		write := func(rows int64, to string) { must(e.Range(0, rows).Write(t.Context(), to, frame.Overwrite())) }
		requireRows := func(rows int64, from string) {
			t.Helper()
			requireSame(t, e.Read("", nil, from).OrderBy("id"), e.Range(0, rows))
		}
		write(1, relative)
		check(t, e.Set("spark.hadoop.fs.defaultFS", "hdfs://keel"))
		write(2, relative)
		write(3, "/tmp/"+relative)
		write(4, "file:"+local+"/url")
		requireRows(1, "file://"+local+"/"+relative)
		requireRows(2, "hdfs:/user/keel/"+relative)
		requireRows(3, "/tmp/"+relative)
		requireRows(3, "hdfs://keel/tmp/"+relative)
		organized := fmt.Sprint("file:", local, "/organized-", onCluster)
		must(e.Range(0, 5).Organize(t.Context(), organized, table.Layout{Key: []string{"id"}, OrderBy: "id"}))
		must(e.OrganizedTable(organized).Apply(t.Context(), e.SQL("SELECT 5L id, 'I' op"), table.Feed{OpColumn: "op"}))
		requireRows(6, organized)
		for place, reason := range map[string]string{".": "home directory", "/": "root", "file:" + local: "working"} {
			_, err := e.Range(0, 1).Write(t.Context(), place, frame.Overwrite())
			requireError(t, err, "UNSUPPORTED_OVERWRITE", reason)
		}
		check(t, e.Reset("spark.hadoop.fs.defaultFS"))
		requireRows(1, relative)
		requireRows(4, "url")
		_, err := store.Stat(t.Context(), "hdfs:"+local)
		requireIs(t, err, fs.ErrNotExist)
	}
}

func TestSparkAndKeelReadEachOtherOnHDFS(t *testing.T) {
	root, python := useHDFS(t), os.Getenv("KEEL_TEST_READERS")
	if python == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" || testing.Short() {
		t.Skip("this needs KEEL_TEST_READERS, a Python with Spark, and is not short")
	}
	e := hdfsEngine(t, "spark.hadoop.dfs.blocksize=128k")
	must(e.SQL(events).Write(t.Context(), root+"/keel", frame.PartitionBy("kind")))
	const script = `
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
spark.read.parquet(sys.argv[1] + "/keel").write.partitionBy("day").parquet(sys.argv[1] + "/spark")`
	spark := exec.CommandContext(t.Context(), python, "-c", script, root)
	spark.Dir = t.TempDir()
	spark.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1",
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -Djava.security.krb5.conf="+os.Getenv("KRB5_CONFIG"))
	if output, err := spark.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	requireSame(t, e.ReadParquet(root+"/spark").Select("id", "kind", "day", "text").OrderBy("id"), e.SQL(events))
}
