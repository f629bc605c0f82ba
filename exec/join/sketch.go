package join

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
)

const (
	// A sketch has slotsPerRow for each row so far, up to sketchSlots.
	sketchSlots = 8 << 10
	slotsPerRow = 8
	// A sketch counts every row up to exactRows, and then one in sketchStride.
	exactRows    = 32 << 10
	sketchStride = 8
)

// sketch finds heavy hitters, the most frequent keys, in bounded memory, for one worker. Each slot holds a majority
// vote among the keys that fall in it, so a key's count is short by about the rows of the other keys there.
type sketch struct {
	slots         []slot
	rows, batches int64
}

type slot struct {
	hash      uint64
	rows      int64
	partition int32
}

func (s *sketch) add(hashes []uint64, partitions []int32, unmatchable []bool) {
	first, stride := 0, 1
	if s.rows > exactRows {
		// Moving the first row keeps the sample out of step with data that repeats.
		first, stride = int(s.batches%sketchStride), sketchStride
	}
	s.rows += int64(len(hashes))
	s.batches++
	s.grow()
	slots, mask := s.slots, uint64(len(s.slots)-1)
	for i := first; i < len(hashes); i += stride {
		if partitions[i] < 0 || unmatchable != nil && unmatchable[i] {
			continue
		}
		held := &slots[hashes[i]&mask]
		weight := int64(stride)
		switch {
		case held.hash == hashes[i] && held.rows > 0:
			held.rows += weight
		case held.rows >= weight:
			held.rows -= weight
		default:
			*held = slot{hashes[i], weight - held.rows, partitions[i]}
		}
	}
}

// grow doubles the slots as often as the rows call for. Keys in different slots stay so.
func (s *sketch) grow() {
	wanted := 1 << bits.Len64(uint64(min(slotsPerRow*s.rows, sketchSlots-1)))
	if wanted <= len(s.slots) {
		return
	}
	larger := make([]slot, wanted)
	for _, held := range s.slots {
		if held.rows > 0 {
			larger[held.hash&uint64(wanted-1)] = held
		}
	}
	s.slots = larger
}

// HeavyKeys is the keys that many rows of a side have, by their hashes. It is plain data.
type HeavyKeys struct {
	Keys map[uint64]HeavyKey
	// Rows counts all rows of the side.
	Rows int64
}

// HeavyKey is one key, with a count that may fall short. Text is set by [Exchange.Summarize].
type HeavyKey struct {
	Rows      int64
	Partition int
	Text      string
}

// Merge adds what was found in other rows of the side.
func (h *HeavyKeys) Merge(other HeavyKeys) {
	h.Rows += other.Rows
	for hash, key := range other.Keys {
		h.add(hash, key)
	}
}

func (h *HeavyKeys) add(hash uint64, key HeavyKey) {
	if h.Keys == nil {
		h.Keys = map[uint64]HeavyKey{}
	}
	known := h.Keys[hash]
	h.Keys[hash] = HeavyKey{known.Rows + key.Rows, key.Partition, cmp.Or(known.Text, key.Text)}
}

// HeavyKeys returns the keys that the workers met often enough to be sure of.
func (e *Exchange) HeavyKeys() (heavy HeavyKeys) {
	for _, s := range e.sketches {
		heavy.Rows += s.rows
		noise := int64(1)
		if s.rows > exactRows {
			noise = 3 * sketchStride
		}
		for _, held := range s.slots {
			if held.rows > noise {
				heavy.add(held.hash, HeavyKey{Rows: held.rows, Partition: int(held.partition)})
			}
		}
	}
	return heavy
}

// Summarize is HeavyKeys for a task, whose client cannot read its store. It keeps the heaviest, and adds the text of
// a few.
func (e *Exchange) Summarize(job *exec.Job, store *shuffle.Store) (_ HeavyKeys, err error) {
	const mostKept, rarestSpelled = 256, 1000
	all := e.HeavyKeys()
	hashes := slices.SortedFunc(maps.Keys(all.Keys), func(a, b uint64) int {
		return cmp.Or(cmp.Compare(all.Keys[b].Rows, all.Keys[a].Rows), cmp.Compare(a, b))
	})
	kept := HeavyKeys{Rows: all.Rows}
	for i, hash := range hashes[:min(len(hashes), mostKept)] {
		key := all.Keys[hash]
		if store != nil && i < mostReported && key.Rows*rarestSpelled >= all.Rows {
			if key.Text, err = e.Spec.spell(job, e.Side, store, hash, key.Partition); err != nil {
				return kept, err
			}
		}
		kept.add(hash, key)
	}
	return kept, nil
}

// HotPartitions returns those in which one key has more than a thousandth of all rows.
func (h HeavyKeys) HotPartitions() map[int]bool {
	hot := map[int]bool{}
	for _, key := range h.Keys {
		hot[key.Partition] = hot[key.Partition] || key.Rows > max(h.Rows/1000, 100)
	}
	return hot
}
