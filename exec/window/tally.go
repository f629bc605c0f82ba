package window

import (
	"math"
	"math/bits"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/function"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// The tallies of an orderedFold. That of a percentile is a Fenwick tree over buckets of neighbouring values: it finds
// the bucket that holds a rank, and a look at the bucket's entries finds the value. That of a mode is a tournament tree
// over the counts of the distinct values.

const (
	// A bucket has at least 1<<leastBucketBits entries, and more if there would be over 1<<mostBucketsBits buckets.
	leastBucketBits = 4
	mostBucketsBits = 17
)

// rankTally has buckets for keys.
type rankTally struct {
	scope      *memory.Scope
	ranks      func(ranks []int64, rows int64) []int64
	bucketBits int
	entries    int64
	// Node i of the tree, from 1, holds the weight of the i&-i buckets before bucket i.
	tree            []int64
	total           int64
	wanted, weights []int64
}

func newRankTally(scope *memory.Scope, ranks func([]int64, int64) []int64, rows int64) *rankTally {
	bucketBits := max(leastBucketBits, bits.Len64(uint64(rows))-mostBucketsBits)
	return &rankTally{scope: scope, ranks: ranks, bucketBits: bucketBits}
}

func (t *rankTally) index(entries *vector.Batch, keys []int64) (*vector.Batch, error) {
	for i := range keys {
		keys[i] = t.entries >> t.bucketBits
		t.entries++
	}
	return entries, nil
}

func (t *rankTally) start() (err error) {
	t.tree, err = memory.AllocZeroed[int64](t.scope, int(t.entries>>t.bucketBits)+2)
	return err
}

func (t *rankTally) add(bucket, weight int64) (err error) {
	for node := int(bucket) + 1; node < len(t.tree); node += node & -node {
		t.tree[node] += weight
	}
	if weight > 0 {
		t.total, err = function.AddWeights(t.total, weight)
	} else {
		t.total += weight
	}
	return err
}

func (t *rankTally) choose(picks []pick) []pick {
	t.wanted = t.ranks(t.wanted[:0], t.total)
	t.weights = function.AppendWeights(t.weights[:0], t.wanted, t.total)
	for i, rank := range t.wanted {
		bucket := 0
		for stride := 1 << (bits.Len(uint(len(t.tree))) - 1); stride > 0; stride /= 2 {
			if node := bucket + stride; node < len(t.tree) && t.tree[node] <= rank {
				bucket, rank = node, rank-t.tree[node]
			}
		}
		picks = append(picks, pick{key: int64(bucket), rank: rank, weight: t.weights[i]})
	}
	return picks
}

func (t *rankTally) locate(byValue *cursor, p pick, frame span) (int64, error) {
	for row := p.key << t.bucketBits; row < t.entries; row = byValue.end() {
		if err := byValue.seek(row); err != nil {
			return 0, err
		}
		from := row - byValue.first
		weights := longs(byValue.batch, weightColumn)[from:]
		for i, position := range longs(byValue.batch, positionColumn)[from:] {
			isInside := uint64(position-frame.from) < uint64(frame.to-frame.from)
			if p.rank -= weights[i] & -int64(vector.Bit(isInside)); p.rank < 0 {
				return row + int64(i), nil
			}
		}
	}
	return 0, fault.Internal("a window's frame lacks a rank that its tally has")
}

// heatSize is how many values share a leaf of the tournament, which keeps that small beside the counts.
const heatSize = 16

// modeTally numbers the distinct values, and keeps the first entry of each. Of equal counts, the lesser key wins.
type modeTally struct {
	scope  *memory.Scope
	top    int
	values int64
	counts []int32
	// winners holds the best key beneath each node. The children of node i are 2i and 2i+1.
	winners []int32

	// Equal values differ if one has 0.0 for -0.0, and the result must be one of the frame's own. For types with floats
	// all entries are therefore kept, and firsts has the first of each value that has not left the frame.
	hasFloats bool
	firsts    []int64
	entries   int64

	// last is the greatest value so far.
	last          *vector.Builder
	isNew         []bool
	rows, newRows []int32
	kept          *vector.Batch
}

func newModeTally(scope *memory.Scope, top int, entryTypes []types.Type) *modeTally {
	t := entryTypes[valueColumn]
	return &modeTally{
		scope: scope, top: top, hasFloats: t.Contains(types.KindFloat) || t.Contains(types.KindDouble),
		last: vector.NewBuilder(scope, t), kept: vector.NewBatch(entryTypes),
	}
}

func (t *modeTally) index(entries *vector.Batch, keys []int64) (_ *vector.Batch, err error) {
	values, n := entries.Columns[valueColumn], entries.Len
	t.rows, t.isNew = vector.Sequence(t.rows, 0, n), vector.Sized(t.isNew, n)
	clear(t.isNew)
	t.isNew[0] = t.values == 0 || kernel.Compare(values, 0, t.last.Vector(), 0) != 0
	kernel.MarkDifferent(t.isNew[1:], values, t.rows[1:], values, t.rows[:n-1])
	for i, isNew := range t.isNew {
		t.values += int64(vector.Bit(isNew))
		keys[i] = t.values - 1
	}
	t.newRows = vector.Where(t.newRows, t.isNew, true)
	t.last.Reset()
	if err = t.last.AppendRows(values, t.rows[n-1:]); err != nil || !t.hasFloats {
		t.kept.Select(entries, t.newRows)
		return t.kept, err
	}
	if t.firsts, err = memory.Resize(t.scope, t.firsts, int(t.values)); err != nil {
		return nil, err
	}
	for _, row := range t.newRows {
		t.firsts[keys[row]] = t.entries + int64(row)
	}
	t.entries += int64(n)
	return entries, nil
}

func errTooManyValues() error {
	return fault.New("COLLECTION_SIZE_LIMIT_EXCEEDED", "the frames of a mode may hold about %d values", math.MaxInt32/2)
}

func (t *modeTally) start() (err error) {
	if t.values > math.MaxInt32-heatSize {
		return errTooManyValues()
	}
	heats := int(t.values)/heatSize + 1
	if t.counts, err = memory.AllocZeroed[int32](t.scope, heats*heatSize); err != nil {
		return err
	}
	t.winners, err = memory.AllocZeroed[int32](t.scope, 2*heats)
	for node := len(t.winners) - 1; node > 0; node-- {
		t.winners[node] = int32((node - heats) * heatSize)
		if node < heats {
			t.winners[node] = min(t.winners[2*node], t.winners[2*node+1])
		}
	}
	return err
}

func (t *modeTally) add(key, weight int64) error {
	count := int64(t.counts[key]) + weight
	if count > math.MaxInt32 {
		return errTooManyValues()
	}
	if t.hasFloats && weight < 0 {
		t.firsts[key]++
	}
	t.set(int32(key), int32(count))
	return nil
}

// set changes a count, and replays the matches that it may decide.
func (t *modeTally) set(key, count int32) {
	t.counts[key] = count
	first := key / heatSize * heatSize
	heat := t.counts[first:][:heatSize]
	winner := first + int32(slices.Index(heat, slices.Max(heat)))
	for node := len(t.winners)/2 + int(key/heatSize); winner == key || winner != t.winners[node]; node /= 2 {
		t.winners[node] = winner
		if node == 1 {
			return
		}
		rival := t.winners[node^1]
		if t.counts[rival] > t.counts[winner] || t.counts[rival] == t.counts[winner] && rival < winner {
			winner = rival
		}
	}
}

func (t *modeTally) choose(picks []pick) []pick {
	first := len(picks)
	for key := t.winners[1]; t.counts[key] > 0; key = t.winners[1] {
		if picks = append(picks, pick{key: int64(key), weight: int64(t.counts[key])}); len(picks)-first == t.top {
			break
		}
		t.set(key, 0)
	}
	for i, p := range picks[first:] {
		if t.counts[p.key] == 0 {
			t.set(int32(p.key), int32(p.weight))
		}
		if t.hasFloats {
			picks[first+i].key = t.firsts[p.key]
		}
	}
	return picks
}

func (*modeTally) locate(byValue *cursor, p pick, _ span) (int64, error) {
	return p.key, byValue.seek(p.key)
}
