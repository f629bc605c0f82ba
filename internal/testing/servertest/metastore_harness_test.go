package servertest

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/metastore"
)

// secureMetastore returns the hive-site.xml of Hive 2.3, which asks for Kerberos and keeps its warehouse on HDFS.
func secureMetastore(t *testing.T) string {
	t.Helper()
	useHDFS(t)
	server(t, "KEEL_TEST_HIVE2")
	return os.Getenv("KEEL_TEST_HIVE2_SITE")
}

// plainMetastore returns the address of Hive 4, whose warehouse is on the local disk.
func plainMetastore(t *testing.T) string {
	t.Helper()
	return server(t, "KEEL_TEST_HIVE4").String()
}

// onEachMetastore gives the test an engine that is in a database of its own.
func onEachMetastore(t *testing.T, test func(t *testing.T, e *frame.Engine, outside string)) {
	t.Run("Hive 2.3", func(t *testing.T) {
		if testing.Short() {
			t.Skip("one release is enough for a short run")
		}
		e, _ := metastoreEngine(t, secureMetastore(t))
		test(t, e, strings.ReplaceAll(useHDFS(t), "/Hive", "Hive"))
	})
	t.Run("Hive 4", func(t *testing.T) {
		e, _ := metastoreEngine(t, plainMetastore(t))
		test(t, e, t.TempDir())
	})
}

func metastoreEngine(t *testing.T, address string) (_ *frame.Engine, database string) {
	t.Helper()
	e := newEngine(t, append(hdfsOptions(), frame.WithCatalog(metastore.New(address)))...)
	database = fmt.Sprint("d", time.Now().UnixNano())
	check(t, e.Exec(t.Context(), "CREATE DATABASE "+database+"; USE "+database))
	return e, database
}

// rowsOf returns the rows of a statement in order, each with bars between its values.
func rowsOf(t *testing.T, e *frame.Engine, statement string) (rows []string) {
	t.Helper()
	df := e.SQL(statement)
	var columns []any
	for _, field := range must(df.Schema(t.Context())) {
		columns = append(columns, e.Expr("coalesce(cast(`"+field.Name+"` AS string), 'NULL')"))
	}
	for _, row := range must(csv.NewReader(strings.NewReader(text(t, df.Select(columns...)))).ReadAll())[1:] {
		rows = append(rows, strings.Join(row, "|"))
	}
	slices.Sort(rows)
	return rows
}

func requireRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Fatalf("got %.600q, want %.600q", got, want)
	}
}

// startSpark returns a function that runs the statements of a script in Spark, and gives the last one's rows as rowsOf
// does. Spark uses the secure metastore.
func startSpark(t *testing.T, settings ...string) func(t *testing.T, script string) []string {
	t.Helper()
	python := os.Getenv("KEEL_TEST_READERS")
	if testing.Short() || python == "" && os.Getenv("KEEL_REQUIRE_SERVERS") != "1" {
		t.Skip("this needs KEEL_TEST_READERS, a Python with Spark, and is not short")
	}
	folder := t.TempDir()
	spark := exec.Command(python, must(filepath.Abs("testdata/spark_sql.py")),
		"spark.master=local[1]", "spark.ui.enabled=false", "spark.log.level=OFF", "spark.sql.session.timeZone=UTC",
		"spark.sql.shuffle.partitions=1", "spark.sql.cbo.enabled=true", "spark.sql.autoBroadcastJoinThreshold=-1",
		"spark.sql.warehouse.dir=hdfs://keel/tmp/warehouse", "spark.hadoop.hive.exec.scratchdir=/tmp/scratch",
		"spark.hadoop.hive.exec.dynamic.partition.mode=nonstrict", "spark.hadoop.hive.metastore.sasl.enabled=true",
		"spark.hadoop.hive.metastore.kerberos.principal=hive/localhost@KEEL.TEST",
		"spark.hadoop.yarn.resourcemanager.principal=keel@KEEL.TEST", // Hive's readers want one, to renew their tokens
		"spark.hadoop.hive.metastore.uris=thrift://localhost:"+server(t, "KEEL_TEST_HIVE2").Port())
	spark.Args = append(spark.Args, settings...)
	spark.Dir, spark.Stderr = folder, must(os.Create(filepath.Join(folder, "spark.log")))
	spark.Env = append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1",
		"JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -Djava.security.krb5.conf="+os.Getenv("KRB5_CONFIG"))
	statements, answers := must(spark.StdinPipe()), json.NewDecoder(must(spark.StdoutPipe()))
	check(t, spark.Start())
	t.Cleanup(func() { _, _ = statements.Close(), spark.Wait() })
	return func(t *testing.T, script string) (rows []string) {
		t.Helper()
		for statement := range strings.SplitSeq(script, ";\n") {
			var answer struct {
				Rows  [][]string
				Error string
			}
			check(t, json.NewEncoder(statements).Encode(statement))
			if err := answers.Decode(&answer); err != nil {
				t.Fatalf("Spark ended with %v:\n%s", err, must(os.ReadFile(filepath.Join(folder, "spark.log"))))
			} else if answer.Error != "" {
				t.Fatalf("Spark failed in %s: %s", statement, answer.Error)
			}
			rows = nil
			for _, row := range answer.Rows {
				rows = append(rows, strings.Join(row, "|"))
			}
		}
		slices.Sort(rows)
		return rows
	}
}
