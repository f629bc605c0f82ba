package optimizer

import "github.com/keel/keel/plan"

// Costs, where a lookup of one row in a hash table costs 1.
const (
	// indexCost is the cost of putting a row in a hash table, or of sorting it.
	indexCost = 4
	// These are for each byte: to decode it from a file, to hold it for a shared part, and to read it again.
	scanCost, holdCost, rereadCost = 1.0 / 8, 1.0 / 16, 1.0 / 32
	// spillFactor is how much more it costs to hold rows that take over a quarter of the memory, and so may spill.
	spillFactor = 8
)

// worthwhile is the share of the written plan's cost that another must undercut. Estimates are too rough for more.
const worthwhile = 0.9

// cost guesses the work of running an optimized plan.
func (o Optimizer) cost(root plan.Node) float64 {
	m := &meter{memory: float64(o.Settings.MemoryLimit), held: map[int]bool{}}
	estimator{Optimizer: o, meter: m}.estimate(root)
	return m.total
}

// meter adds up the costs of a plan's steps while they are estimated.
type meter struct {
	total, memory float64
	// inputs describes the inputs, so far, of the step that is being estimated.
	inputs []estimate
	// held has the numbers of the shared parts that are paid for.
	held map[int]bool
}

// charge estimates a step by a function that calls charge again for each input, and adds the step's cost.
func (m *meter) charge(node plan.Node, step func(plan.Node) estimate) estimate {
	siblings, before := m.inputs, m.total
	m.inputs = nil
	e := step(node)
	switch n := node.(type) {
	case plan.Scan:
		read := e
		if n.Estimate != nil {
			read.rows = float64(n.Estimate.Unskipped)
		}
		m.total += scanCost * read.bytesOf(n.Columns)
	case plan.Join:
		left, right := m.inputs[0], m.inputs[1]
		// All pairs with equal keys are made, even those that the condition then drops.
		n.Condition = nil
		m.total += max(left.rows, right.rows) + indexCost*min(left.rows, right.rows) + joined(n, left, right).rows
	case plan.Aggregate:
		m.total += m.inputs[0].rows + indexCost*e.rows
	case plan.Sort, plan.Window:
		m.total += indexCost * e.rows
	case plan.Shared:
		bytes := e.bytesOf(n.Output())
		if bytes > m.memory/4 {
			bytes *= spillFactor
		}
		if m.held[n.Number] {
			m.total = before
		} else {
			m.total += holdCost * bytes
		}
		m.held[n.Number] = true
		m.total += rereadCost * bytes
	}
	siblings = append(siblings, e)
	m.inputs = siblings
	return e
}
