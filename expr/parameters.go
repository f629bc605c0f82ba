package expr

import "github.com/keel/keel/internal/base/list"

// ColumnOrName is what a function reads from each row: an expression, or a column's name as [Col] reads it.
// The compiler infers it. A function that takes any number of them takes all names or all expressions.
type ColumnOrName interface{ string | Expr }

// IntOrExpr is a whole number that is the same for all rows, or an expression that gives one for each.
type IntOrExpr interface{ int | Expr }

// withColumns ends a call that has just been made with any number of columns.
func withColumns[C ColumnOrName](call Expr, columns []C) Expr {
	call.Args = append(call.Args, list.Map(columns, func(column C) Expr { return columnOf(column) })...)
	return call
}
