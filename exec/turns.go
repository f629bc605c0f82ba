package exec

import "sync"

// Turns lets the morsels of a stage do something one at a time and in order, while the rest of their work overlaps.
// Every morsel that reaches the consumer must call Pass, from its Flush. The zero Turns is ready for use.
//
// Workers take morsels in order, so the one whose turn it is is always running, and waiting cannot deadlock.
type Turns struct {
	mu      sync.Mutex
	passed  int // the morsel after the last one to pass
	changed chan struct{}
}

// Mine reports whether it is the turn of the worker's morsel.
func (t *Turns) Mine(w *Worker) bool { return t.watch(w) == nil }

// watch returns nil if it is w's turn, and otherwise a channel that is closed when a turn passes.
func (t *Turns) watch(w *Worker) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.passed > w.previous {
		return nil
	}
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	return t.changed
}

// Wait returns when it is the turn of the worker's morsel, or the stage has failed.
func (t *Turns) Wait(w *Worker) error {
	if t.Mine(w) {
		return nil
	}
	return w.Block(func() error {
		for changed := t.watch(w); changed != nil; changed = t.watch(w) {
			select {
			case <-changed:
			case <-w.Context().Done():
				return w.Err()
			}
		}
		return nil
	})
}

// Pass waits for the turn of the worker's morsel, and ends it.
func (t *Turns) Pass(w *Worker) error {
	if err := t.Wait(w); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.passed = w.Morsel + 1
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
	return nil
}
