package scalar

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/vector"
	"github.com/keel/keel/types"
)

// IsConstant reports whether a typed expression has the same value for all rows.
func IsConstant(e expr.Expr) bool {
	for node := range e.Nodes() {
		if node.Kind != expr.KindLiteral && node.Kind != expr.KindCall || node.Traits&expr.Positional != 0 {
			return false
		}
	}
	return true
}

// Value evaluates a constant expression.
func (env Env) Value(e expr.Expr) (types.Value, error) {
	if e.Kind == expr.KindLiteral {
		return e.Value, nil
	}
	evaluator, err := env.Compile(e, nil, &function.Position{})
	if err != nil {
		return types.Value{}, err
	}
	result, err := evaluator.Eval(&vector.Batch{Len: 1})
	if err != nil {
		return types.Value{}, err
	}
	return result.Value(0), nil
}

// Fold returns a constant expression as a literal. Any other is returned as it is, and so is one that fails, since
// it may be that no row reaches it.
func (env Env) Fold(e expr.Expr) expr.Expr {
	if e.Kind != expr.KindCall || !IsConstant(e) {
		return e
	}
	value, err := env.Value(e)
	if err != nil {
		return e
	}
	return expr.Expr{Kind: expr.KindLiteral, Type: e.Type, Value: value}
}
