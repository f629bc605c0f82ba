package join

import (
	"math"
	"slices"

	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/settings"
	"github.com/keel/keel/internal/vector"
)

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

// Division is a plan for two sides that were exchanged alike.
type Division struct {
	Grid
	// Morsels are what the parts of the grid name, in each side's store.
	Morsels [2][]shuffle.Morsel
	// Splits holds the number of cells of each partition that has more than one.
	Splits map[int]int
}

// measure is one amount for each partition, and the rule by which it is too much for a task.
type measure struct {
	amounts           []int64
	skewedOver, piece int64
}

func newMeasure(job *exec.Job, amounts []int64, isMemory bool) measure {
	var total int64
	for _, amount := range amounts {
		total += amount
	}
	config := &job.Settings
	fair := max(total/fairShares, smallestSplit)
	if isMemory {
		fair = min(fair, sparkSkewThreshold, job.Budget()/int64(16*job.Threads()))
	}
	threshold, piece := config.SkewThresholdBytes, config.AdvisoryPartitionBytes
	if threshold == settings.Unset {
		threshold = fair
	}
	if piece == settings.Unset {
		piece = min(fair, threshold)
	}
	median := slices.Sorted(slices.Values(amounts))[len(amounts)/2]
	return measure{amounts, max(threshold, int64(config.SkewFactor*float64(median))), max(piece, median, 1)}
}

// pieces returns how many tasks a partition needs.
func (m measure) pieces(partition int, force bool) int64 {
	if amount := m.amounts[partition]; force || amount > m.skewedOver {
		return min(max((amount+m.piece-1)/m.piece, 1), mostSplits)
	}
	return 1
}

// work estimates the pairs that each partition tests or gives, in bytes.
func (s *Spec) work(sides [2]*Exchange) []int64 {
	work := make([]float64, len(sides[0].Store.Sizes()))
	if s.Pairs || s.Condition != nil {
		left, _ := sides[0].heavyKeys()
		right, _ := sides[1].heavyKeys()
		for hash, key := range left {
			work[key.partition] += float64(key.rows) * float64(right[hash].rows)
		}
	}
	bytes := make([]int64, len(work))
	for p := range work {
		rows := max(sides[0].Store.Sizes()[p].Rows, sides[1].Store.Sizes()[p].Rows)
		bytes[p] = int64(min(max(work[p], float64(rows))*pairBytes, math.MaxInt64/shuffle.MaxPartitions))
	}
	return bytes
}

// Divide plans the cells of a join whose sides are in their stores. Users see partition p as numbers[p]. Partitions of
// salted keys are always split, and skewed ones if split is set.
func (s Spec) Divide(job *exec.Job, sides [2]*Exchange, numbers []int, split bool) Division {
	d := divider{Division: Division{Splits: map[int]int{}}, spec: &s, sides: sides, numbers: numbers, open: -1}
	for side, exchange := range sides {
		bytes := make([]int64, len(numbers))
		for p, size := range exchange.Store.Sizes() {
			bytes[p] = size.Bytes
		}
		d.inputs[side] = newMeasure(job, bytes, true)
	}
	d.work = newMeasure(job, s.work(sides), false)
	for p := range numbers {
		sizes := d.sizes(p)
		if !s.canGive(sizes) {
			continue
		}
		cuts := [2]int64{1, 1}
		if salted := p >= sides[0].Partitions; salted || split {
			cuts = d.cuts(p, salted, cellBytes(job))
		}
		if cuts == [2]int64{1, 1} {
			d.addWhole(p, split)
		} else {
			d.addSplit(p, cuts)
		}
	}
	return d.Division
}

// canGive reports whether so many rows of each side can give any.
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
	spec    *Spec
	sides   [2]*Exchange
	numbers []int
	inputs  [2]measure
	work    measure
	// open is the cell that more small partitions may join, or -1, and openWork the work that it has.
	open     int
	openWork int64
}

func (d *divider) sizes(p int) [2]shuffle.Size {
	return [2]shuffle.Size{d.sides[0].Store.Sizes()[p], d.sides[1].Store.Sizes()[p]}
}

// cuts returns into how many pieces each side of a partition is cut. Each piece meets every piece of the other side.
func (d *divider) cuts(p int, force bool, tableLimit int64) (cuts [2]int64) {
	sizes := d.sizes(p)
	small := vector.Bit(sizes[1].Bytes <= sizes[0].Bytes)
	large, byWork := other(small), d.work.pieces(p, force)
	multiplies := d.work.amounts[p] > 2*pairBytes*max(sizes[0].Rows, sizes[1].Rows)
	if !multiplies && d.spec.TableBytes(small, sizes[small]) > tableLimit {
		// Both sides are large with different keys. Cutting would repeat one; the cell divides them by key instead.
		return [2]int64{1, 1}
	}
	cuts[small] = 1
	if multiplies {
		cuts[small] = min(d.inputs[small].pieces(p, force), int64(math.Ceil(math.Sqrt(float64(byWork)))))
	}
	cuts[large] = min(max(d.inputs[large].pieces(p, force), (byWork+cuts[small]-1)/cuts[small]), mostSplits/cuts[small], sizes[large].Rows)
	cuts[small] = max(min(max(cuts[small], byWork/cuts[large]), sizes[small].Rows), 1)
	return cuts
}

func (d *divider) addPart(side int, size shuffle.Size, rows ...shuffle.Slice) int {
	number := len(d.Parts[side])
	d.Morsels[side] = append(d.Morsels[side], shuffle.Morsel{Slices: rows})
	d.Parts[side] = append(d.Parts[side], Part{Morsels: []int{number}, Size: size})
	return number
}

func (d *divider) addWhole(p int, merge bool) {
	sizes := d.sizes(p)
	if d.openWork += d.work.amounts[p]; !merge || !d.hasRoom(p) {
		d.open, d.openWork = len(d.Cells), d.work.amounts[p]
		d.Cells = append(d.Cells, Cell{d.numbers[p], [2]int{d.addPart(0, shuffle.Size{}), d.addPart(1, shuffle.Size{})}})
	}
	for side, part := range d.Cells[d.open].Parts {
		d.Parts[side][part].Size = d.Parts[side][part].Size.Plus(sizes[side])
		d.Morsels[side][part].Slices = append(d.Morsels[side][part].Slices, d.sides[side].Store.Whole(p))
	}
}

func (d *divider) hasRoom(p int) bool {
	if d.open < 0 || d.Cells[d.open].Partition != d.numbers[p] || d.openWork > d.work.piece {
		return false
	}
	var table [2]int64
	for side, size := range d.sizes(p) {
		table[side] = d.spec.TableBytes(side, size.Plus(d.Parts[side][d.Cells[d.open].Parts[side]].Size))
	}
	return min(table[0], table[1]) <= cachedTable
}

func (d *divider) addSplit(p int, cuts [2]int64) {
	var parts [2][]int
	for side, whole := range d.sizes(p) {
		for _, piece := range d.sides[side].Store.Whole(p).Cut(cuts[side]) {
			size := shuffle.Size{Rows: piece.To - piece.From, Bytes: whole.Bytes / cuts[side]}
			parts[side] = append(parts[side], d.addPart(side, size, piece))
		}
		if whole.Rows == 0 {
			parts[side] = []int{d.addPart(side, whole)}
		}
	}
	// Cells that follow each other share a part of the side with fewer, so a worker can keep its table.
	outer := vector.Bit(len(parts[1]) <= len(parts[0]))
	for _, kept := range parts[outer] {
		for _, streamed := range parts[other(outer)] {
			cell := Cell{Partition: d.numbers[p]}
			cell.Parts[outer], cell.Parts[other(outer)] = kept, streamed
			d.Cells = append(d.Cells, cell)
		}
	}
	d.Splits[p], d.open = len(parts[0])*len(parts[1]), -1
}
