package table

import "github.com/keel/keel/expr"

// Optimization narrows the tidying of a table's files. The zero Optimization tidies them all.
type Optimization struct {
	// Where chooses partitions, by a condition that reads only partition columns, hidden ones included.
	Where *expr.Expr
	// Steps, unless 0, is the most steps to take. Each rewrites a bounded number of files, and is a version of its own.
	Steps int
}
