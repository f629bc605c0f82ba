// Package plan holds logical plans: what a query computes, without how.
//
// Programs that only run queries do not need it. Frames and SQL both build these nodes, with names in their
// expressions; analysis checks a plan and replaces the names by column IDs. Nodes are never changed once built.
package plan

import (
	"fmt"
	"strings"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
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

// Catalog finds the data that a plan names.
type Catalog interface {
	// Table returns the plan, not yet analyzed, of a table or view.
	Table(job *exec.Job, name []string) (Node, error)
	// Open finds the files that read names, and their schema.
	Open(job *exec.Job, read Read) (exec.Dataset, error)
}

// Runner runs plans.
type Runner interface {
	// Run gives the rows of an analyzed plan to the sink, in one stage, after the stages that it depends on.
	Run(job *exec.Job, root Node, sink exec.Sink) error
}

// Format draws a plan as a tree, one step a line.
func Format(root Node) string { return FormatTree(root, Node.Inputs) }

// FormatTree draws any tree as [Format] does.
func FormatTree[N fmt.Stringer](root N, inputs func(N) []N) string {
	var text strings.Builder
	var draw func(node N, first, rest string)
	draw = func(node N, first, rest string) {
		text.WriteString(first + node.String() + "\n")
		below := inputs(node)
		for i, input := range below {
			if i < len(below)-1 {
				draw(input, rest+":- ", rest+":  ")
			} else {
				draw(input, rest+"+- ", rest+"   ")
			}
		}
	}
	draw(root, "", "")
	return text.String()
}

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

func columnsOf(exprs []expr.Expr) []expr.Column {
	columns := make([]expr.Column, len(exprs))
	for i, e := range exprs {
		columns[i] = e.Column()
	}
	return columns
}
