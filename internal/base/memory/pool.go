// Package memory keeps an engine within its budget.
//
// Go's heap grows to twice what is live and returns memory late, so it cannot keep a bound on the process's size.
// Large buffers therefore come from mapped memory, which the collector neither scans nor counts. They must hold no
// pointers into Go's heap.
//
// A [Pool] is the budget. All memory is taken through a [Scope], and closing a scope frees all that it still holds,
// so an error path needs no clean-up of its own.
package memory

import (
	"fmt"
	"slices"
	"sync"

	"github.com/keel/keel/internal/base/fault"
)

// ClassOverBudget is the error class of a request that the budget cannot meet.
const ClassOverBudget = "UNABLE_TO_ACQUIRE_MEMORY"

// Spiller holds memory that it can move to disk.
type Spiller interface {
	// Spill frees about want bytes if it can, and returns how many it freed. It is called from whichever goroutine
	// ran short, so it must not take memory from the pool, nor wait for a goroutine that may be doing so.
	Spill(want int64) (freed int64, err error)
}

// Pool is one budget, shared by all queries of an engine. It is safe for concurrent use.
type Pool struct {
	limit int64

	mu       sync.Mutex
	used     int64
	peak     int64
	heap     mappedHeap
	spillers []Spiller
	goHeap   goHeap
}

// NewPool returns a budget of limit bytes.
func NewPool(limit int64) *Pool { return &Pool{limit: limit} }

// Limit returns the budget in bytes.
func (p *Pool) Limit() int64 { return p.limit }

// Used returns the bytes that are taken now.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// Peak returns the most bytes that were ever taken at once.
func (p *Pool) Peak() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// Trim returns idle buffers to the operating system.
func (p *Pool) Trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heap.trim(0)
}

// AddSpiller lets the pool ask s for memory when it runs short, until remove is called.
func (p *Pool) AddSpiller(s Spiller) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spillers = append(p.spillers, s)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.spillers = slices.DeleteFunc(slices.Clone(p.spillers), func(other Spiller) bool { return other == s })
	}
}

// reserve takes size bytes of the budget, and has spillers make room if it must. It never waits for other users.
func (p *Pool) reserve(size int64, purpose string) error {
	for exhausted := false; ; {
		p.mu.Lock()
		used, comfortable, spillers := p.used, p.comfortable(), p.spillers
		if size <= comfortable-used || exhausted && size <= p.limit-used {
			p.used += size
			p.peak = max(p.peak, p.used)
			p.heap.trim(p.idleAllowance())
			p.limitGoHeap()
			p.mu.Unlock()
			return nil
		}
		p.mu.Unlock()
		if exhausted || size > p.limit {
			return fault.New(ClassOverBudget,
				"the job is over its memory budget of %s: %s needs %s more, and %s is in use. "+
					"Raise the budget with --memory or WithMemoryLimit",
				FormatBytes(p.limit), purpose, FormatBytes(size), FormatBytes(used))
		}
		freed, err := spill(spillers, used+size-comfortable)
		if err != nil {
			return err
		}
		exhausted = freed == 0
	}
}

func spill(spillers []Spiller, want int64) (total int64, err error) {
	// The newest holds what is being written now, and so is read last.
	for _, s := range slices.Backward(spillers) {
		freed, err := s.Spill(want - total)
		if total += freed; err != nil || total >= want {
			return total, err
		}
	}
	return total, nil
}

// maxIdle bounds the buffers kept for reuse, which spare a job the cost of touching fresh pages.
const maxIdle = 64 << 20

func (p *Pool) idleAllowance() int64 { return max(min(maxIdle, p.comfortable()-p.used), 0) }

// comfortable is the use beyond which spilling starts. It leaves room for the slabs that are only partly in use.
func (p *Pool) comfortable() int64 { return p.limit - min(p.limit/10, 32<<20) - p.uncounted() }

func (p *Pool) unreserve(size int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used -= size
}

func (p *Pool) take(size int, purpose string) (block, error) {
	size = sizeClass(size)
	if err := p.reserve(int64(size), purpose); err != nil {
		return block{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	b, err := p.heap.take(size)
	if err != nil {
		p.used -= int64(size)
		return block{}, fault.New(ClassOverBudget, "the system refused %s for %s: %w", FormatBytes(int64(size)), purpose, err)
	}
	p.heap.taken += int64(size)
	p.limitGoHeap()
	return b, nil
}

func (p *Pool) give(b block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used -= int64(len(b.bytes))
	p.heap.taken -= int64(len(b.bytes))
	p.heap.give(b)
	p.heap.trim(p.idleAllowance())
	p.limitGoHeap()
}

// FormatBytes spells a size for people, such as "1.5 GiB".
func FormatBytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	size, unit := float64(n)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %ciB", size, "KMGTPE"[unit])
}
