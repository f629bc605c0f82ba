package delta

import (
	"fmt"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/delta/deltalog"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
)

// CharLength implements [logical.Padded].
func (s *snapshot) CharLength(field int) int {
	if columns := s.version.Schema.Columns; field < len(columns) {
		return charLength(columns[field])
	}
	return 0
}

func charLength(column deltalog.Column) (length int) {
	_, _ = fmt.Sscanf(column.CharType, "char(%d)", &length) // any other type leaves 0
	return length
}

// withChars has some of the columns of a plan compared as CHAR, if they are declared so.
func withChars(rows plan.Node, columns []deltalog.Column) plan.Node {
	for _, column := range columns {
		for _, function := range []string{"padded char", "char column"} {
			if length := charLength(column); length > 0 {
				value := expr.Call(function, plans.Named(column.Name), length)
				rows = plan.WithColumn{Input: rows, Name: column.Name, Expr: value}
			}
		}
	}
	return rows
}
