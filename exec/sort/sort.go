// Package sort orders rows of any number, on all cores and within the memory budget.
//
// It is a sample sort, with no merging. Rows wait in a [shuffle.Store]. What is too large for one worker's share of
// memory is range-partitioned by sampled keys, called cuts, into a further store, until every piece is small enough
// for a radix sort. A key that many rows share gets a piece to itself, which is in order already. Rows with equal
// keys keep the order that they had in the store.
//
// Names that docs/engine-operators.md and the examples do not show may change in any release.
package sort

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel/sortkey"
)

// Key is a column to sort by, given by its position.
type Key struct {
	Column                 int
	Descending, NullsFirst bool
}

func ordersOf(keys []Key) []sortkey.Order {
	return list.Map(keys, func(k Key) sortkey.Order {
		return sortkey.Order{Descending: k.Descending, NullsFirst: k.NullsFirst}
	})
}

// flatKeys returns, in columns, the batch's keys as flat vectors.
func flatKeys(columns []*vector.Vector, batch *vector.Batch, keys []Key) []*vector.Vector {
	columns = columns[:0]
	for _, key := range keys {
		columns = append(columns, batch.Columns[key.Column].Flat())
	}
	return columns
}

// Sort says how to order the rows of a store.
type Sort struct {
	Keys []Key
	// Grouped keeps all rows that are equal in the first GroupKeys keys in one morsel, as a window needs them.
	Grouped   bool
	GroupKeys int
	// Owns promises that nothing else reads the store, so that the rows that the sort moves out of it are freed.
	Owns bool
}

// Partitions returns a source of the partitions of a sealed store, each in order. It may run stages to prepare it.
func (s Sort) Partitions(job *exec.Job, store *shuffle.Store) (*Sorted, error) {
	runs := make([]shuffle.Morsel, len(store.Sizes()))
	for partition := range runs {
		runs[partition] = shuffle.Morsel{Partition: partition, Slices: []shuffle.Slice{store.Whole(partition)}}
	}
	return s.Runs(job, store, runs)
}

// Runs is like Partitions, and sorts the rows of each of the runs apart from the others.
func (s Sort) Runs(job *exec.Job, store *shuffle.Store, runs []shuffle.Morsel) (*Sorted, error) {
	var pieces []piece
	for _, run := range runs {
		if p := (piece{Morsel: run, store: store}); p.size().Rows > 0 {
			pieces = append(pieces, p)
		}
	}
	pieces, err := newDivider(s, job, store, pieces).divide()
	return &Sorted{keys: s.Keys, morsels: s.morselsOf(pieces)}, err
}

// piece is rows that sort after those of the piece before it in their run.
type piece struct {
	shuffle.Morsel
	store *shuffle.Store
	// tied is the number of leading keys in which all of the rows are known to be equal.
	tied int
	// continues marks a piece whose rows are of the same group as those of the piece before it.
	continues bool
}

func (p piece) size() shuffle.Size { return p.store.SizeOf(p.Slices...) }

// streamedBytes is the size of a morsel of rows that are only passed on.
const streamedBytes = 8 << 20

// stream returns the piece's rows as morsels, in their stored order.
func (p piece) stream() (morsels []shuffle.Morsel) {
	for _, slice := range p.Slices {
		size := p.store.SizeOf(slice)
		for _, part := range slice.Cut(1 + size.Bytes/streamedBytes) {
			morsels = append(morsels, shuffle.Morsel{Partition: p.Partition, Slices: []shuffle.Slice{part}})
		}
	}
	return morsels
}

func (s Sort) morselsOf(pieces []piece) (morsels [][]piece) {
	for _, p := range pieces {
		switch {
		case p.continues:
			morsels[len(morsels)-1] = append(morsels[len(morsels)-1], p)
		case p.tied == len(s.Keys) && !s.Grouped:
			for i, part := range p.stream() {
				morsels = append(morsels, []piece{{Morsel: part, store: p.store, tied: p.tied, continues: i > 0}})
			}
		default:
			morsels = append(morsels, []piece{p})
		}
	}
	return morsels
}

// Sorted is a source of rows in order. It may be read more than once, until its stores are told otherwise.
type Sorted struct {
	keys    []Key
	morsels [][]piece
}

// Stores returns those that hold the rows. They are closed when the job ends at the latest.
func (s *Sorted) Stores() (stores []*shuffle.Store) {
	for _, p := range slices.Concat(s.morsels...) {
		if !slices.Contains(stores, p.store) {
			stores = append(stores, p.store)
		}
	}
	return stores
}

// Sizes returns how much each morsel holds.
func (s *Sorted) Sizes() []shuffle.Size {
	return list.Map(s.morsels, func(pieces []piece) (size shuffle.Size) {
		for _, p := range pieces {
			size = size.Plus(p.size())
		}
		return size
	})
}

// Renumber puts each morsel in the given partition, or in that of the morsel before it if they share a key. The numbers
// must not fall. Those that are left unused are closed up, and the count of the others is returned.
func (s *Sorted) Renumber(numbers []int) (count int) {
	last := -1
	for i, pieces := range s.morsels {
		if numbers[i] != last && !pieces[0].continues {
			last = numbers[i]
			count++
		}
		pieces[0].Partition = count - 1
	}
	return count
}

// Morsels implements [exec.Source].
func (s *Sorted) Morsels() []int {
	return list.Map(s.morsels, func(pieces []piece) int { return pieces[0].Partition })
}

// Open implements [exec.Source].
func (s *Sorted) Open(w *exec.Worker) (exec.Reader, error) {
	scope := w.Memory.Child("the sort")
	columnTypes := s.morsels[0][0].store.Types()
	return &reader{
		Sorted: s, worker: w, readers: map[*shuffle.Store]*shuffle.Reader{},
		rows: vector.NewBatchBuilder(scope, columnTypes), sorter: sortkey.NewSorter(scope, ordersOf(s.keys)),
		out: gatherer{out: vector.NewBatch(columnTypes)},
	}, nil
}

type reader struct {
	*Sorted
	worker  *exec.Worker
	readers map[*shuffle.Store]*shuffle.Reader
	rows    *vector.BatchBuilder
	sorter  *sortkey.Sorter
	columns []*vector.Vector
	out     gatherer
}

func (r *reader) Read(morsel int, out exec.Consumer) error {
	for _, p := range r.morsels[morsel] {
		if r.readers[p.store] == nil {
			r.readers[p.store] = p.store.NewReader(r.worker.Memory)
		}
		if err := r.readPiece(p, r.readers[p.store], out); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readPiece(p piece, stored *shuffle.Reader, out exec.Consumer) error {
	if p.tied == len(r.keys) {
		return stored.Read(out, p.Slices...)
	}
	if err := r.load(stored, p.Slices); err != nil {
		return err
	}
	r.columns = flatKeys(r.columns, r.rows.Batch(), r.keys)
	order, err := r.sorter.Sort(r.columns, r.rows.Len())
	if err != nil {
		return err
	}
	return r.out.push(out, r.rows, order, r.worker.Job.Settings.BatchRows)
}

func (r *reader) load(stored *shuffle.Reader, parts []shuffle.Slice) error {
	defer stored.Release()
	r.rows.Reset()
	for _, slice := range parts {
		stored.Start(slice)
		for {
			batch, err := stored.Next()
			if err != nil {
				return err
			}
			if batch == nil {
				break
			}
			if err := r.rows.Append(batch); err != nil {
				return err
			}
		}
	}
	return r.worker.Err()
}

// gatherer passes on chosen rows of flat batches.
type gatherer struct {
	out    *vector.Batch
	cutter vector.Cutter
}

// push gives out the given rows of src.
func (g *gatherer) push(out exec.Consumer, src *vector.BatchBuilder, rows []int32, batchRows int) error {
	var measured []*vector.Vector
	if src.Size() > vector.BatchBytes {
		measured = g.out.Columns
	}
	for rows := range slices.Chunk(rows, batchRows) {
		for i, column := range g.out.Columns {
			column.Gather(src.Batch().Columns[i], rows)
		}
		g.out.Len = len(rows)
		if err := g.cutter.Cut(g.out, measured, out.Push); err != nil {
			return err
		}
	}
	return nil
}
