package sql

import (
	"strings"

	"github.com/keel/keel/plan"
)

// Statement is one of this package's statement types. To add one, define it, give its first word a rule in
// [parser.statement], and run it in package frame.
type Statement interface{ statement() }

// Query gives rows.
type Query struct{ Plan plan.Node }

// Explain shows how a query or an insert would run.
type Explain struct {
	Statement Statement
	// Mode is "", "EXTENDED" or "ANALYZE".
	Mode string
}

// Set changes a setting, or shows it if there is no value, or shows all of them if there is no key either.
type Set struct {
	Key   string
	Value *string
}

// Reset returns a setting to the value that the engine began with, or all settings if Key is empty.
type Reset struct{ Key string }

func (Query) statement()   {}
func (Explain) statement() {}
func (Set) statement()     {}
func (Reset) statement()   {}

func (p *parser) statement() Statement {
	switch p.peek(0).key {
	case "SELECT", "VALUES", "TABLE", "(", "FROM", "WITH":
		return Query{Plan: p.query()}
	case "EXPLAIN":
		return p.explain()
	case "SET":
		return p.set()
	case "RESET":
		p.take()
		return Reset{Key: p.settingKey()}
	}
	p.unexpected("a statement, such as SELECT")
	return nil
}

func (p *parser) explain() Statement {
	p.expect("EXPLAIN")
	if p.atAny("CODEGEN", "EXPLAIN") {
		p.refuse("EXPLAIN %s", p.peek(0).key)
	}
	var explain Explain
	switch p.acceptAny("EXTENDED", "COST", "FORMATTED", "ANALYZE") {
	case "EXTENDED", "COST":
		explain.Mode = "EXTENDED"
	case "ANALYZE":
		explain.Mode = "ANALYZE"
	}
	explain.Statement = p.statement()
	return explain
}

func (p *parser) set() Statement {
	p.expect("SET")
	if p.accept("TIME", "ZONE") {
		return Set{Key: "spark.sql.session.timeZone", Value: new(p.stringLiteral())}
	}
	if p.accept("-", "V") {
		return Set{}
	}
	set := Set{Key: p.settingKey()}
	if set.Key != "" && p.accept("=") {
		set.Value = new(p.settingValue())
	}
	if !p.atEnd() {
		p.failAt(p.origin(), "INVALID_SET_SYNTAX", "write SET key=value, with backquotes around a key that has spaces")
	}
	return set
}

// settingKey reads a key in backquotes, or tokens that touch each other, up to an equals sign.
func (p *parser) settingKey() string {
	if p.peek(0).kind == tokenBackquoted {
		return p.identifier()
	}
	first := p.next
	for !p.atEnd() && !p.at("=") && (p.next == first || p.peek(0).start == p.tokens[p.next-1].end) {
		p.take()
	}
	return p.textSince(first)
}

// settingValue takes the rest of the statement as it stands, unless that is one name in backquotes or one parameter.
func (p *parser) settingValue() string {
	switch rest := len(p.tokens) - 1 - p.next; {
	case rest == 1 && p.peek(0).kind == tokenBackquoted:
		return p.identifier()
	case rest == 2 && p.at(":") && p.atParameter():
		return p.stringLiteral()
	}
	first := p.next
	p.next = len(p.tokens) - 1
	return strings.TrimSpace(p.textSince(first))
}
