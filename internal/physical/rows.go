package physical

import (
	"slices"

	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/logical"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

func (p *planner) project(n plan.Project) (stream, error) {
	s, err := p.planFor(n.Input, n.Exprs...)
	if err != nil {
		return s, err
	}
	return p.projected(s, n)
}

func (p *planner) projected(s stream, n plan.Project) (stream, error) {
	s, err := p.readyFor(s, n.Exprs...)
	if err != nil {
		return s, err
	}
	return s.computing(n.String(), n.Exprs), nil
}

func (p *planner) compute(n plan.Compute) (stream, error) {
	s, err := p.plan(n.Input)
	if err == nil {
		s, err = p.readyFor(s, n.Exprs...)
	}
	if err != nil {
		return s, err
	}
	exprs := slices.Concat(algebra.Refs(s.columns), n.Exprs)
	s = s.thenInPlace(n.String(), &operator.Project{Input: s.columns, Exprs: exprs, Chained: true})
	return s.giving(list.Map(exprs, expr.Expr.Column)), nil
}

// computing returns the stream of the expressions, which are columns or aliases.
func (s stream) computing(label string, exprs []expr.Expr) stream {
	return s.thenInPlace(label, &operator.Project{Input: s.columns, Exprs: exprs}).defining(exprs)
}

// picking returns the stream of the columns at some positions, under other columns.
func (s stream) picking(columns []expr.Column, positions []int) stream {
	exprs := algebra.Refs(list.Pick(s.columns, positions))
	for i, column := range columns {
		exprs[i] = column.Define(exprs[i])
	}
	return s.computing("", exprs)
}

// keeping returns the stream of only the given columns.
func (s stream) keeping(columns []expr.Column) stream {
	if slices.EqualFunc(s.columns, columns, func(a, b expr.Column) bool { return a.ID == b.ID }) {
		return s
	}
	return s.computing("", list.Map(columns, expr.Column.Ref))
}

// extend returns the stream with a column for each expression that is not one already, and where each of them is.
func (p *planner) extend(s stream, exprs []expr.Expr) (_ stream, positions []int, err error) {
	var added []expr.Expr
	for _, e := range exprs {
		if e = e.Unaliased(); e.Kind == expr.KindColumn {
			positions = append(positions, scalar.IndexOf(s.columns, e.ID))
			continue
		}
		i := slices.IndexFunc(added, func(other expr.Expr) bool { return other.Unaliased().SameAs(e) })
		if i < 0 || e.Has(expr.Positional) {
			i, added = len(added), append(added, p.newColumn(e.DefaultName(), e.Type).Define(e))
		}
		positions = append(positions, len(s.columns)+i)
	}
	if len(added) == 0 {
		return s, positions, nil
	}
	if s, err = p.readyFor(s, exprs...); err != nil {
		return s, nil, err
	}
	return s.computing("", append(algebra.Refs(s.columns), added...)), positions, nil
}

func anyHas(exprs []expr.Expr, wanted expr.Traits) bool {
	return slices.ContainsFunc(exprs, func(e expr.Expr) bool { return e.Has(wanted) })
}

func (p *planner) filter(n plan.Filter) (stream, error) {
	s, err := p.planWhere(n.Input, n.Condition)
	if err != nil {
		return s, err
	}
	return p.filtered(s, n)
}

func (p *planner) filtered(s stream, n plan.Filter) (stream, error) {
	s, err := p.readyFor(s, n.Condition)
	return s.thenInPlace(n.String(), &operator.Filter{Input: s.columns, Condition: n.Condition}), err
}

// execute plans a node that brings its own operator.
func (p *planner) execute(n logical.Executable) (stream, error) {
	input := n.Inputs()[0]
	own, needsWholePartitions := n.Operator()
	s, err := p.plan(input)
	if err == nil {
		s, err = p.provide(s, needs{inSequence: needsWholePartitions})
	}
	if err != nil {
		return s, err
	}
	s = s.keeping(input.Output()).then(n.String(), own)
	s.traits |= stateful
	return s.giving(n.Output()), nil
}

// columnsRead returns those of the columns that any of the expressions reads.
func columnsRead(columns []expr.Column, exprs []expr.Expr) []expr.Column {
	return list.Filter(columns, algebra.Reads(exprs...).Has)
}
