package delta_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/table"
)

// set is a change of the row with the id 1.
func set(options string, n, seq int) string {
	return fmt.Sprintf("APPLY CHANGES INTO {t} FROM (SELECT 1 AS id, %d AS n, %d AS seq) "+
		"OPTIONS (upsert true, sequenceColumn 'seq', %s);", n, seq, options)
}

func TestAFeedChecksItsKeyAndItsBatch(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta AS VALUES (1, 1), (2, 2), (2, 3) AS v(id, n)")
	apply := func(options, rows string) string {
		return "APPLY CHANGES INTO {t} FROM (VALUES " + rows + " AS v(op, id, n)) OPTIONS (opColumn 'op'" + options + ")"
	}
	d.refuses(apply("", "('U', 1, 5)"), "--key")
	d.refuses(apply(", key 'id'", "('U', 2, 5)"), "several rows of each of these: id=2")
	d.refuses(apply(", key 'id'", "('U', 3, 5)"), "keys that the table lacks")
	d.refuses(apply(", key 'id'", "('I', 1, 5)"), "keys that the table has")
	d.refuses(apply(", key 'id'", "('I', NULL, 5)"), "never null")
	d.run(apply(", key 'id', dryRun true", "('D', 1, 5)"))
	for range 2 {
		d.run(apply(", key 'id', batchId 'b'", "('I', 3, 5)"))
	}
	d.holds("{1, 1} {2, 2} {2, 3} {3, 5}")
	d.refuses(apply(", key 'id', batchId 'b'", "('I', 4, 5)"), "version 1 of")
	d.run("RESTORE {t} TO VERSION AS OF 0;" + apply(", key 'id', batchId 'b'", "('I', 4, 5)"))
	d.holds("{1, 1} {2, 2} {2, 3} {4, 5}")
}

func TestSequencesHoldOnlyForTheRowsThatHadThem(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta AS SELECT 1 AS id, 0 AS n")
	d.run(set("key 'id'", 5, 5) + "INSERT OVERWRITE {t} SELECT id, n + 1 FROM {t};" + set("key 'id'", 4, 4))
	d.holds("{1, 6}")
	d.refuses(set("key 'n'", 7, 7), "by the key (id), and not (n)")
	d.run("INSERT OVERWRITE {t} VALUES (1, 0);" + set("key 'id'", 4, 4))
	d.holds("{1, 4}")

	d.commitByHand(`{"commitInfo":{"operation":"RESTORE","engineInfo":"Apache-Spark/4.1.0 Delta-Lake/4.1.0"}}`)
	d.refuses(set("key 'id'", 3, 3), "another program replaced the rows")
	d.run(set("key 'id', restartSequences true", 3, 3) + set("key 'id'", 2, 2))
	d.holds("{1, 3}")

	must(d.ExpireSequences(t.Context(), 0))(t)
	d.refuses(set("key 'id'", 2, 2), "expired")
	must(d.VacuumWith(t.Context(), table.Vacuum{Retain: new(time.Duration(0)), Force: true}))(t)
	if kept := list.Filter(d.files(), func(name string) bool { return strings.Count(name, "/") == 2 }); len(kept) != 1 {
		t.Errorf("a vacuum left %v, and only the last record is needed", kept)
	}
	must(0, os.RemoveAll(d.path+"/_keel"))(t)
	d.refuses(set("key 'id'", 9, 9), "is missing")
}

const oneRow = "CREATE TABLE {t} USING delta TBLPROPERTIES (%s) AS SELECT 1 AS id, 0 AS n;"

// age moves all files of the table into the past.
func (d *desk) age(by time.Duration) {
	for _, name := range d.files() {
		must(0, os.Chtimes(d.path+"/"+name, time.Time{}, time.Now().Add(-by)))(d.t)
	}
}

func TestSequencesOutlastWhatMakesThemSeemOld(t *testing.T) {
	d := newDesk(t, fmt.Sprintf(oneRow, `delta.columnMapping.mode = 'name', delta.checkpointInterval = 1,
		delta.setTransactionRetentionDuration = 'interval 0 seconds'`))
	d.run(set("key 'id'", 5, 5) + set("key 'id'", 7, 7))
	d.age(10 * 24 * time.Hour)
	d.run("RESTORE {t} TO VERSION AS OF 1; VACUUM {t}; RESTORE {t} TO VERSION AS OF 2;" + set("key 'id'", 6, 6))
	d.holds("{1, 7}")
	d.run("CREATE OR REPLACE TABLE {t} USING delta AS SELECT * FROM {t};" + set("key 'id'", 6, 6))
	d.holds("{1, 7}")
}

func TestAnOverwriteIsNoticedAfterItsCommitHasExpired(t *testing.T) {
	for change, isRefused := range map[string]bool{"UPDATE {t} SET n = 0": true, "INSERT INTO {t} VALUES (2, 2)": false} {
		d := newDesk(t, fmt.Sprintf(oneRow, "delta.checkpointInterval = 1")+set("key 'id'", 5, 5))
		time.Sleep(2 * time.Millisecond) // the log's times are in milliseconds
		d.run(change + "; INSERT INTO {t} VALUES (3, 3)")
		d.age(40 * 24 * time.Hour)
		d.run("INSERT INTO {t} VALUES (4, 4)")
		if isRefused {
			d.refuses(set("key 'id'", 4, 4), "has expired")
			continue
		}
		d.run(set("key 'id'", 4, 4))
		d.gives("SELECT n FROM {t} WHERE id = 1", "{5}")
	}
}

func TestARestoreIsNoticedAfterItsCommitHasExpired(t *testing.T) {
	d := newDesk(t, "CREATE TABLE {t} USING delta TBLPROPERTIES (delta.checkpointInterval = 1) AS SELECT 2 AS id, 0 AS n")
	time.Sleep(2 * time.Millisecond) // the log's times are in milliseconds
	d.run(set("key 'id'", 5, 5))
	// This leaves the files of version 0 and the merge's memory, as another program's restore does.
	d.run("DELETE FROM {t} WHERE id = 1; INSERT INTO {t} VALUES (3, 3)")
	d.age(40 * 24 * time.Hour)
	d.run("INSERT INTO {t} VALUES (4, 4)")
	d.refuses(set("key 'id'", 5, 5), "has expired")
	d.run(set("key 'id', restartSequences true", 5, 5))
	d.holds("{1, 5} {2, 0} {3, 3} {4, 4}")
}
