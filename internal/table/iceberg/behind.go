package iceberg

import (
	"slices"

	"github.com/keel/keel/plan"
)

// PathOf returns the path of a table, if an analyzed plan is that of [Table.Rows] and nothing more.
func PathOf(root plan.Node) (path string, ok bool) {
	for node := root; ; node = node.Inputs()[0] {
		switch n := node.(type) {
		case plan.Scan:
			f, ok := n.Dataset.(*files)
			if !ok || f.currentOf == "" {
				return "", false
			}
			return f.currentOf, slices.Equal(plan.SchemaOf(root.Output()).Names(), f.table.schema.names())
		case plan.Project:
			if !keepsLeadingColumns(n) {
				return "", false
			}
		case plan.Join:
			if !readsDeletes(n.Right) {
				return "", false
			}
		default:
			return "", false
		}
	}
}

func keepsLeadingColumns(project plan.Project) bool {
	input := project.Input.Output()
	for i, e := range project.Exprs {
		if i >= len(input) || !e.Unaliased().SameAs(input[i].Ref()) {
			return false
		}
	}
	return true
}

// readsDeletes reports whether a plan is the right side of a join that [withoutEqualRows] made.
func readsDeletes(node plan.Node) bool {
	for len(node.Inputs()) == 1 {
		node = node.Inputs()[0]
	}
	scan, _ := node.(plan.Scan)
	f, ok := scan.Dataset.(*files)
	return ok && f.deletes != nil
}
