package frame_test

import (
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/testing/testkit"
)

// withAFaultAtEachStep runs a statement on a new table and a file to load, until no operation of the store fails.
// The table has the id 1 on day 1 and 2 on day 2, and the file has the id 3.
func withAFaultAtEachStep(t *testing.T, statement string, check func(err error, rows []string, isFileLeft bool)) {
	for step, isWhole := int64(1), false; !isWhole; step++ {
		folder := filepath.ToSlash(t.TempDir())
		var untilFailure atomic.Int64
		untilFailure.Store(1 << 40)
		engine := succeed(frame.NewEngine(frame.WithThreads(1), frame.WithStore("", testkit.Breaking(&untilFailure, false)),
			frame.WithSetting("spark.sql.warehouse.dir", folder+"/warehouse"), frame.WithSetting("new", folder+"/new")))(t)
		if err := engine.Exec(t.Context(), `CREATE TABLE t (id int) STORED AS parquet PARTITIONED BY (day int);
			INSERT INTO t VALUES (1, 1), (2, 2);
			INSERT OVERWRITE DIRECTORY '${new}' USING parquet SELECT 3 AS id`); err != nil {
			t.Fatal(err)
		}
		untilFailure.Store(step)
		err := engine.Exec(t.Context(), statement)
		isWhole = untilFailure.Swap(1<<40) > 0
		if isWhole && err != nil {
			t.Fatal(err)
		}
		rows := rowsAs[string](t, engine.SQL("SELECT id || '@' || day FROM t ORDER BY id"))
		check(err, rows, len(succeed(filepath.Glob(folder+"/new/*.parquet"))(t)) == 1)
		_ = engine.Close()
	}
}

func TestAFailedLoadLosesNoRow(t *testing.T) {
	const load = "LOAD DATA INPATH '${new}' OVERWRITE INTO TABLE t PARTITION (day = 1)"
	withAFaultAtEachStep(t, load, func(err error, rows []string, isFileLeft bool) {
		isLoaded, isAsBefore := slices.Equal(rows, []string{"2@2", "3@1"}), slices.Equal(rows, []string{"1@1", "2@2"})
		wasCommitted := err == nil || fault.HasClass(err, "COMMIT_INTERRUPTED")
		if wasCommitted && !isLoaded || !wasCommitted && !isAsBefore || err != nil && !isFileLeft {
			t.Errorf("after %v the rows are %v, and that the file is left is %t", err, rows, isFileLeft)
		}
	})
}

func TestAFailedRenamingOfAPartitionLosesNoRow(t *testing.T) {
	const rename = "ALTER TABLE t PARTITION (day = 1) RENAME TO PARTITION (day = 7)"
	withAFaultAtEachStep(t, rename, func(err error, rows []string, _ bool) {
		if !slices.Equal(rows, []string{"1@7", "2@2"}) && (err == nil || !slices.Equal(rows, []string{"1@1", "2@2"})) {
			t.Errorf("after %v the rows are %v", err, rows)
		}
	})
}
