package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// HAVING and ORDER BY see both the input of a SELECT and its results, which may have the same names.

func (a *analyzer) resolveHaving(e expr.Expr, s *selection, g grouping) expr.Expr {
	condition := s.inline(a.resolve(e, a.havingScope(s, g)))
	for node := range condition.Nodes() {
		if node.Kind == expr.KindWindow {
			a.requireRowValue(node, "", "HAVING")
		}
	}
	if s.late.Touches(condition) {
		a.fail("UNSUPPORTED_GENERATOR.OUTSIDE_SELECT", "HAVING cannot read what a generator gives")
	}
	return a.cast(condition, types.Boolean) // unlike WHERE, it takes whatever can be cast
}

// havingAsWhere resolves a HAVING as Spark 2 did where there are no groups.
func (a *analyzer) havingAsWhere(e expr.Expr, s *selection) expr.Expr {
	condition := a.resolve(e, s.resultScope())
	a.requireRowValue(condition, "INVALID_WHERE_CONDITION", "a HAVING that stands for WHERE")
	return a.cast(condition, types.Boolean)
}

// havingScope prefers the input wherever that makes sense for a group: in an aggregate, and in a key.
func (a *analyzer) havingScope(s *selection, g grouping) *scope {
	visible := s.resultScope().then(s.input.names)
	visible.inAggregates = s.input
	visible.accepts = func(found names, fields []string) bool {
		if len(found) > 1 || g.index(found[0].Ref()) < 0 {
			return false
		}
		_, err := a.attempt(func() expr.Expr { return a.field(found[0].Ref(), fields...) })
		return err == nil
	}
	computed := list.Filter(g.keys, func(key expr.Expr) bool { return key.Kind != expr.KindColumn })
	if a.hidesAny(s, algebra.Reads(computed...)) {
		visible.claims = func(e expr.Expr) (expr.Expr, bool) {
			value, err := a.attempt(func() expr.Expr { return a.resolve(e, s.input) })
			return value, err == nil && g.index(value) >= 0
		}
	}
	return visible
}

// hidesAny reports whether a result has the name of one of these columns of the input, and another value.
func (a *analyzer) hidesAny(s *selection, columns algebra.Set) bool {
	return slices.ContainsFunc(s.input.names, func(attr attribute) bool {
		return columns[attr.ID] && slices.ContainsFunc(s.results, func(r result) bool {
			return r.ID != attr.ID && a.env.SameName(r.Name, attr.Name)
		})
	})
}

func (a *analyzer) resolveOrder(n plan.Select, s *selection) []expr.SortKey {
	if len(n.OrderBy) == 0 {
		return nil
	}
	visible := s.resultScope()
	if n.OrderByAll {
		if _, _, isColumn := a.find(n.OrderBy[0].Expr.Path, visible, nil); !isColumn {
			return list.Map(s.results, func(r result) expr.SortKey {
				key := n.OrderBy[0]
				key.Expr = r.Ref()
				return key
			})
		}
	}
	return algebra.MapKeys(n.OrderBy, func(e expr.Expr) expr.Expr {
		if n.Ordinals && !a.env.NoOrderByOrdinal && isOrdinal(e) {
			return a.resultAt(e, s, "ORDER_BY_POS_OUT_OF_RANGE", "ORDER BY").Ref()
		}
		return a.orderKey(e, visible, s.input)
	})
}

// misreadings are the errors of a name that is found, and does not fit its use.
var misreadings = []string{
	"AMBIGUOUS_REFERENCE", "AMBIGUOUS_REFERENCE_TO_FIELDS", "FIELD_NOT_FOUND", "INVALID_EXTRACT_BASE_FIELD_TYPE",
}

// orderKey prefers the results. As in Spark, if one name does not fit them, the whole key is read from the input.
func (a *analyzer) orderKey(e expr.Expr, results, input *scope) expr.Expr {
	key, err := a.attempt(func() expr.Expr { return a.resolve(e, results) })
	if slices.ContainsFunc(misreadings, func(class string) bool { return fault.HasClass(err, class) }) {
		if key, again := a.attempt(func() expr.Expr { return a.resolve(e, input) }); again == nil {
			return key
		}
	}
	a.err = err
	return key
}

func isOrdinal(e expr.Expr) bool {
	return e.Kind == expr.KindLiteral && e.Type.Equal(expr.Lit(0).Type) && e.Value.Valid
}

func (a *analyzer) resultAt(ordinal expr.Expr, s *selection, class, clause string) result {
	if position := ordinal.Value.Low; 1 <= position && position <= int64(len(s.results)) {
		return s.results[position-1]
	}
	a.failAt(ordinal.Origin, class, "%s %s names no result: they are numbered from 1 to %d",
		clause, ordinal, len(s.results))
	return result{}
}
