package scalar

import (
	"cmp"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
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
	run := &lambdaRun{body: evaluator, numbered: numbered, batch: batch, declared: declared, captured: captured,
		call: call, room: &c.pacer.room, claim: c.pacer.room.NewClaim(),
		views: vector.NewBatch(TypesOf(parameters)).Columns, results: vector.NewBuilder(nil, body.Type)}
	return run.eval, err
}

// lambdaRun evaluates a lambda's body for one worker.
type lambdaRun struct {
	body     Evaluator
	numbered *numbering
	// batch has the declared parameters, and then the captured columns of the call's batch.
	batch    *vector.Batch
	declared int
	captured []int
	call     *higherOrderCall

	// usedBefore is what others had claimed of the room when the body first ran in the attempt.
	attempt, usedBefore int

	room    *memory.Room
	claim   memory.Claim
	views   []*vector.Vector
	results *vector.Builder
}

// eval implements [function.Lambda]. Where the batch cannot be cut, as when it is one long array, it takes the elements
// a few at a time, and more while they leave room.
func (l *lambdaRun) eval(rows []int32, parameters ...*vector.Vector) (*vector.Vector, error) {
	if l.room.CanCut() || len(rows) <= slowStart {
		return l.evalAll(rows, parameters)
	}
	l.results.Reset()
	if l.attempt != l.room.Attempt() {
		l.attempt, l.usedBefore = l.room.Attempt(), l.room.Used()
	}
	for from, n := 0, slowStart; from < len(rows); {
		to := min(from+n, len(rows))
		for i, view := range l.views {
			view.View(parameters[i].Flat(), from, to)
		}
		part, err := l.evalAll(rows[from:to], l.views)
		if err != nil {
			return nil, err
		}
		if l.room.Used()-l.results.Size()-l.usedBefore < l.room.Limit/2 && n < vector.BatchRows {
			n *= 2
		}
		if err := cmp.Or(l.results.Append(part), l.claim.Raise(l.results.Size())); err != nil {
			return nil, err
		}
		from = to
	}
	return l.results.Vector(), nil
}

func (l *lambdaRun) evalAll(rows []int32, parameters []*vector.Vector) (*vector.Vector, error) {
	l.batch.Len = len(rows)
	copy(l.batch.Columns[:l.declared], parameters)
	for i, index := range l.captured {
		l.batch.Columns[l.declared+i].Select(l.call.batch.Columns[index], rows)
	}
	result, err := l.body.Eval(l.numbered.begin(l.batch))
	if err != nil {
		return nil, err
	}
	return result.Flat(), nil
}
