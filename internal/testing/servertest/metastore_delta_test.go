package servertest

import (
	"testing"

	"github.com/keel/keel/frame"
)

func TestAMetastoreLeavesADeltaTableToItsLog(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, e *frame.Engine, outside string) {
		run := func(script string) { t.Helper(); check(t, e.Exec(t.Context(), script)) }
		byPath := "delta.`" + outside + "/t`"
		run(`CREATE TABLE t USING delta PARTITIONED BY (p) LOCATION '` + outside + `/t' AS SELECT 'a' AS p, 1 AS Id;
			ALTER TABLE ` + byPath + ` ADD COLUMN v string;
			INSERT INTO t PARTITION (p = 'b') VALUES (2, 'x');
			UPDATE t SET v = 'y' WHERE id = 1;
			ALTER TABLE t SET TBLPROPERTIES ('team' = 'north')`)
		requireRows(t, rowsOf(t, e, "SELECT * FROM t"), "a|1|y", "b|2|x")
		run("DROP TABLE t")
		requireRows(t, rowsOf(t, e, "SHOW TBLPROPERTIES "+byPath+" ('team')"), "team|north")

		run(`CREATE TABLE managed USING delta AS SELECT id FROM ` + byPath + `;
			CREATE OR REPLACE TABLE managed USING delta AS SELECT max(id) * 10 AS n FROM managed;
			ALTER TABLE managed RENAME TO renamed`)
		requireRows(t, rowsOf(t, e, "SELECT * FROM renamed, renamed VERSION AS OF 0 AS old"), "20|1", "20|2")
		run("DROP TABLE renamed; CREATE TABLE renamed (n int) USING delta")
		requireRows(t, rowsOf(t, e, "SELECT version FROM (DESCRIBE HISTORY renamed)"), "0")
	})
}
