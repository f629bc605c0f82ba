package folderops

import (
	"sync/atomic"

	"github.com/keel/keel/exec"
)

// parallelCalls is how many calls to the store [Each] has under way.
const parallelCalls = 16

// Each does the work for all items in the pool for blocking calls, even in a cancelled job. It stops at an error. The
// pool is bounded, so the work must not itself use Each.
func Each[T any](job *exec.Job, items []T, work func(T) error) error {
	var taken atomic.Int64
	waits := make([]func() error, min(len(items), parallelCalls))
	for i := range waits {
		waits[i] = job.StartIO(func() error {
			for {
				next := int(taken.Add(1) - 1)
				if next >= len(items) {
					return nil
				}
				if err := work(items[next]); err != nil {
					taken.Store(int64(len(items)))
					return err
				}
			}
		})
	}
	return WaitForAll(waits)
}

// WaitForAll waits for calls that [exec.Job.StartIO] started, and returns the first error.
func WaitForAll(waits []func() error) (first error) {
	for _, wait := range waits {
		err := wait()
		if first == nil {
			first = err
		}
	}
	return first
}
