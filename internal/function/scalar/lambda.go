package scalar

import (
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/types"
)

// LambdaParameters returns the types of the parameters of the lambda call.Args[index].
// The arguments that are not lambdas must have their types.
func (env Env) LambdaParameters(call expr.Expr, index int) ([]types.Type, error) {
	f, ok := env.Functions.Scalar(call.Name)
	if !ok || f.Parameters == nil {
		return nil, fault.New("INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", "%s does not take a lambda",
			call.Name)
	}
	parameters, err := f.Parameters(env.describe(call), index)
	return parameters, inCall(err, call)
}

func parameterCount(e expr.Expr) int {
	if e.Kind != expr.KindLambda {
		return 0
	}
	return len(e.Path)
}

func (env Env) castLambda(lambda expr.Expr, to types.Type) (_ expr.Expr, err error) {
	lambda.Type, lambda.Args = to, slices.Clone(lambda.Args)
	lambda.Args[0], err = env.Cast(lambda.Args[0], to)
	return lambda, err
}

// higherOrderCall lets the lambdas of a call read the batch that its kernel is working on.
type higherOrderCall struct {
	kernel Evaluator
	batch  *vector.Batch
}

func (h *higherOrderCall) Eval(batch *vector.Batch) (*vector.Vector, error) {
	h.batch = batch
	return h.kernel.Eval(batch)
}

func (c compiler) higherOrder(e expr.Expr, bound function.Bound) (Evaluator, error) {
	first := slices.IndexFunc(e.Args, func(arg expr.Expr) bool { return arg.Kind == expr.KindLambda })
	call := &higherOrderCall{}
	lambdas, err := list.TryMap(e.Args[first:], func(lambda expr.Expr) (function.Lambda, error) {
		return c.lambda(lambda, call)
	})
	if err != nil {
		return nil, err
	}
	// The kernel must see every row in its place, since a body may read any column.
	bound.Kernel = bound.NewHigherOrder(lambdas)
	bound.Consumed = len(lambdas)
	bound.Positional = true
	call.kernel, err = c.kernelCall(e, bound)
	return call, err
}

// lambda compiles a body for batches of its parameters, followed by the columns that it captures.
func (c compiler) lambda(lambda expr.Expr, call *higherOrderCall) (function.Lambda, error) {
	body := lambda.Args[0]
	parameters := list.Map(lambda.Args[1:], func(variable expr.Expr) expr.Column {
		variable.ID, _ = columnID(variable)
		return variable.Column()
	})
	declared, captured := len(parameters), c.needed(body)
	c.input = &columnList{columns: slices.Concat(parameters, list.Pick(c.input.columns, captured))}
	batch := vector.NewBatch(TypesOf(c.input.columns))
	c, numbered := c.sharing(body)
	evaluator, err := c.compile(body)
	return func(rows []int32, parameters ...*vector.Vector) (*vector.Vector, error) {
		batch.Len = len(rows)
		copy(batch.Columns[:declared], parameters)
		for i, index := range captured {
			batch.Columns[declared+i].Select(call.batch.Columns[index], rows)
		}
		result, err := evaluator.Eval(numbered.begin(batch))
		if err != nil {
			return nil, err
		}
		return result.Flat(), nil
	}, err
}
