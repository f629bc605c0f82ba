package physical

import (
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/base/settings"
)

// Adaptive execution merges the small partitions of an exchange, and on request cuts the large ones.

const (
	byShuffleSetting = "spark.sql.shuffle.partitions"
	byMerging        = "adaptive execution merges small ones"

	// These two are Spark's defaults.
	advisoryBytes = 64 << 20
	smallestBytes = 1 << 20
)

// partitionBytes returns the size that adaptive execution aims at for the partitions of an exchange.
func (p *planner) partitionBytes(sizes []shuffle.Size) int64 {
	var total int64
	for _, size := range sizes {
		total += size.Bytes
	}
	advisory := p.job.Settings.AdvisoryPartitionBytes
	if advisory == settings.Unset {
		advisory = advisoryBytes
	}
	return max(min(advisory, max(total/int64(p.job.Settings.Parallelism())+1, smallestBytes)), 1)
}

// merged returns the number of each partition once small neighbours are merged, and how many that leaves.
func (p *planner) merged(sizes []shuffle.Size) (numbers []int, count int) {
	target, filled, last := p.partitionBytes(sizes), int64(0), 0
	numbers = make([]int, len(sizes))
	for i, size := range sizes {
		if filled > 0 && size.Bytes > 0 && filled+size.Bytes > target {
			last, filled = last+1, 0
		}
		numbers[i], filled = last, filled+size.Bytes
	}
	// A small remainder joins the partition before it.
	if last > 0 && filled < min(smallestBytes, target/5) {
		last--
		for i := range numbers {
			numbers[i] = min(numbers[i], last)
		}
	}
	return numbers, last + 1
}

// evenGroups cuts the partitions that are larger than a target into pieces, and joins neighbouring pieces into groups
// of about that size.
func evenGroups(sizes []shuffle.Size, target int64) (groups [][]shuffle.Piece) {
	var filled int64
	for partition, size := range sizes {
		count := min(max((size.Bytes+target-1)/target, 1), size.Rows)
		for _, piece := range shuffle.PiecesOf(partition, int(count)) {
			bytes := size.Bytes / count
			if len(groups) == 0 || filled+bytes > target {
				groups, filled = append(groups, nil), 0
			}
			groups[len(groups)-1] = append(groups[len(groups)-1], piece)
			filled += bytes
		}
	}
	return groups
}
