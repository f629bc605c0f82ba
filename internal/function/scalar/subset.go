package scalar

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/simd"
)

// subset evaluates an expression for only some rows of a batch. Kernels see just those rows, packed, which is what
// keeps them from failing on a row that a guard has excluded.
type subset struct {
	evaluator Evaluator
	used      []int
	views     []*vector.Vector
	narrowed  vector.Batch
}

func (c compiler) subset(e expr.Expr) (*subset, error) { return c.subsetOf(e, compiler.compile) }

func (c compiler) subsetOf(e expr.Expr, compile func(compiler, expr.Expr) (Evaluator, error)) (_ *subset, err error) {
	s := &subset{used: c.needed(e)}
	s.views, s.narrowed.Columns = make([]*vector.Vector, len(s.used)), make([]*vector.Vector, len(s.used))
	c.input = &columnList{columns: list.Pick(c.input.columns, s.used)}
	s.evaluator, err = compile(c, e)
	return s, err
}

// eval returns a flat vector with one row for each of the rows, which are in ascending order.
func (s *subset) eval(batch *vector.Batch, rows []int32) (*vector.Vector, error) {
	for i, index := range s.used {
		s.narrowed.Columns[i] = batch.Columns[index]
		if len(rows) < batch.Len {
			if s.views[i] == nil {
				s.views[i] = vector.New(batch.Columns[index].Type)
			}
			s.views[i].Select(batch.Columns[index], rows)
			s.narrowed.Columns[i] = s.views[i]
		}
	}
	s.narrowed.Len = len(rows)
	result, err := s.evaluator.Eval(&s.narrowed)
	if err != nil {
		return nil, err
	}
	return result.Flat(), nil
}

// rowSets holds the rows that a conditional form has yet to decide.
type rowSets struct {
	all       []int32
	remaining []int32
	spare     [2][]int32
	flip      int
}

func (r *rowSets) start(n int) {
	if len(r.all) < n {
		r.all = vector.Sequence(r.all, 0, n)
	}
	r.remaining = r.all[:n]
}

// keep narrows the remaining rows to those whose mark equals want. The earlier list stays valid for one more step.
func (r *rowSets) keep(marks []bool, want bool) {
	r.flip ^= 1
	r.spare[r.flip] = pick(r.spare[r.flip], r.remaining, marks, want)
	r.remaining = r.spare[r.flip]
}

// pick returns, in dst, the rows whose mark equals want.
func pick(dst, rows []int32, marks []bool, want bool) []int32 {
	return simd.Pick(vector.Sized(dst, len(rows)), rows, marks, want)
}

// known returns which rows of a boolean vector are the wanted value and not null.
func known(scratch *[]bool, v *vector.Vector, want bool) []bool {
	values := vector.Values[bool](v)
	if v.Nulls == nil && want {
		return values
	}
	*scratch = vector.Sized(*scratch, v.Len)
	marks := *scratch
	for i, value := range values {
		marks[i] = value == want
	}
	for i, null := range v.Nulls {
		marks[i] = vector.Bit(marks[i]) > vector.Bit(null)
	}
	return marks
}
