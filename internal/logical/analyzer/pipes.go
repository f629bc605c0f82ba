package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

func (a *analyzer) piped(n logical.Piped) relation {
	input := a.underHints(n.Hints, n.Input)
	if n.Operator == logical.PipeAggregate {
		return a.pipedAggregate(input, n.Select)
	}
	input, n.Select = a.timeWindows(input, n.Select)
	s := a.resolveResults(n.Exprs, &scope{names: input.names, windows: n.Windows})
	if s.holdsAggregate() {
		a.fail("PIPE_OPERATOR_CONTAINS_AGGREGATE_FUNCTION", "|> %s cannot aggregate: write |> AGGREGATE", n.Operator)
	}
	r := a.finishSelection(input, s, n.Select)
	if n.Operator == logical.PipeSet {
		r.names = a.withLastInPlace(r.names, n.Exprs[len(n.Exprs)-1])
	}
	if n.Operator != logical.PipeSelect && a.err == nil {
		r = withHidden(r, input.names)
	}
	return r
}

// withLastInPlace moves the last column to the place of the one that an assignment names.
func (a *analyzer) withLastInPlace(all names, assignment expr.Expr) names {
	defer a.leave(a.at(assignment.Origin))
	if a.err != nil {
		return nil
	}
	others, last := all[:len(all)-1], all[len(all)-1]
	isNamed := func(attr attribute) bool { return a.env.SameName(attr.Name, assignment.Name) }
	switch found := list.Filter(others, isNamed); len(found) {
	case 0:
		a.unresolved([]string{assignment.Name}, others)
	case 1:
		others[slices.IndexFunc(others, isNamed)] = last
	default:
		a.fail("AMBIGUOUS_REFERENCE", "%s could mean any of %s", quote(assignment.Name), list.Join(found))
	}
	return others
}

// withHidden lets a relation's users name the columns of its input that need a qualifier.
func withHidden(r relation, input names) relation {
	hidden := names(list.Filter(input, func(attr attribute) bool { return attr.hidden }))
	r.node = reach(r.node, algebra.Refs(hidden.columns())...)
	given := algebra.SetOf(r.node.Output())
	r.names = append(r.names, list.Filter(hidden, func(attr attribute) bool { return given[attr.ID] })...)
	return r
}

func (a *analyzer) pipedAggregate(input relation, n plan.Select) relation {
	aggregates := n.Exprs
	keys := list.Map(n.GroupBy, func(key expr.Expr) expr.Expr { return a.pipedKey(key, input.columns()) })
	n.Exprs, n.GroupBy = slices.Concat(keys, aggregates), list.Map(keys, expr.Expr.Unaliased)
	input, n = a.timeWindows(input, n)
	s := a.resolveResults(n.Exprs, over(input.names))
	for i, r := range s.results {
		switch value := s.inline(r.value); {
		case algebra.Holds(value, expr.KindWindow):
			a.fail("UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE",
				"AGGREGATE takes no window function: write |> EXTEND after it")
		case i >= len(keys) && !algebra.Holds(value, expr.KindAggregate):
			a.fail("PIPE_OPERATOR_AGGREGATE_EXPRESSION_CONTAINS_NO_AGGREGATE_FUNCTION",
				"%s is no aggregate. The keys of GROUP BY are given anyway", quote(r.Name))
		}
	}
	r := a.finishSelection(input, s, n)
	r.beneath = nil
	return r
}

func (a *analyzer) pipedKey(key expr.Expr, input []expr.Column) expr.Expr {
	if !isOrdinal(key) || a.env.NoGroupByOrdinal {
		return key
	}
	if position := key.Value.Low; 1 <= position && position <= int64(len(input)) {
		return input[position-1].Ref()
	}
	a.failAt(key.Origin, "GROUP_BY_POS_OUT_OF_RANGE", "GROUP BY %s names no column: they are numbered from 1 to %d",
		key, len(input))
	return key
}
