package expr_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/types"
)

func TestLambdasHideNoName(t *testing.T) {
	eng, _ := people(t)
	df := eng.SQL("SELECT array(1, 2) AS ns, 10 AS x, 100 AS _X, 1000 AS _x2")
	each := func(f func(expr.Expr) expr.Expr) expr.Expr { return expr.Transform("ns", f) }
	columns := expr.Col("x").Add(expr.Col("_X")).Add(expr.Col("_x2"))
	nested := func(a expr.Expr) expr.Expr { return each(func(b expr.Expr) expr.Expr { return a.Mul(10).Add(b) }) }
	for name, c := range map[string]struct {
		value expr.Expr
		want  string
	}{
		"columns":              {each(func(a expr.Expr) expr.Expr { return a.Add(columns) }), "[1111, 1112]"},
		"a column in a clause": {each(func(a expr.Expr) expr.Expr { return a.Add(countOver("_X")) }), "[2, 3]"},
		"an outer parameter":   {each(nested), "[[11, 12], [21, 22]]"},
	} {
		got, err := frame.Collect[string](t.Context(), df.Select(c.value.Cast(types.String)))
		if err != nil || !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func countOver(column string) expr.Expr { return expr.Count("*").Over(expr.PartitionBy(column)) }

func TestLambdaInASubqueryHidesNoOuterParameter(t *testing.T) {
	_, df := people(t)
	both := expr.Transform("tags", func(outer expr.Expr) expr.Expr {
		inner := expr.Transform("tags", func(inner expr.Expr) expr.Expr { return expr.Concat(outer, inner) })
		return df.Select(inner).Scalar()
	})
	// As in SQL, a subquery may not read the parameter.
	if _, err := df.Select(both).Schema(t.Context()); !errors.Is(err, frame.ErrUnsupportedFeature) {
		t.Errorf("got %v", err)
	}
}

func TestLambdaIsTheSameEachTime(t *testing.T) {
	if a, b := expr.Transform("tags", expr.Upper), expr.Transform("tags", expr.Upper); a.String() != b.String() {
		t.Errorf("got %s and then %s", a, b)
	}
}

func TestNilLambdaIsAnError(t *testing.T) {
	_, df := people(t)
	for _, e := range []expr.Expr{expr.Transform("tags", nil), expr.TransformIndexed("tags", nil)} {
		if _, err := df.Select(e).Schema(t.Context()); !errors.Is(err, frame.ErrorClass("INVALID_EXPRESSION")) {
			t.Errorf("%s: got %v", e, err)
		}
	}
}
