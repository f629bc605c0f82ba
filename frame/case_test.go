package frame_test

import (
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

func TestVerbsTellCasesApartWhereTheSettingSays(t *testing.T) {
	eng := startWatched(t, "spark.sql.caseSensitive=true")
	twins := eng.SQL("SELECT * FROM VALUES (1, NULL), (1, 2), (NULL, 3) AS t(n, N)")
	for name, c := range map[string]struct {
		df   frame.DataFrame
		want []string
	}{
		"Drop":              {twins.Drop("n"), []string{"{2}", "{3}", "{null}"}},
		"WithColumn":        {twins.WithColumn("N", expr.Lit(0)), []string{"{1, 0}", "{1, 0}", "{null, 0}"}},
		"WithColumnRenamed": {twins.WithColumnRenamed("N", "m").Select("n"), []string{"{1}", "{1}", "{null}"}},
		"DropDuplicates":    {twins.DropDuplicates("n").Select("n"), []string{"{1}", "{null}"}},
		"FillNa":            {twins.FillNa(9, "N"), []string{"{1, 2}", "{1, 9}", "{null, 3}"}},
		"DropNa":            {twins.DropNa("n"), []string{"{1, 2}", "{1, null}"}},
		"UnionByName":       {twins.Limit(0).UnionByName(eng.SQL("SELECT 5 AS N, 4 AS n")), []string{"{4, 5}"}},
	} {
		rows := c.df.Select(expr.Call("struct", expr.Col("*")).Cast(types.String).As("row")).OrderBy("row")
		requireSame(t, name, rowsAs[string](t, rows), c.want)
	}
	_, err := frame.Collect[int](t.Context(), eng.SQL("SELECT 1 AS n").Select("N"))
	requireErrorClass(t, err, "UNRESOLVED_COLUMN.WITH_SUGGESTION")
}
