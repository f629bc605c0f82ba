package organized

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

const sampleKeys = 5

// refuseKeys fails if a plan that has the key's columns has a row. The message gets some of the keys.
func (t *Table) refuseKeys(s *shape, rows plan.Node, class, message string) error {
	keys, err := t.Collect(plan.Limit{Count: sampleKeys + 1, Input: plan.Select{
		Input: rows, Exprs: s.key.Columns(), Distinct: true, OrderBy: list.Map(s.key.Columns(), expr.Expr.Asc),
	}})
	if err != nil || len(keys) == 0 {
		return err
	}
	slices.SortFunc(keys, s.key.Compare)
	spelled := list.Map(keys, s.key.Spell)
	if len(keys) > sampleKeys {
		spelled[sampleKeys] = "and more"
	}
	return fault.New(class, "%s: %s. Nothing was changed", message, strings.Join(spelled, "; "))
}

func (t *Table) refuseNullKeys(s *shape, rows plan.Node) error {
	nulls := plans.Where(rows, plans.AnyOf(s.key.Columns(), expr.Expr.IsNull))
	return t.refuseKeys(s, nulls, "NULL_TABLE_KEY", "a key is never null, and these are")
}

// refuseNulls fails if a row has null in a column that is NOT NULL.
func (t *Table) refuseNulls(s *shape, rows plan.Node) error {
	for i, column := range s.set(s.Layout.NotNull).Columns() {
		message := "the column `" + s.Layout.NotNull[i] + "` is NOT NULL, and these keys would have null there"
		if err := t.refuseKeys(s, plans.Where(rows, column.IsNull()), "NOT_NULL_ASSERT_VIOLATION", message); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) refuseRepeatedKeys(s *shape, rows plan.Node) error {
	counts := plans.Group(rows, s.key.Columns(), expr.Count("*").As("rows"))
	repeated := plans.Where(counts, plans.Named("rows").Gt(1))
	return t.refuseKeys(s, repeated, classDuplicate, "a key is in a table once, and these would repeat")
}

const classDuplicate = "DUPLICATE_TABLE_KEY"

func (s *shape) columns() []expr.Expr { return plans.Leading(s.schema, len(s.schema)).Columns() }
