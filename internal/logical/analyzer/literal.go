package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
)

// literal refuses a plain string among the arguments of [expr.Call] that is also the name of a column: the caller may
// have meant either, and the wrong guess would give wrong rows with no error.
func (a *analyzer) literal(e expr.Expr, s *scope) expr.Expr {
	if e.Path != nil && a.isColumn(e.Path, s) {
		a.failAmbiguousString(e, "is also the name of a column")
	}
	e.Path = nil
	return e
}

// refuseTextToAggregate catches Call("max", "naem"), in which the string names no column.
func (a *analyzer) refuseTextToAggregate(call expr.Expr) {
	_, isAggregate := a.env.Functions.Aggregate(call.Name)
	if !isAggregate && windowFunctions[call.Name] == nil || len(call.Args) == 0 {
		return
	}
	if first := call.Args[0]; first.Kind == expr.KindLiteral && first.Path != nil {
		a.failAmbiguousString(first, "would be the same for each row that "+call.Name+" reads")
	}
}

func (a *analyzer) failAmbiguousString(text expr.Expr, reason string) {
	a.fail("INVALID_EXPRESSION.AMBIGUOUS_STRING",
		"expr.Call takes %q for text, which %s. Write expr.Col(%[1]q) for a column, or expr.Lit(%[1]q) for text",
		text.Value.Text, reason)
}

// isColumn reports whether a path names a column, or leads into a nested one, here or in an enclosing query.
func (a *analyzer) isColumn(path []string, s *scope) bool {
	scopes := []*scope{s}
	for outer := a.outer; outer != nil; outer = outer.outer {
		scopes = append(scopes, outer.scope)
	}
	return slices.ContainsFunc(scopes, func(s *scope) bool {
		for ; s != nil; s = s.next {
			if found, fields := a.match(s.names, path); len(found) > 0 && (len(fields) == 0 || found[0].Type.IsNested()) {
				return true
			}
		}
		return false
	})
}
