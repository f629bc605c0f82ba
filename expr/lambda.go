package expr

import (
	"strconv"
	"strings"
)

// This file makes lambdas of Go funcs. A func is called once, with names that stand for the parameters, and returns
// the body.

func lambda1(f func(Expr) Expr) Expr {
	if f == nil {
		return invalid("the func of a lambda is nil")
	}
	x := newParameter()
	return closeLambda(f(x), []Expr{x}, "x")
}

func lambda2(f func(Expr, Expr) Expr, first, second string) Expr {
	if f == nil {
		return invalid("the func of a lambda is nil")
	}
	x, y := newParameter(), newParameter()
	return closeLambda(f(x, y), []Expr{x, y}, first, second)
}

// newParameter returns a parameter that is yet to be named. All copies of it share its Path.
func newParameter() Expr { return Expr{Kind: KindName, Path: []string{"_"}} }

// closeLambda names the parameters once the body is known, so that they hide no column that it reads, and no lambda
// inside it hides them. A counter would do that too, but would give the result another name each time.
func closeLambda(body Expr, parameters []Expr, stems ...string) Expr {
	taken, suffix := map[string]bool{}, ""
	for node := range body.Nodes() {
		for _, name := range node.Path {
			taken[strings.ToLower(name)] = true
		}
		// The walk sees into neither of these, so keep clear of the names that a lambda in there would have.
		if node.Query != nil || node.Clauses != nil {
			suffix = "_outer"
		}
	}
	names := make([]string, len(stems))
	for i, stem := range stems {
		names[i] = "_" + stem + suffix
		for n := 2; taken[names[i]]; n++ {
			names[i] = "_" + stem + suffix + strconv.Itoa(n)
		}
		parameters[i].Path[0] = names[i]
	}
	return Lambda(body, names...)
}
