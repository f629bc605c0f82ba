package cluster

import (
	"cmp"
	"slices"

	"github.com/keel/keel/eventlog"
)

// eventsOf returns the events of a wave's tasks. Spark does not say which core ran one, so each is given the first
// that was free.
func (d *dispatcher) eventsOf(reports []report) (events []eventlog.Event) {
	slices.SortFunc(reports, func(a, b report) int { return cmp.Compare(a.StartMicros, b.StartMicros) })
	var busyUntil []int64
	for _, r := range reports {
		r.Worker = slices.IndexFunc(busyUntil, func(end int64) bool { return end <= r.StartMicros })
		if r.Worker < 0 {
			r.Worker, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[r.Worker], r.Partition = r.EndMicros, r.Task
		events = append(events, eventlog.Event{StartMicros: r.StartMicros, EndMicros: r.EndMicros, TaskReport: &r.TaskReport})
		for _, warning := range r.Warnings {
			if !slices.Contains(d.warned, warning) {
				d.warned = append(d.warned, warning)
				d.job.Warn(warning)
			}
		}
	}
	return events
}
