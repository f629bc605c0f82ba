package organized

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/merge"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
)

// Insert adds rows, whose columns are matched by name.
func (t *Table) Insert(source plan.Node) (table.Result, error) {
	return t.Change(func(v merge.Version) (table.Result, error) {
		rows, err := t.Conformed(v.Shape(), plans.UsersRows(t.job, source))
		if err != nil {
			return table.Result{}, err
		}
		return t.Commit(v, "insert", v.Shape().Inserting(rows))
	})
}

// ReplacePartitions puts a plan's rows in the place of those for which a condition on partition columns is true. With
// onlyWritten, the partitions that get no rows stay.
func (t *Table) ReplacePartitions(source plan.Node, condition expr.Expr, onlyWritten bool) (table.Result, error) {
	condition = plans.UsersValue(t.job, condition)
	source, _, err := t.Hold(plans.UsersRows(t.job, source))
	if err != nil {
		return table.Result{}, err
	}
	return t.change(t.current, func(v *version) (table.Result, error) {
		rows, err := t.Conformed(v.merged, source)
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
		edit := plan.Union{Parts: []plan.Node{v.merged.Deleting(old), v.merged.Inserting(rows)}}
		return t.Commit(target{t, v}, "overwrite", edit)
	})
}
