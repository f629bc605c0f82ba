package merge

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/coerce"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// SampleKeys is how many keys a message names.
const SampleKeys = 5

const classDuplicate = "DUPLICATE_TABLE_KEY"

// RefuseKeys fails if a plan that has the key's columns has a row. The message gets some of the keys.
func (t Table) RefuseKeys(s *Shape, rows plan.Node, class, message string) error {
	keys, err := t.Collect(plan.Limit{Count: SampleKeys + 1, Input: plan.Select{
		Input: rows, Exprs: s.Key.Columns(), Distinct: true, OrderBy: list.Map(s.Key.Columns(), expr.Expr.Asc),
	}})
	if err != nil || len(keys) == 0 {
		return err
	}
	slices.SortFunc(keys, s.Key.Compare)
	spelled := list.Map(keys, s.Key.Spell)
	if len(keys) > SampleKeys {
		spelled[SampleKeys] = "and more"
	}
	return fault.New(class, "%s: %s. Nothing was changed", message, strings.Join(spelled, "; "))
}

// RefuseNullKeys fails if a row has null in a column of the key.
func (t Table) RefuseNullKeys(s *Shape, rows plan.Node) error {
	nulls := plans.Where(rows, plans.AnyOf(s.Key.Columns(), expr.Expr.IsNull))
	return t.RefuseKeys(s, nulls, "NULL_TABLE_KEY", "a key is never null, and these are")
}

// RefuseRepeatedKeys fails if two rows have one key.
func (t Table) RefuseRepeatedKeys(s *Shape, rows plan.Node) error {
	return t.RefuseKeys(s, repeated(rows, s.Key.Columns()), classDuplicate,
		"a key is in a table once, and these would repeat")
}

// repeated returns the values of some columns that several rows have.
func repeated(rows plan.Node, columns []expr.Expr) plan.Node {
	counts := plans.Group(rows, columns, expr.Count("*").As("rows"))
	return plans.Select(plans.Where(counts, plans.Named("rows").Gt(1)), columns...)
}

// refuseSecondMatches fails if an edit has an address twice. Known are the columns that the match went by.
func (t Table) refuseSecondMatches(v Version, edit plan.Node, known []int) error {
	matches := plans.Where(edit, plans.FileNumber.IsNotNull())
	twice, err := t.Collect(plan.Limit{Input: repeated(matches, plans.Address), Count: SampleKeys + 1})
	if err != nil || len(twice) == 0 {
		return err
	}
	rows, err := v.Rows()
	if err != nil {
		return err
	}
	s := *v.Shape()
	rows = s.Addressed(rows)
	if len(s.Key.At) == 0 {
		s.Key = plans.ColumnSet{At: known, Fields: list.Pick(s.Schema, known)}
	}
	if len(s.Key.At) == 0 {
		s.Key = plans.Leading(s.Schema, 1)
	}
	files := list.Map(twice, func(address plans.Tuple) any { return plans.Literal(types.Int, address[0]) })
	addresses := plans.Constants(types.Schema{{Name: "file", Type: types.Int}, {Name: "row", Type: types.Long}}, twice)
	rows = plans.Join(plans.Where(rows, plans.FileNumber.In(files...)), addresses, plan.SemiJoin, plans.Address...)
	const class = "MERGE_CARDINALITY_VIOLATION"
	const message = "more than one row of the source matches each of these rows of the table"
	if slices.ContainsFunc(s.Key.Types(), types.Type.IsNested) || !coerce.Orderable(types.Struct(s.Key.Fields...)) {
		// Such values may have no order.
		return fault.New(class, "more than one row of the source matches a row of the table. Nothing was changed")
	}
	return t.RefuseKeys(&s, rows, class, message)
}

// refuseTakenKeys fails unless an edit leaves each key in the table once.
func (t Table) refuseTakenKeys(v Version, edit plan.Node) error {
	s := v.Shape()
	keys := s.Key.Columns()
	arriving, rows, err := t.Hold(plans.Select(plans.Where(edit, rekeyed), keys...))
	if err != nil || rows == 0 {
		return err
	}
	if err := t.RefuseNullKeys(s, arriving); err != nil {
		return err
	}
	if err := t.RefuseRepeatedKeys(s, plans.Where(edit, plans.Adds)); err != nil {
		return err
	}
	near, err := v.Near(arriving, s.Key.At)
	if err != nil {
		return err
	}
	present := plans.Select(s.Addressed(near), append(keys, plans.Address...)...)
	holders := plans.Join(present, arriving, plan.SemiJoin, keys...)
	staying := plans.Join(holders, plans.Select(edit, plans.Address...), plan.AntiJoin, plans.Address...)
	return t.RefuseKeys(s, staying, classDuplicate, "a key is in a table once, and these are there already")
}
