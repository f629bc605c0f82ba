package analyzer

import (
	"slices"
	"strings"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/types"
)

func isLambda(e expr.Expr) bool { return e.Kind == expr.KindLambda }

// higherOrder resolves a call with lambdas, whose parameters get their types from the other arguments.
func (a *analyzer) higherOrder(call expr.Expr, s *scope) expr.Expr {
	call.Args = list.Map(call.Args, func(arg expr.Expr) expr.Expr {
		if isLambda(arg) {
			return arg
		}
		return a.resolve(arg, s)
	})
	for i, arg := range call.Args {
		if isLambda(arg) && a.err == nil {
			parameters, err := a.env.LambdaParameters(call, i)
			a.report(err)
			call.Args[i] = a.lambda(arg, parameters, s)
		}
	}
	return a.bind(call)
}

func (a *analyzer) lambda(e expr.Expr, parameters []types.Type, s *scope) expr.Expr {
	defer a.leave(a.at(e.Origin))
	if len(e.Path) > len(parameters) {
		a.fail("INVALID_LAMBDA_FUNCTION_CALL.NUM_ARGS_MISMATCH", "the lambda has %s, and is given %d",
			list.Count(len(e.Path), "parameter"), len(parameters))
		return e
	}
	inner := s.then(nil)
	inner.values, inner.inAggregates = algebra.Substitution{}, s.forAggregates()
	var variables []expr.Expr
	for i, name := range e.Path {
		if slices.ContainsFunc(e.Path[:i], func(earlier string) bool { return strings.EqualFold(earlier, name) }) {
			a.fail("INVALID_LAMBDA_FUNCTION_CALL.DUPLICATE_ARG_NAMES", "the lambda has two parameters called %s", quote(name))
		}
		column := a.newColumn(name, parameters[i])
		variable := column.Ref()
		variable.Kind = expr.KindVariable
		inner.names = append(inner.names, attribute{Column: column})
		inner.values[column.ID] = variable
		variables = append(variables, variable)
	}
	body := a.resolve(e.Args[0], inner)
	e.Type, e.Args = body.Type, append([]expr.Expr{body}, variables...)
	return e
}
