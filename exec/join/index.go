package join

import (
	"fmt"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/hashtable"
)

// Index leads from a key to the rows of a batch that have it, for joins that users write. It is the hash table of the
// built-in joins, over the distinct keys. Any number of workers may search it, each with a [Finder] of its own.
type Index struct {
	keys   []*vector.Vector
	hashes hashtable.Index
	// The rows of key k are members[starts[k]:starts[k+1]].
	starts, members []int32
}

// NewIndex indexes flat columns of one length, and copies what it needs of them. Its memory belongs to the scope.
func NewIndex(scope *exec.Scope, keys ...*vector.Vector) (*Index, error) {
	if len(keys) == 0 || keys[0].Len > hashtable.MaxIndexRows {
		return nil, fmt.Errorf("an index needs a key, and holds at most %d rows", hashtable.MaxIndexRows)
	}
	rows := &vector.Batch{Columns: keys, Len: keys[0].Len}
	keyOfRow, err := exec.Alloc[int32](scope, rows.Len)
	if err != nil {
		return nil, err
	}
	defer memory.Free(scope, keyOfRow)
	groups := hashtable.NewGroups(scope, vector.TypesOf(keys), false)
	err = inParts(rows, func(part *vector.Batch, first int) error {
		numbers, err := groups.Assign(part.Columns, part.Len)
		copy(keyOfRow[first:], numbers)
		return err
	})
	if err != nil {
		return nil, err
	}
	x := &Index{keys: groups.Keys().Columns}
	if err := x.listMembers(scope, keyOfRow, groups.Len()); err != nil {
		return nil, err
	}
	return x, x.hashKeys(scope, groups.Keys())
}

// inParts keeps scratch space, which the budget does not count, to the size of a batch.
func inParts(rows *vector.Batch, work func(part *vector.Batch, first int) error) error {
	part := vector.NewBatch(vector.TypesOf(rows.Columns))
	for first := 0; first < rows.Len; first += part.Len {
		part.View(rows, first, min(first+vector.BatchRows, rows.Len))
		if err := work(part, first); err != nil {
			return err
		}
	}
	return nil
}

// listMembers is a counting sort of the rows by their keys.
func (x *Index) listMembers(scope *exec.Scope, keyOfRow []int32, keys int) (err error) {
	if x.starts, err = exec.Alloc[int32](scope, keys+2); err != nil {
		return err
	}
	if x.members, err = exec.Alloc[int32](scope, len(keyOfRow)); err != nil {
		return err
	}
	for _, k := range keyOfRow {
		x.starts[k+2]++
	}
	for k := 2; k < len(x.starts); k++ {
		x.starts[k] += x.starts[k-1]
	}
	for row, k := range keyOfRow {
		x.members[x.starts[k+1]] = int32(row)
		x.starts[k+1]++
	}
	return nil
}

func (x *Index) hashKeys(scope *exec.Scope, keys *vector.Batch) error {
	hashes, err := exec.Alloc[uint64](scope, keys.Len)
	if err != nil {
		return err
	}
	defer memory.Free(scope, hashes)
	if err := x.hashes.Reset(scope, keys.Len); err != nil {
		return err
	}
	var hasher kernel.Hasher
	err = inParts(keys, func(part *vector.Batch, first int) error {
		copy(hashes[first:], hasher.Hash(part.Columns, part.Len))
		return nil
	})
	x.hashes.Fill(0, hashes, nil)
	return err
}

// NoKey is what [Finder.Find] gives for a key that the index lacks.
const NoKey = -1

// Rows returns the rows that have a key, in order, or nothing for [NoKey]. They must not be changed.
func (x *Index) Rows(key int32) []int32 {
	if key == NoKey {
		return nil
	}
	return x.members[x.starts[key]:x.starts[key+1]:x.starts[key+1]]
}

// Finder is one worker's means of searching indexes. The zero Finder is ready for use.
type Finder struct {
	hasher  kernel.Hasher
	finder  hashtable.Finder
	flat    []*vector.Vector
	matches []hashtable.Match
	found   []int32
	// These have an entry for each pair of a row and a key with its hash.
	rows, candidates []int32
	differs          []bool
}

// Find returns the index's number for the key of each row, for [Index.Rows]. A null matches nothing. The columns have
// the types of the index's, in any encoding, and the numbers are valid until the next call.
func (f *Finder) Find(x *Index, keys ...*vector.Vector) ([]int32, error) {
	if !slices.EqualFunc(keys, x.keys, func(a, b *vector.Vector) bool { return a.Type.Equal(b.Type) }) {
		return nil, fmt.Errorf("the index has keys of the types %v, not %v", vector.TypesOf(x.keys), vector.TypesOf(keys))
	}
	f.flat = f.flat[:0]
	for _, key := range keys {
		f.flat = append(f.flat, key.Flat())
	}
	n := keys[0].Len
	f.matches = vector.Sized(f.matches, n)
	f.finder.Find(&x.hashes, f.hasher.Hash(f.flat, n), f.matches)
	f.pairUp(x)
	f.differs = vector.Sized(f.differs, len(f.rows))
	clear(f.differs)
	for i, key := range f.flat {
		kernel.MarkDifferent(f.differs, key, f.rows, x.keys[i], f.candidates)
	}
	f.found = vector.Sized(f.found, n)
	vector.Fill(f.found, NoKey)
	for pair, row := range f.rows {
		if !f.differs[pair] {
			f.found[row] = f.candidates[pair]
		}
	}
	for _, key := range f.flat {
		for row, isNull := range key.Nulls {
			if isNull {
				f.found[row] = NoKey
			}
		}
	}
	return f.found, nil
}

func (f *Finder) pairUp(x *Index) {
	f.rows, f.candidates = f.rows[:0], f.candidates[:0]
	for row, match := range f.matches {
		switch match.Count {
		case 0:
		case 1:
			f.rows, f.candidates = append(f.rows, int32(row)), append(f.candidates, match.Start)
		default:
			for _, key := range x.hashes.Repeats[match.Start:][:match.Count] {
				f.rows, f.candidates = append(f.rows, int32(row)), append(f.candidates, key)
			}
		}
	}
}
