package physical

import (
	"slices"

	"github.com/keel/keel/eventlog"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/expr"
	"github.com/keel/keel/internal/base/list"
	"github.com/keel/keel/internal/logical/algebra"
	"github.com/keel/keel/plan"
)

// Two shuffled joins on one key need only one exchange of the rows that pass through both. Each cell of the first holds
// the keys of a few partitions. So the second exchanges only its other side, by the same hash, and joins the output of
// each cell with those partitions, in the same task.

// hashingOf returns which keys each cell of a division holds.
func (j *joining) hashingOf(division join.Division) *hashing {
	left := j.sides[0].exchange
	if left.Hashed != len(left.Sizes) {
		return nil // salted keys do not lie where their hash says
	}
	h := j.newHashing(left)
	h.Whole = len(division.Splits) == 0 &&
		j.spec.Sides[0].Keep != join.KeepUnmatched && j.spec.Sides[1].Keep != join.KeepUnmatched
	for _, cell := range division.Cells {
		morsel := hashedMorsel{Partition: cell.Partition}
		for side, part := range cell.Parts {
			var size shuffle.Size
			for _, piece := range division.Parts[side][part] {
				size = size.Plus(piece.SizeIn(j.sides[side].exchange.Sizes))
			}
			morsel.Size = shuffle.Size{Rows: max(morsel.Size.Rows, size.Rows), Bytes: morsel.Size.Bytes + size.Bytes}
		}
		morsel.Hashed = list.Map(division.Parts[0][cell.Parts[0]], func(piece shuffle.Piece) int { return piece.Partition })
		h.Morsels = append(h.Morsels, morsel)
	}
	return h
}

func (j *joining) newHashing(of *sideExchange) *hashing {
	return &hashing{Partitions: of.Hashed, BySpark: of.bySpark,
		Keys: [][]expr.Expr{algebra.Refs(j.keyColumns(0)), algebra.Refs(j.keyColumns(1))}}
}

// isHashedByKey reports whether a side that has not run comes from the cells of a join on the same key.
func (j *joining) isHashedByKey(number int) bool {
	side := j.sides[number]
	if side.exchange != nil || side.traits&stateful != 0 || !side.hashed.isBy(j.keyColumns(number)) ||
		j.asked == plan.Salted || slices.Contains(j.spec.NullSafe, true) {
		return false
	}
	// Where users see the partitions, rows with null keys must be where Spark has them too.
	by := j.sparkRule(number)
	return side.hashed.BySpark == (by != nil) && (by == nil || alike(by, side.by))
}

// canChain reports whether the large side can stay where it is. A hot key of the small side would need the cells split.
func (j *joining) canChain() bool {
	return j.isHashedByKey(j.large) && (!j.splitting() || j.spec.IsEven(j.sides[j.small].exchange.Exchanged))
}

// chained is shuffled for a large side that stays in its cells.
func (j *joining) chained(strategy plan.JoinStrategy, reason string) (stream, error) {
	large := j.sides[j.large].stream
	if err := j.exchangeByKey(j.small, large.hashed.Partitions); err != nil {
		return stream{}, err
	}
	small := j.sides[j.small].exchange
	morsels := slices.Concat(large.hashed.Morsels, j.unmetPartitions(large))
	grid := gridStep{Spec: j.spec, Merge: strategy != plan.ShuffleHash}
	grid.Chained[j.large] = list.Map(large.hashed.Morsels, func(m hashedMorsel) shuffle.Size { return m.Size })
	// The cells of a partition that was split share its part of the small side.
	var parts [][]shuffle.Piece
	partOf := map[int]int{}
	for number, morsel := range morsels {
		if _, ok := partOf[morsel.Hashed[0]]; !ok {
			partOf[morsel.Hashed[0]] = len(parts)
			parts = append(parts, list.Map(morsel.Hashed, shuffle.AllOf))
		}
		cell := join.Cell{Partition: morsel.Partition}
		cell.Parts[j.large], cell.Parts[j.small] = number, partOf[morsel.Hashed[0]]
		grid.Cells = append(grid.Cells, cell)
		grid.Work = append(grid.Work, morsel.Size.Bytes)
	}
	var inputs [2]stream
	inputs[j.large], inputs[j.small] = large, j.readingParts(j.small, parts)
	markInner(large.root)
	hashed := j.newHashing(small)
	hashed.Morsels = morsels
	report := eventlog.JoinReport{Strategy: string(strategy),
		Reason: reason + ", and the " + sideName(j.large) + " side is already hashed by the key"}
	return j.finish(j.gridded(grid, inputs, large.partitions, hashed), report), nil
}

// unmetPartitions returns a morsel for each partition whose keys no cell of the large side has, if the join gives the
// small side's rows of it alone.
func (j *joining) unmetPartitions(large stream) (unmet []hashedMorsel) {
	if j.spec.Sides[j.small].Keep != join.KeepUnmatched {
		return nil
	}
	met := make([]bool, large.hashed.Partitions)
	for _, morsel := range large.hashed.Morsels {
		for _, partition := range morsel.Hashed {
			met[partition] = true
		}
	}
	for partition, size := range j.sides[j.small].exchange.Sizes {
		if met[partition] || size.Rows == 0 {
			continue
		}
		morsel := hashedMorsel{Partition: large.partitions - 1, Hashed: []int{partition}, Size: size}
		if large.hashed.BySpark {
			morsel.Partition = partition
		}
		unmet = append(unmet, morsel)
	}
	return unmet
}

// markInner marks the grid that a chain of filters and projections starts with.
func markInner(n *node) {
	grid, ok := n.Step.(gridStep)
	if !ok {
		markInner(n.Inputs[0])
		return
	}
	grid.IsInner = true
	n.Step = grid
}
