package organized

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ReplacePartitions puts a plan's rows in the place of those for which a condition on partition columns is true. With
// onlyWritten, the partitions that get no rows stay.
func (t *Table) ReplacePartitions(source plan.Node, condition expr.Expr, onlyWritten bool) (table.Result, error) {
	source, _, err := t.Hold(source)
	if err != nil {
		return table.Result{}, err
	}
	return t.change(t.current, func(v *version) (table.Result, error) {
		rows, err := t.conformed(v.shape, source)
		if err != nil {
			return table.Result{}, err
		}
		old := plans.Where(plan.Scan{Dataset: &snapshot{version: v, addressed: true}}, condition)
		if onlyWritten && v.stored < len(v.schema) {
			same := expr.Lit(true)
			var written []expr.Expr
			for at := v.stored; at < len(v.schema); at++ {
				same = same.And(plans.Named("old", v.schema[at].Name).EqNullSafe(plans.Named("written", plans.ColumnName(at))))
				written = append(written, plans.Column(at))
			}
			old = plan.Join{Type: plan.SemiJoin, Condition: &same, Left: plan.Alias{Input: old, Name: "old"},
				Right: plan.Alias{Input: plan.Select{Input: rows, Exprs: written, Distinct: true}, Name: "written"}}
		}
		var removal []expr.Expr
		for at, field := range v.schema {
			removal = append(removal, plans.Null(field.Type).As(plans.ColumnName(at)))
		}
		removal = append(removal, plans.Named(plans.FileField).As("file"), plans.Named(plans.RowField).As("row"),
			expr.Lit(false).As("adds"), expr.Lit(false).As("rekeyed"))
		edit := plan.Union{Parts: []plan.Node{plans.Select(old, removal...), v.inserting(rows)}}
		return merging{Table: t, version: v}.apply("overwrite", edit, nil)
	})
}

// inserting returns the edit that adds rows, which have the table's columns.
func (s *shape) inserting(rows plan.Node) plan.Node {
	return plans.Select(rows, append(s.columns(), plans.Null(types.Int).As("file"), plans.Null(types.Long).As("row"),
		expr.Lit(true).As("adds"), expr.Lit(true).As("rekeyed"))...)
}
