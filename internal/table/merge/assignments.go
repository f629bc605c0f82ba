package merge

import (
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/spelling"
	"github.com/keel/keel/internal/function/assignment"
	"github.com/keel/keel/internal/logical/lineage"
	"github.com/keel/keel/internal/table/clause"
	"github.com/keel/keel/internal/table/plans"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func checkClauses(clauses []clause.Parts) error {
	if len(clauses) == 0 {
		return fault.New("MERGE_WITHOUT_WHEN", "a merge needs at least one WHEN clause")
	}
	var closed [clause.NotMatchedBySource + 1]bool
	for i, c := range clauses {
		kind := [...]string{"MATCHED", "NOT_MATCHED_BY_TARGET", "NOT_MATCHED_BY_SOURCE"}[c.When]
		switch {
		case !hasFittingAction(c):
			return fault.New("INVALID_PARAMETER_VALUE",
				"clause %d of the merge has no action, or one that its rows cannot have", i+1)
		case closed[c.When]:
			return fault.New("NON_LAST_"+kind+"_CLAUSE_OMIT_CONDITION",
				"clause %d of the merge follows one that has no condition, so it never applies", i+1)
		}
		closed[c.When] = c.Condition == nil
	}
	return nil
}

// hasFittingAction reports whether a clause has an action that its rows can take. A row that is only in the source can
// only be inserted, and one that is only in the table has no source row to copy.
func hasFittingAction(c clause.Parts) bool {
	if c.Action == clause.NoAction || (c.Action == clause.Inserting) != (c.When == clause.NotMatched) {
		return false
	}
	return c.When != clause.NotMatchedBySource || c.Values != nil
}

// copied returns the value that a clause gives a column. A value that is simply a column of the source is checked: it
// fails if the source's file left it out, or if type inference changed its text, as from "007" to 7. A computed value
// is stored as SQL stores any.
func (m merging) copied(value expr.Expr, to types.Field, action clause.Action) (expr.Expr, error) {
	if m.rows == nil || !isColumnOf(m.source, value) {
		return value, nil
	}
	columns := m.rows.Output()
	schema := plan.SchemaOf(columns)
	at := spelling.IndexOfField(schema, value.Path[len(value.Path)-1])
	if at < 0 {
		return value, nil
	}
	from, given := columns[at], value
	if !from.Type.Equal(to.Type) && lineage.IsRespelled(m.rows, from) {
		value = assignment.Guard(given, from.Type, to, value)
	}
	if action == clause.Updating {
		value = unlessOmitted(value, schema, from.Name)
	}
	return value, lineage.CheckText(m.rows, from, to)
}

// assigned returns the value that the clause gives each column that it sets, by the column's position.
func (m merging) assigned(c clause.Parts) (map[int]expr.Expr, error) {
	s, values := m.Shape, map[int]expr.Expr{}
	if c.Values == nil {
		given := plan.SchemaOf(m.rows.Output())
		for at, field := range s.Schema {
			if !hasName(s.Generated, field.Name) || spelling.IndexOfField(given, field.Name) >= 0 {
				values[at] = plans.Named(m.source, field.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		at := spelling.IndexOfField(s.Schema, name)
		if at < 0 {
			return nil, NoSuchColumn(name, s.Schema)
		} else if _, twice := values[at]; twice {
			return nil, fault.New("DUPLICATE_ASSIGNMENTS", "`%s` is set twice", name)
		}
		values[at] = c.Values[name]
	}
	return values, nil
}
