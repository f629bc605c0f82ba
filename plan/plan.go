// Package plan holds logical plans: what a query computes, without how.
//
// Use it to write an optimizer rule; programs that only run queries do not need it. Frames and SQL both build these
// nodes, with names in their expressions; analysis checks a plan and replaces the names by column IDs. Nodes are never
// changed once built.
//
// A rule meets an analyzed plan, in steps such as [Scan], [Filter], [Project], [Join], [Aggregate], [Window], [Sort]
// and [Limit]. Analysis has by then replaced those that only spell a query, such as [Select], [With], [Pivot] and
// [Rename]. A later release may add steps, so a rule returns any that it does not know.
package plan

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Node is one step of a plan.
type Node interface {
	// Inputs returns the steps that feed this one.
	Inputs() []Node
	// WithInputs returns a copy of the step over other inputs.
	WithInputs(inputs ...Node) Node
	// Output returns the columns of an analyzed step.
	Output() []expr.Column
	// String describes the step in one line, without its inputs.
	String() string
}

// Format draws a plan as a tree, one step a line.
func Format(root Node) string { return list.Tree(root, Node.Inputs) }

// Rewrite returns the plan with each step replaced by what rewrite makes of it, inputs first.
func Rewrite(root Node, rewrite func(Node) Node) Node {
	if inputs := root.Inputs(); len(inputs) > 0 {
		rewritten := make([]Node, len(inputs))
		for i, input := range inputs {
			rewritten[i] = Rewrite(input, rewrite)
		}
		root = root.WithInputs(rewritten...)
	}
	return rewrite(root)
}

// SchemaOf returns the names and types of the columns.
func SchemaOf(columns []expr.Column) types.Schema {
	schema := make(types.Schema, len(columns))
	for i, column := range columns {
		schema[i] = types.Field{Name: column.Name, Type: column.Type}
	}
	return schema
}

// appendOutput appends a step's columns. It copies those that pass through many steps only once.
func appendOutput(columns []expr.Column, node Node) []expr.Column {
	switch n := node.(type) {
	case Join:
		columns = appendOutput(columns, n.Left)
		if n.Type == SemiJoin || n.Type == AntiJoin {
			return columns
		}
		return appendOutput(columns, n.Right)
	case Window:
		columns = appendOutput(columns, n.Input)
		for i := range n.Calls {
			columns = append(columns, n.Calls[i].Column)
		}
		return columns
	case Filter:
		return appendOutput(columns, n.Input)
	case Compute:
		return appendColumns(appendOutput(columns, n.Input), n.Exprs)
	case Project:
		return appendColumns(columns, n.Exprs)
	}
	return append(columns, node.Output()...)
}

func appendColumns(columns []expr.Column, exprs []expr.Expr) []expr.Column {
	columns = slices.Grow(columns, len(exprs))
	for i := range exprs {
		e := &exprs[i]
		columns = append(columns, expr.Column{ID: e.ID, Name: e.Name, Type: e.Type})
	}
	return columns
}

func columnsOf(exprs []expr.Expr) []expr.Column {
	return appendColumns(make([]expr.Column, 0, len(exprs)), exprs)
}
