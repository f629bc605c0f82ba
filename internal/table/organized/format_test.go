package organized_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/table"
)

// The stored table had the ids below 6, until the batch "first" deleted 2. Its other columns follow from the id.
func TestAVersion1TableOpensWhole(t *testing.T) {
	engine, ctx, path := start(t), t.Context(), filepath.ToSlash(t.TempDir())
	if err := os.CopyFS(path, os.DirFS("../../../testdata/formats/table-1")); err != nil {
		t.Fatal(err)
	}
	original := engine.SQL(`SELECT id, id < 3 AS small, decimal(id) / 4 AS price, cast(id AS decimal(30, 2)) AS wide,
		double(id) / 2 AS weight, array(id, NULL) AS tags,
		named_struct('on', date_add(DATE'2024-05-01', int(id))) AS sold, string(id % 2) AS shop FROM range(6)`)
	tbl, isTwo := engine.OrganizedTable(path), expr.Col("id").Eq(2)
	requireSame := func(got, want frame.DataFrame) {
		t.Helper()
		if differing := must(got.ExceptAll(want).Union(want.ExceptAll(got)).Count(ctx))(t); differing > 0 {
			t.Fatalf("%d rows differ", differing)
		}
	}
	requireSame(tbl.ReadVersion(1), original)
	requireSame(tbl.Read(), original.Filter(expr.Not(isTwo)))
	requireSound(t, tbl)
	deletion := original.Filter(isTwo).WithColumn("op", expr.Lit("D"))
	if r := must(tbl.Apply(ctx, deletion, table.Feed{OpColumn: "op", BatchID: "first"}))(t); !r.Replayed {
		t.Errorf("the batch was applied again: %+v", r)
	}
	// Its first change makes it one of version 2, which remembers, and still has its past.
	how := table.Feed{Upsert: true, OpColumn: "op", SequenceColumn: "seq"}
	must(tbl.Apply(ctx, original.SelectExpr("*", "'U' op", "2 seq"), how))(t)
	if r := must(tbl.Apply(ctx, deletion.WithColumn("seq", expr.Lit(1)), how))(t); r.Skipped != 1 {
		t.Errorf("a late change was not skipped: %+v", r)
	}
	requireSame(tbl.ReadVersion(1), original)
	if report := must(tbl.VerifyAgainst(ctx, original, table.Check{}))(t); len(report.Problems) > 0 {
		t.Error(report.Problems)
	}
}

// The stored table was adopted with the ids 1 to 4, each with the title "old" and the body "old", and 3 and 4 in a file
// that is unchanged. Then it took a partial feed: at 700 the title "new" for 1, and at 710 a delete
// of 2.
func TestAVersion2TableOpensWhole(t *testing.T) {
	s := stock{t: t, engine: start(t), path: filepath.ToSlash(t.TempDir())}
	must(0, os.CopyFS(s.path, os.DirFS("../../../testdata/formats/table-2")))(t)
	s.OrganizedTable = s.engine.OrganizedTable(s.path)
	s.holds("{1, new, old} {3, old, old} {4, old, old}")
	late := s.values("op, id, title, body, seq", "('U', 1, 'late', 'late', 600), ('U', 2, 'late', 'late', 600)")
	must(s.Apply(t.Context(), late, upsertBySeq))(t)
	s.holds("{1, new, late} {3, old, old} {4, old, old}")
	requireSound(t, s.OrganizedTable)
	must(s.Restore(t.Context(), 1))(t)
	s.holds("{1, old, old} {2, old, old} {3, old, old} {4, old, old}")
}
