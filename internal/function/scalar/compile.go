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

// Evaluator computes one expression for one worker.
type Evaluator interface {
	// Eval returns a vector of any encoding, which is valid until the next call and no longer than the batch is.
	Eval(batch *vector.Batch) (*vector.Vector, error)
}

// Compile prepares a typed expression for batches of the input columns.
func (env Env) Compile(e expr.Expr, input []expr.Column, position *function.Position) (Evaluator, error) {
	return compiler{env, input, position}.compile(e)
}

// TypesOf returns the types of the columns.
func TypesOf(columns []expr.Column) []types.Type {
	return list.Map(columns, func(c expr.Column) types.Type { return c.Type })
}

// IndexOf returns the position of a column among the columns, or -1.
func IndexOf(columns []expr.Column, id expr.ID) int {
	return slices.IndexFunc(columns, func(c expr.Column) bool { return c.ID == id })
}

// Projection computes several expressions as one batch.
type Projection struct {
	evaluators []Evaluator
	out        vector.Batch
}

// CompileAll prepares typed expressions for batches of the input columns.
func (env Env) CompileAll(exprs []expr.Expr, input []expr.Column, position *function.Position) (*Projection, error) {
	evaluators, err := list.TryMap(exprs, compiler{env, input, position}.compile)
	return &Projection{evaluators: evaluators, out: vector.Batch{Columns: make([]*vector.Vector, len(exprs))}}, err
}

// Eval returns a column for each expression, as [Evaluator.Eval] does.
func (p *Projection) Eval(batch *vector.Batch) (_ *vector.Batch, err error) {
	for i, evaluator := range p.evaluators {
		if p.out.Columns[i], err = evaluator.Eval(batch); err != nil {
			return nil, err
		}
	}
	p.out.Len = batch.Len
	return &p.out, nil
}

// EvalFlat is like Eval, with every column flat.
func (p *Projection) EvalFlat(batch *vector.Batch) ([]*vector.Vector, error) {
	out, err := p.Eval(batch)
	if err != nil {
		return nil, err
	}
	for i, column := range out.Columns {
		out.Columns[i] = column.Flat()
	}
	return out.Columns, nil
}

type compiler struct {
	env      Env
	input    []expr.Column
	position *function.Position
}

func (c compiler) compile(e expr.Expr) (Evaluator, error) {
	switch e = e.Unaliased(); e.Kind {
	case expr.KindLiteral:
		return literal{vector.NewConstant(e.Type, e.Value)}, nil
	case expr.KindColumn:
		if index := IndexOf(c.input, e.ID); index >= 0 {
			return column(index), nil
		}
	case expr.KindCall:
		return c.call(e)
	}
	return nil, fault.Internal("%s cannot be evaluated over [%s]", e, list.Join(c.input))
}

func (c compiler) call(e expr.Expr) (Evaluator, error) {
	bound, err := c.env.bind(e)
	if err != nil {
		return nil, err
	}
	switch bound.Form {
	case function.And, function.Or:
		return c.logic(e, bound.Form == function.Or)
	case function.Case:
		return c.branches(e)
	case function.Coalesce:
		return c.coalesce(e)
	}
	if bound.Expansion != nil {
		if e, err = c.env.of(e).expand(*bound.Expansion, e.Args); err != nil {
			return nil, err
		}
		return c.compile(e)
	}
	if bound.NewHigherOrder != nil {
		return c.higherOrder(e, bound)
	}
	return c.kernelCall(e, bound)
}

type literal struct{ value *vector.Vector }

func (l literal) Eval(batch *vector.Batch) (*vector.Vector, error) {
	return l.value.Repeat(batch.Len), nil
}

type column int

func (c column) Eval(batch *vector.Batch) (*vector.Vector, error) { return batch.Columns[c], nil }
