package parser

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
)

// functionCall reads the arguments of a call, and the clauses after them.
func (p *parser) functionCall(origin expr.Origin, name string) expr.Expr {
	e := call(origin, name)
	p.expect("(")
	if !p.at(")") {
		if !p.endsItemNext() {
			e.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
		}
		e.Args = commaList(p, p.argument)
	}
	ignoreNulls := p.accept("IGNORE", "NULLS")
	p.expect(")")
	if p.accept("WITHIN", "GROUP") {
		p.expect("(", "ORDER", "BY")
		e = e.WithinGroup(p.sortKeys()...)
		p.expect(")")
	}
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		e = e.Filter(p.expr())
		p.expect(")")
	}
	if p.accept("IGNORE", "NULLS") || ignoreNulls {
		e = e.IgnoreNulls()
	} else {
		p.accept("RESPECT", "NULLS")
	}
	if p.at("OVER") && !p.endsItemNext() {
		p.take()
		e = e.Over(p.window())
	}
	return e
}

func (p *parser) argument() expr.Expr {
	origin := p.origin()
	switch {
	case p.peek(0).isName() && p.peek(1).is("=>"):
		name := p.identifier()
		p.take()
		return call(origin, "=>", expr.Lit(name), p.expr())
	case p.atLambda():
		parameters := p.identifiers()
		p.expect("->")
		return expr.Expr{Kind: expr.KindLambda, Path: parameters, Args: []expr.Expr{p.expr()}, Origin: origin}
	case p.at("TABLE") && p.startsQuery(p.next) && (p.peek(1).isName() || p.peek(1).is("(")) && !p.peek(1).is("IS", "IN"):
		p.refuse("a TABLE as an argument")
	}
	return p.expr()
}

// identifiers reads one name, or several in parentheses.
func (p *parser) identifiers() []string {
	if p.at("(") {
		return parenList(p, p.identifier)
	}
	return []string{p.identifier()}
}

func (p *parser) atLambda() bool {
	if partner := int(p.peek(0).partner); partner > 0 {
		return p.tokens[partner+1].is("->")
	}
	return p.peek(0).isName() && p.peek(1).is("->")
}

var timeUnits = []string{
	"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "DAYOFYEAR", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND",
}

// keywordCall reads a call of one of the functions that have keywords among their arguments.
func (p *parser) keywordCall() (e expr.Expr, ok bool) {
	name := p.peek(0)
	e = call(name.origin, strings.ToLower(name.key))
	var arguments func(*expr.Expr)
	switch name.key {
	case "CAST", "TRY_CAST":
		arguments = p.castArguments
	case "STRUCT":
		arguments = p.structArguments
	case "EXTRACT":
		arguments = p.extractArguments
	case "SUBSTRING", "SUBSTR":
		arguments = p.argumentsBetween("FROM", "FOR")
	case "OVERLAY":
		arguments = p.argumentsBetween("PLACING", "FROM", "FOR")
	case "POSITION":
		arguments = p.argumentsBetween("IN")
	case "TRIM":
		arguments = p.trimArguments
	case "TIMESTAMPADD", "DATEADD", "DATE_ADD", "TIMESTAMPDIFF", "DATEDIFF", "DATE_DIFF", "TIMEDIFF":
		if !p.hasUnitArgument() {
			return e, false
		}
		arguments = p.unitArguments
	default:
		return e, false
	}
	p.next += 2
	arguments(&e)
	p.expect(")")
	return e, true
}

func (p *parser) castArguments(e *expr.Expr) {
	e.Args = []expr.Expr{p.expr()}
	p.expect("AS")
	e.Type = p.dataType()
}

func (p *parser) structArguments(e *expr.Expr) {
	if !p.at(")") {
		e.Args = commaList(p, p.namedExpr)
	}
}

func (p *parser) extractArguments(e *expr.Expr) {
	if !p.peek(1).is("FROM") {
		e.Args = p.exprs()
		return
	}
	var field string
	if p.peek(0).kind == tokenString {
		field = p.stringLiteral()
	} else {
		field = p.word()
	}
	p.expect("FROM")
	e.Args = []expr.Expr{expr.Lit(field), p.valueExpr()}
}

// argumentsBetween returns a rule for arguments that have either commas or the keywords between them.
func (p *parser) argumentsBetween(keywords ...string) func(*expr.Expr) {
	return func(e *expr.Expr) {
		defer p.restoreDepth(p.depth)
		p.deepen()
		e.Args = []expr.Expr{p.valueExpr()}
		for p.accept(",") || len(e.Args) <= len(keywords) && p.accept(keywords[len(e.Args)-1]) {
			e.Args = append(e.Args, p.valueExpr())
		}
	}
}

var trimFunctions = map[string]string{"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}

func (p *parser) trimArguments(e *expr.Expr) {
	name, hasSide := trimFunctions[p.peek(0).key]
	if hasSide = hasSide && !p.peek(1).is(",", ")"); hasSide {
		p.take()
		e.Name = name
	}
	if !p.at("FROM") {
		e.Args = p.exprs()
	}
	if hasSide || p.at("FROM") {
		p.expect("FROM")
		e.Args = append(e.Args, p.expr())
	}
}

// hasUnitArgument tells datediff(DAY, a, b) from datediff(day, b), in which day is a column.
func (p *parser) hasUnitArgument() bool {
	commas := 0
	for i := p.next + 2; i < int(p.peek(1).partner); i++ {
		if p.tokens[i].is(",") {
			commas++
		}
		i = max(i, int(p.tokens[i].partner))
	}
	return commas == 2
}

func (p *parser) unitArguments(e *expr.Expr) {
	unit := p.take()
	if !slices.Contains(timeUnits, unit.key) {
		p.failAt(unit.origin, "INVALID_PARAMETER_VALUE.DATETIME_UNIT", "the unit of %s is one of %s, without quotes",
			e.Name, strings.Join(timeUnits, ", "))
	}
	if strings.HasSuffix(e.Name, "add") {
		e.Name = "timestampadd"
	} else {
		e.Name = "timestampdiff"
	}
	p.expect(",")
	e.Args = append([]expr.Expr{expr.Lit(unit.key)}, p.exprs()...)
}
