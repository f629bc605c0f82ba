package organized

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/plan"
)

var operationLabels = map[string]string{
	"merge": "Merge into", "insert": "Insert into", "update": "Update", "delete": "Delete from", "overwrite": "Overwrite",
}

// interceptEdit hands on the plan of an edit that is only explained.
func (t *Table) interceptEdit(operation string, edit plan.Node) error {
	return t.intercept(operationLabels[operation], "checks the keys, and rewrites the files that hold a changed row", edit)
}

// interceptFill is interceptEdit for rows that become all of the table.
func (t *Table) interceptFill(rows plan.Node) error {
	return t.intercept("Organize", "checks the keys, and cuts the rows into files by ranges", rows)
}

func (t *Table) intercept(verb, then string, rows plan.Node) error {
	label := verb + " " + fault.HidePasswords(t.dir.Root)
	return t.engine.Intercept(physical.Described{Label: label, Details: []string{then}, Input: rows})
}

// isExplained reports whether a change only makes its plan, and so must run none.
func (t *Table) isExplained() bool { return t.engine.Intercept != nil }
