package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/plan"
)

// selection is a SELECT whose clauses are resolved. Its steps run in this order: the aggregate, HAVING, generators,
// windows, the results, DISTINCT, hints, DISTRIBUTE BY and ORDER BY.
type selection struct {
	input      *scope
	results    []result
	generators []generator
	// late are the columns that the SELECT itself defines: its aliases, and what it generates.
	late algebra.Set
	// definitions gives the values of the aliases.
	definitions algebra.Substitution
	// having filters the groups. Afterwards takes its place in a SELECT that has none, and filters the results.
	having, afterwards []expr.Expr
	// arrangement is the keys of DISTRIBUTE BY, and then those of ORDER BY.
	arrangement []expr.Expr
}

func (a *analyzer) selection(n plan.Select) relation {
	return a.selectFrom(a.underHints(n.Hints, n.Input), n)
}

func (a *analyzer) selectFrom(input relation, n plan.Select) relation {
	if n.Ordinals && a.env.RegexColumnNames { // only in SQL text
		n.Exprs = list.Map(n.Exprs, withPatterns)
	}
	input, n = a.timeWindows(input, n)
	s := a.resolveResults(n.Exprs, &scope{names: input.names, windows: n.Windows})
	return a.finishSelection(input, s, n)
}

func (a *analyzer) finishSelection(input relation, s *selection, n plan.Select) relation {
	grouping := a.resolveGrouping(n, s)
	aggregates := len(n.GroupBy) > 0 || n.GroupByAll || s.holdsAggregate() || n.Having != nil && !a.env.HavingIsWhere
	if n.Having != nil && aggregates {
		s.having = []expr.Expr{a.resolveHaving(*n.Having, s, grouping)}
	} else if n.Having != nil {
		s.afterwards = []expr.Expr{a.havingAsWhere(*n.Having, s)}
	}
	order := a.resolveOrder(n, s)
	s.arrangement = append(a.resolveAll(n.DistributeBy, s.resultScope()), algebra.KeyExprs(order)...)
	s.arrangement = list.Map(s.arrangement, s.overResults)
	if a.err != nil {
		return relation{}
	}

	r := relation{node: input.node, hint: input.hint}
	if aggregates {
		r.node = a.aggregate(r.node, grouping, s)
	} else {
		s.rewrite(a.refuseGrouping)
	}
	for _, condition := range s.having {
		r.node = a.where(r.node, condition)
	}
	if n.Distinct {
		s.arrangement = list.Map(s.arrangement, s.overResults)
		a.requireOnlyResults(s)
	}
	r.node, r.names = a.computeResults(r.node, s), s.names()
	for _, condition := range s.afterwards {
		r.node = a.where(reach(r.node, condition), condition)
	}
	if n.Distinct {
		r = a.distinct(r, nil)
	}
	r = a.applyPartitionHints(r, n.Hints)
	if keys := s.arrangement[:len(n.DistributeBy)]; len(keys) > 0 {
		r.node = a.repartitioned(r.node, plan.Repartition{By: partitioner.Hash(0, keys...)})
	}
	r.node = a.sorted(r.node, withExprs(order, s.arrangement[len(n.DistributeBy):]), n.WithinPartitions)
	if !aggregates && !n.Distinct && !n.Ordinals && len(n.Hints)+len(n.DistributeBy)+len(s.generators) == 0 {
		r.beneath = input.scope()
	}
	return r
}

func newSelection(input *scope) *selection {
	return &selection{input: input, late: algebra.Set{}, definitions: algebra.Substitution{}}
}

// resolveResults lets each result use the aliases before it, where the input has no column of that name.
func (a *analyzer) resolveResults(exprs []expr.Expr, input *scope) *selection {
	s := newSelection(input)
	aliases := &scope{ambiguity: "AMBIGUOUS_LATERAL_COLUMN_ALIAS"}
	visible := &scope{names: input.names, next: aliases, windows: input.windows}
	given := algebra.Set{}
	for _, e := range exprs {
		start := len(s.results)
		for _, r := range a.resolveResult(e, s, visible) {
			if original := r.ID; original == 0 || given[original] {
				r.Column = a.columnFor(r.Name, r.value)
				a.twins[r.ID] = a.firstTwin(original)
			}
			given[r.ID] = true
			s.add(r)
		}
		if e.Kind == expr.KindAlias && !a.env.NoLateralAliases {
			for _, r := range s.results[start:] {
				aliases.names = append(aliases.names, r.attribute)
			}
		}
	}
	return s
}

func (s *selection) add(r result) {
	if r.value.Kind != expr.KindColumn || r.value.ID != r.ID {
		s.late[r.ID], s.definitions[r.ID] = true, r.value
	}
	s.results = append(s.results, r)
}

// resolveResult returns the columns of one item of a SELECT. Those that are not columns of the input have no ID yet.
func (a *analyzer) resolveResult(e expr.Expr, s *selection, visible *scope) []result {
	if e.Kind == expr.KindStar {
		return a.star(e, visible)
	}
	if isGenerator(e.Unaliased()) {
		return a.generatedResults(e, s, visible)
	}
	if call, isCall := a.bareCall(e.Path, visible); isCall && e.Kind == expr.KindName {
		e = call
	}
	r := result{value: a.resolve(e, visible)}
	r.Name = resultName(e)
	if e.Kind == expr.KindName && r.value.Kind == expr.KindColumn {
		if i := slices.IndexFunc(s.input.names, func(attr attribute) bool { return attr.ID == r.value.ID }); i >= 0 {
			r.qualifier = s.input.names[i].qualifier
			if r.Name == r.value.Name {
				r.Column = r.value.Column()
			}
		}
	}
	return []result{r}
}

func (s *selection) names() names {
	return list.Map(s.results, func(r result) attribute { return r.attribute })
}

// inline replaces the aliases in e by what they stand for.
func (s *selection) inline(e expr.Expr) expr.Expr { return s.inlineKnowing(e, algebra.Substitution{}) }

// inlineKnowing keeps the aliases that it has inlined, so that all uses of one share its value.
func (s *selection) inlineKnowing(e expr.Expr, known algebra.Substitution) expr.Expr {
	return algebra.Replace(e, func(node expr.Expr) (expr.Expr, bool) {
		value, ok := s.definitions[node.ID]
		if !ok || node.Kind != expr.KindColumn {
			return node, false
		}
		if _, ok := known[node.ID]; !ok {
			known[node.ID] = s.inlineKnowing(value, known)
		}
		return known[node.ID], true
	})
}

// resultScope tries the names of the results, and then those of the input. Two results that are the same column
// are not ambiguous.
func (s *selection) resultScope() *scope {
	results := s.input.then(s.names())
	results.values, results.inAggregates = algebra.Substitution{}, s.input
	for _, r := range s.results {
		if r.value.Kind == expr.KindColumn {
			results.values[r.ID] = r.value
		}
	}
	return results
}

// overResults makes e read the results, where it would compute one of them again.
func (s *selection) overResults(e expr.Expr) expr.Expr {
	return algebra.Replace(e, func(node expr.Expr) (expr.Expr, bool) {
		i := slices.IndexFunc(s.results, func(r result) bool { return equivalent(r.value, node) })
		if i >= 0 && node.Kind != expr.KindLiteral {
			return s.results[i].Ref(), true
		}
		return node, node.Kind == expr.KindAggregate || node.Kind == expr.KindWindow || isGrouping(node)
	})
}

// rewrite replaces each expression that is computed after the aggregate.
func (s *selection) rewrite(f func(expr.Expr) expr.Expr) {
	for i := range s.results {
		s.results[i].value = f(s.results[i].value)
	}
	for i := range s.generators {
		s.generators[i].Collection = f(s.generators[i].Collection)
	}
	s.having, s.arrangement = list.Map(s.having, f), list.Map(s.arrangement, f)
}

func (s *selection) holdsAggregate() bool {
	return slices.ContainsFunc(s.results, func(r result) bool { return algebra.Holds(r.value, expr.KindAggregate) }) ||
		slices.ContainsFunc(s.generators, func(g generator) bool { return algebra.Holds(g.Collection, expr.KindAggregate) })
}

// refuseGrouping checks an expression of a SELECT that does not aggregate.
func (a *analyzer) refuseGrouping(e expr.Expr) expr.Expr {
	for node := range e.Nodes() {
		if node.Kind == expr.KindAggregate || isGrouping(node) {
			a.requireRowValue(node, "UNSUPPORTED_EXPR_FOR_OPERATOR", "a query that does not aggregate")
		}
	}
	return e
}

func (a *analyzer) requireOnlyResults(s *selection) {
	results := algebra.SetOf(s.names().columns())
	for _, key := range s.arrangement {
		for node := range key.Nodes() {
			if node.Kind == expr.KindColumn && !results[node.ID] && !a.isOuter(node.ID) {
				a.failAt(node.Origin, "UNRESOLVED_COLUMN.WITH_SUGGESTION",
					"SELECT DISTINCT can be ordered only by its results, and %s is not one. The nearest are %s",
					quote(node.Name), s.names().nearest([]string{node.Name}))
			}
		}
	}
}

// computeResults gives the results, and the other columns that the arrangement reads.
func (a *analyzer) computeResults(node plan.Node, s *selection) plan.Node {
	for _, g := range s.generators {
		g.Collection = s.inline(g.Collection)
		node = a.generate(node, g)
	}
	var projection []expr.Expr
	rounds := roundsOf(s.results)
	for i, round := range rounds {
		var definitions []expr.Expr
		node, definitions = a.lowerDefinitions(node, list.Map(round, result.definition))
		if i == len(rounds)-1 {
			projection = append(projection, definitions...)
			break
		}
		var aliases []expr.Expr
		for j, definition := range definitions {
			projection = append(projection, definition.Column().Ref())
			if round[j].definition().Kind == expr.KindAlias {
				aliases = append(aliases, definition)
			}
		}
		// Filters and subqueries' parameters pass through projections only, so those are used while they are few.
		if len(rounds) <= fewRounds || a.outer != nil {
			node = algebra.Extend(node, aliases...)
		} else if earlier, ok := node.(plan.Compute); ok && i > 0 {
			node = plan.Compute{Input: earlier.Input, Exprs: append(earlier.Exprs, aliases...)}
		} else {
			node = plan.Compute{Input: node, Exprs: aliases}
		}
	}
	return reach(plan.Project{Input: node, Exprs: projection}, s.arrangement...)
}

const fewRounds = 16

// roundsOf cuts the results before each that reads an alias of its own round.
func roundsOf(results []result) (rounds [][]result) {
	pending, first := algebra.Set{}, 0
	for i, r := range results {
		if len(pending) > 0 && pending.Touches(r.value) {
			rounds, first = append(rounds, results[first:i]), i
			clear(pending)
		}
		if r.definition().Kind == expr.KindAlias {
			pending[r.ID] = true
		}
	}
	return append(rounds, results[first:])
}

func (a *analyzer) lowerDefinitions(node plan.Node, definitions []expr.Expr) (plan.Node, []expr.Expr) {
	node, values := a.lower(node, list.Map(definitions, expr.Expr.Unaliased))
	for i, definition := range definitions {
		values[i] = definition.Column().Define(values[i])
	}
	return node, values
}

// lower moves the subqueries and window functions of the expressions into steps over the node.
func (a *analyzer) lower(node plan.Node, exprs []expr.Expr) (plan.Node, []expr.Expr) {
	return a.lowerWindows(a.lowerSubqueries(node, exprs))
}
