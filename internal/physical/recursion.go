package physical

import (
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/plan"
)

// recursion holds the rows of each round, for both the next round and the result to read.
func (p *planner) recursion(n plan.Recursion) (stream, error) {
	var rounds []plan.Node
	var total int64
	most, remedy := int64(p.job.Settings.RecursionRounds), "spark.sql.cteRecursionLevelLimit"
	if n.MaxRounds != nil {
		most, remedy = *n.MaxRounds, "its MAX RECURSION LEVEL"
	}
	for next := n.First; ; {
		round, err := p.holding(next, "Round of "+n.String())
		if err != nil {
			return stream{}, err
		}
		rounds = append(rounds, round)
		rows, _ := round.Size()
		total += rows
		// In an explanation, two rounds stand for all.
		if p.isDry() && len(rounds) == 2 || !p.isDry() && (rows == 0 || n.Enough != plan.NoLimit && total >= n.Enough) {
			break
		}
		if most >= 0 && int64(len(rounds)) > most {
			return stream{}, fault.New("RECURSION_LEVEL_LIMIT_EXCEEDED",
				"a recursive query has not ended after %d rounds; if it will, raise %s", most, remedy)
		}
		next = plan.Rewrite(n.Next, func(node plan.Node) plan.Node {
			if previous, ok := node.(plan.PreviousRound); ok && previous.ID == n.ID {
				return round.as(previous.Columns)
			}
			return node
		})
	}
	s, err := p.union(plan.Union{Parts: rounds, Columns: n.Columns})
	s.adaptive = true
	return s, err
}
