package scalar

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

// IsConstant reports whether a typed expression has the same value for all rows.
func IsConstant(e expr.Expr) bool {
	var bound []expr.ID
	for node := range e.Nodes() {
		switch node.Kind {
		case expr.KindLambda:
			for _, parameter := range node.Args[1:] {
				bound = append(bound, parameter.ID)
			}
		case expr.KindVariable:
			if !slices.Contains(bound, node.ID) {
				return false
			}
		case expr.KindLiteral:
		default:
			if node.Kind != expr.KindCall || node.Traits&expr.Positional != 0 {
				return false
			}
		}
	}
	return true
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
	env.Memory = env.Memory.Child("a constant")
	defer env.Memory.Close()
	projection, err := env.CompileAll([]expr.Expr{e}, nil, &function.Position{})
	if err != nil {
		return nil, err
	}
	result, err := projection.Eval(&vector.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return result.Columns[0], nil
}

// mostFolded bounds the elements of a literal, in which each takes many times the memory that it does in a vector.
const mostFolded = 1 << 17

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
