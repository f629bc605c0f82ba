package analyzer

import (
	"slices"
	"unicode/utf8"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// charColumn resolves the mark that a catalog puts on a table's CHAR column, which is otherwise a padded string.
func (a *analyzer) charColumn(mark expr.Expr, s *scope) expr.Expr {
	column := a.resolve(mark.Args[0], s)
	a.noteChar(column.ID, int(mark.Args[1].Value.Low))
	return column
}

func (a *analyzer) noteChar(column expr.ID, length int) {
	if a.charLengths == nil {
		a.charLengths = map[expr.ID]int{}
	}
	a.charLengths[column] = length
}

// padded pads a scan's CHAR columns, which another writer may have stored short.
func (a *analyzer) padded(scan plan.Scan, lengths []int) plan.Node {
	project := plan.Project{Input: scan}
	for i, column := range scan.Columns {
		value := column.Ref()
		if lengths[i] > 0 {
			value = a.call("padded char", value, expr.Lit(lengths[i])).As(column.Name)
			value.ID, value.Type = a.newColumn(column.Name, column.Type).ID, column.Type
			a.noteChar(value.ID, lengths[i])
		}
		project.Exprs = append(project.Exprs, value)
	}
	return project
}

// columnFor returns a new column for a value. Another name for a CHAR column is a CHAR column.
func (a *analyzer) columnFor(name string, value expr.Expr) expr.Column {
	column := a.newColumn(name, value.Type)
	if value.Kind == expr.KindColumn && a.charLengths[value.ID] > 0 {
		a.charLengths[column.ID] = a.charLengths[value.ID]
	}
	return column
}

// padChars gives the operands of a comparison one length, if they are CHAR columns and string literals.
func (a *analyzer) padChars(call expr.Expr) []expr.Expr {
	isChar := func(e expr.Expr) bool { return e.Kind == expr.KindColumn && a.charLengths[e.ID] > 0 }
	compares := algebra.IsCall(call, "=", "!=", "<", "<=", ">", ">=", "<=>", "in")
	if a.charLengths == nil || !compares || !slices.ContainsFunc(call.Args, isChar) {
		return call.Args
	}
	longest, operands := 0, list.Map(call.Args, a.env.Fold)
	for _, e := range operands {
		if !isChar(e) && (e.Kind != expr.KindLiteral || e.Value.Valid && e.Type.Kind != types.KindString) {
			return call.Args
		}
		longest = max(longest, a.charLengths[e.ID], utf8.RuneCountInString(e.Value.Text))
	}
	return list.Map(operands, func(e expr.Expr) expr.Expr {
		if isChar(e) && a.charLengths[e.ID] == longest {
			return e
		}
		return a.env.Fold(a.call("padded char", e, expr.Lit(longest)))
	})
}
