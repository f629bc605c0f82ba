package join

import (
	"sync"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/kernel/hashtable"
)

// Exchange shuffles the rows of one side into partitions, and counts its most frequent keys as they pass.
type Exchange struct {
	Spec Spec
	Side int
	// Partitions is a power of two, unless Route is set.
	Partitions int
	// Route replaces Keel's own hash, where users can see the partitions.
	Route func(*exec.Worker) (shuffle.Router, error)
	// Salted are hashes of keys that each get a partition of their own, after the others.
	Salted []uint64

	mu       sync.Mutex
	sketches []*sketch
}

// Exchanged describes a side that has passed through its [Exchange].
type Exchanged struct {
	// Sizes has those of the partitions. The ones from Hashed on hold a salted key each.
	Sizes  []shuffle.Size
	Hashed int
	Heavy  HeavyKeys
}

// NewRouter returns one worker's router. It drops the rows that cannot change the result.
func (e *Exchange) NewRouter(w *exec.Worker) (_ shuffle.Router, err error) {
	r := &router{Exchange: e, worker: w, keys: e.Spec.keyReader(w.Job, e.Side), sketch: &sketch{},
		salter: newSalter(e.Salted, e.Partitions)}
	if e.Spec.onlyExistence(e.Side) {
		r.distinctScope = w.Memory.Child("a join's keys")
	}
	if e.Route != nil {
		if r.given, err = e.Route(w); err != nil {
			return nil, err
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sketches = append(e.sketches, r.sketch)
	return r.route, nil
}

type router struct {
	*Exchange
	worker  *exec.Worker
	keys    *keyReader
	given   shuffle.Router
	sketch  *sketch
	salter  *salter
	numbers []int32

	// nextUnmatchable counts the morsel's rows with null keys, which go to the partitions round-robin.
	morsel, nextUnmatchable int

	// distinct holds recent keys, if only the first row of a key matters. It has seen rowsSeen rows, and is bypassed
	// while that is negative.
	distinctScope *memory.Scope
	distinct      *hashtable.Groups
	rowsSeen      int
	firsts        []int32
}

func (r *router) route(batch *vector.Batch) (numbers []int32, err error) {
	hashes, unmatchable := r.keys.read(batch)
	if r.given != nil {
		if numbers, err = r.given(batch); err != nil {
			return nil, err
		}
	} else {
		r.numbers = vector.Sized(r.numbers, batch.Len)
		numbers = r.numbers
		for i, hash := range hashes {
			numbers[i] = int32(hash) & int32(r.Partitions-1)
		}
	}
	r.salter.isolate(hashes, numbers)
	r.placeUnmatchable(unmatchable, numbers)
	if r.distinctScope != nil {
		err = r.dropRepeats(numbers)
	}
	r.sketch.add(hashes, numbers, unmatchable)
	return numbers, err
}

// placeUnmatchable drops the rows that a null keeps from matching or, if the join keeps them, spreads them
// round-robin.
func (r *router) placeUnmatchable(unmatchable []bool, numbers []int32) {
	keep := r.Spec.Sides[r.Side].Keep == KeepUnmatched
	if keep && r.given != nil {
		return
	}
	if r.morsel != r.worker.Morsel {
		r.morsel, r.nextUnmatchable = r.worker.Morsel, r.worker.Morsel
	}
	for i, is := range unmatchable {
		if is && keep {
			numbers[i] = int32(r.nextUnmatchable & (r.Partitions - 1))
			r.nextUnmatchable++
		} else if is {
			numbers[i] = shuffle.Drop
		}
	}
}

const recentKeys = 16 << 10

// dropRepeats drops the rows whose key was seen lately, so that a hot key of a semi join's right side stays small.
func (r *router) dropRepeats(numbers []int32) error {
	r.rowsSeen += len(numbers)
	if r.rowsSeen <= 0 {
		return nil
	}
	if r.distinct == nil {
		keyTypes := list.Pick(r.Spec.Sides[r.Side].types(), r.keys.positions)
		r.distinct = hashtable.NewGroups(r.distinctScope, keyTypes, r.worker.Job.Settings.CollideHashes)
	}
	known := int32(r.distinct.Len())
	groups, err := r.distinct.Assign(r.keys.keys, len(numbers))
	if err != nil {
		return err
	}
	r.firsts = vector.Sized(r.firsts, r.distinct.Len()-int(known))
	for i, group := range groups {
		if group >= known {
			r.firsts[group-known] = int32(i)
		}
	}
	for i, group := range groups {
		if group < known || r.firsts[group-known] != int32(i) {
			numbers[i] = shuffle.Drop
		}
	}
	if r.distinct.Len() >= recentKeys || r.distinctScope.Held() > 2<<20 {
		rest := 16 * recentKeys * vector.Bit(4*r.rowsSeen < 5*r.distinct.Len())
		r.distinctScope.Reset()
		r.distinct, r.rowsSeen = nil, -rest
	}
	return nil
}
