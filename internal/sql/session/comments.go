package session

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
)

// comments has, by ID, those of the columns that a query reads.
type comments map[expr.ID]string

// commented passes the rows of a table on, and notes its comments under the IDs that analysis gives its columns.
type commented struct {
	input   plan.Node
	columns []parser.Column
	noted   comments
}

func (n commented) Inputs() []plan.Node { return []plan.Node{n.input} }
func (commented) Output() []expr.Column { return nil }
func (commented) String() string        { return "Commented" }

func (n commented) WithInputs(inputs ...plan.Node) plan.Node {
	n.input = inputs[0]
	return n
}

func (n commented) Analyze(plan.Analysis) (plan.Node, error) {
	names := columnNames(n.columns)
	for _, column := range n.input.Output() {
		if at := spelling.IndexOf(names, column.Name); at >= 0 {
			n.noted[column.ID] = n.columns[at].Comment
		}
	}
	return n.input, nil
}

// commentedColumns returns the results of a query. One that is a table's column, under any name, has its comment.
func (c command) commentedColumns(query plan.Node) ([]parser.Column, error) {
	c.comments = comments{}
	analyzed, err := c.session.host.Analyze(c.job, c.bind(query))
	if err != nil {
		return nil, err
	}
	sources := map[expr.ID]expr.ID{}
	algebra.Walk(analyzed, func(node plan.Node) {
		var definitions []expr.Expr
		switch n := node.(type) {
		case plan.Project:
			definitions = n.Exprs
		case plan.Compute:
			definitions = n.Exprs
		case plan.Reuse:
			definitions = n.Exprs
		case plan.Aggregate:
			definitions = n.Keys
		case plan.Union:
			for i, first := range n.Parts[0].Output() {
				sources[n.Columns[i].ID] = first.ID
			}
		}
		for _, e := range definitions {
			if e.Kind == expr.KindAlias && e.Unaliased().Kind == expr.KindColumn {
				sources[e.ID] = e.Unaliased().ID
			}
		}
	})
	return list.Map(analyzed.Output(), func(column expr.Column) parser.Column {
		id := column.ID
		for c.comments[id] == "" && sources[id] != 0 && sources[id] != id {
			id = sources[id]
		}
		return parser.Column{Name: column.Name, Type: column.Type, Comment: c.comments[id]}
	}), nil
}
