package expr_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
)

// spelling is an expression in Go and in SQL, whose results are checked against Spark's in testdata/queries.
type spelling struct {
	built expr.Expr
	sql   string
}

// samples has columns called month and b, which are also constants in the cases.
func samples(t *testing.T) (*frame.Engine, frame.DataFrame) {
	t.Helper()
	eng, _ := people(t)
	return eng, eng.SQL(`SELECT * FROM VALUES
		(1, -2.567D, 4, ' ab-cd ef-12 ', 'b', DATE'2024-01-31', TIMESTAMP'2024-05-17 13:45:12', '17/05/2024',
			array(3, 1, 3), array('p', 'q', 'r'), map('a', 1, 'b', 2), '{"id": 7}'),
		(2, 9.5D, 0, 'Gh-3-b', NULL, DATE'2023-11-05', TIMESTAMP'2023-12-31 23:08:59', '01/02/2023',
			array(5, 8, 2), array('s', 't', 'u'), map('b', 5), '{"id": 8}'),
		(3, 9.5D, NULL, NULL, 'z', NULL, NULL, NULL, NULL, NULL, NULL, NULL)
		AS t(n, x, month, s, b, d, ts, written, ns, words, m, doc)`)
}

func checkSpellings(t *testing.T, eng *frame.Engine, query func(expr.Expr) frame.DataFrame, cases []spelling) {
	t.Helper()
	for _, c := range cases {
		got, gotTypes := resultOf(t, c.sql, query(c.built))
		want, wantTypes := resultOf(t, c.sql, query(eng.Expr(c.sql)))
		if !reflect.DeepEqual(got, want) || !slices.Equal(gotTypes, wantTypes) {
			t.Errorf("%s: got %v of %v, want %v of %v", c.sql, got, gotTypes, want, wantTypes)
		}
		if !slices.ContainsFunc(want, func(row []any) bool { return row[len(row)-1] != nil }) {
			t.Errorf("%s gives only nulls, which prove nothing", c.sql)
		}
	}
}

func resultOf(t *testing.T, name string, df frame.DataFrame) (rows [][]any, columnTypes []string) {
	t.Helper()
	schema, err := df.Schema(t.Context())
	if err == nil {
		rows, err = frame.Collect[[]any](t.Context(), df)
	}
	if err != nil {
		t.Errorf("%s: %v", name, err)
	}
	for _, field := range schema {
		columnTypes = append(columnTypes, field.Type.String())
	}
	return rows, columnTypes
}

func checkSelected(t *testing.T, cases []spelling) {
	t.Helper()
	eng, df := samples(t)
	checkSpellings(t, eng, func(e expr.Expr) frame.DataFrame { return df.Select(e) }, cases)
}

func TestConditions(t *testing.T) {
	n := expr.Col("n")
	checkSelected(t, []spelling{
		{expr.If(n.Gt(1), expr.Col("b"), expr.Lit("b")), "if(n > 1, b, 'b')"},
		{expr.When(expr.Not(n.Gt(1)), "b"), "CASE WHEN NOT n > 1 THEN 'b' END"},
		{expr.Coalesce("b", "s"), "coalesce(b, s)"},
		{expr.Nvl("b", expr.Lit("s")), "nvl(b, 's')"},
		{expr.NullIf("n", expr.Lit(2)), "nullif(n, 2)"},
		{expr.Greatest("month", "n", "x"), "greatest(month, n, x)"},
		{expr.Least(n, expr.Lit(2)), "least(n, 2)"},
	})
}

func TestNumbers(t *testing.T) {
	checkSelected(t, []spelling{
		{expr.Abs("x"), "abs(x)"},
		{expr.Sqrt(expr.Col("n").Add(1)), "sqrt(n + 1)"},
		{expr.Pow("x", expr.Lit(3)), "pow(x, 3)"},
		{expr.Exp("n"), "exp(n)"},
		{expr.Ln("x"), "ln(x)"},
		{expr.Round("x", 2), "round(x, 2)"},
		{expr.Floor("x"), "floor(x)"},
		{expr.Ceil("x"), "ceil(x)"},
		{expr.TryDivide("n", "month"), "try_divide(n, month)"},
		{expr.Rand(7), "rand(7)"},
	})
}

func TestStrings(t *testing.T) {
	checkSelected(t, []spelling{
		{expr.Length("s"), "length(s)"},
		{expr.Upper("s"), "upper(s)"},
		{expr.Upper(expr.Lit("s")), "upper('s')"},
		{expr.Lower("s"), "lower(s)"},
		{expr.InitCap("s"), "initcap(s)"},
		{expr.Substring("s", 2, 3), "substring(s, 2, 3)"},
		{expr.Left("s", 2), "left(s, 2)"},
		{expr.Right("s", 2), "right(s, 2)"},
		{expr.SplitPart("s", "-", 2), "split_part(s, '-', 2)"},
		{expr.Instr("s", "b"), "instr(s, 'b')"},
		{expr.Trim("s"), "trim(s)"},
		{expr.LTrim("s"), "ltrim(s)"},
		{expr.RTrim("s"), "rtrim(s)"},
		{expr.LPad("s", 8, "*"), "lpad(s, 8, '*')"},
		{expr.RPad("s", 8, "*"), "rpad(s, 8, '*')"},
		{expr.Replace("s", "b", "n"), "replace(s, 'b', 'n')"},
		{expr.Concat("s", "b"), "concat(s, b)"},
		{expr.Concat(expr.Col("s"), expr.Lit("b")), "concat(s, 'b')"},
		{expr.ConcatWS("b", "s", "b"), "concat_ws('b', s, b)"},
		{expr.FormatString("%03d %s", "n", "b"), "format_string('%03d %s', n, b)"},
	})
}

func TestPatterns(t *testing.T) {
	checkSelected(t, []spelling{
		{expr.RegexpExtract("s", `(\w+)-(\w+)`, 2), `regexp_extract(s, r'(\w+)-(\w+)', 2)`},
		{expr.RegexpExtractAll("s", `(\w+)-(\w+)`, 2), `regexp_extract_all(s, r'(\w+)-(\w+)', 2)`},
		{expr.RegexpReplace("s", `(\d)`, "<$1>"), `regexp_replace(s, r'(\d)', '<$1>')`},
		{expr.Split("s", "[- ]"), "split(s, '[- ]')"},
		{expr.SplitN("s", "-", 2), "split(s, '-', 2)"},
	})
}

func TestDates(t *testing.T) {
	checkSelected(t, []spelling{
		{expr.Year("d"), "year(d)"},
		{expr.Quarter("d"), "quarter(d)"},
		{expr.Month("d"), "month(d)"},
		{expr.Day("d"), "day(d)"},
		{expr.DayOfWeek("d"), "dayofweek(d)"},
		{expr.WeekOfYear("d"), "weekofyear(d)"},
		{expr.Hour("ts"), "hour(ts)"},
		{expr.Minute("ts"), "minute(ts)"},
		{expr.Second("ts"), "second(ts)"},
		{expr.DateAdd("d", 30), "date_add(d, 30)"},
		{expr.DateAdd("d", expr.Col("n")), "date_add(d, n)"},
		{expr.DateSub("d", 30), "date_sub(d, 30)"},
		{expr.DateDiff("ts", "d"), "datediff(ts, d)"},
		{expr.AddMonths("d", 1), "add_months(d, 1)"},
		{expr.LastDay("d"), "last_day(d)"},
		{expr.Trunc("d", "month"), "trunc(d, 'month')"},
		{expr.DateTrunc("month", "ts"), "date_trunc('month', ts)"},
		// Only within one query is the time the same.
		{expr.CurrentDate().EqNullSafe(expr.Call("curdate")), "current_date() <=> curdate()"},
		{expr.CurrentTimestamp().EqNullSafe(expr.Call("now")), "current_timestamp() <=> now()"},
		{expr.UnixSeconds("ts"), "unix_seconds(ts)"},
		{expr.TimestampSeconds("n"), "timestamp_seconds(n)"},
		{expr.FromUTCTimestamp("ts", "Asia/Tokyo"), "from_utc_timestamp(ts, 'Asia/Tokyo')"},
		{expr.DateFormat("ts", "d"), "date_format(ts, 'd')"},
		{expr.ToDate("ts"), "to_date(ts)"},
		{expr.ToDateWith("written", "dd/MM/yyyy"), "to_date(written, 'dd/MM/yyyy')"},
		{expr.ToTimestamp("d"), "to_timestamp(d)"},
		{expr.ToTimestampWith("written", "dd/MM/yyyy"), "to_timestamp(written, 'dd/MM/yyyy')"},
		{expr.TimeWindow("ts", 15*time.Minute), "window(ts, '15 minutes')"},
	})
}

func TestCollections(t *testing.T) {
	checkSelected(t, []spelling{
		{expr.Array("n", "month"), "array(n, month)"},
		{expr.Struct("n", "b"), "struct(n, b)"},
		{expr.Size("ns"), "size(ns)"},
		{expr.ElementAt("ns", expr.Lit(-1)), "element_at(ns, -1)"},
		{expr.ElementAt("m", expr.Lit("b")), "element_at(m, 'b')"},
		{expr.ArrayContains("ns", expr.Lit(3)), "array_contains(ns, 3)"},
		{expr.ArrayJoin("words", "b"), "array_join(words, 'b')"},
		{expr.ArrayDistinct("ns"), "array_distinct(ns)"},
		{expr.SortArray("ns", false), "sort_array(ns, false)"},
		{expr.Slice("ns", 2, 1), "slice(ns, 2, 1)"},
		{expr.Flatten(expr.Array("ns", "ns")), "flatten(array(ns, ns))"},
		{expr.Sequence(0, expr.Col("n")), "sequence(0, n)"},
		{expr.MapFromArrays("words", "ns"), "map_from_arrays(words, ns)"},
		{expr.MapKeys("m"), "map_keys(m)"},
		{expr.MapValues("m"), "map_values(m)"},
		{expr.Explode("ns"), "explode(ns)"},
		{expr.ExplodeOuter("ns"), "explode_outer(ns)"},
		{expr.PosExplode("m"), "posexplode(m)"},
	})
}

func TestLambdas(t *testing.T) {
	large := func(x expr.Expr) expr.Expr { return x.Gt(1) }
	minus := func(a, b expr.Expr) expr.Expr { return a.Sub(b) }
	entry := func(k, v expr.Expr) expr.Expr { return expr.Concat(k, v) }
	checkSelected(t, []spelling{
		{expr.Transform("words", expr.Upper), "transform(words, w -> upper(w))"},
		{expr.TransformIndexed("ns", minus), "transform(ns, (a, i) -> a - i)"},
		{expr.Filter("ns", large), "filter(ns, a -> a > 1)"},
		{expr.Exists("ns", large), "exists(ns, a -> a > 1)"},
		{expr.ForAll("ns", large), "forall(ns, a -> a > 1)"},
		{expr.ZipWith("ns", expr.SortArray("ns", true), minus), "zip_with(ns, sort_array(ns), (a, c) -> a - c)"},
		{expr.Aggregate("ns", expr.Lit(100), minus), "aggregate(ns, 100, (a, c) -> a - c)"},
		{expr.TransformValues("m", entry), "transform_values(m, (k, v) -> concat(k, v))"},
		{expr.MapFilter("m", func(_, v expr.Expr) expr.Expr { return v.Gt(1) }), "map_filter(m, (k, v) -> v > 1)"},
	})
}

func TestJSONAndHashes(t *testing.T) {
	checkSelected(t, []spelling{
		{expr.GetJSONObject("doc", "$.id"), "get_json_object(doc, '$.id')"},
		{expr.FromJSON("doc", "id int"), "from_json(doc, 'id int')"},
		{expr.ToJSON("m"), "to_json(m)"},
		{expr.Hash([]string{"n", "s"}...), "hash(n, s)"},
		{expr.XXHash64("n", "s"), "xxhash64(n, s)"},
		{expr.MD5("s"), "md5(s)"},
		{expr.SHA2("s", 512), "sha2(s, 512)"},
	})
}

func TestAggregates(t *testing.T) {
	checkSelected(t, []spelling{
		{expr.Count("b"), "count(b)"},
		{expr.CountDistinct("x"), "count(DISTINCT x)"},
		{expr.CountIf(expr.Col("n").Gt(1)), "count_if(n > 1)"},
		{expr.ApproxCountDistinct("x"), "approx_count_distinct(x)"},
		{expr.Sum("x"), "sum(x)"},
		{expr.Distinct(expr.Sum("x")), "sum(DISTINCT x)"},
		{expr.Avg("x"), "avg(x)"},
		{expr.Min("x"), "min(x)"},
		{expr.Max("x"), "max(x)"},
		{expr.MinBy("s", "d"), "min_by(s, d)"},
		{expr.MaxBy("s", "d"), "max_by(s, d)"},
		{expr.First("n"), "first(n)"},
		{expr.Last("n"), "last(n)"},
		{expr.Median("x"), "median(x)"},
		{expr.Percentile("x", 0.25), "percentile(x, 0.25)"},
		{expr.Variance("x"), "variance(x)"},
		{expr.Stddev("x"), "stddev(x)"},
		{expr.CollectList("x"), "collect_list(x)"},
		{expr.CollectSet("x"), "collect_set(x)"},
		{expr.ListAgg("b", "s"), "listagg(b, 's')"},
		{expr.ListAgg("b", "-").WithinGroup(expr.Col("n").Desc()), "listagg(b, '-') WITHIN GROUP (ORDER BY n DESC)"},
	})
	eng, df := samples(t)
	rolledUp := func(e expr.Expr) frame.DataFrame { return df.Rollup("n").Agg(e).OrderBy("n") }
	checkSpellings(t, eng, rolledUp, []spelling{{expr.Grouping("n"), "grouping(n)"}})
}

func TestWindowFunctions(t *testing.T) {
	byX, byN := expr.PartitionBy().OrderedBy("x"), expr.PartitionBy().OrderedBy("n")
	checkSelected(t, []spelling{
		{expr.RowNumber().Over(byN), "row_number() OVER (ORDER BY n)"},
		{expr.Rank().Over(byX), "rank() OVER (ORDER BY x)"},
		{expr.DenseRank().Over(byX), "dense_rank() OVER (ORDER BY x)"},
		{expr.PercentRank().Over(byX), "percent_rank() OVER (ORDER BY x)"},
		{expr.CumeDist().Over(byX), "cume_dist() OVER (ORDER BY x)"},
		{expr.NTile(2).Over(byN), "ntile(2) OVER (ORDER BY n)"},
		{expr.Lag("s", 1).Over(byN), "lag(s, 1) OVER (ORDER BY n)"},
		{expr.Lead("s", 1).Over(byN), "lead(s, 1) OVER (ORDER BY n)"},
		{expr.NthValue("b", 2).IgnoreNulls().Over(byN), "nth_value(b, 2) IGNORE NULLS OVER (ORDER BY n)"},
	})
}

func TestEachConstructorHasACase(t *testing.T) {
	parse := func(path string) *ast.File {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	tested := map[string]bool{}
	for node := range ast.Preorder(parse("functions_test.go")) {
		if pair, ok := node.(*ast.CompositeLit); ok && pair.Type == nil && len(pair.Elts) == 2 {
			tested[leadingConstructor(pair.Elts[0])] = true
		}
	}
	paths, _ := filepath.Glob("functions*.go") // the pattern is sound
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		for _, declared := range parse(path).Decls {
			if f, ok := declared.(*ast.FuncDecl); ok && f.Recv == nil && f.Name.IsExported() && !tested[f.Name.Name] {
				t.Errorf("no case starts with %s, of %s", f.Name, path)
			}
		}
	}
}

// leadingConstructor gives "Rank" for expr.Rank().Over(w).
func leadingConstructor(e ast.Expr) string {
	for node := range ast.Preorder(e) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if _, isPackage := selector.X.(*ast.Ident); isPackage {
				return selector.Sel.Name
			}
		}
	}
	return ""
}
