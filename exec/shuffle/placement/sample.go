package placement

import (
	"math"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/partitioner"
	"github.com/keel/keel/types"
)

// The size of a sample does not follow the memory budget, so neither do the bounds.
const (
	sampleBytes    = 16 << 20
	fewestSampled  = 1 << 16
	mostSampled    = 1 << 20
	sampledPerCut  = 512
	sampledPerPart = 4096
	// maxPartitions is the most that a shuffle has.
	maxPartitions = settings.MaxPartitions
)

// Sampler finds the bounds of a range or an organized partitioner, in one pass over the keys.
//
// Each row draws a lot: a pseudo-random number that depends only on the row's position. The sample is the rows whose
// lot is at most a limit, which halves whenever they are too many. So it is the same whichever workers read the
// morsels, and in whatever order.
type Sampler struct {
	by       partitioner.Partitioner
	keyTypes []types.Type
	scope    *memory.Scope
	most     int
	limit    atomic.Uint64

	mu     sync.Mutex
	sample *sample
	census census
}

// sample holds keys, and a last column of their lots.
type sample struct {
	*vector.BatchBuilder
	scope *memory.Scope
	bytes int
}

// NewSampler returns a sampler for a partitioner that passed [Check], and whose count is resolved if it needs one.
func NewSampler(scope *memory.Scope, p partitioner.Partitioner, keyTypes []types.Type) *Sampler {
	s := &Sampler{by: p, keyTypes: keyTypes, scope: scope}
	s.most = max(fewestSampled, min(p.Count, mostSampled/sampledPerCut)*sampledPerCut)
	s.limit.Store(math.MaxUint64)
	if p.Method == partitioner.MethodOrganized {
		s.most = mostSampled
		s.limit.Store(math.MaxUint64 >> bits.Len64(uint64(p.Rows/sampledPerPart)/2))
		s.census = newCensus(scope, keyTypes[:len(keyTypes)-1])
	}
	s.sample = s.newSample()
	return s
}

func (s *Sampler) newSample() *sample {
	scope := s.scope.Child("the sample of the keys")
	return &sample{BatchBuilder: vector.NewBatchBuilder(scope, append(slices.Clip(s.keyTypes), types.Long)), scope: scope}
}

func (s *sample) add(batch *vector.Batch, rows []int32) error {
	for _, row := range rows {
		for _, column := range batch.Columns {
			s.bytes += bytesAt(column, int(row))
		}
	}
	return s.AppendRows(batch, rows)
}

// bytesAt measures a value alone, where a builder's size would depend on the order of its rows.
func bytesAt(v *vector.Vector, row int) int {
	size := v.Layout().Width()
	span := vector.Span{Start: int32(row), Len: 1}
	switch {
	case v.IsNull(row):
		return size
	case v.Layout() == vector.String:
		return size + len(vector.Values[string](v)[row])
	case v.Layout() == vector.List:
		span = vector.Values[vector.Span](v)[row]
	}
	for _, child := range v.Children {
		for i := range span.Len {
			size += bytesAt(child, int(span.Start+i))
		}
	}
	return size
}

// Feed is one worker's part of a sampler.
type Feed struct {
	sampler *Sampler
	census  census

	lots  *vector.Vector
	batch vector.Batch
	rows  []int32
}

// NewFeed returns a feed for a worker whose memory belongs to the scope.
func (s *Sampler) NewFeed(scope *memory.Scope) *Feed {
	f := &Feed{sampler: s, lots: vector.New(types.Long)}
	if s.census.groups != nil {
		f.census = newCensus(scope, s.keyTypes[:len(s.keyTypes)-1])
	}
	return f
}

// Add takes n rows of flat keys, whose positions count from first. No two rows have the same position.
func (f *Feed) Add(keys []*vector.Vector, n int, first uint64) error {
	if f.census.groups != nil {
		if err := f.census.add(keys[:len(keys)-1], n, nil); err != nil {
			return err
		}
	}
	f.lots.Reset(n)
	lots := vector.Values[uint64](f.lots)
	for i := range lots {
		lots[i] = simd.Mix(first + uint64(i) + 1)
	}
	s := f.sampler
	if f.rows = within(f.rows, lots, s.limit.Load()); len(f.rows) == 0 {
		return nil
	}
	f.batch = vector.Batch{Columns: append(append(f.batch.Columns[:0], keys...), f.lots), Len: n}
	s.mu.Lock()
	defer s.mu.Unlock()
	f.rows = slices.DeleteFunc(f.rows, func(row int32) bool { return lots[row] > s.limit.Load() })
	return s.keep(&f.batch, f.rows)
}

// keep adds rows to the sample, and thins that while it is too large.
func (s *Sampler) keep(batch *vector.Batch, rows []int32) error {
	err := s.sample.add(batch, rows)
	for err == nil && (s.sample.Len() > s.most || s.sample.bytes > sampleBytes) {
		err = s.thin()
	}
	return err
}

func within(rows []int32, lots []uint64, limit uint64) []int32 {
	rows = rows[:0]
	for row, lot := range lots {
		if lot <= limit {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func (s *Sampler) thin() error {
	old := s.sample
	defer old.scope.Close()
	s.limit.Store(s.limit.Load() / 2)
	s.sample = s.newSample()
	kept := within(nil, vector.Values[uint64](old.Batch().Columns[len(s.keyTypes)]), s.limit.Load())
	for rows := range slices.Chunk(kept, vector.BatchRows) {
		if err := s.sample.add(old.Batch(), rows); err != nil {
			return err
		}
	}
	return nil
}

// Finish must be called after the worker's last morsel.
func (f *Feed) Finish() error {
	if f.census.groups == nil {
		return nil
	}
	f.sampler.mu.Lock()
	defer f.sampler.mu.Unlock()
	return f.sampler.census.add(f.census.groups.Keys().Columns, f.census.groups.Len(), f.census.counts)
}

// census counts the rows of every group exactly, since a sample would miss the small ones.
type census struct {
	scope  *memory.Scope
	groups *hashtable.Groups
	counts []int64
}

func newCensus(scope *memory.Scope, groupTypes []types.Type) census {
	return census{scope: scope, groups: hashtable.NewGroups(scope, groupTypes, false)}
}

// add counts each row as its weight, or as one if weights is nil.
func (c *census) add(keys []*vector.Vector, n int, weights []int64) error {
	groups, err := c.groups.Assign(keys, n)
	if err != nil {
		return err
	}
	if c.groups.Len() > maxPartitions {
		return tooManyPartitions()
	}
	if c.counts, err = memory.Resize(c.scope, c.counts, c.groups.Len()); err != nil {
		return err
	}
	for row, group := range groups {
		if weights == nil {
			c.counts[group]++
		} else {
			c.counts[group] += weights[row]
		}
	}
	return nil
}

func tooManyPartitions() error {
	return fault.New("INVALID_PARTITION_COUNT",
		"organizing these rows takes more than %d partitions. Group by fewer values, or put more rows in each", maxPartitions)
}
