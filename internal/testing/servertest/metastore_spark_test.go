package servertest

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/keel/keel/frame"
)

// sides is Keel and Spark, in one database of a metastore that asks for Kerberos.
type sides struct {
	*testing.T
	keel     *frame.Engine
	runSpark func(*testing.T, string) []string
	database string
}

func (s sides) spark(script string) []string { s.Helper(); return s.runSpark(s.T, script) }
func (s sides) run(script string)            { s.Helper(); check(s.T, s.keel.Exec(s.Context(), script)) }

// agree requires both to give the rows of a query, or if none are given, the same ones.
func (s sides) agree(query string, want ...string) {
	s.Helper()
	bySpark := s.spark(query)
	if want != nil {
		requireRows(s.T, bySpark, want...)
	} else if len(bySpark) == 0 {
		s.Fatalf("%s gives no rows", query)
	}
	requireRows(s.T, rowsOf(s.T, s.keel, query), bySpark...)
}

// Spark takes long to start, so these share one.
func TestSparkAndKeelShareAMetastore(t *testing.T) {
	site := secureMetastore(t)
	spark := startSpark(t)
	for name, test := range map[string]func(sides){
		"a nightly script": nightlyScript, "buckets": sharedBuckets, "Keel's tables": keelsTables,
		"Spark's tables": sparksTables, "refusals": refusedTables,
	} {
		t.Run(name, func(t *testing.T) {
			e, database := metastoreEngine(t, site)
			spark(t, "USE "+database)
			test(sides{t, e, spark, database})
		})
	}
}

func nightlyScript(s sides) {
	s.spark(`CREATE TABLE payments (account bigint, amount decimal(9,2)) PARTITIONED BY (day string) STORED AS ORC;
		INSERT INTO payments SELECT if(id % 10 < 7, 1, id % 5000), id % 997 / 4,
			'2024-05-0' || (id % 3 + 1) FROM range(60000);
		CREATE TABLE accounts USING parquet AS SELECT id AS Id, 's' || id % 4 AS Segment FROM range(4000)`)
	script := strings.ReplaceAll(string(must(os.ReadFile("testdata/nightly.sql"))), "${database}", s.database)
	s.spark(strings.ReplaceAll(script, "${target}", "by_spark"))
	check(s.T, s.keel.Set("spark.sql.autoBroadcastJoinThreshold", "-1"))
	for range 2 { // as on the night after a failure
		s.run(strings.ReplaceAll(script, "${target}", "by_keel"))
	}
	s.agree("SELECT * FROM by_keel", s.spark("SELECT * FROM by_spark")...)
	s.agree("SHOW PARTITIONS by_keel", "day=2024-05-02", "day=2024-05-03")
	if details := strings.Join(s.spark("DESCRIBE EXTENDED by_keel"), "\n"); !strings.Contains(details, "bytes, 10 rows") {
		s.Errorf("Spark does not see the statistics:\n%s", details)
	}
}

func sharedBuckets(s sides) {
	const create = `CREATE TABLE %s USING %s PARTITIONED BY (p) CLUSTERED BY (k, name) SORTED BY (k) INTO 4 BUCKETS
		AS SELECT nullif(id %% 300, 7) AS k, 'n' || id %% 3 AS name, id AS v, id %% 2 AS p FROM range(%d)`
	s.spark(fmt.Sprintf(create, "a", "parquet", 900) + ";\n" + fmt.Sprintf(create, "b", "orc", 600))
	s.run(fmt.Sprintf(create, "c", "parquet", 300) + "; INSERT INTO b SELECT * FROM c")
	s.spark("REFRESH TABLE b")
	check(s.T, s.keel.Set("spark.sql.autoBroadcastJoinThreshold", "-1"))
	// Each of the 299 keys that are not null has one name, and is in a three times, in b three times and in c once.
	for join, rows := range map[string]int{"a JOIN b": 299 * 9, "a JOIN c": 299 * 3, "b JOIN c": 299 * 3} {
		query := "SELECT count(*) FROM " + join + " USING (k, name)"
		s.agree(query, fmt.Sprint(rows))
		if plan := s.spark("EXPLAIN " + query)[0]; strings.Contains(plan, "hashpartitioning") {
			s.Errorf("Spark shuffles:\n%s", plan)
		}
		plan := rowsOf(s.T, s.keel, "EXPLAIN ANALYZE "+query)[0]
		if !strings.Contains(plan, "4 buckets") || strings.Contains(plan, "Exchange") {
			s.Errorf("Keel shuffles:\n%s", plan)
		}
	}
	// Spark reads only the bucket that it expects a key in.
	s.run("CREATE TABLE one USING parquet CLUSTERED BY (k) INTO 16 BUCKETS AS SELECT 'k' || id AS k FROM range(100)")
	s.agree("SELECT * FROM one WHERE k IN ('k3', 'k50', 'k99')", "k3", "k50", "k99")
}

func keelsTables(s sides) {
	const (
		columns = `(Id bigint COMMENT 'the key', price decimal(9,2), name varchar(8), code char(3), at timestamp)`
		rows    = `VALUES (1, 1.50, 'a,"b', 'x', TIMESTAMP'2024-02-29 10:00:00.5', 'b/c'), (2, NULL, NULL, NULL, NULL, 'd')`
	)
	want := []string{`1|1.50|a,"b|x  |2024-02-29 10:00:00.5|b/c`, "2|NULL|NULL|NULL|NULL|d"}
	for i, format := range []string{
		"USING parquet", "USING orc", "USING csv", "USING json", "STORED AS PARQUET", "STORED AS ORC", "STORED AS AVRO",
		"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' STORED AS TEXTFILE",
	} {
		s.run(fmt.Sprintf("CREATE TABLE t%d %s %s PARTITIONED BY (Part string); INSERT INTO t%[1]d %[4]s",
			i, columns, format, rows))
		s.agree(fmt.Sprintf("SELECT * FROM t%d", i), want...)
	}
	s.run("CREATE TABLE narrow (s string) USING csv; INSERT INTO narrow VALUES (''), (NULL), ('a')")
	s.agree("SELECT count(*), count(s) FROM narrow", "3|1")
	requireError(s.T, s.keel.Exec(s.Context(), `INSERT INTO narrow VALUES ('a\nb')`), "multiLine")
	s.run(`CREATE TABLE records STORED AS AVRO AS SELECT 1Y AS b, DATE'2024-02-29' AS d,
		named_struct('X', named_struct('y', 1), 'z', array(named_struct('w', 2.5))) AS s,
		map('k', named_struct('v', 3)) AS m`)
	s.agree("SELECT b, d, s.x.y, s.z[0].w, m['k'].v FROM records", "1|2024-02-29|1|2.5|3")
	s.run(`ALTER TABLE t0 ADD COLUMNS (local date); ALTER TABLE t0 RENAME TO renamed;
		INSERT INTO renamed (Id, local, Part) VALUES (3, DATE'2024-01-01', 'new');
		CREATE VIEW late (n) AS SELECT Id + 1 FROM renamed WHERE local IS NOT NULL`)
	s.agree("SELECT Id, Part FROM renamed", "1|b/c", "2|d", "3|new")
	s.agree("SELECT n FROM late", "4")
	s.run(`CREATE TABLE nested USING parquet AS SELECT map('k', array(named_struct('Odd Name', 1))) AS m,
		INTERVAL '1' DAY AS i;
		ANALYZE TABLE t4 COMPUTE STATISTICS FOR ALL COLUMNS`)
	s.agree("SELECT m['k'][0].`Odd Name`, cast(i AS int) FROM nested", "1|1")
	s.spark("REFRESH TABLE t4")
	s.agree("SELECT count(*) FROM t4 JOIN t5 USING (Id) WHERE t4.price > 1 AND t4.at IS NOT NULL", "1")
	if details := s.spark("DESCRIBE EXTENDED t4 price"); !strings.Contains(strings.Join(details, " "), "max|1.50") {
		s.Errorf("Spark does not see the statistics: %q", details)
	}
	s.run("INSERT INTO t4 SELECT * FROM t5")
	if details := strings.Join(s.spark("DESCRIBE EXTENDED t4"), " "); strings.Contains(details, "2 rows") {
		s.Errorf("the statistics outlived the files: %s", details)
	}
}

func sparksTables(s sides) {
	s.spark(`CREATE TABLE events (Id int, tags map<string,array<int>>) PARTITIONED BY (day date, n int) STORED AS TEXTFILE;
		INSERT INTO events VALUES (1, map('a', array(1, 2)), DATE'2024-01-01', 1), (2, NULL, DATE'2024-01-02', 2);
		CREATE TABLE words (w string, v string) USING csv;
		INSERT INTO words VALUES ('name', 'value'), ('a;b', 'c"d'), ('Total', '3'), ('', 'x');
		CREATE TABLE bounded (s struct<v:varchar(10)>) STORED AS ORC;
		CREATE TABLE old (id int, at timestamp) STORED AS AVRO;
		INSERT INTO old VALUES (1, TIMESTAMP'2024-01-01 10:00:00');
		CREATE TABLE filled (id int, v int DEFAULT 5) USING parquet;
		INSERT INTO filled (id) VALUES (1);
		ANALYZE TABLE filled COMPUTE STATISTICS FOR ALL COLUMNS;
		CREATE VIEW recent AS SELECT Id FROM events WHERE day > '2024-01-01'`)
	for _, query := range []string{
		"SELECT * FROM events", "SELECT * FROM words", "SELECT * FROM old", "SELECT * FROM filled", "SELECT * FROM recent",
		"SHOW PARTITIONS events", "SHOW COLUMNS IN events",
	} {
		s.agree(query)
	}
	if details := rowsOf(s.T, s.keel, "DESCRIBE EXTENDED filled v"); !strings.Contains(fmt.Sprint(details), "max|5") {
		s.Errorf("Keel does not see the statistics: %q", details)
	}
	s.run(`ALTER TABLE bounded ADD COLUMNS (z int); ALTER TABLE events ADD COLUMNS (Extra string);
		ALTER TABLE events SET TBLPROPERTIES ('team' = 'x');
		INSERT OVERWRITE events PARTITION (day = '2024-01-01', n) VALUES (3, NULL, 'e', 1);
		INSERT INTO filled (id) VALUES (2)`)
	s.spark("REFRESH TABLE events;\nREFRESH TABLE filled")
	s.agree("SELECT Id, Extra FROM events", "2|NULL", "3|e")
	s.agree("SELECT * FROM filled", "1|5", "2|5")
	s.agree("SHOW TBLPROPERTIES events ('team')", "team|x")

	s.run(fmt.Sprintf(`INSERT OVERWRITE DIRECTORY 'hdfs:/tmp/%s' USING parquet SELECT id FROM range(3);
		CREATE TABLE days (id bigint) USING parquet PARTITIONED BY (Day int); INSERT INTO days VALUES (7, 1), (8, 2);
		ALTER TABLE days PARTITION (day = 1) SET LOCATION 'hdfs:/tmp/%[1]s';
		ANALYZE TABLE days PARTITION (day = 1) COMPUTE STATISTICS`, s.database))
	s.agree("SELECT * FROM days", "0|1", "1|1", "2|1", "8|2")
	if details := s.spark("DESCRIBE EXTENDED days PARTITION (day = 1)"); !strings.Contains(fmt.Sprint(details), "3 rows") {
		s.Errorf("Spark does not see the statistics: %q", details)
	}
}

func refusedTables(s sides) {
	s.spark(`CREATE TABLE acid (id int) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC
			TBLPROPERTIES ('transactional' = 'true');
		CREATE TABLE hashed (id int) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS ORC;
		CREATE TABLE padded (a array<char(3)>) USING parquet;
		CREATE TABLE sequence (id int) STORED AS SEQUENCEFILE;
		CREATE TABLE filled USING parquet AS SELECT 1 AS id;
		ALTER TABLE filled ADD COLUMNS (v int DEFAULT 5);
		CREATE TABLE mixed (a int, b int) PARTITIONED BY (p int) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',';
		INSERT INTO mixed VALUES (1, 2, 1);
		ALTER TABLE mixed SET SERDEPROPERTIES ('field.delim' = '|');
		INSERT INTO mixed VALUES (3, 4, 2)`)
	for statement, reason := range map[string]string{
		"SELECT * FROM acid": "transactional", "INSERT INTO acid VALUES (1)": "transactional",
		"DROP TABLE acid": "transactional", "DROP DATABASE " + s.database + " CASCADE": "Keel does not support dropping",
		"INSERT INTO hashed VALUES (1)": "Hive's hash", "SELECT * FROM sequence": "SequenceFileInputFormat",
		"SELECT * FROM padded": "char(3)",
		"SELECT * FROM filled": "DEFAULT", "SELECT * FROM mixed": "p=1", "INSERT INTO mixed VALUES (5, 6, 1)": "p=1",
	} {
		requireError(s.T, s.keel.Exec(s.Context(), statement), "UNSUPPORTED_FEATURE", reason)
	}
	s.agree("SELECT * FROM mixed WHERE p = 2", "3|4|2")
	s.run("DROP TABLE sequence; INSERT OVERWRITE mixed VALUES (7, 8, 1)")
	s.spark("REFRESH TABLE mixed")
	s.agree("SELECT * FROM mixed", "3|4|2", "7|8|1")
}
