package delta_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/keel/keel/internal/table/delta/deltalog"
)

func TestHistoryCountsRows(t *testing.T) {
	history := must(start(t).VersionedTable(sparkTable(t, "deletion_vectors")).History(t.Context()))(t)
	var got []string
	for version, c := range history {
		rows := len(sparkRows(t, "deletion_vectors", int64(version)))
		if c.Version != int64(version) || c.Rows != int64(rows) {
			t.Errorf("version %d is %+v, and Spark finds %d rows", version, c, rows)
		}
		got = append(got, fmt.Sprint(c.Operation, " ", c.Inserted, c.Updated, c.Deleted))
	}
	want := []string{
		"create table 0 0 0", "write 16 0 0", "delete 0 0 3", "delete 0 0 1", "update 0 1 0", "merge 1 1 1",
		"restore 0 0 0", "delete 0 0 1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestRestoreGivesEachVersionBack(t *testing.T) {
	engine := start(t)
	for name, versions := range map[string][]int64{
		"deletion_vectors": {5, 1, 3, 0, 7}, "mapped_by_id": {2, 10}, "type_widening": {1, 10}, "change_feed": {1, 8},
	} {
		path := sparkTable(t, name)
		for _, version := range versions {
			must(engine.VersionedTable(path).Restore(t.Context(), version))(t)
			requireText(t, engine, about(path, "SELECT * FROM {t}"), sparkRows(t, name, version)...)
		}
	}
}

func TestRestoreTakesOnlyKeelsTransactionsBack(t *testing.T) {
	path := sparkTable(t, "constraints")
	log := logOf(t, path)
	for _, txns := range [][]deltalog.Txn{
		{{AppID: deltalog.OwnApp, Version: 1}},
		{{AppID: deltalog.OwnApp, Version: 2}, {AppID: "keel-etl", Version: 3}, {AppID: "stream", Version: 4}},
	} {
		must(deltalog.Transaction{Base: must(log.Latest())(t), Txns: txns}.Commit())(t)
	}
	must(start(t).VersionedTable(path).Restore(t.Context(), 3))(t)
	var got []int64
	for _, txn := range must(log.Latest())(t).Txns() {
		got = append(got, txn.Version)
	}
	if want := []int64{1, 3, 4}; !slices.Equal(got, want) {
		t.Errorf("the transactions are at %v, not %v", got, want)
	}
}

func TestRestoreNeedsItsFiles(t *testing.T) {
	path := sparkTable(t, "deletion_vectors")
	for _, name := range must(filepath.Glob(path + "/deletion_vector_*"))(t) {
		must(0, os.Remove(name))(t)
	}
	_, err := start(t).VersionedTable(path).Restore(t.Context(), 3)
	requireRefusal(t, err, "DELTA_RESTORE_MISSING_FILES")
}
