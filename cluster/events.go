package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/physical"
	"github.com/keel/keel/plan"
)

// eventsOf returns the events of a stage's tasks. Spark does not say which core ran one, so each is given the first
// that was free.
func (p *planner) eventsOf(reports []report) (events []eventlog.Event) {
	var busyUntil []int64
	for _, r := range slices.SortedFunc(slices.Values(reports), func(a, b report) int { return cmp.Compare(a.StartMicros, b.StartMicros) }) {
		if r.Worker = slices.IndexFunc(busyUntil, func(end int64) bool { return end <= r.StartMicros }); r.Worker < 0 {
			r.Worker, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[r.Worker], r.Partition = r.EndMicros, r.Task
		events = append(events, eventlog.Event{StartMicros: r.StartMicros, EndMicros: r.EndMicros, TaskReport: &r.TaskReport})
		for _, warning := range r.Warnings {
			if !slices.Contains(p.warned, warning) {
				p.warned = append(p.warned, warning)
				p.job.Warn(warning)
			}
		}
	}
	return events
}

func stepsOf(name string, root plan.Node) []eventlog.Step {
	steps := []eventlog.Step{{Label: name}}
	var add func(node plan.Node, depth int)
	add = func(node plan.Node, depth int) {
		if label := node.String(); label != "" {
			steps, depth = append(steps, eventlog.Step{Label: label, Depth: depth}), depth+1
		}
		for _, input := range node.Inputs() {
			add(input, depth)
		}
	}
	add(root, 1)
	return steps
}

// describe adds a stage to the explanation.
func (p *planner) describe(name string, part part, reports []report) {
	fmt.Fprintf(&p.drawn, "Stage %d on %s: %s", p.stages, p.client, name)
	if !p.dry {
		var rows, spilled int64
		for _, r := range reports {
			rows, spilled = rows+r.RowsOut, spilled+r.SpilledBytes
		}
		fmt.Fprintf(&p.drawn, "; %s gave %s and spilled %s", list.Count(part.tasks, "task"), list.Count(rows, "row"), memory.FormatBytes(spilled))
	}
	for _, join := range part.joins {
		fmt.Fprintf(&p.drawn, "; %s", physical.DescribeJoin(join))
	}
	fmt.Fprintf(&p.drawn, "\n%s", draw(part.node))
}
