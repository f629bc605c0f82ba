package join

import (
	"slices"
	"sort"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// A sort-merge join shuffles as a shuffle-hash join does. Each cell then sorts both of its parts, and walks them side
// by side in place of a hash table. Sorting costs more than hashing, so the planner never picks it: it is there for
// scripts that ask for it by a hint, and to compare the others with.

// merger sorts both sides of a cell, for one worker. They are sorted by the hash of their keys, which brings equal
// keys together as well as any order does, and makes every key one word.
type merger struct {
	scope  *memory.Scope
	limit  int64
	sorter *sortkey.Sorter
	words  *vector.Vector
}

func newMerger(scope *memory.Scope, limit int64) *merger {
	sorter := sortkey.NewSorter(scope, []sortkey.Order{{}})
	return &merger{scope: scope, limit: limit, sorter: sorter, words: vector.New(types.Long)}
}

func (m *merger) order(hashes []uint64) ([]int32, error) {
	vector.Wrap(m.words, hashes, nil)
	return m.sorter.Sort([]*vector.Vector{m.words}, len(hashes))
}

func (m *merger) sortTable(c *chunk) error {
	order, err := m.order(c.hashes.hashes)
	if err != nil {
		return err
	}
	if c.sorted, err = memory.Scratch(c.scope, c.sorted, c.rows+1); err != nil {
		return err
	}
	if c.repeats, err = memory.Scratch(c.scope, c.repeats, c.rows); err != nil {
		return err
	}
	c.sorted, c.repeats = c.sorted[:0], c.repeats[:0]
	for _, row := range order {
		if !c.hashes.unmatchable[row] {
			c.sorted = append(c.sorted, int64(c.hashes.hashes[row]))
			c.repeats = append(c.repeats, row)
		}
	}
	c.findCollisions(c.repeats, c.hashes.hashes, 0)
	return nil
}

// probe sorts the input in runs that fit, and merges each with the table. The rest is as in [prober.inOrder].
func (m *merger) probe(p *prober, t *table, in input, seen *marks, own, isLast bool) error {
	scope := m.scope.Child("the join's sorted rows")
	columnTypes := p.spec.Sides[p.side].types()
	defer scope.Close()
	run := vector.NewBatchBuilder(scope, columnTypes)
	hashes := hashList{scope: scope}
	sorted := vector.NewBatch(columnTypes)
	var first int64
	var cutter vector.Cutter
	flush := func() error {
		order, err := m.order(hashes.hashes)
		if err == nil && seen != nil && own {
			err = seen.grow(first + int64(run.Len()))
		}
		if err != nil {
			return err
		}
		for rows := range slices.Chunk(order, p.worker.Job.Settings.BatchRows) {
			sorted.Select(run.Batch(), rows)
			err := cutter.Cut(sorted, sorted.Columns, func(piece *vector.Batch) error {
				at := place{first, rows[:piece.Len]}
				rows = rows[piece.Len:]
				return p.joinSome(t, piece, seen, at, isLast)
			})
			if err != nil {
				return err
			}
		}
		first += int64(run.Len())
		run.Reset()
		hashes.reset()
		return p.worker.Err()
	}
	err := in.read(exec.PushFunc(func(batch *vector.Batch) error {
		if err := run.Append(batch); err != nil {
			return err
		}
		if err := hashes.add(p.keys.read(batch)); err != nil || int64(run.Size()+run.Len()*sortkey.BytesPerRow) < m.limit {
			return err
		}
		return flush()
	}))
	if err != nil {
		return err
	}
	return flush()
}

// merge finds hashes that are in ascending order among the table's.
func merge(t *table, hashes []uint64, matches []hashtable.Match) {
	from, to := 0, 0
	for i, hash := range hashes {
		if i == 0 || hash != hashes[i-1] {
			from = gallop(t.sorted, to, func(h int64) bool { return h >= int64(hash) })
			to = gallop(t.sorted, from, func(h int64) bool { return h > int64(hash) })
		}
		matches[i] = hashtable.Match{Start: int32(from), Count: int32(to - from)}
		if to-from == 1 {
			matches[i].Start = t.repeats[from]
		}
	}
}

// gallop returns the first place from from on where reached holds, in time that grows with the log of the distance.
func gallop(sorted []int64, from int, reached func(int64) bool) int {
	step := 1
	for ; from+step <= len(sorted) && !reached(sorted[from+step-1]); step *= 2 {
		from += step
	}
	return from + sort.Search(min(step-1, len(sorted)-from), func(i int) bool { return reached(sorted[from+i]) })
}
