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
	// parked counts the jobs that have waited for their callers for a stall or longer.
	parked atomic.Int64
}

const (
	leastSharePerThread = 16 << 20
	// stall is how long cores must go unused before a job stops waiting. Those that run may be waiting for it, as when
	// the loop over one result asks for another.
	stall = 50 * time.Millisecond
)

func newAdmission(threads int, limit int64) *admission {
	spare, least := limit/8*3, int64(threads)*leastSharePerThread
	a := &admission{whole: limit, mostSmall: int(min(int64(max(3, threads)), spare/least))}
	a.small = max(spare/int64(max(a.mostSmall, 1)), 1)
	return a
}

// enter returns a share, which must be given back. It does not wait once ctx is done, or when isStalled says so.
func (a *admission) enter(ctx context.Context, isStalled func() bool) int64 {
	turn := make(chan int64, 1)
	a.mu.Lock()
	a.waiting = append(a.waiting, turn)
	a.admit()
	a.mu.Unlock()
	for hasWaited := false; ; hasWaited = true {
		a.mu.Lock()
		place := slices.Index(a.waiting, turn)
		if place >= 0 && ctx.Err() != nil || place == 0 && (a.allParked() || hasWaited && isStalled()) {
			a.waiting, a.smallTaken = slices.Delete(a.waiting, place, place+1), a.smallTaken+1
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

// allParked reports whether no job that has a share will end before its caller goes on. The whole is taken if any job waits.
func (a *admission) allParked() bool { return a.parked.Load() > int64(a.smallTaken) }

// AwaitCaller is [Worker.Block] for a wait on the program that reads the result, of which a job has one at a time.
func (w *Worker) AwaitCaller(wait func() error) error {
	parked := &w.Job.scheduler.admission.parked
	return w.Block(func() error {
		timer := time.AfterFunc(stall, func() { parked.Add(1) })
		defer func() {
			if !timer.Stop() {
				parked.Add(-1)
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
