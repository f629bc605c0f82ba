package servertest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// Spark makes one table and Keel the other. Each then changes both, through the metastore and on HDFS.
func TestSparkAndKeelContinueEachOthersDeltaTables(t *testing.T) {
	e, database := metastoreEngine(t, secureMetastore(t))
	if testing.Short() {
		t.Skip("Spark takes long to start")
	}
	folder := must(exec.Command("../../../tools/servers/jars", "io.delta:delta-spark_4.1_2.13:4.4.1").Output())
	// Spark has its own versions of the libraries that Delta depends on.
	var jars []string
	for _, pattern := range []string{"/delta-*", "/unitycatalog-*"} {
		jars = append(jars, must(filepath.Glob(strings.TrimSpace(string(folder))+pattern))...)
	}
	spark := startSpark(t, "spark.driver.extraClassPath="+strings.Join(jars, ":"),
		"spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension", "spark.databricks.delta.snapshotPartitions=1",
		"spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
		"spark.sql.codegen.wholeStage=false")
	const create = `CREATE TABLE %[1]s (id BIGINT, s STRUCT<n: BIGINT, at: TIMESTAMP>, p STRING) USING delta
		PARTITIONED BY (p) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', 'delta.checkpointInterval' = '5',
			'delta.enableDeletionVectors' = 'true', %[2]s);
		INSERT INTO %[1]s SELECT id, named_struct('n', id, 'at', TIMESTAMP'2024-05-01 01:02:03.456789'), 'p ' || id %% 2
		FROM range(0, 8, 1, 1)`
	spark(t, "USE "+database+";\n"+
		fmt.Sprintf(create, "theirs", "'delta.columnMapping.mode' = 'id', 'delta.checkpointPolicy' = 'v2'"))
	check(t, e.Exec(t.Context(),
		fmt.Sprintf(create, "ours", "'delta.columnMapping.mode' = 'name', 'delta.enableInCommitTimestamps' = 'true'")))
	for _, name := range []string{"theirs", "ours"} {
		on := func(script string) string { return strings.ReplaceAll(script, "{t}", name) }
		spark(t, on("DELETE FROM {t} WHERE id IN (2, 3)")) // by deletion vectors
		check(t, e.Exec(t.Context(), on(`ALTER TABLE {t} RENAME COLUMN s.n TO m;
			MERGE INTO {t} t USING (VALUES 0, 2, 4, 6 AS v(id)) v ON t.id = v.id
			WHEN MATCHED AND v.id = 0 THEN DELETE WHEN MATCHED AND v.id = 4 THEN UPDATE SET p = NULL
			WHEN MATCHED THEN UPDATE SET s = named_struct('m', 60, 'at', s.at) WHEN NOT MATCHED THEN INSERT (id) VALUES (v.id);
			OPTIMIZE {t}`)))
		changes := on("SELECT _change_type, id, s.m, p FROM table_changes('{t}', 4, 4)")
		want := []string{"delete|0|0|p 0", "insert|2|NULL|NULL", "update_postimage|4|4|NULL", "update_postimage|6|60|p 0",
			"update_preimage|4|4|p 0", "update_preimage|6|6|p 0"}
		requireRows(t, spark(t, changes), want...)

		// Spark starts from Keel's checkpoint, and skips files by Keel's statistics.
		rows := on("SELECT id, s.m, p FROM {t} WHERE s.at = TIMESTAMP'2024-05-01 01:02:03.456789' OR s IS NULL")
		want = []string{"1|1|p 1", "2|NULL|NULL", "4|4|NULL", "5|5|p 1", "6|60|p 0"}
		requireRows(t, spark(t, on("DELETE FROM {t} WHERE s.m = 7;\n")+rows), want...)
		requireRows(t, rowsOf(t, e, rows), want...)
	}
}

func TestDeltaWritersRaceOnS3AndHDFS(t *testing.T) {
	t.Run("S3", func(t *testing.T) {
		store, root := newStore(t, healthy)
		raceOnDelta(t, root, func() *frame.Engine { return engineOn(t, store) })
	})
	t.Run("HDFS", func(t *testing.T) {
		raceOnDelta(t, useHDFS(t), func() *frame.Engine { return hdfsEngine(t) })
	})
}

// raceOnDelta has three writers append, and merge sequenced changes of one row. The last of those must win.
func raceOnDelta(t *testing.T, root string, startEngine func() *frame.Engine) {
	e, name := startEngine(), "delta.`"+root+"/lake`"
	check(t, e.Exec(t.Context(), "CREATE TABLE "+name+" USING delta AS SELECT 0 AS id, 0 AS n"))
	var racers sync.WaitGroup
	for writer, own := range []*frame.Engine{e, startEngine(), startEngine()} {
		racers.Go(func() {
			for round := range 3 {
				err := own.Exec(t.Context(), fmt.Sprintf(`INSERT INTO %[1]s VALUES (%[2]d, 1);
					APPLY CHANGES INTO %[1]s FROM (SELECT 0 AS id, %[2]d AS n) OPTIONS (key 'id', upsert true, sequenceColumn 'n')`,
					name, 1+3*round+writer))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	racers.Wait()
	must(e.DeltaTable(root+"/lake").VacuumWith(t.Context(), table.Vacuum{Retain: new(time.Duration(0)), Force: true}))
	requireRows(t, rowsOf(t, e, "SELECT count(*), sum(id), max(n) FROM "+name), "10|45|9")
}
