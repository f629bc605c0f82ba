package hashtable

import (
	"math/bits"
	"sync/atomic"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
)

// Index is the hash table of a join's build side: it leads from a hash to all rows that have it. It is made of regions,
// one for each value of the hash's low bits, which are filled independently and each within the cache. Once they are,
// any number of workers may probe it.
type Index struct {
	regions []region
	slots   []indexSlot
	// Repeats holds the rows of each hash that has several, side by side.
	Repeats  []int32
	repeated atomic.Bool
}

type region struct{ firstSlot, slots, firstRow uint32 }

// indexSlot is a slot of [simd.Seek]. It is empty if its count is 0, and then all of it is.
type indexSlot struct {
	hash uint64
	Match
}

// Match is the rows that have a hash. If Count is 1, Start is the row; if it is more, their place in Repeats.
type Match struct{ Start, Count int32 }

// MaxIndexRows is the most rows that an index holds.
const MaxIndexRows = 1 << 30

// IndexBytes returns about how much memory an index of so many rows takes.
func IndexBytes(rows int64) int64 { return int64(16*slotsFor(int(rows), int(rows))) + 4*rows }

// slotsFor sizes a region: an index that fits the cache anyway is sparser, which spares second looks.
func slotsFor(rows, total int) int {
	slots := rows + rows/2
	switch {
	case total <= 16<<10:
		slots = 4 * rows
	case total <= 2<<20:
		slots = 2 * rows
	}
	return (slots/simd.LineSlots + 1) * simd.LineSlots
}

// Reset makes the index ready for regions of the given numbers of rows, which are numbered through from 0.
// The number of regions is a power of two.
func (x *Index) Reset(scope *memory.Scope, regionRows ...int) (err error) {
	total := 0
	for _, rows := range regionRows {
		total += rows
	}
	x.regions = x.regions[:0]
	var next region
	for _, rows := range regionRows {
		next.slots = uint32(slotsFor(rows, total))
		x.regions = append(x.regions, next)
		next.firstSlot, next.firstRow = next.firstSlot+next.slots, next.firstRow+uint32(rows)
	}
	x.repeated.Store(false)
	if x.slots, err = memory.Scratch(scope, x.slots, int(next.firstSlot)); err != nil {
		return err
	}
	x.Repeats, err = memory.Scratch(scope, x.Repeats, total)
	return err
}

// IsUnique reports whether no two rows have the same hash.
func (x *Index) IsUnique() bool { return !x.repeated.Load() }

// EachOver calls yield with the match of each hash that has more than so many rows, until it returns false.
func (x *Index) EachOver(rows int32, yield func(Match) bool) {
	for i := range x.slots {
		if match := x.slots[i].Match; match.Count > rows && !yield(match) {
			return
		}
	}
}

// scale returns where the search for a hash starts. That is the start of a cache line, so most read only one.
func scale(hash uint64, size uint32) uint32 {
	place, _ := bits.Mul64(hash, uint64(size))
	return uint32(place) &^ (simd.LineSlots - 1)
}

// placeOf returns the slot that has the hash, or else the empty one where it belongs.
func placeOf(slots []indexSlot, hash uint64) *indexSlot {
	for place := scale(hash, uint32(len(slots))); ; {
		if slot := &slots[place]; slot.hash == hash || slot.Count == 0 {
			return slot
		}
		place++
		if place == uint32(len(slots)) {
			place = 0
		}
	}
}

// Fill adds a region's rows, but for those that skip marks. It returns the part of Repeats that it used.
func (x *Index) Fill(number int, hashes []uint64, skip []bool) (repeats []int32) {
	r := x.regions[number]
	slots := x.slots[r.firstSlot:][:r.slots]
	clear(slots)
	repeated := false
	for i, hash := range hashes {
		if skip == nil || !skip[i] {
			slot := placeOf(slots, hash)
			repeated = repeated || slot.Count > 0
			*slot = indexSlot{hash, Match{Start: int32(r.firstRow) + int32(i), Count: slot.Count + 1}}
		}
	}
	if !repeated {
		return nil
	}
	x.repeated.Store(true)
	end := int32(r.firstRow)
	for i := range slots {
		if slots[i].Count > 1 {
			end += slots[i].Count
			slots[i].Start = end
		}
	}
	// Filling each range from its end, last row first, leaves the rows in order and Start at the first.
	for i := len(hashes) - 1; i >= 0; i-- {
		if skip == nil || !skip[i] {
			if slot := placeOf(slots, hashes[i]); slot.Count > 1 {
				slot.Start--
				x.Repeats[slot.Start] = int32(r.firstRow) + int32(i)
			}
		}
	}
	return x.Repeats[r.firstRow:end]
}

// Finder is one worker's scratch space for searching an index.
type Finder struct {
	places     []uint32
	rows, open []int32
	// wanted and found are of the rows that are still searched for.
	wanted, found []uint64
}

// Find sets the match of each hash. Where there is none, Count is 0 and Start is arbitrary.
func (f *Finder) Find(x *Index, hashes []uint64, matches []Match) {
	n := len(hashes)
	f.places, f.rows, f.open = vector.Sized(f.places, n), vector.Sized(f.rows, n), vector.Sized(f.open, n)
	f.wanted, f.found = vector.Sized(f.wanted, n), vector.Sized(f.found, n)
	places, regions, mask := f.places[:n], x.regions, uint64(len(x.regions)-1)
	for i, hash := range hashes {
		r := &regions[hash&mask]
		places[i] = r.firstSlot + scale(hash, r.slots)
	}
	slots, values := memory.Reinterpret[[2]uint64](x.slots), memory.Reinterpret[uint64](matches)
	rows := simd.Seek(values, f.rows, places, slots, hashes)
	// The few that met a full line go on to the next.
	for open := rows; len(open) > 0; {
		for k, i := range rows {
			r := &regions[hashes[i]&mask]
			places[k] = places[open[k]] + simd.LineSlots
			f.wanted[k] = hashes[i]
			if places[k] == r.firstSlot+r.slots {
				places[k] = r.firstSlot
			}
		}
		open = simd.Seek(f.found, f.open, places[:len(rows)], slots, f.wanted)
		for k, i := range rows {
			values[i] = f.found[k]
		}
		for k, from := range open {
			rows[k] = rows[from]
		}
		rows = rows[:len(open)]
	}
}
