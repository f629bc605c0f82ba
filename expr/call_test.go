package expr_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

func people(t *testing.T) (*frame.Engine, frame.DataFrame) {
	t.Helper()
	eng, err := frame.NewEngine()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = eng.Close() })
	return eng, eng.SQL(`SELECT 'Ann' AS Name, DATE '2024-05-17' AS day, 5 AS month, 1 AS ` + "`2024`" + `,
		array('x') AS tags, named_struct('name', 'Oslo') AS city`)
}

func TestCallRefusesAStringThatMayMeanAColumn(t *testing.T) {
	eng, df := people(t)
	upperX := expr.Lambda(expr.Call("upper", "x"), "x")
	for name, mistaken := range map[string]frame.DataFrame{
		"an aggregate":             df.GroupBy().Agg(expr.Call("max", "Name")),
		"misspelt in an aggregate": df.GroupBy().Agg(expr.Call("max", "Naem")),
		"misspelt over a window":   df.Select(expr.Call("lag", "Naem").Over(expr.PartitionBy().OrderedBy("day"))),
		"a later argument":         df.GroupBy().Agg(expr.Call("max_by", expr.Col("Name"), "day")),
		"a scalar function":        df.Select(expr.Call("upper", "name")),
		"beside a column":          df.Select(expr.Call("concat", expr.Col("Name"), "day")),
		"a name of digits":         df.Select(expr.Call("abs", "2024")),
		"a field":                  df.Select(expr.Call("upper", "city.name")),
		"a qualified name":         df.As("p").Select(expr.Call("upper", "p.Name")),
		"in a filter":              df.Filter(expr.Call("length", "Name").Gt(3)),
		"in a generator":           df.Select(expr.Call("stack", 1, "Name")),
		"a lambda's parameter":     df.Select(expr.Call("transform", expr.Col("tags"), upperX)),
		"of the outer query":       df.LateralJoin(eng.TableFunction("stack", 1, "Name")),
	} {
		if _, err := mistaken.Count(t.Context()); !errors.Is(err, frame.ErrorClass("INVALID_EXPRESSION.AMBIGUOUS_STRING")) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOtherStringsAreText(t *testing.T) {
	_, df := people(t)
	name, day := expr.Col("Name"), expr.Col("day")
	for _, c := range []struct {
		value expr.Expr
		want  string
	}{
		{expr.Call("upper", "abc"), "ABC"},
		{expr.Call("max", expr.Lit("Name")), "Name"},
		{expr.Call("count", "*"), "1"},
		{expr.Call("concat", name, "-", expr.Lit("day")), "Ann-day"},
		{expr.Call("concat", name, "name.txt"), "Annname.txt"},
		{expr.Call("rlike", name, "name.*"), "false"},
		{expr.Call("trunc", day, "month"), "2024-05-01"},
		{expr.Call("date_part", "day", day), "17"},
		{expr.Call("named_struct", "day", 1).GetField("day"), "1"},
		{name.Eq("Name"), "false"},
		{expr.When(name.Contains("day"), "month").Otherwise("day"), "day"},
	} {
		got, err := frame.Collect[string](t.Context(), df.Select(c.value.Cast(types.String)))
		if err != nil || !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s: got %q, %v; want %q", c.value, got, err, c.want)
		}
	}
}
