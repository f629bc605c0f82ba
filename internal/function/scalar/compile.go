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

// TypesOf returns the types of the columns.
func TypesOf(columns []expr.Column) []types.Type {
	return list.Map(columns, func(c expr.Column) types.Type { return c.Type })
}

// IndexOf returns the position of a column among the columns, or -1.
func IndexOf(columns []expr.Column, id expr.ID) int {
	return slices.IndexFunc(columns, func(c expr.Column) bool { return c.ID == id })
}

// columnID returns the ID of the input column that e reads, if it is a column or a lambda's variable. Variables are
// numbered apart from columns, far below the planner's own.
func columnID(e expr.Expr) (id expr.ID, ok bool) {
	if e.Kind == expr.KindVariable {
		return firstRowNumber + rowNumbers + e.ID, true
	}
	return e.ID, e.Kind == expr.KindColumn
}

// several computes a column for each of some expressions.
type several struct {
	evaluators []Evaluator
	out        vector.Batch
}

func (c compiler) several(exprs []expr.Expr) (*several, error) {
	evaluators, err := list.TryMap(exprs, c.compile)
	return &several{evaluators: evaluators, out: vector.Batch{Columns: make([]*vector.Vector, len(exprs))}}, err
}

func (s *several) Eval(batch *vector.Batch) (_ *vector.Batch, err error) {
	for i, evaluator := range s.evaluators {
		if s.out.Columns[i], err = evaluator.Eval(batch); err != nil {
			return nil, err
		}
	}
	s.out.Len = batch.Len
	return &s.out, nil
}

type compiler struct {
	env      Env
	input    *columnList
	position *function.Position
	pacer    *pacer
	// shared holds the parts that are computed once for all of their uses.
	shared map[expr.Identity]*sharedPart
}

// columnList is the columns of the batches that an evaluator gets.
type columnList struct {
	columns []expr.Column
	// places is made once so many columns have been looked up that it pays.
	places  map[expr.ID]int
	lookUps int
}

func (l *columnList) indexOf(id expr.ID) int {
	const few = 16
	l.lookUps++
	if l.lookUps < few || len(l.columns) < few {
		return IndexOf(l.columns, id)
	}
	if l.places == nil {
		l.places = make(map[expr.ID]int, len(l.columns))
		for i, column := range slices.Backward(l.columns) {
			l.places[column.ID] = i + 1
		}
	}
	return l.places[id] - 1
}

// needed returns the positions of the input columns that it takes to compute e.
func (c compiler) needed(e expr.Expr) (positions []int) {
	for node := range e.Nodes() {
		if id, ok := columnID(node); ok {
			positions = append(positions, c.input.indexOf(id))
		}
	}
	if c.shared != nil {
		for i, column := range c.input.columns {
			if isRowNumber(column.ID) {
				positions = append(positions, i)
			}
		}
	}
	slices.Sort(positions)
	return slices.DeleteFunc(slices.Compact(positions), func(position int) bool { return position < 0 })
}

func (c compiler) compile(e expr.Expr) (Evaluator, error) {
	e = e.Unaliased()
	if id, ok := columnID(e); ok {
		if index := c.input.indexOf(id); index >= 0 {
			return column(index), nil
		}
	}
	switch e.Kind {
	case expr.KindLiteral:
		return literal{vector.NewConstant(e.Type, e.Value)}, nil
	case expr.KindCall:
		if part := c.sharedPart(e); part != nil {
			return c.use(part)
		}
		return c.call(e)
	}
	return nil, fault.Internal("%s cannot be evaluated over [%s]", e, list.Join(c.input.columns))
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
