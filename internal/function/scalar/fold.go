package scalar

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

// IsConstant reports whether a typed expression has the same value for all rows.
func IsConstant(e expr.Expr) bool { return dependsOnlyOn(e, nil) }

// dependsOnlyOn reports whether e reads nothing but the given parameters and those of its own lambdas.
func dependsOnlyOn(e expr.Expr, parameters []expr.Expr) bool {
	switch e.Kind {
	case expr.KindLiteral:
		return true
	case expr.KindVariable:
		return slices.ContainsFunc(parameters, func(parameter expr.Expr) bool { return parameter.ID == e.ID })
	case expr.KindLambda:
		return dependsOnlyOn(e.Args[0], slices.Concat(parameters, e.Args[1:]))
	}
	return e.Kind == expr.KindCall && e.Traits&expr.Positional == 0 &&
		!slices.ContainsFunc(e.Args, func(arg expr.Expr) bool { return !dependsOnlyOn(arg, parameters) })
}

// Value evaluates a constant expression.
func (env Env) Value(e expr.Expr) (types.Value, error) {
	if e.Kind == expr.KindLiteral {
		return e.Value, nil
	}
	result, err := env.evaluate(e)
	if err != nil {
		return types.Value{}, err
	}
	return result.Value(0), nil
}

func (env Env) evaluate(e expr.Expr) (*vector.Vector, error) {
	evaluator, err := env.Compile(e, nil, &function.Position{})
	if err != nil {
		return nil, err
	}
	return evaluator.Eval(&vector.Batch{Len: 1})
}

// mostFolded bounds the elements of a literal, in which each takes many times the memory that it does in a vector.
const mostFolded = 1 << 22

func isTooLargeToFold(v *vector.Vector) bool {
	return v.Len > mostFolded || v.Base != nil && isTooLargeToFold(v.Base) ||
		slices.ContainsFunc(v.Children, isTooLargeToFold)
}

// Fold returns a constant expression as a literal. Any other is returned as it is, and so is a huge collection,
// and one that fails, since it may be that no row reaches it.
func (env Env) Fold(e expr.Expr) expr.Expr {
	if e.Kind != expr.KindCall || !IsConstant(e) {
		return e
	}
	result, err := env.evaluate(e)
	if err != nil || isTooLargeToFold(result) {
		return e
	}
	return expr.Expr{Kind: expr.KindLiteral, Type: e.Type, Value: result.Value(0)}
}
