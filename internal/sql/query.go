package sql

import (
	"math"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/plan"
)

// startsQuery reports whether a query starts at the token of that index. In "((SELECT 1) + 2)" and in
// "((SELECT 1) UNION …)", only what follows the inner parentheses tells.
func (p *parser) startsQuery(index int) bool {
	for ; p.tokens[index].is("("); index++ {
		after := p.tokens[p.tokens[index].partner+1]
		if !after.is(")", "UNION", "EXCEPT", "MINUS", "INTERSECT", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "LIMIT", "OFFSET") &&
			after.kind != tokenEnd && p.tokens[index].partner > 0 {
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
	if p.at("WITH") {
		return p.with()(p.queryBody())
	}
	return p.queryBody()
}

func (p *parser) queryBody() plan.Node {
	node := p.organization(p.unions())
	if p.at("|>") {
		p.refuse("the pipe operator |>")
	}
	return node
}

func selectAll(input plan.Node) plan.Select {
	return plan.Select{Input: input, Exprs: []expr.Expr{{Kind: expr.KindStar}}, Ordinals: true}
}

// unions reads a chain of UNION and EXCEPT. A run of unions becomes one node, however long it is.
func (p *parser) unions() plan.Node {
	defer p.restoreDepth(p.depth)
	parts, distinct := []plan.Node{p.intersections()}, false
	closeRun := func() plan.Node {
		if len(parts) == 1 {
			return parts[0]
		}
		p.deepen()
		if !distinct {
			return plan.Union{Parts: parts}
		}
		union := selectAll(plan.Union{Parts: parts})
		union.Distinct = true
		return union
	}
	for p.atAny("UNION", "EXCEPT", "MINUS") {
		isUnion, all := p.take().is("UNION"), p.acceptAny("ALL", "DISTINCT") == "ALL"
		if !isUnion || all && distinct {
			parts, distinct = []plan.Node{closeRun()}, false
		}
		if isUnion {
			parts, distinct = append(parts, p.intersections()), !all
		} else {
			p.deepen()
			parts[0] = p.except(parts[0], p.intersections(), all)
		}
	}
	return closeRun()
}

func (p *parser) intersections() plan.Node {
	defer p.restoreDepth(p.depth)
	node := p.queryPrimary()
	for p.accept("INTERSECT") {
		p.deepen()
		all := p.acceptAny("ALL", "DISTINCT") == "ALL"
		node = p.intersect(node, p.queryPrimary(), all)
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
		input := p.from()
		if !p.at("SELECT") {
			return input
		}
		return p.selectFrom(input)
	case !p.at("SELECT"):
		p.unexpected("a query")
	}
	return p.selectFrom(nil)
}

// selectFrom reads a SELECT up to its ORDER BY. The input is nil unless FROM came first.
func (p *parser) selectFrom(input plan.Node) plan.Node {
	p.expect("SELECT")
	s := plan.Select{Input: input, Ordinals: true, Hints: p.hints()}
	if !p.endsItem(1) {
		s.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	}
	s.Exprs = commaList(p, p.selectItem)
	if p.at("USING") {
		p.refuse("SELECT TRANSFORM")
	}
	switch {
	case input == nil && p.accept("FROM"):
		s.Input = p.from()
	case input == nil:
		s.Input = p.lateralViews(plan.Values{Rows: [][]expr.Expr{{}}})
	}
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
	if p.at("FROM") && p.tokens[p.next-1].is(",") && !p.endsItem(1) {
		p.failAt(p.tokens[p.next-1].origin, "TRAILING_COMMA_IN_SELECT", "there is a comma between the last column and FROM")
	}
	return p.namedExpr()
}

func (p *parser) hints() (hints []plan.Hint) {
	for p.accept("/*+") {
		for !p.atEnd() && !p.at("*/") {
			hint := plan.Hint{Origin: p.origin(), Name: strings.ToUpper(p.identifier())}
			if p.at("(") {
				hint.Args = optionalParenList(p, p.expr)
			}
			hints = append(hints, hint)
			p.accept(",")
		}
		p.expect("*/")
	}
	return hints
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
	limit := plan.Limit{Input: node, Count: plan.NoLimit}
	if p.accept("LIMIT") && !p.accept("ALL") {
		limit.Count = p.rowCount("LIMIT")
	}
	if p.accept("OFFSET") {
		limit.Offset = p.rowCount("OFFSET")
	}
	if limit.Count == plan.NoLimit && limit.Offset == 0 {
		return node
	}
	return limit
}

func (p *parser) arrangement(s *plan.Select) {
	switch key := p.take().key; key {
	case "ORDER", "SORT":
		p.expect("BY")
		s.OrderBy, s.WithinPartitions = p.sortKeys(), key == "SORT"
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

func (p *parser) rowCount(clause string) int64 {
	const class = "INVALID_LIMIT_LIKE_EXPRESSION"
	origin, e := p.origin(), p.expr()
	count, err := p.evaluate(e)
	switch {
	case fault.HasClass(err, "INVALID_INLINE_TABLE") || fault.HasClass(err, "UNRESOLVED_COLUMN"):
		p.failAt(origin, class+".IS_UNFOLDABLE", "%s needs a constant, not %s", clause, e)
	case err != nil:
		p.report(origin, err)
	case !count.Type.IsIntegral() || count.Value.Low > math.MaxInt32:
		p.failAt(origin, class+".DATA_TYPE", "%s needs an int, not %s of type %s", clause, count, count.Type)
	case !count.Value.Valid:
		p.failAt(origin, class+".IS_NULL", "%s must not be null", clause)
	case count.Value.Low < 0:
		p.failAt(origin, class+".IS_NEGATIVE", "%s must not be negative, but is %s", clause, count)
	}
	return count.Value.Low
}
