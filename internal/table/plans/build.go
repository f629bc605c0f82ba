// Package plans builds and runs the plans by which tables of every kind are searched and changed. All work on rows is
// such a plan, so it keeps to the budget and can run on a cluster.
package plans

import (
	"slices"
	"strconv"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/io/inmemory"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/logical/cache"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Plans call a table's columns c0, c1 and so on, so that no name of theirs can clash with these.
var (
	// An edit is the table's columns and then these three. A row with a file removes the row at that address, and one
	// that adds gives its columns to a new row. An update does both.
	FileNumber = Named("file")
	RowNumber  = Named("row")
	Adds       = Named("adds")

	All = expr.Expr{Kind: expr.KindStar}
)

// Named is a column by its name, perhaps qualified. Unlike [expr.Col], it does not parse the name.
func Named(path ...string) expr.Expr { return expr.Expr{Kind: expr.KindName, Path: path} }

// ColumnName is what plans call the table's column at a position.
func ColumnName(at int) string { return "c" + strconv.Itoa(at) }

// Column is the table's column at a position.
func Column(at int) expr.Expr { return Named(ColumnName(at)) }

// Columns returns the set's columns, as plans name them.
func (c ColumnSet) Columns() []expr.Expr { return list.Map(c.At, Column) }

// Leading returns the set of a schema's first n columns.
func Leading(schema types.Schema, n int) ColumnSet {
	c := ColumnSet{Fields: schema[:n]}
	for at := range n {
		c.At = append(c.At, at)
	}
	return c
}

// Null is the null of a type.
func Null(t types.Type) expr.Expr { return expr.Lit(nil).Cast(t) }

// Literal is a value of a type.
func Literal(t types.Type, value types.Value) expr.Expr { return expr.Expr{Type: t, Value: value} }

// Select computes expressions of each row.
func Select(input plan.Node, exprs ...expr.Expr) plan.Node {
	return plan.Select{Input: input, Exprs: exprs}
}

// Where keeps the rows for which a condition is true.
func Where(input plan.Node, condition expr.Expr) plan.Node {
	return plan.Filter{Input: input, Condition: condition}
}

// Group gives the keys, and then the aggregates.
func Group(input plan.Node, keys []expr.Expr, aggregates ...expr.Expr) plan.Node {
	return plan.Select{Input: input, Exprs: slices.Concat(keys, aggregates), GroupBy: keys}
}

// Join matches rows in the columns, which both sides have and the result has once.
func Join(left, right plan.Node, how plan.JoinType, columns ...expr.Expr) plan.Node {
	using := list.Map(columns, func(e expr.Expr) string { return e.Path[0] })
	return plan.Join{Left: left, Right: right, Type: how, Using: using}
}

// AnyOf is true if a test is for one of the columns.
func AnyOf(columns []expr.Expr, test func(expr.Expr) expr.Expr) expr.Expr {
	condition := expr.Lit(false)
	for _, column := range columns {
		condition = condition.Or(test(column))
	}
	return condition
}

// Constants is a plan of the rows.
func Constants(schema types.Schema, rows []Tuple) plan.Node {
	return plan.Scan{Dataset: inmemory.FromRows(schema, rows)}
}

// Address is the columns of an edit that say which row it removes.
var Address = []expr.Expr{FileNumber, RowNumber}

// The names of an address beside the table's own, which no user types.
const (
	FileField = "file of the row"
	RowField  = "row of the file"
)

// Scans reports whether an analyzed plan, or one that it has cached, reads a dataset that is wanted.
func Scans(node plan.Node, wanted func(plan.Dataset) bool) (found bool) {
	algebra.Walk(node, func(node plan.Node) {
		switch node := node.(type) {
		case cache.Scan:
			found = found || Scans(node.Snapshot.Plan, wanted)
		case plan.Scan:
			found = found || wanted(node.Dataset)
		}
	})
	return found
}
