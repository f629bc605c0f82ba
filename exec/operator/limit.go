package operator

import (
	"sync/atomic"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/types"
)

// Limit skips some rows and keeps the next, in the order of the stage's morsels. It serves one run of one stage.
type Limit struct {
	columnTypes []types.Type
	turns       exec.Turns
	// Only the morsel whose turn it is changes these.
	skip, keep int64
	full       atomic.Bool
}

// NewLimit returns an operator that skips offset rows and keeps count.
func NewLimit(columnTypes []types.Type, offset, count int64) *Limit {
	l := &Limit{columnTypes: columnTypes, skip: offset, keep: count}
	l.full.Store(count == 0)
	return l
}

// Open implements [exec.Operator].
func (l *Limit) Open(w *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	return &limiter{Limit: l, worker: w, next: next, kept: vector.NewBatch(l.columnTypes)}, nil
}

type limiter struct {
	*Limit
	worker *exec.Worker
	next   exec.Consumer
	kept   *vector.Batch
	rows   []int32
}

func (l *limiter) Push(batch *vector.Batch) error {
	if l.full.Load() {
		return exec.ErrEnough
	}
	if err := l.turns.Wait(l.worker); err != nil {
		return err
	}
	skipped := min(l.skip, int64(batch.Len))
	kept := min(l.keep, int64(batch.Len)-skipped)
	l.skip, l.keep = l.skip-skipped, l.keep-kept
	if int(kept) < batch.Len {
		l.rows = vector.Sequence(l.rows, int(skipped), int(kept))
		l.kept.Select(batch, l.rows)
		batch = l.kept
	}
	if err := l.next.Push(batch); err != nil || l.keep > 0 {
		return err
	}
	l.full.Store(true)
	return exec.ErrEnough
}

func (l *limiter) Flush() error { return l.turns.Pass(l.worker) }
