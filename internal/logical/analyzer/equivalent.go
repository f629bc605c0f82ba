package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// mirrored gives, for each call whose arguments can be reversed, the call that then means the same.
var mirrored = map[string]string{"=": "=", "<=>": "<=>", "!=": "!=", "<": ">", ">": "<", "<=": ">=", ">=": "<="}

func isCommutative(e expr.Expr) bool {
	return algebra.IsCall(e, "+", "*", "&", "|", "^", "and", "or", "greatest", "least")
}

// equivalent is [expr.Expr.SameAs], but for the order of operands where that does not matter. It decides whether an
// expression is a key of GROUP BY.
func equivalent(x, y expr.Expr) bool {
	switch {
	case len(x.Args) == 0 || len(y.Args) == 0:
	case x.Name != y.Name && mirrored[x.Name] != y.Name || leavesOf(x) != leavesOf(y):
		return false
	case x.IsTangled() || y.IsTangled():
		return x.SameAs(y) // there are too many orders to try
	}
	return matches(x, y)
}

// leavesOf sets a bit for each column and literal, which tells most expressions apart at little cost.
func leavesOf(e expr.Expr) (bits uint64) {
	for node := range e.Nodes() {
		if node.Kind == expr.KindColumn || node.Kind == expr.KindLiteral {
			bits |= 1 << (algebra.LeafHash(&node) % 64)
		}
	}
	return bits
}

func matches(x, y expr.Expr) bool {
	if x.Kind == expr.KindSubquery && y.Kind == expr.KindSubquery {
		return x.Name == y.Name && slices.EqualFunc(x.Args, y.Args, matches) &&
			(x.ID == y.ID || sameRows(queryOf(x), queryOf(y)))
	}
	if x.Kind != y.Kind || len(x.Args) == 0 || len(y.Args) == 0 {
		return x.SameAs(y)
	}
	if x.Kind == expr.KindCall && len(x.Args) == 2 && mirrored[x.Name] == y.Name &&
		slices.EqualFunc(x.Args, []expr.Expr{y.Args[len(y.Args)-1], y.Args[0]}, matches) {
		return true
	}
	if !withoutArgs(x).SameAs(withoutArgs(y)) {
		return false
	}
	if !isCommutative(x) {
		return slices.EqualFunc(x.Args, y.Args, matches)
	}
	wanted, unmatched := appendOperands(nil, x), appendOperands(nil, y)
	if len(wanted) != len(unmatched) {
		return false
	}
	for _, operand := range wanted {
		i := slices.IndexFunc(unmatched, func(other expr.Expr) bool { return matches(operand, other) })
		if i < 0 {
			return false
		}
		unmatched[i] = unmatched[0]
		unmatched = unmatched[1:]
	}
	return true
}

func withoutArgs(e expr.Expr) expr.Expr {
	e.Args = nil
	return e
}

// appendOperands flattens a chain such as a + b + c. Decimals are left as they are, since each step rounds.
func appendOperands(all []expr.Expr, call expr.Expr) []expr.Expr {
	regroups := call.Type.IsIntegral() || call.Type.IsFloating() || call.Type.Kind == types.KindBoolean
	for _, arg := range call.Args {
		if regroups && withoutArgs(arg).SameAs(withoutArgs(call)) {
			all = appendOperands(all, arg)
		} else {
			all = append(all, arg)
		}
	}
	return all
}

// sameRows reports whether two subqueries give the same rows for the same values of their parameters.
func sameRows(x, y query) bool {
	parts := algebra.Classify(plan.Union{Parts: []plan.Node{x.numbered(), y.numbered()}}).Inputs
	return parts[0].Shape == parts[1].Shape
}

// numbered returns the plan with its parameters known by their positions. Any other outer column, which a common table
// may read, keeps its ID.
func (q query) numbered() plan.Node {
	return plan.Rewrite(q.Node, func(node plan.Node) plan.Node {
		given := algebra.SetOf(slices.Concat(list.Map(node.Inputs(), plan.Node.Output)...))
		return algebra.MapExprs(node, func(e expr.Expr) expr.Expr {
			return e.Rewrite(func(e expr.Expr) expr.Expr {
				if e.Kind != expr.KindColumn || given[e.ID] {
					return e
				}
				if i := slices.IndexFunc(q.parameters, func(p expr.Column) bool { return p.ID == e.ID }); i >= 0 {
					e.ID = expr.ID(-1 - i)
				}
				return expr.Expr{Kind: expr.KindVariable, ID: e.ID, Type: e.Type}
			})
		})
	})
}
