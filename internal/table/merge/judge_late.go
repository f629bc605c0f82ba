package merge

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// recalled returns the changes, each with its key's entry. A truncation becomes a delete of each key that the table
// has.
func (j *judging) recalled() (_ plan.Node, err error) {
	o := j.order
	if o.known, err = j.memories.Sequences.fitted(j.Shape, o.valueType); err != nil {
		return nil, err
	}
	o.known.Ordering, o.known.Kind = j.ordering, o.kind
	if j.truncation.Valid {
		if err := j.truncate(); err != nil {
			return nil, err
		}
	}
	m, key := o.known, j.declaredKey()
	entries, err := j.entriesNeeded(key)
	if err != nil {
		return nil, err
	}
	ofColumns := plans.Null(types.Array(o.valueType))
	if entries == nil {
		return plans.Select(j.changes, plans.All, plans.Null(o.valueType).As("known sequence"),
			plans.Null(types.String).As("known op"),
			plans.Null(types.Long).As("known hash"), ofColumns.As("known columns")), nil
	} else if len(m.Columns) > 0 {
		ofColumns = m.entry(entryColumns)
	}
	columns := []expr.Expr{
		m.entry(entrySequence).As("known sequence"), m.entry(entryOp).As("known op"), ofColumns.As("known columns"),
		expr.When(m.entry(entryVersion).Ge(m.HashedFrom), m.entry(entryHash)).As("known hash"),
	}
	for i, at := range key.At {
		columns = append(columns, plans.Column(i).As(plans.ColumnName(at)))
	}
	return plans.Join(j.changes, plans.Select(entries, columns...), plan.LeftJoin, key.Columns()...), nil
}

// entriesNeeded returns the entries that can matter, or nil. A change that is not late replaces its key's entry unread,
// unless it keeps columns, whose sequences it must then keep too.
func (j *judging) entriesNeeded(key plans.ColumnSet) (plan.Node, error) {
	m, changes := j.order.known, j.changes
	switch {
	case j.mayKeep:
	case j.anyLate:
		changes = plans.Where(changes, m.covers(j.order.valueType))
	default:
		return nil, nil
	}
	names := types.Schema(m.Keys.Columns)[:m.Keys.Keys].Names()
	return j.draft.LookUp(m.Keys, plan.Alias{Input: plans.Select(changes, key.Columns()...), Columns: names})
}

func (j *judging) truncate() error {
	m, at := &j.order.known, plans.Literal(j.order.valueType, j.truncation)
	j.changes = plans.Where(j.changes, expr.Not(isTruncation()))
	found, err := j.table.Collect(plans.Select(plan.Range{End: 1, Step: 1}, at.Le(m.literal(m.Cleared))))
	if err != nil || found[0][0].Bool() {
		j.truncation = types.Value{} // it was applied before
		return err
	}
	m.Cleared = storedValue(j.truncation)
	rows, err := j.version.Rows()
	if err != nil {
		return err
	}
	schema, err := j.table.SchemaOf(j.changes)
	if err != nil {
		return err
	}
	deletion := list.Map(schema, func(f types.Field) expr.Expr { return plans.Null(f.Type) })
	for _, at := range j.Key.At {
		deletion[at] = plans.Column(at)
	}
	deletion[spelling.IndexOfField(schema, "op")], deletion[spelling.IndexOfField(schema, "sequence")] = expr.Lit("D"), at
	j.changes = j.table.Kept(plan.Union{Parts: []plan.Node{j.changes, plans.Select(j.Addressed(rows), deletion...)}})
	return nil
}

// isCleared is true for a change from before the last truncation.
func (o *sequenceOrder) isCleared() expr.Expr {
	return sequence.Lt(o.known.literal(o.known.Cleared)).EqNullSafe(true)
}

// isAtKnown is true for a change that has the sequence of its key's entry. It is never null, which ends an AND early.
func isAtKnown() expr.Expr { return sequence.EqNullSafe(knownSequence) }

// completesDelete is true for an insert whose delete came in an earlier batch.
func completesDelete() expr.Expr {
	return isAtKnown().And(op.Eq("I")).And(knownOp.Eq("D"))
}

func (j *judging) withFreshness(rows plan.Node) plan.Node {
	if j.order == nil {
		return plans.Select(rows, plans.All, expr.Lit(true).As("fresh"))
	}
	if j.order.kind == textKind {
		// Text of another form is in no order with the change's.
		rows = plan.WithColumn{Input: rows, Name: "stored", Expr: expr.When(formOf(stored).Eq(formOf(sequence)), stored)}
	}
	// A row's own sequence may be that of the change that deletes it, so a change is stale only if it is older.
	isStale := sequence.Lt(stored).Or(j.order.isCleared())
	if j.anyLate {
		isStale = isStale.Or(sequence.Lt(knownSequence)).Or(isAtKnown().And(expr.Not(completesDelete())))
	}
	return plans.Select(rows, plans.All, expr.Not(isStale.EqNullSafe(true)).As("fresh"))
}

// sequenceRules refuse the changes that cannot be placed among those that were applied.
func (j *judging) sequenceRules() []rule {
	isRepeat := knownOp.In("I", "U", opReplace).And(knownHash.IsNull().Or(knownHash.Eq(plans.RowHash)))
	deleted := []any{"D", opVainDelete, opReplace}
	if j.Format != "" {
		deleted = append(deleted, "I")
	}
	isRepeat = expr.When(op.Eq("D"), knownOp.In(deleted...)).Otherwise(isRepeat.Or(completesDelete()))
	rules := []rule{{isAtKnown().And(expr.Not(isRepeat)), classRepeated,
		"these keys took a different change with the same sequence in an earlier merge, so neither is known to be the last"}}
	m := j.order.known
	if !m.Expired.Valid {
		return rules
	}
	isUnknown := fresh.And(knownSequence.IsNull()).And(stored.IsNull()).
		Or(j.anyKept(func(at int) expr.Expr { return j.sets(at).And(j.setAt(at).IsNull()).And(expr.Not(fresh)) }))
	return append(rules, rule{sequence.Le(m.literal(m.Expired)).And(isUnknown), "INVALID_CHANGE_FEED.EXPIRED_SEQUENCE",
		"the table has expired its sequences up to " + j.order.spell(m.Expired) +
			", so it cannot tell whether these keys have had newer changes than the feed's"})
}

// record returns the columns of the entry that a key has after its last change.
func (j *judging) record() []expr.Expr {
	followsItsDelete := isPaired
	if j.anyLate {
		followsItsDelete = isPaired.Or(completesDelete())
	}
	isVain := op.Eq("D").And(plans.FileNumber.IsNull()).And(isEarliest).And(j.Format == "")
	kind := expr.When(op.Eq("I").And(followsItsDelete), opReplace).When(isVain, opVainDelete).Otherwise(op)
	ifFresh := func(own, known expr.Expr) expr.Expr {
		if len(j.kept) == 0 { // only a fresh change then makes an entry
			return own
		}
		return expr.When(fresh, own).Otherwise(known)
	}
	newest := ifFresh(sequence, knownSequence)
	return []expr.Expr{
		newest.As("sequence"), ifFresh(kind, knownOp).As("op"), ifFresh(plans.RowHash, knownHash).As("hash"),
		j.sequencesOfColumns(newest).As("of columns"),
	}
}

func (j *judging) hasMemories() bool { return j.order != nil && (j.records > 0 || j.truncation.Valid) }

// remember stages the entries of the keys that took a change.
func (j *judging) remember() error {
	m := j.order.known
	m.Columns = j.columnsToRemember()
	m, err := m.fitted(j.Shape, j.order.valueType)
	if err != nil {
		return err
	}
	m.Greatest = storedValue(j.greatest)
	version := plans.Literal(types.Long, types.IntValue(j.draft.Number()))
	columns := append(j.declaredKey().Columns(), sequence, op, plans.RowHash, version)
	if len(m.Columns) > 0 {
		columns = append(columns, plans.Named("of columns"))
	}
	m.Keys, err = j.draft.Enter(m.Keys, plans.Select(plans.Where(j.judged, decides), columns...), j.records)
	j.memories.Sequences = m
	return err
}
