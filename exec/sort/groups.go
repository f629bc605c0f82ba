package sort

import (
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/kernel"
)

// Compare orders row i of some flat columns and row j of others, of the same types, as an ascending sort does. Nulls
// come first, and equal each other.
func Compare(a []*vector.Vector, i int, b []*vector.Vector, j int) int {
	return kernel.CompareRows(a, i, b, j)
}

// Groups finds where the key changes in sorted rows, from batch to batch. It serves one worker.
type Groups struct {
	// Keys are the positions of the columns that make a group.
	Keys []int

	// last has the keys of the last row so far, unless that is still to come.
	last         []*vector.Builder
	hasLast      bool
	differs      []bool
	rows, starts []int32
}

// Starts returns the rows of the next batch that start a group. They are valid until the next call.
func (g *Groups) Starts(batch *vector.Batch) ([]int32, error) {
	n := batch.Len
	if n == 0 {
		return nil, nil
	}
	g.differs = vector.Sized(g.differs, n)
	clear(g.differs)
	g.differs[0] = !g.hasLast
	if len(g.rows) < n {
		g.rows = vector.Sequence(g.rows, 0, n)
	}
	for i, position := range g.Keys {
		key := batch.Columns[position].Flat()
		if i == len(g.last) {
			g.last = append(g.last, vector.NewBuilder(nil, key.Type))
		}
		kernel.MarkDifferent(g.differs[1:], key, g.rows[1:n], key, g.rows[:n-1])
		g.differs[0] = g.differs[0] || kernel.Compare(key, 0, g.last[i].Vector(), 0) != 0
		g.last[i].Reset()
		if err := g.last[i].AppendRows(key, g.rows[n-1:n]); err != nil {
			return nil, err
		}
	}
	g.hasLast = true
	g.starts = vector.Where(g.starts, g.differs, true)
	return g.starts, nil
}

// Reset makes the next row start a group. Call it at the end of each morsel.
func (g *Groups) Reset() { g.hasLast = false }
