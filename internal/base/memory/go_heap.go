package memory

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// goHeap is what a pool knows of Go's heap, if it bounds that.
type goHeap struct {
	isBounded bool
	// limit is the memory limit that Go was last given, and live the bytes that its last collection found.
	limit, live int64
}

// BoundGoHeap has Go collect garbage before its heap and the pool's mapped memory together outgrow the budget,
// where it would let the heap double. This sets a limit of the whole process, until release is called.
func (p *Pool) BoundGoHeap() (release func()) {
	p.mu.Lock()
	before := debug.SetMemoryLimit(-1)
	p.goHeap = goHeap{isBounded: before == math.MaxInt64, limit: before} // the user's own limit stands
	p.mu.Unlock()
	p.noteCollection()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.goHeap = goHeap{}
		debug.SetMemoryLimit(before)
	}
}

// noteCollection reads what is live, and has itself called again after the next collection.
func (p *Pool) noteCollection() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.goHeap.isBounded {
		p.goHeap.live = int64(live[0].Value.Uint64())
		p.limitGoHeap()
		runtime.AddCleanup(new([32]byte), (*Pool).noteCollection, p)
	}
}

// limitGoHeap gives Go's heap what the mapped memory leaves. Each change stops the world, so it goes in steps.
func (p *Pool) limitGoHeap() {
	if !p.goHeap.isBounded {
		return
	}
	const steps, leastBudget, runtimeBytes = 16, 128 << 20, 16 << 20
	budget := max(p.limit, leastBudget)
	step := budget / steps
	// Below what is live, Go would do little but collect.
	limit := max(budget/8+max(budget-p.heap.mapped, 0), p.goHeap.live+p.goHeap.live/4+runtimeBytes+step)
	if limit < p.goHeap.limit || limit > p.goHeap.limit+2*step {
		p.goHeap.limit = limit - step
		debug.SetMemoryLimit(p.goHeap.limit)
	}
}

// uncounted returns how much of the budget to leave to what is live in Go's heap and that nobody has reserved, such as
// a plan and the vectors of thousands of columns. A little of that is expected, and the collector needs room beside it.
func (p *Pool) uncounted() int64 {
	const expected = 12 << 20
	reserved := p.used - p.heap.taken
	return min(max(p.goHeap.live-reserved-expected, 0)*5/4, p.limit/2)
}
