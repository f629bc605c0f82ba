package servertest

import (
	"testing"

	"github.com/keel/keel/frame"
)

func TestACheckLeavesAMetastoreAsItWas(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, e *frame.Engine, _ string) {
		check(t, e.Exec(t.Context(), `CREATE TABLE t (id int) PARTITIONED BY (p string) STORED AS ORC;
			INSERT INTO t VALUES (1, 'a'), (2, 'b')`))
		refusals, err := e.Check(t.Context(), `ALTER TABLE t DROP PARTITION (p = 'a');
			ALTER TABLE t ADD PARTITION (p = 'c');
			ALTER TABLE t ADD COLUMNS (note string);
			INSERT OVERWRITE t SELECT id, note, p FROM t;
			CREATE DATABASE only_checked;
			CREATE TABLE only_checked.copy USING parquet PARTITIONED BY (p) AS SELECT * FROM t;
			CREATE VIEW v AS SELECT note FROM only_checked.copy;
			ALTER TABLE t RENAME TO u;
			SELECT * FROM u, v;
			TRUNCATE TABLE u;
			DROP TABLE u;
			CREATE TABLE t USING parquet AS SELECT 1 AS other;
			SELECT id FROM t;
			DROP DATABASE only_checked CASCADE;
			SELECT * FROM v`)
		check(t, err)
		if len(refusals) != 2 || refusals[0].Line != 13 || refusals[1].Line != 15 {
			t.Errorf("got %v, want refusals of lines 13 and 15", refusals)
		}
		requireRows(t, rowsOf(t, e, "SELECT * FROM t"), "1|a", "2|b")
		requireRows(t, rowsOf(t, e, "SHOW PARTITIONS t"), "p=a", "p=b")
		requireRows(t, rowsOf(t, e, "SHOW DATABASES LIKE 'only_checked'"))
		requireRows(t, rowsOf(t, e, "SHOW VIEWS"))
	})
}
