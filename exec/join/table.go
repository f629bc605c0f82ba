package join

import (
	"slices"
	"sync/atomic"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/hashtable"
)

// table is rows of the build side, ready to be probed.
type table struct {
	side, rows int
	// columns are flat, and nil where nothing reads them.
	columns []*vector.Vector
	// keys are those of the columns that must be compared, and nil if hashes decide.
	keys []*vector.Vector
	// wide is set if a value may be over narrowBytes.
	wide atomic.Bool

	// A table is searched through its index, or else by merging with its sorted hashes.
	index  hashtable.Index
	sorted []int64
	// repeats holds the rows of each hash that has several, side by side.
	repeats []int32
	unique  bool
	// colliding is set if two different keys have one hash.
	colliding atomic.Bool

	// marks says which rows have matched, if the side's [Keep] needs to know.
	marks marks

	conditions conditionIndexes
}

// stored returns the positions of the columns that a table of the side holds.
func (s *Spec) stored(job *exec.Job, side int) (positions []int) {
	for _, column := range slices.Concat(s.Output, s.tested()) {
		if from, position := s.locate(column); from == side {
			positions = append(positions, position)
		}
	}
	if !s.keyReader(job, side).exact {
		positions = append(positions, s.Sides[side].Keys...)
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// TableBytes returns about how much memory a table of so much of a side takes.
func (s Spec) TableBytes(side int, size shuffle.Size) int64 {
	bytes := size.Bytes + hashtable.IndexBytes(size.Rows) + s.conditionBytes(side, size)
	for _, t := range s.Sides[side].types() {
		if t.IsNested() {
			bytes += 3 * size.Bytes / int64(len(s.Sides[side].Columns)) // it grows by doubling
		}
		if !vector.LayoutOf(t).IsFixed() {
			bytes += 12 * size.Rows
		}
	}
	return bytes
}

func (t *table) noteKeys(keys *keyReader) {
	t.keys = t.keys[:0]
	if !keys.exact {
		for _, position := range keys.positions {
			t.keys = append(t.keys, t.columns[position])
		}
	}
}

// noteWidth looks at values that join the table.
func (t *table) noteWidth(values *vector.Vector) {
	if !t.wide.Load() && mayBeLong(values) {
		t.wide.Store(true)
	}
}

// findCollisions looks through rows in which those of one hash are side by side. The hashes are of rows from first on.
func (t *table) findCollisions(rows []int32, hashes []uint64, first int) {
	var before, after [vector.BatchRows]int32
	var different [vector.BatchRows]bool
	for i := 1; i < len(rows) && len(t.keys) > 0 && !t.colliding.Load(); {
		n := 0
		for ; i < len(rows) && n < len(before); i++ {
			before[n], after[n] = rows[i-1], rows[i]
			n += vector.Bit(hashes[int(rows[i-1])-first] == hashes[int(rows[i])-first])
		}
		for _, key := range t.keys {
			kernel.MarkDifferent(different[:n], key, before[:n], key, after[:n])
		}
		if slices.Contains(different[:n], true) {
			t.colliding.Store(true)
		}
	}
}

// hashList gathers the hashes of the rows of a table, or of one of its regions.
type hashList struct {
	scope  *memory.Scope
	hashes []uint64
	// unmatchable marks the rows that cannot match.
	unmatchable []bool
}

func (h *hashList) add(hashes []uint64, unmatchable []bool) (err error) {
	first := len(h.hashes)
	if h.hashes, err = memory.Resize(h.scope, h.hashes, first+len(hashes)); err != nil {
		return err
	}
	if h.unmatchable, err = memory.Resize(h.scope, h.unmatchable, len(h.hashes)); err != nil {
		return err
	}
	copy(h.hashes[first:], hashes)
	clear(h.unmatchable[first+copy(h.unmatchable[first:], unmatchable):])
	return nil
}

func (h *hashList) reset() { h.hashes, h.unmatchable = h.hashes[:0], h.unmatchable[:0] }
