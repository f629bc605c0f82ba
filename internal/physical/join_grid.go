package physical

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/exec/join"
	"github.com/keel/keel/exec/shuffle"
	"github.com/keel/keel/internal/base/list"
)

// partsStep gives each part of a join's side as one morsel, even if it is empty.
type partsStep struct{ Parts [][]shuffle.Piece }

func (s partsStep) slicesOf(in *input, part int) []shuffle.Slice {
	return list.Map(s.Parts[part], in.sliceOf)
}

func (s partsStep) open(_ *stageRun, n *node) ([]exec.Pipeline, error) {
	morsels := make([]shuffle.Morsel, len(s.Parts))
	for part := range morsels {
		morsels[part].Slices = s.slicesOf(n.Reads[0], part)
	}
	return []exec.Pipeline{{Source: n.Reads[0].store().Source(morsels)}}, nil
}

func (s partsStep) shares(n *node, _ Capacity) []share {
	return list.Map(s.Parts, func(part []shuffle.Piece) share { return shareOf(0, n.Reads[0], part...) })
}

// gridStep joins its two inputs by cells that were planned from their sizes. Each part is the morsel of its number.
type gridStep struct {
	Spec  join.Spec
	Cells []join.Cell
	Work  []int64
	Merge bool
	// Chained is set for an input that is not a [partsStep] but an earlier grid, and estimates each of its morsels. A part
	// beyond those has no rows.
	Chained [2][]shuffle.Size
	// IsInner marks a grid whose cells a later one reads. That one decides which of them a task runs.
	IsInner bool
}

func (g gridStep) open(r *stageRun, n *node) ([]exec.Pipeline, error) {
	pairing, err := r.newPairing(n)
	if err != nil {
		return nil, err
	}
	pairing.Cells, pairing.Merge = g.Cells, g.Merge
	for side, input := range n.Inputs {
		sizes := g.Chained[side]
		if parts, ok := input.Step.(partsStep); ok {
			for part := range parts.Parts {
				sizes = append(sizes, input.Reads[0].store().SizeOf(parts.slicesOf(input.Reads[0], part)...))
			}
		}
		for morsel, size := range sizes {
			pairing.Parts[side] = append(pairing.Parts[side], join.Part{Morsels: []int{morsel}, Size: size})
		}
		for _, cell := range g.Cells {
			for cell.Parts[side] >= len(pairing.Parts[side]) {
				pairing.Parts[side] = append(pairing.Parts[side], join.Part{})
			}
		}
	}
	if !g.IsInner {
		pairing.Task = r.joinTask(n)
	}
	return g.Spec.Pair(r.scopeOf(n, "a join"), pairing)
}

func (g gridStep) shares(n *node, c Capacity) (shares []share) {
	parts := [2][]share{n.Inputs[0].shares(c), n.Inputs[1].shares(c)}
	for number, cell := range g.Cells {
		own := share{partition: cell.Partition, cost: g.Work[number], units: []unit{{n, number}}}
		for side, part := range cell.Parts {
			if part < len(parts[side]) {
				own.absorb(parts[side][part])
			}
		}
		shares = append(shares, own)
	}
	for number, late := range g.Spec.LateParts(g.Cells) {
		own := share{partition: late.Partition, wave: 1, units: []unit{{n, len(g.Cells) + number}}}
		own.absorb(parts[late.Side][late.Part])
		shares = append(shares, own)
	}
	return shares
}

// newPairing opens the inputs of a join that runs cell by cell.
func (r *stageRun) newPairing(n *node) (pairing join.Pairing, err error) {
	if !r.rereading {
		r.chained = n.chainedJoins()
	}
	pairing.Chained = max(r.chained, 1)
	for side, input := range n.Inputs {
		if pairing.Sources[side], err = r.openAsSource(input); err != nil {
			break
		}
	}
	return pairing, err
}

// chainedJoins returns the most joins from this node down that one worker runs within each other, cell by cell.
func (n *node) chainedJoins() (most int) {
	for _, input := range n.Inputs {
		most = max(most, input.chainedJoins())
	}
	switch n.Step.(type) {
	case gridStep, alignedStep:
		return most + 1
	case sortInPlaceStep:
		return 0
	}
	return most
}
