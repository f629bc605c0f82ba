package parser

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/plan"
)

// pipeOperator reads what follows |>.
func (p *parser) pipeOperator(input plan.Node) plan.Node {
	switch {
	case p.at("SELECT"):
		s := p.selectClause(input)
		return logical.Piped{Select: p.windowClause(s), Operator: logical.PipeSelect}
	case p.accept("EXTEND"):
		return p.pipeExtend(input)
	case p.accept("SET"):
		return p.pipeSet(input)
	case p.accept("DROP"):
		return p.pipeDrop(input)
	case p.accept("AS"):
		return plan.Alias{Input: input, Name: p.identifier()}
	case p.accept("WHERE"):
		return plan.Filter{Input: input, Condition: p.expr()}
	case p.at("AGGREGATE"):
		return p.pipeAggregate(input)
	case p.atAny(joinWords...):
		return p.join(input)
	case p.atAny("UNION", "EXCEPT", "MINUS", "INTERSECT"):
		return p.pipeSetOperation(input)
	case p.accept("PIVOT"):
		return p.pivot(input)
	case p.accept("UNPIVOT"):
		return p.aliased(p.unpivot(input))
	case p.at("TABLESAMPLE", "("):
		return p.sampled(input)
	case p.atAny("ORDER", "CLUSTER", "DISTRIBUTE", "SORT"):
		return p.pipeArrangement(input)
	case !p.atAny("LIMIT", "OFFSET"):
		p.unexpected("an operator, such as WHERE, SELECT or AGGREGATE")
	}
	return p.organization(input)
}

func (p *parser) pipeExtend(input plan.Node) plan.Node {
	s := selectAll(input)
	s.Exprs = append(s.Exprs, commaList(p, p.pipeItem)...)
	return logical.Piped{Select: s, Operator: logical.PipeExtend}
}

// pipeItem reads an expression that gives a column of its own, with an optional alias.
func (p *parser) pipeItem() expr.Expr {
	e := p.namedExpr()
	if e.Kind == expr.KindStar {
		p.failAt(e.Origin, "INVALID_USAGE_OF_STAR_OR_REGEX", "of the pipe operators, only SELECT takes a *")
	}
	return e
}

// pipeSet makes a step of each assignment, since it sees those before it.
func (p *parser) pipeSet(node plan.Node) plan.Node {
	for more := true; more; more = p.accept(",") {
		p.deepen()
		origin, name := p.origin(), p.identifier()
		p.expect("=")
		value := p.expr().As(name)
		value.Origin = origin
		s := selectAll(node)
		s.Exprs = append(s.Exprs, value)
		node = logical.Piped{Select: s, Operator: logical.PipeSet}
	}
	return node
}

func (p *parser) pipeDrop(input plan.Node) plan.Node {
	s, seen := selectAll(input), map[string]bool{}
	s.Exprs[0].Origin = p.origin()
	s.Exprs[0].Args = commaList(p, func() expr.Expr {
		origin, name := p.origin(), p.identifier()
		if seen[p.env.NameKey(name)] {
			p.failAt(origin, "EXCEPT_OVERLAPPING_COLUMNS", "DROP names %s twice", QuoteName(name))
		}
		seen[p.env.NameKey(name)] = true
		return expr.Expr{Kind: expr.KindName, Path: []string{name}, Origin: origin}
	})
	return logical.Piped{Select: s, Operator: logical.PipeExtend}
}

func (p *parser) pipeArrangement(input plan.Node) plan.Node {
	s := selectAll(input)
	p.arrangement(&s)
	if p.atAny("LIMIT", "OFFSET") {
		p.failAt(p.origin(), "MULTIPLE_QUERY_RESULT_CLAUSES_WITH_PIPE_OPERATORS", "%s needs a |> of its own", p.peek(0).key)
	}
	return logical.Piped{Select: s, Operator: logical.PipeExtend}
}

func (p *parser) pipeAggregate(input plan.Node) plan.Node {
	origin := p.take().origin
	s := plan.Select{Input: input}
	if !p.at("GROUP", "BY") {
		s.Exprs = commaList(p, p.pipeItem)
	}
	refuse := func(isPresent bool) {
		if isPresent {
			p.failAt(origin, "UNSUPPORTED_FEATURE.PIPE_OPERATOR_AGGREGATE_UNSUPPORTED_CASE",
				"AGGREGATE takes neither GROUP BY ALL nor grouping sets: write a SELECT")
		}
	}
	if p.accept("GROUP", "BY") {
		s.GroupBy = commaList(p, func() expr.Expr {
			refuse(p.at("ALL") || p.at("ROLLUP", "(") || p.at("CUBE", "(") || p.at("GROUPING", "SETS"))
			return p.pipeItem()
		})
		// The first word of these has been taken for an alias.
		refuse(p.atAny("SETS", "ROLLUP", "CUBE"))
	}
	return logical.Piped{Select: s, Operator: logical.PipeAggregate}
}

func (p *parser) pipeSetOperation(left plan.Node) plan.Node {
	operator := p.take()
	all := p.acceptAny("ALL", "DISTINCT") == "ALL"
	right := p.queryPrimary()
	switch {
	case !operator.is("UNION"):
		return plan.SetOperation{Left: left, Right: right, Except: !operator.is("INTERSECT"), All: all}
	case all:
		return plan.Union{Parts: []plan.Node{left, right}}
	}
	return plan.Distinct{Input: plan.Union{Parts: []plan.Node{left, right}}}
}
