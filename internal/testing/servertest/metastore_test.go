package servertest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/io/metastore"
)

func TestAMetastoreHoldsWhatAWarehouseDoes(t *testing.T) {
	steps := []string{
		"CREATE TABLE t (Id bigint, v string) USING parquet PARTITIONED BY (Day date, n int)",
		"INSERT INTO t VALUES (1, 'a', DATE'2024-01-02', 1), (2, 'b', NULL, 2), (3, 'c', DATE'2024-01-03', NULL)",
		"INSERT OVERWRITE t PARTITION (Day = '2024-01-02', n) VALUES (4, 'd', 7)",
		"ALTER TABLE t ADD PARTITION (Day = '2024-02-01', n = '01')",
		"INSERT INTO t PARTITION (Day = '2024-02-01', n = 2) VALUES (5, 'e')",
		"ALTER TABLE t ADD COLUMNS (w int); ANALYZE TABLE t COMPUTE STATISTICS FOR ALL COLUMNS",
		"ALTER TABLE t RENAME TO u; CREATE TABLE t STORED AS TEXTFILE PARTITIONED BY (v) AS SELECT Id, v FROM u",
		"INSERT OVERWRITE t VALUES (6, 'b'), (7, 'x/y=z 5%'), (8, 'a._COPYING_')",
		"ALTER TABLE t DROP PARTITION (v = 'c'); TRUNCATE TABLE t PARTITION (v = 'd'); MSCK REPAIR TABLE t SYNC PARTITIONS",
		"DROP TABLE t; ALTER TABLE u RENAME TO t; ALTER TABLE t DROP PARTITION (n = 2)",
		"CREATE VIEW w AS SELECT Id FROM t; CREATE OR REPLACE VIEW w AS SELECT max(Id) AS m FROM t",
		"INSERT OVERWRITE t SELECT m, 'z', 0, DATE'2024-03-01', 1 FROM w",
	}
	onEachMetastore(t, func(t *testing.T, e *frame.Engine, _ string) {
		own := newEngine(t, frame.WithSetting("spark.sql.warehouse.dir", t.TempDir()))
		for _, step := range steps {
			check(t, own.Exec(t.Context(), step))
			check(t, e.Exec(t.Context(), step))
			for _, query := range []string{"SELECT * FROM t", "SHOW PARTITIONS t", "DESCRIBE t"} {
				requireRows(t, rowsOf(t, e, query), rowsOf(t, own, query)...)
			}
		}
		requireRows(t, rowsOf(t, e, "SELECT * FROM t"), "4|z|0|2024-03-01|1")
		for statement, class := range map[string]string{
			"CREATE TABLE t (a int)":    "TABLE_OR_VIEW_ALREADY_EXISTS",
			"ALTER TABLE t RENAME TO w": "TABLE_OR_VIEW_ALREADY_EXISTS",
			"SELECT * FROM `t*`":        "TABLE_OR_VIEW_NOT_FOUND", "CREATE TABLE absent.t (a int)": "SCHEMA_NOT_FOUND",
			"CREATE DATABASE default": "SCHEMA_ALREADY_EXISTS", "SHOW TABLES IN absent": "SCHEMA_NOT_FOUND",
			"ALTER TABLE t ADD PARTITION (Day = '2024-03-01', n = 1)": "PARTITIONS_ALREADY_EXIST",
			"CREATE OR REPLACE TABLE t AS SELECT 1 a":                 "UNSUPPORTED_FEATURE",
			"ALTER TABLE t SET TBLPROPERTIES ('EXTERNAL' = 'TRUE')":   "UNSUPPORTED_FEATURE",
		} {
			requireError(t, e.Exec(t.Context(), statement), class)
		}
	})
}

func TestAMetastorePrunesNoPartitionThatAFilterWants(t *testing.T) {
	texts := []string{"'a'", "'A'", "'b/c'", `'q"'`, `'s\\'`, "'%'", "'é'", "'a.b'", "'a_b'", "'a '", "NULL"}
	numbers := []string{"-5", "0", "9", "10", "NULL"}
	onEachMetastore(t, func(t *testing.T, e *frame.Engine, outside string) {
		// A database may take 'a ' for 'a', so that one is only asked for.
		check(t, e.Exec(t.Context(), fmt.Sprintf(`CREATE TEMPORARY VIEW plain AS SELECT 1 AS v, s, n
			FROM (SELECT explode(array(%s)) s), (SELECT explode(array(%s)) n) WHERE s IS DISTINCT FROM 'a ';
			CREATE TABLE t USING csv PARTITIONED BY (s, n) AS TABLE plain;
			CREATE TABLE texts USING csv PARTITIONED BY (s) AS SELECT v, n, s FROM plain`,
			strings.Join(texts, ", "), strings.Join(numbers, ", "))))
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		term := func() string {
			column, values := "s", texts
			if random.IntN(2) == 0 {
				column, values = "n", numbers
			}
			operator := pick("=", "=", "<", "<=", ">", ">=", "<>", "<=>")
			return pick(column+operator+pick(values...), pick(values...)+operator+column,
				fmt.Sprintf("%s %s (%s, %s)", column, pick("IN", "IN", "NOT IN"), pick(values...), pick(values...)))
		}
		for range 40 {
			condition := pick(term(), term()+" AND "+term(), term()+" OR "+term())
			want := rowsOf(t, e, "SELECT s, n FROM plain WHERE "+condition)
			requireRows(t, rowsOf(t, e, "SELECT s, n FROM t WHERE "+condition), want...)
			requireRows(t, rowsOf(t, e, "SELECT s, n FROM texts WHERE "+condition), want...)
		}

		// Other programs spell one value in several ways.
		for i, folder := range []string{"d=2024-01-05/n=1/s=a", "d=2024-1-5/n=01/s=a", "d=2024-01-15/n=1/s=ab"} {
			must(e.Range(int64(i), int64(i+1)).Write(t.Context(), outside+"/"+folder))
		}
		check(t, e.Exec(t.Context(), `CREATE TABLE spelled (id bigint) PARTITIONED BY (d date, n int, s string)
			STORED AS PARQUET LOCATION '`+outside+"'; MSCK REPAIR TABLE spelled"))
		for _, condition := range []string{
			"d = '2024-01-05'", "d IN (DATE'2024-01-05', DATE'2024-01-06') AND n = 1", "d < '2024-01-06'", "s = 'a'",
			"n = 1 AND s <> 'ab'",
		} {
			requireRows(t, rowsOf(t, e, "SELECT id FROM spelled WHERE "+condition), "0", "1")
		}
	})
}

func TestOnlyAManagedTablesFilesGoWithIt(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, e *frame.Engine, outside string) {
		location := func(of string) (folder string) {
			for _, row := range rowsOf(t, e, "DESCRIBE "+of) {
				if rest, ok := strings.CutPrefix(row, "Location|"); ok {
					folder = strings.TrimSuffix(rest, "|")
				}
			}
			return folder
		}
		database := strings.Split(rowsOf(t, e, "SHOW CURRENT NAMESPACE")[0], "|")[1]
		within := location("DATABASE "+database) + "/within"
		check(t, e.Exec(t.Context(), fmt.Sprintf(`CREATE TABLE managed PARTITIONED BY (p) AS SELECT 1 v, 1 p;
			CREATE TABLE within LOCATION '%s' AS SELECT 2 v;
			CREATE TABLE far LOCATION '%s/t' TBLPROPERTIES ('external.table.purge' = 'true') AS SELECT 3 v;
			ALTER TABLE managed ADD PARTITION (p = 2) LOCATION '%[2]s/t'; ALTER TABLE managed DROP PARTITION (p = 2)`,
			within, outside)))
		check(t, e.Exec(t.Context(), "ALTER TABLE managed PARTITION (p = 1) SET LOCATION '"+within+"'"))
		requireRows(t, rowsOf(t, e, "TABLE managed"), "2|1")
		check(t, e.Exec(t.Context(), "ALTER TABLE managed DROP PARTITION (p = 1)"))
		requireError(t, e.Exec(t.Context(), "ALTER TABLE within RENAME TO backup; CREATE TABLE within (v int)"),
			"LOCATION_ALREADY_EXISTS")
		managed := location("EXTENDED managed")
		requireError(t, e.Exec(t.Context(), "DROP DATABASE "+database), "SCHEMA_NOT_EMPTY")
		check(t, e.Exec(t.Context(), "DROP DATABASE "+database+" CASCADE"))
		requireRows(t, rowsOf(t, e, "SELECT * FROM parquet.`"+within+"`"), "2")
		requireRows(t, rowsOf(t, e, "SELECT * FROM parquet.`"+outside+"/t`"), "3")
		requireError(t, e.Exec(t.Context(), "SELECT * FROM parquet.`"+managed+"`"), "PATH_NOT_FOUND")
	})
}

func TestAMetastoreTakesTheStatementsThatHiveShows(t *testing.T) {
	e, _ := metastoreEngine(t, plainMetastore(t))
	folder := t.TempDir()
	check(t, e.Exec(t.Context(), fmt.Sprintf(`INSERT OVERWRITE DIRECTORY '%s' USING parquet SELECT 1 v;
		INSERT OVERWRITE DIRECTORY '%[1]s/more' USING parquet SELECT 2 v;
		CREATE EXTERNAL TABLE t (v int) ROW FORMAT SERDE 'org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe'
		STORED AS INPUTFORMAT 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat'
		OUTPUTFORMAT 'org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat' LOCATION 'file:%[1]s'
		TBLPROPERTIES ('EXTERNAL' = 'TRUE', 'numRows' = '9', 'spark.sql.create.version' = '2.4.0',
			'bucketing_version' = '2')`,
		folder)))
	requireError(t, e.Exec(t.Context(), "TABLE t"), "recursiveFileLookup")
	check(t, e.Exec(t.Context(), "ALTER TABLE t SET SERDEPROPERTIES ('recursiveFileLookup' = 'true')"))
	requireRows(t, rowsOf(t, e, "TABLE t"), "1", "2")
}

func TestWritersRaceForTheSamePartitionsOfAMetastore(t *testing.T) {
	e, _ := metastoreEngine(t, plainMetastore(t))
	check(t, e.Exec(t.Context(), "CREATE TABLE t (v bigint) PARTITIONED BY (p bigint) STORED AS PARQUET"))
	var writers sync.WaitGroup
	for range 3 {
		writers.Go(func() {
			if err := e.Exec(t.Context(), "INSERT INTO t SELECT 1, id FROM range(4)"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	requireRows(t, rowsOf(t, e, "SELECT p, sum(v) FROM t GROUP BY p"), "0|3", "1|3", "2|3", "3|3")
}

// metastoreProxy returns the address of a proxy that drops the connection in place of the answer to the requests that
// loses picks.
func metastoreProxy(t *testing.T, to string, loses func(request string) bool) string {
	t.Helper()
	relay := func(client, server net.Conn) {
		defer client.Close()
		var isLosing atomic.Bool
		go func() {
			defer server.Close()
			for request := make([]byte, 1<<20); ; {
				n, err := client.Read(request)
				if err != nil {
					return
				}
				isLosing.Store(loses(string(request[:n])))
				_, _ = server.Write(request[:n])
			}
		}()
		for answer := make([]byte, 1<<20); ; {
			n, err := io.ReadAtLeast(server, answer, 1)
			if err != nil || isLosing.Load() {
				return
			}
			_, _ = client.Write(answer[:n])
		}
	}
	listener := listen(t, func(client net.Conn) {
		go relay(client, must(net.Dial("tcp", strings.TrimPrefix(to, "thrift://"))))
	})
	return "thrift://" + listener.Addr().String()
}

func TestAMetastoreThatLosesAnswers(t *testing.T) {
	address := plainMetastore(t)
	direct, database := metastoreEngine(t, address)
	check(t, direct.Exec(t.Context(), "CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 v, 1 p"))
	through := func(loses func(string) bool) (*frame.Engine, string) {
		proxy := metastoreProxy(t, address, loses)
		e := newEngine(t, frame.WithCatalog(metastore.New(proxy)))
		check(t, e.Exec(t.Context(), "USE "+database))
		return e, strings.TrimPrefix(proxy, "thrift://")
	}

	var requests atomic.Int64
	e, _ := through(func(string) bool { return requests.Add(1)%4 == 0 })
	check(t, e.Exec(t.Context(), "INSERT INTO t VALUES (2, 2); INSERT OVERWRITE t PARTITION (p = 1) VALUES (3)"))
	requireRows(t, rowsOf(t, e, "SELECT * FROM t"), "2|2", "3|1")

	// The table was made, so its files must stay.
	e, server := through(func(request string) bool { return strings.Contains(request, "create_table") })
	requireError(t, e.Exec(t.Context(), "CREATE TABLE made AS SELECT 4 v"), server, "may have been made")
	requireRows(t, rowsOf(t, direct, "SELECT * FROM made"), "4")

	// The server is gone by the time that the files are ready.
	e, server = through(func(request string) bool { return strings.Contains(request, "get_partition_by_name") })
	requireError(t, e.Exec(t.Context(), "INSERT INTO t VALUES (5, 1)"), "METASTORE_UNREACHABLE", server)
	requireRows(t, rowsOf(t, direct, "SELECT * FROM t"), "2|2", "3|1")

	dead := metastoreProxy(t, address, func(string) bool { return true })
	e = newEngine(t, frame.WithCatalog(metastore.New(dead+", "+address)))
	requireRows(t, rowsOf(t, e, "SELECT * FROM "+database+".made"), "4")
}

func TestLoggingInToAMetastore(t *testing.T) {
	site, kdc := secureMetastore(t), useKerberos(t)
	try := func(address string, pairs ...string) error {
		e := newEngine(t, append(hdfsOptions(pairs...), frame.WithCatalog(metastore.New(address)))...)
		return e.Exec(t.Context(), "SHOW DATABASES")
	}
	address := "thrift://localhost:" + server(t, "KEEL_TEST_HIVE2").Port()
	const sasl = "spark.hadoop.hive.metastore.sasl.enabled=true"
	const principal = "spark.hadoop.hive.metastore.kerberos.principal="
	check(t, try(address, sasl, principal+"hive/_HOST@KEEL.TEST"))
	requireError(t, try(address), "localhost", "If it uses Kerberos")
	requireError(t, try(address, sasl, principal+"hdfs/_HOST@KEEL.TEST"), "KERBEROS_FAILED", "hdfs/localhost")
	requireError(t, try(site, "spark.hadoop.hive.metastore.uris="+address), "started with the metastore")

	t.Setenv("KRB5CCNAME", filepath.Join(t.TempDir(), "absent"))
	requireError(t, try(site), "KERBEROS_FAILED", "kinit")
	check(t, try(site, "spark.kerberos.principal=keel@KEEL.TEST", "spark.kerberos.keytab="+kdc+"/keel.keytab"))
}

func TestTheCatalogStaysLocalBesideHadoopsConfiguration(t *testing.T) {
	site, root, local := secureMetastore(t), useHDFS(t), t.TempDir()
	check(t, os.CopyFS(local+"/conf", os.DirFS(os.Getenv("HADOOP_CONF_DIR"))))
	check(t, os.WriteFile(local+"/conf/hive-site.xml", must(os.ReadFile(site)), 0o600))
	t.Setenv("HADOOP_CONF_DIR", local+"/conf")
	shared, database := metastoreEngine(t, site)
	e := hdfsEngine(t, "spark.sql.warehouse.dir=file:"+local+"/warehouse")
	requireError(t, e.Exec(t.Context(), "DROP DATABASE "+database), "SCHEMA_NOT_FOUND")

	// A table stays where it was made, whatever bare paths come to mean.
	for i, e := range []*frame.Engine{e, shared} {
		here, there := fmt.Sprint(local, "/t", i), fmt.Sprint(strings.TrimPrefix(root, "hdfs://keel"), "/t", i)
		check(t, e.Exec(t.Context(), fmt.Sprintf(`CREATE TABLE here PARTITIONED BY (p) LOCATION '%s' AS SELECT 1 v, 1 p;
			SET spark.hadoop.fs.defaultFS=hdfs://keel;
			CREATE TABLE there LOCATION '%s' AS SELECT 2 v; INSERT INTO here VALUES (3, 2);
			ALTER TABLE here ADD PARTITION (p = 3) LOCATION '%[2]s'; MSCK REPAIR TABLE here SYNC PARTITIONS`, here, there)))
		requireRows(t, rowsOf(t, e, "TABLE here"), "1|1", "3|2", "2|3")
		check(t, e.Exec(t.Context(), "INSERT OVERWRITE LOCAL DIRECTORY '"+here+"-copy' USING parquet TABLE there"))
		requireError(t, e.Exec(t.Context(), "INSERT OVERWRITE LOCAL DIRECTORY '"+root+"' USING parquet TABLE there"), "LOCAL")
		check(t, e.Reset("spark.hadoop.fs.defaultFS"))
		requireRows(t, rowsOf(t, e, "SELECT v FROM parquet.`"+here+"-copy`"), "2")
		requireRows(t, rowsOf(t, e, "SELECT v FROM parquet.`"+here+"`"), "1", "3")
		requireRows(t, rowsOf(t, e, "TABLE there UNION ALL SELECT * FROM parquet.`hdfs:"+there+"`"), "2", "2")
	}
	check(t, e.Set("spark.hadoop.hive.metastore.uris", os.Getenv("KEEL_TEST_HIVE2")))
	requireError(t, e.Exec(t.Context(), "DROP TABLE here"), "--metastore")
}

func TestAMetastoreTakesAlterationsAndLoads(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, e *frame.Engine, outside string) {
		check(t, e.Exec(t.Context(), `CREATE TABLE t (id int, v string COMMENT 'old')
				PARTITIONED BY (day int) STORED AS parquet;
			INSERT OVERWRITE DIRECTORY '`+outside+`/new' USING parquet SELECT 1 AS id, 'a' AS v;
			LOAD DATA INPATH '`+outside+`/new' INTO TABLE t PARTITION (day = 1);
			ALTER TABLE t PARTITION (day = 1) RENAME TO PARTITION (day = 2);
			ALTER TABLE t CHANGE COLUMN id id int COMMENT 'the key';
			ALTER TABLE t ALTER COLUMN v SET DEFAULT 'none';
			INSERT INTO t (id, day) VALUES (2, 1);
			COMMENT ON TABLE t IS 'of days';
			CREATE VIEW w WITH SCHEMA BINDING AS SELECT id FROM t;
			ALTER VIEW w AS SELECT * FROM t;
			ALTER VIEW w WITH SCHEMA EVOLUTION;
			ALTER TABLE t ADD COLUMNS (more int);
			ALTER DATABASE IDENTIFIER(current_database()) SET DBPROPERTIES (team = 'data')`))
		requireRows(t, rowsOf(t, e, "SELECT * FROM w"), "1|a|NULL|2", "2|none|NULL|1")
		check(t, e.Exec(t.Context(), "ALTER VIEW w WITH SCHEMA BINDING; ALTER TABLE t ADD COLUMNS (unseen int)"))
		requireRows(t, rowsOf(t, e, "SELECT * FROM w"), "1|a|NULL|2", "2|none|NULL|1")
		for statement, row := range map[string]string{
			"DESCRIBE t": "id|int|the key", "DESCRIBE t v": "comment|old", "DESCRIBE EXTENDED t": "Comment|of days|",
			"DESCRIBE DATABASE EXTENDED IDENTIFIER(current_database())": "Properties|[team=data]",
		} {
			if rows := rowsOf(t, e, statement); !slices.Contains(rows, row) {
				t.Errorf("%s lacks %s: %q", statement, row, rows)
			}
		}
		const database = "DATABASE IDENTIFIER(current_database())"
		for statement, end := range map[string]string{
			"COMMENT ON " + database + " IS 'of a team'":                  "|of a team",
			"ALTER " + database + " SET LOCATION '" + outside + "/later'": "/later",
		} {
			err := e.Exec(t.Context(), statement)
			isShown := slices.ContainsFunc(rowsOf(t, e, "DESCRIBE "+database), func(row string) bool {
				return strings.HasSuffix(row, end)
			})
			if isShown != (err == nil) {
				t.Errorf("%s gave %v, and that it shows is %t", statement, err, isShown)
			}
		}
	})
}
