package parser

import (
	"strings"

	"github.com/keel/keel/expr"
)

func call(origin expr.Origin, name string, args ...expr.Expr) expr.Expr {
	return expr.Expr{Kind: expr.KindCall, Name: name, Args: args, Origin: origin}
}

func (p *parser) expr() expr.Expr {
	defer p.restoreDepth(p.depth)
	p.deepen()
	return p.logicalChain("OR", func() expr.Expr { return p.logicalChain("AND", p.negation) })
}

func (p *parser) exprs() []expr.Expr { return commaList(p, p.expr) }

func (p *parser) logicalChain(keyword string, operand func() expr.Expr) expr.Expr {
	origin, first := p.origin(), operand()
	if !p.at(keyword) {
		return first
	}
	operands := []expr.Expr{first}
	for p.accept(keyword) {
		operands = append(operands, operand())
	}
	return balanced(origin, strings.ToLower(keyword), operands)
}

// balanced keeps a chain of thousands of conditions shallow. It has the shape of Spark's, and so the same name.
func balanced(origin expr.Origin, name string, operands []expr.Expr) expr.Expr {
	if len(operands) == 1 {
		return operands[0]
	}
	half := (len(operands) + 1) / 2
	return call(origin, name, balanced(origin, name, operands[:half]), balanced(origin, name, operands[half:]))
}

func (p *parser) negation() expr.Expr {
	origin := p.origin()
	if p.acceptAny("NOT", "!") == "" {
		return p.predicate()
	}
	defer p.restoreDepth(p.depth)
	p.deepen()
	return call(origin, "not", p.negation())
}

func (p *parser) predicate() expr.Expr {
	origin := p.origin()
	e := p.valueExpr()
	if p.at("!") && p.peek(1).kind == tokenWord || p.at("IS", "!") {
		p.failAt(p.origin(), "SYNTAX_DISCONTINUED.BANG_EQUALS_NOT",
			"write NOT for this !, or set spark.sql.legacy.bangEqualsNot to true")
	}
	negated := p.at("NOT") && p.peek(1).is("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP") && p.accept("NOT")
	switch key := p.acceptAny("BETWEEN", "IN", "LIKE", "ILIKE", "RLIKE", "REGEXP", "IS"); key {
	case "BETWEEN":
		low := p.valueExpr()
		p.expect("AND")
		e = call(origin, "and", call(origin, ">=", e, low), call(origin, "<=", e, p.valueExpr()))
	case "IN":
		e = p.in(origin, e)
	case "LIKE", "ILIKE":
		if p.peek(0).is("ANY", "SOME", "ALL") && p.peek(1).is("(") {
			return p.quantifiedLike(origin, strings.ToLower(key), e, negated)
		}
		e = p.like(origin, strings.ToLower(key), e)
	case "RLIKE", "REGEXP":
		e = call(origin, "rlike", e, p.valueExpr())
	case "IS":
		return p.is(origin, e)
	}
	return negatedIf(negated, e)
}

func negatedIf(negated bool, e expr.Expr) expr.Expr {
	if negated {
		return call(e.Origin, "not", e)
	}
	return e
}

func (p *parser) in(origin expr.Origin, e expr.Expr) expr.Expr {
	if p.atSubquery() {
		return p.subquery(origin, "in", rowOf(e)...)
	}
	return call(origin, "in", append([]expr.Expr{e}, parenList(p, p.expr)...)...)
}

// rowOf returns the values of "(a, b)", or else the one value. As in Spark, any call of struct is such a row.
func rowOf(e expr.Expr) []expr.Expr {
	if e.Kind == expr.KindCall && e.Name == "struct" {
		return e.Args
	}
	return []expr.Expr{e}
}

func (p *parser) like(origin expr.Origin, name string, e expr.Expr) expr.Expr {
	like := call(origin, name, e, p.valueExpr())
	if p.at("ESCAPE") && p.peek(1).kind == tokenString {
		at := p.take().origin
		escape := p.stringLiteral()
		if len([]rune(escape)) != 1 {
			p.failAt(at, "INVALID_ESC", "ESCAPE takes one character, not %q", excerpt(escape))
		}
		like.Args = append(like.Args, expr.Lit(escape))
	}
	return like
}

// quantifiedLike reads the patterns of LIKE ANY or LIKE ALL. A NOT applies to each of them.
func (p *parser) quantifiedLike(origin expr.Origin, name string, e expr.Expr, negated bool) expr.Expr {
	combine := "or"
	if p.take().is("ALL") {
		combine = "and"
	}
	return balanced(origin, combine, parenList(p, func() expr.Expr {
		return negatedIf(negated, call(origin, name, e, p.expr()))
	}))
}

func (p *parser) is(origin expr.Origin, e expr.Expr) expr.Expr {
	negated := p.accept("NOT")
	switch key := p.expectAny("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT"); key {
	case "TRUE", "FALSE":
		return negatedIf(negated, call(origin, "<=>", e, expr.Lit(key == "TRUE")))
	case "DISTINCT":
		p.expect("FROM")
		return negatedIf(!negated, call(origin, "<=>", e, p.valueExpr()))
	}
	if negated {
		return call(origin, "isnotnull", e)
	}
	return call(origin, "isnull", e)
}

// How tightly the binary operators bind, from the loosest up.
const (
	levelComparison = iota + 1
	levelBitOr
	levelBitXor
	levelBitAnd
	levelShift
	levelSum
	levelProduct
)

type operator struct {
	function string
	level    int
}

var binaryOperators = map[string]operator{
	"=": {"=", levelComparison}, "==": {"=", levelComparison}, "<=>": {"<=>", levelComparison},
	"!=": {"!=", levelComparison}, "<>": {"!=", levelComparison},
	"<": {"<", levelComparison}, "<=": {"<=", levelComparison}, "!>": {"<=", levelComparison},
	">": {">", levelComparison}, ">=": {">=", levelComparison}, "!<": {">=", levelComparison},
	"|": {"|", levelBitOr}, "^": {"^", levelBitXor}, "&": {"&", levelBitAnd},
	"<<": {"<<", levelShift}, ">>": {">>", levelShift}, ">>>": {">>>", levelShift},
	"+": {"+", levelSum}, "-": {"-", levelSum}, "||": {"concat", levelSum},
	"*": {"*", levelProduct}, "/": {"/", levelProduct}, "%": {"%", levelProduct}, "DIV": {"div", levelProduct},
}

// nextOperator returns the binary operator that comes next, which has level 0 if none does, and its number of tokens.
func (p *parser) nextOperator() (operator, int) {
	if !p.at(">", ">") {
		return binaryOperators[p.peek(0).key], 1
	}
	width := 1
	for width < 3 && p.peek(width).is(">") && p.peek(width).start == p.peek(width-1).end {
		width++
	}
	return binaryOperators[">>>"[:width]], width
}

// valueExpr reads an expression that has no AND, OR, NOT or predicate outside parentheses.
func (p *parser) valueExpr() expr.Expr { return p.binary(levelComparison) }

func (p *parser) binary(loosest int) expr.Expr {
	defer p.restoreDepth(p.depth)
	origin, left := p.origin(), p.unary()
	for previous := ""; ; {
		op, width := p.nextOperator()
		if op.level < loosest {
			return left
		}
		p.next += width
		if op.level == levelComparison && p.atAny("ANY", "SOME", "ALL") && p.peek(1).is("(") && p.startsQuery(p.next+2) {
			p.refuse("comparing with %s of a subquery; write IN or EXISTS", p.peek(0).key)
		}
		right := p.binary(op.level + 1)
		if op.function == "concat" && previous == "concat" {
			left.Args = append(left.Args, right)
			continue
		}
		p.deepen()
		left = call(origin, op.function, left, right)
		previous = op.function
	}
}

var unaryOperators = map[string]string{"-": "negative", "+": "positive", "~": "~"}

func (p *parser) unary() expr.Expr {
	name, isOperator := unaryOperators[p.peek(0).key]
	if !isOperator || p.atNegativeNumber() {
		return p.postfix()
	}
	defer p.restoreDepth(p.depth)
	p.deepen()
	return call(p.take().origin, name, p.unary())
}

// atNegativeNumber finds a sign that belongs to its literal, without which the least bigint could not be written.
func (p *parser) atNegativeNumber() bool { return p.at("-") && p.peek(1).kind == tokenNumber }

func (p *parser) postfix() expr.Expr {
	defer p.restoreDepth(p.depth)
	origin, e := p.origin(), p.primary()
	for ; ; p.deepen() {
		switch {
		case p.accept("["):
			e = call(origin, "getitem", e, p.valueExpr())
			p.expect("]")
		case p.accept("."):
			e = call(origin, "getfield", e, expr.Lit(p.identifier()))
		case p.accept("::"):
			e = e.Cast(p.dataType())
			e.Origin = origin
		case p.at("COLLATE") && p.peek(1).isName():
			p.refuse("COLLATE")
		case p.accept(":"):
			e = p.variantPath(origin, e)
		default:
			return e
		}
	}
}
