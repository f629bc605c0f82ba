package dataset

import (
	"fmt"
	"slices"

	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/memory"
	"github.com/keel/keel/internal/base/settings"
)

// maxSplits bounds the work of planning when spark.sql.files.maxPartitionBytes is tiny.
const maxSplits = 1 << 20

// packing cuts files into splits of equal size, and packs those into as many partitions as Spark does. Spark then
// reads the largest splits first. Here they stay in order, so sorted files give sorted rows.
type packing struct {
	count      int
	rule       string
	splitBytes int64
	// partitions holds the partition of each split of each file.
	partitions [][]int
}

func newPacking(sizes []int64, config *settings.Settings) packing {
	openCost := min(config.OpenCostBytes, 1<<40)
	var total, bytes int64
	for _, size := range sizes {
		total += size + openCost
		bytes += size
	}
	p := packing{splitBytes: min(config.MaxPartitionBytes, max(openCost, total/int64(config.Parallelism())))}
	p.splitBytes = max(p.splitBytes, bytes/maxSplits, 1)
	p.rule = fmt.Sprintf("%s of %s, in splits of %s (spark.sql.files.maxPartitionBytes and openCostInBytes)",
		list.Count(len(sizes), "file"), memory.FormatBytes(bytes), memory.FormatBytes(p.splitBytes))

	var splits []int64
	ends := list.Map(sizes, func(size int64) int {
		for ; size > p.splitBytes; size -= p.splitBytes {
			splits = append(splits, p.splitBytes)
		}
		splits = append(splits, size)
		return len(splits)
	})
	p.count = countPartitions(splits, p.splitBytes, openCost)
	partitions, start := shareOut(splits, p.count, openCost), 0
	for _, end := range ends {
		p.partitions = append(p.partitions, partitions[start:end])
		start = end
	}
	return p
}

// countPartitions fills one partition after another, with the largest splits first.
func countPartitions(splits []int64, limit, openCost int64) int {
	count, filled := 1, int64(0)
	for _, size := range slices.Backward(slices.Sorted(slices.Values(splits))) {
		if filled+size > limit {
			count, filled = count+1, 0
		}
		filled += size + openCost
	}
	return count
}

// shareOut cuts the splits into runs of about equal cost, none of them empty.
func shareOut(splits []int64, count int, openCost int64) []int {
	var total, before float64
	for _, size := range splits {
		total += float64(size + openCost + 1)
	}
	partitions, last := make([]int, len(splits)), -1
	for i, size := range splits {
		cost := float64(size + openCost + 1)
		even := int((before + cost/2) / total * float64(count))
		last = min(max(even, last, count-(len(splits)-i)), last+1, count-1)
		partitions[i] = last
		before += cost
	}
	return partitions
}

func (p *packing) partitionOf(file int, offset int64) int {
	splits := p.partitions[file]
	return splits[min(offset/p.splitBytes, int64(len(splits)-1))]
}
