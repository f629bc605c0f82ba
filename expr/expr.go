// Package expr builds the expressions that frames select, filter, join and aggregate by.
//
//	expr.Col("amount").Mul(1.2).Gt(100).And(expr.Col("region").In("north", "west"))
//
// Where a function here takes a column, a string is a column's name. Where it takes a value, a string is text.
// Either may be an [Expr], so [Col] and [Lit] say it the other way.
//
// The common SQL functions have typed constructors, such as [Upper], [DateAdd] and [Transform]:
//
//	expr.DateFormat(expr.DateAdd("paid", 30), "yyyy-MM")
//
// A parameter's type says what it takes. A [ColumnOrName] is read from each row. A plain string or number is a
// constant, such as a pattern or a length. Where a string could mean either, the type is Expr. A lambda is a Go func,
// which is called once, to build an expression.
//
// [Call] reaches any of Keel's SQL functions, with any arguments. It takes values, and refuses a string that may have
// been meant as a column.
//
// Building never fails: a mistake is reported when the frame that holds it is analyzed.
package expr

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/types"
)

// Kind says what a node of an expression is, and so which of its fields are set.
type Kind uint8

const (
	// KindLiteral is Value, of Type. The zero Expr is the literal NULL. For a string that was given to [Call], Path is
	// the column that it would name, and analysis fails if there is one.
	KindLiteral Kind = iota
	// KindName is the column or field at Path. Analysis replaces it.
	KindName
	// KindStar is all columns of the table or struct at Path, or of the input if that is empty, except those
	// that Args name. Analysis replaces it.
	KindStar
	// KindColumn is the input column ID. Name is only for display.
	KindColumn
	// KindCall applies the function or operator Name to Args. A cast's Type is its target.
	KindCall
	// KindAggregate is a call that analysis found to be of an aggregate function.
	KindAggregate
	// KindAlias makes Args[0] a column called Name, to which analysis gives an ID.
	KindAlias
	// KindInvalid is a mistake made in building, described by Name.
	KindInvalid
	// KindLambda is a function with the body Args[0], whose parameters Path names. Analysis adds a KindVariable to
	// Args for each parameter, and gives the lambda the type of its body.
	KindLambda
	// KindVariable is the parameter ID of an enclosing lambda.
	KindVariable
	// KindSubquery is a use of Query: Name is "scalar", "exists" or "in", which looks for the row Args. Analysis
	// replaces it with a join.
	KindSubquery
	// KindWindow is a call over a window. It exists only during analysis, which moves it to a step of its own.
	KindWindow
)

// Expr is an expression tree. It is plain data, and is never changed once built: to rewrite one, change a copy and give
// it new Args. Only authors of rules and operators need its fields.
type Expr struct {
	Kind  Kind
	Name  string
	Path  []string
	Args  []Expr
	Value types.Value
	// Distinct makes an aggregate see each value once.
	Distinct bool
	// Clauses are what follows a call's arguments in SQL, or nil. Analysis replaces them.
	Clauses *Clauses
	// Query is the plan of a subquery.
	Query fmt.Stringer
	// Origin is the place in SQL text, if the expression came from there.
	Origin Origin

	// Type, ID and Traits are set by analysis.
	Type   types.Type
	ID     ID
	Traits Traits
	// Semantics is the settings that a call was analyzed under, and keeps wherever it runs. Before analysis, they
	// hold for all of a node, and nil stands for those around it.
	Semantics *settings.Semantics
}

// Origin is a place in SQL text, counted from 1. The zero Origin is no place.
type Origin struct{ Line, Column int32 }

// ID identifies a column within an analyzed plan. Names can repeat and change; IDs do not.
type ID int32

// Traits are the facts about a call that limit where it may be moved.
type Traits uint8

const (
	// Fallible calls can raise an error, so they must not move ahead of a guard.
	Fallible Traits = 1 << iota
	// Positional calls depend on where a row is, so they must not move at all.
	Positional
	// Sequential calls are positional calls that count the rows of a partition.
	Sequential
)

// Column is a column of an analyzed plan.
type Column struct {
	ID   ID
	Name string
	Type types.Type
}

// Ref returns the expression that reads the column.
func (c Column) Ref() Expr { return Expr{Kind: KindColumn, ID: c.ID, Name: c.Name, Type: c.Type} }

// Define returns the expression that gives the column the value of e.
func (c Column) Define(e Expr) Expr {
	if e.Kind == KindColumn && e.ID == c.ID && e.Name == c.Name {
		return e
	}
	return Expr{Kind: KindAlias, ID: c.ID, Name: c.Name, Type: c.Type, Args: []Expr{e}}
}

// Column returns the column that an analyzed alias defines, or that a reference reads.
func (e Expr) Column() Column { return Column{ID: e.ID, Name: e.Name, Type: e.Type} }

// Unaliased returns e without its alias.
func (e Expr) Unaliased() Expr {
	for e.Kind == KindAlias {
		e = e.Args[0]
	}
	return e
}

// Nodes yields e and all nodes below it, parents first. A large part that e has in several places comes only once.
func (e Expr) Nodes() iter.Seq[Expr] {
	return func(yield func(Expr) bool) { e.walk(&Memo[bool]{}, yield) }
}

// Has reports whether any call in e has any of the traits.
func (e Expr) Has(traits Traits) bool { return e.has(&Memo[bool]{}, traits) }

// Rewrite returns e with each node replaced by what rewrite makes of it, children first. A large part that e has in
// several places is rewritten once.
func (e Expr) Rewrite(rewrite func(Expr) Expr) Expr { return e.rewrite(&Memo[Expr]{}, rewrite) }

// Under returns e with the settings given to each node that has none, so that they hold wherever it is put.
func (e Expr) Under(semantics *settings.Semantics) Expr {
	return e.Rewrite(func(node Expr) Expr {
		node.Semantics = cmp.Or(node.Semantics, semantics)
		return node
	})
}

// SameAs reports whether two analyzed expressions are the same computation.
func (e Expr) SameAs(other Expr) bool { return new(comparison).nodes(&e, &other) }

// SortKey is an expression with a direction to sort by.
type SortKey struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}
