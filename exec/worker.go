package exec

import (
	"cmp"
	"context"
	"time"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec/vector"
)

// Worker is what a reader or consumer knows of the goroutine that calls it. The scheduler keeps it current.
type Worker struct {
	Job *Job
	// Memory is freed when the worker is done with the pipeline or, for a sink, with the stage.
	Memory *Scope
	// Position is that of the morsel being read.
	Position
	// Sequence counts the earlier morsels of the stage that end in the same partition.
	Sequence int
	// LastOfPartition is set for a sink if no later morsel brings it rows of the same partition, and for an operator if
	// the next one does not.
	LastOfPartition bool
	// Report holds the counts of the task being run, to which operators add.
	Report *eventlog.TaskReport

	thread *thread
	// previous is the last morsel before this one that reaches the same consumer, or -1.
	previous int
	// steps is the number of the pipeline's operators, which hold their values at the same time.
	steps int
}

// Env returns what the worker's expressions are compiled in. The values that they compute count against its memory, and
// those of all workers together take an eighth of the budget before batches are cut.
func (w *Worker) Env() Env {
	const shareOfBudget, least, most = 8, 64 << 10, 2 * vector.BatchBytes
	env := w.Job.Env()
	env.Memory = w.Memory.Child("computed values")
	env.Room = int(min(max(w.Job.Budget()/int64(shareOfBudget*w.Job.Threads()*(w.steps+1)), least), most))
	if w.Job.Settings.ForceSpill {
		env.Room = 256 // so that tests cut their few rows too
	}
	return env
}

// Context returns the stage's context, which is cancelled when any of its tasks fails.
func (w *Worker) Context() context.Context { return w.thread.ctx }

// Err returns an error once the stage should stop. The scheduler checks it for every batch that enters or leaves a
// pipeline; a loop that can run long without pushing must check it too.
func (w *Worker) Err() error { return w.thread.ctx.Err() }

// CountJoined adds to the rows that the task's joins gave.
func (w *Worker) CountJoined(rows int) {
	if w.Report.RowsJoined == nil {
		w.Report.RowsJoined = new(int64)
	}
	*w.Report.RowsJoined += int64(rows)
}

// Block lends the worker's core to other work while it waits, as it must if it waits for another task.
// The wait must end when the worker's context does.
func (w *Worker) Block(wait func() error) error {
	w.thread.releaseCore()
	if err := wait(); err != nil {
		return err
	}
	return w.thread.acquireCore()
}

// AtExit has finish called when the worker leaves the stage, even one that has failed. Its error fails the stage.
// It holds no core, so it may wait.
func (w *Worker) AtExit(finish func() error) { w.thread.exits = append(w.thread.exits, finish) }

// thread is one goroutine of a stage. It computes only while it holds one of the engine's cores.
type thread struct {
	ctx       context.Context
	scheduler *Scheduler
	core      int
	hasCore   bool
	exits     []func() error
	clock     *stepClock
}

// exit returns the outcome of the thread's work, or else the first error of those that were to be called.
func (t *thread) exit(outcome error) error {
	t.releaseCore()
	for _, finish := range t.exits {
		outcome = cmp.Or(outcome, finish())
	}
	return outcome
}

func (t *thread) acquireCore() error {
	select {
	case t.core = <-t.scheduler.cores:
		t.hasCore = true
		return t.ctx.Err()
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

func (t *thread) releaseCore() {
	if t.hasCore {
		t.hasCore = false
		t.scheduler.coreReleased.Store(time.Now().UnixNano())
		t.scheduler.cores <- t.core
	}
}
