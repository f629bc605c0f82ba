package organized

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/types"
)

const (
	classOmitted     = "INVALID_CHANGE_FEED.OMITTED_COLUMN"
	classUnavailable = "INVALID_CHANGE_FEED.UNAVAILABLE_VALUE"
)

var (
	// omitted is the name of a column that a change leaves out, where that may mean null or no change. It is null if none.
	omitted = named("omitted")
	// keeps lists the columns that a change leaves as they are. unavailable lists those of them that are sure to have a value.
	keeps, unavailable = named("keeps"), named("unavailable")
)

func omittedMessage(column, remedy string) string {
	return "a change leaves out `" + column + "`, in whole or in part, which may mean null or no change. " +
		"Give the values, or say that they are null (" + remedy + ")"
}

// omissions returns the columns of a change that say what it leaves out: omitted, keeps and unavailable.
func (a *applying) omissions(source types.Schema, s *shape) []expr.Expr {
	none := null(types.Array(types.String))
	listed, withheld := none, none
	if fieldNamed(source, lineage.OmittedColumn) >= 0 && a.Format != "" {
		withheld = named(lineage.OmittedColumn)
	} else if fieldNamed(source, lineage.OmittedColumn) >= 0 {
		listed = named(lineage.OmittedColumn)
	}
	var absent, judged []string
	var partly []expr.Expr
	for _, field := range s.schema {
		switch {
		case fieldNamed(source, field.Name) < 0 && (a.Partial || a.Format != ""):
			absent = append(absent, field.Name)
		case fieldNamed(source, field.Name) >= 0 && field.Type.Contains(types.KindStruct):
			partly = append(partly, expr.When(lists(listed, field).And(named(field.Name).IsNotNull()), lowerName(field.Name)))
		}
		if fieldNamed(a.added, field.Name) < 0 { // a new column has no value to lose
			judged = append(judged, field.Name)
		}
	}
	if len(absent) > 0 {
		listed = unionOf(listed, lowerNames(absent))
	}
	doubtful, kept := expr.Call("array_intersect", listed, lowerNames(judged)), withheld
	if a.Partial {
		doubtful = none
		kept = unionOf(listed, withheld)
	}
	if a.Partial && len(partly) > 0 {
		doubtful = expr.Call("array_compact", expr.Expr{Kind: expr.KindCall, Name: "array", Args: partly})
		kept = expr.Call("array_except", kept, doubtful)
	}
	if a.OmittedIsNull {
		doubtful, withheld = none, none
	}
	a.mayKeep = a.Partial || a.Format != "" && fieldNamed(source, lineage.OmittedColumn) >= 0
	return []expr.Expr{expr.Call("get", doubtful, 0).As("omitted"), kept.As("keeps"), withheld.As("unavailable")}
}

func lowerName(name string) expr.Expr { return expr.Lit(strings.ToLower(name)) }

func lowerNames(names []string) expr.Expr {
	return expr.Expr{Kind: expr.KindCall, Name: "array", Args: list.Map(names, lowerName)}.Cast(types.Array(types.String))
}

// unionOf joins arrays of names that may be null.
func unionOf(a, b expr.Expr) expr.Expr { return expr.Coalesce(expr.Call("concat", a, b), a, b) }

// lists is true if an array of names, which may be null, has a column's.
func lists(names expr.Expr, field types.Field) expr.Expr {
	return expr.Call("array_contains", names, lowerName(field.Name)).EqNullSafe(true)
}

// omissionRules refuse a change that leaves out a value where that has no sure meaning.
func (j *judging) omissionRules() []rule {
	// A value can be lost only if there is one: in the table, or from the change before.
	replaces := expr.When(previous.IsNull(), fileNumber.IsNotNull()).Otherwise(previous.Ne("D"))
	matters, remedy := isLast.And(fresh), "--omitted-is-null, or that they stay: --partial"
	if j.Partial {
		matters, remedy = fresh.Or(j.anyKept(j.sets)), "--omitted-is-null, since --partial keeps only whole columns"
	}
	isLost := j.anyKept(func(at int) expr.Expr {
		isUnknown := expr.When(winner(at).IsNull(), fileNumber.IsNull()).Otherwise(winner(at).GetField("op").Eq("D"))
		return lists(unavailable, j.schema[at]).And(isUnknown)
	})
	return []rule{
		{omitted.IsNotNull().And(op.Ne("D")).And(replaces).And(matters), classOmitted,
			omittedMessage("%s", remedy) + ". Its keys"},
		{isLast.And(fresh).And(op.Ne("D")).And(isLost), classUnavailable,
			"the source left out `%s` as unchanged, in rows that the table does not have. Merge their earlier changes " +
				"with these, have the source send whole rows (REPLICA IDENTITY FULL), or store null (--omitted-is-null). Their keys"},
	}
}

// unlessOmitted returns a column of a merge's source, which fails where a row leaves it out.
func unlessOmitted(value expr.Expr, schema types.Schema, name string) expr.Expr {
	if fieldNamed(schema, lineage.OmittedColumn) < 0 {
		return value
	}
	refusal := assignment.Raise(classOmitted, expr.Lit(omittedMessage(name, "keel.merge.omittedIsNull")))
	return expr.When(lists(named(lineage.OmittedColumn), types.Field{Name: name}), refusal).Otherwise(value)
}
