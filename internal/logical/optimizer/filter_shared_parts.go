package optimizer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// A part of a [plan.Sharing] gives the rows and the columns that any of its uses wants. Its users come before it, so
// one pass in order knows all that is wanted of a part by the time it gets there.

// filterSharedParts filters each part by the OR of the safe conditions that stand right above its uses.
func (o *optimizer) filterSharedParts(root plan.Node) plan.Node {
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		n, ok := node.(plan.Sharing)
		if !ok {
			return node
		}
		wanted := map[int][]expr.Expr{}
		visitReuses(n.Input, nil, wanted, wantedRows)
		n.Parts = slices.Clone(n.Parts)
		for i, number := range n.Numbers {
			if filter := connect("or", wanted[number]); len(wanted[number]) > 0 && size(filter) <= largestInlined {
				n.Parts[i] = pusher{optimizer: o}.push(n.Parts[i], withoutTrue(scalar.Conjuncts(filter)))
			}
			visitReuses(n.Parts[i], nil, wanted, wantedRows)
		}
		return n
	})
}

func wantedRows(use plan.Reuse, above plan.Node) expr.Expr {
	filter, ok := above.(plan.Filter)
	if !ok {
		return expr.Lit(true)
	}
	safe, _ := divide(scalar.Conjuncts(filter.Condition), isSafe)
	return algebra.Definitions(use.Exprs).Apply(connect("and", safe))
}

// pruneSharing leaves in each part the columns that are read of it, and drops a part that nothing uses any more.
func pruneSharing(n plan.Sharing, needed algebra.Set) plan.Node {
	read := map[int][][]expr.Expr{}
	columnsOf := func(use plan.Reuse, _ plan.Node) []expr.Expr { return use.Exprs }
	pruned := plan.Sharing{Input: prune(n.Input, needed)}
	visitReuses(pruned.Input, nil, read, columnsOf)
	for i, number := range n.Numbers {
		if len(read[number]) == 0 {
			continue
		}
		part := narrowed(n.Parts[i], algebra.Reads(slices.Concat(read[number]...)...))
		visitReuses(part, nil, read, columnsOf)
		pruned.Parts, pruned.Numbers = append(pruned.Parts, part), append(pruned.Numbers, number)
	}
	if len(pruned.Parts) == 0 {
		return pruned.Input
	}
	return pruned
}

func pruneReuse(n plan.Reuse, needed algebra.Set) plan.Node {
	n.Exprs = list.Filter(n.Exprs, func(alias expr.Expr) bool { return needed[alias.ID] })
	return n
}

// visitReuses adds to found, under the number of its part, what describe makes of each use and of the step above it.
func visitReuses[T any](node, above plan.Node, found map[int][]T, describe func(plan.Reuse, plan.Node) T) {
	switch n := node.(type) {
	case plan.Reuse:
		found[n.Number] = append(found[n.Number], describe(n, above))
	case plan.Sharing: // it has parts of its own
	default:
		for _, input := range node.Inputs() {
			visitReuses(input, node, found, describe)
		}
	}
}
