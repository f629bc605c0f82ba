package join

import (
	"math"
	"slices"

	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/exec/vector"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/base/settings"
)

// Skew splitting mends a shuffled join after its exchanges, from the sizes that they measured. A partition that is far
// larger than the others, or whose heavy keys multiply, would keep one worker busy long after the rest. So its larger
// side is cut into pieces, and each piece is joined with all of the other side, in a cell of its own. If both sides are
// heavy, both are cut. It needs no extra pass and no hint, and is what the default strategy does.

const (
	// sparkSkewThreshold is Spark's default.
	sparkSkewThreshold = 256 << 20
	// With no threshold set, a task takes at most one part in fairShares of a join, unless that is under smallestSplit.
	fairShares    = 64
	smallestSplit = 64 << 10
	// mostSplits bounds the cells of one partition.
	mostSplits = 4 << 10
	// Small partitions share a cell until its table outgrows the cache.
	cachedTable = 1 << 20
	// pairBytes weighs a pair that a join tests or gives against a byte that it reads.
	pairBytes = 16
)

// Division is the plan of a shuffled join's tasks: which pieces of the two sides each cell joins. It is plain data.
type Division struct {
	Cells []Cell
	// Work estimates what each cell costs, in bytes.
	Work []int64
	// Parts are those that the cells name, as pieces of each side's partitions.
	Parts [2][][]shuffle.Piece
	// Splits holds the number of cells of each partition that has more than one.
	Splits map[int]int
}

// Dividing says how to plan a [Division].
type Dividing struct {
	Settings *settings.Settings
	// Process is what each process that runs cells has.
	Process exec.Resources
	// Workers counts those of all processes.
	Workers int
	// Numbers has the partition in which users see each of the exchange's.
	Numbers []int
	// Split cuts the partitions that are skewed. Those of salted keys always are.
	Split bool
}

// measure is one amount for each partition, and the rule by which it is too much for a task.
type measure struct {
	amounts                  []int64
	total, skewedOver, piece int64
}

func (d Dividing) newMeasure(amounts []int64, isMemory bool) measure {
	var total int64
	for _, amount := range amounts {
		total += amount
	}
	config := d.Settings
	fair := max(total/fairShares, smallestSplit)
	if isMemory {
		fair = min(fair, sparkSkewThreshold, d.Process.Budget/int64(16*d.Process.Threads))
	}
	threshold, piece := config.SkewThresholdBytes, config.AdvisoryPartitionBytes
	if threshold == settings.Unset {
		threshold = fair
	}
	if piece == settings.Unset {
		piece = min(fair, threshold)
	}
	median := slices.Sorted(slices.Values(amounts))[len(amounts)/2]
	return measure{amounts, total, max(threshold, int64(config.SkewFactor*float64(median))), max(piece, median, 1)}
}

// pieces returns how many tasks a partition needs.
func (m measure) pieces(partition int, force bool) int64 {
	if amount := m.amounts[partition]; force || amount > m.skewedOver {
		return min(max((amount+m.piece-1)/m.piece, 1), mostSplits)
	}
	return 1
}

// work estimates the pairs that each partition tests or gives, in bytes.
func (s *Spec) work(sides [2]Exchanged) []int64 {
	pairs := make([]float64, len(sides[0].Sizes))
	if s.Pairs || s.Condition != nil {
		for hash, key := range sides[0].Heavy.Keys {
			pairs[key.Partition] += float64(key.Rows) * float64(sides[1].Heavy.Keys[hash].Rows)
		}
	}
	bytes := make([]int64, len(pairs))
	for p := range pairs {
		rows := max(sides[0].Sizes[p].Rows, sides[1].Sizes[p].Rows)
		bytes[p] = int64(min(max(pairs[p], float64(rows))*pairBytes, math.MaxInt64/shuffle.MaxPartitions))
	}
	return bytes
}

// Divide plans the cells of a join whose sides have been exchanged.
func (s Spec) Divide(sides [2]Exchanged, how Dividing) Division {
	d := divider{Division: Division{Splits: map[int]int{}}, Dividing: how, spec: &s, sides: sides, open: -1}
	for side, exchanged := range sides {
		d.inputs[side] = how.newMeasure(list.Map(exchanged.Sizes, func(size shuffle.Size) int64 { return size.Bytes }), true)
	}
	d.work = how.newMeasure(s.work(sides), false)
	for p := range how.Numbers {
		if !s.canGive(d.sizes(p)) {
			continue
		}
		cuts := [2]int64{1, 1}
		if salted := p >= sides[0].Hashed; salted || how.Split {
			cuts = d.cuts(p, salted)
		}
		if cuts == [2]int64{1, 1} {
			d.addWhole(p)
		} else {
			d.addSplit(p, cuts)
		}
	}
	return d.Division
}

// IsEven reports whether no key of a side is hot, so that none of its partitions would need splitting.
func (s Spec) IsEven(side Exchanged) bool { return len(s.hotKeys([2]HeavyKeys{side.Heavy, {}})) == 0 }

// canGive reports whether the join can give any row, with so many on each side.
func (s *Spec) canGive(sizes [2]shuffle.Size) bool {
	for side, size := range sizes {
		if size.Rows > 0 && (sizes[other(side)].Rows > 0 || s.Sides[side].Keep == KeepUnmatched) {
			return true
		}
	}
	return false
}

type divider struct {
	Division
	Dividing
	spec   *Spec
	sides  [2]Exchanged
	inputs [2]measure
	work   measure
	// open is the cell that more small partitions may join, or -1. It has openSizes of each side.
	open      int
	openSizes [2]shuffle.Size
}

func (d *divider) sizes(p int) [2]shuffle.Size {
	return [2]shuffle.Size{d.sides[0].Sizes[p], d.sides[1].Sizes[p]}
}

// cuts returns into how many pieces each side of a partition is cut. Each piece meets every piece of the other side.
func (d *divider) cuts(p int, force bool) (cuts [2]int64) {
	sizes := d.sizes(p)
	small := vector.Bit(sizes[1].Bytes <= sizes[0].Bytes)
	large := other(small)
	byWork := d.work.pieces(p, force)
	multiplies := d.work.amounts[p] > 2*pairBytes*max(sizes[0].Rows, sizes[1].Rows)
	if !multiplies && d.spec.TableBytes(small, sizes[small]) > cellBytes(d.Settings, d.Process) {
		// Both sides are large with different keys. Cutting would repeat one; the cell divides them by key instead.
		return [2]int64{1, 1}
	}
	if multiplies && len(d.spec.Alternatives) > 0 {
		return d.indexedCuts(p, small, byWork)
	}
	cuts[small] = 1
	if multiplies {
		cuts[small] = min(d.inputs[small].pieces(p, force), int64(math.Ceil(math.Sqrt(float64(byWork)))))
	}
	wanted := max(d.inputs[large].pieces(p, force), (byWork+cuts[small]-1)/cuts[small])
	cuts[large] = min(wanted, mostSplits/cuts[small], sizes[large].Rows)
	cuts[small] = max(min(max(cuts[small], byWork/cuts[large]), sizes[small].Rows), 1)
	return cuts
}

// indexedCuts is cuts for a hot key whose rows the condition indexes. Its pairs are not all tested, so each cut only
// repeats the work on the other side. It gets just the cells that keep all workers busy, in the shape that repeats
// least.
func (d *divider) indexedCuts(p, small int, most int64) (cuts [2]int64) {
	sizes, large := d.sizes(p), other(small)
	share := float64(d.work.amounts[p]) / float64(d.work.total)
	cells := min(math.Ceil(2*share*float64(d.Workers)), float64(most))
	square := math.Sqrt(cells * float64(sizes[small].Rows) / float64(sizes[large].Rows))
	cuts[small] = max(min(int64(math.Round(square)), int64(cells), sizes[small].Rows), 1)
	cuts[large] = max(min(int64(cells)/cuts[small], sizes[large].Rows), 1)
	return cuts
}

func (d *divider) addPart(side int, pieces ...shuffle.Piece) int {
	d.Parts[side] = append(d.Parts[side], pieces)
	return len(d.Parts[side]) - 1
}

// addWhole puts a partition in the open cell, or else in a new one.
func (d *divider) addWhole(p int) {
	if !d.Split || !d.hasRoom(p) {
		d.open = len(d.Cells)
		d.openSizes = [2]shuffle.Size{}
		d.Cells = append(d.Cells, Cell{d.Numbers[p], [2]int{d.addPart(0), d.addPart(1)}})
		d.Work = append(d.Work, 0)
	}
	d.Work[d.open] += d.work.amounts[p]
	for side, part := range d.Cells[d.open].Parts {
		d.openSizes[side] = d.openSizes[side].Plus(d.sizes(p)[side])
		d.Parts[side][part] = append(d.Parts[side][part], shuffle.AllOf(p))
	}
}

func (d *divider) hasRoom(p int) bool {
	if d.open < 0 || d.Cells[d.open].Partition != d.Numbers[p] || d.Work[d.open]+d.work.amounts[p] > d.work.piece {
		return false
	}
	var table [2]int64
	for side, size := range d.sizes(p) {
		table[side] = d.spec.TableBytes(side, size.Plus(d.openSizes[side]))
	}
	return min(table[0], table[1]) <= cachedTable
}

// addSplit gives a partition a cell for each pair of pieces.
func (d *divider) addSplit(p int, cuts [2]int64) {
	var parts [2][]int
	for side, count := range cuts {
		for _, piece := range shuffle.PiecesOf(p, int(max(count, 1))) {
			parts[side] = append(parts[side], d.addPart(side, piece))
		}
	}
	cells := len(parts[0]) * len(parts[1])
	// Cells that follow each other share a part of the side with fewer, so a worker can keep its table.
	outer := vector.Bit(len(parts[1]) <= len(parts[0]))
	for _, kept := range parts[outer] {
		for _, streamed := range parts[other(outer)] {
			cell := Cell{Partition: d.Numbers[p]}
			cell.Parts[outer], cell.Parts[other(outer)] = kept, streamed
			d.Cells = append(d.Cells, cell)
			d.Work = append(d.Work, d.work.amounts[p]/int64(cells))
		}
	}
	d.Splits[p], d.open = cells, -1
}
