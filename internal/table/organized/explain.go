package organized

import (
	"github.com/keel/keel/plan"
)

var operationLabels = map[string]string{
	"merge": "Merge into", "insert": "Insert into", "update": "Update", "delete": "Delete from", "overwrite": "Overwrite",
}

// interceptEdit hands on the plan of an edit that is only explained.
func (t *Table) interceptEdit(operation string, edit plan.Node) error {
	return t.Intercept(operationLabels[operation], t.dir.Root,
		"checks the keys, and rewrites the files that hold a changed row", edit)
}

// interceptFill is interceptEdit for rows that become all of the table.
func (t *Table) interceptFill(rows plan.Node) error {
	return t.Intercept("Organize", t.dir.Root, "checks the keys, and cuts the rows into files by ranges", rows)
}
