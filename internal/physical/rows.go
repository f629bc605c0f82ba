package physical

import (
	"math"
	"slices"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/operator"
	"github.com/keel/keel/internal/scalar"
	"github.com/keel/keel/plan"
	"github.com/keel/keel/types"
)

func (p *planner) project(n plan.Project) (stream, error) {
	s, err := p.planFor(n.Input, n.Exprs...)
	if err == nil {
		s, err = p.readyFor(s, n.Exprs...)
	}
	if err != nil {
		return s, err
	}
	return s.computing(n.String(), n.Exprs), nil
}

// computing returns the stream of the expressions, which are columns or aliases.
func (s stream) computing(label string, exprs []expr.Expr) stream {
	s = s.then(label, &operator.Project{Input: s.columns, Exprs: exprs})
	s.columns, s.by = list.Map(exprs, expr.Expr.Column), carry(s.by, exprs)
	return s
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
	all := list.Map(s.columns, expr.Column.Ref)
	for _, e := range exprs {
		e = e.Unaliased()
		position := slices.IndexFunc(all, func(other expr.Expr) bool { return other.Unaliased().SameAs(e) })
		if position < 0 || e.Has(expr.Positional) {
			position, all = len(all), append(all, p.newColumn(e.DefaultName(), e.Type).Define(e))
		}
		positions = append(positions, position)
	}
	if len(all) == len(s.columns) {
		return s, positions, nil
	}
	if s, err = p.readyFor(s, exprs...); err != nil {
		return s, nil, err
	}
	return s.computing("", all), positions, nil
}

func anyHas(exprs []expr.Expr, wanted expr.Traits) bool {
	return slices.ContainsFunc(exprs, func(e expr.Expr) bool { return e.Has(wanted) })
}

// readyFor returns the stream in a form over which the expressions can be evaluated.
func (p *planner) readyFor(s stream, exprs ...expr.Expr) (stream, error) {
	if anyHas(exprs, expr.Sequential) {
		return p.inSequence(s)
	}
	if anyHas(exprs, expr.Positional) {
		s.traits |= compound
	}
	return s, nil
}

// inSequence returns the stream in a form in which one worker sees each partition whole and in order.
func (p *planner) inSequence(s stream) (stream, error) {
	s, err := p.without(s, scattered)
	s.traits |= sequential | compound
	return s, err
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
	return s.then(n.String(), &operator.Filter{Input: s.columns, Condition: n.Condition}), err
}

func (p *planner) limit(n plan.Limit) (stream, error) {
	s, err := p.planFirst(n.Input, n)
	if err != nil {
		return s, err
	}
	return s.limited(n), nil
}

func (s stream) limited(n plan.Limit) stream {
	limit := limitStep{Types: s.types(), Offset: n.Offset, Count: n.Count}
	if n.Count == plan.NoLimit {
		limit.Count = math.MaxInt64
	}
	s = s.through("", limit).renumbered(n.String(), make([]int, s.partitions))
	s.traits |= compound
	s.measured = false
	return s.counted(1, "a limit has one")
}

type limitStep struct {
	Types         []types.Type
	Offset, Count int64
}

func (l limitStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	pipelines, err := s.open(inputs[0])
	return appendOperators(pipelines, operator.NewLimit(l.Types, l.Offset, l.Count)), err
}

func (p *planner) union(n plan.Union) (stream, error) {
	parts, err := list.TryMap(n.Parts, p.plan)
	if err != nil {
		return stream{}, err
	}
	by := sharedRule(parts, n.Columns)
	s := stream{root: &node{Step: unionStep{}, label: n.String()}, columns: n.Columns, traits: compound}
	for _, part := range parts {
		if by == nil && s.partitions > 0 {
			part = part.renumbered("", numbersFrom(s.partitions, part.partitions))
		}
		s = s.absorb(part)
		s.root.Inputs, s.partitions = append(s.root.Inputs, part.root), s.partitions+part.partitions
	}
	if by == nil {
		return s.counted(s.partitions, "those of each part in turn"), checkCount(max(s.partitions, 1))
	}
	s = s.counted(by.Count, "the parts are partitioned alike")
	s.by = by
	s.traits |= scattered
	return s, nil
}

type unionStep struct{}

func (unionStep) pipelines(s *stage, inputs []*node) ([]exec.Pipeline, error) {
	parts, err := list.TryMap(inputs, s.open)
	return slices.Concat(parts...), err
}

// columnsRead returns those of the columns that any of the expressions reads.
func columnsRead(columns []expr.Column, exprs []expr.Expr) []expr.Column {
	read := make([]bool, len(columns))
	for _, e := range exprs {
		for part := range e.Nodes() {
			if part.Kind != expr.KindColumn {
				continue
			}
			if position := scalar.IndexOf(columns, part.ID); position >= 0 {
				read[position] = true
			}
		}
	}
	var kept []expr.Column
	for i, column := range columns {
		if read[i] {
			kept = append(kept, column)
		}
	}
	return kept
}
