package lineage

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Inferred is a dataset of text whose types were inferred.
type Inferred interface {
	// IsRespelled reports whether a column's values, cast to strings, may differ from the text that they were read from,
	// as the double 1.5 does from "1.50".
	IsRespelled(field int) bool
}

// CheckText refuses to store a column of a plan in one that holds strings, if inference has lost its text on the way.
func CheckText(root plan.Node, column expr.Column, to types.Field) error {
	if !assignment.LosesText(column.Type, to.Type) || !IsRespelled(root, column) {
		return nil
	}
	return fault.New("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST",
		"`%[1]s` was inferred to be %[2]s, so the column `%[3]s` would not get the text of the file. "+
			"Read it with the option schemaHints='%[1]s %[4]s', or CAST it",
		column.Name, column.Type, to.Name, to.Type)
}

// IsRespelled reports whether a column of a plan comes unchanged from text, with a type that inference chose for it.
func IsRespelled(root plan.Node, column expr.Column) bool { return isRespelled(root, column.ID) }

func isRespelled(node plan.Node, id expr.ID) bool {
	isIt := func(column expr.Column) bool { return column.ID == id }
	switch n := node.(type) {
	case plan.Scan:
		dataset, ok := n.Dataset.(Inferred)
		at := slices.IndexFunc(n.Columns, isIt)
		return ok && at >= 0 && dataset.IsRespelled(n.Fields[at])
	case cache.Scan:
		at := slices.IndexFunc(n.Columns, isIt)
		return at >= 0 && isRespelled(n.Snapshot.Plan, n.Snapshot.Plan.Output()[n.Fields[at]].ID)
	}
	defined, _ := definitions(node)
	values, isDefined := defined[id]
	if !isDefined {
		values = []expr.Expr{{Kind: expr.KindColumn, ID: id}}
	}
	for _, input := range node.Inputs() {
		for _, value := range values {
			value = value.Unaliased()
			gives := func(column expr.Column) bool { return column.ID == value.ID }
			if value.Kind == expr.KindColumn && slices.ContainsFunc(input.Output(), gives) && isRespelled(input, value.ID) {
				return true
			}
		}
	}
	return false
}
