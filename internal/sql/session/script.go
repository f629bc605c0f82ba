package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/plan"
)

// Arguments are the literals that the markers :name and ? stand for.
type Arguments struct {
	Named      map[string]expr.Expr
	Positional []expr.Expr
	// someUnnamed is as in [parser.Env].
	someUnnamed bool
	// locals are the variables of the BEGIN … END around the statement.
	locals *locals
}

// Result is what a statement gives.
type Result struct {
	// Rows is a plan that has not run, or nil.
	Rows plan.Node
	// Text is set if Rows is one value of many lines, such as a plan.
	Text string
	// Affected counts the rows that were inserted, updated or deleted. It is nil if the statement is not of that kind.
	Affected *int64
}

// Script runs the statements of a script in order, and gives each result to use before it reads the next statement.
// It stops at the first error.
func (s *Session) Script(
	ctx context.Context, script string, args Arguments, use func(result Result, last bool) error,
) error {
	sources, err := split(script, args)
	if err != nil {
		return err
	}
	for i, source := range sources {
		result, err := s.runSource(ctx, source, args, 0)
		if err == nil {
			err = use(result, i == len(sources)-1)
		}
		if err != nil && len(sources) > 1 {
			return inStatement(source, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func split(script string, args Arguments) ([]parser.Source, error) {
	sources := parser.Split(script)
	if len(sources) == 0 {
		return nil, errNoStatement
	}
	if len(sources) > 1 && len(args.Positional) > 0 {
		return nil, fault.New("INVALID_QUERY_MIXED_QUERY_PARAMETERS",
			"a script of several statements takes its parameters by name, as :name")
	}
	return sources, nil
}

// statementError says which statement of a script failed.
type statementError struct {
	line  int32
	cause error
}

func (e statementError) Error() string {
	return fmt.Sprintf("in the statement at line %d: %v", e.line, e.cause)
}
func (e statementError) Unwrap() error { return e.cause }

// inStatement names the innermost statement that failed.
func inStatement(source parser.Source, err error) error {
	if _, isNamed := errors.AsType[statementError](err); isNamed || err == nil {
		return err
	}
	return statementError{source.Start.Line, err}
}

var errNoStatement = fault.New("PARSE_EMPTY_STATEMENT", "there is no statement, only spaces or comments")

func (s *Session) runSource(ctx context.Context, source parser.Source, args Arguments, depth int) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	statement, secrets, err := s.parse(ctx, source, args)
	if err != nil {
		return Result{}, err
	}
	return s.runParsed(ctx, statement, secrets, args, depth)
}

func (s *Session) runParsed(
	ctx context.Context, statement parser.Statement, secrets []string, args Arguments, depth int,
) (result Result, err error) {
	names := s.scope()
	names.locals = args.locals
	defer s.keepSecrets(names.state, secrets)
	ctx = exec.WithSecrets(ctx, secrets)
	switch statement := statement.(type) {
	case parser.Query:
		result.Rows = names.bind(statement.Plan)
	case parser.ExecuteImmediate:
		result, err = s.executeImmediate(ctx, statement, args.locals, depth)
	case parser.Compound:
		if depth > 0 {
			return Result{}, fault.New("SQL_SCRIPT_IN_EXECUTE_IMMEDIATE", "EXECUTE IMMEDIATE cannot run BEGIN … END")
		}
		result, err = s.runCompound(ctx, statement, args)
	default:
		result, err = s.runWith(ctx, statement, args.locals)
	}
	result.Rows = concealing(result.Rows, secrets)
	return result, err
}

// Query returns the plan of one statement that changes nothing.
func (s *Session) Query(text string, args Arguments) (plan.Node, error) {
	sources := parser.Split(text)
	if len(sources) == 0 {
		return nil, errNoStatement
	} else if len(sources) > 1 {
		err := fault.New("PARSE_SYNTAX_ERROR", "a query is one statement: run a script with Exec or Script")
		return nil, parser.At(sources[1].Start, err)
	}
	statement, secrets, err := s.parse(context.Background(), sources[0], args)
	if err != nil {
		return nil, err
	}
	names := s.scope()
	if query, ok := statement.(parser.Query); ok {
		return concealing(names.bind(query.Plan), secrets), nil
	}
	tell := reporter(statement)
	if tell == nil {
		return nil, fault.New("NOT_A_QUERY", "the statement changes something, so it must be run with Exec or Script")
	}
	return algebra.Deferred(func(job *exec.Job) (plan.Node, error) {
		job.Conceal(secrets...)
		result, err := tell(command{scope: names, job: job})
		return result.Rows, err
	}), nil
}

// Table returns the plan of a table or a view, whose name is spelled as in SQL.
func (s *Session) Table(name string) (plan.Node, error) {
	parts, err := parser.ParseName(name)
	return s.scope().bind(plan.Table{Name: parts}), err
}

// ParseExpr reads one expression.
func (s *Session) ParseExpr(text string) (expr.Expr, error) {
	return parser.ParseExpr(text, s.env(context.Background(), Arguments{}))
}

// parse also returns the secrets that logs must conceal: the values of the arguments, and what it computed from them.
func (s *Session) parse(
	ctx context.Context, source parser.Source, args Arguments,
) (_ parser.Statement, secrets []string, err error) {
	if s.host.Configuration().Substitute {
		source, err = parser.Substitute(source, func(key string) (string, bool) {
			value, err := s.host.Get(key)
			return value, err == nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return parseWith(ctx, s, args, source, parser.Parse)
}

// parseWith is like [Session.parse], for any rule and for text in which the settings have been substituted.
func parseWith[T any](
	ctx context.Context, s *Session, args Arguments, source parser.Source, rule func(parser.Source, parser.Env) (T, error),
) (T, []string, error) {
	secrets := args.secrets()
	env := s.env(exec.WithSecrets(ctx, secrets), args)
	if len(secrets) > 0 {
		evaluate := env.Constant
		env.Constant = func(e expr.Expr) (expr.Expr, error) {
			value, err := evaluate(e)
			secrets = append(secrets, value.DefaultName())
			return value, err
		}
	}
	parsed, err := rule(source, env)
	return parsed, secrets, err
}

func (s *Session) env(ctx context.Context, args Arguments) parser.Env {
	return parser.Env{
		Semantics: s.host.Configuration().Semantics, Now: time.Now(), Named: args.Named, Positional: args.Positional,
		SomeUnnamed: args.someUnnamed,
		Constant: func(e expr.Expr) (value expr.Expr, err error) {
			err = s.command(ctx, "constant", func(c command) error {
				c.locals = args.locals
				value, err = c.evaluate(e)
				return err
			})
			return value, err
		},
	}
}
