package shuffle

import (
	"math"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
)

const (
	smallestPage   = 4 << 10
	largestPage    = 256 << 10
	mostPageBlocks = 4 << 10
	// A run aims at blocks of blockBytes, which are worth a read from disk.
	blockBytes = 8 << 10
	blockRows  = 4 * vector.BatchRows
	// Fewer rows than this are gathered with others, rather than handled as a batch of their own.
	fewRows = 128
)

// Drop is the partition of a row that is left out.
const Drop = -1

// Writer adds one worker's rows to a store.
type Writer struct {
	// Divert, if set, is offered each partition's rows of a run of flat columns. It returns those that are to be
	// stored, for which it may reuse the slice.
	Divert func(run *vector.Batch, rows []int32) ([]int32, error)

	store  *Store
	worker *exec.Worker
	scope  *memory.Scope

	// The run: rows that are not in blocks yet, and the partition of each.
	run        *vector.BatchBuilder
	partitions []int32
	runBytes   int
	morsel     int

	order, ends, scratch []int32
	flat                 []*vector.Vector
	encoder              encoder
	page                 *page
	pageNumber           int32
	pageSize             int
	blocks               []block
	nullable             []bool
	written              int64
}

// NewWriter returns a writer for the worker, which is nil between stages.
func (s *Store) NewWriter(w *exec.Worker) *Writer {
	scope := s.scope.Child("a shuffle's buffer")
	share := min(max(s.job.Budget()/int64(16*s.job.Threads()), 256<<10), 32<<20)
	writer := &Writer{
		store:    s,
		worker:   w,
		scope:    scope,
		run:      vector.NewBatchBuilder(scope, s.columnTypes),
		runBytes: min(max(len(s.sizes)*blockBytes, largestPage), int(share)),
		flat:     make([]*vector.Vector, len(s.columnTypes)),
		nullable: make([]bool, len(s.columnTypes)),
		pageSize: smallestPage,
	}
	if s.job.Settings.ForceSpill {
		writer.runBytes = smallestPage
	}
	return writer
}

// Written returns the bytes of the blocks written so far.
func (w *Writer) Written() int64 { return w.written }

// Write adds each row to its partition.
func (w *Writer) Write(batch *vector.Batch, partitions []int32) (err error) {
	w.noteMorsel()
	first := w.run.Len()
	if w.partitions, err = memory.Resize(w.scope, w.partitions, first+batch.Len); err != nil {
		return err
	}
	w.scratch = vector.Sized(w.scratch, batch.Len)
	kept := 0
	for row, partition := range partitions[:batch.Len] {
		w.scratch[kept], w.partitions[first+kept] = int32(row), partition
		kept += vector.Bit(partition >= 0)
	}
	w.partitions = w.partitions[:first+kept]
	if kept == batch.Len {
		err = w.run.Append(batch)
	} else {
		err = w.run.AppendRows(batch, w.scratch[:kept])
	}
	if err != nil || w.run.Size()+8*w.run.Len() < w.runBytes {
		return err
	}
	return w.cut()
}

// WriteTo adds all rows to one partition.
func (w *Writer) WriteTo(batch *vector.Batch, partition int) error {
	w.scratch = vector.Sized(w.scratch, batch.Len)
	if batch.Len < fewRows {
		var partitions [fewRows]int32
		vector.Fill(partitions[:batch.Len], int32(partition))
		return w.Write(batch, partitions[:])
	}
	if err := w.cut(); err != nil {
		return err
	}
	w.noteMorsel()
	for i, column := range batch.Columns {
		w.flat[i] = column.Flat()
	}
	return w.addBlocks(w.flat, vector.Sequence(w.scratch, 0, batch.Len), partition)
}

func (w *Writer) noteMorsel() {
	if w.worker != nil && !w.store.unordered {
		w.morsel = w.worker.Morsel
	}
}

// Flush must be called at the end of each morsel.
func (w *Writer) Flush() error {
	if w.store.unordered {
		return nil
	}
	return w.cut()
}

// Finish hands the rows over to the store, and frees the writer.
func (w *Writer) Finish() (err error) {
	defer w.scope.Close()
	if err := w.cut(); err != nil {
		return err
	}
	if err := w.finishPage(); err != nil {
		return err
	}
	s := w.store
	s.mu.Lock()
	defer s.mu.Unlock()
	vector.Or(s.nullable, w.nullable)
	if len(s.blocks) < len(w.blocks) {
		s.blocks, w.blocks = w.blocks, s.blocks
	}
	s.blocks, err = s.appendBlocks(s.blocks, w.blocks...)
	memory.Free(s.scope, w.blocks)
	w.blocks = nil
	return err
}

// cut sorts the run by partition, with a counting sort, and turns it into blocks.
func (w *Writer) cut() (err error) {
	if w.run.Len() == 0 {
		return nil
	}
	if w.order, err = memory.Scratch(w.scope, w.order, w.run.Len()); err != nil {
		return err
	}
	w.ends = vector.Sized(w.ends, len(w.store.sizes))
	order, ends := w.order, w.ends
	clear(ends)
	for _, partition := range w.partitions {
		ends[partition]++
	}
	from := int32(0)
	for partition, count := range ends {
		ends[partition], from = from, from+count
	}
	for row, partition := range w.partitions {
		order[ends[partition]] = int32(row)
		ends[partition]++
	}
	from = 0
	for partition, to := range ends {
		rows := order[from:to]
		if w.Divert != nil && len(rows) > 0 {
			if rows, err = w.Divert(w.run.Batch(), rows); err != nil {
				return err
			}
		}
		if err := w.addBlocks(w.run.Batch().Columns, rows, partition); err != nil {
			return err
		}
		from = to
	}
	w.run.Reset()
	w.partitions = w.partitions[:0]
	return nil
}

func (w *Writer) addBlocks(columns []*vector.Vector, rows []int32, partition int) (err error) {
	for n := min(len(rows), blockRows); len(rows) > 0; n = min(len(rows), n) {
		size := w.encoder.encodedSize(columns, rows[:n])
		if size > largestPage/4 && n > 1 {
			n = (n + 1) / 2
			continue
		}
		if err := w.makeRoom(size + 1); err != nil {
			return err
		}
		p, first := w.page, len(w.page.bytes)
		p.bytes = w.encoder.encode(p.bytes, columns, rows[:n])
		w.blocks, err = w.store.appendBlocks(w.blocks, block{
			page: w.pageNumber, index: uint16(len(p.ends)),
			partition: int32(partition), morsel: int32(w.morsel), rows: uint16(n),
		})
		if err != nil {
			return err
		}
		p.ends = append(p.ends, uint32(len(p.bytes)))
		p.unread += int64(n)
		w.written += int64(len(p.bytes) - first)
		for i, column := range columns {
			w.nullable[i] = w.nullable[i] || column.Nulls != nil
		}
		rows = rows[n:]
	}
	return nil
}

func (w *Writer) makeRoom(size int) (err error) {
	if size > math.MaxInt32 {
		return fault.New("ROW_TOO_LARGE", "a row of %s is over the limit of 2 GiB", memory.FormatBytes(int64(size)))
	}
	if w.page != nil && size <= cap(w.page.bytes)-len(w.page.bytes) && len(w.page.ends) < mostPageBlocks {
		return nil
	}
	if err := w.finishPage(); err != nil {
		return err
	}
	w.page, w.pageNumber, err = w.store.pages.add(max(size, w.pageSize))
	w.pageSize = min(2*w.pageSize, largestPage)
	return err
}

func (w *Writer) finishPage() error {
	if w.page == nil {
		return nil
	}
	blocks := len(w.page.ends)
	w.store.pages.finish(w.page)
	w.page = nil
	if w.store.job.Settings.ForceSpill {
		if _, err := w.store.pages.Spill(math.MaxInt64); err != nil {
			return err
		}
	}
	return w.store.scope.Reserve(int64(blocks) * blockOverhead)
}
