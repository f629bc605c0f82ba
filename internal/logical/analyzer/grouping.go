package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Spark's limits on grouping sets.
const (
	maxGroupingKeys = 64
	maxGroupingSets = 4096
)

// grouping is a resolved GROUP BY.
type grouping struct {
	keys []expr.Expr
	// sets lists the keys of each grouping set by position. It is nil for a plain GROUP BY.
	sets [][]int
	// inferred is set for GROUP BY ALL.
	inferred bool
}

// index returns the position of the key that has the value of e, or -1.
func (g *grouping) index(e expr.Expr) int {
	return slices.IndexFunc(g.keys, func(key expr.Expr) bool { return equivalent(key, e) })
}

// position is index, but adds a key that is new.
func (g *grouping) position(key expr.Expr) int {
	i := g.index(key)
	if i < 0 {
		i = len(g.keys)
		g.keys = append(g.keys, key)
	}
	return i
}

func (a *analyzer) resolveGrouping(n plan.Select, s *selection) (g grouping) {
	if len(n.GroupBy) == 0 && !n.GroupByAll {
		return g
	}
	visible := a.groupingScope(s)
	if n.GroupByAll {
		if _, _, isColumn := a.find([]string{"all"}, visible, nil); !isColumn {
			return inferGrouping(s)
		}
		n.GroupBy = []expr.Expr{expr.Col("all")}
	}
	ordinals := n.Ordinals && !a.env.NoGroupByOrdinal
	key := func(e expr.Expr) int { return g.position(a.groupingKey(e, s, visible, ordinals)) }
	sets := [][]int{nil}
	for _, e := range n.GroupBy {
		var product [][]int
		for _, more := range a.groupingSets(e, key) {
			for _, set := range sets {
				product = append(product, slices.Concat(set, more))
			}
			if !a.allowSets(len(product)) {
				return g
			}
		}
		sets = product
	}
	if slices.ContainsFunc(n.GroupBy, isGroupingSets) {
		g.sets = sets
		if len(g.keys) > maxGroupingKeys {
			a.fail("GROUPING_SIZE_LIMIT_EXCEEDED", "grouping sets can have %d keys at most", maxGroupingKeys)
		}
	}
	return g
}

// groupingScope tries the input, and then the first result of each name.
func (a *analyzer) groupingScope(s *selection) *scope {
	if a.env.NoGroupByAliases {
		return s.input
	}
	results, seen := s.resultScope(), map[string]bool{}
	results.next = nil
	results.names = list.Filter(results.names, func(attr attribute) bool {
		isFirst := !seen[a.env.NameKey(attr.Name)]
		seen[a.env.NameKey(attr.Name)] = true
		return isFirst
	})
	return results.then(s.input.names)
}

func inferGrouping(s *selection) grouping {
	g := grouping{inferred: true}
	for _, r := range s.results {
		value := s.inline(r.value)
		if !algebra.Holds(value, expr.KindAggregate) && !algebra.Holds(value, expr.KindWindow) && !s.late.Touches(value) {
			g.position(value)
		}
	}
	return g
}

func (a *analyzer) groupingKey(e expr.Expr, s *selection, visible *scope, ordinals bool) (key expr.Expr) {
	class := "GROUP_BY_AGGREGATE"
	if ordinals && isOrdinal(e) {
		key, class = a.resultAt(e, s, "GROUP_BY_POS_OUT_OF_RANGE", "GROUP BY").value, "GROUP_BY_POS_AGGREGATE"
	} else {
		key = a.resolve(e, visible)
	}
	key = s.inline(key)
	a.requireRowValue(key, class, "GROUP BY")
	if s.late.Touches(key) {
		a.failAt(e.Origin, "UNSUPPORTED_GENERATOR.OUTSIDE_SELECT",
			"GROUP BY cannot read what a generator gives; use a subquery")
	}
	return key
}

func isGroupingSets(e expr.Expr) bool {
	return algebra.IsCall(e, "rollup", "cube", "grouping sets", "grouping keys")
}

func (a *analyzer) allowSets(count int) bool {
	if count > maxGroupingSets {
		a.fail("GROUPING_SIZE_LIMIT_EXCEEDED", "a query can have %d grouping sets at most", maxGroupingSets)
	}
	return a.err == nil
}

// groupingSets spells out the sets of one item of GROUP BY: ROLLUP(a, b) gives (a, b), (a) and ().
func (a *analyzer) groupingSets(e expr.Expr, key func(expr.Expr) int) (sets [][]int) {
	if !isGroupingSets(e) {
		return [][]int{{key(e)}}
	}
	if e.Name == "grouping keys" {
		for _, arg := range e.Args {
			key(arg)
		}
		return [][]int{nil}
	}
	var items [][]int
	for _, arg := range e.Args {
		if algebra.IsCall(arg, "tuple", "struct") {
			items = append(items, list.Map(arg.Args, key))
		} else {
			items = append(items, a.groupingSets(arg, key)...)
		}
	}
	switch e.Name {
	case "rollup":
		for n := len(items); n >= 0 && a.allowSets(len(items)); n-- {
			sets = append(sets, slices.Concat(items[:n]...))
		}
	case "cube":
		sets = [][]int{nil}
		for i := 0; i < len(items) && a.allowSets(2*len(sets)); i++ {
			sets = append(list.Map(sets, func(set []int) []int { return slices.Concat(set, items[i]) }), sets...)
		}
	default:
		return items
	}
	return sets
}

func isGrouping(e expr.Expr) bool { return algebra.IsCall(e, "grouping", "grouping_id") }

func (a *analyzer) groupingCall(e expr.Expr, s *scope) expr.Expr {
	e.Args, e.Type = a.resolveAll(e.Args, s.forAggregates()), types.Long
	e.Traits = expr.Positional // so that it is not taken for a constant
	if e.Name == "grouping" {
		e.Type = types.Byte
		if len(e.Args) != 1 {
			a.fail("WRONG_NUM_ARGS.WITHOUT_SUGGESTION", "grouping takes one key")
		}
	}
	return e
}

// expandSets repeats each row for each grouping set, with nulls for the keys that the set leaves out. It returns
// columns for the keys, for the set's grouping_id and, if sets repeat, for their position.
func (a *analyzer) expandSets(node plan.Node, keys []expr.Expr, sets [][]int) (plan.Node, []expr.Column) {
	added := list.Map(keys, func(key expr.Expr) expr.Column { return a.newColumn(shortName(key), key.Type) })
	added = append(added, a.newColumn("grouping_id", types.Long))
	input := node.Output()
	expand, seen := plan.Expand{Input: node}, map[int64]bool{}
	for _, set := range sets {
		var id int64
		projection := algebra.Refs(input)
		for i, key := range keys {
			id <<= 1
			if !slices.Contains(set, i) {
				id |= 1
				key = algebra.Null(key.Type)
			}
			projection = append(projection, key)
		}
		expand.Projections = append(expand.Projections, append(projection, expr.Lit(id)))
		seen[id] = true
	}
	if len(seen) < len(sets) {
		added = append(added, a.newColumn("grouping_set", types.Int))
		for i := range sets {
			expand.Projections[i] = append(expand.Projections[i], expr.Lit(i))
		}
	}
	expand.Columns = slices.Concat(input, added)
	return expand, added
}

// groupingValue computes a call of grouping or grouping_id from the column of grouping IDs.
func (a *analyzer) groupingValue(call expr.Expr, g grouping, columns []expr.Expr) expr.Expr {
	defer a.leave(a.at(call.Origin))
	if g.sets == nil {
		a.fail("UNSUPPORTED_GROUPING_EXPRESSION", "%s needs GROUPING SETS, ROLLUP or CUBE", call.Name)
		return expr.Expr{}
	}
	id := columns[len(g.keys)]
	if call.Name == "grouping_id" {
		if len(call.Args) > 0 && !slices.EqualFunc(call.Args, g.keys, equivalent) {
			a.fail("GROUPING_ID_COLUMN_MISMATCH", "grouping_id takes no arguments, or all the keys of GROUP BY in order")
		}
		return id
	}
	i := g.index(call.Args[0])
	if i < 0 {
		a.fail("GROUPING_COLUMN_MISMATCH", "%s is not a key of GROUP BY", call.Args[0].DefaultName())
	}
	return a.cast(a.call("&", a.call(">>", id, expr.Lit(len(g.keys)-1-i)), expr.Lit(int64(1))), types.Byte)
}

// aggregate puts the SELECT's aggregate over the node, and makes its other expressions read from that.
func (a *analyzer) aggregate(node plan.Node, g grouping, s *selection) plan.Node {
	var keys, calls []expr.Expr
	node, values := a.lowerSubqueries(node, list.Map(g.keys, a.withSortedMaps))
	if g.sets != nil {
		var columns []expr.Column
		node, values = a.materialize(node, values, false)
		node, columns = a.expandSets(node, values, g.sets)
		values = algebra.Refs(columns)
	}
	values = list.Map(values, func(value expr.Expr) expr.Expr { return a.share(&keys, value) })
	for i, r := range s.results {
		// Its ID may be that of the input column, which lacks the sets' nulls and the maps' order.
		if !s.late[r.ID] && (g.sets != nil || r.Type.Contains(types.KindMap)) {
			s.results[i].Column = a.newColumn(r.Name, r.Type)
		}
	}
	s.rewrite(func(e expr.Expr) expr.Expr {
		return algebra.Replace(e, func(e expr.Expr) (expr.Expr, bool) {
			if i := g.index(e); i >= 0 && (g.sets != nil || !scalar.IsConstant(e)) {
				return values[i], true
			}
			switch {
			case isGrouping(e):
				return a.groupingValue(s.inline(e), g, values), true
			case e.Kind == expr.KindAggregate:
				if s.late.Touches(e) {
					a.failAt(e.Origin, "UNSUPPORTED_FEATURE.LATERAL_COLUMN_ALIAS_IN_AGGREGATE_FUNC",
						"the aggregate %s cannot read an alias of the same SELECT", e.Name)
				}
				return a.share(&calls, e), true
			case e.Kind == expr.KindColumn && !s.late[e.ID] && !a.isOuter(e.ID):
				a.notGrouped(e, g)
			}
			return e, false
		})
	})
	if len(calls) > 0 {
		a.refuseRecursion(node, "beneath an aggregate")
	}
	node, calls = a.lowerDefinitions(node, calls)
	return a.aggregated(node, keys, calls)
}

// withSortedMaps makes a key the same for maps that differ only in the order of their entries.
func (a *analyzer) withSortedMaps(key expr.Expr) expr.Expr {
	if !key.Type.Contains(types.KindMap) {
		return key
	}
	return a.call("sorted maps", key)
}

func (a *analyzer) notGrouped(column expr.Expr, g grouping) {
	class := "MISSING_AGGREGATION"
	if g.inferred && len(g.keys) == 0 {
		class = "UNRESOLVED_ALL_IN_GROUP_BY"
	} else if len(g.keys) == 0 {
		class = "MISSING_GROUP_BY"
	}
	a.failAt(column.Origin, class,
		"%s is neither a key of GROUP BY nor within an aggregate; group by it, or use any_value(%s)",
		quote(column.Name), column.Name)
}
