package frame

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical/derive"
)

// FillNa puts the value in place of null and NaN, in the named columns or, with no names, in all. As in Spark, it
// passes over a column of another kind: a number fills only numeric columns, and is cast to their types.
func (df DataFrame) FillNa(value any, names ...string) DataFrame {
	filler := expr.Lit(value)
	names = slices.Clone(names)
	if filler.Kind != expr.KindLiteral || !filler.Value.Valid || filler.Type.IsNested() {
		return df.refuse("FillNa", badArgument("it takes a plain value, such as 0 or \"unknown\", and not %v", value))
	}
	return df.then("FillNa", derive.Project(df.node, func(input derive.Input) ([]expr.Expr, error) {
		chosen, err := choose(input, names)
		return list.Map(input.Columns, func(c expr.Column) expr.Expr {
			if !chosen(c) || c.Type.Kind != filler.Type.Kind && (!c.Type.IsNumeric() || !filler.Type.IsNumeric()) {
				return c.Ref()
			}
			return expr.When(isMissing(c), filler.Cast(c.Type)).Otherwise(c.Ref()).As(c.Name)
		}), err
	}))
}

// DropNa removes the rows that have null or NaN in any of the named columns or, with no names, in any column.
func (df DataFrame) DropNa(names ...string) DataFrame {
	names = slices.Clone(names)
	return df.then("DropNa", derive.Filter(df.node, func(input derive.Input) (expr.Expr, error) {
		chosen, err := choose(input, names)
		complete := expr.Lit(true)
		for _, c := range list.Filter(input.Columns, chosen) {
			complete = complete.And(expr.Not(isMissing(c)))
		}
		return complete, err
	}))
}

func isMissing(c expr.Column) expr.Expr {
	if c.Type.IsFloating() {
		return c.Ref().IsNull().Or(c.Ref().IsNaN())
	}
	return c.Ref().IsNull()
}

// choose returns a test for the columns that have the names, all of which must be in use. No names stand for all.
func choose(input derive.Input, names []string) (_ func(expr.Column) bool, err error) {
	known := list.Map(input.Columns, func(c expr.Column) string { return c.Name })
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[input.NameKey(name)] = true
		isNamed := func(other string) bool { return input.SameName(other, name) }
		if err == nil && !slices.ContainsFunc(known, isNamed) {
			err = fault.New("UNRESOLVED_COLUMN.WITH_SUGGESTION", "there is no column called `%s`. The nearest are `%s`",
				name, strings.Join(spelling.Nearest(name, known, 3), "`, `"))
		}
	}
	return func(c expr.Column) bool { return len(names) == 0 || wanted[input.NameKey(c.Name)] }, err
}
