package session

import (
	"context"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/sql/parser"
	"github.com/keel/keel/types"
)

// maxExecutions ends a string that executes itself.
const maxExecutions = 100

// executeImmediate lets the statement's text, parameters and INTO name local variables, but not what the text holds.
func (s *Session) executeImmediate(
	ctx context.Context, e parser.ExecuteImmediate, vars *locals, depth int,
) (Result, error) {
	if depth == maxExecutions {
		return Result{}, fault.New("NESTED_EXECUTE_IMMEDIATE",
			"EXECUTE IMMEDIATE may nest %d levels deep at most", maxExecutions)
	}
	args := Arguments{Named: map[string]expr.Expr{}}
	// The values are parameters from the moment that they are computed.
	evaluate := s.env(exec.WithSecrets(ctx, list.Map(e.Using, expr.Expr.DefaultName)), Arguments{locals: vars}).Constant
	text, err := evaluate(e.Text)
	if err != nil {
		return Result{}, err
	}
	if text.Type.Kind != types.KindString {
		return Result{}, fault.New("INVALID_EXPR_TYPE_FOR_QUERY_EXECUTE_IMMEDIATE",
			"EXECUTE IMMEDIATE needs a string, not %s", text.Type)
	} else if !text.Value.Valid {
		return Result{}, fault.New("NULL_QUERY_STRING_EXECUTE_IMMEDIATE", "the string of EXECUTE IMMEDIATE is null")
	}
	for _, argument := range e.Using {
		value, err := evaluate(argument)
		if err != nil {
			return Result{}, err
		}
		args.Positional = append(args.Positional, value)
		name := argument.Name
		if argument.Kind == expr.KindName {
			name = argument.DefaultName()
		} else if argument.Kind != expr.KindAlias {
			args.someUnnamed = true
			continue
		}
		if _, isTaken := args.Named[name]; isTaken && argument.Kind == expr.KindAlias {
			return Result{}, fault.New("EXEC_IMMEDIATE_DUPLICATE_ARGUMENT_ALIASES", "USING gives two values the name %s",
				parser.QuoteName(name))
		}
		args.Named[name] = value
	}
	source := parser.Whole(text.Value.Text)
	if sources := parser.Split(source.Text); len(sources) == 1 {
		source = sources[0]
	}
	if e.Into == nil {
		return s.runSource(ctx, source, args, depth+1)
	}
	statement, secrets, err := s.parse(ctx, source, args)
	if err != nil {
		return Result{}, err
	}
	query, ok := statement.(parser.Query)
	if !ok {
		return Result{}, fault.New("INVALID_STATEMENT_FOR_EXECUTE_INTO", "INTO needs a query to take its values from")
	}
	defer s.keepSecrets(s.scope().state, secrets)
	set := parser.SetVariables{Names: e.Into, Query: s.scope().bind(query.Plan)}
	return s.runWith(exec.WithSecrets(ctx, secrets), set, vars)
}
