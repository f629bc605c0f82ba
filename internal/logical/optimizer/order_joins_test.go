package optimizer

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// hintedScans gives the strategy that is asked for on each scan that a join reads, by the scan's first column.
func hintedScans(root plan.Node) map[expr.ID]plan.JoinStrategy {
	hinted := map[expr.ID]plan.JoinStrategy{}
	algebra.Walk(root, func(node plan.Node) {
		join, ok := node.(plan.Join)
		if !ok || join.Hint.Strategy == "" {
			return
		}
		for side, input := range map[plan.Side]plan.Node{plan.LeftSide: join.Left, plan.RightSide: join.Right} {
			for len(input.Inputs()) == 1 {
				input = input.Inputs()[0]
			}
			if scan, ok := input.(plan.Scan); ok && (join.Hint.Side == side || join.Hint.Side == plan.EitherSide) {
				hinted[scan.Columns[0].ID] = join.Hint.Strategy
			}
		}
	})
	return hinted
}

// randomJoins spells a query that joins tables in a random tree, with hints on some of them.
func randomJoins(r *rand.Rand, count int) string {
	var from, hints, keys []string
	conditions := []string{"true"}
	for i := range count {
		table := tables[r.IntN(len(tables))]
		from = append(from, fmt.Sprintf("%s t%d", table, i))
		keys = append(keys, fmt.Sprintf("t%d.%s", i, table.columns[r.IntN(2)].name))
		if i > 0 {
			conditions = append(conditions, keys[i]+" = "+keys[r.IntN(i)])
		}
		if i == 0 || r.IntN(3) == 0 {
			hints = append(hints, fmt.Sprintf("%s(t%d)", []string{"BROADCAST", "MERGE", "SKEW"}[r.IntN(3)], i))
		}
	}
	r.Shuffle(count, func(i, j int) { from[i], from[j] = from[j], from[i] })
	return fmt.Sprintf("SELECT /*+ %s */ * FROM %s WHERE %s",
		strings.Join(hints, ", "), strings.Join(from, ", "), strings.Join(conditions, " AND "))
}

func TestNoOrderOfJoinsLosesAHint(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		query := randomJoins(r, 3+r.IntN(mostSearched+1))
		written, _ := analyze(t, query)
		ordered, _ := optimized(t, query)
		if got, want := hintedScans(ordered), hintedScans(written); !maps.Equal(got, want) {
			t.Errorf("%s\nhas the hints %v, want %v:\n%s", query, got, want, draw(ordered))
		}
	}
}
