package memory

import "runtime/debug"

// BoundGoHeap has Go collect garbage before its heap and the pool's mapped memory together pass 1.25 times the budget,
// where it would let the heap double. This sets a limit of the whole process.
func (p *Pool) BoundGoHeap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.goLimit = -1
	p.followMapped()
}

// followMapped gives Go's heap what the mapped memory leaves. Each change stops the world, so it goes in steps.
func (p *Pool) followMapped() {
	if p.goLimit == 0 {
		return
	}
	// The runtime and a plan need a few MiB whatever the budget.
	const steps, leastBudget = 16, 128 << 20
	budget := max(p.limit, leastBudget)
	limit := budget/4 + max(budget-p.heap.mapped, 0)
	if p.goLimit < 0 || limit < p.goLimit || limit > p.goLimit+2*budget/steps {
		p.goLimit = limit - budget/steps
		debug.SetMemoryLimit(p.goLimit)
	}
}
