package analyzer

import (
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/types"
)

func isLambda(e expr.Expr) bool { return e.Kind == expr.KindLambda }

// lambdaSizes has, for each argument of the built-ins that take lambdas, its fewest parameters, or 0 for a value.
var lambdaSizes = map[string][]int{
	"transform": {0, 1}, "filter": {0, 1}, "exists": {0, 1}, "forall": {0, 1}, "array_sort": {0, 2},
	"transform_keys": {0, 2}, "transform_values": {0, 2}, "map_filter": {0, 2},
	"zip_with": {0, 0, 2}, "map_zip_with": {0, 0, 3}, "aggregate": {0, 0, 2, 1}, "reduce": {0, 0, 2, 1},
}

// lacksLambda reports whether a call that has no lambda has an argument in the place of one.
func lacksLambda(call expr.Expr) bool {
	sizes := lambdaSizes[call.Name]
	return slices.ContainsFunc(sizes[:min(len(sizes), len(call.Args))], func(size int) bool { return size > 0 })
}

// withLambdas makes a value in the place of a lambda into one that ignores its parameters.
func withLambdas(call expr.Expr) []expr.Expr {
	args, sizes := slices.Clone(call.Args), lambdaSizes[call.Name]
	for i := range min(len(sizes), len(args)) {
		if sizes[i] > 0 && !isLambda(args[i]) {
			args[i] = expr.Lambda(args[i], unusedParameters[:sizes[i]]...)
		}
	}
	return args
}

// unusedParameters have names that hide no column.
var unusedParameters = []string{"unused parameter 1", "unused parameter 2", "unused parameter 3"}

// higherOrder resolves a call with lambdas, whose parameters get their types from the other arguments.
func (a *analyzer) higherOrder(call expr.Expr, s *scope) expr.Expr {
	call.Args = list.Map(withLambdas(call), func(arg expr.Expr) expr.Expr {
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
		if slices.ContainsFunc(e.Path[:i], func(earlier string) bool { return a.env.SameName(earlier, name) }) {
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
