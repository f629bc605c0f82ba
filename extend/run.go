package extend

import (
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/function/scalar"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/arrowconv"
	"github.com/keel/keel/plan"
)

type operating struct {
	piped
	schema *arrow.Schema
	index  *Index
}

func (o *operating) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	input := o.Input.Output()
	task := newTask(w, o.name(), plan.SchemaOf(o.Columns), next)
	r := &runner{operating: o, task: task, piece: vector.NewBatch(scalar.TypesOf(input))}
	r.task.Index = o.index
	for _, key := range o.Arrangement.Together {
		r.keys, r.lastKey = append(r.keys, scalar.IndexOf(input, key.ID)), append(r.lastKey, nil)
	}
	w.AtExit(r.abandon)
	return r, nil
}

// runner lets an operator pull the batches that the engine pushes. Run is a coroutine, which the worker resumes with
// each record, so the two never run at once.
type runner struct {
	*operating
	task *Task

	// resume is nil between calls of Run. It reports false once Run has returned its outcome.
	resume  func() (struct{}, bool)
	stop    func()
	record  arrow.Record
	outcome error

	// keys are the positions of the columns that make groups, and lastKey their values in the last row so far.
	keys    []int
	lastKey []*vector.Vector
	piece   *vector.Batch
}

func (r *runner) Push(batch *vector.Batch) error {
	if r.resume != nil && r.task.Partition != r.task.worker.Partition {
		if err := r.end(); err != nil {
			return err
		}
	}
	keys := list.Map(list.Pick(batch.Columns, r.keys), (*vector.Vector).Flat)
	differs := func(a []*vector.Vector, i, j int) bool {
		return !slices.EqualFunc(a, keys, func(x, y *vector.Vector) bool { return kernel.Compare(x, i, y, j) == 0 })
	}
	for from, to := 0, batch.Len; from < batch.Len; from = to {
		if len(keys) > 0 {
			to = from + sort.Search(batch.Len-from, func(i int) bool { return differs(keys, from, from+i) })
		}
		if r.resume != nil && len(keys) > 0 && (from > 0 || differs(r.lastKey, 0, 0)) {
			if err := r.end(); err != nil {
				return err
			}
		}
		r.piece.View(batch, from, to)
		if err := r.feed(r.piece); err != nil {
			return err
		}
	}
	for i, key := range keys {
		r.lastKey[i] = vector.FromValues(key.Type, key.Value(batch.Len-1))
	}
	return nil
}

func (r *runner) feed(batch *vector.Batch) (err error) {
	if r.record, err = arrowconv.Export(r.schema, batch); err != nil {
		return err
	}
	if r.resume == nil {
		r.resume, r.stop = iter.Pull(r.run)
	}
	r.resume()
	return r.outcome
}

func (r *runner) run(wait func(struct{}) bool) {
	r.outcome = r.task.perform(r.name(), func() error {
		return r.Operated.Value.(Operator).Run(r.task, func(yield func(arrow.Record) bool) {
			for r.record != nil || wait(struct{}{}) {
				record := r.record
				r.record = nil
				if !yield(record) {
					return
				}
			}
		})
	})
}

// end tells Run that it has had all of its rows, and waits for it to return.
func (r *runner) end() error {
	if r.resume != nil {
		r.stop()
		r.resume, r.record = nil, nil
	}
	return r.outcome
}

func (r *runner) Flush() error {
	if r.Arrangement.WholePartitions && !r.task.worker.LastOfPartition {
		return nil
	}
	return r.end()
}

// abandon ends a call that a failed stage left waiting. Its input is cut short, so it must not take that for the end.
func (r *runner) abandon() error {
	if r.resume != nil {
		r.task.stopped = context.Canceled
		_ = r.end() // the stage has its error
	}
	return nil
}
