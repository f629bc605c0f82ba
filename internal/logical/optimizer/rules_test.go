package optimizer

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/plan"
)

var rewrite = flag.Bool("rewrite", false, "write the plans in testdata, to be checked by reading them")

// ruleCase is a paragraph of a rule's file in testdata: comments, a query, and what the rule does to its plan.
//
//	# What the case shows.
//	SELECT ...
//	-- before
//	the plan, as the rules ahead of this one left it
//	-- after
//	the plan
//
// There is such a pair for each time that the rule changes the plan. If it never does, there is one plan, under
// "-- unchanged". To add a case, write its comment and query, and run the test with -rewrite.
type ruleCase struct{ query, plans string }

func fileOf(name string) string { return strings.ReplaceAll(name, " ", "_") }

func casesPath(name string) string { return filepath.Join("testdata", fileOf(name)+".txt") }

func casesOf(t *testing.T, name string) (cases []ruleCase) {
	t.Helper()
	text, err := os.ReadFile(casesPath(name))
	if err != nil {
		t.Fatal(err)
	}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		query, _, _ := strings.Cut(paragraph, "\n-- ")
		cases = append(cases, ruleCase{query, strings.TrimSpace(paragraph[len(query):])})
	}
	return cases
}

func (c ruleCase) sql() string {
	isSQL := func(line string) bool { return !strings.HasPrefix(line, "#") }
	return strings.Join(list.Filter(strings.Split(c.query, "\n"), isSQL), "\n")
}

// run optimizes the case's query. It returns what the named rule did, and the plan at the end.
func (c ruleCase) run(t *testing.T, rules phases, name string) (plans, final string) {
	t.Helper()
	root, o := analyze(t, c.sql())
	var changes []string
	var last string
	var running bool
	watched := rules.mapped(func(_ int, r rule) rule {
		return rule{r.name, func(o *optimizer, before plan.Node) plan.Node {
			if running { // a rule is trying out a plan, which it may not keep
				return r.apply(o, before)
			}
			running = true
			after := r.apply(o, before)
			running = false
			if r.name == name {
				last = draw(after)
				if draw(before) != last {
					changes = append(changes, "-- before", draw(before), "-- after", last)
				}
			}
			return after
		}}
	})
	root, err := o.optimizeBy(t.Context(), watched, root)
	if err != nil {
		t.Fatalf("%s: %v", c.query, err)
	}
	if changes == nil {
		changes = []string{"-- unchanged", last}
	}
	return strings.Join(changes, "\n"), draw(root)
}

func (p phases) entries() []rule { return slices.Concat(p.first, p.repeated, p.last) }

// mapped returns the phases with what f makes of each rule, given its place among the entries.
func (p phases) mapped(f func(place int, r rule) rule) phases {
	entries := p.entries()
	for i, r := range entries {
		entries[i] = f(i, r)
	}
	from, to := len(p.first), len(p.first)+len(p.repeated)
	return phases{entries[:from], entries[from:to], entries[to:]}
}

// drawn is a step that also prints what [plan.Format] leaves out: a scan's measure, and the details of a hint.
type drawn struct{ plan.Node }

func (d drawn) String() string {
	text := d.Node.String()
	switch n := d.Node.(type) {
	case plan.Scan:
		if n.Estimate != nil {
			text += fmt.Sprintf(", %d rows", n.Estimate.Rows)
		}
	case plan.Join:
		hint := "hint " + string(n.Hint.Strategy)
		details := [...]string{"", " of the left", " of the right"}[n.Hint.Side]
		if len(n.Hint.HotKeys) > 0 {
			details += fmt.Sprint(" for ", n.Hint.HotKeys)
		}
		text = strings.Replace(text, hint, hint+details, 1)
	}
	return text
}

func draw(root plan.Node) string {
	return strings.TrimSpace(plan.Format(plan.Rewrite(root, func(node plan.Node) plan.Node { return drawn{node} })))
}

// ruleNames are those that have a file in testdata, so a rule that has left the list is still tested, and fails.
func ruleNames(t *testing.T) []string {
	t.Helper()
	files, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	return list.Map(files, func(file os.DirEntry) string {
		return strings.ReplaceAll(strings.TrimSuffix(file.Name(), ".txt"), "_", " ")
	})
}

func TestRules(t *testing.T) {
	for _, name := range ruleNames(t) {
		t.Run(fileOf(name), func(t *testing.T) {
			var paragraphs []string
			for _, c := range casesOf(t, name) {
				plans, _ := c.run(t, allRules, name)
				paragraphs = append(paragraphs, c.query+"\n"+plans+"\n")
				if plans != c.plans && !*rewrite {
					t.Errorf("%s\n\ngot:\n%s\n\nwant:\n%s", c.query, plans, c.plans)
				}
			}
			if *rewrite {
				if err := os.WriteFile(casesPath(name), []byte(strings.Join(paragraphs, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// Without any one entry of the list, a case of that rule must fail, and must end in another plan.
func TestEveryRuleIsMissed(t *testing.T) {
	for place, missing := range allRules.entries() {
		without := allRules.mapped(func(i int, r rule) rule {
			if i == place {
				r.apply = func(_ *optimizer, root plan.Node) plan.Node { return root }
			}
			return r
		})
		notices := func(c ruleCase) bool {
			_, want := c.run(t, allRules, missing.name)
			plans, final := c.run(t, without, missing.name)
			return plans != c.plans && final != want
		}
		if !slices.ContainsFunc(casesOf(t, missing.name), notices) {
			t.Errorf("no case in %s needs entry %d of the rules", casesPath(missing.name), place)
		}
	}
}

func TestEveryRuleHasAFileOfItsName(t *testing.T) {
	for _, r := range allRules.entries() {
		if _, err := os.Stat(fileOf(r.name) + ".go"); err != nil {
			t.Error(err)
		}
	}
}
