// Package hashtable finds rows by key, a batch at a time and for keys of any type.
//
// Both tables use open addressing, keep the whole hash in the slot, and place it by its top bits; partitions go by the
// low bits. Lookups run in passes, so that the cache misses of one batch overlap.
package hashtable

import (
	"math/bits"
	"slices"

	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel"
	"github.com/keel/keel/types"
)

// Groups numbers distinct keys from 0, for one worker. Null is a key like any other.
type Groups struct {
	scope  *memory.Scope
	hasher kernel.Hasher
	// exact is set while equal hashes mean equal keys.
	exact bool
	slots []groupSlot
	shift uint
	keys  *vector.BatchBuilder

	groups, pending, added, compared, against []int32
	places                                    []uint32
	different                                 []bool
}

type groupSlot struct {
	hash uint64
	// number is the group plus one, and 0 in an empty slot.
	number int32
}

// NewGroups returns an empty table whose memory belongs to the scope. Collide is as in [kernel.Hasher].
func NewGroups(scope *memory.Scope, keyTypes []types.Type, collide bool) *Groups {
	g := &Groups{scope: scope, hasher: kernel.Hasher{Collide: collide}, keys: vector.NewBatchBuilder(scope, keyTypes)}
	g.exact = g.hasher.IsExact(keyTypes)
	return g
}

// Len returns the number of groups.
func (g *Groups) Len() int { return g.keys.Len() }

// Keys returns the key of each group.
func (g *Groups) Keys() *vector.Batch { return g.keys.Batch() }

// Reserve makes room for n groups in all.
func (g *Groups) Reserve(n int) error {
	// A small table can afford to be sparse, which spares second looks.
	want := max(2*n, min(8*n, 8<<10))
	if want <= len(g.slots) {
		return nil
	}
	width := bits.Len(uint(want - 1))
	slots, err := memory.AllocZeroed[groupSlot](g.scope, 1<<width)
	if err != nil {
		return err
	}
	g.shift = uint(64 - width)
	for _, slot := range g.slots {
		if slot.number != 0 {
			place := slot.hash >> g.shift
			for slots[place].number != 0 {
				place = (place + 1) & uint64(len(slots)-1)
			}
			slots[place] = slot
		}
	}
	memory.Free(g.scope, g.slots)
	g.slots = slots
	return nil
}

// Assign returns the group of each of n rows of flat keys, and makes groups for keys that are new.
// The numbers are valid until the next call.
func (g *Groups) Assign(keys []*vector.Vector, n int) ([]int32, error) {
	if err := g.Reserve(g.Len() + n); err != nil {
		return nil, err
	}
	if g.exact && len(keys) > 0 && keys[0].Nulls != nil && slices.Contains(keys[0].Nulls, true) {
		g.exact = false
	}
	hashes := g.hasher.Hash(keys, n)
	g.groups, g.places = vector.Sized(g.groups, n), vector.Sized(g.places, n)
	pending := g.lookAtFirstPlace(hashes)
	// Rows that a hash led to the wrong key go round again, from the next place.
	for checked := vector.Sequence(g.compared, 0, n*vector.Bit(!g.exact)); ; checked = pending {
		if added := g.findOrAdd(hashes, pending); len(added) > 0 {
			if err := g.keys.AppendRows(&vector.Batch{Columns: keys, Len: n}, added); err != nil {
				return nil, err
			}
		}
		if pending = g.misled(keys, checked); len(pending) == 0 {
			return g.groups, nil
		}
	}
}

// lookAtFirstPlace settles the rows whose hash is where it belongs, and returns the others.
func (g *Groups) lookAtFirstPlace(hashes []uint64) []int32 {
	g.pending, g.compared = vector.Sized(g.pending, len(hashes)), vector.Sized(g.compared, len(hashes))
	slots, shift, n := g.slots, g.shift&63, 0
	groups, places, pending := g.groups[:len(hashes)], g.places[:len(hashes)], g.pending
	for i, hash := range hashes {
		places[i] = uint32(hash >> shift)
	}
	simd.Prefetch(slots, places)
	// Where there is no prefetch, this loop keeps many misses in flight by doing nothing but load.
	for i, place := range places {
		groups[i] = slots[place].number - 1
	}
	for i, hash := range hashes {
		pending[n] = int32(i)
		n += vector.Bit(slots[places[i]].hash != hash) | vector.Bit(groups[i] < 0)
	}
	return pending[:n]
}

// findOrAdd moves each row on to a slot with its hash, and returns those that took an empty one.
func (g *Groups) findOrAdd(hashes []uint64, rows []int32) []int32 {
	slots, mask, added := g.slots, uint32(len(g.slots)-1), g.added[:0]
	for _, row := range rows {
		hash, place := hashes[row], g.places[row]
		for slots[place].number != 0 && slots[place].hash != hash {
			place = (place + 1) & mask
		}
		if slots[place].number == 0 {
			added = append(added, row)
			slots[place] = groupSlot{hash: hash, number: int32(g.Len() + len(added))}
		}
		g.groups[row], g.places[row] = slots[place].number-1, place
	}
	g.added = added
	return added
}

// misled returns those of the rows whose key is not their group's, in the memory of rows.
func (g *Groups) misled(keys []*vector.Vector, rows []int32) []int32 {
	if len(rows) == 0 {
		return nil
	}
	g.against, g.different = vector.Sized(g.against, len(rows)), vector.Sized(g.different, len(rows))
	for i, row := range rows {
		g.against[i] = g.groups[row]
	}
	clear(g.different)
	for c, key := range keys {
		kernel.MarkDifferent(g.different, key, rows, g.Keys().Columns[c], g.against)
	}
	wrong := rows[:0]
	for i, different := range g.different {
		if different {
			g.places[rows[i]] = (g.places[rows[i]] + 1) & uint32(len(g.slots)-1)
			wrong = append(wrong, rows[i])
		}
	}
	return wrong
}
