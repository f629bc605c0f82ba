// Package mergesort orders rows of any number within one task, for an operator that meets too many while it runs.
// Package sort is quicker, but runs stages, which a task cannot.
//
// It is an external merge sort. Rows are sorted in runs that fit the worker's share of the budget, and the runs wait in
// a [shuffle.Store]. They are merged a batch at a time: no row to come sorts before the least of the last keys that
// the runs have at hand, so the rows up to that key are gathered and sorted once more. Rows with equal keys keep their
// order.
//
// This package is the engine's own, and its names may change in any release.
package mergesort

import (
	"slices"
	"sort"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

const (
	largestRun = 64 << 20
	forcedRun  = 4 << 10
	// readerBytes is what the reader of a run holds, unless a row is larger.
	readerBytes = 256 << 10
)

// Sorter takes rows, and then gives them in order as often as it is asked.
type Sorter struct {
	worker      *exec.Worker
	scope       *memory.Scope
	columnTypes []types.Type
	firstKey    int
	orders      []sortkey.Order
	runBytes    int
	widestRow   int

	// rows are those that are in no run yet, or that a merge has gathered.
	rows     *vector.BatchBuilder
	sorter   *sortkey.Sorter
	rowScope *memory.Scope
	out      *vector.Batch
	cutter   vector.Cutter

	// runs is nil while all rows fit in memory.
	runs   *runs
	sealed bool
}

// New returns a sorter by the columns from firstKey on, one for each of the orders. It must be closed.
func New(w *exec.Worker, columnTypes []types.Type, firstKey int, orders []sortkey.Order) *Sorter {
	s := &Sorter{
		worker: w, scope: w.Memory.Child("a sort within a task"), columnTypes: columnTypes,
		firstKey: firstKey, orders: orders, out: vector.NewBatch(columnTypes),
		runBytes: int(min(max(w.Job.Budget()/int64(16*w.Job.Threads()), readerBytes), largestRun)),
	}
	if w.Job.Settings.ForceSpill {
		s.runBytes = forcedRun
	}
	s.releaseRows()
	return s
}

// Close frees the sorter's memory and disk.
func (s *Sorter) Close() {
	if s.runs != nil {
		s.runs.store.Close()
	}
	s.scope.Close()
}

func (s *Sorter) releaseRows() {
	s.rowScope.Close()
	s.rowScope = s.scope.Child("a sort within a task")
	s.rows, s.sorter = vector.NewBatchBuilder(s.rowScope, s.columnTypes), sortkey.NewSorter(s.rowScope, s.orders)
}

func (s *Sorter) keysOf(batch *vector.Batch) []*vector.Vector {
	return batch.Columns[s.firstKey:][:len(s.orders)]
}

// Push adds rows. It must not be called after Read.
func (s *Sorter) Push(batch *vector.Batch) error {
	if vector.SizeOf(batch.Columns, 0, batch.Len, readerBytes) > readerBytes {
		for row := range batch.Len {
			s.widestRow = max(s.widestRow, vector.RowSize(batch.Columns, row))
		}
	}
	if err := s.rows.Append(batch); err != nil || s.rows.Size()+sortkey.BytesPerRow*s.rows.Len() < s.runBytes {
		return err
	}
	return s.writeRun()
}

func (s *Sorter) writeRun() error {
	if s.runs == nil {
		s.runs = s.newRuns()
	}
	defer s.rows.Reset()
	return s.runs.add(s.readRows)
}

// readRows gives the rows in memory, in order.
func (s *Sorter) readRows(visit func(*vector.Batch) error) error {
	if s.rows.Len() == 0 {
		return nil
	}
	rows := s.rows.Batch()
	order, err := s.sorter.Sort(s.keysOf(rows), rows.Len)
	if err != nil {
		return err
	}
	for chosen := range slices.Chunk(order, s.worker.Job.Settings.BatchRows) {
		for i, column := range s.out.Columns {
			column.Gather(rows.Columns[i], chosen)
		}
		s.out.Len = len(chosen)
		if err := s.cutter.Cut(s.out, s.out.Columns, visit); err != nil {
			return err
		}
	}
	return s.worker.Err()
}

// Read gives all rows in order, as flat batches.
func (s *Sorter) Read(visit func(*vector.Batch) error) error {
	if s.runs == nil {
		return s.readRows(visit)
	}
	if !s.sealed {
		s.sealed = true
		if err := s.seal(); err != nil {
			return err
		}
	}
	return s.merge(s.runs.store, s.runs.slices, visit)
}

// Sorting returns Read for the rows that a scan gives. It calls that only when the rows are first read.
func (s *Sorter) Sorting(scan func(func(*vector.Batch) error) error) func(func(*vector.Batch) error) error {
	fill := sync.OnceValue(func() error { return scan(s.Push) })
	return func(visit func(*vector.Batch) error) error {
		if err := fill(); err != nil {
			return err
		}
		return s.Read(visit)
	}
}

// seal writes the last run, and merges neighbours until the readers of all runs fit in memory.
func (s *Sorter) seal() error {
	if err := s.writeRun(); err != nil {
		return err
	}
	s.releaseRows()
	fanIn := max(2, 4*s.runBytes/(readerBytes+3*s.widestRow))
	for {
		if err := s.runs.seal(); err != nil || len(s.runs.slices) <= fanIn {
			return err
		}
		if err := s.mergeNeighbours(fanIn); err != nil {
			return err
		}
	}
}

func (s *Sorter) mergeNeighbours(fanIn int) error {
	short := s.runs
	defer short.store.Close()
	short.store.ReadOnce()
	s.runs = s.newRuns()
	for neighbours := range slices.Chunk(short.slices, fanIn) {
		err := s.runs.add(func(write func(*vector.Batch) error) error { return s.merge(short.store, neighbours, write) })
		if err != nil {
			return err
		}
	}
	return nil
}

// runs are sorted slices of a store's one partition.
type runs struct {
	store  *shuffle.Store
	writer *shuffle.Writer
	slices []shuffle.Slice
	rows   int64
}

func (s *Sorter) newRuns() *runs {
	options := shuffle.Options{Purpose: "a sort within a task", Unordered: true, Owner: s.scope}
	store := shuffle.New(s.worker.Job, s.columnTypes, 1, options)
	return &runs{store: store, writer: store.NewWriter(nil)}
}

// add makes a run of the rows that read gives.
func (r *runs) add(read func(write func(*vector.Batch) error) error) error {
	from := r.rows
	err := read(func(batch *vector.Batch) error {
		r.rows += int64(batch.Len)
		return r.writer.WriteTo(batch, 0)
	})
	if r.rows > from {
		r.slices = append(r.slices, shuffle.Slice{From: from, To: r.rows})
	}
	return err
}

func (r *runs) seal() error {
	err := r.writer.Finish()
	r.store.Seal()
	return err
}

// head is the next rows of a run: those of its batch from row on.
type head struct {
	reader *shuffle.Reader
	batch  *vector.Batch
	row    int
}

func (s *Sorter) merge(store *shuffle.Store, runs []shuffle.Slice, visit func(*vector.Batch) error) (err error) {
	scope := s.scope.Child("a sort within a task")
	defer scope.Close()
	heads := make([]*head, len(runs))
	for i, run := range runs {
		heads[i] = &head{reader: store.NewReader(scope), batch: &vector.Batch{}}
		heads[i].reader.Start(run)
		defer heads[i].reader.Release()
	}
	for {
		for _, h := range heads {
			if h.row < h.batch.Len {
				continue
			}
			h.row = 0
			if h.batch, err = h.reader.Next(); err != nil {
				return err
			}
		}
		if heads = slices.DeleteFunc(heads, func(h *head) bool { return h.batch == nil }); len(heads) == 0 {
			return nil
		}
		if err := s.gatherFirst(heads); err != nil {
			return err
		}
		if err := s.readRows(visit); err != nil {
			return err
		}
	}
}

// gatherFirst moves the rows that come before all unread ones from the heads into memory.
func (s *Sorter) gatherFirst(heads []*head) error {
	least := 0
	compare := func(h *head, row int) int {
		bound := heads[least].batch
		return sortkey.Compare(s.orders, s.keysOf(h.batch), row, s.keysOf(bound), bound.Len-1)
	}
	for i, h := range heads {
		if compare(h, h.batch.Len-1) < 0 {
			least = i
		}
	}
	s.rows.Reset()
	for i, h := range heads {
		// Rows that tie with the bound must wait if their run is later than its own, which may have more of them.
		waits := func(row int) bool { return compare(h, row) >= vector.Bit(i <= least) }
		if waits(h.row) {
			continue
		}
		end := h.row + sort.Search(h.batch.Len-h.row, func(k int) bool { return waits(h.row + k) })
		s.out.View(h.batch, h.row, end)
		h.row = end
		if err := s.rows.Append(s.out); err != nil {
			return err
		}
	}
	return nil
}
