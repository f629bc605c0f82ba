package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// With columns of its own for each of n sets of DISTINCT arguments, a row is repeated n times and is n columns wide. So
// where the sets are many, as in a profile of a table, the rows are unpivoted instead. A part is a set of arguments
// and the calls over them. Parts that differ only in their arguments are a family, which shares its columns and calls.
// count(DISTINCT a), count(DISTINCT b), … of one type becomes
//
//	Expand     (0, a), (1, b), … AS (part, x)
//	Aggregate  by part, x
//	Aggregate  by part: count(x)
//	Aggregate  the counts, as an array in the order of their parts
//	Project    counts[0], counts[1], …

// fewDistinctSets is how many sets are quicker with columns of their own, which spares an aggregate.
const fewDistinctSets = 8

// callPart is the calls that have the same varying arguments, and all have DISTINCT or none has.
type callPart struct {
	args, definitions []expr.Expr
	distinct          bool
}

// callFamily is parts whose calls are the same, once they read its columns in place of their arguments.
type callFamily struct {
	columns, calls []expr.Expr
	distinct       bool
	parts          []*callPart
}

func partsOf(definitions []expr.Expr) (parts []*callPart) {
	var index algebra.Index
	for _, definition := range definitions {
		call := definition.Unaliased()
		p := &callPart{distinct: call.Distinct}
		if len(call.Args) > 0 {
			p.args = varyingArgs(call)
		}
		number, isNew := index.Add(expr.Expr{Kind: expr.KindAggregate, Distinct: p.distinct, Args: p.args})
		if isNew {
			parts = append(parts, p)
		}
		p = parts[number]
		p.definitions = append(p.definitions, definition)
	}
	return parts
}

// callsOver returns the part's calls without DISTINCT, over a column for each of its arguments.
func (p *callPart) callsOver(columns []expr.Expr) []expr.Expr {
	return list.Map(p.definitions, func(definition expr.Expr) expr.Expr {
		if len(p.args) == 0 {
			return definition.Unaliased()
		}
		return overColumns(definition.Unaliased(), func(arg expr.Expr) expr.Expr {
			return columns[slices.IndexFunc(p.args, arg.SameAs)]
		})
	})
}

func (f *callFamily) admits(p *callPart) bool {
	return f.distinct == p.distinct && len(f.calls) == len(p.definitions) &&
		slices.EqualFunc(f.columns, p.args, func(column, arg expr.Expr) bool { return column.Type.Equal(arg.Type) }) &&
		slices.EqualFunc(f.calls, p.callsOver(f.columns), expr.Expr.SameAs)
}

func (a *analyzer) familiesOf(parts []*callPart) (families []*callFamily) {
	for _, p := range parts {
		i := slices.IndexFunc(families, func(f *callFamily) bool { return f.admits(p) })
		if i < 0 {
			columns := list.Map(p.args, func(arg expr.Expr) expr.Expr { return a.newColumn("value", arg.Type).Ref() })
			i, families = len(families), append(families, &callFamily{columns, p.callsOver(columns), p.distinct, nil})
		}
		families[i].parts = append(families[i].parts, p)
	}
	return families
}

// aggregatedByParts is aggregated for many sets of DISTINCT arguments.
func (a *analyzer) aggregatedByParts(node plan.Node, keys, calls []expr.Expr) plan.Node {
	node = algebra.Extend(node, list.Filter(keys, func(key expr.Expr) bool { return key.Kind == expr.KindAlias })...)
	keys = refsOf(keys)
	families, number := a.familiesOf(partsOf(calls)), a.newColumn("part", types.Int).Ref()
	byValue := plan.Aggregate{Input: unpivotParts(node, keys, number, families), Keys: append(slices.Clone(keys), number)}
	byPart, byKeys := plan.Aggregate{Keys: slices.Clone(byValue.Keys)}, plan.Aggregate{Keys: keys}
	values, first := map[expr.ID]expr.Expr{}, 0
	for _, f := range families {
		if f.distinct {
			byValue.Keys = append(byValue.Keys, f.columns...)
		}
		end := first + len(f.parts)
		isMember := a.call("and", a.call(">=", number, expr.Lit(first)), a.call("<", number, expr.Lit(end)))
		for i, call := range f.calls {
			if !f.distinct {
				call = a.call("first", a.share(&byValue.Aggregates, call))
			}
			results := a.share(&byKeys.Aggregates,
				a.call(function.CollectInOrder, a.call("case", isMember, number), a.share(&byPart.Aggregates, call)))
			for place, p := range f.parts {
				values[p.definitions[i].Column().ID] = a.call("get", results, expr.Lit(place))
			}
		}
		first = end
	}
	byPart.Input = byValue
	byKeys.Input = byPart
	return plan.Project{Input: byKeys, Exprs: slices.Concat(keys, list.Map(calls, func(definition expr.Expr) expr.Expr {
		call := definition.Unaliased()
		return definition.Column().Define(a.orEmpty(values[definition.Column().ID], call))
	}))}
}

// unpivotParts repeats each row for each part, with the kept columns, the part's number, and its arguments in its
// family's columns.
func unpivotParts(node plan.Node, kept []expr.Expr, number expr.Expr, families []*callFamily) plan.Node {
	columns := slices.Concat(list.Map(families, func(f *callFamily) []expr.Expr { return f.columns })...)
	nulls := list.Map(columns, func(column expr.Expr) expr.Expr { return algebra.Null(column.Type) })
	expand := plan.Expand{Input: node}
	expand.Columns = list.Map(slices.Concat(kept, []expr.Expr{number}, columns), expr.Expr.Column)
	first := len(kept) + 1
	for _, f := range families {
		for _, p := range f.parts {
			projection := slices.Concat(kept, []expr.Expr{expr.Lit(len(expand.Projections))}, nulls)
			copy(projection[first:], p.args)
			expand.Projections = append(expand.Projections, projection)
		}
		first += len(f.columns)
	}
	return expand
}
