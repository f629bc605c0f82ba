package table

import (
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/fault"
)

// Clause is one WHEN clause of a merge. Start it with [WhenMatched], [WhenNotMatched] or [WhenNotMatchedBySource], and
// end it with what it does. Of the clauses for a row, the first whose condition holds is applied.
type Clause struct {
	when      when
	condition *expr.Expr
	action    action
	// values is nil for all of the table's columns, from the source's of the same names.
	values map[string]expr.Expr
}

type when uint8

const (
	matched when = iota
	notMatched
	notMatchedBySource
)

type action uint8

const (
	noAction action = iota
	updating
	deleting
	inserting
)

// WhenMatched is for a row of the table and the row of the source that matches it. It may update or delete.
func WhenMatched() Clause { return Clause{when: matched} }

// WhenNotMatched is for a row of the source that matches none of the table. It may insert.
func WhenNotMatched() Clause { return Clause{when: notMatched} }

// WhenNotMatchedBySource is for a row of the table that none of the source matches. It may update or delete.
func WhenNotMatchedBySource() Clause { return Clause{when: notMatchedBySource} }

// And limits the clause to the rows for which the condition is true.
func (c Clause) And(condition expr.Expr) Clause {
	if c.condition != nil {
		condition = c.condition.And(condition)
	}
	c.condition = &condition
	return c
}

// Update sets the named columns, and keeps the others.
func (c Clause) Update(values map[string]expr.Expr) Clause { return c.doing(updating, copied(values)) }

// UpdateAll sets each column to the source's of the same name.
func (c Clause) UpdateAll() Clause { return c.doing(updating, nil) }

// Delete removes the row.
func (c Clause) Delete() Clause { return c.doing(deleting, copied(nil)) }

// Insert adds a row with the named columns, and nulls in the others.
func (c Clause) Insert(values map[string]expr.Expr) Clause { return c.doing(inserting, copied(values)) }

// InsertAll adds a row whose columns are the source's of the same names.
func (c Clause) InsertAll() Clause { return c.doing(inserting, nil) }

func (c Clause) doing(a action, values map[string]expr.Expr) Clause {
	c.action, c.values = a, values
	return c
}

func copied(values map[string]expr.Expr) map[string]expr.Expr { return maps.Collect(maps.All(values)) }

func checkClauses(clauses []Clause) error {
	if len(clauses) == 0 {
		return fault.New("MERGE_WITHOUT_WHEN", "a merge needs at least one WHEN clause")
	}
	var closed [notMatchedBySource + 1]bool
	for i, c := range clauses {
		kind := [...]string{"MATCHED", "NOT_MATCHED_BY_TARGET", "NOT_MATCHED_BY_SOURCE"}[c.when]
		switch {
		case c.action == noAction, (c.action == inserting) != (c.when == notMatched), c.when == notMatchedBySource && c.values == nil:
			return fault.New("INVALID_PARAMETER_VALUE", "clause %d of the merge has no action, or one that its rows cannot have", i+1)
		case closed[c.when]:
			return fault.New("NON_LAST_"+kind+"_CLAUSE_OMIT_CONDITION", "clause %d of the merge follows one that has no condition, so it never applies", i+1)
		}
		closed[c.when] = c.condition == nil
	}
	return nil
}

// assigned returns the value that the clause gives each column that it sets, by the column's position.
func (c Clause) assigned(s *shape, source string) (map[int]expr.Expr, error) {
	values := map[int]expr.Expr{}
	if c.values == nil {
		for at, field := range s.schema {
			values[at] = named(source, field.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.values)) {
		at := fieldNamed(s.schema, name)
		if at < 0 {
			return nil, noSuchColumn(name, s.schema)
		} else if _, twice := values[at]; twice {
			return nil, fault.New("DUPLICATE_ASSIGNMENTS", "`%s` is set twice", name)
		}
		values[at] = c.values[name]
	}
	return values, nil
}
