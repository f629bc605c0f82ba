package join

import (
	"math"
	"math/bits"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/types"
)

// A runtime filter lets the probe side's scan use what the build side turned out to hold. If 20 accounts pass a filter,
// their keys become a condition by which the scan of payments skips row groups, and a set by which it drops rows.

// KeySet is an approximate set of the values of one join key. Like a Bloom filter, it may pass a value that the key
// does not have, and never rejects one that it has.
type KeySet struct {
	// Values lists all that are not null, if Listed is set.
	Values []types.Value
	Listed bool
	// Low and High bound a key that is held as an integer, if HasRange is set.
	Low, High int64
	HasRange  bool
	// HasNull is set if a null can match.
	HasNull bool
	// Words has a bit for each integer of the range, or else is a Bloom filter with a word for each hash.
	Words  []uint64
	Hashed bool
}

const (
	mostListed = 512
	bitsPerKey = 16
	// A bit for each integer is exact and quicker to test, so it may take this many times the Bloom filter's room.
	rangeAdvantage = 8
	smallSetBits   = 1 << 19
)

// KeySetBytes returns the most memory that the set of so many rows takes.
func KeySetBytes(rows int64) int64 { return mostBits(rows) / 8 }

func mostBits(rows int64) int64 { return max(rangeAdvantage*bitsPerKey*rows, smallSetBits) }

// KeySet reads all rows of a side's sealed store, spilled or not, for one of its keys.
func (s Spec) KeySet(job *exec.Job, side int, store *shuffle.Store, key int) (*KeySet, error) {
	scope := job.Memory.Child("a join's keys")
	defer scope.Close()
	column := s.Sides[side].Keys[key]
	reader := store.NewReader(scope)
	keyType := store.Types()[column]
	each := func(visit func(*vector.Vector) error) error {
		return readPresent(job, store, reader, column, visit)
	}
	set := &KeySet{Low: math.MaxInt64, High: math.MinInt64, HasNull: s.NullSafe[key] && store.HasNulls(column)}
	distinct := hashtable.NewGroups(scope, []types.Type{keyType}, false)
	isInteger := vector.LayoutOf(keyType) <= vector.Int64
	probe := &keyProbe{KeySet: set}
	err := each(func(values *vector.Vector) (err error) {
		if distinct.Len() <= mostListed {
			_, err = distinct.Assign([]*vector.Vector{values}, values.Len)
		}
		if isInteger {
			low, high := simd.Extremes(probe.integers(values))
			set.Low = min(set.Low, low)
			set.High = max(set.High, high)
			set.HasRange = true
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	rows := store.Total().Rows
	if set.Listed = distinct.Len() <= mostListed; set.Listed {
		rows = int64(distinct.Len())
		for row := range distinct.Len() {
			set.Values = append(set.Values, distinct.Keys().Columns[0].Value(row))
		}
	}
	if span := uint64(set.High - set.Low); set.HasRange && span < uint64(mostBits(rows)) {
		set.Words = make([]uint64, (span+1)/64+1) // the last bit is for all beyond the range
	} else {
		set.Words = make([]uint64, 1<<bits.Len64(uint64(rows*bitsPerKey/64)))
		set.Hashed = true
	}
	return set, each(probe.add)
}

// readPresent visits the values of a column that are not null.
func readPresent(
	job *exec.Job, store *shuffle.Store, reader *shuffle.Reader, column int, visit func(*vector.Vector) error,
) error {
	parts := make([]shuffle.Slice, len(store.Sizes()))
	for partition := range parts {
		parts[partition] = store.Whole(partition)
	}
	present := vector.New(store.Types()[column])
	var rows []int32
	return reader.Read(exec.PushFunc(func(batch *vector.Batch) error {
		values := batch.Columns[column]
		if values.Nulls != nil {
			rows = vector.Where(rows, values.Nulls, false)
			present.Gather(values, rows)
			values, present.Nulls = present, nil
		}
		if err := job.Context().Err(); err != nil || values.Len == 0 {
			return err
		}
		return visit(values)
	}), parts...)
}

// keyProbe tests values against a [KeySet], for one worker.
type keyProbe struct {
	*KeySet
	hasher kernel.Hasher
	wide   []int64
	marks  []bool
}

func (p *keyProbe) integers(v *vector.Vector) []int64 {
	switch v.Layout() {
	case vector.Int64:
		return vector.Values[int64](v)
	case vector.Int32:
		p.wide = widen(p.wide, vector.Values[int32](v))
	case vector.Int16:
		p.wide = widen(p.wide, vector.Values[int16](v))
	default:
		p.wide = widen(p.wide, vector.Values[int8](v))
	}
	return p.wide
}

func widen[T int8 | int16 | int32](wide []int64, values []T) []int64 {
	wide = vector.Sized(wide, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return wide
}

// bloomBits takes three bits from the top of a hash, whose bottom picks the word.
func bloomBits(hash uint64) uint64 { return 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63) }

func (p *keyProbe) add(v *vector.Vector) error {
	if p.Hashed {
		for _, hash := range p.hasher.Hash([]*vector.Vector{v}, v.Len) {
			p.Words[hash&uint64(len(p.Words)-1)] |= bloomBits(hash)
		}
		return nil
	}
	for _, integer := range p.integers(v) {
		offset := uint64(integer - p.Low)
		p.Words[offset/64] |= 1 << (offset % 64)
	}
	return nil
}

// test marks the rows of a flat vector that may match.
func (p *keyProbe) test(v *vector.Vector) []bool {
	p.marks = vector.Sized(p.marks, v.Len)
	marks, words := p.marks, p.Words
	if p.Hashed {
		for i, hash := range p.hasher.Hash([]*vector.Vector{v}, v.Len)[:len(marks)] {
			marks[i] = bloomBits(hash)&^words[hash&uint64(len(words)-1)] == 0
		}
	} else {
		low, beyond := p.Low, uint64(64*len(words)-1)
		for i, integer := range p.integers(v)[:len(marks)] {
			offset := min(uint64(integer-low), beyond)
			marks[i] = words[offset/64]>>(offset%64)&1 != 0
		}
	}
	for i, null := range v.Nulls {
		marks[i] = null && p.HasNull || !null && marks[i]
	}
	return marks
}

// KeyFilter drops most of the rows whose value in a column is not in a set.
type KeyFilter struct {
	Types  []types.Type
	Column int
	Set    *KeySet
}

// A batch passes untested if most of its first sampledRows do. Nothing is learned from earlier batches, so a stage
// gives the same rows whichever worker takes which morsel.
const sampledRows = 32

// Open implements [exec.Operator].
func (f *KeyFilter) Open(_ *exec.Worker, next exec.Consumer) (exec.Consumer, error) {
	probe := &keyProbe{KeySet: f.Set}
	kept := vector.NewBatch(f.Types)
	sample := vector.New(f.Types[f.Column])
	var rows []int32
	return exec.PushFunc(func(batch *vector.Batch) error {
		keys := batch.Columns[f.Column].Flat()
		if keys.Len > 4*sampledRows {
			sample.View(keys, 0, sampledRows)
			if rows = vector.Where(rows, probe.test(sample), true); len(rows) > sampledRows*3/4 {
				return next.Push(batch)
			}
		}
		if rows = vector.Where(rows, probe.test(keys), true); len(rows) == 0 {
			return nil
		}
		kept.Select(batch, rows)
		return next.Push(kept)
	}), nil
}
