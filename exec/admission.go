package exec

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// admission keeps concurrent jobs within one budget. Operators size what cannot spill by their job's share, and take
// less than two thirds of it. So one job has the whole budget as its share, a few others divide three eighths between
// them, and the rest wait in order of arrival.
type admission struct {
	whole, small int64
	mostSmall    int

	mu         sync.Mutex
	wholeTaken bool
	smallTaken int
	waiting    []chan int64
	// awaiting counts the jobs that wait for their callers to take rows. parked counts those of them that have waited
	// for a stall or longer.
	awaiting, parked atomic.Int64
}

const (
	leastSharePerThread = 16 << 20
	// stall is how long cores must go unused before a job stops waiting. Those that run may be waiting for it, as when
	// the loop over one result asks for another.
	stall = 50 * time.Millisecond
)

func newAdmission(threads int, limit int64) *admission {
	spare := limit / 8 * 3
	least := int64(threads) * leastSharePerThread
	a := &admission{whole: limit, mostSmall: int(min(int64(max(3, threads)), spare/least))}
	a.small = max(spare/int64(max(a.mostSmall, 1)), 1)
	return a
}

// enter returns a share, which must be given back. It does not wait once ctx is done, or when those that have shares
// may never end. IsStalled reports whether a core has gone unused for so long.
func (a *admission) enter(ctx context.Context, isStalled func(time.Duration) bool) int64 {
	turn := make(chan int64, 1)
	a.mu.Lock()
	a.waiting = append(a.waiting, turn)
	a.admit()
	a.mu.Unlock()
	for hasWaited := false; ; hasWaited = true {
		a.mu.Lock()
		place := slices.Index(a.waiting, turn)
		if place >= 0 && ctx.Err() != nil || place == 0 && a.mustMakeRoom(hasWaited, isStalled) {
			a.waiting = slices.Delete(a.waiting, place, place+1)
			a.smallTaken++
			turn <- a.small
		}
		a.mu.Unlock()
		select {
		case share := <-turn:
			return share
		case <-ctx.Done():
		case <-time.After(stall):
		}
	}
}

// mustMakeRoom reports whether the first in the queue should start without a share being free.
func (a *admission) mustMakeRoom(hasWaited bool, isStalled func(time.Duration) bool) bool {
	running := int64(1 + a.smallTaken)
	if a.parked.Load() >= running {
		return true
	}
	// A job may only be waiting for a slow store, so each one beyond the shares needs a far longer stall than the last.
	const mostDoublings = 6
	beyond := max(a.smallTaken-a.mostSmall, 0)
	return hasWaited && (a.awaiting.Load() >= running || isStalled(stall<<min(2*beyond, mostDoublings)))
}

// AwaitCaller is [Worker.Block] for a wait on the program that reads the result, of which a job has one at a time.
func (w *Worker) AwaitCaller(wait func() error) error {
	a := w.Job.scheduler.admission
	return w.Block(func() error {
		a.awaiting.Add(1)
		timer := time.AfterFunc(stall, func() { a.parked.Add(1) })
		defer func() {
			a.awaiting.Add(-1)
			if !timer.Stop() {
				a.parked.Add(-1)
			}
		}()
		return wait()
	})
}

func (a *admission) leave(share int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if share == a.whole {
		a.wholeTaken = false
	} else {
		a.smallTaken--
	}
	a.admit()
}

func (a *admission) admit() {
	for ; len(a.waiting) > 0; a.waiting = a.waiting[1:] {
		switch {
		case !a.wholeTaken:
			a.wholeTaken = true
			a.waiting[0] <- a.whole
		case a.smallTaken < a.mostSmall:
			a.smallTaken++
			a.waiting[0] <- a.small
		default:
			return
		}
	}
}
