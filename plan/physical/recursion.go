package physical

import (
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
)

// recursion runs each round into a store, from which both the next round and the result read.
func (p *planner) recursion(n plan.Recursion) (stream, error) {
	var rounds []plan.Node
	var total int64
	for node := n.First; ; {
		round, err := p.holding(node, "Round of "+n.String())
		if err != nil {
			return stream{}, err
		}
		rows, _ := round.Size()
		rounds, total = append(rounds, round), total+rows
		if p.dry && len(rounds) == 2 || !p.dry && (rows == 0 || n.Enough != plan.NoLimit && total >= n.Enough) {
			break
		}
		if most := p.job.Settings.RecursionRounds; most >= 0 && len(rounds) > most {
			return stream{}, fault.New("RECURSION_LEVEL_LIMIT_EXCEEDED",
				"a recursive query has not ended after %d rounds; if it will, raise spark.sql.cteRecursionLevelLimit", most)
		}
		node = plan.Rewrite(n.Next, func(node plan.Node) plan.Node {
			if previous, ok := node.(plan.PreviousRound); ok && previous.ID == n.ID {
				return round.as(previous.Columns)
			}
			return node
		})
	}
	s, err := p.union(plan.Union{Parts: rounds, Columns: n.Columns})
	s.measured = true
	return s, err
}
