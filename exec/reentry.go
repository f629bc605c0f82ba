package exec

import (
	"context"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
)

// A job that is started by a worker waits for cores while its caller holds one, and may wait for ever. Users' functions
// are given no context that could tell of this, so the scheduler knows its workers by the numbers of their goroutines.

// goroutineSet is the goroutines that run an engine's stages.
type goroutineSet struct {
	count   atomic.Int64
	members sync.Map
}

// join adds the calling goroutine, until it calls leave.
func (s *goroutineSet) join() (leave func()) {
	self, _ := currentGoroutine()
	s.members.Store(self, true)
	s.count.Add(1)
	return func() {
		s.count.Add(-1)
		s.members.Delete(self)
	}
}

// hasCaller reports whether the calling goroutine is a member, or was started by one.
func (s *goroutineSet) hasCaller() bool {
	if s.count.Load() == 0 {
		return false
	}
	self, parent := currentGoroutine()
	_, isMember := s.members.Load(self)
	_, isChild := s.members.Load(parent)
	return isMember || isChild
}

// currentGoroutine reads a stack trace, which starts "goroutine 7 [running]" and ends "created by f in goroutine 1".
func currentGoroutine() (self, parent string) {
	trace := string(debug.Stack())
	self, _, _ = strings.Cut(strings.TrimPrefix(trace, "goroutine "), " ")
	_, creation, _ := strings.Cut(trace, "\ncreated by ")
	_, parent, _ = strings.Cut(creation, " in goroutine ")
	parent, _, _ = strings.Cut(parent, "\n")
	return self, parent
}

type schedulerKey struct{}

// IsWorker reports whether the caller runs within one of the scheduler's stages: on a worker, on a goroutine that a
// worker started, or under the context of a stage that is still running.
func (s *Scheduler) IsWorker(ctx context.Context) bool {
	return ctx.Value(schedulerKey{}) == s && ctx.Err() == nil || s.workers.hasCaller()
}

// Adopt counts the calling goroutine as the worker, for which it works, until it calls leave.
func (w *Worker) Adopt() (leave func()) { return w.Job.scheduler.workers.join() }
