package table

import (
	"maps"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/table/clause"
)

// Clause is one WHEN clause of a merge. Start it with [WhenMatched], [WhenNotMatched] or [WhenNotMatchedBySource], and
// end it with what it does. Of the clauses for a row, the first whose condition holds is applied.
type Clause clause.Clause

func when(kind clause.When) Clause { return Clause(clause.Of(clause.Parts{When: kind})) }

// WhenMatched is for a row of the table and the row of the source that matches it. It may update or delete.
func WhenMatched() Clause { return when(clause.Matched) }

// WhenNotMatched is for a row of the source that matches none of the table. It may insert.
func WhenNotMatched() Clause { return when(clause.NotMatched) }

// WhenNotMatchedBySource is for a row of the table that none of the source matches. It may update or delete.
func WhenNotMatchedBySource() Clause { return when(clause.NotMatchedBySource) }

// And limits the clause to the rows for which the condition is true.
func (c Clause) And(condition expr.Expr) Clause {
	parts := clause.Clause(c).Parts()
	if parts.Condition != nil {
		condition = parts.Condition.And(condition)
	}
	parts.Condition = &condition
	return Clause(clause.Of(parts))
}

// Update sets the named columns, and keeps the others.
func (c Clause) Update(values map[string]expr.Expr) Clause {
	return c.doing(clause.Updating, copied(values))
}

// UpdateAll sets each column to the source's of the same name.
func (c Clause) UpdateAll() Clause { return c.doing(clause.Updating, nil) }

// Delete removes the row.
func (c Clause) Delete() Clause { return c.doing(clause.Deleting, copied(nil)) }

// Insert adds a row with the named columns, and nulls in the others.
func (c Clause) Insert(values map[string]expr.Expr) Clause {
	return c.doing(clause.Inserting, copied(values))
}

// InsertAll adds a row whose columns are the source's of the same names.
func (c Clause) InsertAll() Clause { return c.doing(clause.Inserting, nil) }

func (c Clause) doing(action clause.Action, values map[string]expr.Expr) Clause {
	parts := clause.Clause(c).Parts()
	parts.Action, parts.Values = action, values
	return Clause(clause.Of(parts))
}

func copied(values map[string]expr.Expr) map[string]expr.Expr { return maps.Collect(maps.All(values)) }
