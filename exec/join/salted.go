package join

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/kernel"
)

// A salted join finds its hot keys first, in a pass over both sides or from a hint, and gives each a partition of its
// own. That partition is then always cut into pieces (see skew_split.go). With 1,000,000 left rows and 10 right rows of
// the key 7, the left ones are cut into, say, 16 pieces, and each piece is joined with a copy of the 10.
//
// The number of a row's piece is its salt. Salting by hand adds it to the key as a random column, and multiplies all
// rows of the other side; here no column is added, and only the hot keys' rows are copied. It wins over skew splitting
// when a hot key shares its partition with many others, whose rows would be copied too.

// salter sends the rows of each hot key to that key's own partition, for one worker.
type salter struct {
	partitionOf map[uint64]int32
	// mayBeHot is indexed by the top bits of a hash, and spares most rows the map.
	mayBeHot [1 << (64 - hotShift)]bool
}

const hotShift = 64 - 10

// newSalter takes the hashes of the hot keys, and the number of the first one's partition.
func newSalter(hot []uint64, first int) *salter {
	s := &salter{partitionOf: map[uint64]int32{}}
	for i, hash := range hot {
		s.partitionOf[hash] = int32(first + i)
		s.mayBeHot[hash>>hotShift] = true
	}
	return s
}

// isolate changes the partitions of the rows whose keys are hot.
func (s *salter) isolate(hashes []uint64, partitions []int32) {
	if len(s.partitionOf) == 0 {
		return
	}
	for i, hash := range hashes {
		if !s.mayBeHot[hash>>hotShift] {
			continue
		}
		if partition, ok := s.partitionOf[hash]; ok {
			partitions[i] = partition
		}
	}
}

// ToSalt returns the hashes of the hot keys of two sides that have passed through their exchanges.
func (s Spec) ToSalt(sides [2]HeavyKeys) []uint64 {
	return list.Map(s.hotKeys(sides), func(key hotKey) uint64 { return key.hash })
}

// HashKeys returns the distinct hashes of n keys that are given as flat columns.
func HashKeys(job *exec.Job, keys []*vector.Vector, n int) []uint64 {
	hasher := kernel.Hasher{Collide: job.Settings.CollideHashes}
	return slices.Compact(slices.Sorted(slices.Values(hasher.Hash(keys, n))))
}

// Watch returns a sink that only notes heavy keys and sizes, for a side that is to be read again.
func (e *Exchange) Watch() exec.Sink { return watchSink{e} }

type watchSink struct{ *Exchange }

func (s watchSink) Open(w *exec.Worker) (exec.Consumer, error) {
	route, err := s.NewRouter(w)
	return exec.PushFunc(func(batch *vector.Batch) error {
		_, err := route(batch)
		return err
	}), err
}
