// Package parser turns Spark SQL text into plans that are not yet analyzed, and into statements for a session to run.
//
// [Split] cuts a script into the text of each statement, and [Parse] reads one. A script is parsed a statement at a
// time, because a later one may depend on the variables and settings of an earlier one.
//
// The parser descends recursively and never backtracks. Its first error moves it to the end of the input, so every
// loop ends by itself and only the entry points look for errors.
package parser

import (
	"time"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/types"
)

// The limits on one statement, which are far above what generated SQL needs.
const (
	// MaxBytes limits the length of the text.
	MaxBytes = 64 << 20
	// MaxTokens limits the number of words, literals and symbols.
	MaxTokens = 4_000_000
	// MaxDepth limits the nesting of expressions, queries and types. Each operator of a chain such as a + b + c and
	// each join counts as a level, but chains of AND, OR, || and UNION do not.
	MaxDepth = 2_500
)

// Env is what the meaning of SQL text depends on, besides the catalog.
type Env struct {
	// Semantics has the zone of timestamp literals that name none, and the settings that change the grammar.
	settings.Semantics
	// Now is the time that literals such as DATE 'today' refer to.
	Now time.Time
	// Named and Positional are the literals that the markers :name and ? stand for.
	Named      map[string]expr.Expr
	Positional []expr.Expr
	// SomeUnnamed says that Positional has values which Named lacks, so no :name is allowed.
	SomeUnnamed bool
	// Constant evaluates an expression where the grammar needs a value, as in IDENTIFIER.
	Constant func(expr.Expr) (expr.Expr, error)
}

// Parse reads one statement.
func Parse(source Source, env Env) (Statement, error) {
	return parseAll(source, env, (*parser).statement)
}

// ParseExpr reads one expression, which may have an alias.
func ParseExpr(text string, env Env) (expr.Expr, error) {
	return parseAll(Whole(text), env, (*parser).namedExpr)
}

// ParseName reads the name of a table, such as "sales.`q 1`".
func ParseName(text string) ([]string, error) {
	return parseAll(Whole(text), Env{}, (*parser).name)
}

// ParseType reads a data type, such as "array<decimal(9,2)>".
func ParseType(text string) (types.Type, error) {
	return parseAll(Whole(text), Env{}, (*parser).dataType)
}

// ParseSchema reads a list of columns, such as "id bigint, name string", or a struct type.
func ParseSchema(text string) (types.Schema, error) {
	return parseAll(Whole(text), Env{}, (*parser).schema)
}

func (p *parser) schema() types.Schema {
	if p.at("STRUCT", "<") {
		return p.dataType().Fields
	}
	return commaList(p, p.field)
}

// ParseTypeOrSchema reads a data type, or else a list of columns as a struct.
func ParseTypeOrSchema(text string, semantics *settings.Semantics) (types.Type, error) {
	env := Env{Semantics: *semantics}
	t, typeErr := parseAll(Whole(text), env, (*parser).dataType)
	if typeErr == nil {
		return t, nil
	}
	fields, err := parseAll(Whole(text), env, (*parser).schema)
	if err != nil {
		return t, fault.New("PARSE_SYNTAX_ERROR", "%s is neither a type nor a list of columns: %w", excerpt(text), err)
	}
	return types.Struct(fields...), nil
}

func parseAll[T any](source Source, env Env, rule func(*parser) T) (result T, err error) {
	p := newParser(source, env)
	parsed := rule(p)
	if !p.atEnd() {
		p.unexpected("the end of the statement")
	}
	if p.err != nil {
		return result, p.err
	}
	return parsed, nil
}
