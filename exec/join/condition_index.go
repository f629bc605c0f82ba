package join

import (
	"errors"
	"iter"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/fault"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/hashtable"
	"github.com/keel/keel/internal/kernel/sortkey"
	"github.com/keel/keel/types"
)

// The index of an alternative is a second hash table within each key that has many rows, by the alternative's own
// equalities. That is what serves a join on OR. Its buckets lie side by side, under one [minTree] for the inequalities.
//
// An equality that a row waives is a wildcard, as a null is in NOT IN. Wildcards are matched by tuple space search: a
// build row is hashed by the values that it does not waive, and a probe row is looked up once for each pattern of
// wildcards that the build rows have. Each pattern of the probe rows has an index of its own, which leaves those values
// out. An index is built when a row first needs it, so keys with few rows, and nulls that never occur, cost nothing.

// fewRows is the most rows of a key on which the condition is simply tested.
const fewRows = 64

func isLarge(key hashtable.Match) bool { return key.Count > fewRows }

const conditionPurpose = "the index of a join's condition"

// conditionIndexes are those of one table.
type conditionIndexes struct {
	// mu lets one be built at a time, which bounds the scratch space.
	mu    sync.Mutex
	scope *memory.Scope
	// built is by alternative, and by the bands that probe rows waive.
	built [][1 << bands]atomic.Pointer[conditionIndex]
	// tooLarge is set once an index did not fit the budget, as one of long computed strings may not.
	tooLarge atomic.Bool
}

// errNoIndex has all pairs tested.
var errNoIndex = errors.New("the index does not fit in memory")

func (c *conditionIndexes) reset(s *Spec, scope *memory.Scope) {
	if len(s.Alternatives) == 0 {
		return
	}
	c.scope.Close()
	c.tooLarge.Store(false)
	c.scope = scope.Child(conditionPurpose)
	c.built = make([][1 << bands]atomic.Pointer[conditionIndex], len(s.Alternatives))
}

// conditionIndex returns an index of the table, and builds it if no worker has.
func (t *table) conditionIndex(p *prober, alternative int, waived bandSet) (_ *conditionIndex, err error) {
	slot := &t.conditions.built[alternative][waived]
	if x := slot.Load(); x != nil {
		return x, nil
	}
	t.conditions.mu.Lock()
	defer t.conditions.mu.Unlock()
	if x := slot.Load(); x != nil {
		return x, nil
	}
	if t.conditions.tooLarge.Load() {
		return nil, errNoIndex
	}
	b := &indexBuilder{conditionIndex: &conditionIndex{waived: waived}, table: t,
		scope: t.conditions.scope.Child(conditionPurpose), removes: p.spec.marksOnly(t.side)}
	if b.reader, err = p.spec.newTermReader(p.worker, &p.spec.Alternatives[alternative], t.side); err != nil {
		return nil, err
	}
	if err := b.build(); fault.HasClass(err, memory.ClassOverBudget) {
		b.scope.Close()
		t.conditions.tooLarge.Store(true)
		return nil, errNoIndex
	} else if err != nil {
		return nil, err
	}
	slot.Store(b.conditionIndex)
	return b.conditionIndex, nil
}

// marksOnly reports whether a row of the side is of no more use once it has matched, as on the left of a semi join.
func (s *Spec) marksOnly(side int) bool { return !s.Pairs && s.Sides[side].Keep != KeepNone }

// conditionBytes returns about how much memory the indexes take, if all rows of so much of a side are in them.
func (s *Spec) conditionBytes(side int, size shuffle.Size) (bytes int64) {
	const rowBytes, bucketBytes, wordBytes = 4, 4 * bucketsPerRow, 9
	for i := range s.Alternatives {
		a := &s.Alternatives[i]
		words := max(len(a.Inequalities), vector.Bit(s.marksOnly(side)))
		each := size.Rows * int64(rowBytes+bucketBytes*vector.Bit(len(a.Equalities) > 0)+wordBytes*words)
		for _, c := range a.Inequalities {
			if !fitsWord(c) {
				each += ranksBytes(size.Rows, size.Bytes/int64(max(len(s.Sides[side].Columns), 1)))
			}
		}
		bytes += each * a.mostIndexes(other(side))
	}
	if bytes > 0 && len(s.NullSafe) == 0 {
		bytes += size.Rows * (4 + sortkey.BytesPerRow)
	}
	return bytes
}

// conditionIndex is the rows of a table's large keys, indexed for one alternative.
type conditionIndex struct {
	// waived are the bands that it leaves out, and patterns the sets that its rows are without, which include those.
	waived   bandSet
	patterns []bandSet
	// firstBuckets has the first bucket of each large key. No two of those start within fewRows of each other in the
	// table's repeats, so that start divided by fewRows is their place here.
	firstBuckets []int32
	hashed       bool
	// The rows of bucket b are rows[starts[b]:starts[b+1]].
	starts, rows []int32
	inequalities []inequality
	// tree is over rows, and is nil if there is no need of one.
	tree *minTree
}

const bucketsPerRow = 2

func (x *conditionIndex) bucketsOf(key hashtable.Match) int32 {
	if !x.hashed {
		return 1
	}
	return bucketsPerRow*(key.Count-1) + 1
}

// bucket returns where the rows of a large key lie that have a hash.
func (x *conditionIndex) bucket(key hashtable.Match, hash uint64) int32 {
	offset, _ := bits.Mul64(hash, uint64(x.bucketsOf(key)))
	return x.firstBuckets[key.Start/fewRows] + int32(offset)
}

// bandHashes holds the hash of each band of some rows, and the bands that they waive.
type bandHashes struct {
	hasher kernel.Hasher
	hashes [][fixedBand + 1]uint64
	waived []bandSet
	used   bandSet
}

func (h *bandHashes) read(r *termReader, t *terms, n int) {
	h.hashes, h.waived = vector.Sized(h.hashes, n), vector.Sized(h.waived, n)
	clear(h.waived)
	if len(t.equalities) > 0 {
		clear(h.hashes)
	}
	h.hasher.Collide = r.worker.Job.Settings.CollideHashes
	for i, o := range t.equalities {
		band := r.bandOf[i]
		h.used |= 1 << band
		// Under =, the nulls of one side must not find those of the other.
		nullOffset := uint64(r.side * vector.Bit(r.Equalities[i].Operator == "="))
		for row, hash := range h.hasher.Hash([]*vector.Vector{o.value}, n) {
			if o.value.IsNull(row) {
				hash += nullOffset
			}
			h.hashes[row][band] = simd.Mix(h.hashes[row][band] + hash)
			if isTrue(o.waived, row) {
				h.waived[row] |= 1 << band
			}
		}
	}
}

// without returns the hash of a row's values outside a pattern of wildcards.
func (h *bandHashes) without(row int, pattern bandSet) uint64 {
	hash := simd.Mix(uint64(pattern) + 1)
	for rest := h.used &^ pattern; rest != 0; rest &= rest - 1 {
		hash = simd.Mix(hash + h.hashes[row][bits.TrailingZeros8(uint8(rest))])
	}
	return hash
}

// largeKeys yields the keys with more than fewRows, or their hashes if keys collide.
func (t *table) largeKeys() iter.Seq[hashtable.Match] {
	return func(yield func(hashtable.Match) bool) {
		if t.sorted == nil {
			t.index.EachOver(fewRows, yield)
			return
		}
		for from, to := 0, 0; from < len(t.sorted); from = to {
			to = gallop(t.sorted, from, func(hash int64) bool { return hash > t.sorted[from] })
			if to-from > fewRows && !yield(hashtable.Match{Start: int32(from), Count: int32(to - from)}) {
				return
			}
		}
	}
}

// indexBuilder builds one index. Its entries are the rows of the large keys, a key after another.
type indexBuilder struct {
	*conditionIndex
	table  *table
	scope  *memory.Scope
	reader *termReader
	// removes is set if searches remove rows, which takes a tree.
	removes bool

	// These are by entry. Until an entry is read, its bucket is the number of its key.
	buckets []int32
	words   [][]uint64
	// done counts the entries that are read. The bucket noBucket is for those that cannot match.
	done     int
	keys     []hashtable.Match
	noBucket int32

	hashes     bandHashes
	summarizer *sortkey.Summarizer
	excluded   []bool
}

func (b *indexBuilder) build() error {
	if err := b.listEntries(); err != nil {
		return err
	}
	for rows := range slices.Chunk(b.rows, b.reader.worker.Job.Settings.BatchRows) {
		if err := b.reader.read(b.table.columns, rows, b.add); err != nil {
			return err
		}
	}
	for d := range b.inequalities {
		if err := b.rank(d); err != nil {
			return err
		}
	}
	order, err := b.sort()
	if err != nil {
		return err
	}
	defer memory.Free(b.scope, order)
	return b.store(order)
}

func (b *indexBuilder) listEntries() (err error) {
	b.hashed, b.summarizer = len(b.reader.Equalities) > 0, sortkey.NewSummarizer(sortkey.Order{})
	if b.firstBuckets, err = memory.Alloc[int32](b.scope, len(b.table.repeats)/fewRows+1); err != nil {
		return err
	}
	entries := 0
	for key := range b.table.largeKeys() {
		b.keys = append(b.keys, key)
		b.firstBuckets[key.Start/fewRows] = b.noBucket
		b.noBucket += b.bucketsOf(key)
		entries += int(key.Count)
	}
	if b.rows, err = memory.Alloc[int32](b.scope, entries); err != nil {
		return err
	}
	if b.buckets, err = memory.Alloc[int32](b.scope, entries); err != nil {
		return err
	}
	first := 0
	for number, key := range b.keys {
		vector.Fill(b.buckets[first:][:key.Count], int32(number))
		first += copy(b.rows[first:], b.table.repeats[key.Start:][:key.Count])
	}
	for _, c := range b.reader.Inequalities {
		q := newInequality(c, b.table.side)
		if !fitsWord(c) {
			q.ranks = &ranks{values: vector.NewBuilder(b.scope, c.Values[0].Type)}
		}
		b.inequalities = append(b.inequalities, q)
	}
	b.words = make([][]uint64, max(len(b.inequalities), vector.Bit(b.removes)))
	for d := range b.words {
		if b.words[d], err = memory.AllocZeroed[uint64](b.scope, entries); err != nil {
			return err
		}
	}
	return nil
}

// add reads the next entries.
func (b *indexBuilder) add(rows []int32, t *terms) error {
	first, n := b.done, len(rows)
	b.done += n
	if t.failed {
		return b.addFailed(first)
	}
	b.excluded = b.reader.excluded(b.excluded, t, n)
	b.hashes.read(b.reader, t, n)
	for row, excluded := range b.excluded {
		if excluded {
			b.buckets[first+row] = b.noBucket
		} else {
			pattern := b.waived | b.hashes.waived[row]
			b.place(first+row, pattern, b.hashes.without(row, pattern))
		}
	}
	for d, o := range t.inequalities {
		if err := b.addWords(&b.inequalities[d], b.words[d][first:][:n], o); err != nil {
			return err
		}
	}
	return nil
}

func (b *indexBuilder) place(entry int, pattern bandSet, hash uint64) {
	b.buckets[entry] = b.bucket(b.keys[b.buckets[entry]], hash)
	if !slices.Contains(b.patterns, pattern) {
		b.patterns = append(b.patterns, pattern)
	}
}

// addFailed makes an entry waive everything. Its words stay 0, which is within every limit.
func (b *indexBuilder) addFailed(entry int) error {
	pattern := allBands * bandSet(vector.Bit(b.hashed))
	b.place(entry, pattern, b.hashes.without(0, allBands))
	for _, q := range b.inequalities {
		if q.ranks == nil {
			continue
		}
		if err := q.ranks.values.Append(vector.FromValues(q.ranks.values.Vector().Type, types.Value{})); err != nil {
			return err
		}
	}
	return nil
}

// addWords sets the words of one inequality. Those that wait for their ranks are absent until then.
func (b *indexBuilder) addWords(q *inequality, words []uint64, o operand) (err error) {
	var ordered []uint64
	if q.ranks != nil {
		err = q.ranks.values.Append(o.value)
	} else {
		ordered, err = b.summarizer.Words(o.value)
	}
	if err != nil {
		return err
	}
	for row := range words {
		switch {
		case isTrue(o.waived, row):
			words[row] = 0
		case o.value.IsNull(row):
			words[row] = topWord
		case q.ranks != nil:
			words[row] = absent
		default:
			words[row] = q.word(ordered[row])
		}
	}
	return nil
}

func (b *indexBuilder) rank(d int) error {
	q, words := &b.inequalities[d], b.words[d]
	if q.ranks == nil {
		return nil
	}
	return q.ranks.sort(b.scope, func(entry int32, ordered uint64) {
		if words[entry] == absent {
			words[entry] = q.word(ordered)
		}
	})
}

// sort sets where the buckets start, and returns the entries that are in one, in the order in which they are to lie.
func (b *indexBuilder) sort() (order []int32, err error) {
	if b.starts, err = memory.AllocZeroed[int32](b.scope, int(b.noBucket)+2); err != nil {
		return nil, err
	}
	for _, bucket := range b.buckets {
		b.starts[bucket+1]++
	}
	for bucket := range b.noBucket {
		b.starts[bucket+1] += b.starts[bucket]
	}
	keys := []*vector.Vector{vector.New(types.Int)}
	vector.Wrap(keys[0], b.buckets, nil)
	if b.reader.Axes == 1 {
		// As signed numbers, the upper half of the words comes first. The tree needs only that near words lie together.
		keys = append(keys, vector.New(types.Long))
		vector.Wrap(keys[1], b.words[0], nil)
	}
	scratch := b.scope.Child(conditionPurpose)
	defer scratch.Close()
	sorted, err := sortkey.NewSorter(scratch, make([]sortkey.Order, len(keys))).Sort(keys, len(b.buckets))
	if err != nil {
		return nil, err
	}
	order = b.buckets[:copy(b.buckets, sorted[:b.starts[b.noBucket]])]
	for bucket := 0; b.reader.Axes > 1 && bucket < int(b.noBucket); bucket++ {
		arrange(order, int(b.starts[bucket]), int(b.starts[bucket+1]), b.words[:b.reader.Axes], 0)
	}
	return order, nil
}

// store puts the words and the rows in order, and grows the tree.
func (b *indexBuilder) store(order []int32) (err error) {
	for d, unordered := range b.words {
		if b.words[d], err = newLevel(b.scope, len(order)); err != nil {
			return err
		}
		for place, entry := range order {
			b.words[d][place] = unordered[entry]
		}
		memory.Free(b.scope, unordered)
	}
	for place, entry := range order {
		order[place] = b.rows[entry]
	}
	b.rows = b.rows[:copy(b.rows, order)]
	if len(b.words) > 0 {
		b.tree, err = newMinTree(b.scope, b.words)
	}
	return err
}
