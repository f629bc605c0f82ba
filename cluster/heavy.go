package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keel/keel/internal/display"
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/simd"
	"github.com/keel/keel/internal/vector"
)

// heavyKey is a join key that many rows have. Its count may fall short.
type heavyKey struct {
	Hash   uint64
	Text   string
	Bucket int
	Rows   int64
}

// heavyKeys is a sketch in which each slot holds a majority vote among the keys that fall in it.
type heavyKeys struct {
	slots [1 << 12]heavyKey
	seen  int64
}

const (
	// One row in sampleEvery votes, once there have been exactRows.
	exactRows, sampleEvery = 16 << 10, 16
	// spelledAt is the votes at which a key is worth reporting.
	spelledAt = 8 * sampleEvery
)

func (h *heavyKeys) add(job *exec.Job, keys []*vector.Vector, hashes []uint64, buckets []int32) {
	first, stride := 0, 1
	if h.seen > exactRows {
		first, stride = int(simd.Mix(uint64(h.seen))%sampleEvery), sampleEvery
	}
	h.seen += int64(len(hashes))
	for i := first; i < len(hashes); i += stride {
		switch slot, weight := &h.slots[hashes[i]%uint64(len(h.slots))], int64(stride); {
		case buckets[i] == shuffle.Drop:
		case slot.Hash == hashes[i]:
			if slot.Rows += weight; slot.Rows >= spelledAt && slot.Text == "" {
				slot.Text = fmt.Sprintf("%.100s", display.Key(keys, i, job.Settings.Zone))
			}
		case slot.Rows >= weight:
			slot.Rows -= weight
		default:
			*slot = heavyKey{Hash: hashes[i], Bucket: int(buckets[i]), Rows: weight}
		}
	}
}

// buckets returns those that have a key of very many of the rows.
func (h *heavyKeys) buckets() map[int]bool {
	hot := map[int]bool{}
	for _, key := range h.heaviest() {
		hot[key.Bucket] = hot[key.Bucket] || 1000*key.Rows > h.seen
	}
	return hot
}

// heaviest returns the few keys that are reported.
func (h *heavyKeys) heaviest() []heavyKey {
	keys := list.Filter(h.slots[:], func(key heavyKey) bool { return key.Rows >= spelledAt })
	slices.SortStableFunc(keys, func(a, b heavyKey) int { return cmp.Compare(b.Rows, a.Rows) })
	return keys[:min(len(keys), 64)]
}
