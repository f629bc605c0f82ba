package optimizer

import (
	"testing"

	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// The planner runs one use of a shared part, and reads its rows by position for the others.
func TestUsesOfASharedPartStayAlike(t *testing.T) {
	for _, c := range append(casesOf(t, "share joins"), casesOf(t, "share aggregates")...) {
		root, _ := optimized(t, c.sql())
		uses := map[int][]plan.Node{}
		algebra.Walk(root, func(node plan.Node) {
			if shared, ok := node.(plan.Shared); ok {
				uses[shared.Number] = append(uses[shared.Number], shared.Input)
			}
		})
		for number, inputs := range uses {
			parts := algebra.Classify(plan.Union{Parts: inputs}).Inputs
			if len(parts) < 2 || !all(parts, func(p algebra.Part) bool { return p.Shape == parts[0].Shape }) {
				t.Errorf("%s\nShared %d has one use, or uses that differ:\n%s", c.sql(), number, draw(root))
			}
		}
	}
}
