package organized

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// ReplacePartitions puts a plan's rows in the place of those for which a condition on partition columns is true. With
// onlyWritten, the partitions that get no rows stay.
func (t *Table) ReplacePartitions(source plan.Node, condition expr.Expr, onlyWritten bool) (table.Result, error) {
	source, _, err := t.hold(source)
	if err != nil {
		return table.Result{}, err
	}
	return t.change(t.current, func(v *version) (table.Result, error) {
		rows, err := t.conformed(v.shape, source)
		if err != nil {
			return table.Result{}, err
		}
		old := where(plan.Scan{Dataset: &snapshot{version: v, addressed: true}}, condition)
		if onlyWritten && v.stored < len(v.schema) {
			same := expr.Lit(true)
			var written []expr.Expr
			for at := v.stored; at < len(v.schema); at++ {
				same = same.And(named("old", v.schema[at].Name).EqNullSafe(named("written", columnName(at))))
				written = append(written, column(at))
			}
			old = plan.Join{Type: plan.SemiJoin, Condition: &same, Left: plan.Alias{Input: old, Name: "old"},
				Right: plan.Alias{Input: plan.Select{Input: rows, Exprs: written, Distinct: true}, Name: "written"}}
		}
		var removal []expr.Expr
		for at, field := range v.schema {
			removal = append(removal, null(field.Type).As(columnName(at)))
		}
		removal = append(removal, named(fileField).As("file"), named(rowField).As("row"),
			expr.Lit(false).As("adds"), expr.Lit(false).As("rekeyed"))
		edit := plan.Union{Parts: []plan.Node{selecting(old, removal...), v.inserting(rows)}}
		return merging{Table: t, version: v}.apply("overwrite", edit, nil)
	})
}

// inserting returns the edit that adds rows, which have the table's columns.
func (s *shape) inserting(rows plan.Node) plan.Node {
	return selecting(rows, append(s.columns(), null(types.Int).As("file"), null(types.Long).As("row"),
		expr.Lit(true).As("adds"), expr.Lit(true).As("rekeyed"))...)
}
