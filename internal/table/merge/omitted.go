package merge

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/feed"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/types"
)

const (
	classOmitted     = "INVALID_CHANGE_FEED.OMITTED_COLUMN"
	classUnavailable = "INVALID_CHANGE_FEED.UNAVAILABLE_VALUE"
)

var (
	// omitted lists the columns that a change leaves out, where that may mean null or no change.
	omitted = plans.Named("omitted")
	// keeps lists the columns that a change leaves as they are, and unavailable those of them that must have a value.
	keeps, unavailable = plans.Named("keeps"), plans.Named("unavailable")
)

func omittedMessage(column, remedy string) string {
	return "a change leaves out `" + column + "`, in whole or in part, which may mean null or no change. " +
		"Give the values, or say that they are null " + remedy
}

// omissions returns the columns of a change that say what it leaves out: omitted, keeps and unavailable.
func (a *applying) omissions(source types.Schema, s *Shape) []expr.Expr {
	none := plans.Null(types.Array(types.String))
	namesIn := func(column string) expr.Expr {
		if spelling.IndexOfField(source, column) < 0 {
			return none
		}
		return plans.Named(column)
	}
	listed, withheld := namesIn(lineage.OmittedColumn), namesIn(feed.UnchangedColumn)
	var absent, judged []string
	var partly []expr.Expr
	for _, field := range s.Schema {
		switch {
		case hasName(s.Generated, field.Name):
			continue
		case spelling.IndexOfField(source, field.Name) < 0 && (a.Partial || a.Format != ""):
			absent = append(absent, field.Name)
		case spelling.IndexOfField(source, field.Name) >= 0 && field.Type.Contains(types.KindStruct):
			partly = append(partly, expr.When(lists(listed, field).And(plans.Named(field.Name).IsNotNull()),
				lowerName(field.Name)))
		}
		if spelling.IndexOfField(a.added, field.Name) < 0 { // a new column has no value to lose
			judged = append(judged, field.Name)
		}
	}
	if len(absent) > 0 {
		listed = unionOf(listed, lowerNames(absent))
	}
	if len(s.Generated) > 0 {
		listed = expr.Call("array_except", listed, lowerNames(s.Generated))
	}
	doubtful, kept := expr.Call("array_intersect", listed, lowerNames(judged)), withheld
	switch {
	case a.OmittedIsNull:
		doubtful, withheld = none, none
	case a.Partial && len(partly) > 0:
		doubtful = expr.Call("array_compact", expr.Expr{Kind: expr.KindCall, Name: "array", Args: partly})
		kept = expr.Call("array_except", unionOf(listed, withheld), doubtful)
	case a.Partial, a.Format != "" && a.DropColumns:
		doubtful, kept = none, unionOf(listed, withheld)
	case a.Format != "": // the old values tell whether it matters
		kept = unionOf(listed, withheld)
	}
	a.mayKeep = a.Partial ||
		a.Format != "" && (len(absent) > 0 || spelling.IndexOfField(source, lineage.OmittedColumn) >= 0)
	return []expr.Expr{doubtful.As("omitted"), kept.As("keeps"), withheld.As("unavailable")}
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

// doubtful names a column that a change leaves out where null and no change differ. It is null if there is none.
func (j *judging) doubtful() expr.Expr {
	if j.Format == "" || j.Partial {
		return expr.Call("get", omitted, 0)
	}
	// A tool sends whole rows, so its event is from before the source had the column, or from after it dropped it.
	name := plans.Null(types.String)
	for _, at := range j.kept {
		isLost := lists(omitted, j.keptField(at)).And(j.settled(at).IsNotNull())
		name = expr.Coalesce(expr.When(isLost, lowerName(j.keptField(at).Name)), name)
	}
	return name
}

// omissionRules refuse a change that leaves out a value where that has no sure meaning.
func (j *judging) omissionRules() []rule {
	// A value can be lost only if there is one: in the table, or from the change before.
	replaces := expr.When(previous.IsNull(), plans.FileNumber.IsNotNull()).Otherwise(previous.Ne("D"))
	matters, remedy := isLast.And(fresh), "(--omitted-is-null) or stay as they are (--partial)"
	if j.Partial {
		matters, remedy = fresh.Or(j.anyKept(j.sets)), "(--omitted-is-null): --partial keeps only whole columns"
	} else if j.Format != "" {
		remedy += ", or that the source has dropped the column (--drop-columns)"
	}
	isLost := j.anyKept(func(at int) expr.Expr {
		isUnknown := expr.When(winner(at).IsNull(), plans.FileNumber.IsNull()).Otherwise(winner(at).GetField("op").Eq("D"))
		return lists(unavailable, j.keptField(at)).And(isUnknown)
	})
	return []rule{
		{j.doubtful().IsNotNull().And(op.Ne("D")).And(replaces).And(matters), classOmitted,
			omittedMessage("%s", remedy) + ". Its keys"},
		{isLast.And(fresh).And(op.Ne("D")).And(isLost), classUnavailable,
			"the source left out `%s` as unchanged, in rows that the table does not have. Merge their earlier changes " +
				"with these, have the source send whole rows (REPLICA IDENTITY FULL), or store null (--omitted-is-null). " +
				"Their keys"},
	}
}

// unlessOmitted returns a column of a merge's source, which fails where a row leaves it out.
func unlessOmitted(value expr.Expr, schema types.Schema, name string) expr.Expr {
	if spelling.IndexOfField(schema, lineage.OmittedColumn) < 0 {
		return value
	}
	refusal := assignment.Raise(classOmitted, expr.Lit(omittedMessage(name, "(keel.merge.omittedIsNull)")))
	return expr.When(lists(plans.Named(lineage.OmittedColumn), types.Field{Name: name}), refusal).Otherwise(value)
}
