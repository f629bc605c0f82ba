// Package algebra holds what analysis and optimization both do to analyzed plans and expressions.
package algebra

import (
	"maps"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/types"
)

// Set is a set of columns.
type Set map[expr.ID]bool

// SetOf returns the set of the columns.
func SetOf(columns []expr.Column) Set {
	set := make(Set, len(columns))
	for _, column := range columns {
		set[column.ID] = true
	}
	return set
}

// Reads returns the columns that the expressions read.
func Reads(exprs ...expr.Expr) Set { return Set{}.With(exprs...) }

// With returns a copy of the set that also has the columns that the expressions read.
func (s Set) With(exprs ...expr.Expr) Set {
	set := make(Set, len(s))
	maps.Copy(set, s)
	set.Add(exprs...)
	return set
}

// Add puts the columns that the expressions read in the set.
func (s Set) Add(exprs ...expr.Expr) {
	for i := range exprs {
		if exprs[i].Kind == expr.KindColumn {
			s[exprs[i].ID] = true
			continue
		}
		for node := range exprs[i].Nodes() {
			if node.Kind == expr.KindColumn {
				s[node.ID] = true
			}
		}
	}
}

// Has reports whether the column is in the set.
func (s Set) Has(column expr.Column) bool { return s[column.ID] }

// Covers reports whether e reads no column outside the set.
func (s Set) Covers(e expr.Expr) bool {
	return !Any(e, func(node expr.Expr) bool { return node.Kind == expr.KindColumn && !s[node.ID] })
}

// Touches reports whether e reads any column of the set.
func (s Set) Touches(e expr.Expr) bool {
	return Any(e, func(node expr.Expr) bool { return node.Kind == expr.KindColumn && s[node.ID] })
}

// Any reports whether any node of e passes the test.
func Any(e expr.Expr, test func(expr.Expr) bool) bool {
	for node := range e.Nodes() {
		if test(node) {
			return true
		}
	}
	return false
}

// Holds reports whether e has a node of the kind.
func Holds(e expr.Expr, kind expr.Kind) bool {
	return Any(e, func(node expr.Expr) bool { return node.Kind == kind })
}

// Replace returns e with the outermost nodes replaced for which replace has an answer. Shared parts stay shared.
func Replace(e expr.Expr, replace func(expr.Expr) (expr.Expr, bool)) expr.Expr {
	return replaceIn(&e, &expr.Memo[expr.Expr]{}, replace)
}

func replaceIn(e *expr.Expr, done *expr.Memo[expr.Expr], replace func(expr.Expr) (expr.Expr, bool)) expr.Expr {
	return done.Of(e, func() expr.Expr {
		node, ok := replace(*e)
		if ok {
			return node
		}
		node = *e
		if len(e.Args) > 0 {
			node.Args = make([]expr.Expr, len(e.Args))
			for i := range e.Args {
				node.Args[i] = replaceIn(&e.Args[i], done, replace)
			}
		}
		return node
	})
}

// Fold computes a result for each node from the results that it asks for, such as those of its arguments. It computes
// that of a shared part once.
func Fold[T any](e expr.Expr, compute func(node expr.Expr, of func(expr.Expr) T) T) T {
	var done expr.Memo[T]
	var of func(expr.Expr) T
	of = func(node expr.Expr) T { return done.Of(&node, func() T { return compute(node, of) }) }
	return of(e)
}

// Substitution maps columns to the expressions that take their place.
type Substitution map[expr.ID]expr.Expr

// Definitions maps each column that the expressions of a projection give to its value.
func Definitions(exprs []expr.Expr) Substitution {
	s := make(Substitution, len(exprs))
	for _, e := range exprs {
		s[e.ID] = e.Unaliased()
	}
	return s
}

// Aliases is like [Definitions], and leaves out the columns that are only passed on.
func Aliases(exprs []expr.Expr) Substitution {
	s := Substitution{}
	for i := range exprs {
		if e := &exprs[i]; e.Kind == expr.KindAlias {
			s[e.ID] = e.Unaliased()
		}
	}
	return s
}

// Apply returns e with the columns replaced.
func (s Substitution) Apply(e expr.Expr) expr.Expr {
	return Replace(e, func(node expr.Expr) (expr.Expr, bool) {
		if node.Kind != expr.KindColumn {
			return node, false
		}
		value, ok := s[node.ID]
		return value, ok
	})
}

// Refs returns the expressions that read the columns.
func Refs(columns []expr.Column) []expr.Expr { return list.Map(columns, expr.Column.Ref) }

// KeyExprs returns the expressions that the keys sort by.
func KeyExprs(keys []expr.SortKey) []expr.Expr {
	return list.Map(keys, func(key expr.SortKey) expr.Expr { return key.Expr })
}

// MapKeys returns the keys with what f makes of each one's expression.
func MapKeys(keys []expr.SortKey, f func(expr.Expr) expr.Expr) []expr.SortKey {
	return list.Map(keys, func(key expr.SortKey) expr.SortKey {
		key.Expr = f(key.Expr)
		return key
	})
}

// Null returns the null of a type.
func Null(t types.Type) expr.Expr { return expr.Expr{Kind: expr.KindLiteral, Type: t} }

// IsCall reports whether e is a call of one of the scalar functions.
func IsCall(e expr.Expr, names ...string) bool {
	return e.Kind == expr.KindCall && slices.Contains(names, e.Name)
}

// Test returns a typed call of a function that gives a boolean, cannot fail, and takes the arguments as they are.
func Test(name string, args ...expr.Expr) expr.Expr {
	return expr.Expr{Kind: expr.KindCall, Name: name, Args: args, Type: types.Boolean}
}

// SameColumns reports whether both lists have the same columns in the same order.
func SameColumns(a, b []expr.Column) bool {
	return slices.EqualFunc(a, b, func(a, b expr.Column) bool { return a.ID == b.ID && a.Name == b.Name })
}
