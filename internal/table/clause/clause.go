// Package clause holds what is inside the WHEN clause of a merge, which package table builds and keeps from users.
package clause

import "github.com/keel/keel/expr"

// Clause hides its parts from any type that is defined by it.
type Clause struct{ parts Parts }

// Of returns the clause of the parts.
func Of(parts Parts) Clause { return Clause{parts} }

// Parts returns what the clause is made of.
func (c Clause) Parts() Parts { return c.parts }

// Parts says which rows a clause is for, and what it does.
type Parts struct {
	When      When
	Condition *expr.Expr
	Action    Action
	// Values is nil for all of the table's columns, from the source's of the same names.
	Values map[string]expr.Expr
}

// When is a kind of row.
type When uint8

// The kinds of row that a merge meets.
const (
	Matched When = iota
	NotMatched
	NotMatchedBySource
)

// Action is what happens to a row.
type Action uint8

// A clause has NoAction until it is finished.
const (
	NoAction Action = iota
	Updating
	Deleting
	Inserting
)
