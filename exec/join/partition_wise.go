package join

import (
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
)

// A partition-wise join takes two sides that are already partitioned alike by the key, such as files bucketed the same
// way, and joins each partition of one with the same partition of the other. No row is shuffled, so it wins whenever it
// can be used.

// Align plans the cells of two sources that are partitioned alike, and hold about the given sizes. Each pair of
// partitions is one cell, or several if split is set and one of the two is far the larger.
func (s Spec) Align(job *exec.Job, sources [2]exec.Source, sizes [2]shuffle.Size, partitions int, split bool) Grid {
	var g Grid
	var members [2][][]int
	var counts [2]int
	for side, source := range sources {
		members[side] = make([][]int, partitions)
		for morsel, partition := range source.Morsels() {
			members[side][partition] = append(members[side][partition], morsel)
			counts[side] = morsel + 1
		}
	}
	sizeOf := func(side int, morsels []int) shuffle.Size {
		n, all := int64(len(morsels)), int64(max(counts[side], 1))
		return shuffle.Size{Rows: (sizes[side].Rows/all + 1) * n, Bytes: sizes[side].Bytes / all * n}
	}
	addPart := func(side int, morsels []int) int {
		g.Parts[side] = append(g.Parts[side], Part{Morsels: morsels, Size: sizeOf(side, morsels)})
		return len(g.Parts[side]) - 1
	}
	for p := range partitions {
		pair := [2]shuffle.Size{sizeOf(0, members[0][p]), sizeOf(1, members[1][p])}
		if !s.canGive(pair) {
			continue
		}
		small := vector.Bit(s.TableBytes(1, pair[1]) <= s.TableBytes(0, pair[0]))
		large := other(small)
		pieces := [][]int{members[other(small)][p]}
		// Cells cannot share the marks of a part whose size is only estimated.
		if split && s.Sides[small].Keep == KeepNone && len(pieces[0]) > 1 {
			outweighs := 4 * s.TableBytes(small, pair[small]) / max(s.TableBytes(large, sizeOf(large, pieces[0][:1])), 1)
			perCell := max(counts[large]/(4*job.Threads()), int(outweighs)+1)
			pieces = slices.Collect(slices.Chunk(pieces[0], perCell))
		}
		cell := Cell{Partition: p}
		cell.Parts[small] = addPart(small, members[small][p])
		for _, piece := range pieces {
			cell.Parts[large] = addPart(large, piece)
			g.Cells = append(g.Cells, cell)
		}
	}
	return g
}
