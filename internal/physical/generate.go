package physical

import (
	"slices"

	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

func (p *planner) expand(n plan.Expand) (stream, error) {
	exprs := slices.Concat(n.Projections...)
	s, err := p.planFor(n.Input, exprs...)
	if err == nil {
		s, err = p.readyFor(s, exprs...)
	}
	if err != nil {
		return s, err
	}
	s = s.then(n.String(), &operator.Expand{Input: s.columns, Projections: n.Projections})
	s.columns, s.by, s.together = n.Columns, nil, nil
	return s, nil
}

func (p *planner) generate(n plan.Generate) (stream, error) {
	s, err := p.planFor(n.Input, append([]expr.Expr{n.Collection}, algebra.Refs(n.Keep)...)...)
	if err == nil {
		s, err = p.readyFor(s, n.Collection)
	}
	if err != nil {
		return s, err
	}
	generate := &operator.Generate{Input: s.columns, Keep: n.Keep, Collection: n.Collection, Outer: n.Outer}
	return s.then(n.String(), generate).giving(n.Output()), nil
}
