// Package shuffle holds rows by partition, in memory while the budget allows and on disk beyond that.
//
// Exchanges, joins, aggregates, sorts, splits and caches all keep their rows in a [Store], so spilling is written
// once. A store is written, sealed, and then read.
//
// A [Writer] gathers a run of rows, and lays it out as one block or more for each partition. Blocks are packed into
// pages, and a page is what is spilled: its blocks are compressed and checksummed one by one, so that a partition
// can be read without its neighbours.
//
// Names that docs/engine-operators.md and the examples do not show may change in any release.
package shuffle

import (
	"cmp"
	"slices"
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/types"
)

// MaxPartitions is the most partitions that a store has.
const MaxPartitions = settings.MaxPartitions

// Options say how a store is used.
type Options struct {
	// Purpose names the store in the error for a job over budget, such as "the sort".
	Purpose string
	// Unordered lets blocks span morsels, which makes them larger. Each writer's rows still keep their order.
	// Otherwise a partition's rows are in order of morsel, whichever workers wrote them.
	Unordered bool
	// Gathered says that rows are only brought together for all workers to share, which tasks do not report as a shuffle.
	Gathered bool
	// Owner, if set, lets the store outlive its job. It must then be closed before the scope is.
	Owner *exec.Scope
}

// Store is rows in partitions. It is safe for concurrent use.
type Store struct {
	job         *exec.Job
	columnTypes []types.Type
	unordered   bool
	gathered    bool
	scope       *memory.Scope
	pages       pages
	stopSpills  func()
	outlives    bool

	mu       sync.Mutex
	blocks   []block // once sealed, by partition and then in order
	first    []int   // once sealed, the first block of each partition, and then the number of blocks
	sizes    []Size
	nullable []bool
}

// block is some rows of one partition.
type block struct {
	// end counts the partition's rows up to this block's last, once the store is sealed.
	end                     int64
	page, partition, morsel int32
	index, rows             uint16
}

// blockOverhead is what a block's page holds of it in Go's heap, with the slack of growing slices and of the collector.
const blockOverhead = 16

// appendBlocks keeps a list in mapped memory, and with little slack, since it grows with the input and cannot spill.
func (s *Store) appendBlocks(list []block, added ...block) ([]block, error) {
	if n := len(list) + len(added); n > cap(list) {
		longer, err := memory.Alloc[block](s.scope, max(n, len(list)+len(list)/8))
		if err != nil {
			return list, err
		}
		longer = longer[:copy(longer, list)]
		memory.Free(s.scope, list)
		list = longer
	}
	return append(list, added...), nil
}

// Size is an amount of rows.
type Size struct{ Rows, Bytes int64 }

// Plus returns the sum of the sizes.
func (s Size) Plus(other Size) Size { return Size{s.Rows + other.Rows, s.Bytes + other.Bytes} }

// New returns an empty store, which is closed when the job ends at the latest.
func New(job *exec.Job, columnTypes []types.Type, partitions int, options Options) *Store {
	s := &Store{
		job:         job,
		columnTypes: columnTypes,
		unordered:   options.Unordered,
		gathered:    options.Gathered,
		scope:       cmp.Or(options.Owner, job.Memory).Child(cmp.Or(options.Purpose, "a shuffle")),
		sizes:       make([]Size, partitions),
		nullable:    make([]bool, len(columnTypes)),
	}
	s.pages.scope, s.pages.file.job = s.scope, job
	s.stopSpills = sync.OnceFunc(s.scope.Pool().AddSpiller(&s.pages))
	if options.Owner == nil {
		job.Defer(func() {
			if !s.outlives {
				s.Close()
			}
		})
	}
	return s
}

// Outlive keeps the store from being closed with its job. The caller must close it.
func (s *Store) Outlive() {
	s.outlives = true
	s.scope.Detach()
}

// Types returns the types of the columns.
func (s *Store) Types() []types.Type { return s.columnTypes }

// Sizes returns how much each partition of a sealed store holds.
func (s *Store) Sizes() []Size { return s.sizes }

// Total returns how much a sealed store holds.
func (s *Store) Total() (total Size) {
	for _, size := range s.sizes {
		total = total.Plus(size)
	}
	return total
}

// HasNulls reports whether a column of a sealed store may hold a null.
func (s *Store) HasNulls(column int) bool { return s.nullable[column] }

// Seal makes the store ready to read. All writers must have finished.
func (s *Store) Seal() {
	// One writer wrote all of a morsel, and its pages and their blocks count up.
	slices.SortFunc(s.blocks, func(a, b block) int {
		if a.partition != b.partition {
			return int(a.partition - b.partition)
		}
		return cmp.Or(int(a.morsel-b.morsel), int(a.page-b.page), int(a.index)-int(b.index))
	})
	s.first = make([]int, len(s.sizes)+1)
	for i := range s.blocks {
		b := &s.blocks[i]
		from, to := span(s.pages.all[b.page].ends, b.index)
		s.sizes[b.partition] = s.sizes[b.partition].Plus(Size{int64(b.rows), int64(to - from)})
		b.end = s.sizes[b.partition].Rows
		s.first[b.partition+1]++
	}
	for partition := range s.sizes {
		s.first[partition+1] += s.first[partition]
	}
}

// ReadOnce promises that no row will be read twice, so that memory is freed as it is read.
func (s *Store) ReadOnce() { s.pages.freeWhenRead(true) }

// ReadOften takes back the promise of [Store.ReadOnce], for the rows that were not read under it.
func (s *Store) ReadOften() { s.pages.freeWhenRead(false) }

// Close frees the store's memory and disk. No reader or writer may be at work. Closing twice is harmless.
func (s *Store) Close() {
	s.stopSpills()
	s.pages.close()
	s.scope.Close()
	s.blocks, s.first = nil, nil
}

// Slice is the rows of a partition from From up to To.
type Slice struct {
	Partition int
	From, To  int64
}

// Whole returns all of a partition.
func (s *Store) Whole(partition int) Slice {
	return Slice{Partition: partition, To: s.sizes[partition].Rows}
}

// Cut returns the slice in pieces of equal size, of which none is empty.
func (s Slice) Cut(pieces int64) []Slice {
	rows := s.To - s.From
	cut := make([]Slice, min(max(pieces, 1), rows))
	from := s.From
	for i := range cut {
		to := from + (s.To-from)/int64(len(cut)-i)
		cut[i] = Slice{Partition: s.Partition, From: from, To: to}
		from = to
	}
	return cut
}
