package shuffle

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/simd"
	"github.com/keel/keel/internal/kernel"
)

// ByHash returns a router by Keel's own hash of the first few columns, for partitions that no user sees. Their number
// is a power of two. Rows that share a partition in one round are spread again by the next.
func ByHash(job *exec.Job, columns, partitions, round int) Router {
	hasher := kernel.Hasher{Collide: job.Settings.CollideHashes}
	keys := make([]*vector.Vector, columns)
	var numbers []int32
	return func(batch *vector.Batch) ([]int32, error) {
		for i := range keys {
			keys[i] = batch.Columns[i].Flat()
		}
		numbers = vector.Sized(numbers, batch.Len)
		for i, hash := range hasher.Hash(keys, batch.Len) {
			if round > 0 {
				hash = simd.Mix(hash + uint64(round))
			}
			numbers[i] = int32(hash) & int32(partitions-1)
		}
		return numbers, nil
	}
}
