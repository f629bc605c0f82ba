package frame_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

// Each plan and expression here would have billions of nodes as a tree.
const levels = 40

// chained joins a text for each level, in which {last} and {this} are numbers.
func chained(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.NewReplacer("{last}", fmt.Sprint(i), "{this}", fmt.Sprint(i+1)).Replace(text))
	}
	return all.String()
}

func nested(n int, around, core string) string {
	for range n {
		core = strings.Replace(around, "{}", core, 1)
	}
	return core
}

func answerTo(t *testing.T, w *watched, script string) (answer []int64) {
	t.Helper()
	end := strings.LastIndex(script, ";") + 1
	if end > 0 {
		if err := w.Exec(t.Context(), script[:end]); err != nil {
			t.Fatalf("%.300v", err)
		}
	}
	return rowsAs[int64](t, w.SQL(script[end:]))
}

func TestStepsThatUseTheLastTwice(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const last = " SELECT sum(v) FROM t14"
	const join = "SELECT a.k, b.v + 1 AS v, a.unread FROM t{last} a JOIN t{last} b ON a.k = b.k"
	inEachMode(t, func(t *testing.T, w *watched) {
		first := "SELECT id AS k, id AS v, 1 / (id - id) AS unread FROM range(20)"
		if optimizes, _ := w.Get("keel.test.optimize"); optimizes == "false" {
			first = "SELECT id AS k, id AS v, 0 AS unread FROM range(20)"
		}
		with := func(step string) string {
			return "WITH t0 AS (" + first + ")" + chained(14, ", t{this} AS ("+step+")") + last
		}
		for name, script := range map[string]string{
			"join":     with(join),
			"subquery": with("SELECT k, v + 1 AS v FROM t{last} WHERE v <= (SELECT max(v) FROM t{last})"),
			"union": with("SELECT k, v + 1 AS v FROM t{last} WHERE k < 7 UNION ALL " +
				"SELECT k, v + 1 FROM t{last} WHERE k >= 7"),
			"within a subquery": "SELECT (" + with(join) + ")",
			"table functions": "CREATE TEMP FUNCTION t0() RETURNS TABLE RETURN " + first + ";" + chained(14,
				"CREATE TEMP FUNCTION t{this}() RETURNS TABLE RETURN "+strings.ReplaceAll(join, "{last}", "{last}()")+";") +
				last + "()",
			"beside a repeated join": with(join) +
				" JOIN (SELECT k AS i FROM t14 JOIN t0 USING (k)) ON k = i" +
				" JOIN (SELECT k AS h FROM t14 JOIN t0 USING (k)) ON k = h",
			"views": "CREATE TEMP VIEW t0 AS " + first + ";" + chained(14, "CREATE TEMP VIEW t{this} AS "+join+";") + last,
		} {
			requireSame(t, name, answerTo(t, w, script), []int64{190 + 20*14})
			if stages := len(w.effort().stages); stages > 1000 {
				t.Errorf("%s: %d stages ran", name, stages)
			}
		}
	})
}

func TestFramesThatUseTheLastTwice(t *testing.T) {
	w := startWatched(t)
	df := w.Range(0, 20).Select(expr.Col("id").As("k"), expr.Col("id").As("v"))
	for range levels {
		df = df.Select("k").Join(df.WithColumn("v", expr.Col("v").Add(1)), frame.Using("k"))
	}
	total := df.Agg(expr.Sum("v"))
	requireSame(t, "the sum", rowsAs[int64](t, total), []int64{190 + 20*levels})
	requireSame(t, "the cached sum", rowsAs[int64](t, df.Cache().Agg(expr.Sum("v"))), []int64{190 + 20*levels})
	folder := t.TempDir() + "/out"
	succeed(df.Write(t.Context(), folder))(t)
	requireSame(t, "the written sum", rowsAs[int64](t, w.ReadParquet(folder).Agg(expr.Sum("v"))), []int64{190 + 20*levels})
	succeed(total.ExplainExtended(t.Context()))(t)
}

func TestExpressionsThatUseAPartTwice(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	function := func(name, body string) string {
		return strings.ReplaceAll("CREATE TEMP FUNCTION f0(x bigint) RETURN x;"+
			chained(levels, "CREATE TEMP FUNCTION f{this}(x bigint) RETURN "+body+";"), " f", " "+name)
	}
	rotated := nested(levels, "CASE {} WHEN 0 THEN 1L WHEN 1 THEN 2L WHEN 2 THEN 0L END", "id % 3") // 40 turns are one
	inEachMode(t, func(t *testing.T, w *watched) {
		for name, c := range map[string]struct {
			script string
			want   []int64
		}{
			"CASE x":   {"SELECT " + rotated + " FROM range(4) ORDER BY id", []int64{1, 2, 0, 1}},
			"grouped":  {"SELECT count(*) FROM range(4) GROUP BY " + rotated + " ORDER BY " + rotated, []int64{1, 2, 1}},
			"joined":   {"SELECT sum(b) FROM range(4) JOIN VALUES 1L, 2L AS t(b) ON b = " + rotated, []int64{4}},
			"BETWEEN":  {"SELECT id FROM range(4) WHERE 1 = " + nested(levels, "int({} BETWEEN 1 AND 2)", "id"), []int64{1, 2}},
			"argument": {function("a", " f{last}(if(x < 0, x - 1, x + 1))") + "SELECT sum(a40(id)) FROM range(4)", []int64{166}},
			"call":     {function("b", "greatest( f{last}(x), f{last}(x) + 1)") + "SELECT b40(id) FROM range(1)", []int64{40}},
			"lambda": {
				function("c", " f{last}(transform(array(x), y -> y + x - x + 1)[0])") + "SELECT c40(id) FROM range(1)", []int64{40},
			},
			"CASE in lambdas": {
				"SELECT " + nested(levels, "transform(array(id), y -> CASE {} WHEN 0 THEN 1L WHEN 1 THEN 0L END)[0]", "id") +
					" FROM range(2)", []int64{0, 1},
			},
			"CASE in subqueries": {
				"SELECT " + nested(21, "CASE (SELECT {}) WHEN 0 THEN 1L WHEN 1 THEN 0L END", "0"), []int64{1},
			},
			"aliases": {
				"SELECT c40 FROM (SELECT id AS c0" + chained(levels, ", c{last} + c{last} AS c{this}") + " FROM range(1, 2))",
				[]int64{1 << levels},
			},
		} {
			requireSame(t, name, answerTo(t, w, c.script), c.want)
		}
	})
}

func TestSharedPartIsComputedOnlyBehindItsGuard(t *testing.T) {
	id := expr.Col("id")
	quotient := expr.Call("div", 600, id)
	for range levels {
		quotient = expr.When(quotient.Gt(100), quotient.Sub(1)).Otherwise(quotient)
	}
	// Each branch asks for other rows, and none for the row that would divide by zero.
	guarded := expr.When(id.Eq(1), quotient).When(id.Gt(4), quotient.Mul(2)).When(id.Gt(0), quotient).Otherwise(-1)
	inEachMode(t, func(t *testing.T, w *watched) {
		values := rowsAs[int64](t, w.Range(0, 7).Select(guarded))
		requireSame(t, "the values", values, []int64{-1, 560, 260, 160, 110, 200, 200})
	})
}

func TestFunctionSeesOneValueOfARandomArgument(t *testing.T) {
	requireSame(t, "the rows in which it changed", answerTo(t, startWatched(t),
		"CREATE TEMP FUNCTION low(x double) RETURN if(x < 0.5, x, 0); SELECT count_if(low(rand()) >= 0.5) FROM range(1000)"),
		[]int64{0})
}

func TestFunctionsThatDoubleTheWorkAreRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, body := range []string{"f{last}(x * 2) + f{last}(x + 1)", "f{last}(f{last}(x))"} {
		err := startWatched(t).Exec(t.Context(), "CREATE TEMP FUNCTION f0(x bigint) RETURN x + 1;"+
			chained(levels, "CREATE TEMP FUNCTION f{this}(x bigint) RETURN "+body+";")+"SELECT f40(id) FROM range(1)")
		requireErrorClass(t, err, "PLAN_TOO_LARGE")
	}
}

func TestEachUseOfAViewDrawsItsOwnValues(t *testing.T) {
	script := "CREATE TEMP VIEW t0 AS SELECT uuid() AS u;" +
		chained(9, "CREATE TEMP VIEW t{this} AS SELECT * FROM t{last} UNION ALL SELECT * FROM t{last};")
	requireSame(t, "the values", answerTo(t, startWatched(t), script+"SELECT count(DISTINCT u) FROM t9"), []int64{1 << 9})
}

// Spark moves these filters ahead of the division too, and scripts count on it.
func TestFilterGuardsWhatALongChainComputes(t *testing.T) {
	w := startWatched(t)
	for name, query := range map[string]string{
		"aliases": "SELECT sum(c20) FROM (SELECT id - 1 AS d, 6 div d AS c0" + chained(20, ", c{last} + 1 AS c{this}") +
			" FROM range(1, 4)) WHERE d != 0",
		"steps": "WITH t0 AS (SELECT id - 1 AS d, 6 div (id - 1) AS c FROM range(1, 4))" +
			chained(20, ", t{this} AS (SELECT d, c + 1 AS c FROM t{last})") + " SELECT sum(c) FROM t20 WHERE d != 0",
	} {
		requireSame(t, name, answerTo(t, w, query), []int64{6 + 3 + 2*20})
	}
}
