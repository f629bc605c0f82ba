package physical

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/operator"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
)

func (n *node) String() string { return strings.Join(append([]string{n.Label}, n.Details...), "; ") }

// shown returns the node itself if it has a label, and otherwise the next one below it that has.
func (n *node) shown() *node {
	for n.Label == "" {
		n = slices.Concat(n.Inputs, n.earlier)[0]
	}
	return n
}

func (n *node) shownInputs() []*node {
	return list.Map(slices.Concat(n.Inputs, n.earlier), (*node).shown)
}

func (n *node) draw() string { return list.Tree(n.shown(), (*node).shownInputs) }

// measure is what a step gave and cost, summed over workers.
type measure struct {
	Rows            int64
	Time            time.Duration
	Memory, Spilled int64
}

func measureOf(step eventlog.Step) measure {
	busy := time.Duration(step.BusyMicros) * time.Microsecond
	return measure{Time: busy, Memory: step.MemoryBytes, Spilled: step.SpilledBytes}
}

func (m measure) plus(other measure) measure {
	return measure{m.Rows + other.Rows, m.Time + other.Time, m.Memory + other.Memory, m.Spilled + other.Spilled}
}

// beside is plus for another task of a cluster, whose memory is its own.
func (m measure) beside(other measure) measure {
	sum := m.plus(other)
	sum.Memory = max(m.Memory, other.Memory)
	return sum
}

// meters measure what the scheduler does not: the rows that each step gives, and the time of building tables.
type meters struct {
	all []*meter
	// preparing is the time that the steps below the one at hand took to prepare.
	preparing time.Duration
}

type meter struct {
	operator.Meter
	node     *node
	prepared time.Duration
}

func (m *meters) watch(n *node, pipelines []exec.Pipeline) []exec.Pipeline {
	own := &meter{node: n}
	m.all = append(m.all, own)
	for i, pipeline := range pipelines {
		if pipeline.Prepare == nil {
			continue
		}
		pipelines[i].Prepare = func() error {
			started := time.Now()
			m.preparing = 0
			err := pipeline.Prepare()
			own.prepared += time.Since(started) - m.preparing
			m.preparing = time.Since(started)
			return err
		}
	}
	return appendOperators(pipelines, &own.Meter)
}

// addCost adds to what a node is known to have cost in this run.
func (r *stageRun) addCost(n *node, cost measure) {
	r.outcome.Measured[r.numbers[n]] = r.outcome.Measured[r.numbers[n]].plus(cost)
}

// noteCosts takes the steps that the scheduler measured, and returns the cost of their sink.
func (r *stageRun) noteCosts(steps []eventlog.Step) measure {
	for _, m := range r.meters.all {
		cost := measureOf(steps[r.places[m.node]])
		cost.Rows, cost.Time = m.Rows.Load(), cost.Time+m.prepared
		if scope := r.scopes[m.node]; scope != nil {
			cost.Memory += scope.Total()
		}
		r.addCost(m.node, cost)
	}
	return measureOf(steps[0])
}

// scopeOf returns memory that a step's workers share, which lasts until the steps have run.
func (r *stageRun) scopeOf(n *node, purpose string) *memory.Scope {
	r.scopes[n] = r.memory.Child(purpose)
	return r.scopes[n]
}

// cost returns a step's own, and that of routing and storing the rows that it reads.
func (n *node) cost() measure {
	cost := n.measured
	for _, in := range n.Reads {
		cost = cost.plus(in.filling)
	}
	return cost
}

const (
	// The lines of a measured plan have at most lineWidth characters, unless the plan is very deep.
	lineWidth = 120
	// narrowest is the room that a label keeps at any depth.
	narrowest = 30
)

// drawMeasured draws a plan that has run. Each step has a line with its figures, and its details beneath that.
func (n *node) drawMeasured() string {
	var text strings.Builder
	var spilled int64
	var draw func(n *node, first, rest string)
	draw = func(n *node, first, rest string) {
		figures, inputs := "  ("+n.figures()+")", n.shownInputs()
		spilled += n.cost().Spilled
		text.WriteString(first + shorten(n.Label, lineWidth-len(first)-len(figures)) + figures + "\n")
		margin := rest + "     "
		if len(inputs) > 0 {
			margin = rest + ":    "
		}
		for _, detail := range n.Details {
			text.WriteString(margin + shorten(detail, lineWidth-len(margin)) + "\n")
		}
		for i, input := range inputs {
			if i < len(inputs)-1 {
				draw(input, rest+":- ", rest+":  ")
			} else {
				draw(input, rest+"+- ", rest+"   ")
			}
		}
	}
	draw(n.shown(), "", "")
	if spilled == 0 {
		return text.String() + "Nothing was spilled.\n"
	}
	return text.String() + memory.FormatBytes(spilled) + " was spilled.\n"
}

func (n *node) figures() string {
	cost := n.cost()
	text := list.Count(cost.Rows, "row")
	if n.estimate != nil {
		text += fmt.Sprintf(", estimated %d", *n.estimate)
	}
	text += fmt.Sprintf("; %.1f ms", cost.Time.Seconds()*1000)
	if cost.Memory > 0 {
		text += ", " + memory.FormatBytes(cost.Memory)
	}
	if cost.Spilled > 0 {
		text += ", spilled " + memory.FormatBytes(cost.Spilled)
	}
	return text
}

// shorten cuts the middle out of a text that is too wide, since a path or a list ends in what tells it apart.
func shorten(text string, width int) string {
	letters := []rune(strings.ReplaceAll(text, "\n", " "))
	width = max(width, narrowest)
	if len(letters) <= width {
		return string(letters)
	}
	head := width / 2
	return string(letters[:head]) + "…" + string(letters[len(letters)-(width-head-1):])
}
