package join

import (
	"encoding/binary"
	"math"
	"sort"
	"strings"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/decimal"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/internal/kernel/sortkey"
)

// A range join compares 64-bit words, which strings, wide decimals and nested values do not fit. So those are reduced
// to rank space: the build side's distinct values are sorted and get the odd numbers, and the gaps between them the
// even ones. A probe row finds its number by binary search, mostly among abbreviated keys, which lie together in
// memory.

// ranks holds the values of one inequality on the build side.
type ranks struct {
	values *vector.Builder
	// sorted has an entry for each distinct value but null, and abbreviated its abbreviation.
	sorted      []int32
	abbreviated []uint64
	// prefix is what all values start with, if they are strings.
	prefix string
}

// ranksBytes returns about how much memory the ranks of values of a given size take. Their headers grow by doubling.
func ranksBytes(rows, bytes int64) int64 { return bytes + (2*16+4+8)*rows }

// sort orders the values, and calls assign with the rank of each that is not null.
func (r *ranks) sort(scope *memory.Scope, assign func(entry int32, rank uint64)) error {
	scratch := scope.Child(conditionPurpose)
	defer scratch.Close()
	values := r.values.Vector()
	order, err := sortkey.NewSorter(scratch, make([]sortkey.Order, 1)).Sort([]*vector.Vector{values}, values.Len)
	if err != nil {
		return err
	}
	for len(order) > 0 && values.IsNull(int(order[len(order)-1])) {
		order = order[:len(order)-1]
	}
	if r.sorted, err = memory.Alloc[int32](scope, len(order)); err != nil {
		return err
	}
	if r.abbreviated, err = memory.Alloc[uint64](scope, len(order)); err != nil {
		return err
	}
	if values.Layout() == vector.String && len(order) > 0 {
		texts := vector.Values[string](values)
		r.prefix = commonPrefix(texts[order[0]], texts[order[len(order)-1]])
	}
	r.sorted, r.abbreviated = r.sorted[:0], r.abbreviated[:0]
	for _, entry := range order {
		word := r.abbreviate(values, int(entry))
		if last := len(r.sorted) - 1; last < 0 || r.compare(values, int(entry), word, last) != 0 {
			r.sorted, r.abbreviated = append(r.sorted, entry), append(r.abbreviated, word)
		}
		assign(entry, uint64(2*len(r.sorted)-1))
	}
	return nil
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// abbreviate returns a word that is never less than that of a lesser value.
func (r *ranks) abbreviate(v *vector.Vector, row int) uint64 {
	switch v.Layout() {
	case vector.String:
		text := vector.Values[string](v)[row]
		rest, ok := strings.CutPrefix(text, r.prefix)
		if !ok {
			return math.MaxUint64 * uint64(vector.Bit(text > r.prefix))
		}
		var head [8]byte
		copy(head[:], rest)
		return binary.BigEndian.Uint64(head[:])
	case vector.Int128:
		value := vector.Values[decimal.Int128](v)[row]
		if !value.IsInt64() {
			return math.MaxUint64 * uint64(vector.Bit(value.High >= 0))
		}
		return value.Low ^ 1<<63
	}
	return 0
}

// compare orders a row with the given abbreviation against the value at a place among the sorted ones.
func (r *ranks) compare(v *vector.Vector, row int, word uint64, place int) int {
	if other := r.abbreviated[place]; word != other {
		return 2*vector.Bit(word > other) - 1
	}
	return kernel.Compare(v, row, r.values.Vector(), int(r.sorted[place]))
}

// of returns the rank of a row of a flat vector, which is not null.
func (r *ranks) of(v *vector.Vector, row int) uint64 {
	word := r.abbreviate(v, row)
	place, found := sort.Find(len(r.sorted), func(place int) int { return r.compare(v, row, word, place) })
	return uint64(2*place + vector.Bit(found))
}
