package planning

import (
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/fault"
	"github.com/keel/keel/plan"
)

// Rounds has run keep the rows of each round in turn, and returns a leaf for each. Run returns their number, and a
// function that makes a leaf of them under any columns. If dry is set, two rounds stand for all.
func Rounds(job *exec.Job, r plan.Recursion, dry bool, run func(plan.Node) (int64, func([]expr.Column) plan.Node, error)) (rounds []plan.Node, _ error) {
	var total int64
	for node := r.First; ; {
		rows, leaf, err := run(node)
		if err != nil {
			return nil, err
		}
		rounds, total = append(rounds, leaf(node.Output())), total+rows
		if dry && len(rounds) == 2 || !dry && (rows == 0 || r.Enough != plan.NoLimit && total >= r.Enough) {
			return rounds, nil
		}
		if most := job.Settings.RecursionRounds; most >= 0 && len(rounds) > most {
			return nil, fault.New("RECURSION_LEVEL_LIMIT_EXCEEDED",
				"a recursive query has not ended after %d rounds; if it will, raise spark.sql.cteRecursionLevelLimit", most)
		}
		node = plan.Rewrite(r.Next, func(node plan.Node) plan.Node {
			if previous, ok := node.(plan.PreviousRound); ok && previous.ID == r.ID {
				return leaf(previous.Columns)
			}
			return node
		})
	}
}
