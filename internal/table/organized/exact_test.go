package organized_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/table"
)

func TestAValueThatWouldChangeIsRefusedAtAnyDepth(t *testing.T) {
	engine := start(t)
	for _, c := range []struct{ stored, fits, changes string }{
		{"1.00BD", "1.250BD", "1.255BD"},
		{"1", "2D", "1.7D"},
		{"1F", "0.1D", "16777217D"},
		{"1D", "9007199254740992L", "9007199254740993L"},
		{"DATE '2024-05-01'", "TIMESTAMP_NTZ '2024-05-01 00:00:00'", "TIMESTAMP_NTZ '2024-05-01 10:00:00'"},
	} {
		for _, around := range [][2]string{
			{"", ""}, {"array(NULL, ", ")"}, {"map('k', ", ")"}, {"map(", ", 1)"}, {"array(named_struct('a', array(", ")))"},
		} {
			row := func(value string) string { return "SELECT 1 AS id, " + around[0] + value + around[1] + " AS v" }
			path := filepath.Join(t.TempDir(), "t")
			must(engine.SQL(row(c.stored)).Organize(t.Context(), path, byID(10)))(t)
			tbl := engine.OrganizedTable(path)
			must(tbl.Apply(t.Context(), engine.SQL(row(c.fits)), table.Feed{Upsert: true}))(t)
			report := must(tbl.VerifyAgainst(t.Context(), engine.SQL(row(c.fits)), table.Check{}))(t)
			if len(report.Problems) > 0 {
				t.Errorf("%s: %v", row(c.fits), report.Problems)
			}
			_, merging := tbl.Apply(t.Context(), engine.SQL(row(c.changes)), table.Feed{Upsert: true})
			_, verifying := tbl.VerifyAgainst(t.Context(), engine.SQL(row(c.changes)), table.Check{})
			const class = "CAST_OVERFLOW_IN_TABLE_INSERT"
			if !fault.HasClass(merging, class) || !fault.HasClass(verifying, class) {
				t.Errorf("%s: got %v and %v", row(c.changes), merging, verifying)
			}
		}
	}
}

func TestARebuildTakesNoStaleFile(t *testing.T) {
	engine := start(t)
	tbl, path := newOrganized(t, engine, accounts(10), byID(10))
	stale := must(os.ReadFile(must(filepath.Glob(path + "/*.parquet"))(t)[0]))(t)
	must(tbl.Apply(t.Context(), feed(engine, change{account: account{Balance: 7}, Op: "U"}), byOp))(t)
	must(0, os.WriteFile(must(filepath.Glob(path + "/*.parquet"))(t)[0], stale, 0o666))(t)
	if _, err := tbl.Rebuild(t.Context()); !fault.HasClass(err, "TABLE_DAMAGED") {
		t.Errorf("got %v", err)
	}
}

func TestARebuildLosesRowsOnlyWhenToldTo(t *testing.T) {
	for _, mapIsLost := range []bool{false, true} {
		tbl, path := newOrganized(t, start(t), accounts(40), byID(10))
		gone := must(filepath.Glob(path + "/*.parquet"))(t)[:1]
		if mapIsLost {
			gone = append(gone, path+"/_keel/map")
		}
		for _, name := range gone {
			must(0, os.RemoveAll(name))(t)
		}
		if _, err := tbl.Rebuild(t.Context()); err == nil || len(must(tbl.History(t.Context()))(t)) != 1 {
			t.Fatalf("got %v", err)
		}
		must(tbl.RebuildAsFound(t.Context()))(t)
		requireSound(t, tbl)
		if must(tbl.Read().Count(t.Context()))(t) != 30 {
			t.Error("the other files' rows are not all there")
		}
	}
}
