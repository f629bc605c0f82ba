package exec

import (
	"context"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/keel/keel/internal/base/fault"
)

// Compute calls work for each number below n, on all of the engine's cores, and returns the first error.
// It is for work between stages; a task that called it would wait for cores while holding one.
func (j *Job) Compute(n int, work func(i int) error) error {
	var next atomic.Int64
	return fanOut(j.ctx, min(n, j.Threads()), func(ctx context.Context) error {
		t := &thread{ctx: ctx, scheduler: j.scheduler}
		defer t.releaseCore()
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			if err := t.acquireCore(); err != nil {
				return err
			}
			if err := work(i); err != nil {
				return err
			}
			t.releaseCore()
		}
		return nil
	})
}

// IO calls work for each number below n, in the engine's pool for blocking calls, and returns the first error.
func (j *Job) IO(n int, work func(ctx context.Context, i int) error) error {
	var next atomic.Int64
	return fanOut(j.ctx, min(n, concurrentIO), func(ctx context.Context) error {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			if err := j.acquireIO(ctx); err != nil {
				return err
			}
			err := contain(func() error { return work(ctx, i) })
			<-j.scheduler.io
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// StartIO runs work in the pool for blocking calls, waiting only if that is full, and returns a function that waits
// for its outcome. Work is always called, even in a cancelled job, so that it can close what it was given.
func (j *Job) StartIO(work func() error) (wait func() error) {
	j.scheduler.io <- struct{}{}
	return j.Start(func() error {
		defer func() { <-j.scheduler.io }()
		return work()
	})
}

// Start runs work beside the caller, and returns a function that waits for its outcome. So does End.
func (j *Job) Start(work func() error) (wait func() error) {
	outcome := make(chan error, 1)
	j.pending.Go(func() { outcome <- contain(work) })
	return sync.OnceValue(func() error { return <-outcome })
}

func (j *Job) acquireIO(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case j.scheduler.io <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// fanOut runs work on n goroutines. The first error cancels the others, and is returned when all have stopped.
func fanOut(parent context.Context, n int, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	var running sync.WaitGroup
	for range n {
		running.Go(func() {
			if err := contain(func() error { return work(ctx) }); err != nil {
				cancel(err)
			}
		})
	}
	running.Wait()
	if err := parent.Err(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// contain turns a bug into the failure of one job, rather than of the program that embeds the engine.
func contain(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.Internal("this is a bug in Keel: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}
