package optimizer

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// turnsOf counts the times that a repeated rule runs for a query.
func turnsOf(t *testing.T, rules phases, query string) (turns int) {
	t.Helper()
	counted := phases{repeated: rules.repeated}.mapped(func(_ int, r rule) rule {
		return rule{r.name, func(o *optimizer, root plan.Node) plan.Node {
			turns++
			return r.apply(o, root)
		}}
	})
	root, o := analyze(t, query)
	if _, err := o.optimizeBy(t.Context(), counted, root); err != nil {
		t.Fatal(err)
	}
	return turns
}

// A rule that undoes another's work, or adds the same condition each time, would use up the rounds.
func TestRepeatedRulesComeToRest(t *testing.T) {
	for _, name := range ruleNames(t) {
		for _, c := range casesOf(t, name) {
			if turns := turnsOf(t, allRules, c.sql()); turns > 3*len(allRules.repeated) {
				t.Errorf("%s takes %d turns", c.sql(), turns)
			}
		}
	}
}

func TestRoundsAreBounded(t *testing.T) {
	restless := rule{"add a limit", func(_ *optimizer, root plan.Node) plan.Node {
		return plan.Limit{Input: root, Count: 1}
	}}
	if turns := turnsOf(t, phases{repeated: []rule{restless}}, "SELECT * FROM t"); turns != mostRounds {
		t.Errorf("%d turns, want %d", turns, mostRounds)
	}
}

func TestARuleThatChangesTheColumnsIsNamed(t *testing.T) {
	faulty := rule{"lose the columns", func(_ *optimizer, root plan.Node) plan.Node { return algebra.Only(root, nil) }}
	root, o := analyze(t, "SELECT * FROM t")
	_, err := o.optimizeBy(t.Context(), phases{repeated: []rule{faulty}}, root)
	if err == nil || !strings.Contains(err.Error(), faulty.name) {
		t.Errorf("got %v, want an error that names the rule", err)
	}
}

func TestCancellingStopsTheRules(t *testing.T) {
	root, o := analyze(t, "SELECT * FROM t")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := o.Optimize(ctx, root); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}
