package organized

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

const classOmitted = "INVALID_CHANGE_FEED.OMITTED_COLUMN"

// omitted is the name of a column of the table that a change leaves out, or null.
var omitted = named("omitted")

// omittedOf returns the first of some columns that a row of a source with the schema leaves out, or null.
func omittedOf(schema types.Schema, columns ...string) expr.Expr {
	if fieldNamed(schema, lineage.OmittedColumn) < 0 {
		return null(types.String)
	}
	wanted := expr.Call("array", list.Map(columns, func(name string) any { return expr.Lit(strings.ToLower(name)) })...)
	return expr.Call("get", expr.Call("array_intersect", named(lineage.OmittedColumn), wanted), 0)
}

func omittedMessage(column, remedy string) string {
	return "a change leaves out `" + column + "`, in whole or in part, which may mean null or no change. " +
		"Give the values, or say that they are null (" + remedy + ")"
}

// refuseOmitted fails if the last change of a key leaves out a column that had a value to lose: one in the table, or
// one from the change before.
func (t *Table) refuseOmitted(s *shape, edit plan.Node) error {
	previous := named("previous")
	replaces := expr.When(previous.IsNull(), fileNumber.IsNotNull()).Otherwise(previous.Ne("D"))
	partial := where(edit, omitted.IsNotNull().And(op.Ne("D")).And(replaces))
	first, err := t.collect(plan.Limit{Input: selecting(partial, omitted), Count: 1})
	if err != nil || len(first) == 0 {
		return err
	}
	column := first[0][0].Text
	message := omittedMessage(column, "--omitted-is-null") + ". Its keys"
	return t.refuseKeys(s, where(partial, omitted.Eq(column)), classOmitted, message)
}

// unlessOmitted returns a column of a merge's source, which fails where a row leaves it out.
func unlessOmitted(value expr.Expr, schema types.Schema, name string) expr.Expr {
	message := expr.Lit(omittedMessage(name, "keel.merge.omittedIsNull"))
	return expr.When(omittedOf(schema, name).IsNotNull(), assignment.Raise(classOmitted, message)).Otherwise(value)
}
