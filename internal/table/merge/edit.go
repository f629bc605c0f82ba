package merge

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/table"
	"github.com/keel/keel/types"
)

// rekeyed marks the rows of an edit whose keys may be in the table already.
var rekeyed = plans.Named("rekeyed")

// Inserting returns the edit that adds rows, which have the table's columns.
func (s *Shape) Inserting(rows plan.Node) plan.Node {
	return plans.Select(rows, append(s.Columns(), plans.Null(types.Int).As("file"), plans.Null(types.Long).As("row"),
		expr.Lit(true).As("adds"), expr.Lit(true).As("rekeyed"))...)
}

// Deleting returns the edit that removes some of [Version.Rows].
func (s *Shape) Deleting(rows plan.Node) plan.Node {
	var columns []expr.Expr
	for at, field := range s.Schema {
		columns = append(columns, plans.Null(field.Type).As(plans.ColumnName(at)))
	}
	return plans.Select(rows, append(columns, plans.Named(plans.FileField).As("file"),
		plans.Named(plans.RowField).As("row"), expr.Lit(false).As("adds"), expr.Lit(false).As("rekeyed"))...)
}

var operationLabels = map[string]string{
	"merge": "Merge into", "insert": "Insert into", "update": "Update", "delete": "Delete from", "overwrite": "Overwrite",
}

// Commit checks an edit that has no address twice, and makes it the next version unless it is empty.
func (t Table) Commit(v Version, operation string, edit plan.Node) (table.Result, error) {
	return t.commit(v, operation, edit, func(plan.Node) error { return nil })
}

// commit first gives the edit to check. Its rows with a null in adds are only there for that.
func (t Table) commit(v Version, operation string, edit plan.Node, check func(plan.Node) error) (table.Result, error) {
	if t.IsExplained() {
		return table.Result{}, t.Intercept(operationLabels[operation], t.Path,
			"checks the keys, and rewrites the files that hold a changed row", edit)
	}
	edit, _, err := t.Hold(edit)
	if err == nil {
		err = check(edit)
	}
	edit = plans.Where(edit, plans.Adds.IsNotNull())
	if err == nil && v.Shape().IsUnique {
		err = t.refuseTakenKeys(v, edit)
	}
	if err != nil {
		return table.Result{}, err
	}
	d := v.Begin(operation)
	defer d.Close()
	e, err := d.Edit(edit)
	if err != nil {
		return table.Result{}, err
	} else if e.IsEmpty() {
		return e.Result(), nil
	}
	if err := e.Write(); err != nil {
		return table.Result{}, err
	}
	return d.Commit(e.Result())
}
