package merge

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// judging finds the net effect of a feed's changes on a version.
//
// Each change is joined with the address of its key's row, and with what is remembered of the key. A change is fresh if
// it is newer than that. A window then goes through each key's changes in order, and the last one decides. So the same
// changes give the same rows however they are cut into batches, and in whatever order those come.
type judging struct {
	*applying
	// Shape is the table's after the feed's changes of columns.
	*Shape
	version Version
	changes plan.Node
	// reshapes is set if the feed changes the table's columns.
	reshapes bool

	// isSimple is set if each key has one change, so that none needs to be put in order.
	isSimple bool
	// order is nil if the feed has no sequence, or no change.
	order *sequenceOrder
	// A change is late unless it is newer than all that the table has seen. Only then can what is remembered outdo it.
	anyLate, allWritesLate bool
	// truncation is the sequence of the feed's last one, or null.
	truncation types.Value
	// kept has the positions of the columns that are settled one by one, since some change leaves them as they are.
	kept []int

	// judged is the edit, with what is to be remembered of each key.
	judged plan.Node
	// records is the number of keys that took a change, and greatest the greatest sequence.
	records  int64
	greatest types.Value
}

var (
	// stored is the sequence in a row of the table, where that is one of its columns.
	stored = plans.Named("stored")
	fresh  = plans.Named("fresh")
	isLast = plans.Named("last")
	// decides marks the last change of each key that takes any.
	decides = plans.Named("decides")
	skipped = plans.Named("skipped")
)

// newJudging runs the changes, and puts their sequences in the form that the table remembers.
func (a *applying) newJudging(changes plan.Node, columns Reshaping) (*judging, error) {
	j := &judging{applying: a, Shape: columns.To, changes: changes, reshapes: columns.To != columns.From}
	t, s := a.table, columns.To
	lacksKey := plans.AnyOf(s.Key.Columns(), expr.Expr.IsNull).And(expr.Not(isTruncation()))
	byKey := plans.Group(changes, s.Key.Columns(), expr.Count("*").As("changes"),
		expr.Call("bool_or", lacksKey).As("keyless"), expr.Call("bool_or", isTruncation()).As("truncates"))
	found, err := t.Aggregate(byKey, expr.Max(plans.Named("changes")), expr.Max(plans.Named("keyless")),
		expr.Max(plans.Named("truncates")))
	if err != nil {
		return nil, err
	}
	mostOfAKey, isKeyless, truncates := found[0].Low, found[1].Bool(), found[2].Bool()
	j.isSimple = mostOfAKey <= 1 && !truncates
	switch {
	case isKeyless:
		return nil, t.RefuseNullKeys(s, plans.Where(changes, lacksKey))
	case mostOfAKey == 0 || a.SequenceColumn == "":
		return j, nil
	}
	known := a.memories.Sequences.renamed(columns.Renamed)
	if j.order, err = a.orderOf(changes, s, known); err != nil {
		return nil, err
	}
	j.changes = j.order.normalized(changes)
	isLate := known.covers(j.order.valueType)
	found, err = t.Aggregate(j.changes,
		expr.Max(expr.When(isTruncation(), sequence)), expr.Max(isLate), expr.Min(expr.When(isWrite(op), isLate)))
	if err != nil {
		return nil, err
	}
	j.truncation, j.anyLate, j.allWritesLate = found[0], found[1].Bool(), found[2].Bool()
	return j, nil
}

// judge returns the edit that the changes make, or refuses them.
func (j *judging) judge() (plan.Node, error) {
	rows, err := j.located()
	if err != nil {
		return nil, err
	}
	rows = j.withHistory(j.withFreshness(rows))
	rules := j.rules()
	isNeeded := isLast.Or(skipped).Or(problem.IsNotNull())
	j.judged = j.table.Kept(plans.Where(plans.Select(rows, append(j.outcome(), firstBroken(rules).As("problem"))...),
		isNeeded))
	sums := []expr.Expr{expr.Min(problem), expr.Call("count_if", skipped), expr.Call("count_if", decides)}
	if j.order != nil {
		m := j.order.known
		sums = append(sums, expr.Greatest(expr.Max(sequence), m.literal(m.Greatest), m.literal(m.Cleared)))
	}
	found, err := j.table.Aggregate(j.judged, sums...)
	if err != nil {
		return nil, err
	} else if found[0].Valid {
		return nil, j.refuse(rules[found[0].Low], plans.Where(j.judged, problem.Eq(found[0].Low)))
	}
	j.result.Skipped, j.records = found[1].Low, found[2].Low
	if j.order != nil {
		j.greatest = found[3]
	}
	return plans.Select(plans.Where(j.judged, decides),
		append(j.Columns(), plans.FileNumber, plans.RowNumber, plans.Adds)...), nil
}

// located returns the changes with what is remembered of their keys, and with the rows that those have now. Of the
// files that may hold them it reads only the keys, unless columns are kept.
func (j *judging) located() (rows plan.Node, err error) {
	rows = j.changes
	wanted := append(j.Key.Columns(), plans.FileNumber, plans.RowNumber)
	if j.order != nil {
		if rows, err = j.recalled(); err != nil {
			return nil, err
		}
		if j.order.stored != nil {
			wanted = append(wanted, j.order.stored.As("stored"))
		}
	}
	if err := j.findKept(rows); err != nil {
		return nil, err
	}
	if len(j.kept) > 0 {
		for at := range j.Schema {
			wanted = append(wanted, plans.Column(at).As(oldName(at)))
		}
	}
	present, err := j.present(wanted)
	if err != nil {
		return nil, err
	}
	rows = plans.Join(rows, present, plan.LeftJoin, j.Key.Columns()...)
	if at := len(j.Schema); slices.Contains(j.kept, at) {
		rows = plans.Select(rows, plans.All, plans.Null(toCome.Type).As(plans.ColumnName(at)),
			plans.Null(toCome.Type).As(oldName(at)))
	}
	if j.order != nil && j.order.stored == nil {
		rows = plans.Select(rows, plans.All, plans.Null(j.order.valueType).As("stored"))
	}
	return rows, nil
}

// present returns some columns of the rows that have the changes' keys, and perhaps of others.
func (j *judging) present(columns []expr.Expr) (plan.Node, error) {
	near, err := j.version.Near(j.changes, j.Key.At)
	if err != nil {
		return nil, err
	}
	rows := plans.Select(j.Addressed(near), columns...)
	if j.IsUnique {
		return rows, nil
	}
	keys := j.Key.Columns()
	rows = j.table.Kept(plans.Join(rows, plans.Select(j.changes, keys...), plan.SemiJoin, keys...))
	return rows, j.table.RefuseKeys(j.Shape, repeated(rows, keys), classDuplicate,
		"a change needs its key to tell one row, and the table has several rows of each of these")
}

// outcome returns the columns of the judged changes. Those of an edit count only where the change decides.
func (j *judging) outcome() []expr.Expr {
	columns := j.Columns()
	takesAny, exists, isSkipped := fresh, op.Ne("D"), expr.Not(fresh)
	if len(j.kept) > 0 {
		for at := range columns {
			columns[at] = j.settled(at).As(plans.ColumnName(at))
		}
		takesAny = fresh.Or(j.anyKept(func(at int) expr.Expr { return winner(at).IsNotNull() }))
		exists = expr.When(fresh, exists).Otherwise(plans.FileNumber.IsNotNull())
		isSkipped = expr.Not(j.anyKept(j.sets)).And(isSkipped)
	}
	columns = append(columns, plans.FileNumber, plans.RowNumber, exists.As("adds"), isLast,
		isLast.And(takesAny).As("decides"),
		isSkipped.As("skipped"), j.doubtful().As("doubtful"), unavailable)
	if j.order != nil {
		columns = append(columns, j.record()...)
	}
	return columns
}
