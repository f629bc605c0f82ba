package parser

import (
	"fmt"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/calendar"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

// Set changes a setting, or shows it if there is no value, or shows all of them if there is no key either.
type Set struct {
	Key   string
	Value *string
}

// Reset returns a setting to the value that the engine began with, or all settings if Key is empty.
type Reset struct{ Key string }

// Declare makes variables. Without a Type, the default gives it.
type Declare struct {
	Names   [][]string
	Replace bool
	Type    *types.Type
	Default expr.Expr
}

// SetVariables gives each variable a column of the query's one row, where the name DEFAULT is its default.
type SetVariables struct {
	Names [][]string
	Query plan.Node
}

// ExecuteImmediate runs the statement that a string holds, and with Into sets variables from its one row.
type ExecuteImmediate struct {
	Text expr.Expr
	Into [][]string
	// Using are the parameters, whose aliases name them.
	Using []expr.Expr
}

// Use changes the current database.
type Use struct{ Database []string }

// Cache keeps a table's rows for later statements. With a Query, the table is a new temporary view.
type Cache struct {
	Table []string
	Lazy  bool
	Query plan.Node
}

// Uncache frees a table's cached rows, or those of all tables if it names none.
type Uncache struct {
	Table    []string
	IfExists bool
}

// Refresh makes a table's cached rows follow its files.
type Refresh struct{ Table []string }

func (Set) statement()              {}
func (Reset) statement()            {}
func (Declare) statement()          {}
func (SetVariables) statement()     {}
func (ExecuteImmediate) statement() {}
func (Use) statement()              {}
func (Cache) statement()            {}
func (Uncache) statement()          {}
func (Refresh) statement()          {}

func (p *parser) set() Statement {
	p.expect("SET")
	if p.accept("TIME", "ZONE") {
		return Set{Key: "spark.sql.session.timeZone", Value: new(p.timeZone())}
	}
	if p.atAny("VAR", "VARIABLE") && (p.peek(1).isName() || p.peek(1).is("(")) {
		p.take()
		return p.setVariables()
	}
	if p.atAny("CATALOG", "ROLE") && (p.peek(1).isName() || p.peek(1).kind == tokenString) {
		p.refuse("SET %s", p.peek(0).key)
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

func (p *parser) timeZone() string {
	if p.accept("LOCAL") {
		return "Local"
	}
	if !p.atInterval() {
		return p.stringLiteral()
	}
	origin, offset := p.origin(), p.interval()
	micros, sign := offset.Value.Low, "+"
	if micros < 0 {
		micros, sign = -micros, "-"
	}
	if offset.Type.Kind != types.KindDayTimeInterval || micros%calendar.Second != 0 || micros > 18*calendar.Hour {
		p.failAt(origin, "INVALID_INTERVAL_FORMAT.TIMEZONE_INTERVAL_OUT_OF_RANGE",
			"an offset is whole seconds, and 18 hours at most")
	}
	hours, minutes, seconds := micros/calendar.Hour, micros/calendar.Minute%60, micros/calendar.Second%60
	text := fmt.Sprintf("%s%02d:%02d:%02d", sign, hours, minutes, seconds)
	return strings.TrimSuffix(text, ":00")
}

func oneRow(exprs ...expr.Expr) plan.Node {
	return plan.Select{Input: plan.Values{Rows: [][]expr.Expr{{}}}, Exprs: exprs}
}

func (p *parser) setVariables() Statement {
	if p.at("(") {
		names := parenList(p, p.plainName)
		p.expect("=")
		return SetVariables{Names: names, Query: inParens(p, p.query)}
	}
	var set SetVariables
	set.Query = oneRow(commaList(p, func() expr.Expr {
		set.Names = append(set.Names, p.plainName())
		p.expect("=")
		return p.expr()
	})...)
	return set
}

func (p *parser) declare() Statement {
	origin := p.take().origin
	declare := Declare{Replace: p.accept("OR", "REPLACE")}
	if p.peek(1).isName() && !p.peek(1).is("DEFAULT") {
		p.acceptAny("VARIABLE", "VAR")
	}
	declare.Names = commaList(p, p.name)
	seen := map[string]bool{}
	for _, name := range declare.Names {
		key := strings.ToLower(name[len(name)-1])
		if seen[key] {
			p.failAt(origin, "DUPLICATE_VARIABLE_NAME_INSIDE_DECLARE", "DECLARE names %s twice", QuoteName(key))
		}
		seen[key] = true
	}
	if !p.atEnd() && !p.atAny("DEFAULT", "=") {
		declare.Type = new(p.dataType())
	}
	if p.acceptAny("DEFAULT", "=") != "" {
		declare.Default = p.expr()
	} else if declare.Type == nil {
		p.failAt(origin, "INVALID_SQL_SYNTAX.VARIABLE_TYPE_OR_DEFAULT_REQUIRED", "a variable needs a type or a DEFAULT")
	}
	return declare
}

func (p *parser) executeImmediate() Statement {
	p.expect("EXECUTE", "IMMEDIATE")
	execute := ExecuteImmediate{Text: p.expr()}
	if p.accept("INTO") {
		execute.Into = commaList(p, p.name)
	}
	if p.accept("USING") {
		if p.at("(") && int(p.peek(0).partner) == len(p.tokens)-2 && !p.atSubquery() {
			execute.Using = parenList(p, p.namedExpr)
		} else {
			execute.Using = commaList(p, p.namedExpr)
		}
	}
	return execute
}

var databaseWords = []string{"DATABASE", "SCHEMA", "NAMESPACE"}

func (p *parser) use() Statement {
	p.expect("USE")
	if p.peek(1).isName() {
		p.acceptAny(databaseWords...)
	}
	return Use{Database: p.name()}
}

func (p *parser) cache() Statement {
	switch p.take().key {
	case "CLEAR":
		p.expect("CACHE")
		return Uncache{}
	case "UNCACHE":
		p.expect("TABLE")
		return Uncache{IfExists: p.accept("IF", "EXISTS"), Table: p.name()}
	case "REFRESH":
		if !p.accept("TABLE") {
			p.refuse("REFRESH of anything but a TABLE")
		}
		return Refresh{Table: p.name()}
	}
	cache := Cache{Lazy: p.accept("LAZY")}
	p.expect("TABLE")
	cache.Table = p.name()
	if p.accept("OPTIONS") {
		// The only option is a storage level, and every cache is kept in memory until it must spill.
		p.properties()
	}
	if p.accept("AS") || !p.atEnd() {
		cache.Query = p.query()
	}
	return cache
}
