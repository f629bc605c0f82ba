package parser

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/types"
)

func (p *parser) function(c Creation, first int) Statement {
	if p.at("AS") {
		p.refuse("functions of a Java class; write CREATE FUNCTION name(…) RETURN …")
	}
	function := CreateFunction{Creation: c}
	if c.Temporary {
		p.routine(&function)
	} else {
		p.storedText(func() { p.routine(&function) })
	}
	function.Text = p.textSince(first)
	return function
}

func (p *parser) routine(function *CreateFunction) {
	routine := &function.Routine
	routine.Params = optionalParenList(p, func() logical.Parameter {
		parameter := logical.Parameter{Name: p.identifier(), Type: inSignature(p, function, p.dataType)}
		p.clauses(map[string]func(){
			"DEFAULT": func() { parameter.Default = new(p.expr()) },
			"COMMENT": func() { p.stringLiteral() },
		})
		return parameter
	})
	givesTable := p.accept("RETURNS", "TABLE")
	if givesTable && p.at("(") {
		routine.Columns = parenList(p, func() types.Field { return inSignature(p, function, p.field) })
	} else if !givesTable && p.accept("RETURNS") {
		routine.Returns = inSignature(p, function, p.dataType)
	}
	// Keel reads these traits from the body.
	declared := func() {}
	p.clauses(map[string]func(){
		"LANGUAGE SQL": declared, "DETERMINISTIC": declared, "NOT DETERMINISTIC": declared, "CONTAINS SQL": declared,
		"READS SQL DATA": declared, "COMMENT": func() { function.Comment = p.stringLiteral() },
	})
	if p.at("LANGUAGE") {
		p.refuse("functions in LANGUAGE %s", p.peek(1).key)
	}
	p.refuseAny("SPECIFIC", "SQL SECURITY", "RETURNS NULL", "CALLED ON NULL INPUT", "NO SQL", "MODIFIES SQL DATA")
	p.expect("RETURN")
	switch origin := p.origin(); {
	case givesTable:
		routine.Query = p.query()
	case p.startsQuery(p.next):
		routine.Body = expr.Expr{Kind: expr.KindSubquery, Name: "scalar", Query: p.query(), Origin: origin}
	default:
		routine.Body = p.expr()
	}
}

// inSignature reads a type of a function, and notes a length or a NOT NULL in it, which no call would check.
func inSignature[T any](p *parser, function *CreateFunction, rule func() T) T {
	first := p.next
	result := rule()
	for i := first; i < p.next; i++ {
		switch t, next := p.tokens[i], p.tokens[i+1]; {
		case t.is("CHAR", "CHARACTER", "VARCHAR") && next.is("("):
			function.Flaw = At(t.origin, fault.New("UNSUPPORTED_CHAR_OR_VARCHAR_AS_STRING",
				"a function does not limit the length of a string: write STRING"))
		case t.is("NOT") && next.is("NULL"):
			function.Flaw = At(t.origin, fault.New("USER_DEFINED_FUNCTIONS.NOT_NULL_ON_FUNCTION_PARAMETERS",
				"a function cannot promise NOT NULL"))
		}
	}
	return result
}
