package extend

import (
	"context"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/sort"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel/arrowconv"
)

func (o *operating) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	options := o.export
	options.Poison = w.Job.Poisons()
	r := &runner{operating: o, task: newTask(w, o.name, o.output, next), groups: sort.Groups{Keys: o.groupKeys},
		exporter: arrowconv.NewExporter(o.input, w.Job.Settings.Zone, options)}
	r.task.Index = o.index
	w.AtExit(r.abandon)
	return r, nil
}

// runner lets an operator pull the batches that the engine pushes. A coroutine calls Run for group after group, and
// the worker resumes it with each batch, so the two never run at once. Without keys, all rows of a morsel or of a
// partition are one group. A batch becomes one record, of which each group gets a slice.
type runner struct {
	*operating
	task     *Task
	groups   sort.Groups
	exporter *arrowconv.Exporter

	// resume is nil while there is no coroutine. That calls wait for more rows, which is false if there are none.
	resume  func() (struct{}, bool)
	stop    func()
	wait    func(struct{}) bool
	outcome error

	// The rows of record from row up to end are still to be taken, and starts are those of them that start a group.
	record   arrow.Record
	row, end int
	starts   []int32
}

func (r *runner) Push(batch *vector.Batch) (err error) {
	if r.starts, err = r.groups.Starts(batch); err != nil {
		return err
	}
	defer r.exporter.Reclaim()
	if r.record, err = r.exporter.Record(batch); err != nil {
		return err
	}
	r.row, r.end = 0, batch.Len
	if r.resume == nil {
		r.resume, r.stop = iter.Pull(r.runGroups)
	}
	r.resume()
	return r.result()
}

// result returns the coroutine's failure, or else passes on the rows that the task holds.
func (r *runner) result() error {
	if r.outcome != nil {
		return r.outcome
	}
	return r.task.out.flush()
}

func (r *runner) runGroups(wait func(struct{}) bool) {
	defer r.task.worker.Adopt()()
	r.wait = wait
	input := func(yield func(arrow.Record) bool) {
		for r.hasMoreOfGroup() && yield(r.take()) { //nolint:revive // the condition does the work
		}
	}
	run := func() error { return r.operator.Run(r.task, input) }
	for r.outcome == nil && r.hasRows() {
		r.starts = r.starts[1:]
		r.outcome = r.task.perform(run)
		for r.outcome == nil && r.hasMoreOfGroup() {
			r.row = r.endOfGroup()
		}
	}
}

func (r *runner) hasRows() bool { return r.row < r.end || r.wait(struct{}{}) }

func (r *runner) hasMoreOfGroup() bool { return r.hasRows() && r.row < r.endOfGroup() }

// endOfGroup returns where the group at hand ends in the record.
func (r *runner) endOfGroup() int {
	if len(r.starts) > 0 {
		return int(r.starts[0])
	}
	return r.end
}

func (r *runner) take() arrow.Record {
	from := r.row
	r.row = r.endOfGroup()
	if from == 0 && r.row == r.end {
		return r.record
	}
	return r.record.NewSlice(int64(from), int64(r.row))
}

// finish tells the coroutine that it has had all of its rows, and waits for it to return.
func (r *runner) finish() error {
	if r.resume != nil {
		r.stop()
		r.resume, r.record = nil, nil
		r.groups.Reset()
	}
	return r.result()
}

func (r *runner) Flush() error {
	if r.needs.WholePartitions && !r.task.worker.LastOfPartition {
		return nil
	}
	return r.finish()
}

// abandon ends a call that a failed stage left waiting. Its input is cut short, so it must not take that for the end.
func (r *runner) abandon() error {
	if r.resume != nil {
		r.task.stopped = context.Canceled
		r.stop()
	}
	return nil
}
