package parser

import (
	"maps"
	"slices"
	"strings"

	"github.com/keel/keel/expr"
)

func (p *parser) primary() expr.Expr {
	t := p.peek(0)
	if literal, ok := p.literal(); ok {
		literal.Origin = t.origin
		return literal
	}
	switch {
	case p.atSubquery():
		return p.subquery(t.origin, "scalar")
	case t.is("("):
		return p.parenthesized()
	case p.accept("*"):
		return p.star(t.origin, nil)
	case t.is("CASE") && !p.endsItemNext() && !p.peek(1).is("."):
		return p.caseExpr()
	case p.at("EXISTS", "(") && p.startsQuery(p.next+2):
		return p.subquery(p.take().origin, "exists")
	case t.kind == tokenWord && p.peek(1).is("("):
		if e, ok := p.keywordCall(); ok {
			return e
		}
	case t.is("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "SESSION_USER") &&
		p.isReserved(t.key):
		return call(t.origin, strings.ToLower(p.take().key))
	case t.is("USER") && p.isReserved(t.key):
		p.take()
		return call(t.origin, "current_user")
	case !t.isName() || t.is("FROM", "SELECT", "WHERE", "WHEN", "THEN", "AND", "OR") && !p.endsItemNext():
		p.unexpected("an expression")
	}
	return p.reference()
}

// reference reads what starts with a name: a column, the columns of a table, or a call.
func (p *parser) reference() expr.Expr {
	origin := p.origin()
	if p.atAny("FILTER", "LEFT", "RIGHT") && p.peek(1).is("(") { // which may be reserved
		return p.functionCall(origin, strings.ToLower(p.word()))
	}
	path := p.nameParts()
	for p.accept(".") {
		if p.accept("*") {
			return p.star(origin, path)
		}
		path = append(path, p.laterNameParts()...)
	}
	if p.at("(") {
		return p.functionCall(origin, functionName(path))
	}
	return expr.Expr{Kind: expr.KindName, Path: path, Origin: origin}
}

func functionName(path []string) string { return strings.ToLower(strings.Join(path, ".")) }

func (p *parser) column() expr.Expr {
	return expr.Expr{Kind: expr.KindName, Origin: p.origin(), Path: p.name()}
}

func (p *parser) subquery(origin expr.Origin, use string, row ...expr.Expr) expr.Expr {
	return expr.Expr{Kind: expr.KindSubquery, Name: use, Args: row, Query: inParens(p, p.query), Origin: origin}
}

func (p *parser) star(origin expr.Origin, path []string) expr.Expr {
	star := expr.Expr{Kind: expr.KindStar, Path: path, Origin: origin}
	if p.at("EXCEPT", "(") && !p.startsQuery(p.next+2) {
		p.take()
		star.Args = parenList(p, p.column)
	}
	return star
}

// parenthesized reads an expression in parentheses, or a row of several.
func (p *parser) parenthesized() expr.Expr {
	origin := p.origin()
	items := parenList(p, p.namedExpr)
	if len(items) == 1 && items[0].Kind != expr.KindAlias {
		return items[0]
	}
	return call(origin, "struct", items...)
}

func (p *parser) caseExpr() expr.Expr {
	e := call(p.take().origin, "case")
	var subject *expr.Expr
	if !p.at("WHEN") {
		subject = new(p.expr())
	}
	for p.expect("WHEN"); ; {
		origin, condition := p.origin(), p.expr()
		if subject != nil {
			condition = call(origin, "=", *subject, condition)
		}
		p.expect("THEN")
		e.Args = append(e.Args, condition, p.expr())
		if !p.accept("WHEN") {
			break
		}
	}
	if p.accept("ELSE") {
		e.Args = append(e.Args, p.expr())
	}
	p.expect("END")
	return e
}

// parameter reads a marker, and returns the literal that is bound to it.
func (p *parser) parameter() expr.Expr {
	marker := p.take()
	if p.markers > 0 && marker.is("?") != (p.positional > 0) {
		p.failAt(marker.origin, "INVALID_QUERY_MIXED_QUERY_PARAMETERS", "a statement has either ? or :name, and not both")
	}
	p.markers++
	if marker.is("?") {
		p.positional++
		if p.positional > len(p.env.Positional) {
			p.failAt(marker.origin, "UNBOUND_SQL_PARAMETER", "no value was given for ? number %d", p.positional)
			return expr.Expr{}
		}
		return p.env.Positional[p.positional-1]
	}
	if p.env.SomeUnnamed {
		p.failAt(marker.origin, "ALL_PARAMETERS_MUST_BE_NAMED", "the markers have names, so each value needs one")
	}
	name := p.word()
	value, ok := p.env.Named[name]
	if !ok {
		given := ""
		if len(p.env.Named) > 0 {
			given = ", only for :" + strings.Join(slices.Sorted(maps.Keys(p.env.Named)), ", :")
		}
		p.failAt(marker.origin, "UNBOUND_SQL_PARAMETER", "no value was given for :%s%s", name, given)
	}
	return value
}

func (p *parser) atParameter() bool { return p.at("?") || p.at(":") && p.peek(1).isName() }

// namedExpr reads an expression with an optional alias.
func (p *parser) namedExpr() expr.Expr {
	origin, e := p.origin(), p.expr()
	if !p.accept("AS") && !p.atColumnAlias() {
		return e
	}
	if p.at("(") {
		return expr.Expr{Kind: expr.KindAlias, Path: parenList(p, p.identifier), Args: []expr.Expr{e}, Origin: origin}
	}
	e = e.As(p.identifier())
	e.Origin = origin
	return e
}

// clauseWords start whatever may follow a column or a table. Spark reserves almost no word, so they are still taken
// as an alias where no clause could be meant.
var clauseWords = []string{
	"FROM", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "LIMIT", "OFFSET",
	"UNION", "EXCEPT", "MINUS", "INTERSECT", "LATERAL", "SELECT", "INSERT", "FOR", "WHEN",
}

// endsItemNext reports whether the token after this one ends an item of a list.
func (p *parser) endsItemNext() bool {
	return p.peek(1).is(",", ")", "FROM", "|>") || p.peek(1).kind == tokenEnd
}

func (p *parser) atColumnAlias() bool {
	if !p.atAny(clauseWords...) {
		return p.peek(0).isName()
	}
	return p.peek(1).is(",") || p.peek(1).is("FROM") && !p.atAny("UNION", "EXCEPT", "MINUS", "INTERSECT")
}
