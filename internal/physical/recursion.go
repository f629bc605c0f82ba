package physical

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/planning"
	"github.com/keel/keel/plan"
)

// recursion runs each round into a store, from which both the next round and the result read.
func (p *planner) recursion(n plan.Recursion) (stream, error) {
	rounds, err := planning.Rounds(p.job, n, p.dry, func(node plan.Node) (int64, func([]expr.Column) plan.Node, error) {
		round, err := p.holding(node, "Round of "+n.String())
		if err != nil {
			return 0, nil, err
		}
		rows, _ := round.Size()
		return rows, func(columns []expr.Column) plan.Node {
			defer func() { round = round.as(columns) }() // only the first use shows the steps that made the rows
			round.columns = columns
			return round
		}, nil
	})
	if err != nil {
		return stream{}, err
	}
	s, err := p.union(plan.Union{Parts: rounds, Columns: n.Columns})
	s.measured = true
	return s, err
}
