package merge

import (
	"slices"
	"strconv"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// A partial change leaves some columns as they are, so each of those is settled on its own: it takes the value of the
// newest change that sets it, and a delete sets all to null. For a key whose last change was partial, the table
// remembers the sequence that last set each such column. If a title is set at 700, and then a body comes from 600, the
// row has both.

// toCome stands for the columns that the table may gain. A partial change leaves it as it is and a delete sets it, so
// it tells whether a late change may still set a column that is newer than its key's entry. It is kept at the position
// after the table's columns, and is always null.
var toCome = types.Field{Name: "columns to come", Type: types.Boolean}

func (j *judging) keptField(at int) types.Field {
	if at == len(j.Schema) {
		return toCome
	}
	return j.Schema[at]
}

// oldName is what a judged change calls a column of the row that the table has.
func oldName(at int) string { return "old" + strconv.Itoa(at) }

// winner is the newest change so far that sets a kept column, as its op, sequence and value, or else null.
func winner(at int) expr.Expr { return plans.Named("winner" + strconv.Itoa(at)) }

// findKept finds the columns that a change leaves as they are, and those that a late change may still set.
func (j *judging) findKept(recalled plan.Node) error {
	var names []string
	if j.mayKeep {
		listed := plans.Select(plans.Where(j.changes, isWrite(op)), expr.Explode(keeps).As("name"))
		found, err := j.table.Collect(plans.Group(listed, []expr.Expr{plans.Named("name")}))
		if err != nil {
			return err
		}
		names = list.Map(found, func(row plans.Tuple) string { return row[0].Text })
	}
	if j.Partial && j.order != nil {
		names = append(names, toCome.Name)
	}
	if j.order != nil && len(j.order.known.Columns) > 0 {
		m := j.order.known
		mayFill := knownColumns.IsNotNull().And(sequence.Lt(knownSequence)).Or(sequence.Le(m.literal(m.Expired)))
		found, err := j.table.Aggregate(recalled, expr.Call("bool_or", mayFill))
		if err != nil {
			return err
		} else if found[0].Bool() || len(names) > 0 {
			names = append(names, j.order.known.Columns...)
		}
	}
	for at := range len(j.Schema) + 1 {
		if hasName(names, j.keptField(at).Name) && !slices.Contains(j.Key.At, at) {
			j.kept = append(j.kept, at)
		}
	}
	return nil
}

func (j *judging) anyKept(test func(at int) expr.Expr) expr.Expr {
	return plans.AnyOf(list.Map(j.kept, test), func(e expr.Expr) expr.Expr { return e })
}

// setAt is the sequence that last set a kept column before this batch, or null if none is known.
func (j *judging) setAt(at int) expr.Expr {
	m, name := j.order.known, j.keptField(at).Name
	if !hasName(m.Columns, name) {
		return expr.Greatest(knownSequence, stored)
	}
	// A row's own sequence may be that of a partial change whose entry has expired.
	isExpired := knownSequence.IsNull().And(stored.Le(m.literal(m.Expired)))
	whole := expr.When(expr.Not(isExpired.EqNullSafe(true)), expr.Greatest(knownSequence, stored))
	listedOr := func(name string, otherwise expr.Expr) expr.Expr {
		i := spelling.IndexOf(m.Columns, name)
		isListed := expr.Call("size", knownColumns).Gt(i).And(whole.Eq(knownSequence))
		return expr.When(isListed, expr.Call("get", knownColumns, i)).Otherwise(otherwise)
	}
	if slices.Contains(m.Came, spelling.IndexOf(m.Columns, name)) {
		return listedOr(name, listedOr(toCome.Name, whole))
	}
	return listedOr(name, whole)
}

// sets is true if a change gives a kept column a value that is newer than the table's.
func (j *judging) sets(at int) expr.Expr {
	gives := op.Eq("D").Or(expr.Not(lists(keeps, j.keptField(at))))
	if at == len(j.Schema) && j.Partial {
		gives = op.Eq("D")
	}
	if j.order == nil {
		return gives
	}
	since := j.setAt(at)
	// The second half of a delete and an insert has the sequence of the first.
	completes := sequence.Eq(since).And(sequence.Lt(knownSequence)).And(op.Eq("I")).
		And(plans.Named(oldName(at)).IsNull()).And(plans.Column(at).IsNotNull())
	isNewer := since.IsNull().Or(sequence.Gt(since)).Or(completes).And(expr.Not(j.order.isCleared()))
	return gives.And(fresh.Or(isNewer)).EqNullSafe(true)
}

func (j *judging) winners() []expr.Expr {
	return list.Map(j.kept, func(at int) expr.Expr {
		change := expr.Struct(op, sequence, expr.When(op.Ne("D"), plans.Column(at)).As("value"))
		return j.history().latest(expr.When(j.sets(at), change)).As(winner(at).Path[0])
	})
}

// settled returns the value that a column has after its key's last change.
func (j *judging) settled(at int) expr.Expr {
	old := plans.Named(oldName(at))
	switch {
	case slices.Contains(j.Key.At, at):
		return plans.Column(at)
	case slices.Contains(j.kept, at):
		return expr.When(winner(at).IsNull(), old).Otherwise(winner(at).GetField("value"))
	}
	return expr.When(fresh, plans.Column(at)).Otherwise(old)
}

// columnsToRemember returns the names of the columns whose sequences are remembered apart, with those of this batch.
func (j *judging) columnsToRemember() []string {
	names := slices.Clip(j.order.known.Columns)
	for _, at := range j.kept {
		if !hasName(names, j.keptField(at).Name) {
			names = append(names, j.keptField(at).Name)
		}
	}
	return names
}

// sequencesOfColumns returns the sequence that last set each of those columns, or null if the newest set them all.
func (j *judging) sequencesOfColumns(newest expr.Expr) expr.Expr {
	if len(j.kept) == 0 {
		return plans.Null(types.Array(j.order.valueType))
	}
	each := list.Map(j.columnsToRemember(), func(name string) expr.Expr {
		for _, at := range j.kept {
			if strings.EqualFold(j.keptField(at).Name, name) {
				return expr.Coalesce(winner(at).GetField("sequence"), j.setAt(at))
			}
		}
		return newest
	})
	differ := plans.AnyOf(each, func(e expr.Expr) expr.Expr { return expr.Not(e.EqNullSafe(newest)) })
	return expr.When(differ, expr.Expr{Kind: expr.KindCall, Name: "array", Args: each})
}
