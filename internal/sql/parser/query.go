package parser

import (
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

// startsQuery reports whether a query starts at the token of that index. In "((SELECT 1) + 2)" and in
// "((SELECT 1) UNION …)", only what follows the inner parentheses tells.
func (p *parser) startsQuery(index int) bool {
	for ; p.tokens[index].is("("); index++ {
		after := p.tokens[p.tokens[index].partner+1]
		continues := after.is("UNION", "EXCEPT", "MINUS", "INTERSECT") ||
			after.is("ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "LIMIT", "OFFSET", "|>")
		if !continues && !after.is(")") && after.kind != tokenEnd && p.tokens[index].partner > 0 {
			return false
		}
	}
	t := p.tokens[index]
	return t.is("SELECT", "WITH", "VALUES", "TABLE", "FROM") && !p.tokens[index+1].is(",", ")", ".", "=")
}

// atSubquery reports whether a query in parentheses comes next.
func (p *parser) atSubquery() bool { return p.at("(") && p.startsQuery(p.next+1) }

func (p *parser) query() plan.Node {
	defer p.restoreDepth(p.depth)
	p.deepen()
	return p.with()(p.queryBody())
}

// with reads an optional WITH clause, and returns what puts a query in its scope.
func (p *parser) with() func(plan.Node) plan.Node {
	if !p.accept("WITH") {
		return func(query plan.Node) plan.Node { return query }
	}
	recursive := !p.peek(1).is("AS", "(") && p.accept("RECURSIVE")
	seen := map[string]bool{}
	tables := commaList(p, func() plan.CommonTable {
		table := plan.CommonTable{Origin: p.origin(), Name: p.identifier()}
		if seen[p.env.NameKey(table.Name)] {
			p.failAt(table.Origin, "DUPLICATED_CTE_NAMES", "WITH defines %s twice", QuoteName(table.Name))
		}
		seen[p.env.NameKey(table.Name)] = true
		if p.at("(") && !p.atSubquery() {
			table.Columns = parenList(p, p.identifier)
		}
		if p.accept("MAX", "RECURSION", "LEVEL") {
			table.MaxRounds = new(p.integer("MAX RECURSION LEVEL"))
		}
		p.accept("AS")
		table.Query = inParens(p, p.query)
		return table
	})
	return func(query plan.Node) plan.Node { return plan.With{Input: query, Tables: tables, Recursive: recursive} }
}

func (p *parser) queryBody() plan.Node {
	defer p.restoreDepth(p.depth)
	node := p.organization(p.unions(p.queryPrimary()))
	for p.accept("|>") {
		p.deepen()
		node = p.organization(p.unions(p.pipeOperator(node)))
	}
	return node
}

func selectAll(input plan.Node) plan.Select {
	return plan.Select{Input: input, Exprs: []expr.Expr{{Kind: expr.KindStar}}, Ordinals: true}
}

// unions reads a chain of UNION and EXCEPT after its first query. A run of unions becomes one node, however long it is.
func (p *parser) unions(first plan.Node) plan.Node {
	defer p.restoreDepth(p.depth)
	parts, distinct := []plan.Node{p.intersections(first)}, false
	closeRun := func() plan.Node {
		if len(parts) == 1 {
			return parts[0]
		}
		p.deepen()
		if distinct {
			return plan.Distinct{Input: plan.Union{Parts: parts}}
		}
		return plan.Union{Parts: parts}
	}
	for p.atAny("UNION", "EXCEPT", "MINUS", "INTERSECT") {
		operator := p.take()
		isUnion := operator.is("UNION")
		all := p.acceptAny("ALL", "DISTINCT") == "ALL"
		if !isUnion || all && distinct {
			parts, distinct = []plan.Node{closeRun()}, false
		}
		if isUnion {
			parts = append(parts, p.intersections(p.queryPrimary()))
			distinct = !all
		} else {
			p.deepen()
			except := !operator.is("INTERSECT")
			parts[0] = plan.SetOperation{Left: parts[0], Right: p.intersections(p.queryPrimary()), Except: except, All: all}
		}
	}
	return closeRun()
}

func (p *parser) intersections(node plan.Node) plan.Node {
	defer p.restoreDepth(p.depth)
	for !p.env.SetOperationsInOrder && p.accept("INTERSECT") {
		p.deepen()
		all := p.acceptAny("ALL", "DISTINCT") == "ALL"
		node = plan.SetOperation{Left: node, Right: p.queryPrimary(), All: all}
	}
	return node
}

func (p *parser) queryPrimary() plan.Node {
	switch {
	case p.at("("):
		return inParens(p, p.query)
	case p.accept("TABLE"):
		return p.table()
	case p.at("VALUES"):
		return p.aliased(p.values())
	case p.accept("FROM"):
		return p.fromFirst()
	case !p.at("SELECT"):
		p.unexpected("a query")
	}
	return p.selectFrom(nil)
}

// fromFirst reads what follows a FROM that starts a query. Several SELECTs after it are a union.
func (p *parser) fromFirst() plan.Node {
	start, input := p.size(), p.from()
	size := p.size() - start
	var parts []plan.Node
	for p.at("SELECT") {
		p.repeat(size * min(len(parts), 1))
		parts = append(parts, p.selectFrom(input))
	}
	switch len(parts) {
	case 0:
		return input
	case 1:
		return parts[0]
	}
	return plan.Union{Parts: parts}
}

// selectClause reads SELECT and its results.
func (p *parser) selectClause(input plan.Node) plan.Select {
	p.expect("SELECT")
	s := plan.Select{Input: input, Ordinals: true, Hints: p.hints()}
	if !p.endsItemNext() {
		s.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	}
	s.Exprs = commaList(p, p.selectItem)
	// USING is not reserved, so it has been taken for an alias.
	if p.peek(0).kind == tokenString && len(s.Exprs) == 1 && strings.EqualFold(s.Exprs[0].Name, "using") {
		p.refuse("SELECT TRANSFORM")
	}
	return s
}

// selectFrom reads a SELECT up to its ORDER BY. The input is nil unless FROM came first.
func (p *parser) selectFrom(input plan.Node) plan.Node {
	defer p.restoreDepth(p.depth)
	s := p.selectClause(input)
	switch {
	case input == nil && p.accept("FROM"):
		s.Input = p.from()
	case input == nil:
		s.Input = plan.Values{Rows: [][]expr.Expr{{}}}
	}
	s.Input = p.lateralViews(s.Input)
	if p.accept("WHERE") {
		s.Input = plan.Filter{Input: s.Input, Condition: p.expr()}
	}
	if p.accept("GROUP") {
		p.expect("BY")
		p.groupBy(&s)
	}
	if p.accept("HAVING") {
		s.Having = new(p.expr())
	}
	p.refuseAny("QUALIFY")
	return p.windowClause(s)
}

func (p *parser) selectItem() expr.Expr {
	if p.at("FROM") && p.tokens[p.next-1].is(",") && !p.endsItemNext() {
		p.failAt(p.tokens[p.next-1].origin, "TRAILING_COMMA_IN_SELECT", "there is a comma between the last column and FROM")
	}
	return p.namedExpr()
}

func (p *parser) hints() (hints []plan.Hint) {
	for p.accept("/*+") {
		for !p.atEnd() && !p.at("*/") {
			hint := plan.Hint{Origin: p.origin(), Name: strings.ToUpper(p.word())}
			if p.at("(") {
				hint.Args = optionalParenList(p, p.hintArgument)
			}
			hints = append(hints, hint)
			p.accept(",")
		}
		p.expect("*/")
	}
	return hints
}

func (p *parser) hintArgument() expr.Expr {
	if p.atParameter() {
		return p.parameter()
	}
	return p.expr()
}

func (p *parser) sortKeys() []expr.SortKey { return commaList(p, p.sortKey) }

func (p *parser) sortKey() expr.SortKey {
	key := expr.SortKey{Expr: p.expr(), Descending: p.acceptAny("ASC", "DESC") == "DESC"}
	key.NullsFirst = !key.Descending
	if p.accept("NULLS") {
		key.NullsFirst = p.expectAny("FIRST", "LAST") == "FIRST"
	}
	return key
}

// organization reads the clauses that order, distribute and limit a query's rows.
func (p *parser) organization(node plan.Node) plan.Node {
	if p.atAny("ORDER", "CLUSTER", "DISTRIBUTE", "SORT") {
		// The keys may name the columns of a SELECT's input, so they join that node if they can.
		s, ok := node.(plan.Select)
		if !ok || s.OrderBy != nil || s.DistributeBy != nil {
			s = selectAll(node)
		}
		p.arrangement(&s)
		node = p.windowClause(s)
	}
	slice := plan.Slice{Input: node}
	if p.accept("LIMIT") && !p.accept("ALL") {
		slice.Count = new(counted(p.expr()))
	}
	if p.accept("OFFSET") {
		slice.Offset = new(counted(p.expr()))
	}
	if slice.Count == nil && slice.Offset == nil {
		return node
	}
	return slice
}

func (p *parser) arrangement(s *plan.Select) {
	switch key := p.take().key; key {
	case "ORDER", "SORT":
		p.expect("BY")
		all := p.at("ALL")
		s.OrderBy, s.WithinPartitions = p.sortKeys(), key == "SORT"
		s.OrderByAll = all && len(s.OrderBy) == 1 && len(s.OrderBy[0].Expr.Path) == 1
	case "CLUSTER":
		p.expect("BY")
		s.DistributeBy = p.exprs()
		s.OrderBy, s.WithinPartitions = list.Map(s.DistributeBy, expr.Expr.Asc), true
	default:
		p.expect("BY")
		s.DistributeBy = p.exprs()
		if p.accept("SORT", "BY") {
			s.OrderBy, s.WithinPartitions = p.sortKeys(), true
		}
	}
	if p.atAny("ORDER", "CLUSTER", "DISTRIBUTE", "SORT") {
		p.failAt(p.origin(), "UNSUPPORTED_FEATURE.COMBINATION_QUERY_RESULT_CLAUSES",
			"of ORDER, CLUSTER, DISTRIBUTE and SORT BY, only DISTRIBUTE BY … SORT BY go together")
	}
}

func (p *parser) groupBy(s *plan.Select) {
	if p.at("ALL") && !p.isReserved("ALL") && (p.endsItemNext() || p.peek(1).is(clauseWords...)) && !p.peek(1).is(",") {
		s.GroupByAll = p.accept("ALL")
		return
	}
	origin := p.origin()
	s.GroupBy = commaList(p, p.groupingKey)
	switch {
	case p.at("WITH", "ROLLUP"), p.at("WITH", "CUBE"):
		p.take()
		s.GroupBy = []expr.Expr{call(origin, strings.ToLower(p.take().key), s.GroupBy...)}
	case p.at("GROUPING", "SETS"):
		s.GroupBy = []expr.Expr{call(origin, "grouping keys", s.GroupBy...), p.groupingKey()}
	}
}

func (p *parser) groupingKey() expr.Expr {
	defer p.restoreDepth(p.depth)
	p.deepen()
	origin := p.origin()
	switch {
	case p.at("ROLLUP", "("), p.at("CUBE", "("):
		return call(origin, strings.ToLower(p.take().key), parenList(p, p.groupingSet)...)
	case p.accept("GROUPING", "SETS"):
		return call(origin, "grouping sets", parenList(p, p.groupingSet)...)
	}
	return p.expr()
}

func (p *parser) groupingSet() expr.Expr {
	if partner := p.peek(0).partner; partner > 0 && p.tokens[partner+1].is(",", ")") && !p.atSubquery() {
		return call(p.origin(), "tuple", optionalParenList(p, p.expr)...)
	}
	return p.groupingKey()
}
