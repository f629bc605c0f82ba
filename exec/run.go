package exec

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
)

// Run runs a stage on all of the engine's cores, and returns the first error.
func (j *Job) Run(stage Stage) error {
	r := &stageRun{
		Stage: stage, job: j, id: j.stages.Add(1), waves: map[int]chan struct{}{}, measured: slices.Clone(stage.Steps),
	}
	r.morsels, r.tasks = schedule(stage)
	for _, t := range r.tasks {
		if t.after > 0 && r.waves[t.after] == nil {
			r.waves[t.after] = make(chan struct{})
		}
	}
	started := time.Now().UnixMicro()
	j.emit(eventlog.Event{Event: "stage_start", Stage: r.id, Name: stage.Name, StartMicros: started,
		Tasks: len(r.tasks), Joins: stage.Joins, Steps: stage.Steps})
	err := fanOut(j.ctx, min(len(r.tasks), j.workers()), r.work)
	j.emit(eventlog.Event{Event: "stage_end", Stage: r.id, Name: stage.Name, Message: j.errorText(err),
		StartMicros: started, EndMicros: time.Now().UnixMicro(), Steps: r.measured})
	if stage.Measured != nil {
		stage.Measured(r.measured)
	}
	return err
}

type stageRun struct {
	Stage
	job     *Job
	id      int64
	morsels []morsel
	tasks   []task
	// waves holds a channel for each count of finished tasks that some task waits for.
	waves map[int]chan struct{}

	taken, finished atomic.Int64
	// satisfied holds the operators that returned ErrEnough, and the key nil if the sink did.
	satisfied sync.Map

	preparing  sync.Mutex
	prepared   int // the pipelines before this one are ready
	prepareErr error
	// measured is guarded by preparing too.
	measured []eventlog.Step
}

// prepare readies the pipelines up to the given one.
func (r *stageRun) prepare(pipeline int) error {
	r.preparing.Lock()
	defer r.preparing.Unlock()
	for ; r.prepared <= pipeline && r.prepareErr == nil; r.prepared++ {
		if prepare := r.Pipelines[r.prepared].Prepare; prepare != nil && r.needsRows(pipeline) {
			r.prepareErr = contain(prepare)
		} else if prepare != nil {
			break
		}
	}
	return r.prepareErr
}

// work is the life of one worker.
func (r *stageRun) work(ctx context.Context) (err error) {
	defer r.job.scheduler.workers.join()()
	t := &thread{ctx: context.WithValue(ctx, schedulerKey{}, r.job.scheduler), scheduler: r.job.scheduler}
	w := &stageWorker{run: r, sinkView: &Worker{Job: r.job, Report: &eventlog.TaskReport{}, thread: t}}
	w.sinkView.Task = r.job.Task
	scope := r.job.Memory.Child("a worker")
	defer scope.Close()
	defer func() { err = t.exit(err) }()
	w.sinkView.Memory = scope
	w.clock = r.newClock(w.sinkView.Report)
	t.clock = w.clock
	defer r.addUp(w.clock)
	for i := int(r.taken.Add(1) - 1); i < len(r.tasks); i = int(r.taken.Add(1) - 1) {
		if err := w.perform(r.tasks[i]); err != nil {
			return err
		}
		if wave := r.waves[int(r.finished.Add(1))]; wave != nil {
			close(wave)
		}
	}
	if finisher, ok := w.sink.(Finisher); ok {
		return w.timed(finisher.Finish)
	}
	return nil
}

// stageWorker holds one worker's consumers: the sink's, and those of the pipeline that it last ran.
type stageWorker struct {
	run      *stageRun
	sinkView *Worker
	sink     Consumer
	chain    *chain
	clock    *stepClock
}

type chain struct {
	pipeline int
	memory   *memory.Scope
	views    []*Worker // the source's, each operator's and the sink's
	reader   Reader
	head     Consumer
	flushers []func() error // from last to first
	clock    *stepClock
	// columns counts those of the steps that rows have reached.
	columns int
}

func (w *stageWorker) perform(t task) error {
	if wave := w.run.waves[t.after]; wave != nil {
		select {
		case <-wave:
		case <-w.sinkView.Context().Done():
			return w.sinkView.Err()
		}
	}
	for number := t.first; number < t.end; number++ {
		if err := w.run.prepare(w.run.morsels[number].pipeline); err != nil {
			return err
		}
	}
	return w.timed(func() error {
		for number := t.first; number < t.end; number++ {
			if err := w.read(number); err != nil {
				return err
			}
		}
		return nil
	})
}

// timed does work on a core, and reports it as a task.
func (w *stageWorker) timed(work func() error) error {
	view := w.sinkView
	if err := view.thread.acquireCore(); err != nil {
		return err
	}
	defer view.thread.releaseCore()
	*view.Report = eventlog.TaskReport{Worker: view.thread.core}
	started := time.Now().UnixMicro()
	w.clock.start(0)
	err := work()
	w.clock.charge()
	if err != nil {
		return err
	}
	report := *view.Report
	report.Partition = view.Partition
	report.MemoryBytes = view.Memory.Pool().Used()
	report.SpilledBytes += w.run.job.unreportedSpill.Swap(0)
	w.run.job.emit(eventlog.Event{Event: "task", Stage: w.run.id, StartMicros: started, EndMicros: time.Now().UnixMicro(),
		TaskReport: &report})
	return nil
}

func (w *stageWorker) read(number int) error {
	m := &w.run.morsels[number]
	w.clock.enter(w.run.Pipelines[m.pipeline].Step, 0)
	if err := w.open(m.pipeline); err != nil {
		return err
	}
	for i, view := range w.chain.views {
		view.Morsel, view.Partition, view.previous = number, m.partitions[i], m.previous[i]
		view.Sequence, view.LastOfPartition = m.sequence, !m.continued[i]
	}
	if w.run.needsRows(m.pipeline) {
		if err := w.chain.reader.Read(m.index, w.chain.head); err != nil && !errors.Is(err, ErrEnough) {
			return err
		}
	}
	if w.run.Measured != nil {
		w.clock.noteMemory(w.chain, w.run.Pipelines[m.pipeline])
	}
	for i := len(w.chain.flushers) - 1; i >= 0; i-- {
		if err := w.chain.flushers[i](); err != nil && !errors.Is(err, ErrEnough) {
			return err
		}
	}
	return nil
}

func (r *stageRun) needsRows(pipeline int) bool {
	_, satisfied := r.satisfied.Load(nil)
	for _, operator := range r.Pipelines[pipeline].Operators {
		if _, ok := r.satisfied.Load(operator); ok {
			satisfied = true
		}
	}
	return !satisfied
}

func (w *stageWorker) open(number int) (err error) {
	if w.sink == nil {
		if w.sink, err = w.run.Sink.Open(w.sinkView); err != nil {
			return err
		}
	}
	if w.chain != nil {
		if w.chain.pipeline == number {
			return nil
		}
		w.chain.memory.Close()
	}
	pipeline := w.run.Pipelines[number]
	c := &chain{pipeline: number, clock: w.clock, memory: w.sinkView.Memory.Child("a worker")}
	for range len(pipeline.Operators) + 1 {
		view := *w.sinkView
		view.Memory, view.steps = c.memory, len(pipeline.Operators)
		if w.run.Measured != nil {
			view.Memory = c.memory.Child("a worker")
		}
		c.views = append(c.views, &view)
	}
	c.views = append(c.views, w.sinkView)

	next := c.add(w.run, nil, w.sink, &w.sinkView.Report.RowsOut)
	for i := len(pipeline.Operators) - 1; i >= 0; i-- {
		operator := pipeline.Operators[i]
		if _, ok := operator.(Renumberer); ok {
			continue
		}
		consumer, err := operator.Open(c.views[i+1], next)
		if err != nil {
			return err
		}
		next = c.add(w.run, operator, consumer, new(int64))
	}
	c.head = PushFunc(func(batch *vector.Batch) error {
		w.sinkView.Report.RowsIn += int64(batch.Len)
		return next.Push(batch)
	})
	w.chain = c
	c.reader, err = pipeline.Source.Open(c.views[0])
	return err
}

// add puts a consumer at the front of the chain, behind the checks that every push gets.
func (c *chain) add(r *stageRun, owner Operator, consumer Consumer, rows *int64) Consumer {
	step := r.StepOf[owner]
	if flusher, ok := consumer.(Flusher); ok {
		c.flushers = append(c.flushers, func() error {
			c.clock.enter(step, 0)
			return flusher.Flush()
		})
	}
	borrower, width := r.job.lending(consumer), new(narrowing)
	return PushFunc(func(batch *vector.Batch) error {
		if err := c.views[0].Err(); err != nil || batch.Len == 0 {
			return err
		}
		*rows += int64(batch.Len)
		left := c.clock.enter(step, batch.Len)
		err := width.push(c, batch, borrower)
		c.clock.enter(left, 0)
		if errors.Is(err, ErrEnough) {
			r.satisfied.Store(owner, true)
		}
		return err
	})
}
