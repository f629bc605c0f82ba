package join

import (
	"github.com/keel/keel/internal/exec"
	"github.com/keel/keel/internal/exec/shuffle"
	"github.com/keel/keel/internal/list"
	"github.com/keel/keel/internal/memory"
	"github.com/keel/keel/internal/vector"
)

// Grid says which rows of two sources meet in which task. It is plain data. Every pair of rows that can match is in
// exactly one cell, and every part is in at least one.
type Grid struct {
	Parts [2][]Part
	Cells []Cell
	// Merge has cells sort their rows and merge them, rather than look them up by hash.
	Merge bool
}

// Part is some morsels of one side.
type Part struct {
	Morsels []int
	// Size may be an estimate, unless the part is in more than one cell.
	Size shuffle.Size
}

// Cell is one task: a part of each side, and the partition that users see its rows in.
type Cell struct {
	Partition int
	Parts     [2]int
}

// sharedPart is a part that is in several cells, and whose rows the join may keep alone. None of those cells can
// tell that a row has no match, so they share its marks, and a later task gives the rows.
type sharedPart struct{ side, part, partition int }

func (s *Spec) sharedParts(g Grid) (shared []sharedPart) {
	for side := range s.Sides {
		uses := make([]int, len(g.Parts[side]))
		for _, cell := range g.Cells {
			part := cell.Parts[side]
			if uses[part]++; uses[part] == 2 && s.Sides[side].Keep != KeepNone {
				shared = append(shared, sharedPart{side, part, cell.Partition})
			}
		}
	}
	return shared
}

// SettlesLate reports whether [Spec.Pair] gives some rows only after all cells have run.
func (s Spec) SettlesLate(g Grid) bool { return len(s.sharedParts(g)) > 0 }

// Pair returns the pipelines that join two sources cell by cell. A morsel must give the same rows in the same order
// each time that it is read. Memory that tasks share belongs to the scope.
func (s Spec) Pair(scope *memory.Scope, sources [2]exec.Source, g Grid) ([]exec.Pipeline, error) {
	cells := &cellSource{spec: &s, sources: sources, Grid: g}
	for side := range cells.shared {
		cells.shared[side] = make([]*marks, len(g.Parts[side]))
	}
	late := s.sharedParts(g)
	for _, p := range late {
		cells.shared[p.side][p.part] = &marks{scope: scope}
		if err := cells.shared[p.side][p.part].grow(g.Parts[p.side][p.part].Size.Rows); err != nil {
			return nil, err
		}
	}
	if len(late) == 0 {
		return []exec.Pipeline{{Source: cells}}, nil
	}
	return []exec.Pipeline{{Source: cells}, {Source: &lateSource{cells, late}, AfterEarlier: true}}, nil
}

type cellSource struct {
	Grid
	spec    *Spec
	sources [2]exec.Source
	shared  [2][]*marks
}

func (c *cellSource) Morsels() []int {
	return list.Map(c.Cells, func(cell Cell) int { return cell.Partition })
}

// input is one side of a cell.
type input struct {
	read func(exec.Consumer) error
	size shuffle.Size
	// part is the part's number, or -1 if the rows are not a part of the grid.
	part   int
	shared *marks
}

// openParts returns a function that gives the parts as inputs, for one worker.
func (c *cellSource) openParts(w *exec.Worker) (_ func(side, part int) input, err error) {
	var readers [2]exec.Reader
	for side, source := range c.sources {
		if readers[side], err = source.Open(w); err != nil {
			return nil, err
		}
	}
	return func(side, part int) input {
		read := func(out exec.Consumer) error {
			for _, morsel := range c.Parts[side][part].Morsels {
				if err := readers[side].Read(morsel, out); err != nil {
					return err
				}
			}
			return nil
		}
		return input{read: read, size: c.Parts[side][part].Size, part: part, shared: c.shared[side][part]}
	}, nil
}

func (c *cellSource) Open(w *exec.Worker) (exec.Reader, error) {
	j, err := c.spec.newCellJoiner(w, c.Merge)
	if err != nil {
		return nil, err
	}
	inputOf, err := c.openParts(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		j.begin(out)
		parts := c.Cells[morsel].Parts
		return j.join([2]input{inputOf(0, parts[0]), inputOf(1, parts[1])}, 1)
	}), err
}

// lateSource gives the rows that the join keeps of shared parts.
type lateSource struct {
	cells *cellSource
	parts []sharedPart
}

func (l *lateSource) Morsels() []int {
	return list.Map(l.parts, func(p sharedPart) int { return p.partition })
}

func (l *lateSource) Open(w *exec.Worker) (exec.Reader, error) {
	o := l.cells.spec.newOutput(w)
	inputOf, err := l.cells.openParts(w)
	return exec.ReadFunc(func(morsel int, out exec.Consumer) error {
		o.begin(out)
		side := l.parts[morsel].side
		in, next := inputOf(side, l.parts[morsel].part), int64(0)
		return in.read(exec.PushFunc(func(batch *vector.Batch) error {
			matched := o.unmatched(batch.Len)
			in.shared.load(matched, place{first: next})
			next += int64(batch.Len)
			return o.settle(side, batch, matched)
		}))
	}), err
}
