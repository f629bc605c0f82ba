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
	must(tbl.Apply(ctx, original, table.Feed{Upsert: true}))(t)
	if report := must(tbl.VerifyAgainst(ctx, original, table.Check{}))(t); len(report.Problems) > 0 {
		t.Error(report.Problems)
	}
}
